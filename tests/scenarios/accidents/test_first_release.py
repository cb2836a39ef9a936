"""The first release drove turns in the checkout and in linked worktrees. One that was cut off there is taken up."""

import shutil
from functools import partial

from goalkeeper.kernel.turns.attempts import StartAttempt
from support.killing import run_until_killed_after
from support.owner import FIX_DOUBLE, FIX_NEGATE


def test_a_turn_that_was_running_in_the_checkout(owner):
    owner.start(":", FIX_NEGATE)
    with owner.project() as project:
        journal = project._session.journal(project.goal()._ref)
        journal.lease(partial(StartAttempt, todo="goal", host="shell", wall="off", prompt=journal.store.put_text("")))
    owner.shell(FIX_DOUBLE)

    assert owner.run()["assurance"] == "verified"
    assert (owner.grades(), owner.events("owner_edited")) == (["progress", "progress"], [])


def test_a_turn_that_was_running_in_a_linked_worktree(owner):
    owner.start(":", FIX_NEGATE, agents=1)
    run_until_killed_after(owner, "attempt_started")
    for work in owner.state.glob("workspaces/*/lanes/g/*/work"):
        shutil.rmtree(work)
        owner.git("worktree", "add", "--detach", "--lock", str(work / "repo"))
        (work / "repo.support").mkdir()
        (work / "repo.support" / "loans").touch()
    [lane] = owner.state.glob("workspaces/*/lanes/g/todo-goal/work/repo")
    owner.shell(f"cd {lane}; {FIX_DOUBLE}")

    assert owner.run()["assurance"] == "verified"
    assert owner.grades() == ["progress", "progress"]
    assert len(owner.git("worktree", "list").splitlines()) == 1
