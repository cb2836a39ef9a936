"""Running the trials that a plan still lacks, in its order."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from importlib.metadata import version

from goalkeeper.errors import Interrupted, NeedsOwner
from goalkeeper.experiment import one_trial
from goalkeeper.experiment.plan import Commit, ExperimentPlan, HarborFolder, Upgrade
from goalkeeper.experiment.records import TrialRecord, TrialRecords
from goalkeeper.experiment.tasks.base import ExperimentTask, Lab
from goalkeeper.experiment.tasks.commit import CommitTask
from goalkeeper.experiment.tasks.harbor import HarborTask
from goalkeeper.experiment.tasks.upgrade import UpgradeTask
from goalkeeper.hosts import registry
from goalkeeper.kernel.budget.ledger import Ledger, limits_reached
from goalkeeper.kernel.spec import GoalSpec, HostSpec
from goalkeeper.runner import readiness
from goalkeeper.runner.observer import Observer

OVERLOADS_IN_A_ROW = 3


def require_runnable(plan: ExperimentPlan, env: Mapping[str, str], observer: Observer) -> None:
    for host in plan.hosts:
        spec = GoalSpec("", host=HostSpec(host, plan.command), budget=plan.budget)
        readiness.with_host(spec, env, one_trial.experiments_folder(env), observer)
    one_trial.require_wall(plan)


def made_tasks(plan: ExperimentPlan, lab: Lab, observer: Observer) -> Iterator[tuple[str, ExperimentTask]]:
    for spec in plan.tasks:
        observer.working(None, f"making and trying the task {spec.name}")
        match spec:
            case Upgrade():
                yield spec.name, UpgradeTask(spec, plan.withheld, lab)
            case HarborFolder():
                yield spec.name, HarborTask(spec, lab)
            case Commit() if plan.history:
                yield spec.name, CommitTask(spec, plan.history, lab)


def run_trials(
    kept: TrialRecords, env: Mapping[str, str], observer: Observer, tell: Callable[[TrialRecord], None]
) -> None:
    """Starts each trial at most once, and none after the cost which was shown has been spent."""
    plan = kept.plan
    with one_trial.lab_for(plan, env, observer) as lab:
        tasks = dict(made_tasks(plan, lab, observer))  # all of them, before anything is spent
        kept.open()
        hosts = (f"{host} {registry.load(host).version(env) or 'host'}" for host in plan.hosts)
        software = ", ".join([f"goalkeeper {version('goalkeeper')}", *hosts])
        attempts, overloads = Counter({record.slot: record.attempt for record in kept.records()}), 0
        slots, spent = kept.still_to_run(), Ledger()
        agreed = plan.greatest_cost(len(slots))
        for slot in slots:
            if limits_reached(agreed, spent):
                message = "The trials went so far past their limits that the agreed cost is spent."
                raise NeedsOwner("cost_reached", message, "The same command shows what the rest can cost, and goes on.")
            begun = TrialRecord(*slot, attempts[slot] + 1, datetime.now(UTC), software)
            try:
                record, fault = one_trial.run_trial(begun, tasks[slot.task], kept, lab, observer)
            except Interrupted:
                raise Interrupted("Stopped. Graded trials are kept, and the one under way is void.") from None
            spent += Ledger(usage=record.usage)
            tell(record)
            overloads = overloads + 1 if fault else 0
            if fault and (fault.kind != "overloaded" or overloads >= OVERLOADS_IN_A_ROW):
                hint = f"See {kept.folder_of(record) / 'log.txt'}. Once that is mended, the same command goes on."
                raise NeedsOwner("host_failed", f"The host failed: {str(record.void).rstrip('.')}.", hint)
