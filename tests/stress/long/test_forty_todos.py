"""Two servers and four workers finish a goal on PostgreSQL, while each kind of thing fails once."""

import fcntl
import signal
from collections import Counter
from contextlib import ExitStack, closing

import pytest

from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from support.owner import Owner, need_wall, say, todo, use, wait_for
from support.serving import spawned
from support.team import Cable, Team

TODOS = [f"t{number:02}" for number in range(40)]
TOKENS = 100
LAST = TODOS[-8:]  # behind a gate, so that there is work left when the worker returns

# A worker that is told to be slow gets stuck once: in its agent, or in the check that follows.
AGENT = f"""
echo "$GOALKEEPER_TODO $GOALKEEPER_TURN $GOALKEEPER_ATTEMPT $MEMBER" >> "$OUTBOX/starts"
{use(input=TOKENS)}
mkdir -p done; echo "$MEMBER" >> "done/$GOALKEEPER_TODO"
if mv "$OUTBOX/slow-agent-$MEMBER" "$OUTBOX/was-slow" 2>/dev/null; then
    echo "stuck on $MEMBER"; exec flock "$OUTBOX/stuck-agent" sleep 600
fi
mv "$OUTBOX/slow-check-$MEMBER" "$OUTBOX/stuck-check-$MEMBER" 2>/dev/null && echo "$GOALKEEPER_TURN" > "$OUTBOX/checked"
case $GOALKEEPER_TODO in {"|".join(LAST)}) flock --shared "$OUTBOX/last" true;; esac
{say("complete")}
"""
CHECK = f'[ -e "$OUTBOX/stuck-check-$MEMBER" ] && sleep 600; [ "$(ls done | wc -l)" = {len(TODOS)} ]'


def is_locked(path):
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@pytest.mark.long
def test_nothing_is_lost_done_twice_or_charged_twice(tmp_path, postgres):
    need_wall()
    database = {"GOALKEEPER_STORE": postgres.new_database()}
    with ExitStack() as cleanup:
        servers = []
        for name in ("server-a", "server-b"):
            (tmp_path / name).mkdir()
            machine = cleanup.enter_context(closing(Owner(tmp_path / name, git=False)))
            servers.append(cleanup.enter_context(spawned(machine, env=database)))
        a, b = (server.url for server in servers)
        cable = cleanup.enter_context(closing(Cable(b)))
        team = cleanup.enter_context(closing(Team(tmp_path, servers[0])))
        owner, outbox = team.owner, team.outbox
        chains = [todo(name, after=TODOS[at - 8 : at - 7] if at >= 8 else []) for at, name in enumerate(TODOS)]
        check, gates = [{"id": "all", "run": CHECK}], [{"id": "go", "question": "Go on?", "blocks": LAST}]
        owner.start(otherwise=AGENT, check=check, todo=chains, gate=gates, agents=4, budget={"turns": 60})
        (outbox / "slow-check-doomed").touch()
        (outbox / "slow-agent-remote").touch()
        doomed = team.worker("doomed", GOALKEEPER_URL=a, GOALKEEPER_LEASE_S="12")
        remote = team.worker("remote", GOALKEEPER_URL=cable.url, GOALKEEPER_LEASE_S="24")
        goal = cleanup.enter_context(owner.project()).goal()
        store = cleanup.enter_context(closing(open_store(Home.from_environment(owner.env))))
        [ref] = store.rows.open_goals()

        def starts():
            return [line.split() for line in (outbox / "starts").read_text().splitlines()]

        def stuck_turn():
            return next(int(turn) for _, turn, _, member in starts() if member == "remote")

        wait_for(lambda: is_locked(outbox / "stuck-agent"), 300)
        wait_for(lambda: store.live_log(ref, stuck_turn()))
        assert "stuck on remote" in goal.turn(stuck_turn()).attempts[0].log  # seen from another machine
        checked = int(wait_for(lambda: (outbox / "checked").exists() and (outbox / "checked").read_text(), 300))
        wait_for(lambda: store.goal(ref).turns[checked].phase == "typed_result", 300)
        others = [team.worker("near", GOALKEEPER_URL=f"{a},{b}"), team.worker("far", GOALKEEPER_URL=f"{b},{a}")]
        wait_for(lambda: len(starts()) > 4, 300)
        cable.is_cut = True
        doomed.daemon.kill()

        wait_for(lambda: not is_locked(outbox / "stuck-agent"))  # its own worker has stopped it
        wait_for(lambda: not {stuck_turn(), checked} & store.goal(ref).turns.keys(), 300)
        cable.is_cut = False
        with (outbox / "last").open("w") as last:
            fcntl.flock(last, fcntl.LOCK_EX)
            wait_for(lambda: store.goal(ref).open_gates, 300)
            goal.answer("go", approve=True)
            wait_for(lambda: len({member for name, *_, member in starts() if name in LAST}) == 3, 300)
        postgres.restart(crash=True)  # as three turns end
        status = owner.run()

        assert (status["state"], status["assurance"]) == ("complete", "verified")
        for worker in (remote, *others):
            wait_for(lambda worker=worker: worker.git("worktree", "list").count("\n") == 1)
            worker.daemon.send_signal(signal.SIGTERM)
        assert [worker.daemon.wait(60) for worker in (remote, *others)] == [0, 0, 0]
        assert owner.json("store", "check")["ok"]
        history = owner.history()

    def events(*kinds):
        return [entry.data for entry in history if entry.type in kinds]

    # Each start of an agent is one attempt in the log, and is charged once.
    attempts = [(e["todo"], str(e["turn"]), str(e["attempt"]["number"])) for e in events("attempt_started")]
    assert sorted(attempts) == sorted(tuple(start[:3]) for start in starts())
    assert len(set(attempts)) == len(attempts) == status["spent"]["turns"]
    assert status["spent"]["tokens"] == TOKENS * len(attempts)
    assert {member for *_, member in starts()} == {"doomed", "remote", "near", "far"}

    # Only the agent that was cut off ran again. The killed worker's turn went on from its last phase.
    assert [turn for _, turn, number in attempts if number != "1"] == [str(stuck_turn())]
    for phase in ("host_execute", "typed_result", "validation", "writeback", "quota_spend", "scheduler_ack"):
        assert sorted(event["turn"] for event in events(phase)) == list(range(1, len(TODOS) + 1))
    assert sum(event["slots"] for event in events("quota_spend")) == len(TODOS)
    authors = {e.type: e.actor.removeprefix("runner:").split("-")[0] for e in history if e.data.get("turn") == checked}
    assert authors["host_execute"] == "doomed" != authors["validation"]
    last_attempt = [e for e in history if e.data.get("turn") == stuck_turn() and e.type != "metered"]
    assert not any(
        "remote" in entry.actor for entry in last_attempt if entry.type not in ("attempt_started", "lease_granted")
    )

    # Each todo is on the branch once, as the agent whose turn counted wrote it.
    assert Counter(event["lane"] for event in events("lane_landed")) == Counter(TODOS)
    owner.git("pull", "-q", "--no-rebase", "origin", "goalkeeper/g")
    assert sorted(owner.git("log", "--format=%s").splitlines()) == [*(f"Do {name}" for name in TODOS), "owner"]
    finished_by = {name: member for name, _, _, member in starts()}
    assert {name: owner.read(f"done/{name}") for name in TODOS} == {name: f"{finished_by[name]}\n" for name in TODOS}
