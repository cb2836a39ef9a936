"""Whether the evidence closes the goal, or a period of a recurring one."""

from datetime import datetime, timedelta

from goalkeeper.kernel.acceptance.standing import (
    JUDGES,
    judgement_of,
    judges_due,
    owes_notes,
    owes_review,
    refused_by_a_judge,
    rests_on_ignored_files,
    standings,
)
from goalkeeper.kernel.base import Assurance, weakest
from goalkeeper.kernel.command import Command, PendingWrite
from goalkeeper.kernel.course.events import WorkRested
from goalkeeper.kernel.gates.commands import gates_of, raise_gate, withdraw_gates
from goalkeeper.kernel.gates.state import Asking, Gate
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.events import GoalCompleted, PeriodBegun, PeriodEnded, PeriodScheduled
from goalkeeper.kernel.parts import ChangedFiles
from goalkeeper.kernel.plans import plan_items
from goalkeeper.kernel.roles.events import DutyChanged, WorkSentBack
from goalkeeper.kernel.roles.judging import call_judges
from goalkeeper.kernel.should_run import period_is_over
from goalkeeper.kernel.todos.agenda import Agenda
from goalkeeper.kernel.todos.commands import unused_id, whole_goal_todo, whole_goal_work
from goalkeeper.kernel.todos.events import TodoClosed, TodoDropped, TodoReopened, TodosAdded
from goalkeeper.kernel.turns.result import PlanDelta
from goalkeeper.kernel.words import listed
from goalkeeper.kernel.workspace.state import LaneState

ON_TIME = timedelta(minutes=10)  # a period that is noticed later than this was missed


class Conclude(Command, frozen=True):
    """Completes the goal, asks for a sign-off, or makes sure that there is a todo to work on."""

    role = "runner"
    remarks: tuple[str, ...] = ()
    untracked: tuple[str, ...] = ()  # the owner's files that the branch lacks, and without which it fails a check
    changed: ChangedFiles = ChangedFiles()

    def decide(self, write: PendingWrite) -> None:
        goal = write.goal
        if goal.is_resting or goal.held_turns() or not all(map(goal.is_current, goal.checks)):
            return
        done = work_is_done(goal)
        if done and owes_review(goal):
            _ask_for_a_last_review(write)
            done = False
        due = judges_due(goal, finished=done)
        call_judges(write, due)
        refused = refused_by_a_judge(goal) if done else []
        if due or refused or not done:
            withdraw_gates(write, [g for g in gates_of(write, "signoff") if g.unanswered], "the work is not done")
        rested = goal.work.checkpoint.tree if done and not (due or refused or goal.awaits_approval) else None
        if goal.spec.capability and rested != goal.course.rested:
            write.emit(WorkRested(rested))
        if refused:
            todo = whole_goal_work(write, "Meet the requirements that the judge finds unmet")
            write.emit(WorkSentBack(todo.id, f"the judge finds {listed(refused)} unmet"))
        elif not done:
            _ensure_a_todo(write)
        elif not due and (goal.finding or not goal.spec.capability) and to_ask(goal) is None:
            self._complete_or_ask(write)

    def _complete_or_ask(self, write: PendingWrite) -> None:
        goal, known = write.goal, standings(write.goal)
        answered = {path for gate in gates_of(write, "untracked") for path in gate.paths}
        if unproven := [name for name, assurance in known.items() if assurance is None]:
            if not any(gate.unanswered for gate in gates_of(write, "signoff")):
                raise_gate(write, "signoff", _signoff_question(goal, unproven), subject=goal.work.checkpoint.tree)
        elif answered.issuperset(self.untracked):
            self._complete(write, known)
        else:
            question = f"{self._lack()} Commit them to the branch? If you say no, the goal closes without them."
            raise_gate(write, "untracked", question, paths=self.untracked)

    def _lack(self) -> str:
        return f"The branch passes the checks only with untracked files of yours: {', '.join(self.untracked)}."

    def _complete(self, write: PendingWrite, known: dict[str, Assurance | None]) -> None:
        goal, tree = write.goal, write.goal.work.checkpoint.tree
        assurance = weakest(filter(None, known.values()))
        withdraw_gates(write, [gate for gate in goal.gates.values() if gate.unanswered], "the work is done")
        for todo in list(goal.open_todos()):
            closed = TodoClosed(todo.id, assurance, (f"tree:{tree}",))
            write.emit(closed if todo.origin == "goal" else TodoDropped(todo.id, "the work is done"))
        remarks = (self._lack(), *self.remarks) if self.untracked else self.remarks
        completed = GoalCompleted(assurance, tree, remarks, known, self.changed)
        write.emit(PeriodEnded(assurance) if goal.period else completed)


