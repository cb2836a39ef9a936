import signal

import pytest

from goalkeeper.runner.acceptance import auditing
from support.owner import FIX_DOUBLE, SOLVE, UNITTEST, wait_for

RESULT = '{"total": 42, "unit": "kg"}\n'
WRITE_RESULT = f"printf '%s' '{RESULT}' > result.json"
SCHEMA = {"id": "schema", "run": """grep -Eq '"total": [0-9]+, "unit": "[a-z]+"' result.json"""}
VALUES = {"id": "values", "run": """grep -q '"total": 42, "unit": "kg"' result.json"""}


def audit(owner, *args, code=6):
    return owner.json("check", "audit", *args, code=code)


def test_a_schema_check_is_exposed_and_nothing_changes(owner, wall):
    owner.start(WRITE_RESULT, check=[SCHEMA], wall=wall)
    owner.run()
    owner.write({"mine.txt": "The owner's, and not yet in the log.\n"})
    before = owner("history", "--json").stdout, owner.git("status", "--short")

    done = owner("check", "audit", code=6)

    assert "schema: can fail. It fails on the untouched tree, and noticed 2 of 4" in done.stdout
    assert "It looks only at the shape of result.json" in done.stdout
    assert "result.json:1  `42` changed to `43`" in done.stdout
    assert "trial 5 of 5" in done.stderr
    assert (owner("history", "--json").stdout, owner.git("status", "--short")) == before
    assert owner.read("result.json") == RESULT


def test_a_check_of_the_values_passes_the_audit_of_a_finished_goal_in_worktrees(owner):
    owner.start(WRITE_RESULT, check=[SCHEMA, VALUES])
    owner.run("--worktree")

    report = audit(owner, code=0)

    assert {check["id"]: check["shape_only"] for check in report["checks"]} == {"schema": ["result.json"], "values": []}
    assert (len(report["trials"]), report["unnoticed"], report["left_out"]) == (5, [], 0)
    assert audit(owner, "--file", "nope.json", code=2)["error"]["code"] == "no_such_file"
    assert not list(owner.state.rglob("result.json"))  # the worktree is cleared away again


def test_an_untested_hunk_is_found_and_tests_and_the_owners_edits_are_left_alone(owner):
    untested = "sed -i '1i import os' calc.py"
    owner.start(f"{FIX_DOUBLE}; {untested}; echo 'import unittest' > test_more.py", SOLVE)
    owner.run("--once", code=5)
    owner.write({"mine.py": "x = 1\n"})
    owner.run()

    report = audit(owner, "--limit", "5")

    assert {trial["file"] for trial in report["trials"]} == {None, "calc.py"}
    assert [(trial["kind"], trial["lines"]) for trial in report["unnoticed"]] == [("hunk_reverted", [1, 1])]
    assert (len(report["trials"]), report["left_out"] > 0, report["checks"][0]["shape_only"]) == (5, True, [])


def test_a_check_is_not_called_shape_only_while_a_corruption_is_untried(owner):
    owner.commit({"result.json": RESULT})
    owner.start(check=[{"id": "unit", "run": "grep -q kg result.json"}])

    report = audit(owner, "--file", "result.json", "--limit", "3")

    assert [bool(trial["noticed_by"]) for trial in report["trials"][1:]] == [False, True]
    assert (report["left_out"], report["checks"][0]["shape_only"]) == (1, [])


def test_a_failing_check_is_not_credited_with_noticing(owner):
    owner.start(WRITE_RESULT, check=[{"id": "tests", "run": UNITTEST}, SCHEMA])
    owner.run("--once", code=5)

    report = audit(owner)
    alone = owner("check", "audit", "tests", code=6).stdout

    assert [(check["audited"], check["noticed"]) for check in report["checks"]] == [(False, 0), (True, 2)]
    assert len(report["unnoticed"]) == 2
    assert "tests: cannot be audited" in alone
    assert "2 tests failed" in alone


def test_before_any_turn_a_named_file_and_coverage_are_audited(owner):
    owner.commit({"result.json": RESULT})
    requirements = [
        {"id": "total", "text": "Right total.", "checks": ["values"]},
        {"id": "quick", "text": "Quick.", "checks": ["idle"]},
        {"id": "tone", "text": "Polite.", "judged_by": "model"},
        {"id": "out", "text": "Released."},
    ]
    release = {"id": "release", "title": "Release", "serves": ["out"], "action": "touch out", "readback": "test -e out"}
    owner.start(check=[VALUES, {"id": "idle", "run": "true"}], requirement=requirements, todo=[release])

    report = audit(owner, "--file", "result.json")

    assert [trial["kind"] for trial in report["unnoticed"]] == ["untouched"]
    assert [(each["id"], each["reason"], each["judged_by"]) for each in report["uncovered"]] == [
        ("quick", "never_fails", "checks"),
        ("tone", "no_check", "model"),
    ]
    assert report["notes"] == ["out rests on an action's readback, which is not audited."]
    assert "no check covers it; a model judges it" in owner("check", "audit", code=6).stdout


def test_a_deliverable_that_is_not_written_yet_is_no_error(owner):
    owner.start(check=[SCHEMA])

    report = audit(owner, "--file", "result.json", code=0)

    assert report["checks"][0]["fails_untouched"]
    assert "not there yet" in report["notes"][0]


def test_a_metric_counts_as_in_a_verdict(owner):
    owner.commit({"score.csv": "3\n"})
    owner.start(check=[{"id": "score", "run": "cat score.csv", "metric": {"direction": "lower", "target": 3}}])

    reasons = [trial["noticed_by"].get("score") for trial in audit(owner, "--file", "score.csv")["trials"]]

    assert reasons[0] is None
    assert "its metric is 4" in reasons[1]


def test_a_trial_that_hangs_is_cut_off(owner, monkeypatch):
    owner.commit({"result.json": RESULT})
    owner.start(check=[{"id": "hangs", "run": f"{VALUES['run']} || sleep 600"}])
    monkeypatch.setattr(auditing, "SPARE_S", 0.3)
    monkeypatch.setattr(auditing, "SLOWDOWN", 0)

    with owner.project() as project:
        report = project.goal().audit_checks(files=["result.json"], limit=2)

    assert report.trials[1].noticed_by == {"hangs": "it ran past its time limit"}


def test_ctrl_c_stops_it_and_frees_the_workspace(owner):
    owner.commit({"result.json": RESULT})
    owner.start(check=[{"id": "hangs", "run": f'{VALUES["run"]} || {{ touch "$OUTBOX/in"; sleep 600; }}'}], wall="off")
    process = owner.spawn("check", "audit", "--file", "result.json")
    wait_for((owner.outbox / "in").exists)

    process.send_signal(signal.SIGINT)

    assert owner.finish(process, code=130).stdout == ""
    owner("verify")


@pytest.mark.parametrize(
    ("args", "said"), [(["nope"], "Choose from: schema"), (["--file", "../x"], "outside the project")]
)
def test_bad_input_names_the_cause(owner, args, said):
    owner.start(check=[SCHEMA])

    assert said in owner("check", "audit", *args, code=2).stderr


def test_it_is_the_owners_alone(owner):
    owner.start(check=[SCHEMA])
    owner.env["GOALKEEPER_TOKEN"] = "an-agents"

    assert audit(owner)["error"]["code"] == "no_authority"
