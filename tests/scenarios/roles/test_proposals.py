"""An agent proposes checks and edits to pinned tests. Only the owner puts them in force."""

import pytest

from support.owner import FIX_DOUBLE, SOLVE, TESTS, TINKER, say, todo

WRITE_CHECK = "printf 'import calc\\nassert calc.double(2) == 4\\n' > probe.py"
OWN = {"id": "own", "run": "python probe.py", "files": ["probe.py"]}
PROPOSE = f"{WRITE_CHECK}; {FIX_DOUBLE}; {say('complete', checks=[OWN])}"
WEAKEN = "sed -i 's/calc.negate(4), -4/calc.negate(4), None/' test_calc.py"


def proposal(owner):
    [gate] = [gate for gate in owner.json("gate", "list") if gate["optional"]]
    return gate


def test_an_agents_check_is_self_checked_and_completes_no_goal_until_it_is_adopted(owner, wall):
    owner.start(PROPOSE, check=[], wall=wall)
    status = owner.run(code=3)
    assert (status["assurance"], owner.todos()) == (None, {"goal": "self-checked"})
    assert [(c["role"], c["author"], c["state"]) for c in status["checks"]] == [("self-checked", "agent:shell", "pass")]
    shown = owner("gate", "list").stdout
    assert "run: python probe.py" in shown
    assert "| assert calc.double(2) == 4" in shown

    owner("gate", "approve", proposal(owner)["id"], env={"GOALKEEPER_TOKEN": "a lease"}, code=6)
    status = owner.json("gate", "approve", proposal(owner)["id"])
    [check] = status["checks"]
    assert (status["assurance"], check["role"], check["author"]) == ("verified", "proof", "agent:shell")
    assert check["adopted_by"].startswith("owner:")
    owner("store", "check")


def test_what_is_adopted_is_what_was_shown(owner):
    propose = f"{WRITE_CHECK}; {say('progress', checks=[OWN])}"
    owner.start(propose, f"echo pass > probe.py; {say('complete')}", check=[], budget={"turns": 2})
    owner.run(code=3)
    assert owner.todos() == {"goal": "reported"}
    status = owner.json("gate", "approve", proposal(owner)["id"])

    assert (status["assurance"], status["checks"][0]["state"]) == (None, "fail")


def test_an_adopted_check_that_could_never_fail_proves_nothing(owner):
    owner.start(f"{TINKER}; {say('complete', checks=[{'id': 'own', 'run': 'true'}])}", check=[])
    owner.run(code=3)
    status = owner.json("gate", "approve", proposal(owner)["id"])

    assert (status["state"], status["checks"][0]["role"]) == ("needs_owner", "guard")


def test_a_rejected_check_is_gone_and_the_agent_is_told(owner):
    owner.start(f"{WRITE_CHECK}; {say('progress', checks=[OWN])}", SOLVE)
    owner.run("--once", code=5)
    owner("gate", "reject", proposal(owner)["id"], "--note", "Too narrow.")

    assert [check["id"] for check in owner.run()["checks"]] == ["tests"]
    assert "Too narrow." in owner.prompt(2)


@pytest.mark.parametrize(
    ("check", "complaint"),
    [
        ({"id": "tests", "run": "true"}, "who alone changes it"),
        ({"id": "own", "run": "true #\u001b[2Kpytest"}, "could not see"),
        ({"id": "own", "run": "true", "serves": ["nothing"]}, "not declared"),
        ({"id": "a b", "run": "true"}, "cannot be a check id"),
    ],
)
def test_an_unfit_check_is_refused(owner, check, complaint):
    owner.start(say("complete", checks=[check]), budget={"turns": 2})
    status = owner.run(code=4)

    assert complaint in owner.prompt(2)
    assert ([each["run"] for each in status["checks"]], status["optional_gates"]) == (["python -m unittest -q"], [])


