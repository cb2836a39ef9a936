"""Events in plain words, for the history and for the terminal during a run."""

from goalkeeper.kernel.acceptance.checks import Check
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.lifecycle import events as lifecycle
from goalkeeper.kernel.spec import CheckSpec
from goalkeeper.kernel.turns import events as turns
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.sessions import UNREMARKABLE
from goalkeeper.kernel.turns.state import CUSTOM, Meter, Validation
from goalkeeper.kernel.upkeep import events as upkeep
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace import events as workspace
from goalkeeper.kernel.workspace.state import Rollback
from goalkeeper.views.checks import told
from goalkeeper.views.narration_of_acceptance import of_acceptance
from goalkeeper.views.narration_of_course import of_course
from goalkeeper.views.narration_of_plan import of_plan
from goalkeeper.views.narration_of_roles import of_roles
from goalkeeper.views.words import assured, counted, duration, line, moment

_GRADES = {
    "progress": "progress: the work is kept",
    "activity": "activity: the work is kept, and nothing newly passes",
    "idle": "idle: nothing new",
    "regressed": "regressed: kept for now, and rolled back unless it is mended",
}
_CAUSES = {
    "owner": "at the owner's wish",
    "regression": "because the regression was not mended",
    "budget": "because the budget ran out on a regression",
    "stall": "because the work stalled on a regression",
}


def narrate(event: Event) -> list[str]:
    """Nothing, for bookkeeping that would tell a person nothing."""
    if isinstance(event, turns.TurnEvent):
        return _of_turn(event) or of_roles(event)
    tellers = (of_roles, of_acceptance, _of_goal, _of_period, of_plan, of_course, _of_workspace)
    return next((lines for tell in tellers if (lines := tell(event))), [])


def _of_goal(event: Event) -> list[str]:
    match event:
        case lifecycle.GoalStarted():
            checks = [text for spec in event.spec.checks for text in _declared(spec, event.checks[spec.id])]
            unproven = not any([*(c.proof for c in event.checks.values()), *(t.action for t in event.spec.todos)])
            unproven &= event.spec.capability is None  # its readback is the proof
            if event.spec.drafter:
                warning = [
                    "Acceptance tests are drafted first. You will be asked about them, and can answer at any time."
                ]
            elif any(event.spec.way_of(each) == "checks" for each in event.spec.all_requirements):
                warning = [
                    "No check proves the goal, so you will be asked about the agent's own tests, or to sign it off."
                ] * unproven
            else:
                warning = ["No check fails now, so none can prove the goal: it will not be `verified`."] * unproven
            title = event.spec.plan.title if event.spec.plan else event.spec.objective
            return [f"Goal {event.goal} started: {line(title)}", *checks, *warning]
        case lifecycle.GoalCompleted():
            return [f"The goal is complete: {assured(event.assurance)}"]
        case lifecycle.GoalPaused() | lifecycle.GoalResumed() | lifecycle.GoalCancelled() | lifecycle.GoalReopened():
            return [f"The goal was {event.type.removeprefix('goal_')}."]
        case lifecycle.BudgetChanged(budget=budget):
            limits = [
                budget.turns and counted(budget.turns, "turn"),
                budget.tokens and counted(budget.tokens, "token"),
                budget.usd and f"${budget.usd:.2f}",
                budget.time_s and duration(budget.time_s),
            ]
            return [f"The budget is now {', '.join(limit for limit in limits if limit)}."]
        case lifecycle.HostChanged():
            agents = f" and agents = {event.agents}" if event.agents else ""
            opened = (*event.host.network, *event.host.env, *event.host.readable)
            through = f" The wall lets through: {listed(opened, 10)}." if opened else ""
            return [f"The host is now {event.host.name}, with wall = {event.wall}{agents}.{through}"]
        case upkeep.Pruned(sealed=True):
            return ["The goal was sealed: its turns' prompts, logs, check outputs and checkpoints were pruned."]
        case upkeep.Pruned():
            return ["The prompts, logs and check outputs of the turns so far were pruned."]
        case upkeep.Restored():
            return ["The store was restored from a backup, so each action is read back before it runs."]
        case turns.HostLimited():
            return [f"{event.host} is at its usage limit until {moment(event.until)}."]
        case turns.WaitBegun(wait=wait):
            return [f"Waiting until {moment(wait.until)} ({wait.cause.kind})."]
    return []


def _of_period(event: Event) -> list[str]:
    match event:
        case lifecycle.PeriodScheduled():
            missed = f"{counted(event.missed, 'missed run')} skipped. " if event.missed else ""
            return [f"{missed}The next period begins at {moment(event.next_at)}."]
        case lifecycle.PeriodBegun():
            missed = f", in place of {counted(event.missed + 1, 'missed run')}" if event.missed else ""
            return [f"Period {event.number} begins, due at {moment(event.due_at)}{missed}."]
        case lifecycle.PeriodEnded(assurance=assurance):
            return [f"The period is complete: {assured(assurance)}" if assurance else "The period ended out of budget."]
    return []


