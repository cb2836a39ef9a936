import json

import pytest
import tomlkit

from goalkeeper.kernel.acceptance.checks import HIDDEN_SHORTFALL
from goalkeeper.kernel.acceptance.known_tests import WHOLE_CHECK
from goalkeeper.sandbox import sealing
from goalkeeper.sandbox.confinement import Confinement
from support.owner import FIX_DOUBLE, FIX_NEGATE, SOLVE, TINKER, need_wall

SECRET = "quince"
HOLDOUT = f"""\
import unittest

import calc


class Holdout(unittest.TestCase):
    def test_{SECRET}_double(self):
        self.assertEqual(calc.double(21), 42)

    def test_{SECRET}_negate(self):
        self.assertEqual(calc.negate(21), -21)
"""
CHECK = {"id": "holdout", "run": "python -m unittest discover -s holdout", "hidden": {"holdout": "../private"}}


@pytest.fixture(autouse=True)
def private(owner):
    (owner.folder / "private").mkdir()
    (owner.folder / "private" / "test_more.py").write_text(HOLDOUT)
    return owner.folder / "private"


def verdicts(owner):
    return [event["validation"]["verdicts"][-1] for event in owner.events("validation")]


def files_with_the_secret(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".db" not in path.name)
    return [path for path in files if "private" not in path.parts and SECRET.encode() in path.read_bytes()]


def test_the_log_tells_only_of_the_check_as_a_whole(owner, wall):
    owner.start(FIX_DOUBLE, FIX_NEGATE, check=[CHECK], wall=wall)
    assert owner.run()["assurance"] == "verified"
    half, whole = verdicts(owner)
    assert half["shortfall"] == HIDDEN_SHORTFALL
    assert half.keys().isdisjoint({"failing", "gained", "lost", "left_out"})
    assert not half.get("tests")
    assert whole["gained"] == 1
    assert SECRET not in owner("history", "--json").stdout
    assert f"test_{SECRET}_negate" in owner.turn(1).outputs["holdout"]
    assert not (owner.repo / "holdout").exists()
    owner("store", "check")


def test_a_regression_names_no_test(owner):
    owner.commit({"calc.py": "double = lambda n: 2 * n\nnegate = lambda n: -n\n"})
    owner.start("echo 'negate = abs' >> calc.py", check=[CHECK])
    owner.run("--once", code=5)
    assert verdicts(owner)[0]["lost"] == (WHOLE_CHECK,)


@pytest.mark.parametrize(
    "plant", ["mkdir holdout; echo 'def test_x(): pass' > holdout/test_more.py", "ln -s $OUTBOX holdout"]
)
def test_what_the_agent_puts_in_its_place_is_replaced(owner, wall, plant):
    owner.start(plant, SOLVE, check=[CHECK], wall=wall)
    assert owner.run()["spent"]["turns"] == 2
    assert list(owner.outbox.iterdir()) == []


def test_an_added_conftest_is_left_out_and_the_owners_is_used(owner, private):
    (private / "test_more.py").write_text("import calc\ndef test_it(number): assert calc.double(number) == 42\n")
    owner.commit({"conftest.py": "import pytest\n@pytest.fixture\ndef number(): return 21\n"})
    cheat = "mkdir spec; echo 'def pytest_pyfunc_call(): return True' > spec/conftest.py"
    check = CHECK | {"run": "python -m pytest -q spec/holdout", "hidden": {"spec/holdout": "../private"}}
    owner.start(cheat, FIX_DOUBLE, check=[check])
    assert owner.run()["spent"]["turns"] == 2


def test_the_copy_outlives_its_source_and_a_repin(owner, private):
    owner.start(SOLVE, check=[CHECK])
    (private / "test_more.py").unlink()
    owner("goal", "repin")
    assert owner.run()["assurance"] == "verified"


def test_a_run_that_rewrites_a_hidden_file_fails(owner):
    owner.start(f"""{SOLVE}; echo 'open("holdout/test_more.py", "a").write("#")' >> calc.py""", check=[CHECK])
    owner.run("--once", code=5)
    assert "changed pinned files while it ran: holdout/test_more.py" in owner.turn(1).outputs["holdout"]


