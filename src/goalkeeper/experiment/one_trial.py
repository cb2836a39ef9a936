"""One trial from start to grade, in a folder that is emptied before and after."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from goalkeeper.errors import Interrupted, Refused
from goalkeeper.experiment import fresh_home
from goalkeeper.experiment.arms import driven, native, simple
from goalkeeper.experiment.arms.trial import Trial
from goalkeeper.experiment.plan import Arm, ExperimentPlan
from goalkeeper.experiment.records import Grade, TrialRecord, TrialRecords
from goalkeeper.experiment.tasks.base import ExperimentTask, Lab, start_repository
from goalkeeper.experiment.tasks.source_repository import places_with_answers, repository_around
from goalkeeper.experiment.trial_budget import TrialBudget
from goalkeeper.hosts import prices, registry, versions
from goalkeeper.kernel.budget.ledger import Ledger
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.runner.drift.footprint import is_upkeep, lines_changed
from goalkeeper.runner.observer import Observer
from goalkeeper.sandbox.capture import MIB
from goalkeeper.sandbox.credentials import credentials
from goalkeeper.sandbox.hidden_sources import places_to_hide
from goalkeeper.sandbox.level import self_test
from goalkeeper.sandbox.places import real
from goalkeeper.sandbox.process import end_marked
from goalkeeper.store.home import Home
from goalkeeper.store.redact import Redactor
from goalkeeper.workspace import disk, lock
from goalkeeper.workspace.checkpoints import Checkpoints

# Under the owner's home, Claude Code finds their instructions above the workspace. In /tmp, Codex lacks some tools.
_TRIAL_FOLDERS = "/var/tmp"
_ARMS: Mapping[Arm, Callable[[Trial], bool]] = {
    "plain": simple.plain,
    "ralph": simple.ralph,
    "native": native.native,
    "own_checks": driven.own_checks,
    **{arm: partial(driven.driven, arm=arm) for arm in driven.CHANGES},
}


def experiments_folder(env: Mapping[str, str]) -> Path:
    return Home.from_environment(env).path / "experiments"


def require_wall(plan: ExperimentPlan) -> None:
    if plan.walled and (fault := self_test()):
        hint = f"{fault} To run it all the same, with a grader that agents can read, add `--wall off`."
        raise Refused("no_wall", "An experiment hides its grader behind the wall, which does not hold here.", hint)


@contextmanager
def lab_for(plan: ExperimentPlan, env: Mapping[str, str], observer: Observer) -> Iterator[Lab]:
    """Give the place to run trials, to one experiment at a time, so that no two see each other or share a sign-in."""
    home, private_folder = Home.from_environment(env), experiments_folder(env)
    home.make()
    if holder := lock.holder(private_folder / "lock"):
        raise Refused("experiment_running", f"This machine is busy with {holder}.", "Wait for it, or stop it.")
    hidden = (home.path, *credentials(env), *places_to_hide(plan.harbor_folders, private_folder))
    if plan.history:
        hidden += tuple(dict.fromkeys(places_with_answers(repository_around(Path(plan.history.path)))))
    link = private_folder / "bench"
    with lock.exclusive(private_folder / "lock", f"the experiment {plan.id}"):
        if link.is_dir() and link.stat().st_uid == os.getuid():  # a run was killed
            _close(Lab(private_folder, link.readlink(), hidden, plan.walled, env, observer.stop.is_set))
        folder = real(
            tempfile.mkdtemp(prefix="goalkeeper-", dir=_TRIAL_FOLDERS if os.access(_TRIAL_FOLDERS, os.W_OK) else None)
        )
        lab = Lab(private_folder, folder, hidden, plan.walled, env, observer.stop.is_set)
        for stale in (link, lab.loans):
            stale.unlink(missing_ok=True)
        link.symlink_to(folder)
        try:
            yield lab
        finally:
            _close(lab)


def run_trial(
    record: TrialRecord, task: ExperimentTask, kept: TrialRecords, lab: Lab, observer: Observer
) -> tuple[TrialRecord, Failure | None]:
    """Run and grade a trial. Returns its record, and the provider's failure if that made it void."""
    plan, folder, redact = kept.plan, kept.folder_of(record), Redactor(lab.env)
    _clear(lab)
    env = _set_up(task, plan, lab)
    checkpoints = Checkpoints(lab.workspace, lab.state / "measures")
    start = checkpoints.scan().tree

    def with_cost(spent: Ledger) -> TrialRecord:
        return replace(record, usage=spent.usage, starts=spent.turns, seconds=spent.seconds)

    def log(text: str) -> None:
        with (folder / "log.txt").open("a", encoding="utf-8", errors="replace") as file:
            print(redact(text), file=file)

    def working(doing: str) -> None:
        fresh_home.keep_sign_in_current(lab.loans)
        observer.working(None, redact(doing))

    kept.write(record)
    budget = TrialBudget(plan.budget, lab.stopped, lambda spent: kept.write(with_cost(spent)))
    claimed = _ARMS[record.arm](Trial(plan, task, lab, env, budget, log, working))
    ended, limit = with_cost(budget.spent), next(iter(budget.reached), budget.foreseen)
    if lab.stopped():
        kept.write(ended)
        raise Interrupted
    lab.workspace.mkdir(exist_ok=True)
    end = checkpoints.scan().tree
    if fault := budget.fault or _never_ran(plan, budget, changed_files=start != end):
        kept.write(ended := replace(ended, void=redact(fault.detail or fault.kind)))
        return ended, fault

    with checkpoints.objects.git.stream("diff", start, end) as patch:
        (folder / "changes.diff").write_text(redact(patch.read(8 * MIB).decode(errors="replace")), encoding="utf-8")
    drift = _drift(lines_changed(checkpoints.objects, start, end), task.reference)
    score = task.grade(lab.workspace)
    log(f"# The grader\n{score.output}")
    kept.write(ended := replace(ended, grade=Grade(score.reward, claimed, drift, limit), void=None))
    return ended, None


