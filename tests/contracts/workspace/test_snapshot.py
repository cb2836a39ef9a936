import os
import shutil
import subprocess
import sys
import venv

import pytest

from goalkeeper.workspace.checkpoints import File
from goalkeeper.workspace.lending import COPY_LIMIT_FILES, Loan
from goalkeeper.workspace.snapshot import Snapshot
from support.tools import system_tool, unavailable


def export(workspace, edits=None, *, mounted=False):
    """Export the live tree with some files changed, lending what is ignored."""
    lend = workspace.declare()
    edits = {path: File("100644", content.encode()) for path, content in (edits or {}).items()}
    return workspace.snapshot.export(workspace.checkpoints.edit(workspace.take().tree, edits), lend, mounted=mounted)


def run(command, cwd, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, shell=True, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def check(workspace, command, **env):
    return run(command, workspace.snapshot.path, workspace.snapshot.environment(os.environ | env))


def check_behind_a_wall(workspace, loans, command):
    wall = [system_tool("bwrap"), "--dev-bind", "/", "/"]
    if subprocess.run([*wall, "true"], capture_output=True).returncode:
        unavailable("bubblewrap cannot start here")
    wall += ["--bind", workspace.snapshot.path, workspace.root]
    for loan in loans:
        wall += ["--bind" if loan.writable else "--ro-bind", loan.source, workspace.root / loan.path]
    done = subprocess.run([*wall, "--chdir", workspace.root, "sh", "-c", command], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def bulk(folder):
    return {f"{folder}/bulk/{number}": "" for number in range(COPY_LIMIT_FILES)}


def test_whatever_the_last_check_left_is_gone(folder, tmp_path):
    folder.write({"a": "1", "src/b": "2", "lib/c": "3", "tool": "4"})
    (folder.root / "tool").chmod(0o755)
    (folder.root / "link").symlink_to("a")
    export(folder)
    check(
        folder, "echo x > a; mkdir -p src/__pycache__/deep; touch src/__pycache__/b.pyc ../conftest.py; chmod -x tool"
    )
    check(folder, f"chmod -R a-w src; mv lib '{tmp_path}/outside'; ln -s '{tmp_path}/outside' lib; rm link; mkdir link")

    again = Snapshot(folder.checkpoints, folder.state / "snapshot")
    again.export(folder.take().tree, [], mounted=False)
    assert listing(again.path) == ["a", "lib", "lib/c", "link", "src", "src/b", "tool"]
    assert check(folder, "test -x tool && test -w src/b && cat link src/b lib/c") == "123"
    assert os.listdir(again.path.parent) == [again.path.name]
    assert listing(tmp_path / "outside") == ["c"]


def test_only_what_differs_is_written_again(folder):
    folder.write({"same": "1", "changed": "1", "gone/a": "1"})
    export(folder)
    before = (folder.snapshot.path / "same").stat().st_ctime_ns
    shutil.rmtree(folder.root / "gone")
    export(folder, {"changed": "2"})
    assert check(folder, "cat *") == "21"
    assert (folder.snapshot.path / "same").stat().st_ctime_ns == before


def test_altered_goes_by_content_not_by_mtime(folder):
    folder.write(dict.fromkeys(["disguised", "removed", "rewritten", "untouched"], "1"))
    export(folder)
    assert folder.snapshot.altered() == []
    check(folder, "printf 2 > disguised; rm removed; printf 1 > rewritten; touch new")
    shutil.copystat(folder.root / "disguised", folder.snapshot.path / "disguised")
    assert folder.snapshot.altered() == ["disguised", "removed"]


def test_a_check_that_removes_the_whole_snapshot_has_altered_every_file(folder):
    folder.write({"a": "1", "src/b": "2"})
    export(folder)
    shutil.rmtree(folder.snapshot.path)
    assert folder.snapshot.altered() == ["a", "src/b"]


def test_a_large_leftover_goes_and_its_links_are_not_followed(folder):
    folder.write({"kept/a": "1"})
    export(folder)
    check(folder, f"mkdir left; cd left; mkdir $(seq 600); touch $(seq -f %g/f 600); ln -s '{folder.root}/kept' link")
    export(folder)
    assert (listing(folder.snapshot.path), folder.read("kept/a")) == (["kept", "kept/a"], "1")


def test_small_things_are_copied_fresh_and_large_ones_shared(folder):
    folder.write({".gitignore": ".env\nbuild/\ndata/", ".env": "key", "build/out": "built", **bulk("data")})
    assert export(folder) == [Loan(folder.root / "data", "data")]
    assert check(folder, "cat .env build/out data/bulk/0; rm -rf build/; echo > .env") == "keybuilt"
    assert folder.read("build/out") == "built"
    export(folder)
    assert check(folder, "cat .env build/out") == "keybuilt"


def test_dependencies_made_since_are_lent_and_other_ignored_files_are_not(folder):
    folder.write({".gitignore": "*.local", "web/app.js": ""})
    lend = folder.declare()
    folder.write({"web/node_modules/m/index.js": "", "env/pyvenv.cfg": "", "answers.local": ""})
    loans = folder.snapshot.export(folder.take().tree, lend, mounted=True)
    assert [loan.path for loan in loans] == ["env", "web/node_modules"]
    assert listing(folder.snapshot.path) == [".gitignore", "env", "web", "web/app.js", "web/node_modules"]


def test_a_loan_never_covers_an_exported_file(folder):
    folder.write({".gitignore": "extra/", "extra/test": "live", "extra/data": "lent"})
    export(folder, {"extra/test": "pinned"})
    assert check(folder, "cat extra/test extra/data") == "pinnedlent"


def test_a_symlink_is_never_the_source_of_a_mount(folder, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (folder.root / ".venv").symlink_to(tmp_path / "elsewhere")
    assert export(folder, mounted=True) == []
    assert (folder.snapshot.path / ".venv").readlink() == tmp_path / "elsewhere"


@pytest.mark.parametrize("mounted", [False, True])
@pytest.mark.parametrize("linked", [False, True])
def test_git_works_and_cannot_change_the_users_repository(repo, workspace_at, mounted, linked):
    repo.commit({"a": "1", "b": "1", ".gitignore": ".venv/"})
    repo.git("tag", "-a", "-m", "One", "v1")
    workspace = workspace_at("linked") if linked else repo
    if linked:
        repo.git("worktree", "add", "-q", str(workspace.root))
    workspace.write({".venv/pyvenv.cfg": ""})
    before = repo.git_directory()
    loans = export(workspace, {"a": "22"}, mounted=mounted)
    command = """git describe --dirty && git status --short && git ls-files b && git log --format=%s &&
        git -c user.name=C -c user.email=c@example.com commit -qam Check && git tag -d v1 >&2 && git gc --prune=now"""
    output = check_behind_a_wall(workspace, loans, command) if mounted else check(workspace, command)
    assert output.splitlines() == ["v1-dirty", " M a", "b", "Work"]
    assert repo.git_directory() == before
    assert [loan.path for loan in loans if not loan.writable] == [".git/borrowed"]


@pytest.mark.parametrize("shared", [False, True])
def test_make_is_never_stale_in_the_snapshot_or_afterwards(folder, shared):
    system_tool("make")
    folder.write({".gitignore": "build/", "Makefile": "build/out: src\n\tcp src build/out\n", "src": "live"})
    folder.write(bulk("build") if shared else {"build/small": ""})
    build = "make -s && cat build/out && touch -r src build/out"  # dated so that the clock's tick does not matter
    assert run(build, folder.root) == "live"

    assert bool(export(folder, {"src": "candidate"})) == shared
    assert check(folder, build) == "candidate"
    folder.snapshot.altered()
    assert run(build, folder.root) == "live"

    export(folder)
    assert check(folder, "make -q && cat build/out") == "live"


def test_a_check_that_was_killed_does_not_leave_the_next_one_stale(folder):
    system_tool("make")
    folder.write({".gitignore": "build/", "Makefile": "build/out: src\n\tcp src build/out\n", "src": "live"})
    folder.write(bulk("build"))
    export(folder, {"src": "candidate"})
    check(folder, "make -s")
    export(folder)
    assert check(folder, "make -s && cat build/out") == "live"


@pytest.mark.parametrize("mounted", [False, True])
def test_cargo_is_never_stale_in_the_snapshot_or_afterwards(folder, mounted):
    system_tool("cargo")
    program = (
        'fn main() { print!("%s {}", std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/data")).unwrap()) }'
    )
    manifest = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
    folder.write({"Cargo.toml": manifest, "src/main.rs": program % "live", "data": "live"})
    build = "cargo run -q --offline"
    assert run(build, folder.root) == "live live"
    folder.write(bulk("target"))

    for edits, expected in [({"src/main.rs": program % "new"}, "new live"), ({"data": "new"}, "live new")]:
        loans = export(folder, edits, mounted=mounted)
        assert (check_behind_a_wall(folder, loans, build) if mounted else check(folder, build)) == expected
        assert folder.snapshot.altered() == []
        assert run(build, folder.root) == "live live"


FINDER = """
import sys
from importlib.util import spec_from_file_location
MAPPING = {{"app": {package!r}}}
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return spec_from_file_location(name, MAPPING[name] + "/__init__.py") if name in MAPPING else None
def install():
    sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("form", ["pth", "finder"])
@pytest.mark.parametrize("place", [".venv", "../environment"])
def test_an_editable_install_imports_the_snapshot(workspace_at, form, place):
    folder = workspace_at("my project")  # under LC_ALL=C, Python cannot read a .pth file that has an accent
    folder.write({"src/app/__init__.py": "", "src/app/core.py": "WHERE = 'live'"})
    environment = (folder.root / place).resolve()
    venv.create(environment, symlinks=True)
    packages = next(environment.glob("lib/python*/site-packages"))
    (packages / "dependency.py").touch()
    if form == "pth":
        (packages / "__editable__.app-1.pth").write_text(f"{folder.root}/src\n")
    else:
        (packages / "__editable___app_1_finder.py").write_text(FINDER.format(package=f"{folder.root}/src/app"))
        (packages / "__editable__.app-1.pth").write_text("import __editable___app_1_finder as f; f.install()\n")
    export(folder, {"src/app/core.py": "WHERE = 'snapshot'"})

    command = "python -c 'import dependency, app.core; print(app.core.WHERE)'"
    path = f"{environment}/bin:{os.environ['PATH']}"
    assert run(command, folder.snapshot.path, os.environ | {"PATH": path}) == "live"
    assert check(folder, command, PATH=path) == "snapshot"
    if place == ".venv":
        assert check(folder, f".venv/bin/{command}") == "snapshot"


def test_the_next_sitecustomize_still_runs(folder, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other/sitecustomize.py").write_text("print('other')")
    export(folder)
    assert check(folder, f"'{sys.executable}' -c pass 2>&1", PYTHONPATH=str(tmp_path / "other")) == "other"


def test_variables_that_lead_to_the_workspace_lead_to_the_snapshot(folder):
    folder.write({"src/a": "", ".venv/bin/python": ""})
    export(folder)
    live, snapshot = folder.root, folder.snapshot.path
    same = {"VIRTUAL_ENV": f"{live}/.venv", "SIBLING": f"{live}2", "URL": "https://example.com:1/a"}
    env = folder.snapshot.environment(same | {"PYTHONPATH": f"{live}/src:lib", "GIT_DIR": f"{live}/.git"})
    assert env["PYTHONPATH"].endswith(f":{snapshot}/src:lib")
    assert env["PWD"] == str(snapshot)
    assert "GIT_DIR" not in env
    assert same.items() <= env.items()


def test_npm_workspace_links_lead_to_the_snapshot(folder):
    system_tool("node")
    source = "#!/usr/bin/env node\nconsole.log('%s', require('dependency'))"
    folder.write({"packages/core/index.js": source % "live", "node_modules/dependency/index.js": "module.exports = 1"})
    links = {"core": "../packages/core", "@app/core": "../../packages/core", ".bin/core": "../core/index.js"}
    for name, target in links.items():
        link = folder.root / "node_modules" / name
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(target)
    export(folder, {"packages/core/index.js": source % "snapshot"})

    for arguments in (
        """-e 'require("core")'""",
        """--input-type=module -e 'import "@app/core"'""",
        "node_modules/.bin/core",
    ):
        assert run(f"node {arguments}", folder.root) == "live 1"
        assert check(folder, f"node {arguments}") == "snapshot 1"
    check(folder, "rm -rf node_modules/*")
    assert (folder.root / "node_modules/dependency/index.js").exists()
