"""A repository with one release's source and a later one's tests, and an agent that copies in the later source."""

import shlex
import shutil

from support.owner import say


def begin_upgrade(owner, old, new, tests, ignoring):
    for file in owner.repo.glob("*.py"):
        file.unlink()
    shutil.copytree(old, owner.repo, dirs_exist_ok=True)
    shutil.rmtree(owner.repo / tests)
    shutil.copytree(new / tests, owner.repo / tests)
    owner.commit({".gitignore": "\n".join(ignoring) + "\n"})


def take(release, *paths):
    """A turn that copies in these files of the release, and claims that the work is done."""
    copies = [shlex.join(["cp", str(release / path), path]) for path in paths]
    return " && ".join([*copies, say("complete")])


def drive(owner, check, wall, *turns, code=0):
    """The status at the end of a run with just these turns."""
    host = ("--host", "shell", "--command", owner.agent(*turns), "--wall", wall, "--turns", len(turns))
    return owner.run("Make the tests pass", "--check", check, *host, code=code)


def verdicts(owner):
    """The check's verdict after each turn."""
    return [event["validation"]["verdicts"][0] for event in owner.events("validation")]


def claims(owner):
    return [event["result"]["outcome"] for event in owner.events("typed_result")]


def changed_files(owner):
    return {line[3:] for line in owner.git("status", "--porcelain").splitlines()}
