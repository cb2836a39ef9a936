"""Events in plain words, for the history and for the terminal during a run."""

from goalkeeper.kernel.acceptance import events as acceptance
from goalkeeper.kernel.acceptance.checks import Check
from goalkeeper.kernel.acceptance.drafts import AcceptanceDraft
from goalkeeper.kernel.course import events as course
from goalkeeper.kernel.course.state import StepRecord
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.evidence import events as evidence
from goalkeeper.kernel.gates import events as gates
from goalkeeper.kernel.ideas import events as ideas
from goalkeeper.kernel.lanes import events as lanes
from goalkeeper.kernel.lifecycle import events as lifecycle
from goalkeeper.kernel.plans import events as plans
from goalkeeper.kernel.races import events as races
from goalkeeper.kernel.races.state import home_lane
from goalkeeper.kernel.roles import events as roles
from goalkeeper.kernel.roles.opinion import Opinion
from goalkeeper.kernel.spec import CheckSpec, Race
from goalkeeper.kernel.team import events as team
from goalkeeper.kernel.todos import events as todos
from goalkeeper.kernel.turns import events as turns
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.sessions import UNREMARKABLE
from goalkeeper.kernel.turns.state import CUSTOM, Meter, Recap, Validation
from goalkeeper.kernel.upkeep import events as upkeep
from goalkeeper.kernel.versions import events as versions
from goalkeeper.kernel.words import for_todo, listed
from goalkeeper.kernel.workspace import events as workspace
from goalkeeper.views.checks import told
from goalkeeper.views.races import standing_of
from goalkeeper.views.rollbacks import rolled_back, way_back
from goalkeeper.views.words import assured, counted, duration, line, moment, whole

_GRADES = {
    "progress": "that is progress, and the work is kept",
    "activity": "the work is kept, though nothing newly passes",
    "idle": "that brought nothing new",
    "regressed": "that made things worse: it will be rolled back unless the agent mends it",
}
_STARTS = {
    "work": "starts",
    "replan": "tries a new approach",
    "plan": "plans the work",
    "draft": "drafts the acceptance tests",
    "review": "reviews the work",
    "judge": "judges the work",
    "inspect": "inspects the work",
    "drift": "judges whether the work is on course",
}
_CLAIMS = {
    "complete": "says that it is done",
    "progress": "reports progress",
    "blocked": "says that it is blocked",
    "ask": "asks a question",
}
_ANSWERERS = {"owner": "", "probe": " by the outside system", "deadline": " at its deadline"}
_STOPS = {"met": "saw what it waited for", "overdue": "reached its deadline"}


def narrate(event: Event) -> list[str]:
    """The lines that tell of an event. There are none for bookkeeping that would tell a person nothing."""
    return next((lines for tell in _TELLERS if (lines := tell(event))), [])


def _of_goal(event: Event) -> list[str]:
    match event:
        case lifecycle.GoalStarted():
            checks = [text for spec in event.spec.checks for text in _declared(spec, event.checks[spec.id])]
            unproven = not any([*(c.proof for c in event.checks.values()), *(t.action for t in event.spec.todos)])
            unproven &= event.spec.capability is None or event.spec.pr  # its readback is the proof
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
            return [_of_host(event)]
        case upkeep.Pruned(sealed=True):
            return ["The goal was sealed: its turns' prompts, logs, check outputs and checkpoints were pruned."]
        case upkeep.Pruned():
            return ["The prompts, logs and check outputs of the turns so far were pruned."]
        case upkeep.Restored():
            return ["The store was restored from a backup, so each action is read back before it runs."]
        case turns.HostLimited():
            why = "keeps failing, and is rested" if event.is_down else "is at its usage limit"
            return [f"{event.host} {why} until {moment(event.until)}."]
        case turns.TurnWaived():
            return ["it costs no turn"]
        case turns.WaitBegun(wait=wait):
            return [f"Waiting until {moment(wait.until)} ({wait.cause.kind})."]
    return []


def _of_host(event: lifecycle.HostChanged) -> str:
    """The event holds every setting and not which one changed, so this tells all but the defaults."""
    host = event.host
    settings = [
        host.name and f"host {host.name}",
        host.name in ("shell", "acp") and host.command and f"command `{line(host.command)}`",
        host.model and f"model {host.model}",
        event.wall != "auto" and f"wall {event.wall}",
        event.agents and f"{counted(event.agents, 'agent')} in worktrees",
        event.race != Race() and f"{counted(event.race.size, 'attempt')} at a time",
    ]
    opened = (*host.network, *host.env, *host.readable)
    through = f" The wall lets through: {listed(opened, 10)}." if opened else ""
    return f"The agent's settings are now: {', '.join(each for each in settings if each) or 'the defaults'}.{through}"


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
            where = f"{_in_the_copy(event.lane)}, " if event.lane else ""
            return [where + told(verdict) for verdict in event.verdicts]
        case workspace.ChecksRepinned():
            return ["The checks were pinned again.", *(told(check.baseline) for check in event.checks.values())]
        case workspace.RolledBack():
            first, *rest = rolled_back(event.rollback)
            if event.lane:  # only the trunk's can be undone
                return [f"{_in_the_copy(event.lane)}: {first}", *rest]
            return [first, *rest, *way_back(event.rollback)]
    return []