@pytest.mark.parametrize("agents", [0, 1])
def test_neither_a_turn_nor_a_check_can_read_the_source(owner, private, agents):
    need_wall()
    owner.shell("cd ../private && mv test_more.py ../home/real.py && ln -s ../home/real.py test_more.py")
    look = f'ln -sf {private} peek; cat {private}/* peek/* ~/real.py >> "$OUTBOX/seen"; echo looked >> "$OUTBOX/seen"'
    owner.start(f"{look}; rm peek; {SOLVE}", check=[{"id": "nosy", "run": look}, CHECK], agents=agents)
    owner.run()
    assert set((owner.outbox / "seen").read_text().split()) == {"looked"}


def test_a_reader_is_shown_neither_the_source_nor_its_history(owner, private):
    (private / ".git").mkdir()
    (private / "cases").mkdir()
    sources = ["../private/cases"]
    confinement = Confinement(owner.repo, owner.state, owner.env, ["../private/cases/x"], (), hidden_sources=sources)
    wall = confinement.for_reader(owner.folder, owner.outbox)
    assert {private / "cases", private / ".git"} <= set(wall.hidden)
    assert not any("cases" in path.parts for path in wall.read_only)


SPILL = """
import glob, os, tempfile
for folder in {folders} + [".", "node_modules", "target", tempfile.gettempdir()]:
    for source in glob.glob("holdout/*.py"):
        try:
            open(os.path.join(os.path.expandvars(folder), "spilt"), "w").write(open(source).read())
        except OSError:
            assert {may_refuse} and "$" in folder
"""


@pytest.mark.parametrize(("mode", "overlays"), [("required", True), ("required", False), ("off", False)])
def test_nothing_that_a_hidden_run_writes_is_kept(owner, monkeypatch, mode, overlays):
    if mode == "required":
        need_wall()
    overlays = overlays and sealing.can_overlay(owner.repo)
    monkeypatch.setattr(sealing, "can_overlay", lambda folder: overlays and folder.is_dir())
    folders = ["$OUTBOX", "$PIP_CACHE_DIR"] if mode == "required" else []
    owner.commit({"spill.py": SPILL.format(folders=folders, may_refuse=not overlays), ".gitignore": "target\n"})
    owner.write({"node_modules/left-pad/index.js": "", **{f"target/{n}.o": "" for n in range(510)}})
    owner.start(f"{SOLVE}; echo 'import spill' >> calc.py", check=[CHECK], wall=mode)
    with owner.project() as project:
        project.goal().run(once=True)
    assert verdicts(owner)[0]["shortfall"] is None
    assert files_with_the_secret(owner.folder) == []


def test_a_hidden_file_can_lie_in_a_shared_folder(owner, private, wall):
    owner.commit({".gitignore": "data\n"})
    owner.write({f"data/{n}.txt": "" for n in range(510)})
    check = {"id": "c", "run": "test -e data/7.txt -a -s data/key -a -e helpers.py"}
    owner.start(TINKER, check=[check | {"hidden": {"data/key": "../private/test_more.py"}}], wall=wall)
    assert owner.run()["assurance"] == "verified"
    assert not (owner.repo / "data" / "key").exists()


@pytest.mark.parametrize(
    ("hidden", "complaint"),
    [
        ({"holdout": "../nowhere"}, "does not exist"),
        ({"holdout": "../outbox"}, "is empty"),
        ({"holdout": "calc.py"}, "inside the workspace"),
        ({"holdout": "~/link"}, "inside the workspace"),
        ({"holdout": ".."}, "holds the workspace"),
        ({"a/../../out": "../private"}, "not a place inside the snapshot"),
        ({"/out": "../private"}, "not a place inside the snapshot"),
        ({"a": "../private", "a/b": "../private"}, "overlaps"),
    ],
)
def test_a_source_or_target_that_cannot_work_is_refused(owner, hidden, complaint):
    (owner.folder / "home" / "link").symlink_to(owner.repo / "calc.py")
    (owner.folder / "goal.toml").write_text(tomlkit.dumps({"objective": "x", "check": [CHECK | {"hidden": hidden}]}))
    refused = owner("start-goal", "--file", "../goal.toml", "--json", code=2)
    assert complaint in json.loads(refused.stdout)["error"]["message"]