def test_only_the_owner_removes_a_check_and_the_package_says_so(owner):
    checks = [{"id": "tests", "run": "python -m unittest -q"}, {"id": "moon", "run": "test -e moon"}]
    owner.start(SOLVE, check=checks, todo=[todo("a", checks=["tests", "moon"])])
    owner("check", "remove", "moon", "--reason", "Mine.", env={"GOALKEEPER_TOKEN": "a lease"}, code=6)
    owner("check", "remove", "moon", "--reason", "Out of reach.")

    assert owner.run()["assurance"] == "verified"
    assert owner.json("check", "list")[0]["author"].startswith("owner:")
    assert "The owner removed the check moon: Out of reach." in owner.json("review-package")["not_verified"]


def test_a_check_may_be_removed_while_a_turn_runs(owner):
    checks = [{"id": "tests", "run": "python -m unittest -q"}, {"id": "moon", "run": "test -e moon"}]
    owner.start(f'echo hanging; until [ -e "$OUTBOX/go" ]; do sleep 0.05; done; {SOLVE}', check=checks)
    runner = owner.spawn("run")
    owner.wait_for_agent()
    owner("check", "remove", "moon", "--reason", "Out of reach.")
    (owner.outbox / "go").touch()
    owner.finish(runner)

    assert owner.kinds() == ["work"]


@pytest.mark.parametrize("agents", [0, 1])
def test_an_edit_to_a_pinned_test_arrives_as_a_diff_to_approve(owner, agents):
    owner.start(f"{FIX_DOUBLE}; {WEAKEN}; {say('complete')}", otherwise=say("complete"), agents=agents)
    assert owner.run("--once", code=5)["gates"] == []
    assert owner.read("test_calc.py") == TESTS
    assert "+        self.assertEqual(calc.negate(4), None)" in proposal(owner)["context"]

    owner("gate", "approve", proposal(owner)["id"])
    assert owner.run()["assurance"] == "verified"
    assert "None" in (owner.git("show", "goalkeeper/g:test_calc.py") if agents else owner.read("test_calc.py"))
    assert "pinned tests again" in " ".join(owner.json("review-package")["not_verified"])


def test_an_approved_edit_pins_nothing_that_was_not_shown(owner):
    smuggle = r"sed -i 's/def test_add.*/&\n        return/' test_calc.py"
    owner.start(f"{FIX_DOUBLE}; {WEAKEN}; {say('progress')}", f"{smuggle}; {say('progress')}", budget={"turns": 2})
    owner.run(code=4)
    assert "return" not in proposal(owner)["context"]

    owner("gate", "approve", proposal(owner)["id"])
    owner("goal", "budget", "--turns", "3")

    assert "test_add" in owner.run(code=3)["gates"][0]["question"]


def test_an_unanswered_proposal_never_blocks_completion(owner):
    owner.start(f"{FIX_DOUBLE}; {WEAKEN}; {WRITE_CHECK}; {say('complete', checks=[OWN])}", SOLVE)

    assert owner.run()["assurance"] == "verified"
    assert owner.json("gate", "list") == []


def test_the_gate_names_what_the_check_leaves_unpinned_and_stays_the_same_gate(owner):
    owner.start(otherwise=f"{WRITE_CHECK}; echo 0 > oracle.txt; {say('progress', checks=[OWN])}", budget={"turns": 2})
    owner.run(code=4)
    gate = proposal(owner)

    assert gate["id"] == "check-1"
    assert "may decide its result: oracle.txt" in gate["context"]


def test_an_agents_token_shows_nothing_of_a_hidden_check(owner):
    (owner.folder / "secret.sh").write_text("echo the answer; false")
    owner.start(TINKER, check=[{"id": "held", "run": "sh secret.sh", "hidden": {"secret.sh": "../secret.sh"}}])
    owner.run("--once", code=5)
    agent = {"GOALKEEPER_TOKEN": "lease"}

    for command in (["turn", "1", "--checks"], ["history"], ["goal", "show"], ["goal", "log"], ["verify"]):
        owner(*command, env=agent, code=6)
    assert "secret" not in owner("status", "--json", env=agent).stdout
    assert "the answer" in owner("turn", "1", "--checks").stdout
