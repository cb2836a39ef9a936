import hashlib
import os
import re
import subprocess
import venv
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from goalkeeper.errors import BadInput, NeedsOwner
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.workspace import ignored_copies
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.git.commits import commit_uncommitted, repository_of
from goalkeeper.workspace.git.objects import REGULAR, File
from goalkeeper.workspace.landing import free_branch, publish
from goalkeeper.workspace.private_tree import PrivateTree
from goalkeeper.workspace.snapshot import Snapshot
from support.tools import system_tool, unavailable

BRANCH = "goalkeeper/goal"


def start_of(repo, pinned=()):
    taken = repo.take()
    return Checkpoint(taken.tree, commit_uncommitted(repo.checkpoints, taken, pinned))


def tree_of(repo, name="lane", start=None, lender=None):
    lent = repo.checkpoints.ignored_now()
    checkpoints = Checkpoints(repo.state / name / "project", repo.state / "checkpoints", lent, name)
    tree = PrivateTree(repo.root, checkpoints, lent, "lane")
    tree.create(start or start_of(repo))
    tree.borrow(lender or repo.checkpoints)
    return tree


def taken(tree):
    return tree.take().checkpoint


def commit_in(tree, files):
    before = taken(tree)
    for path, content in files.items():
        (tree.root / path).write_text(content)
    return tree.commit(before.head, before.tree, taken(tree).tree, "Land")


