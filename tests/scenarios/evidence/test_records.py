"""Progress notes, attached evidence, the scope, and the review package that gathers them."""

import hashlib

from support.owner import FIX_DOUBLE, HANG, SOLVE, TESTS, TINKER, say, todo, wait_for
from support.roles import APPROVE, DONE, changes, finding


def note(text):
    return f'echo "{text}" >> "$GOALKEEPER_NOTES"'


def notes(owner):
    return [each["text"] for each in owner.json("progress")]


def test_notes_are_append_only_and_never_break_the_scope(owner, wall):
    first = f"{note('double is done')}; sleep 1.3; echo 'nothing happened' > \"$GOALKEEPER_NOTES\"; {FIX_DOUBLE}"
    owner.start(first, SOLVE, scope=["calc.py"], wall=wall)
    owner.run()

    assert notes(owner) == ["double is done", "nothing happened"]
    assert owner.grades() == ["progress", "progress"]
    assert "<note>double is done</note>" in owner.prompt(2)


def test_a_crashed_turn_resumes_from_its_notes(owner):
    first = f"{note('negate is the hard one')}; printf 'half a line' >> \"$GOALKEEPER_NOTES\"; {HANG}"
    owner.start(f'if [ "$GOALKEEPER_ATTEMPT" = 1 ]; then {first}; else {SOLVE}; fi')
    runner = owner.spawn("run")
    owner.wait_for_agent()
    runner.kill()
    wait_for(lambda: runner.poll() is not None)
    owner.run()

    assert notes(owner) == ["negate is the hard one", "half a line"]
    assert "negate is the hard one" in owner.prompt(1).partition("# Progress notes")[2]


def test_a_custom_runners_notes_outlive_its_lease(owner):
    owner.start()
    lease = owner.json("todo", "claim", "--agent-id", "first")["lease"]
    owner("todo", "note", "--lease", lease, "--text", "Half way.")
    owner("todo", "release", "--lease", lease)
    owner("todo", "note", "--lease", lease, "--text", "Too late.", code=6)

    assert "Half way." in owner.json("todo", "claim", "--agent-id", "second")["brief"]
    assert notes(owner) == ["Half way."]


def test_a_turn_that_left_the_scope_is_not_accepted_though_the_checks_pass(owner):
    owner.start(f"{DONE}; echo x > outside.txt", f"rm outside.txt; {say('complete')}", scope=["calc.py"])
    status = owner.run("--once", code=5)
    assert (status["spent"]["slots"], status["checks"][0]["state"]) == (0, "pass")

    assert owner.run()["assurance"] == "verified"


def test_an_agents_evidence_is_resolved_and_its_word_falls_with_a_reference_to_nothing(owner):
    dangling = f"{TINKER}; {say('complete', evidence_refs=['file:helpers.py', 'commit:0123abcd'])}"
    owner.start(dangling, say("complete", evidence_refs=["commit:HEAD"]), check=[], todo=[todo("a")])
    owner.run("--once", code=5)
    assert owner.todos() == {"a": "open"}
    owner.run(code=3)

    assert "Its evidence was refused." in owner.prompt(2)
    file, commit = owner.json("evidence", "list")
    assert (file["sha256"], file["attached_by"]) == (hashlib.sha256(b"step_1 = 1\n").hexdigest(), "agent")
    assert commit["target"] == owner.git("rev-parse", "HEAD").strip()


def test_a_sloppy_reference_does_not_undo_what_the_owners_check_proves(owner):
    owner.start(f"{SOLVE}; {say('complete', evidence_refs=['all tests pass'])}")

    assert owner.run()["assurance"] == "verified"
    assert owner.json("evidence", "list") == []


def test_the_owner_attaches_evidence_and_confirms_a_requirement_for_these_files(owner):
    requirements = [
        {"id": "works", "text": "It works.", "checks": ["tests"]},
        {"id": "looks", "text": "It looks good."},
    ]
    owner.start(DONE, requirement=requirements)
    owner("evidence", "add", "owner:Fine as it is.", "--requirement", "looks")
    assert owner.run(code=3)["gates"][0]["kind"] == "signoff"

    owner("evidence", "add", "file:calc.py", code=2)
    assert (
        owner.json("evidence", "add", "file:shot.png", "--todo", "goal", code=2)["error"]["code"]
        == "dangling_reference"
    )
    owner("evidence", "add", "owner:Me too.", "--requirement", "looks", env={"GOALKEEPER_TOKEN": "lease"}, code=6)
    owner("evidence", "add", "file:calc.py:1", "--requirement", "looks")
    assert owner.json("status")["state"] == "needs_owner"

    owner("evidence", "add", "owner:I looked.", "--requirement", "looks")
    status = owner.json("status")
    assert [each["assurance"] for each in (status, *status["requirements"])] == ["approved", "verified", "approved"]


def test_the_package_holds_every_part_and_says_what_is_not_verified(owner):
    added = "printf '\\n    def test_more(self):\\n        pass\\n' >> test_calc.py"
    checks = [{"id": "tests", "run": "python -m unittest -q"}, {"id": "there", "run": "test -e calc.py"}]
    requirements = [
        {"id": "works", "text": "It works.", "checks": ["tests"]},
        {"id": "kind", "text": "It is kind.", "judged_by": "agent"},
    ]
    turns = (f"{added}; {DONE}", changes(), f"{TINKER}; {say('complete')}", APPROVE)
    owner.start(*turns, check=checks, requirement=requirements, reviewer={})
    owner.run()
    package = owner.json("review-package")

    assert (package["version"], package["assurance"], package["cost"]["turns"]) == (1, "reported", 4)
    assert package["files"] == ["calc.py", "helpers.py", "test_calc.py"]
    pin = next(pin for pin in package["pins"] if pin["path"] == "test_calc.py")
    assert (pin["sha256"], pin["state"]) == (hashlib.sha256(TESTS.encode()).hexdigest(), "added to")
    assert [(review["approved"], review["findings"]) for review in package["reviews"]] == [
        (False, [finding()]),
        (True, []),
    ]
    assert package["notes"] == [{"turn": 1, "todo": "goal", "text": "Wrote both functions.", "distortions": []}]
    doubts = " ".join(package["not_verified"])
    assert "Requirement kind rests on the agent's word" in doubts
    assert "Check there passed before the work began" in doubts

    (owner.folder / "work.diff").write_text(package["diff"])
    owner.shell(f"git apply -R {owner.folder / 'work.diff'}")
    assert owner.git("status", "--short") == ""
    assert "have changed since" in owner.json("review-package")["not_verified"][0]


def test_the_markdown_fits_a_pull_request_and_keeps_text_as_text(owner):
    summary = "Closes #12, cc @everyone <script>x</script> ![](https://example.invalid/a.png)"
    huge = "seq 1 100000 > numbers.txt; printf '````\\n</details>\\n' > fence.md"
    owner.start(f"{SOLVE}; {huge}; {say('complete', summary=summary)}")
    owner.run()
    text = owner("review-package").stdout

    assert len(text) < 65_536
    assert not any(raw in text for raw in ("#12", "@everyone", "<script>", "![]", "https://example"))
    assert "`````diff" in text
    assert text.rstrip().endswith("</details>")
