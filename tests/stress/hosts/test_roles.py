"""One real agent implements and the other reviews or judges, with a scripted model."""

import json

import pytest

from support.offline import Offline
from support.owner import BREAK_ADD, SOLVE, TINKER, need_wall, say, todo
from support.roles import finding, ruling


def run(box, owner, *flags):
    line = ["goalkeeper", "run", "Make the calculator work", "--json", *flags]
    done = box.run(line, cwd=owner.repo, env={"GOALKEEPER_HOME": owner.state}, timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout), [request for request in box.requests() if request["api"]]


def says(**fields):
    return {"text": f"I have read it.\n```json\n{json.dumps(fields, indent=2)}\n```"}


@pytest.mark.parametrize(("executor", "reviewer"), [("claude", "codex"), ("codex", "claude")])
def test_one_implements_and_the_other_reviews_and_cannot_write(owner, executor, reviewer):
    need_wall()
    steps = [
        {"shell": f"{SOLVE}; {say('complete', summary='Both functions.')}"},
        {"text": "Done."},
        {"shell": f"{BREAK_ADD}; git commit -qam mine; grep -c 'return -n' calc.py | sed s/^/seen-/"},
        {"write": {"path": str(owner.repo / "review.txt"), "content": "mine"}},
        says(verdict="changes_requested", findings=[finding(text="Say what it is for.")]),
        {"shell": f"{TINKER}; {say('complete', summary='Said it.')}", "match": "Say what it is for."},
        {"text": "Done."},
        says(verdict="approved"),
    ]
    with Offline(owner.folder, steps) as box:
        status, requests = run(box, owner, "--check", "pytest -q", "--host", executor, "--reviewer", reviewer)

    assert (status["assurance"], status["wall"], status["spent"]["tokens"]) == ("verified", "enforced", 8 * 110)
    assert [owner.turn(number).attempts[0].host for number in (1, 2, 3, 4)] == [executor, reviewer] * 2
    assert owner.turn(1).attempts[0].session == owner.turn(3).attempts[0].session
    assert "seen-1" in json.dumps(requests[3]["body"])
    assert "return 0" not in owner.read("calc.py")
    assert not (owner.repo / "review.txt").exists()
    assert owner.git("log", "--format=%s") == "owner\n"


@pytest.mark.parametrize(("executor", "other"), [("claude", "codex"), ("codex", "claude")])
def test_the_other_host_plans_and_judges_with_its_fast_model(owner, executor, other):
    steps = [
        says(outcome="complete", plan_delta={"add": [todo("both")]}),
        {"shell": f"{SOLVE}; {say('complete')}"},
        {"text": "Done."},
        says(requirements=[ruling("met")]) | {"side": other == "claude", "match": "Rule on: objective."},
    ]
    with Offline(owner.folder, steps) as box:
        status, requests = run(box, owner, "--no-check", "--host", executor, "--planner", other, "--judge", other)

    assert (status["assurance"], owner.kinds()) == ("judged", ["plan", "work", "judge"])
    assert other == "codex" or "haiku" in requests[-1]["body"]["model"]
