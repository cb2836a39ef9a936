import os
import re
import shutil
import subprocess
import venv
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from goalkeeper.errors import BadInput, NeedsOwner
from goalkeeper.kernel.checkpoint import Checkpoint
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.lending import COPY_LIMIT_FILES
from goalkeeper.workspace.objects import REGULAR, File
from goalkeeper.workspace.snapshot import Snapshot
from goalkeeper.workspace.worktree import Worktree, commit_uncommitted, free_branch
from support.tools import system_tool, unavailable

BRANCH = "goalkeeper/goal"


def start_of(repo):
    taken = repo.take()
    return Checkpoint(taken.tree, commit_uncommitted(repo.checkpoints, taken, "Uncommitted work"))


def worktree_of(repo, name="lane", start=None):
    lent = repo.checkpoints.ignored_now()
    checkpoints = Checkpoints(repo.state / name / "project", repo.state / "checkpoints", lent, name)
    worktree = Worktree(repo.root, checkpoints, lent)
    worktree.create(start or start_of(repo))
    return worktree


def commit_in(worktree, files):
    before = worktree.checkpoints.take()
    for path, content in files.items():
        (worktree.root / path).write_text(content)
    return worktree.commit(before.head, before.tree, worktree.checkpoints.take().tree, "Land")


def run(command, cwd, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, shell=isinstance(command, str), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def make_venv(location, source):
    venv.create(location, symlinks=True)
    packages = next(location.glob("lib/python*/site-packages"))
    (packages / "dependency.py").touch()
    (packages / "app.pth").write_text(f"{source}\n")


def test_a_worktree_holds_uncommitted_work_and_the_checkout_is_untouched(repo):
    head = repo.commit({"a": "1", "gone": "", "was a file": ""})
    for name in ("gone", "was a file"):
        (repo.root / name).unlink()
    repo.write({"a": "2", "was a file/b\n\udcff": "new", ".git/hooks/post-checkout": "#!/bin/sh\nexit 1"})
    (repo.root / ".git/hooks/post-checkout").chmod(0o755)
    repo.git("add", "a")
    before, index = repo.take(), (repo.root / ".git/index").read_bytes()
    start = start_of(repo)
    lane = worktree_of(repo, start=start)
    assert lane.checkpoints.take() == start
    assert repo.git("status", "--porcelain", cwd=lane.root) == ""
    assert repo.git("rev-parse", f"{start.head}^") == head
    assert (repo.take(), (repo.root / ".git/index").read_bytes()) == (before, index)


def test_worktrees_need_a_repository_with_a_commit(folder):
    with pytest.raises(BadInput, match="git init"):
        start_of(folder)
    folder.git("init", "-q")
    with pytest.raises(BadInput, match="git commit"):
        start_of(folder)


def test_what_a_sparse_checkout_lacks_is_not_committed_as_deleted(repo):
    head = repo.commit({"in/a": "", "out/b": ""})
    repo.git("sparse-checkout", "set", "in")
    assert start_of(repo).head == head
    assert repo.git("diff", "--name-only", head, commit_in(worktree_of(repo), {"in/a": "2"})) == "in/a"


@pytest.mark.parametrize("lost", ["folder", "link", "record"])
def test_a_damaged_worktree_is_refused_and_can_be_made_again(repo, lost):
    repo.commit({"a": ""})
    start = start_of(repo)
    lane = worktree_of(repo)
    if lost == "link":
        (lane.root / ".git").write_text(f"gitdir: {repo.root}/.git\n")
    else:
        shutil.rmtree(lane.root if lost == "folder" else repo.root / ".git/worktrees")
    assert not lane.exists()
    with pytest.raises(NeedsOwner, match="deleted"):
        lane.move(start, start)
    lane.create(start)
    assert lane.exists()
    assert lane.checkpoints.take() == start
    assert len(repo.git("worktree", "list").splitlines()) == 2


def test_line_endings_and_filters_apply_as_in_the_owners_git(repo):
    repo.git("config", "core.autocrlf", "true")
    repo.git("config", "filter.upper.clean", "tr a-z A-Z")
    head = repo.commit({".gitattributes": "*.up filter=upper\r\n", "a": "1\r\n", "b.up": "quiet"})
    lane = worktree_of(repo)
    assert lane.checkpoints.take() == Checkpoint(repo.take().tree, head)
    assert repo.git("status", "--porcelain", cwd=lane.root) == ""
    assert commit_in(lane, {"b.up": "Quiet"}) == head
    commit = commit_in(lane, {"a": "2\r\n", "b.up": "loud"})
    assert [repo.git("show", f"{commit}:{path}") for path in ("a", "b.up")] == ["2", "LOUD"]
    assert lane.checkpoints.take().head == head


def test_submodules_are_there_and_a_change_in_one_is_not_dropped(repo, workspace_at):
    library = workspace_at("library")
    library.git("init", "-q")
    library.commit({"code": "1"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "vendor/library")
    head = repo.commit()
    lane = worktree_of(repo)
    assert lane.checkpoints.take() == Checkpoint(repo.take().tree, head)
    assert repo.git("status", "--porcelain", cwd=lane.root) == ""
    assert repo.git("diff", "--name-only", head, commit_in(lane, {"a": ""})) == "a"
    with pytest.raises(NeedsOwner, match="vendor/library/code"):
        commit_in(lane, {"vendor/library/code": "2"})
    lane.remove()
    assert len(repo.git("worktree", "list", cwd=repo.root / "vendor/library").splitlines()) == 1


def test_a_submodule_that_was_never_cloned_does_not_look_deleted(repo):
    (repo.root / "library").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{repo.commit()},library")
    head = repo.commit()
    lane = worktree_of(repo)
    assert lane.checkpoints.take().head == head
    assert repo.git("status", "--porcelain", cwd=lane.root) == ""


def test_ignored_files_are_lent_unseen_by_git_and_outlive_the_worktree(repo):
    repo.commit({".gitignore": ".env\n.venv/\ndata/\n"})
    repo.write({".env": "KEY", ".venv/lib/a": "", "node_modules/b/index.js": "", "target/CACHEDIR.TAG": ""})
    repo.write({f"{name}/{number}": "" for name in ("data", "target") for number in range(COPY_LIMIT_FILES + 1)})
    lane = worktree_of(repo)
    lent = (".env", ".venv/lib/a", "node_modules/b/index.js", "data/1")
    assert all((lane.root / path).exists() for path in lent)
    assert not (lane.root / "target").exists()
    assert lane.shared() == tuple(repo.root / name for name in (".venv", "data", "node_modules"))
    assert repo.git("status", "--porcelain", cwd=lane.root) == ""
    assert lane.checkpoints.take().tree == repo.take().tree
    lane.remove()
    lane.remove()
    assert not lane.root.exists()
    assert len(repo.git("worktree", "list").splitlines()) == 1
    assert all((repo.root / path).exists() for path in lent)


def test_a_move_can_be_repeated_and_leaves_the_agents_branch(repo):
    repo.commit({".gitignore": "out\n", "a": "1", "b": ""})
    lane = worktree_of(repo)
    run("git switch -qc mine && echo junk > out", lane.root)
    old = lane.checkpoints.take()
    (repo.root / "b").unlink()
    repo.commit({".gitignore": "", "a": "2", "out/c": "tracked"})
    new = replace(repo.take(), branch=None)
    (repo.root / ".git/worktrees/project/index.lock").touch()
    for _ in range(2):
        lane.move(old, new)
        assert lane.checkpoints.take() == new
    assert repo.git("rev-parse", "mine") == old.head


@pytest.mark.parametrize("cause", ["did not put it", "checked out"])
def test_a_branch_that_the_owner_has_taken_moves_only_after_the_named_command(repo, cause):
    repo.commit({"a": ""})
    trunk = worktree_of(repo)
    first, second = commit_in(trunk, {"a": "1"}), commit_in(trunk, {"a": "2"})
    trunk.publish(BRANCH, first)
    repo.git("switch", "-q", BRANCH)
    trunk.publish(BRANCH, first)
    tip = first if cause == "checked out" else repo.commit({"mine": ""})
    with pytest.raises(NeedsOwner, match=cause) as refusal:
        trunk.publish(BRANCH, second)
    assert repo.git("rev-parse", BRANCH) == tip
    run(re.search("`(.*)`", refusal.value.hint)[1], repo.state)
    trunk.publish(BRANCH, second)
    assert repo.git("rev-parse", BRANCH, "HEAD").split() == [second, tip]


@pytest.mark.parametrize(
    ("existing", "goal", "expected"),
    [
        ("other", "v1.2", "goalkeeper/v1.2"),
        ("other", ".a..b.lock", "goalkeeper/a-b-lock"),
        ("other", "...", "goalkeeper/goal"),
        ("goalkeeper/Fix", "fix", "goalkeeper/fix-2"),
        ("goalkeeper/fix/old", "fix", "goalkeeper/fix-2"),
        ("goalkeeper", "fix", "goalkeeper-fix"),
    ],
)
def test_a_free_branch_is_one_that_git_can_make(repo, existing, goal, expected):
    repo.commit()
    repo.git("branch", existing)
    assert free_branch(repo.root, f"goalkeeper/{goal}") == expected
    repo.git("branch", expected)


@pytest.mark.parametrize("mounted", [False, True])
def test_an_editable_install_imports_the_worktree_and_then_its_snapshot(workspace_at, mounted):
    repo = workspace_at("my project")
    repo.git("init", "-q")
    repo.commit({".gitignore": ".venv/\n", "src/app.py": "WHERE = 'checkout'"})
    make_venv(repo.root / ".venv", repo.root / "src")
    lane = worktree_of(repo)
    (lane.root / "src/app.py").write_text("WHERE = 'lane'")
    env = lane.environment(os.environ | {"PATH": f"{repo.root}/.venv/bin:{os.environ['PATH']}"})
    script = "-c 'import dependency, app; print(app.WHERE)'"
    command = ["sh", "-c", f"python {script} && .venv/bin/python {script}"]
    assert run(command, lane.root, env).split() == ["lane", "lane"]

    snapshot = Snapshot(lane.checkpoints, repo.state / "snapshot")
    tree = lane.checkpoints.edit(lane.checkpoints.take().tree, {"src/app.py": File(REGULAR, b"WHERE = 'snapshot'")})
    loans = snapshot.export(tree, [".venv"], mounted=mounted)
    if mounted:
        wall = [system_tool("bwrap"), "--dev-bind", "/", "/"]
        if subprocess.run([*wall, "true"], capture_output=True).returncode:
            unavailable("bubblewrap cannot start here")
        wall += ["--bind", snapshot.path, lane.root]
        wall += [part for loan in loans for part in ("--bind", loan.source, lane.root / loan.path)]
        output = run([*wall, "--chdir", lane.root, *command], lane.root, env)
    else:
        output = run(command, snapshot.path, snapshot.environment(env))
    assert output.split() == ["snapshot", "snapshot"]


def test_adopted_dependencies_outlive_the_lane_and_lead_to_the_adopter(workspace_at):
    repo = workspace_at("my project")
    repo.git("init", "-q")
    repo.commit({"src/app.py": "print(__file__)"})
    repo.write({"node_modules/@scope/old/package.json": "{}"})
    lane, trunk = worktree_of(repo), worktree_of(repo, "trunk")
    run("mkdir node_modules/@scope/new && echo new > node_modules/@scope/new/package.json", lane.root)
    make_venv(lane.root / "env", lane.root / "src")
    trunk.adopt_dependencies(lane)
    lane.remove()
    assert run("cat node_modules/@scope/*/package.json", trunk.root) == "new\n{}"
    assert run("env/bin/python -B -c 'import dependency, app'", trunk.root) == f"{trunk.root}/src/app.py"
    assert repo.git("status", "--porcelain", cwd=trunk.root) == ""
    assert not (repo.root / "node_modules/@scope/new").exists()


def test_lanes_in_threads_keep_to_their_own_work(repo):
    repo.commit({"a": ""})
    start = start_of(repo)

    def work(name):
        return commit_in(worktree_of(repo, name, start), {"a": name})

    names = [f"lane-{number}" for number in range(6)]
    with ThreadPoolExecutor(len(names)) as pool:
        assert [repo.git("show", f"{commit}:a") for commit in pool.map(work, names)] == names


def test_workspaces_can_make_one_store_and_fill_it_with_the_same_files_at_once(folder):
    folder.write({str(number): str(number) for number in range(300)})

    def take(number):
        return Checkpoints(folder.root, folder.state / f"store-{number // 6}", name=str(number)).take()

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(take, range(24))) == {folder.take()}
