"""A team's project is the same in every clone, because its id is kept on the git remote."""

import os
from collections.abc import Mapping
from pathlib import Path

from goalkeeper.errors import BadInput
from goalkeeper.workspace.git.repository import Repository
from goalkeeper.workspace.git_sync import team_remote
from goalkeeper.workspace.remote import RemoteError

REF = "refs/goalkeeper/project"


def project_on_remote(checkout: Path, env: Mapping[str, str]) -> str | None:
    remote = team_remote(checkout, env)
    if (repository := _clone_of(remote.name, checkout)) is None:
        return None
    remote.fetch(f"+{REF}*:{REF}*")  # a pattern, because it may not be there
    project = repository.git.line("for-each-ref", "--format=%(subject)", REF).removeprefix("Project ")
    if project and not (project.isascii() and project.isalnum()):
        hint = f"Delete it with `git push {remote.name} :{REF}` and `git update-ref -d {REF}`, then connect again."
        raise BadInput("bad_marker", f"{REF} on {remote.name} names no project.", hint)
    return project or None


def name_on_remote(checkout: Path, env: Mapping[str, str], wanted: str | None) -> str:
    """Of two clones that do this at once, one wins, and both get its id."""
    remote = team_remote(checkout, env)
    if (repository := _clone_of(remote.name, checkout)) is None:
        raise BadInput(
            "no_remote",
            f"A team's code travels through a git remote, and {checkout} has none called {remote.name}.",
            "Run this in a clone, add the remote with `git remote add`, or name another in GOALKEEPER_REMOTE.",
        )
    project = wanted or os.urandom(6).hex()
    try:
        remote.push(f"{repository.commit(repository.tree_of(None), None, f'Project {project}', sign=False)}:{REF}")
    except RemoteError:
        if winner := project_on_remote(checkout, env):
            return winner
        raise
    return project


def require_push(checkout: Path, env: Mapping[str, str]) -> None:
    """It pushes what is there already, which changes nothing and takes the right to push."""
    project_on_remote(checkout, env)
    team_remote(checkout, env).push(f"{REF}:{REF}")


def _clone_of(remote: str, checkout: Path) -> Repository | None:
    repository = Repository.at(checkout)
    return repository if repository and remote in repository.git.line("remote").split("\n") else None
