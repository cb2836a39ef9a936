"""The real Codex races the real Claude Code, with a scripted model."""

import json
import os

import psutil
import pytest

from support.offline import Offline
from support.owner import SOLVE, UNITTEST, need_wall

NAP = f"9876.{os.getpid()}"  # which no other test's process has
# Of the two protocols, only Claude Code's requests have the first, and only Codex's the second.
MARKS = {"claude": '"input_schema"', "codex": '"prompt_cache_key"'}


@pytest.mark.parametrize(("winner", "loser"), [("claude", "codex"), ("codex", "claude")])
def test_the_loser_leaves_no_process_file_or_uncharged_token(owner, winner, loser):
    need_wall()
    is_busy = owner.outbox / "busy"
    steps = [
        {
            "match": MARKS[loser],
            "shell": f"echo x > lost.txt; touch {is_busy}; exec sleep {NAP}",
            "usage": {"input": 999, "output": 1},
        },
        {
            "match": MARKS[winner],
            "shell": f"until [ -e {is_busy} ]; do sleep 0.1; done; {SOLVE}",
            "usage": {"input": 19, "output": 1},
        },
        {"match": MARKS[winner], "text": "Done.", "usage": {"input": 2, "output": 1}},
        {"match": MARKS[loser], "delay": 600, "text": "Too late.", "usage": {}},  # Codex asks again while it waits
    ]
    (owner.folder / "goal.toml").write_text(
        f"""
        objective = "Make the calculator work"
        check = [{{ id = "tests", run = "{UNITTEST}" }}]
        host = {{ name = "codex", writable = ["{owner.outbox}"] }}
        race = {{ hosts = ["codex", "claude"] }}
        """
    )
    with Offline(owner.folder, steps) as box:
        line = ["goalkeeper", "run", owner.folder / "goal.toml", "--json"]
        done = box.run(line, cwd=owner.repo, env={"GOALKEEPER_HOME": owner.state}, timeout=240)
        left = [each.info for each in psutil.process_iter(["cmdline", "cwd"]) if is_the_goals(each.info, owner)]

    assert done.returncode == 0, done.stdout + done.stderr
    status = json.loads(done.stdout)
    attempts = {each["by"]: (each["place"], each["tokens"]) for each in status["race"]["attempts"]}
    assert attempts == {winner: ("won", 23), loser: ("lost", 1000)}
    assert (status["assurance"], status["spent"]["tokens"]) == ("verified", 1023)
    assert left == []
    assert owner.git("status", "--porcelain") == " M calc.py\n"
    assert not [*owner.folder.rglob("lost.txt"), *owner.state.glob("workspaces/*/lanes/*/*/work")]


def is_the_goals(process, owner):
    return process["cmdline"] == ["sleep", NAP] or str(owner.state) in (process["cwd"] or "")
