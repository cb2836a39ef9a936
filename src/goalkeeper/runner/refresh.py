"""Between turns: taking in what the owner changed, and acting on what the evidence then says."""

import shlex
from collections.abc import Mapping
from typing import Literal

from msgspec.structs import replace

from goalkeeper.errors import NeedsOwner, Tolerating
from goalkeeper.kernel.acceptance import known_tests
from goalkeeper.kernel.acceptance.approval import ConfirmRestored
from goalkeeper.kernel.acceptance.checks import SAMPLE_SIZE
from goalkeeper.kernel.acceptance.shortening import whole_run_due
from goalkeeper.kernel.acceptance.standing import standings
from goalkeeper.kernel.lifecycle.completion import Conclude, to_ask, work_is_done
from goalkeeper.kernel.parts import ChangedFiles
from goalkeeper.kernel.should_run import rollback_due
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.commands import ObserveBranch, RecordOwnerEdit, RecordVerdicts, Repin
from goalkeeper.kernel.workspace.state import TRUNK
from goalkeeper.runner.files import changes, ignored
from goalkeeper.runner.files.history import without_the_goals_work
from goalkeeper.runner.files.rewind import best_turn, roll_back
from goalkeeper.runner.held_lane import HeldLane
from goalkeeper.store.records import Key
from goalkeeper.workspace.checkpoints import Entry
from goalkeeper.workspace.git.merge import replay
from goalkeeper.workspace.git.repository import Repository

RECHECKS = 3  # a file that never stops changing must not stop the goal
BETWEEN_TURNS = "Keep what changed between turns"

Editor = Literal["owner", "approval", "goalkeeper"]  # `approval`: an agent's edit, which is pinned next


def bring_up_to_date(lane: HeldLane, *, with_drafts: bool = True) -> None:
    """Takes in the owner's edits, runs the checks that are out of date, and acts on what they say.

    Afterwards the goal is complete, waits for something, or has a todo and fresh verdicts for the next prompt.
    Without `with_drafts`, drafted tests that the workspace lacks stay out of it.
    """
    if lane.goal.lifecycle != "open" or lane.goal.is_unjudged(lane.name) or not _refresh(lane, with_drafts):
        return
    if whole_run_due(lane.goal, lane.journal.clock.now()):
        run_what_was_left_out(lane)
    if cause := rollback_due(lane.goal, lane.name):
        roll_back(lane, best_turn(lane), cause)
        _refresh(lane, with_drafts)
    if lane.name == TRUNK:
        lane.journal.write(_conclusion(lane) if work_is_done(lane.goal) else Conclude())
        if (asking := to_ask(lane.goal)) and all(
            gate.asking != asking or not gate.unanswered for gate in lane.goal.gates.values()
        ):
            from goalkeeper.runner.acceptance import question  # most turns end with nothing to ask

            question.ask(lane, asking)


def take_in_owner_edits(lane: HeldLane) -> bool:
    """Records what changed between turns. False if the checkout is on a branch that the owner has not allowed."""
    return _record_files(lane, "owner")


def change_files(lane: HeldLane, tree: str, by: Editor = "goalkeeper", message: str = BETWEEN_TURNS) -> None:
    """Brings the files to `tree` between turns, and records that. On a branch, `message` is the commit's."""
    if tree != lane.work.checkpoint.tree:
        run_what_was_left_out(lane)
        lane.checkpoints.apply(lane.work.checkpoint.tree, tree)
        _record_files(lane, by, message)


def require_owner_edits_in(lane: HeldLane) -> None:
    if not take_in_owner_edits(lane):
        gate = lane.goal.gate_of("branch")
        hint = f"Switch back, or run `goalkeeper gate approve {gate and gate.id}`."
        raise NeedsOwner("branch_changed", "The workspace is no longer on the goal's branch.", hint)


