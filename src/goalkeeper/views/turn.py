"""One turn in full: what the agent was told, what it did, and what came of it."""

import re

from goalkeeper.errors import BadInput
from goalkeeper.hosts.drive import transcript_of
from goalkeeper.kernel.base import TurnKind, WallLevel
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.roles.opinion import Opinion
from goalkeeper.kernel.turns import events as turns
from goalkeeper.kernel.turns.result import Result
from goalkeeper.kernel.turns.state import Grade, Recap
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import PRUNED_TEXT, Store
from goalkeeper.views.base import View
from goalkeeper.views.narration import narrate, told_of
from goalkeeper.workspace.attempts import AttemptFolder
from goalkeeper.workspace.checkpoints import Checkpoints

_FILE = re.compile(r'^diff --git "?a/(.*?)"? "?b/', re.MULTILINE)


class AttemptView(View, frozen=True):
    attempt: int
    host: str
    wall: WallLevel
    session: str | None
    resumed: bool
    why: str  # it resumed a session, or started afresh
    failure: str | None
    tokens: int
    prompt: str
    log: str
    raw_log: str


class TurnView(View, frozen=True):
    turn: int
    todo: str
    kind: TurnKind
    grade: Grade | None
    result: Result | None
    opinion: Opinion | None  # what a reviewer or a judge answered
    story: list[str]
    attempts: list[AttemptView]
    files: list[str]
    diff: str
    proposal: str  # the edit to a proof that was undone, as a patch
    outputs: dict[str, str]  # of each check
    pruned: bool  # its texts, and its diff if the goal is sealed, may be a note that says so


def turn_view(
    store: Store,
    ref: GoalRef,
    number: int,
    checkpoints: Checkpoints | None,
    running: AttemptFolder,
    so_far: str | None = None,
) -> TurnView:
    """Without the checkpoints, only a shared goal's turn has files and a diff. `so_far` is a running turn's tree."""
    events = list(store.events(ref, turn=number)) if number > 0 else []
    starts = [event for event in events if isinstance(event, turns.AttemptStarted)]
    if not starts:
        begun = store.goal(ref).turns_begun
        hint = f"The turns are 1 to {begun}." if begun else "None has run yet: start with `goalkeeper run`."
        raise BadInput("unknown_id", f"Goal {ref.goal!r} has no turn {number}.", hint)
    ends = [event for event in events if isinstance(event, turns.AttemptEnded)]
    validation = next((event.validation for event in events if isinstance(event, turns.Validated)), None)
    typed = next((event for event in events if isinstance(event, turns.ResultTyped)), turns.ResultTyped(number))
    graded = (each.recap if isinstance(each, turns.TurnSettled) else each for each in events)
    grades = (each.grade for each in graded if isinstance(each, turns.WrittenBack | Recap))
    before = starts[-1].attempt.before.tree
    after = validation.kept.tree if validation else ends[-1].ending.after.tree if ends else before
    after = so_far or after
    pruning = store.goal(ref).pruned
    pruned, sealed = pruning is not None and number <= pruning.turns, pruning is not None and pruning.sealed
    note = [f"pruned: its prompt, log and check outputs{', and its diff' * sealed}"] * pruned
    checkpoints = None if sealed else checkpoints
    patch = store.get_text(validation.patch) if validation and validation.patch and not checkpoints else ""
    log_so_far = store.live_log(ref, number) if starts[-1].attempt.machine else running.read_log()
    return TurnView(
        turn=number,
        todo=starts[0].todo,
        kind=starts[0].kind,
        grade=next(grades, None),
        result=typed.result,
        opinion=typed.opinion,
        story=[text for event in events for text in narrate(event)] + told_of(typed.opinion) + note,
        attempts=[_attempt(store, start, _end_of(start, events), log_so_far) for start in starts],
        files=sorted(checkpoints.changes(before, after)) if checkpoints else _FILE.findall(patch),
        diff=checkpoints.diff(before, after) if checkpoints else patch or PRUNED_TEXT * sealed,
        proposal=store.get_text(validation.proposal.patch) if validation and validation.proposal else "",
        outputs={verdict.check: store.get_text(verdict.output) for verdict in validation.verdicts}
        if validation
        else {},
        pruned=pruned,
    )


def _end_of(start: turns.AttemptStarted, events: list[Event]) -> turns.AttemptEnded | None:
    """The event that ended this attempt. There is none if its lease ran out."""
    later = events[events.index(start) + 1 :]
    following = next((e for e in later if isinstance(e, turns.AttemptStarted | turns.AttemptEnded)), None)
    return following if isinstance(following, turns.AttemptEnded) else None


def _attempt(
    store: Store, start: turns.AttemptStarted, end: turns.AttemptEnded | None, log_so_far: bytes
) -> AttemptView:
    attempt = start.attempt
    log = store.get_text(end.ending.log) if end else log_so_far.decode(errors="replace")
    return AttemptView(
        attempt=attempt.number,
        host=attempt.host,
        wall=attempt.wall,
        session=end.meter.session if end else None,
        resumed=attempt.resumes is not None,
        why=attempt.why,
        failure=end.ending.failure.kind if end and end.ending.failure else None,
        tokens=end.meter.usage.tokens if end else 0,
        prompt=store.get_text(attempt.prompt),
        log=log if log == PRUNED_TEXT else transcript_of(attempt.host, log),
        raw_log=log,
    )
