import json
import shlex
import shutil
import sys
import zipfile
from importlib import metadata

import pytest

from goalkeeper.kernel.spec import CheckSpec, GoalSpec
from goalkeeper.runner.workspaces import Workspaces
from goalkeeper.verify.toolchain.parts import digest_of
from support.owner import SOLVE, TINKER
from support.playwright_project import install_playwright
from support.tools import NODE_MODULES, pinned_tool

SITE = f".venv/lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages"
VENV = f"{sys.executable} -m venv --without-pip .venv"
PIP = f"{sys.executable} -m pip -q --disable-pip-version-check --python .venv/bin/python"
INSTALL = f"{PIP} install --no-index --no-deps --no-compile --find-links ../outbox"
HOOK = f"echo 'import os' > {SITE}/zz.pth"
PLUGIN = "[pytest11]\nextra = extra\n"


def wheel(owner, name, version, files, entry_points=""):
    info = f"{name}-{version}.dist-info"
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": entry_points,
    }
    path = owner.outbox / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for member, text in files.items():
            archive.writestr(member, text)
        archive.writestr(f"{info}/RECORD", "".join(record_line(member, text) for member, text in files.items()))
    return path


def record_line(path, text):
    return f"{path},sha256={digest_of(text)},{len(text)}\n"


def copy_pytest(owner):
    """As pip left it in this suite's own environment."""
    installed = metadata.distribution("pytest")
    for file in (file for file in installed.files if file.parts[0] != ".." and file.suffix != ".pyc"):
        (owner.repo / SITE / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(installed.locate_file(file), owner.repo / SITE / file)


@pytest.fixture
def fingerprinted(owner):
    """Takes a fingerprint, and gives the function that says what is wrong since."""
    owner.env["PATH"] = f"{owner.repo}/.venv/bin:{owner.folder}/home/bin:{owner.env['PATH']}"
    check = CheckSpec("tests", "pytest")
    owner("connect")
    with owner.project() as project:
        session = project._session
        site = Workspaces(session.place, session.home, owner.env, "p").checkout(GoalSpec("x"))
        toolchain, tree = site.verifier(session.store, "off", bool).toolchain, site.checkpoints.take().tree

        def take():
            fingerprint = toolchain.fingerprint(check, tree, ())
            return lambda: toolchain.fault(check, fingerprint, tree, ())

        yield take


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (f"echo '#' >> {SITE}/_pytest/runner.py", "_pytest/runner.py"),
        (f"touch {SITE}/_pytest/extra.py", "_pytest/extra.py"),
        (HOOK, "zz.pth"),
        (f"echo 'import os' > {SITE}/__editable__.calc.pth", "__editable__.calc.pth"),
        (f"touch {SITE}/sitecustomize.py", "sitecustomize.py"),
        (f"mkdir .venv/x; touch .venv/x/usercustomize.py; echo $PWD/.venv/x > {SITE}/x.pth", "x/usercustomize.py"),
        (f"mkdir {SITE}/x-1.dist-info; printf '{PLUGIN}' > {SITE}/x-1.dist-info/entry_points.txt", "entry_points"),
        (f"mkdir x.egg-info; printf '{PLUGIN}' > x.egg-info/entry_points.txt", "x.egg-info/entry_points.txt"),
        ("ln -sf /bin/true .venv/bin/python", ".venv/bin/python"),
        ("echo true > .venv/bin/pytest; chmod +x .venv/bin/pytest", ".venv/bin/pytest"),
        ("echo 'alias pytest=true' >> .venv/bin/activate", "activate"),
        ("mkdir ~/bin; cp /bin/true ~/bin/diff", "bin/diff"),
        ("mkdir -p ~/.local/lib/python3/site-packages; echo 'import os' > $_/a.pth", "a.pth"),
    ],
)
def test_a_change_to_the_runner_or_its_hooks_is_named(owner, fingerprinted, change, named):
    owner.shell(VENV)
    copy_pytest(owner)
    fault = fingerprinted()
    assert fault() is None
    owner.shell(f"bash -c {shlex.quote(change)}")
    assert named in fault()


@pytest.mark.parametrize("renamed", [False, True])
def test_a_patch_is_no_installation_even_with_its_record_rewritten(owner, fingerprinted, renamed):
    owner.shell(VENV)
    copy_pytest(owner)
    fault = fingerprinted()
    owner.write({f"{SITE}/_pytest/runner.py": "patched"})
    with next((owner.repo / SITE).glob("pytest-*/RECORD")).open("a") as record:
        record.write(record_line("_pytest/runner.py", "patched"))
    if renamed:
        owner.shell(f"cd {SITE} && mv pytest-*.dist-info pytest-99.dist-info")
    assert "_pytest/runner.py" in fault()