def require_on_its_branch(lane: HeldLane) -> None:
    """Refuses if a finished goal's work is on another branch. Such a goal has no gate to ask with."""
    repository, branch = Repository.at(lane.workspace.root), lane.work.checkpoint.branch
    is_elsewhere = repository and branch and repository.branch() != branch and repository.tip(branch)
    if lane.goal.finished and lane.workspace.tree is None and branch and is_elsewhere:
        hint = f"Switch back with `git switch {shlex.quote(branch)}`, and try again."
        raise NeedsOwner("branch_changed", f"The goal's work is on {branch}, and your checkout is not.", hint)


def run_what_was_left_out(lane: HeldLane) -> None:
    """Makes shortened verdicts whole. It takes long, so it comes before a change to the files, and not midway."""
    if lane.work.is_shortened and not lane.work.recheck:
        run_checks(lane)


def run_checks(lane: HeldLane, key: Key | None = None, *, afresh: bool = True) -> None:
    """Unless `afresh`, a slow run whose result is known is not repeated."""
    goal = lane.goal
    work = goal.lanes[lane.name]
    if lane.turn_workspace.tree and not goal.is_unjudged(lane.name):
        lane.prepare_tree(work.checkpoint)
    update = known_tests.after_rollback if work.recheck in ("rollback", "landing") else known_tests.after_owner
    if work.is_shortened and not work.recheck:  # the files are as the agent left them
        update = known_tests.after_turn
    verdicts = lane.judge_all(goal, work, work.checkpoint.tree, update, {} if afresh else None)
    with Tolerating("stale_evidence"):
        lane.journal.write(RecordVerdicts(lane.name, verdicts), key)
        return
    run_checks(lane, key)  # the goal was revised while they ran


def pin_again(lane: HeldLane, key: Key | None = None) -> None:
    lane.journal.write_as_owner(_new_pins(lane, {}), key)


def _conclusion(lane: HeldLane) -> Conclude:
    goal, remarks = lane.goal, tuple(lane.pinning.remarks(lane.goal))
    if goal.period or to_ask(goal) or not all(standings(goal).values()):
        return Conclude(remarks)
    remarks += _about_undeclared_packages(lane)
    if not (goal.can_land and goal.checks):
        return Conclude(remarks, changed=_changed_files(lane))
    from goalkeeper.runner.files import branch

    if (gate := goal.gate_of("untracked")) and gate.state == "approved":
        branch.include(lane, gate.paths)
        _record_files(lane, "goalkeeper")
    return Conclude(remarks, branch.needed_untracked(lane), _changed_files(lane))


def _about_undeclared_packages(lane: HeldLane) -> tuple[str, ...]:
    """They may be ones that a manifest has always named and the owner lacks, so they do not fail the goal."""
    goal, tree = lane.goal, lane.turn_workspace.tree
    now = goal.work.checkpoint.tree
    installed = tree.ignored.changed_dependencies(now) if tree and goal.checks and tree.exists() else []
    if not installed or ignored.sync_commands(lane.checkpoints, goal.work.start.tree, now):
        return ()
    return (f"The checks ran with packages that the agent changed, and no manifest changed: {listed(installed)}.",)


def _changed_files(lane: HeldLane) -> ChangedFiles:
    base = without_the_goals_work(lane.store, lane.journal.ref, lane.checkpoints)
    paths = sorted(lane.checkpoints.changes(base, lane.work.checkpoint.tree))
    return ChangedFiles(len(paths), tuple(paths[:SAMPLE_SIZE]))


def _new_pins(lane: HeldLane, approved: Mapping[str, Entry | None], edit: str | None = None) -> Repin:
    from goalkeeper.verify import baseline

    run_what_was_left_out(lane)  # new pins would excuse whatever fails
    goal = lane.goal
    checks = {spec.id: baseline.repin(lane.verifier, goal, spec, approved) for spec in goal.spec.checks}
    if edit:  # the owner was shown files, and not what may have become of the toolchain
        checks = {name: replace(check, toolchain=goal.checks[name].toolchain) for name, check in checks.items()}
    scripts = lane.pinning.pin_scripts(goal.scripts, goal.work.checkpoint.tree)
    return Repin(checks, scripts, edit)


