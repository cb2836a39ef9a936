"""An agent's tools outside a driven turn: under the claim that an attached session's hooks hold, or under its own."""

from collections.abc import Callable, Mapping
from pathlib import Path

from goalkeeper.errors import BadInput, Refused
from goalkeeper.runner.attached.attachment import attached_turn, bindings_of
from goalkeeper.runner.session import Session
from goalkeeper.runner.tools import calls
from goalkeeper.runner.tools.toolbox import Toolbox
from goalkeeper.sandbox import relay
from goalkeeper.store.records import GoalRef

NO_GOAL = (
    "This project has no Goalkeeper goal, so there is nothing to do with these tools. "
    'Its owner can start one with: goalkeeper start-goal "OBJECTIVE" --check "COMMAND"'
)


def handle(session: Session, request: Mapping[str, object], stopped: Callable[[], bool] = relay.abandoned) -> str:
    """`request` is {"tool": NAME, "arguments": {…}}. Between an attached session's turns, the tools only read."""
    if not session.goals_in_question():
        return NO_GOAL
    if turn := attached_turn(session):
        return toolbox(session, turn.ref, turn.lease, turn.result_file, stopped).answer(request)
    if not isinstance(call := calls.parse(request), calls.READING):
        problem = "This session has no turn under way, so nothing was written."
        raise Refused("lease_lost", problem, "Goalkeeper's hooks start one when there is work. See `status`.")
    named = call.id if isinstance(call, calls.ShowGoal) else None
    attached = next(bindings_of(session.home, session.known_project()), None)
    ref = attached.ref if attached and not named else chosen_goal(session, named)
    return toolbox(session, ref, None, None, stopped).answer(request)


def chosen_goal(session: Session, name: str | None) -> GoalRef:
    if name is None and len(goals := session.goals_in_question()) > 1:
        hint = f"Call `goal` with the `id` of one: {', '.join(goals[-10:])}"
        raise BadInput("which_goal", "This project has several goals.", hint)
    return session.ref_of(name)


def toolbox(
    session: Session, ref: GoalRef, lease: str | None, result_file: Path | None, stopped: Callable[[], bool]
) -> Toolbox:
    return Toolbox(session.journal(ref), session.workspaces(ref), lease, result_file, stopped)