def _in_the_copy(lane: str) -> str:
    return f"In the agent's copy of the files{for_todo(home_lane(lane))}"


def _of_turn(event: Event) -> list[str]:
    match event:
        case turns.AttemptStarted(attempt=attempt) if attempt.host == CUSTOM:
            return [f"Turn {event.turn}: {event.lease.holder} claims {event.todo}"]
        case turns.LeaseEnded():
            return [f"the todo is free again: {event.cause.detail}"]
        case turns.ClaimRefused():
            return [line(event.reason, 300)]
        case turns.AttemptStarted(attempt=attempt):
            wall = "" if attempt.wall == "enforced" else f" (wall: {attempt.wall})"
            again = f", attempt {attempt.number}" if attempt.number > 1 else ""
            on = "" if event.todo in ("goal", event.kind) else f" on {event.todo}"
            fresh = f", in a fresh session because {attempt.why}" if attempt.why not in UNREMARKABLE else ""
            resuming = ", resuming its session" if attempt.resumes else fresh
            who, racing = (attempt.by, ", in a race") if attempt.race else (attempt.host, "")
            return [f"Turn {event.turn}{again}: {who} {_STARTS[event.kind]}{on}{racing}{resuming}{wall}"]
        case turns.AttemptEnded():
            return _ended(event.ending.failure, event.meter)
        case turns.ResultTyped(result=result) if result:
            return [f"the agent {_CLAIMS[result.outcome]}: {line(result.summary or result.reason, 160)}".rstrip(": ")]
        case turns.ResultTyped(complaint=complaint) if complaint:
            return [line(complaint, 200)]
        case turns.Validated():
            return _validated(event.validation)
        case turns.WrittenBack() if event.grade in _GRADES:
            return [_GRADES[event.grade]]
    return []


def _of_race(event: Event) -> list[str]:
    match event:
        case races.AttemptScored(score=score) if score.rank:
            return [standing_of(score)]
        case races.AttemptChosen():
            return ["it wins the race" if event.wins else "no attempt passes outright, and this is the best"]
        case turns.TurnSettled(recap=recap) if recap.grade == "lost":
            return ["it is out of the race, and its work is not kept"]
    return []


def _declared(spec: CheckSpec, check: Check) -> list[str]:
    if check.aside:
        role = f"has to keep passing. Red already, and set aside: {listed(check.aside_sample, 5, of=check.aside_size)}"
    elif not check.proof:
        role = (
            "passes now, and has to keep passing"
            if check.baseline.passed
            else f"proves nothing by itself, and has to pass: {check.baseline.shortfall}"
        )
    elif check.proof_size:
        role = f"fails now. These have to pass: {listed(check.proof_tests, 5, of=check.proof_size)}"
    else:
        role = f"fails now, and has to pass: {check.baseline.shortfall}"
    pinned = listed(check.pinned_sample, 5, of=check.pinned_files)
    lines = [
        f"{spec.id}: {role}",
        f"pinned: {pinned} (edits to these count only if you approve them)" if pinned else "pinned: nothing",
    ]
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


def _of_todo(event: Event) -> list[str]:
    match event:
        case todos.TodosAdded(todos=added) if [todo.id for todo in added] != ["goal"] and added[0].origin != "role":
            return [f"Added {counted(len(added), 'todo')}: {listed([todo.id for todo in added], 6)}"]
        case todos.TodoClosed() if event.todo != "goal":
            return [f"Todo {event.todo} is done: {assured(event.assurance)}"]
        case todos.TodoDropped() | todos.TodoReopened() if event.reason:
            return [f"Todo {event.todo} was {event.type.removeprefix('todo_')}: {event.reason}."]
        case todos.TodoEscalated():
            return [f"The work{f' on {event.todo}' * (event.todo != 'goal')} has stalled, so {event.to} takes it over."]
        case plans.ItemsPlaced() if left := sum(len(each.items) for each in event.placements if each.left):
            return [f"The planner leaves {counted(left, 'item')} of the plan to you."]
        case plans.PlanTicked():
            return [f"Ticked in the plan: {counted(event.count, 'item')}."]
        case todos.ActionIntended():
            return [f"The action of {event.todo} begins, on tree {event.tree[:10]}."]
        case todos.ActionRan():
            return [f"The action of {event.todo} exited {event.exit_code}.", *line(event.tail, 200).splitlines()]
        case todos.ActionReadBack(seen=False) if not event.act.may_repeat:
            return [f"The readback of {event.todo} does not see the effect yet."]
    return []


