"""Goalkeeper itself, as it comes and with one mechanism changed."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress

from msgspec.structs import replace

from goalkeeper.api.project import Project
from goalkeeper.errors import BadInput, GoalkeeperError
from goalkeeper.experiment.arms.trial import Trial
from goalkeeper.experiment.plan import Arm, ExperimentPlan
from goalkeeper.experiment.trial_budget import MOST_STARTS, TrialBudget
from goalkeeper.kernel.command import Command
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.gates.commands import AnswerGate
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec, GoalSpec, HostSpec, SessionRule, Thresholds
from goalkeeper.kernel.turns.events import AttemptEnded
from goalkeeper.runner.observer import Observer
from goalkeeper.views.narration import narrate
from goalkeeper.views.todos import GateView
from goalkeeper.workspace.git.commits import repository_of

DRAFT = ".acceptance/check.sh"
OWN_TIME = 0.9  # its own limit is this share of the time, so that its last check and rollback precede the hard stop
CHANGES: Mapping[Arm, Callable[[GoalSpec, ExperimentPlan], GoalSpec]] = {
    "goalkeeper": lambda spec, _: spec,
    "fresh_sessions": lambda spec, _: replace(spec, session=SessionRule(compactions=0)),
    "no_replan": lambda spec, _: replace(spec, stall=Thresholds(MOST_STARTS + 1, MOST_STARTS + 1)),
    "no_rollback": lambda spec, _: replace(spec, stall=Thresholds(rollback=False)),
    "draft": lambda spec, plan: replace(spec, drafter=plan.drafter),
    "no_draft": lambda spec, _: replace(spec, draft=False),
    "race": lambda spec, plan: replace(spec, race=plan.race or spec.race),
    "escalate": lambda spec, plan: replace(
        spec, host=replace(spec.host.named(plan.escalation[0]), escalate=plan.escalation[1:])
    ),
}
_DRAFTING = """\
{objective}

Do not work on the task yet. First write its acceptance check: a shell script, {draft}, that runs from here, \
fails now, and exits with 0 only once the task is done. Keep what it needs beside it. It cannot be changed later."""


def driven(trial: Trial, arm: Arm) -> bool:
    task = trial.task
    checks = (CheckSpec("tests", task.check, task.protect, found=not task.check_is_proof),) if task.check else ()
    spec = replace(_goal(trial), checks=checks, judged_by="checks" if checks else "inspector")
    return _drive(trial, CHANGES[arm](spec, trial.plan))


def own_checks(trial: Trial) -> bool:
    """The executor drafts the acceptance, from the same budget. If it drafts none that can be used, its word counts."""
    trial.start_host(_DRAFTING.format(objective=trial.task.objective, draft=DRAFT))
    spec = replace(_goal(trial), judged_by="agent")
    if (trial.lab.workspace / DRAFT).is_file():
        with suppress(BadInput):
            return _drive(trial, replace(spec, checks=(CheckSpec("own", f"sh {DRAFT}", ("/.acceptance/",)),)))
    return _drive(trial, spec)


def _goal(trial: Trial) -> GoalSpec:
    plan = trial.plan
    host = HostSpec(plan.host, plan.command, plan.model, hidden=tuple(map(str, trial.lab.hidden)))
    return GoalSpec(trial.task.objective, "trial", wall="required" if plan.walled else "off", host=host)


def _drive(trial: Trial, spec: GoalSpec) -> bool:
    budget, left = trial.budget, trial.budget.left
    if not budget.may_start:
        return False
    spec = replace(
        spec,
        host=replace(spec.host, turn_timeout_s=left.time_s or 0),
        budget=replace(left, time_s=(left.time_s or 0) * OWN_TIME),
    )
    budget.begin_run()
    starts_before = budget.spent.turns
    owner = _Absentee(trial, approves_tests=bool(spec.drafter) or not trial.task.check_is_proof)
    with Project(trial.lab.workspace, env=trial.env, observer=owner) as project:
        try:
            state = project.run(spec).state
        except GoalkeeperError as error:
            if budget.spent.turns == starts_before and not budget.is_over:
                raise
            trial.log(f"error: {error}")  # once it has begun, its own failures count against it
            return False
        finally:
            if owner.branch:  # the grader looks at the checkout
                repository_of(trial.lab.workspace).git.run("reset", "--hard", owner.branch, "--")
        for number in range(1, budget.spent.turns - starts_before + 1):
            with suppress(BadInput):  # a turn may have taken several starts
                attempts = project.goal().turn(number).attempts
                trial.log(f"# Turn {number}\n" + "".join(attempt.log for attempt in attempts))
    budget.foreseen = "time" if state == "out_of_budget" else None
    return state == "complete"


class _HardStop(threading.Event):
    """At a limit on tokens or dollars its own brake acts on the same reading, and it may then still run its checks."""

    def __init__(self, budget: TrialBudget) -> None:
        super().__init__()
        self._budget = budget

    def is_set(self) -> bool:
        return self._budget.is_over


class _Absentee(Observer):
    """The owner, who gives no help and says only "go on" when the work has stalled or drifted.

    A goal that has to bring its own tests cannot finish unless they are approved, so those are approved unread.
    """

    def __init__(self, trial: Trial, approves_tests: bool) -> None:
        self.stop = _HardStop(trial.budget)
        self.branch: str | None = None
        self._trial = trial
        self._approved = ("stall", "drift", *(("acceptance", "signoff", "draft") if approves_tests else ()))
        self._lock = threading.Lock()  # the attempts of a race report from their own threads

    def recorded(self, event: Event, goal: Goal) -> None:
        with self._lock:
            self.branch = goal.branch
            self._trial.budget.read(goal.spent.usage, goal.spent.turns)
            if isinstance(event, AttemptEnded):
                self._trial.budget.note(event.ending.failure)
            for line in narrate(event):
                self._trial.log(line)

    def working(self, goal: Goal | None, doing: str, lane: str = "") -> None:
        with self._lock:
            self._trial.working(doing)

    def answers(self, gate: GateView) -> Command | None:
        return AnswerGate(gate.id, approve=True) if gate.kind in self._approved else None