class BeginPeriod(Command, frozen=True):
    """The calendar is read outside: `due_at` is the latest time that has come, after `missed` earlier ones."""

    role = "runner"
    due_at: datetime
    next_at: datetime
    missed: int = 0

    def decide(self, write: PendingWrite) -> None:
        goal, period, schedule = write.goal, write.goal.period, write.goal.spec.schedule
        if not (
            period and schedule and goal.lifecycle == "open" and period_is_over(goal) and period.next_at <= write.now
        ):
            return
        if period.running:
            write.emit(PeriodEnded())
        if schedule.missed == "skip" and write.now - self.due_at > ON_TIME:
            write.emit(PeriodScheduled(self.next_at, self.missed + 1))
            return
        for todo in [
            todo for todo in goal.open_todos() if not todo.is_binding and todo.duty != "plan" and todo.id != "goal"
        ]:
            write.emit(TodoDropped(todo.id, "its period is over"))
        write.emit(PeriodBegun(period.number + 1, self.due_at, self.next_at, self.missed))


def work_is_done(goal: Goal) -> bool:
    """All that completion needs, short of a sign-off and of a capability's finding."""
    holding = (
        gate for gate in goal.gates.values() if gate.holds and gate.kind not in ("signoff", "step", "acceptance")
    )
    awaited = not all(map(_is_about_more_turns, holding))
    watching = any(monitor.holds or monitor.standing for monitor in goal.monitors.values())
    left = [todo for todo in goal.todos.values() if not todo.is_settled and todo.duty not in JUDGES]
    owed = any(todo.is_binding or todo.duty or todo.is_from_outside or todo.state == "stale" for todo in left)
    if awaited or watching or owed or any(each.is_unfinished for each in goal.live_drafts):
        return False
    unlanded = any(map(_has_unlanded_work, goal.lanes.values()))
    if not all(map(goal.passes, goal.checks)) or goal.work.regression or unlanded:
        return False
    if goal.has_proof and left:
        return goal.reports.claim in ("complete", None) and not (owes_review(goal) and owes_notes(goal))
    # With no proof, the agent has to have closed every todo by saying so.
    return not left and not _was_turned_down(goal)


def to_ask(goal: Goal) -> Asking | None:
    """What the owner has to be asked about tests: drafts at once, and the rest when it holds something up."""
    if goal.lifecycle != "open":
        return None
    drafts = [each for each in goal.unapproved_drafts if not each.requests]
    drafted = tuple(requirement.digest for each in drafts for requirement in each.unapproved)
    disputes = sum(len(each.disputes) for each in drafts)
    at_rest = not goal.held_turns() and all(map(goal.is_current, goal.checks))
    finished = at_rest and _is_finished(goal)
    known = standings(goal) if finished and not goal.spec.capability else {}
    unproven = [name for name, assurance in known.items() if assurance is None]
    amended = goal.is_amended and (finished or (at_rest and _holds_back_an_action(goal)))
    if not (amended or (finished and drafted) or (unproven and _has_tests_to_show(goal))):
        return Asking(drafted, goal_version=goal.version, disputes=disputes) if drafted else None
    # An approval can take the proof away, if it was amended, so then it has to stand as a sign-off too.
    signs_off = tuple(name for name, assurance in known.items() if assurance in (None, "self-checked"))
    amendments = tuple(verdict.exhibit for verdict in goal.work.verdicts.values() if verdict.exhibit)
    return Asking(drafted, goal.work.checkpoint.tree, signs_off, amendments, goal.version, disputes)


def _is_finished(goal: Goal) -> bool:
    held = owes_review(goal) or judges_due(goal, finished=True) or refused_by_a_judge(goal)
    return work_is_done(goal) and not held


