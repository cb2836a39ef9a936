"""The commands, with GOALKEEPER_STORE set."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from goalkeeper.runner import daemon
from goalkeeper.runner.observer import Clock, Observer
from goalkeeper.runner.session import Session
from goalkeeper.store.postgres import pool
from support.owner import FINISH_TODO, FIX_DOUBLE, FIX_NEGATE, SOLVE, need_wall, todo, wait_for
from support.postgres import PASSWORD, sql
from support.tools import system_tool


@pytest.fixture
def team(owner, database_url):
    owner.env["GOALKEEPER_STORE"] = database_url
    return owner


def test_a_goal_runs_and_the_password_reaches_neither_the_agent_nor_any_record(team, database_url):
    need_wall()
    team.env["PGPASSWORD"] = PASSWORD
    (team.folder / "home" / ".pgpass").write_text(f"*:*:*:*:{PASSWORD}\n")
    (team.folder / "home" / ".pgpass").chmod(0o600)
    (team.folder / "home" / "left-about").write_text(PASSWORD)
    look = '(env; cat ~/.pgpass; cat /proc/*/environ) > "$OUTBOX/seen" 2>&1; cat ~/left-about'
    team.start(f"{look}; {SOLVE}", wall="required")

    commands = ["run", "status", "connect", "cost", "store check", "store backup ../backup", "turn 1 --json"]
    said = [team(*command.split()) for command in commands]
    (only_git := team.folder / "only").mkdir()  # `doctor` would start any agent CLI that it found
    (only_git / "git").symlink_to(system_tool("git"))
    said.append(team("doctor", env={"PATH": str(only_git)}))

    assert team.json("status")["assurance"] == "verified"
    assert "[redacted]" in team.turn(1).attempts[0].raw_log
    assert "GOALKEEPER_TURN" in (team.outbox / "seen").read_text()
    assert database_url.replace(f":{PASSWORD}", "") in said[-1].stdout
    assert not [done for done in said if PASSWORD in done.stdout + done.stderr]
    files = [team.folder / "backup", team.outbox / "seen", *team.state.rglob("*"), *team.repo.rglob("*")]
    assert not [file for file in files if file.is_file() and PASSWORD.encode() in file.read_bytes()]
    assert not (team.state / "store.db").exists()


def test_the_daemon_outlasts_an_outage_and_is_then_woken_by_an_approval(team, postgres, database_url, monkeypatch):
    team.start(f"{SOLVE}; {FINISH_TODO}", todo=[todo("a")], gate=[{"id": "go", "question": "Go?", "blocks": ["a"]}])
    monkeypatch.setattr(pool, "PATIENCE_S", 1)
    monkeypatch.setattr(daemon, "LONGEST_SLEEP", timedelta(days=1))
    observer, notices = Observer(), []
    observer.notice = notices.append
    listening = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND query = 'LISTEN goalkeeper'"

    with ThreadPoolExecutor() as threads:
        running = threads.submit(daemon.Daemon(Session(team.repo, team.env, Clock(), observer), jobs=1).run)
        try:
            wait_for(lambda: sql(database_url, listening))
            postgres.stop()
            try:
                pool.pool_for(database_url).listener.note_change()  # as a write just before the outage would
                wait_for(lambda: any("keeps trying" in notice for notice in notices))
            finally:
                postgres.start()
            wait_for(lambda: sql(database_url, listening))
            team("gate", "approve", "go")

            wait_for(lambda: sql(database_url, "SELECT 1 FROM goals WHERE lifecycle = 'complete'"))
        finally:
            observer.stop.set()
    running.result()


def test_a_goal_goes_on_where_it_was_after_a_move_and_the_old_store_cannot_be_used(owner, database_url):
    owner.start(FIX_DOUBLE, FIX_NEGATE, budget={"turns": 1})
    owner.run(code=4)
    history = owner("history", "--json").stdout
    assert "GOALKEEPER_STORE does not name" in owner("store", "move", code=2).stderr
    owner.env["GOALKEEPER_STORE"] = database_url
    assert "goalkeeper store move" in owner("status", code=7).stderr

    first, again = owner.json("store", "move"), owner.json("store", "move")

    assert (again["moved"], again["previous"]) == (first["moved"], None)
    assert owner("history", "--json").stdout == history
    owner("goal", "budget", "--turns", "2")
    assert owner.run()["assurance"] == "verified"
    del owner.env["GOALKEEPER_STORE"]
    for command in ("status", "connect --fresh"):
        assert "GOALKEEPER_STORE is not set" in owner(*command.split(), code=7).stderr
    owner.env["GOALKEEPER_HOME"] = first["previous"]
    assert owner.json("store", "check") == first["moved"]


def test_a_database_that_was_emptied_is_restored_or_given_up(team, database_url):
    team.start()
    team("store", "backup", "../backup")
    for mend, goals in [("store restore ../backup", 1), ("connect --fresh", 0)]:
        sql(database_url, "DROP SCHEMA goalkeeper CASCADE")
        assert "has vanished" in team("status", code=7).stderr

        team(*mend.split())

        assert team.json("store", "check")["goals"] == goals
