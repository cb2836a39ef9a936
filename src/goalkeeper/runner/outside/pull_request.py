"""Having a goal finish as a pull request, whether it is new, under way or complete."""

from typing import Any

from msgspec.structs import replace

from goalkeeper.capabilities import registry
from goalkeeper.capabilities.pull_request import destination
from goalkeeper.errors import BadInput, Tolerating
from goalkeeper.kernel.course.commands import AskForPullRequest
from goalkeeper.kernel.spec import PULL_REQUEST, CapabilitySpec
from goalkeeper.providers.base import Surroundings
from goalkeeper.providers.git import Tip
from goalkeeper.providers.github.session import GetRepository
from goalkeeper.providers.registry import Outside
from goalkeeper.runner import loop
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef, Key
from goalkeeper.workspace.git.commits import repository_of


def require_a_way(session: Session, capability: CapabilitySpec) -> None:
    """Names a missing remote, token or base now, and not after a night's work."""
    folder, (_, settings) = session.place.workspace, registry.load(capability)
    observe = Outside(Surroundings(folder, session.env, session.clock.now)).observe
    found = destination(observe, settings)
    default_branch = observe(GetRepository(found.repository)).default_branch
    base = settings.base or default_branch
    if (tip := observe(Tip(found.remote, base))) is None:
        hint = "Name one with `goalkeeper pull-request --base BRANCH`."
        raise BadInput("no_base", f"{found.remote} has no branch {base}.", hint)
    if not repository_of(folder).git.line("merge-base", "HEAD", tip, ok=(0, 1, 128)):
        hint = "If the clone is shallow, run `git fetch --unshallow`."
        raise BadInput("no_base", f"Your checkout shares no commit with {found.remote}/{base}.", hint)


def ask_for(session: Session, ref: GoalRef, given: dict[str, Any], key: Key | None) -> None:
    """Asking again changes nothing, unless other settings are given before the pull request is open."""
    spec = session.store.goal(ref).spec
    capability = spec.capability if spec.capability and spec.pr else CapabilitySpec(PULL_REQUEST)
    capability = replace(capability, settings=capability.settings | given)
    if session.has_checkout and capability != spec.capability:
        require_a_way(session, capability)
    session.journal(ref).write_as_owner(AskForPullRequest(capability), key)


def open_now(session: Session, ref: GoalRef) -> None:
    """Does what needs no model, unless the goal has a runner or workers, who will."""
    goal = session.store.goal(ref)
    if session.has_checkout and not (goal.finished or goal.shared or session.runner_of(ref)):
        with Tolerating("workspace_busy"):
            loop.tend(session, ref, patience_s=0)