def _holds_back_an_action(goal: Goal) -> bool:
    agenda = Agenda(goal)
    return agenda.is_quiet() and any(todo.is_to_act and agenda.is_due(todo) for todo in agenda.open)


def _has_tests_to_show(goal: Goal) -> bool:
    """Whether the question would show any test. If not, it is a plain sign-off."""
    pairs = ((check, goal.work.verdicts[name]) for name, check in goal.checks.items() if not check.hidden)
    return bool(goal.drafts or plan_items.left(goal)) or any(
        now.left_out or check.aside or (now.tests.passed > check.baseline.tests.passed and not check.retried)
        for check, now in pairs
    )


def is_at_rest(goal: Goal) -> bool:
    """Whether nothing is left to do here, so that the files are ready to go outside."""
    return goal.course.rested == goal.work.checkpoint.tree and not goal.held_turns() and work_is_done(goal)


def _is_about_more_turns(gate: Gate) -> bool:
    delta = gate.direction.delta if gate.direction else None
    return gate.rules.asks_for_turns or (delta is not None and delta == PlanDelta(budget=delta.budget))


def _ask_for_a_last_review(write: PendingWrite) -> None:
    """Calls the reviewer for work that closed no todo, such as what a dropped todo left behind."""
    todo = whole_goal_work(write, "Have the rest of the work reviewed")
    if todo.state != "open":
        write.emit(TodoReopened(todo.id, "there is work that has not been reviewed"))
    write.emit(DutyChanged(todo.id, None if owes_notes(write.goal) else "review"))


def _has_unlanded_work(work: LaneState) -> bool:
    return work.merge is not None and work.checkpoint.tree != work.merge.base


def _was_turned_down(goal: Goal) -> bool:
    signoff = goal.gate_of("signoff")
    return signoff is not None and signoff.state == "rejected" and goal.reports.claim == "progress"


def _signoff_question(goal: Goal, unproven: list[str]) -> str:
    if judged := next(filter(None, (judgement_of(goal, name) for name in unproven)), None):
        ruling = judged.ruling
        why = f"the judge's ruling on {ruling.requirement} is {ruling.verdict}: {ruling.reason[:300].rstrip('.')}"
    elif unfit := [name for name in unproven if name in goal.revision.unconfirmed]:
        why = f"you said that no check fits {listed(unfit)}"
    elif rests_on_ignored_files(goal):
        why = f"only ignored files have changed: {listed(goal.evidence.ignored_changed)}"
    elif not goal.checks:
        why = "the goal has no check"
    elif flaky := [name for check in goal.checks.values() if not check.proof for name in check.unsteady]:
        why = f"{listed(flaky)} can also pass on the tree that the goal began with, and so proves nothing"
    elif not goal.has_proof:
        why = "its checks passed before it began"
    else:
        why = f"no check covers {listed(unproven)}"
    return f"The agent has finished, but {why}. Is the work done?"


def _ensure_a_todo(write: PendingWrite) -> None:
    """Failing checks get a repair todo when nothing else is left to run, or when they hold back an action."""
    goal, agenda = write.goal, Agenda(write.goal)
    if goal.spec.capability and (goal.course.look_at is None or goal.course.failures or _asks_about_a_step(goal)):
        return  # it may bring a todo that says more
    due = [todo for todo in agenda.open if agenda.is_due(todo) and todo.duty not in JUDGES]
    failing = [check for check in goal.checks if not goal.passes(check)]
    if any(todo.action is None for todo in due if todo.duty or not agenda.has_open_children(todo)):
        return
    if failing and (not due or any(map(agenda.awaits_checks, due))):
        title = f"Make the failing checks pass: {listed(failing)}"
    elif goal.work.regression:  # stale todos wait for its end, and may hold back the todo that caused it
        title = "Mend what has regressed"
    elif not due and _was_turned_down(goal):
        title = "Finish what the objective still needs"
    else:
        return
    write.emit(TodosAdded((whole_goal_todo(goal, unused_id("repair", goal.todos), title),)))


def _asks_about_a_step(goal: Goal) -> bool:
    return any(step.state == "asked" for step in goal.course.steps.values())
