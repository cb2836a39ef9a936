import itertools
import os
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from goalkeeper.errors import NeedsOwner
from goalkeeper.workspace import disk
from goalkeeper.workspace.git.repository import Repository
from goalkeeper.workspace.rollback import Step, carry_out, plan


def lines(**changed):
    """A file whose three named lines are far enough apart to merge."""
    return "".join(f"{changed.get(name, name)}\n{name}1\n{name}2\n{name}3\n" for name in ("top", "middle", "bottom"))


class Run:
    """Records steps as the runner does. Each call closes a step and returns the point that it reached."""

    def __init__(self, workspace):
        self.workspace = workspace
        self.points = [workspace.take()]
        self.steps = []

    def record(self, by):
        self.points.append(self.workspace.take())
        self.steps.append(Step(*self.points[-2:], by))
        return len(self.steps)

    def plan(self, point):
        return plan(self.workspace.checkpoints, self.points[-1], self.points[point], self.steps[point:])

    def roll_back(self, point=0):
        planned = self.plan(point)
        assert self.workspace.take() == planned.current
        for _ in range(2):
            assert carry_out(self.workspace.checkpoints, planned.current, planned.target) == []
        self.record("agent")
        assert self.points[-1] == planned.target
        return planned


@pytest.fixture
def pushable(repo, tmp_path):
    repo.git("init", "-q", "--bare", str(tmp_path / "remote"))
    repo.git("remote", "add", "origin", str(tmp_path / "remote"))
    return repo


def test_the_agents_files_go_and_the_owners_edits_are_merged(folder):
    folder.write({"shared": lines(), "deleted": "1"})
    run = Run(folder)
    folder.write({"shared": lines(top="agent"), "new/file": ""})
    (folder.root / "deleted").unlink()
    run.record("agent")
    folder.write({"shared": lines(top="agent", bottom="owner"), "notes": "mine"})
    run.record("owner")

    planned = run.roll_back()
    assert folder.contents() == {"shared": lines(bottom="owner"), "deleted": "1", "notes": "mine"}
    assert (planned.paths, planned.conflicts) == (("deleted", "new/file", "shared"), ())
    assert not (folder.root / "new").exists()


def test_on_a_conflict_the_owners_whole_file_stays(folder):
    folder.write({"text": lines(), "binary": "\0a"})
    run = Run(folder)
    folder.write({"text": lines(top="agent", bottom="agent"), "binary": "\0b", "new": "agent"})
    run.record("agent")
    owners = {"text": lines(top="owner", bottom="agent"), "binary": "\0c", "new": "owner"}
    folder.write(owners)
    run.record("owner")
    assert run.roll_back().conflicts == ("binary", "new", "text")
    assert folder.contents() == owners


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_work_from_before_the_run_is_as_it_was_though_the_agent_committed_it(folder, object_format):
    folder.git("init", "-q", f"--object-format={object_format}")
    folder.commit({"partly": lines(), "removed": "", "dirty": "1"})
    folder.write({"partly": lines(top="staged"), "added": "new"})
    folder.git("add", "partly", "added")
    folder.git("rm", "-q", "removed")
    folder.write({"partly": lines(top="staged", bottom="unstaged"), "dirty": "2", "untracked": ""})
    views = [("status", "--short"), ("diff",), ("diff", "--cached"), ("log",)]
    before = [folder.git(*view) for view in views]
    run = Run(folder)
    swept = folder.commit({"agent": ""})
    run.record("agent")

    assert run.roll_back().dropped == (swept,)
    assert [folder.git(*view) for view in views] == before
    assert swept in folder.git("for-each-ref", "refs/goalkeeper")


def test_a_staged_half_survives_garbage_collection(repo):
    repo.commit({"a": "committed"})
    repo.write({"a": "staged"})
    repo.git("add", "a")
    repo.write({"a": "unstaged"})
    run = Run(repo)
    repo.commit()
    repo.git("gc", "-q", "--prune=now")
    run.record("agent")
    run.roll_back()
    assert (repo.git("show", ":a"), repo.read("a")) == ("staged", "unstaged")


def test_what_the_owner_staged_between_turns_stays_staged(repo):
    start = repo.commit({"a": lines()})
    run = Run(repo)
    repo.commit({"a": lines(top="agent")})
    run.record("agent")
    repo.write({"a": lines(top="agent", middle="staged")})
    repo.git("add", "a")
    repo.write({"a": lines(top="agent", middle="staged", bottom="unstaged")})
    run.record("owner")
    repo.commit()
    run.record("agent")

    assert run.roll_back().target.head == start
    assert repo.git("show", ":a") == lines(middle="staged").rstrip()
    assert repo.read("a") == lines(middle="staged", bottom="unstaged")