def _of_workspace(event: Event) -> list[str]:
    match event:
        case workspace.OwnerEdited(files=files) if files:
            offer = [f"The pins cover {listed(event.protected)}. To pin again: goalkeeper goal repin"]
            if event.by_goalkeeper:
                return []
            return [f"{counted(files, 'file')} changed between turns, kept as yours.", *offer * bool(event.protected)]
        case workspace.ChecksRun():
            where = f"In the lane of {event.lane}, " if event.lane else ""
            return [where + told(verdict) for verdict in event.verdicts]
        case workspace.ChecksRepinned():
            return ["The checks were pinned again.", *(told(check.baseline) for check in event.checks.values())]
        case workspace.RolledBack():
            lines = rolled_back(event.rollback)  # the last says how to undo it, which only the trunk allows
            return [f"In the lane of {event.lane}: {lines[0]}", *lines[1:-1]] if event.lane else lines
    return []


def _of_turn(event: turns.TurnEvent) -> list[str]:
    match event:
        case turns.AttemptStarted(attempt=attempt) if attempt.host == CUSTOM:
            return [f"Turn {event.turn}: {event.lease.holder} claims {event.todo}"]
        case turns.LeaseEnded():
            return [f"the todo is free again: {event.cause.detail}"]
        case turns.ClaimRefused():
            return [line(event.reason, 300)]
        case turns.AttemptStarted(attempt=attempt):
            kind = "" if event.kind == "work" else f" ({event.kind})"
            again = f", attempt {attempt.number}" if attempt.number > 1 else ""
            on = "" if event.todo in ("goal", event.kind) else f" on {event.todo}"
            fresh = f", in a fresh session because {attempt.why}" if attempt.why not in UNREMARKABLE else ""
            resuming = ", resuming its session" if attempt.resumes else fresh
            return [f"Turn {event.turn}{kind}{again}: {attempt.host} starts{on}{resuming} (wall: {attempt.wall})"]
        case turns.AttemptEnded():
            return _ended(event.ending.failure, event.meter)
        case turns.ResultTyped(result=result) if result:
            return [f"the agent says {result.outcome}: {line(result.summary or result.reason, 160)}".rstrip(": ")]
        case turns.ResultTyped(complaint=complaint) if complaint:
            return [line(complaint, 200)]
        case turns.Validated():
            return _validated(event.validation)
        case turns.WrittenBack() if event.grade in _GRADES:
            return [_GRADES[event.grade]]
    return []


def rolled_back(rollback: Rollback) -> list[str]:
    direction = "forward" if rollback.to_turn > rollback.from_turn else "back"
    lines = [f"Rolled {direction} to turn {rollback.to_turn}, {_CAUSES[rollback.cause]}."]
    files = listed(rollback.files, 12, of=rollback.file_count)
    lines += [f"{counted(rollback.file_count, 'file')} changed: {files}".rstrip(": ")]
    details = {
        "Kept whole, because you had edited them": rollback.conflicts,
        "Commits taken off the branch": [commit[:10] for commit in rollback.dropped],
        "Commits undone by a new commit": [commit[:10] for commit in rollback.reverted],
    }
    lines += [f"{title}: {listed(names, 12)}" for title, names in details.items() if names]
    return [*lines, f"To get it back: goalkeeper rollback --to {rollback.from_turn}"]


def _declared(spec: CheckSpec, check: Check) -> list[str]:
    if check.aside:
        role = f"is a guard. Red already, and set aside: {listed(check.aside_sample, 5, of=check.aside_size)}"
    elif not check.proof:
        role = (
            "passes now, so it is a guard"
            if check.baseline.passed
            else f"proves nothing by itself, and has to pass: {check.baseline.shortfall}"
        )
    elif check.proof_size:
        role = f"fails now, so it is a proof. To pass: {listed(check.proof_tests, 5, of=check.proof_size)}"
    else:
        role = f"fails now, so it is a proof: {check.baseline.shortfall}"
    lines = [f"{spec.id}: {role}", f"pinned: {listed(check.pinned_sample, 5, of=check.pinned_files) or 'nothing'}"]
    if check.freed:
        lines += [f"NOT pinned, because the scope lists it: {listed(check.freed)}"]
    if spec.hidden:
        lines += [f"hidden from the agent: {listed(spec.hidden)}"]
    elif not (check.baseline.runner or spec.metric):
        lines += ["it gave no test report, so it is judged by its exit code"]
    return lines + ([check.difference] if check.difference else [])


def _ended(failure: Failure | None, meter: Meter) -> list[str]:
    used = f", {counted(meter.usage.tokens, 'token')}" if meter.usage.tokens else ""
    if failure is None:
        return [f"the agent ended after {duration(meter.seconds)}{used}"]
    why = f"{failure.kind}: {line(failure.detail, 200)}" if failure.detail else failure.kind
    return [f"the host ended after {duration(meter.seconds)}{used}: {why}"]


def _validated(validation: Validation) -> list[str]:
    edit = validation.proposal
    lines = [f"undid its edit to pinned files: {listed(edit.paths)}"] if edit and validation.content_digest else []
    for verdict in validation.verdicts:
        lines += [told(verdict)] + [f"no longer passing: {listed(verdict.lost)}"] * bool(verdict.lost)
        lines += [f"changed, for you to approve: {listed(verdict.amended)}"] * bool(verdict.amended)
    if validation.content_digest and validation.draft and (run := validation.draft.draft.run):
        lines += [f"drafted tests: FAIL, {line(run.shortfall, 200)}" if run.shortfall else "drafted tests: pass"]
    lines += [f"self-checked {told(own.verdict)}" for own in validation.self_checks]
    lines += [f"it removed uncommitted work of yours: {listed(validation.wiped)}"] * bool(validation.wiped)
    return lines + [f"outside the scope: {listed(validation.strays)}"] * bool(validation.strays)