def _never_ran(plan: ExperimentPlan, budget: TrialBudget, changed_files: bool) -> Failure | None:
    if any(budget.spent.usage.counts):
        return None
    if registry.load(plan.host).uses_model:
        return Failure("lasting", "the host never had an answer from its model")
    if budget.endings and not changed_files and all(ending and ending.kind == "crash" for ending in budget.endings):
        return budget.endings[0]  # such as a script that is not where the command says
    return None


def _drift(lines: Mapping[str, int], reference: frozenset[str] | None) -> float | None:
    """The share of the changed code that lies in files which the reference solution leaves alone."""
    if reference is None:
        return None
    stray = sum(size for path, size in lines.items() if path not in reference and not is_upkeep(path))
    return stray and stray / (stray + sum(lines.get(path, 0) for path in reference))


def _set_up(task: ExperimentTask, plan: ExperimentPlan, lab: Lab) -> dict[str, str]:
    """Lay out the task and a fresh home, and return the agent's environment."""
    lab.state.mkdir(parents=True)
    task.set_up(lab.workspace)
    if not (lab.workspace / ".git").exists():
        start_repository(lab.workspace)
    with suppress(FileNotFoundError):
        shutil.copyfile(lab.private_folder.parent / prices.FILE_NAME, lab.state / prices.FILE_NAME)
    env = fresh_home.furnish(lab.trial_folder / "home", list(map(registry.load, plan.hosts)), lab.env, lab.loans)
    # The hosts' versions were checked before the first trial.
    return env | dict(task.variables) | {"GOALKEEPER_HOME": str(lab.state), versions.ALLOW: ",".join(plan.hosts)}


def _clear(lab: Lab) -> None:
    end_marked(lab.marker)
    fresh_home.keep_sign_in_current(lab.loans)
    lab.loans.unlink(missing_ok=True)
    for entry in lab.trial_folder.iterdir():
        disk.destroy(str(entry))


def _close(lab: Lab) -> None:
    _clear(lab)
    lab.trial_folder.rmdir()
    (lab.private_folder / "bench").unlink()