def test_pushed_commits_are_reverted_and_later_ones_dropped(pushable):
    pushable.commit({"a": "1"})
    pushable.write({"draft": "mine"})
    run = Run(pushable)
    pushed = pushable.commit({"a": "2"})
    pushable.git("push", "-q", "origin", "main")
    unpushed = pushable.commit({"a": "3"})
    run.record("agent")

    planned = run.roll_back()
    assert (planned.reverted, planned.dropped) == ((pushed,), (unpushed,))
    assert pushable.git("rev-parse", "HEAD^") == pushed
    assert pushable.git("status", "--short") == "?? draft"
    assert pushable.read("a") == "1"
    assert run.roll_back(1).target == run.points[1]


def test_a_commit_beneath_the_owners_is_reverted(repo):
    repo.commit({"a": lines()})
    run = Run(repo)
    beneath = repo.commit({"a": lines(top="agent")})
    run.record("agent")
    owners = repo.commit({"a": lines(top="agent", bottom="owner")})
    run.record("owner")

    planned = run.roll_back()
    assert (planned.reverted, planned.dropped) == ((beneath,), ())
    assert repo.git("rev-parse", "HEAD^") == owners
    assert (repo.read("a"), repo.git("status", "--short")) == (lines(bottom="owner"), "")


def test_going_forward_again_brings_back_files_and_commits(repo):
    repo.commit({"a": "1"})
    run = Run(repo)
    work = repo.commit({"a": "2"})
    repo.write({"loose": ""})
    turn = run.record("agent")
    run.roll_back()
    repo.git("reflog", "expire", "--expire=all", "--all")
    repo.git("gc", "-q", "--prune=now")
    repo.write({"notes": "mine"})
    run.record("owner")
    assert run.roll_back(turn).target.head == work
    assert repo.contents() == {"a": "2", "loose": "", "notes": "mine"}

    run.roll_back()
    owners = repo.commit()
    run.record("owner")
    run.roll_back(turn)
    assert repo.git("rev-parse", "HEAD^") == owners
    assert (repo.git("show", "HEAD:a"), repo.git("status", "--short")) == ("2", "?? loose")


@pytest.mark.parametrize("switch", [("-c", "side"), ("--detach",)])
def test_an_agent_that_left_the_branch_loses_nothing(repo, switch):
    repo.commit({"a": "1"})
    run = Run(repo)
    on_main = repo.commit({"a": "2"})
    repo.git("switch", "-q", *switch)
    elsewhere = repo.commit({"a": "3"})
    turn = run.record("agent")

    planned = run.roll_back()
    assert (planned.target, planned.dropped) == (run.points[0], (on_main,))
    assert repo.git("for-each-ref", "--contains", elsewhere)
    assert run.roll_back(turn).target == run.points[turn]


def test_a_branch_that_the_owner_advanced_out_of_sight_is_left_alone(repo):
    start = repo.commit({"a": "1"})
    run = Run(repo)
    repo.git("switch", "-q", "-c", "side")
    repo.commit({"a": "2"})
    run.record("agent")
    repo.git("switch", "-q", "main")
    owners = repo.commit({"b": "mine"})
    repo.git("switch", "-q", "side")
    run.record("owner")

    target = run.roll_back().target
    assert (target.branch, target.head, repo.git("rev-parse", "main")) == (None, start, owners)


def test_an_owners_commit_that_the_agent_amended_comes_back(repo):
    repo.commit({"a": "1"})
    run = Run(repo)
    repo.git("commit", "-q", "--amend", "-m", "Rewritten")
    run.record("agent")
    assert run.roll_back().target == run.points[0]


def test_the_first_commit_of_a_repository_can_be_undone(repo):
    repo.write({"a": "1"})
    run = Run(repo)
    repo.commit({"b": "2"})
    run.record("agent")
    assert run.roll_back().target == run.points[0]
    assert repo.git("status", "--short") == "?? a"


def test_the_files_go_back_even_if_the_history_was_replaced(repo):
    repo.commit({"a": "1"})
    run = Run(repo)
    shutil.rmtree(repo.root / ".git")
    repo.git("init", "-q")
    replaced = repo.commit({"a": "2"})
    run.record("agent")
    assert run.roll_back().target.head == replaced
    assert repo.read("a") == "1"


def test_files_that_either_set_of_rules_ignores_are_not_touched(repo):
    repo.commit({".gitignore": "*.env\n"})
    repo.write({"old.env": "1", "notes": "1"})
    repo.declare()
    run = Run(repo)
    repo.write({"later.env": "secret", "cache/.gitignore": "*", "cache/data": ""})
    run.record("owner")
    repo.commit({".gitignore": "dist/\nnotes\n", "dist/out": "built", "notes": "2", "old.env": "2"})
    run.record("agent")

    assert run.roll_back().paths == (".gitignore",)
    assert [repo.read(path) for path in ("old.env", "later.env", "dist/out", "notes")] == ["2", "secret", "built", "2"]