def run(command, cwd, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, shell=isinstance(command, str), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def make_venv(location, source):
    venv.create(location, symlinks=True)
    packages = next(location.glob("lib/python*/site-packages"))
    (packages / "dependency.py").touch()
    (packages / "app.pth").write_text(f"{source}\n")


def test_a_private_tree_holds_uncommitted_work_and_the_checkout_is_untouched(repo):
    head = repo.commit({"a": "1", "gone": "", "was a file": ""})
    for name in ("gone", "was a file"):
        (repo.root / name).unlink()
    repo.write({"a": "2", "was a file/b\n\udcff": "new", ".git/hooks/post-checkout": "#!/bin/sh\nexit 1"})
    (repo.root / ".git/hooks/post-checkout").chmod(0o755)
    repo.git("add", "a")
    before, index = repo.take(), (repo.root / ".git/index").read_bytes()
    start = start_of(repo)
    lane = tree_of(repo, start=start)
    assert taken(lane) == start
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
    assert repo.git("status", "--porcelain", cwd=tree_of(repo).root) == ""
    assert repo.git("diff", "--name-only", head, commit_in(tree_of(repo), {"in/a": "2"})) == "in/a"


@pytest.mark.parametrize("damage", ["rm -rf .git", "rm .git/HEAD", "rm -rf .git/refs .git/objects .git/index"])
def test_a_git_directory_that_the_agent_has_damaged_is_mended(repo, damage):
    repo.commit({"a": ""})
    repo.write({".git/info/exclude": "secret\n", "secret": ""})
    start = repo.take()
    lane = tree_of(repo, start=start)
    run(f"{damage}; echo new > a", lane.root)
    after = taken(lane)
    assert (after.head, repo.contents(after.tree)) == (start.head, {"a": "new\n"})
    lane.move(after)
    assert repo.git("status", "--porcelain", cwd=lane.root) == " M a"


def test_what_an_agent_left_uncommitted_stays_its_own_to_commit_and_the_owners_does_not(repo):
    head = repo.commit({"agents": "1\n", "owners": "1\n", "both": "1\n2\n3\n4\n5\n"})
    repo.write({"both": "mine\n2\n3\n4\n5\n"})
    lane = tree_of(repo, start=repo.take())
    run("echo 2 > agents; echo 6 >> both", lane.root)
    repo.checkpoints.apply(repo.take().tree, taken(lane).tree)
    repo.write({"owners": "2\n"})
    lane.move(repo.take())
    assert repo.git("status", "--porcelain", cwd=lane.root) == " M agents\n M both"

    run("git commit -qam Mine", lane.root)

    made = taken(lane).head
    assert repo.git("log", "--format=%s", f"{head}..{made}") == "Mine"
    assert [repo.git("show", f"{made}:{path}") for path in ("agents", "owners", "both")] == [
        "2",
        "1",
        "1\n2\n3\n4\n5\n6",
    ]


def test_the_owners_gc_during_a_turn_takes_nothing_that_the_turn_needs(repo):
    head = repo.commit({"a": "1"})
    repo.write({"notes": "private"})
    lane = tree_of(repo, start=repo.take())
    repo.git("gc", "-q", "--prune=now")
    run("echo 2 > a; git commit -qam Mine", lane.root)
    made = taken(lane).head
    repo.git("gc", "-q", "--prune=now")
    assert repo.git("log", "--format=%s", "--name-only", f"{head}..{made}") == "Mine\n\na"
    lane.remove()
    assert repo.git("for-each-ref", "refs/goalkeeper") == ""


def test_a_file_that_the_owner_ignores_later_is_not_lent_to_a_lane_whose_rules_lack_it(repo):
    repo.commit({"a": ""})
    lane = tree_of(repo)
    repo.write({".gitignore": "secret\n", "secret": ""})
    lane.borrow(repo.checkpoints)
    assert not (lane.root / "secret").exists()


def test_a_shallow_clone_and_large_files_keep_working(repo, workspace_at):
    repo.commit({"a": "1"})
    repo.commit({"a": "2"})
    clone = workspace_at("clone")
    clone.git("clone", "-q", "--depth=1", repo.root.as_uri(), ".")
    lane = tree_of(clone, start=clone.take())
    digest = hashlib.sha256(b"large").hexdigest()
    stored = f".git/lfs/objects/{digest[:2]}/{digest[2:4]}"
    run(f"mkdir -p {stored}; printf large > {stored}/{digest}; touch {stored}/forged", lane.root)
    run("echo 3 > a; git commit -qam Third", lane.root)
    assert clone.git("log", "--format=%s", taken(lane).head) == "Third\nWork"
    assert os.listdir(clone.root / stored) == [digest]


def test_line_endings_and_filters_apply_as_in_the_owners_git(repo):
    repo.git("config", "core.autocrlf", "true")
    repo.git("config", "filter.upper.clean", "tr a-z A-Z")
    head = repo.commit({".gitattributes": "*.up filter=upper\r\n", "a": "1\r\n", "b.up": "quiet"})
    lane = tree_of(repo)
    assert lane.checkpoints.take() == Checkpoint(repo.take().tree, head)
    assert repo.git("status", "--porcelain", cwd=lane.root) == ""
    assert commit_in(lane, {"b.up": "Quiet"}) == head
    commit = commit_in(lane, {"a": "2\r\n", "b.up": "loud"})
    assert [repo.git("show", f"{commit}:{path}") for path in ("a", "b.up")] == ["2", "LOUD"]
    assert taken(lane).head == head


def test_submodules_are_there_and_a_change_in_one_is_not_dropped(repo, workspace_at):
    library = workspace_at("library")
    library.git("init", "-q")
    library.commit({"code": "1"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), "vendor/library")
    head = repo.commit()
    lane = tree_of(repo)
    assert lane.checkpoints.take() == Checkpoint(repo.take().tree, head)
    assert repo.git("status", "--porcelain", cwd=lane.root) == ""
    assert repo.git("diff", "--name-only", head, commit_in(lane, {"a": ""})) == "a"
    commit = commit_in(lane, {"vendor/library/code": "2"})
    lane.remove()
    inner = repo.git("rev-parse", f"{commit}:vendor/library")
    assert repo.git("show", f"{inner}:code", cwd=repo.root / "vendor/library") == "2"
    assert repo.read("vendor/library/code") == "1"


def test_a_submodule_that_was_never_cloned_does_not_look_deleted(repo):
    (repo.root / "library").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{repo.commit()},library")
    head = repo.commit()
    lane = tree_of(repo)
    assert taken(lane).head == head
    assert repo.git("status", "--porcelain", cwd=lane.root) == ""


def test_ignored_files_are_copied_unseen_by_git_and_follow_the_owners(repo, monkeypatch):
    monkeypatch.setattr(ignored_copies, "COPY_LIMIT_BYTES", 10_000)
    repo.commit({".gitignore": ".env\n.venv/\ndata/\n"})
    repo.write({".env": "KEY", ".venv/lib/a": "", "node_modules/b/index.js": "", "target/CACHEDIR.TAG": ""})
    repo.write({"data/huge": "x" * 20_000, "data/old": ""})
    lane = tree_of(repo)
    lent = (".env", ".venv/lib/a", "node_modules/b/index.js", "data/huge")
    assert [(lane.root / path).resolve().is_relative_to(lane.root) for path in lent] == [True, True, True, False]
    assert not (lane.root / "target").exists()
    assert repo.git("status", "--porcelain", cwd=lane.root) == ""
    assert taken(lane).tree == repo.take().tree

    run("mkdir node_modules/agents", lane.root)
    run("echo NEW > .env; rm data/old; mkdir node_modules/owners", repo.root)
    assert lane.borrow(repo.checkpoints) == ["node_modules/owners"]
    assert run("cat .env; ls data; ls node_modules", lane.root).split() == ["NEW", "huge", "agents", "b", "owners"]

    lane.remove()
    lane.remove()
    assert not lane.root.exists()
    assert all((repo.root / path).exists() for path in lent)


def test_a_move_can_be_repeated_and_leaves_the_agents_branch(repo):
    repo.commit({".gitignore": "out\n", "a": "1", "b": ""})
    lane = tree_of(repo)
    run("git switch -qc mine && echo junk > out", lane.root)
    old = taken(lane)
    (repo.root / "b").unlink()
    repo.commit({".gitignore": "", "a": "2", "out/c": "tracked"})
    new = replace(repo.take(), branch=None)
    (lane.root / ".git/index.lock").touch()
    for _ in range(2):
        lane.move(new)
        assert lane.checkpoints.take() == new
    assert repo.git("rev-parse", "mine", cwd=lane.root) == old.head


@pytest.mark.parametrize("cause", ["did not put it", "checked out"])
def test_a_branch_that_the_owner_has_taken_moves_only_after_the_named_command(repo, cause):
    repo.commit({"a": ""})
    trunk = tree_of(repo)
    first, second = commit_in(trunk, {"a": "1"}), commit_in(trunk, {"a": "2"})
    publish(repository_of(repo.root), BRANCH, first)
    repo.git("switch", "-q", BRANCH)
    publish(repository_of(repo.root), BRANCH, first)
    tip = first if cause == "checked out" else repo.commit({"mine": ""})
    with pytest.raises(NeedsOwner, match=cause) as refusal:
        publish(repository_of(repo.root), BRANCH, second)
    assert repo.git("rev-parse", BRANCH) == tip
    run(re.search("`(.*)`", refusal.value.hint)[1], repo.state)
    publish(repository_of(repo.root), BRANCH, second)
    assert repo.git("rev-parse", BRANCH, "HEAD").split() == [second, tip]


@pytest.mark.parametrize(
    ("existing", "goal", "expected"),
    [
        ("other", "v1.2", "goalkeeper/v1.2"),
        ("other", ".a..b.lock", "goalkeeper/a-b-lock"),
        ("other", "...", "goalkeeper/goal"),
        ("other", "修" * 90, "goalkeeper/" + "修" * 29),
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
def test_an_editable_install_imports_the_private_tree_and_then_its_snapshot(workspace_at, mounted):
    repo = workspace_at("my project")
    repo.git("init", "-q")
    repo.commit({".gitignore": ".venv/\n", "src/app.py": "WHERE = 'checkout'"})
    make_venv(repo.root / ".venv", repo.root / "src")
    lane = tree_of(repo)
    (lane.root / "src/app.py").write_text("WHERE = 'lane'")
    env = lane.environment(os.environ | {"PATH": f"{repo.root}/.venv/bin:{os.environ['PATH']}"})
    script = "-c 'import dependency, app; print(app.WHERE)'"
    command = ["sh", "-c", f"python {script} && .venv/bin/python {script}"]
    assert run(command, lane.root, env).split() == ["lane", "lane"]

    snapshot = Snapshot(lane.checkpoints, repo.state / "snapshot")
    tree = lane.checkpoints.edit(taken(lane).tree, {"src/app.py": File(REGULAR, b"WHERE = 'snapshot'")})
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


def test_dependencies_that_are_passed_on_outlive_the_lane_and_lead_to_their_new_place(workspace_at):
    repo = workspace_at("my project")
    repo.git("init", "-q")
    repo.commit({"src/app.py": "print(__file__)"})
    repo.write({f"node_modules/@scope/{name}/package.json": "{}" for name in ("old", "gone")})
    trunk = tree_of(repo, "trunk")
    lane = tree_of(repo, lender=trunk.checkpoints)
    run("cd node_modules/@scope; rm -r gone; mkdir new && echo new > new/package.json", lane.root)
    make_venv(lane.root / "env", lane.root / "src")
    (lane.root / "env/bin/tool").write_text(f"#!{lane.root}/env/bin/python -B\nimport dependency, app\n")
    (lane.root / "env/bin/tool").chmod(0o755)
    lane.ignored.pass_on(lane.ignored.changed_dependencies(taken(lane).tree), trunk.root)
    lane.remove()
    assert run("cat node_modules/@scope/*/package.json", trunk.root) == "new\n{}"
    assert run("env/bin/tool", trunk.root) == f"{trunk.root}/src/app.py"
    assert taken(trunk).tree == repo.take().tree
    assert sorted(os.listdir(repo.root / "node_modules/@scope")) == ["gone", "old"]


def test_lanes_in_threads_keep_to_their_own_work(repo):
    repo.commit({"a": ""})
    start = start_of(repo)

    def work(name):
        return commit_in(tree_of(repo, name, start), {"a": name})

    names = [f"lane-{number}" for number in range(6)]
    with ThreadPoolExecutor(len(names)) as pool:
        assert [repo.git("show", f"{commit}:a") for commit in pool.map(work, names)] == names


def test_workspaces_can_make_one_store_and_fill_it_with_the_same_files_at_once(folder):
    folder.write({str(number): str(number) for number in range(300)})

    def take(number):
        return Checkpoints(folder.root, folder.state / f"store-{number // 6}", name=str(number)).take()

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(take, range(24))) == {folder.take()}
