"""cachetools, in a src layout with an editable install: the source of 5.2.1 is brought up to the tests of 5.5.2."""

import re
import shutil
import sys

import pytest

from stress.real_packages.releases import output_of, sdists
from stress.real_packages.upgrade import begin_upgrade, changed_files, claims, drive, take, verdicts
from support.tools import REPOSITORY

CHECK = ".venv/bin/pytest -q"
KEYS, DECORATORS, CACHES, FUNC = (f"src/cachetools/{name}.py" for name in ("keys", "_decorators", "__init__", "func"))


@pytest.fixture
def new(owner):
    """The later release, once the owner's repository is set up."""
    old, new = sdists("cachetools", owner.folder / "releases")
    shutil.rmtree(old / "src/cachetools.egg-info")
    begin_upgrade(owner, old, new, "tests", ignoring=[".venv/", "*.egg-info/", "__pycache__/"])
    output_of(sys.executable, "-m", "venv", "--without-pip", ".venv", cwd=owner.repo)
    pip = (sys.executable, "-m", "pip", "--python", ".venv/bin/python")
    output_of(*pip, "install", "--constraint", REPOSITORY / "constraints.txt", "-e", ".", "pytest", cwd=owner.repo)
    return new


def test_the_upstream_change_is_verified_only_once_it_is_whole(owner, new, wall):
    uncollected = re.findall(r"^ERROR (\S+)", owner.shell(f"! {CHECK}"), re.MULTILINE)
    status = drive(owner, CHECK, wall, take(new, KEYS), take(new, DECORATORS, CACHES), take(new, FUNC))

    (check,) = status["checks"]
    assert (status["state"], status["assurance"]) == ("complete", "verified")
    assert status["wall"] == ("off" if wall == "off" else "enforced")
    assert (check["role"], check["judged_by"]) == ("proof", "pytest")
    assert check["proof_tests"] == uncollected == ["tests/test_cachedmethod.py", "tests/test_keys.py"]

    assert claims(owner) == ["complete"] * 3
    assert [verdict["shortfall"] for verdict in verdicts(owner)] == ["18 tests failed", "1 test failed", None]
    assert owner.grades() == ["progress"] * 3
    (last_to_fail,) = verdicts(owner)[1]["failing"]
    assert last_to_fail.startswith("tests/test_func.py::")
    assert last_to_fail in owner.prompt(3)

    assert re.search(rf"^{check['passed']} passed", owner.shell(CHECK), re.MULTILINE)
    assert changed_files(owner) == {KEYS, DECORATORS, CACHES, FUNC}
    owner("store", "check")


def test_the_check_imports_the_snapshot_and_not_the_editable_install(owner, new, wall):
    """A module that the agent ignores is in no snapshot, so only the live files pass."""
    status = drive(
        owner, CHECK, wall, f"echo {DECORATORS} >> .gitignore; {take(new, KEYS, DECORATORS, CACHES, FUNC)}", code=4
    )

    owner.shell(CHECK)
    assert status["assurance"] is None
    assert "No module named 'cachetools._decorators'" in owner.turn(1).outputs["check"]