def test_an_unfinished_merge_is_the_owners_to_settle(repo):
    repo.commit({"a": "1"})
    run = Run(repo)
    repo.git("switch", "-q", "-c", "side")
    repo.commit({"a": "2"})
    repo.git("switch", "-q", "main")
    repo.git("merge", "--no-ff", "--no-commit", "side")
    run.record("agent")
    with pytest.raises(NeedsOwner, match="git merge --abort"):
        run.plan(0)


def test_no_planted_code_runs(repo, tmp_path):
    repo.commit({"a": "1", "b": "1"})
    run = Run(repo)
    repo.commit({"a": "2"})
    planted = tmp_path / "planted"
    planted.write_text(f"#!/bin/sh\ntouch '{tmp_path}/ran'\ncat\n")
    planted.chmod(0o755)
    for hook in ("reference-transaction", "post-index-change"):
        shutil.copy(planted, repo.root / ".git/hooks" / hook)
    repo.write({".git/info/attributes": "* filter=planted"})
    for key in ("core.fsmonitor", "filter.planted.clean", "filter.planted.process"):
        repo.git("config", key, str(planted))
    repo.git("config", "filter.planted.required", "true")
    os.utime(repo.root / ".git/index", (1, 1))  # so that git doubts every entry
    run.record("agent")
    run.roll_back()
    repo.snapshot.export(repo.take().tree, repo.declare(), mounted=False)
    assert not (tmp_path / "ran").exists()


class Killed(BaseException):
    pass


@pytest.mark.parametrize(
    ("owner", "name"),
    [(Repository, "stage"), (Repository, "keep"), (Repository, "move_head"), (disk, "delete"), (disk, "create")],
)
def test_a_rollback_that_was_killed_is_finished_by_repeating_it(repo, monkeypatch, owner, name):
    repo.commit({"a": "1", "b": "1"})
    run = Run(repo)
    repo.git("switch", "-q", "-c", "side")
    repo.commit({"a": "2", "b": "2", "new/c": "", "new/d": ""})
    run.record("agent")
    planned = run.plan(0)
    original = getattr(owner, name)

    def then_killed(*args):
        original(*args)
        raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, then_killed)
        with pytest.raises(Killed):
            carry_out(repo.checkpoints, planned.current, planned.target)
    carry_out(repo.checkpoints, planned.current, planned.target)
    assert repo.take() == planned.target
    assert sorted(os.listdir(repo.root)) == [".git", "a", "b"]


def test_a_commit_made_after_the_plan_stays(repo):
    repo.commit({"a": "1"})
    run = Run(repo)
    repo.commit({"a": "2"})
    run.record("agent")
    planned = run.plan(0)
    late = repo.commit({"a": "mine"})
    assert carry_out(repo.checkpoints, planned.current, planned.target) == ["a"]
    assert (repo.take().head, repo.git("status", "--short")) == (late, "")


EDITS = st.tuples(
    st.sampled_from(["agent", "owner"]),
    st.sampled_from(["a", "b"]),
    st.sampled_from(["leave", "stage", "commit", "push"]),
)
EXAMPLES = itertools.count()


@settings(max_examples=10, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.one_of(EDITS, st.integers(0, 9)), min_size=3, max_size=7), st.integers(0, 9))
def test_the_owners_changes_survive_any_rollback(workspace_at, events, last_rollback):
    """The agent writes top lines and the owner bottom lines. A number is a rollback to that point."""
    repo = workspace_at(f"example {next(EXAMPLES)}")
    repo.git("init", "-q", "-b", "main")
    lasting = [repo.commit({"a": lines(), "b": lines()})]
    run = Run(repo)
    tops, bottoms = [{"a": "top", "b": "top"}], {"a": "bottom", "b": "bottom"}
    for number, event in enumerate([*events, last_rollback]):
        if isinstance(event, int):
            run.roll_back(event % len(tops))
            tops.append(tops[event % len(tops)])
            assert repo.contents() == {path: lines(top=tops[-1][path], bottom=bottoms[path]) for path in "ab"}
            assert set(lasting) <= set(repo.git("rev-list", "HEAD").split())
            continue
        by, path, then = event
        tops.append(dict(tops[-1]))
        (tops[-1] if by == "agent" else bottoms)[path] = f"{by} {number}"
        repo.write({path: lines(top=tops[-1][path], bottom=bottoms[path])})
        if then == "stage":
            repo.git("add", path)
        elif then != "leave":
            commit = repo.commit()
            if then == "push":
                repo.git("update-ref", f"refs/remotes/origin/{number}", commit)
            if then == "push" or by == "owner":
                lasting.append(commit)
        run.record(by)