def _bring_in_pinned_files(lane: HeldLane) -> None:
    if incoming := lane.goal.revision.incoming:
        tree = lane.work.checkpoint.tree
        lane.checkpoints.apply(tree, replay(lane.checkpoints.objects, tree, [incoming])[0])


def _carry_out_approvals(lane: HeldLane) -> None:
    while gate := next((gate for gate in lane.goal.gates.values() if gate.awaits_carrying_out), None):
        from goalkeeper.runner.acceptance import approvals

        run_what_was_left_out(lane)
        if gate.direction:
            approvals.change_direction(lane, gate, gate.direction)
        elif gate.kind == "acceptance":
            change_files(lane, approvals.without_amendments(lane))
            lane.journal.write(ConfirmRestored(gate.id))
        elif gate.kind == "check":
            approvals.adopt_check(lane, gate)
        else:
            tree, approved = approvals.with_edit(lane, gate)
            change_files(lane, tree, "approval")
            lane.journal.write_as_owner(_new_pins(lane, approved, gate.id))


def _lay_drafts(lane: HeldLane) -> None:
    from goalkeeper.runner.acceptance.drafted_work import with_drafts_laid

    tree, confirmation = with_drafts_laid(lane)
    change_files(lane, tree)
    if confirmation:
        lane.journal.write(confirmation)


def _record_files(lane: HeldLane, by: Editor, message: str = BETWEEN_TURNS) -> bool:
    now, tree = lane.workspace.take(), lane.workspace.tree
    if tree is None:
        lane.journal.write(ObserveBranch(now.branch))
        if (gate := lane.goal.gate_of("branch")) and gate.unanswered:
            return False
    elif lane.name == TRUNK and now.head and now.tree != lane.work.checkpoint.tree:
        # Only what is committed reaches the branch, and the tree does not last.
        commit = tree.commit(now.head, lane.work.checkpoint.tree, now.tree, message)
        tree.move(now := Checkpoint(now.tree, commit))
    elif now != lane.work.checkpoint:
        tree.move(now)
    if now != lane.work.checkpoint:
        if now.tree != lane.work.checkpoint.tree:
            run_what_was_left_out(lane)  # or the agent's regression would be taken for the owner's doing
        lane.journal.write(_edit_to(lane, now, by))
    return True


def _edit_to(lane: HeldLane, now: Checkpoint, by: Editor) -> RecordOwnerEdit:
    goal, before = lane.goal, lane.work.checkpoint.tree
    paths = lane.checkpoints.changes(before, now.tree)
    digest = changes.content_digest(lane.checkpoints, goal.spec, lane.work.start.tree, now.tree)
    edit = RecordOwnerEdit(lane.name, now, digest, tuple(paths))
    if by == "goalkeeper":
        return replace(edit, by_goalkeeper=True)
    edit = replace(edit, replaced=changes.written(lane.checkpoints, before, now.tree))
    if by == "approval":
        return edit
    pinning = lane.pinning
    pinned = {path for check in goal.checks.values() for path in pinning.load(check.pins).files if path in paths}
    altered = pinning.altered(goal, now.tree) & pinned if pinned else set()
    scripts = pinning.tampering(goal.scripts.values(), now.tree).keys() & paths
    protected = pinning.covered(goal, now.tree, paths).union(scripts)
    return replace(edit, protected=tuple(sorted(protected)), altered=tuple(sorted(scripts | altered)))


def _refresh(lane: HeldLane, with_drafts: bool) -> bool:
    """Brings the verdicts up to date. The owner may edit while the checks run, so it looks again after them."""
    if lane.name == TRUNK:
        _bring_in_pinned_files(lane)
    for _ in range(RECHECKS):
        if not take_in_owner_edits(lane):
            return False
        if lane.name == TRUNK:
            _carry_out_approvals(lane)
        if lane.goal.drafts and with_drafts:
            _lay_drafts(lane)
        goal = lane.goal
        if lane.name == TRUNK and (gate := goal.gate_of("repin")) and gate.state == "approved":
            pin_again(lane)
        elif all(goal.is_current(check, lane.name) for check in goal.checks):
            break
        else:
            run_checks(lane, afresh=False)
    return True
