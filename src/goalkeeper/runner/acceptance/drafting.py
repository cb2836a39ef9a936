"""A drafter's turn: it works in a copy of its todo's base tree, and only new tests that pass their trial are kept."""

from collections.abc import Collection
from posixpath import basename

from msgspec.structs import replace

from goalkeeper.errors import BadInput
from goalkeeper.kernel.acceptance.checks import Check
from goalkeeper.kernel.acceptance.drafts import AcceptanceDraft, DraftUpdate
from goalkeeper.kernel.base import WallLevel
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.kernel.todos.commands import unused_id
from goalkeeper.kernel.turns.state import Ending, Turn, Validation
from goalkeeper.kernel.validate import validate_check
from goalkeeper.kernel.words import listed
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.runner.results import parsing
from goalkeeper.sandbox.capture import clip
from goalkeeper.verify import baseline
from goalkeeper.verify.drafts.answer import DrafterAnswer, UnfitDraft, assemble
from goalkeeper.verify.drafts.files import DraftFiles
from goalkeeper.verify.drafts.trial import DraftTrial
from goalkeeper.verify.environment import CheckEnvironment, Environments
from goalkeeper.verify.pinning import GitTree
from goalkeeper.verify.pins import layout
from goalkeeper.verify.pins.globs import select
from goalkeeper.verify.pins.model import read_files
from goalkeeper.verify.target import SLOWDOWN
from goalkeeper.workspace import disk
from goalkeeper.workspace.attempts import AttemptFolder
from goalkeeper.workspace.checkpoints import Checkpoints, File
from goalkeeper.workspace.git.objects import SYMLINK
from goalkeeper.workspace.snapshot import Snapshot

SHORTEST_TRIAL_S = 120  # tests that take longer count as hanging
ASSUMPTIONS_KEPT = 20
TEXT_BYTES = 1_000


def stage_for(lane: HeldLane, todo: str, folder: AttemptFolder, level: WallLevel) -> CheckEnvironment:
    """The drafter's own copy of the files. It lies in the attempt's folder, and is destroyed with it."""
    tree = lane.checkpoints.edit(base_of(lane, todo), DraftFiles.of(lane.verifier, lane.goal.drafts.get(todo)).all)
    stages = Environments(lane.turn_workspace.confinement, folder.path, walled=level == "enforced")
    stage = stages.private(Snapshot(lane.turn_workspace.checkpoints, folder.path / "copy"), tree, lane.goal.work.lent)
    return stage._replace(wall=stage.wall and replace(stage.wall, network=lane.turn_workspace.confinement.network))


def tree_left_in(lane: HeldLane, stage: CheckEnvironment) -> str:
    disk.destroy(str(stage.tree / ".git"))  # the drafter could write its settings, and git would obey them
    name = f"/draft.{lane.goal.id}.{lane.name}"
    return Checkpoints(stage.tree, lane.workspaces.folder, lane.goal.work.lent, name=name).scan().tree


def base_of(lane: HeldLane, todo: str) -> str:
    """The tree before any work on the todo, without the tests of other unfinished drafts."""
    goal, tree = lane.goal, lane.work.checkpoint.tree
    if (earlier := goal.drafts.get(todo)) and lane.checkpoints.has(earlier.base):
        return earlier.base
    unfinished = (each for each in goal.live_drafts if each.is_open or each.todo == todo)
    return lane.checkpoints.edit(tree, dict.fromkeys(p for each in unfinished for p in lane.pinning.draft_files(each)))


def suite_of(lane: HeldLane, todo: str) -> CheckSpec | None:
    """The check whose command runs the todo's tests."""
    goal = lane.goal
    earlier = goal.drafts.get(todo)

    def fitness(spec: CheckSpec) -> tuple[bool, ...]:
        was_used = earlier is not None and earlier.check == spec.id
        return was_used, goal.work.verdicts[spec.id].runner is not None, spec.id in goal.todos[todo].checks

    plain = (spec for spec in goal.spec.checks if not (spec.hidden or spec.metric))
    with_tests = (
        spec for spec in plain if spec.found or "test" in lane.pinning.load(goal.checks[spec.id].pins).protected
    )
    return max(with_tests, key=fitness, default=None)


def validate(lane: HeldLane, turn: Turn, ending: Ending) -> Validation:
    nothing = Validation(turn.attempt.before, content_digest="")
    if turn.result is None or turn.outcome == "ask" or ending.result is None:
        return nothing
    if ending.drafted is None or not lane.checkpoints.has(ending.drafted):
        return replace(nothing, unfit_draft="Its files were lost when its turn was cut off.")
    try:
        answer = parsing.decoded(lane.store.get_text(ending.result), DrafterAnswer, cut=ending.result_cut)
        return replace(nothing, draft=_tried(lane, turn, answer, ending.drafted))
    except (UnfitDraft, parsing.Malformed) as unfit:
        return replace(nothing, unfit_draft=lane.redact(f"Its draft was refused. {unfit}"))