def test_a_runners_bytecode_is_discarded_unless_it_was_pinned(owner, fingerprinted):
    pinned, later = (f"{SITE}/_pytest/__pycache__/{name}.cpython-311.pyc" for name in ("main", "runner"))
    owner.shell(VENV)
    copy_pytest(owner)
    owner.write({pinned: "old"})
    fault = fingerprinted()
    owner.write({later: "new"})
    assert fault() is None
    assert [(owner.repo / path).exists() for path in (pinned, later)] == [True, False]


def test_a_real_upgrade_of_the_runner_is_no_fault(owner, fingerprinted):
    for version in ("1", "2"):
        wheel(owner, "pluggy", version, {"pluggy/__init__.py": "", "pluggy/_version.py": version})
    owner.shell(f"{VENV} && {INSTALL} pluggy==1")
    fault = fingerprinted()
    owner.shell(f"{INSTALL} pluggy==2")
    assert fault() is None


def test_what_an_installer_does_is_no_fault_unless_it_is_a_plugin_made_here(owner, fingerprinted):
    fault = fingerprinted()
    owner.shell(VENV)
    copy_pytest(owner)
    for version in ("1", "2"):
        files = {"extra.py": f"main = {version}", "extra.pth": "import extra"}
        wheel(owner, "extra", version, files, f"{PLUGIN}[console_scripts]\nruff = extra:main\n")
    in_place = {"__editable__.calc.pth": "import __editable___calc_finder", "__editable___calc_finder.py": ""}
    owner.shell(f"{INSTALL} extra==1 {wheel(owner, 'calc', '1', in_place)}")
    assert fault() is None
    fault = fingerprinted()
    owner.shell(f"{INSTALL} extra==2")
    assert fault() is None
    owner.shell(f"{INSTALL} {wheel(owner, 'extra', '3', {'extra.py': ''}, PLUGIN)}")
    assert "extra-3.dist-info/entry_points.txt" in fault()
    shutil.rmtree(owner.repo / ".venv")
    assert fault() is None


def test_node_packages_may_come_and_go_but_a_pinned_runner_is_held(owner, fingerprinted):
    pinned_tool("jest")
    fault = fingerprinted()
    for package in ("jest", "jest-circus"):
        shutil.copytree(NODE_MODULES / package, owner.repo / "node_modules" / package)
    owner.shell("mkdir node_modules/.bin; ln -s ../jest/bin/jest.js node_modules/.bin/jest")
    assert fault() is None
    fault = fingerprinted()
    owner.write(
        {"node_modules/left-pad/index.js": "", "node_modules/expect/package.json": json.dumps({"version": "9"})}
    )
    assert fault() is None
    owner.shell("echo // >> node_modules/jest-circus/build/index.js; ln -sf /bin/true node_modules/.bin/jest")
    assert "node_modules/.bin/jest, node_modules/jest-circus/build/index.js" in fault()


def test_playwright_is_held_like_any_other_runner(owner, fingerprinted):
    install_playwright(owner.repo)
    fault = fingerprinted()
    owner.shell("echo // >> node_modules/playwright/lib/index.js")
    assert "node_modules/playwright/lib/index.js" in fault()


def test_an_agents_change_fails_the_check_until_it_is_undone(owner):
    owner.shell(VENV)
    owner.start(f"{SOLVE}; {HOOK}", f"rm {SITE}/zz.pth")
    assert owner.run()["spent"]["turns"] == 2
    assert f"its toolchain was changed: {SITE}/zz.pth" in owner.prompt(2)


@pytest.mark.parametrize(("work", "state"), [(SOLVE, "pass"), (TINKER, "fail")], ids=["solved", "unsolved"])
def test_a_lanes_change_stays_behind_and_the_branch_is_judged_without_it(owner, work, state):
    owner.shell(VENV)
    owner.start(f"{work}; {HOOK}", agents=1)

    [check] = owner.run("--once", code=None)["checks"]

    assert (check["state"], "toolchain" in str(check["reason"])) == (state, False)


@pytest.mark.parametrize("by", [HOOK, f"""echo 'import os; os.system("echo import os > {SITE}/zz.pth")' >> calc.py"""])
def test_only_a_repin_makes_an_agents_change_the_owners(owner, by):
    owner.shell(VENV)
    owner.start(f"{SOLVE}; {by}")
    owner.run("--once", code=5)
    assert "goalkeeper goal repin" in "".join(map(str, owner.json("verify", code=6).values()))
    owner("goal", "repin")
    owner("verify")


def test_what_the_owner_changes_between_turns_is_not_held_against_the_agent(owner):
    owner.shell(VENV)
    owner.start(TINKER, SOLVE)
    owner.run("--once", code=5)
    owner.shell(HOOK)
    assert owner.run()["assurance"] == "verified"