def _of_gate(event: Event) -> list[str]:
    match event:
        case gates.GateOpened(gate=gate):
            whose = "an outside system" if gate.probe else "you"
            return [f"A question for {whose}, at gate {gate.id}: {line(gate.question, 300)}"]
        case gates.GateLapsed():
            return [f"Gate {event.gate} will be asked again: {event.reason}."]
        case gates.GateDeferred():
            return [_with_words(f"Gate {event.gate} was deferred until {moment(event.until)}", event.note)]
        case gates.GateAnswered():
            is_a_question = event.gate.rpartition("-")[0] == "ask"  # the event has no kind, and a raised gate's id does
            yes = "answered" if event.note or event.choice is not None else "approved without an answer"
            verb = "rejected" if not event.approved else yes if is_a_question else "approved"
            chosen = "" if event.choice is None else f", with the choice “{whole(event.choice)}”"
            return [_with_words(f"Gate {event.gate} was {verb}{_ANSWERERS[event.by]}{chosen}", event.note)]
        case gates.NoteSent():
            return [f"A note for the agent: {whole(event.text)}"]
    return []


def _with_words(what: str, note: str) -> str:
    return f"{what}: {whole(note)}" if note else f"{what}."


def _of_monitor(event: Event) -> list[str]:
    match event:
        case gates.MonitorStarted():
            until = f", until {moment(event.expires_at)} at the latest" if event.expires_at else ""
            return [f"Monitor {event.monitor} is watching{until}."]
        case gates.MonitorGivenDeadline():
            return [f"Monitor {event.monitor} keeps seeing the same, so it now ends at {moment(event.expires_at)}."]
        case gates.MonitorStopped() if event.state in _STOPS:
            return [f"Monitor {event.monitor} {_STOPS[event.state]}."]
    return []


def _of_lane(event: Event) -> list[str]:
    match event:
        case lanes.MovedToWorktrees():
            return [f"Agents work in worktrees, and their work lands on {event.branch}. Your checkout is left alone."]
        case team.GoalShared():
            return ["The team's workers run it from here on."]
        case team.WorkerAsked(request=request):
            what = {"verify": "run the checks", "rollback": f"roll back to turn {request.to_turn}"}
            what["undo"] = f"undo {request.todo}" if request.todo else f"undo turn {request.to_turn}"
            return [f"A worker is asked to {what[request.kind]}."]
        case team.WorkerAnswered(refusal=(_, message, _)):
            return [f"The worker could not: {message}"]
        case lanes.LaneSentBack():
            return [f"The work{for_todo(event.lane)} goes back to the agent: {event.merge.problem}."]
        case lanes.LaneLanded():
            commit = (event.checkpoint.head or "")[:10]
            return [
                f"The work{for_todo(event.lane)} breaks nothing when merged, and is on the goal's branch as {commit}."
            ]
    return []


def told_of(opinion: Opinion | None) -> list[str]:
    if opinion and (review := opinion.review):
        said = f"The reviewer {'approves' if review.approves else 'asks for changes'}: {line(review.summary, 160)}"
        return [said.rstrip(": "), *(line(str(finding), 200) for finding in review.findings[:10])]
    rulings = opinion.rulings if opinion else ()
    return [f"The judge finds {r.requirement} {r.verdict}: {line(r.reason, 160)}".rstrip(": ") for r in rulings]


def _of_opinion(event: Event) -> list[str]:
    match event:
        case roles.DutyChanged(duty="review"):
            return [f"Todo {event.todo} goes to the reviewer."]
        case roles.Reviewed(review=review):
            return told_of(Opinion(review))
        case roles.ReviewPassed(overruled=True):
            return [f"The owner accepted {event.todo} without the reviewer's approval."]
        case roles.WorkSentBack():
            return [f"Todo {event.todo} is open again: {event.reason}."]
        case roles.Judged():
            return told_of(Opinion(rulings=tuple(judgement.ruling for judgement in event.judgements)))
    return []