def _tried(lane: HeldLane, turn: Turn, answer: DrafterAnswer, left: str) -> DraftUpdate:
    goal, verifier, base = lane.goal, lane.verifier, base_of(lane, turn.todo)
    earlier = goal.drafts.get(turn.todo)
    had = DraftFiles.of(verifier, earlier)
    taken = {each.id for draft in goal.drafts.values() if draft is not earlier for each in draft.requirements}
    written = _new_tests(lane, turn.todo, base, left, had.all)
    requirements, files = assemble(answer, written, earlier if earlier and earlier.requirements else None, had, taken)
    pins, hidden = files.keep(verifier, base)

    spec, first_run = suite_of(lane, turn.todo), None
    has_tests = any(each.tests or each.held_out or each.guards for each in requirements)
    if has_tests and answer.test_command and answer.test_command.strip() not in (each.run for each in goal.spec.checks):
        spec, first_run = _named_check(lane, answer.test_command.strip())
        goal = replace(goal, checks=goal.checks | {spec.id: first_run})
    if has_tests and spec is None:
        raise UnfitDraft("The project has no test command. Name the one that runs these tests in `test_command`.")
    if has_tests and spec:
        limit_s = spec.timeout_s or max(SHORTEST_TRIAL_S, SLOWDOWN * goal.checks[spec.id].baseline.seconds)
        target = verifier.target(goal, replace(spec, timeout_s=limit_s), base, lane.name)
        known = verifier.known_tests_of(lane.work.verdicts.get(spec.id) or goal.checks[spec.id].baseline)
        old_tests = (known.held | known.excused | known.passing | target.aside) - (known.drafted if earlier else set())
        requirements = DraftTrial(verifier, target._replace(joined={}), files, old_tests).of(requirements, hidden)

    draft = replace(
        earlier or AcceptanceDraft(turn.todo, base, edition=0),
        base=base,
        check=spec.id if spec and has_tests else None,
        author=f"agent:{turn.attempt.by}",
        requirements=tuple(replace(each, digest=files.digest(turn.todo, each, requirements)) for each in requirements),
        assumptions=tuple(clip(each, TEXT_BYTES) for each in answer.assumptions[:ASSUMPTIONS_KEPT]),
        pins=pins,
        hidden=hidden,
    )
    draft = _after(lane, turn, draft, had, files)
    return DraftUpdate(draft.edition - 1, draft, spec if first_run else None, first_run)


def _after(lane: HeldLane, turn: Turn, draft: AcceptanceDraft, had: DraftFiles, files: DraftFiles) -> AcceptanceDraft:
    """The next edition, with the drafter's word on each dispute that waited for it."""
    trees = (lane.checkpoints.edit(draft.base, each.all) for each in (had, files))
    waiting = any(each.ruling is None for each in draft.disputes)
    change = lane.redact(lane.checkpoints.diff(*trees)) if waiting else ""
    said = (turn.result.summary or turn.result.reason) if turn.result else ""
    ruled = {"ruling": said or "It gave no reason.", "exhibit": lane.store.put_text(change) if change else None}
    return replace(
        draft,
        edition=draft.edition + 1,
        removed=tuple(sorted({*draft.removed, *had.visible} - files.all.keys())),
        requests=(),
        disputes=tuple(replace(each, **ruled) if each.ruling is None else each for each in draft.disputes),
        passed_in=None,
        absorbed=False,
        run=draft.run if files.visible == had.visible and draft.passed_in is None else None,
    )


def _new_tests(lane: HeldLane, todo: str, base: str, left: str, own: Collection[str]) -> dict[str, File]:
    """The new test files that the drafter wrote. Anything else, such as the work itself, is dropped."""
    goal, checkpoints = lane.goal, lane.checkpoints
    entries = checkpoints.files(left)
    added = [path for path in entries.keys() - checkpoints.files(base).keys() if entries[path].mode != SYMLINK]
    tests = select([*layout.patterns_for_tests(entries), "conftest.py"], added)
    for check in goal.checks.values():
        tests |= {path for path, role in lane.pinning.load(check.pins).roles(added).items() if role == "test"}
    tests -= select(layout.CACHES, tests)
    edited = (path for path, (old, new) in checkpoints.objects.changes(base, left).items() if old and new)
    if settings := [path for path in edited if basename(path) == "conftest.py"]:
        raise UnfitDraft(
            f"A change to {listed(settings)} is not kept. Put what the new tests need into their own files."
        )
    others = (path for each in goal.live_drafts if each.todo != todo for path in DraftFiles.of(lane.verifier, each).all)
    in_use = {*others, *checkpoints.files(lane.work.checkpoint.tree)}.difference(own)
    in_use -= set(goal.drafts[todo].removed if todo in goal.drafts else ())
    files = read_files(GitTree(checkpoints, left), tests)
    if clashes := sorted(path for path in tests & in_use if files[path].content.strip()):  # an `__init__.py` is none
        raise UnfitDraft(f"Other work already has a file at {listed(clashes)}. Choose another name.")
    return {path: file for path, file in files.items() if path not in in_use}


def _named_check(lane: HeldLane, command: str) -> tuple[CheckSpec, Check]:
    """Declares the test command that the drafter named. It is no proof by itself, and the owner is shown it."""
    goal = lane.goal
    spec = CheckSpec(
        "tests" if "tests" not in goal.checks else unused_id("tests", goal.checks, first=2), command, found=True
    )
    try:
        validate_check(spec)
    except BadInput as refusal:
        raise UnfitDraft(refusal.message) from None
    if not command.isprintable():
        raise UnfitDraft("Its `test_command` holds characters that the owner could not see. Write it on one line.")
    tree, lent = lane.work.checkpoint.tree, list(goal.work.lent)
    # What it runs may be yet to be written, so whether it can run at all is left to the trial.
    return spec, baseline.declare(lane.verifier, goal.spec, spec, tree, lent, None, must_run=False)
