"""The operations that only a server has: they span projects, concern the caller, or wait for its store to change."""

import time
from itertools import islice
from typing import Annotated, cast

from msgspec import Meta
from msgspec.structs import asdict

from goalkeeper.api import quota
from goalkeeper.api.leases import Capabilities
from goalkeeper.api.operation import Arg, Name, Number, operation
from goalkeeper.api.quota import Advice
from goalkeeper.api.reading import statuses
from goalkeeper.api.work import Dimensions, Since
from goalkeeper.goalfile.reader import read_text
from goalkeeper.kernel.should_run import GoalState
from goalkeeper.runner import start
from goalkeeper.runner.session import Session
from goalkeeper.team.access import TokenView
from goalkeeper.views.base import View
from goalkeeper.views.cost import Cost, cost_of_projects
from goalkeeper.views.records import HistoryEntry
from goalkeeper.views.status import Status, by_urgency
from goalkeeper.web.call import Call
from goalkeeper.web.json_api.endpoint import GOAL, PROJECT

OneProject = Annotated[Name | None, Arg("only this project, by its id")]


class ProjectView(View, frozen=True):
    id: str
    root: str
    checkout: bool  # the server has its files


class ListedGoal(Status, frozen=True):
    project_id: str


@operation("GET /projects", "viewer")
def list_projects(call: Call) -> list[ProjectView]:
    """List the projects that the token may see."""
    return [ProjectView(name, str(each.folder), each.has_checkout) for name, each in call.sessions().items()]


@operation("GET /goals", "viewer")
def list_goals(
    call: Call, *, project: OneProject = None, state: Annotated[tuple[GoalState, ...], Arg("only in these states")] = ()
) -> list[ListedGoal]:
    """List every goal, with those that need the owner first.

    It reads the store and no workspace.
    """
    finished = not state or "complete" in state or "cancelled" in state
    found: list[Status] = [
        ListedGoal(**asdict(status), project_id=name)
        for name, session in call.sessions(project).items()
        for status in statuses(session, name, session.folder, finished=finished)
        if not state or status.state in state
    ]
    return cast(list[ListedGoal], by_urgency(found))


@operation("GET /cost", "viewer")
def total_cost(call: Call, *, by: Dimensions = (), since: Since = None, project: OneProject = None) -> Cost:
    """Show the tokens and dollars of all goals."""
    folders = {name: session.folder for name, session in call.sessions(project).items()}
    return cost_of_projects(call.store, folders, by, since)


@operation(f"POST {PROJECT}/goals", "owner", slow=True)
def start_goal(call: Call, *, file: Annotated[str, Arg("the text of a goal file")], key: str | None = None) -> Status:
    """Declare a goal.

    Its checks are pinned and run once, in the server's checkout. No agent is started.
    """
    spec, _ = read_text(file)
    return call.goal(start.start(call.session(), spec, key)).status()


@operation("GET /should-run", "viewer")
def should_any_run(session: Session, *, can: Capabilities = ()) -> Advice:
    """Say whether to run now, for the goal whose turn it is by their fair shares."""
    return quota.advise(session, None, can)


@operation(f"GET {GOAL}/history", "viewer")
async def history(
    call: Call,
    *,
    after: Annotated[Number, Arg("the `seq` of the last entry that you have")] = 0,
    limit: Annotated[int, Meta(gt=0, le=10_000), Arg("the most entries to give")] = 1000,
    wait_s: Annotated[float, Meta(ge=0, le=60), Arg("how long to wait if there is no such entry yet")] = 0,
) -> list[HistoryEntry]:
    """List everything that happened, in order.

    With hidden checks it is for owners only.
    """
    changes, deadline = call.service.changes, time.monotonic() + wait_s
    while True:
        seen = changes.count
        entries = await call.run(lambda _: list(islice(call.goal().history(after=after), limit)))
        if entries or time.monotonic() >= deadline or call.service.observer.stop.is_set():
            return entries
        await changes.wait(seen, deadline - time.monotonic())


@operation("GET /me", "viewer")
def read_caller(call: Call) -> TokenView:
    """Show the token that makes this request."""
    return call.tokens.view_of(call.caller)


@operation("POST /links", "viewer", reply_key="path")
def create_link(call: Call) -> str:
    """Make a path on this server that signs a browser in, once, with the rights of this token."""
    return f"/sign-in?code={call.tokens.link_for(*call.credential())}"