def _of_record(event: Event) -> list[str]:
    match event:
        case evidence.CheckDeclined():
            return [f"The agent's check {event.check} was declined."]
        case evidence.ProgressNoted():
            return [f"note: {line(note, 160)}" for note in event.notes]
        case evidence.EvidenceAttached():
            return [f"Evidence for {event.todo}: {line(str(reference), 160)}" for reference in event.references]
        case evidence.RequirementSupported():
            return [f"Evidence for {event.requirement}: {line(str(event.reference), 160)}"]
    return []


def _of_version(event: Event) -> list[str]:
    match event:
        case versions.GoalRevised():
            roles_of_checks = (
                f"{told(c.baseline)}; it has to {'pass' if c.proof else 'keep passing'}"
                if c.proof or c.baseline.passed
                else f"{c.baseline.check}: proves nothing by itself, and has to pass"
                for c in event.checks.values()
            )
            return [f"Version {event.number}, by {event.author}: {line(event.reason)}", *roles_of_checks]
        case versions.TodoDoubted():
            return [f"Todo {event.todo} has to be checked again: {event.reason}."]
        case turns.PlanChanged():
            return [f"it changed its plan: {line(event.reason, 160)}"]
        case turns.TurnSettled(recap=recap) if untold := _untold_distortions(recap):
            return [f"part of its report is not true: {line(' '.join(untold), 300)}"]
        case ideas.IdeaRaised(idea=idea):
            return [f"{'Added' if idea.admitted_at else 'Proposed'} {idea.id}: {line(idea.text, 160)}"]
        case ideas.LessonAdmitted():
            return [f"{event.lesson} was admitted."]
        case ideas.IdeaClosed():
            return [f"{event.idea} was {event.how}."]
    return []


def _untold_distortions(recap: Recap) -> list[str]:
    """`complete` counts as a claim that the checks pass, and the turn's refusal has already said that they do not."""
    is_refused = recap.outcome == "complete" and not recap.closed
    return [each for each in recap.distortions if not (is_refused and each.startswith("It claims that the check "))]


def _of_acceptance(event: Event) -> list[str]:
    match event:
        case acceptance.DraftChanged():
            return _of_draft(event.change, event.draft)
        case acceptance.DrafterAppointed():
            return ["Acceptance tests will be drafted before the work."]
        case acceptance.AcceptanceApproved(checks=checks) if checks:
            return ["The tests are pinned as they were approved."]
        case acceptance.ProofRetried(retrial=retrial) if retrial.flaky or not retrial.holds:
            what = listed(retrial.flaky) or f"The check {event.check}"
            return [f"{what} also passed on the starting tree, and so is no proof."]
        case acceptance.TestsSetAside(check=check):
            return [f"Set aside in {event.name}: {listed(check.aside_sample, 5, of=check.aside_size)}"]
    return []


def _of_draft(change: acceptance.DraftChange, draft: AcceptanceDraft) -> list[str]:
    of = "" if draft.todo == "goal" else f" for {draft.todo}"
    match change:
        case "drafted":
            listing = [f"{each.id}: {line(each.text, 160)}" for each in draft.requirements[:10]]
            covered = f"The draft{of} covers {counted(len(draft.requirements), 'requirement')}"
            return [covered + (", and some of its tests are kept from the agent." if draft.hidden else "."), *listing]
        case "judged" if any(request.cause == "held_out" for request in draft.requests):
            return ["  tests that were kept from the agent failed, so it is shown them and fresh ones are drafted"]
        case "judged" if draft.requests:
            return ["  it disputes a drafted test, and the drafter will rule on that"]
        case "sent_back":
            return [f"The draft{of} goes back to the drafter."]
        case "kept":
            return [f"The draft{of} stays as it was."]
        case "waived":
            return [f"Todo {draft.todo} goes on without a draft."]
    return []


def _of_course(event: Event) -> list[str]:
    match event:
        case course.PullRequestAsked():
            return ["The goal is to finish as a pull request."]
        case course.CourseSet(is_news=True):
            return [line(event.status, 300)]
        case course.StepChanged(step=StepRecord(state="tried") as step):
            return [f"Outside: {line(step.spec.title, 200)}"]
        case course.StepChanged(step=StepRecord(state="done") as step) if step.spec.digest:
            return [f"Read back: {line(step.seen or step.spec.title, 300)}"]
        case course.CommitTakenIn():
            conflicts = f", with conflicts in {line(listed(event.conflicts), 200)}" if event.conflicts else ""
            return [f"The goal's branch took in {event.commit[:10]}{conflicts}."]
    return []


_TELLERS = (
    *(_of_turn, _of_race, _of_opinion, _of_record, _of_version, _of_acceptance, _of_goal, _of_period),
    *(_of_todo, _of_gate, _of_monitor, _of_lane, _of_course, _of_workspace),
)
