"""What an agent hands in beside its work: evidence to resolve, checks of its own to run, edits to show the owner."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from goalkeeper.errors import BadInput
from goalkeeper.kernel.acceptance import known_tests
from goalkeeper.kernel.acceptance.checks import SAMPLE_SIZE, Verdict
from goalkeeper.kernel.evidence.authority import vet
from goalkeeper.kernel.evidence.state import Proposal, Reference, SelfCheck
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.kernel.turns.events import HostExecuted
from goalkeeper.kernel.turns.result import ProposedCheck
from goalkeeper.kernel.turns.state import Turn
from goalkeeper.kernel.words import listed
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.journal import Journal
from goalkeeper.runner.results import references
from goalkeeper.verify.pins.globs import select, validated
from goalkeeper.workspace.checkpoints import Checkpoints, Entry, File

SELF_CHECK_TIMEOUT_S = 600
EXHIBIT_BYTES = 500_000  # more than an owner would read


def sources_of(lane: HeldLane, tree: str, verdicts: Iterable[Verdict]) -> references.Sources:
    return sources_in(lane.journal, lane.checkpoints, lane.workspaces.env, tree, verdicts)


def sources_in(
    journal: Journal, checkpoints: Checkpoints, env: Mapping[str, str], tree: str, verdicts: Iterable[Verdict]
) -> references.Sources:
    def turn_log(number: int) -> str | None:
        known = 0 < number <= journal.goal.turns_begun
        events = journal.store.events(journal.ref, turn=number) if known else ()
        return next((event.ending.log for event in events if isinstance(event, HostExecuted)), None)

    outputs = {verdict.check: verdict.output for verdict in verdicts}
    return references.Sources(checkpoints, tree, checkpoints.root, env, outputs, turn_log)


def resolved(
    lane: HeldLane, refs: Iterable[str], sources: references.Sources
) -> tuple[tuple[Reference, ...], tuple[str, ...]]:
    """The references that lead somewhere, and what is wrong with the others."""
    found, dangling = [], []
    for ref in dict.fromkeys(refs):
        lane.journal.keep_lease()
        try:
            found.append(references.resolve(ref, sources))
        except BadInput as error:
            dangling.append(lane.redact(f"Its evidence was refused. {error}"))
    return tuple(found), tuple(dangling)


def proposed_edit(lane: HeldLane, turn: Turn, without: str, tree: str) -> Proposal | None:
    """The owner is shown all that differs from the pins in those files, lines that were added earlier too."""
    checkpoints = lane.checkpoints
    if not (paths := checkpoints.changes(without, tree)):
        return None
    patch = lane.store.put_text(lane.redact(checkpoints.diff(without, tree)))
    proposal = Proposal(turn.number, tuple(sorted(paths))[:SAMPLE_SIZE], patch, without, tree)
    if turn.reads_only:
        return proposal
    overlays = (lane.pinning.overlay(check.pins, without) for check in lane.goal.checks.values())
    as_pinned: Mapping[str, File | Entry | None] = {
        p: file for each in overlays for p, file in each.items() if p in paths
    }
    shown = checkpoints.diff(checkpoints.edit(without, as_pinned), tree)
    return (
        replace(proposal, exhibit=lane.store.put_text(lane.redact(shown))) if len(shown) <= EXHIBIT_BYTES else proposal
    )


def self_checks(lane: HeldLane, turn: Turn, tree: str) -> tuple[tuple[SelfCheck, ...], tuple[str, ...]]:
    """This todo's self-checks with their verdicts on `tree`, and why any that were proposed are refused."""
    goal = lane.goal
    root = goal.root_of(turn.todo).id
    fresh: dict[str, SelfCheck] = {}
    refusals = []
    for proposed in turn.result.checks if turn.result else ():
        try:
            vet(goal, proposed, {*goal.evidence.self_checks, *fresh})
            fresh[proposed.id] = _first_run(lane, turn, proposed, tree)
        except BadInput as error:
            refusals.append(f"Its check {proposed.id[:80]!r} was refused. {error}")
    earlier = [each for name, each in goal.evidence.self_checks.items() if each.todo == root and name not in fresh]
    rerun = (replace(each, verdict=_run(lane, each.spec, each.pins, tree)) for each in earlier)
    return (*rerun, *fresh.values()), tuple(refusals)


def _first_run(lane: HeldLane, turn: Turn, proposed: ProposedCheck, tree: str) -> SelfCheck:
    goal = lane.goal
    protect = tuple(map(validated, proposed.files)) or None
    spec = CheckSpec(proposed.id, proposed.run, protect, SELF_CHECK_TIMEOUT_S, writes_tests=False, canary=False)
    pins = lane.pinning.pin(replace(goal.spec, scope=()), spec, tree)
    exhibit = lane.store.put_text(_exhibit(lane, proposed, pins, tree))
    root, author = goal.root_of(turn.todo).id, f"agent:{turn.attempt.by}"
    return SelfCheck(spec, proposed.serves, author, turn.number, root, pins, exhibit, _run(lane, spec, pins, tree))


def _run(lane: HeldLane, spec: CheckSpec, pins: str, tree: str) -> Verdict:
    from goalkeeper.verify.target import CheckTarget

    target = CheckTarget(spec, pins, tree, lane.goal.work.lent, goal_version=lane.goal.version, proof=frozenset())
    # No test may be amended, none is held, and running none is no pass.
    return lane.verifier.judge(target, known_tests.KnownTests(), known_tests.after_turn)[0]


def _exhibit(lane: HeldLane, proposed: ProposedCheck, pins: str, tree: str) -> str:
    checkpoints, start = lane.checkpoints, lane.goal.work.start.tree
    pinned = lane.pinning.load(pins).files
    written = {path: entry for path, entry in checkpoints.changes(start, tree).items() if path in pinned}
    if absent := [name for name in proposed.files if not select([validated(name)], sorted(pinned))]:
        raise BadInput("bad_check", f"It names {listed(absent)}, which is no file of the work.", "Correct its `files`.")
    lines = [f"run: {proposed.run}", f"serves: {', '.join(proposed.serves) or 'the objective'}"]
    lines += [
        f"pins {path} (sha256 {pin.sha256[:12]}, as at the start)"
        for path, pin in pinned.items()
        if path not in written
    ]
    lines += [] if pinned else ["It pins no file, so the agent can change whatever the command runs."]
    if unpinned := sorted(checkpoints.changes(start, tree).keys() - pinned.keys()):
        lines.append(f"It does NOT pin these, which have changed and may decide its result: {listed(unpinned, 30)}")
    lines.append(
        "If it passes now and fails on the goal's first tree, for whatever reason, adopting it can complete the goal."
    )
    for path in written:
        content = lane.store.get(pinned[path].sha256).decode(errors="backslashreplace")
        lines += [
            f"pins {path} (sha256 {pinned[path].sha256[:12]}), which reads:",
            *(f"| {text}" for text in content.split("\n")),
        ]
    if len(text := "\n".join(lines)) > EXHIBIT_BYTES:
        raise BadInput("too_large", "Its files are too large to show to the owner.", "Name fewer in `files`.")
    return lane.redact(text)
