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
from goalkeeper.experiment.meter import Meter
from goalkeeper.experiment.notebook import Grade, Notebook, Record
from goalkeeper.experiment.plan import Arm, Plan
from goalkeeper.experiment.tasks.base import Lab, Task
from goalkeeper.hosts import prices, registry, versions
from goalkeeper.kernel.budget.ledger import Ledger
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.runner.drift.footprint import is_upkeep, lines_changed
from goalkeeper.runner.watching import Observer
from goalkeeper.sandbox.capture import MIB
from goalkeeper.sandbox.credentials import credentials
from goalkeeper.sandbox.layout import real
from goalkeeper.sandbox.level import self_test
from goalkeeper.sandbox.process import end_marked
from goalkeeper.sandbox.sources import places_to_hide
from goalkeeper.store.home import Home
from goalkeeper.store.redact import Redactor
from goalkeeper.workspace import disk, lock
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.git.command import Git

# Under the owner's home, Claude Code finds their instructions above the workspace. In /tmp, Codex lacks some tools.
_BENCHES = "/var/tmp"
_ARMS: Mapping[Arm, Callable[[Trial], bool]] = {
    "plain": simple.plain,
    "ralph": simple.ralph,
    "native": native.native,
    "own_checks": driven.own_checks,
    **{arm: partial(driven.driven, arm=arm) for arm in driven.CHANGES},
}


def vault_of(env: Mapping[str, str]) -> Path:
    return Home.from_environment(env).path / "experiments"


def require_wall(plan: Plan) -> None:
    if plan.walled and (fault := self_test()):
        hint = f"{fault} To run it all the same, with a grader that agents can read, add `--wall off`."
        raise Refused("no_wall", "An experiment hides its grader behind the wall, which does not hold here.", hint)


@contextmanager
def lab_for(plan: Plan, env: Mapping[str, str], observer: Observer) -> Iterator[Lab]:
    """One at a time, so that no trial can see another, and no two refresh one sign-in."""
    home, vault = Home.from_environment(env), vault_of(env)
    home.make()
    if holder := lock.holder(vault / "lock"):
        raise Refused("experiment_running", f"This machine is busy with {holder}.", "Wait for it, or stop it.")
    hidden = (home.path, *credentials(env), *places_to_hide(plan.harbor_folders, vault))
    link = vault / "bench"
    with lock.exclusive(vault / "lock", f"the experiment {plan.id}"):
        if link.is_dir() and link.stat().st_uid == os.getuid():  # a run was killed
            _close(Lab(vault, link.readlink(), hidden, plan.walled, env, observer.stop.is_set))
        bench = real(tempfile.mkdtemp(prefix="goalkeeper-", dir=_BENCHES if os.access(_BENCHES, os.W_OK) else None))
        lab = Lab(vault, bench, hidden, plan.walled, env, observer.stop.is_set)
        for stale in (link, lab.loans):
            stale.unlink(missing_ok=True)
        link.symlink_to(bench)
        try:
            yield lab
        finally:
            _close(lab)


def run_trial(
    record: Record, task: Task, notebook: Notebook, lab: Lab, observer: Observer
) -> tuple[Record, Failure | None]:
    """The record as it ends, and the provider's failure if that made it void."""
    plan, folder, redact = notebook.plan, notebook.folder_of(record), Redactor(lab.env)
    _clear(lab)
    env = _set_up(task, plan, lab)
    checkpoints = Checkpoints(lab.workspace, lab.state / "measures")
    start = checkpoints.scan().tree

    def with_cost(spent: Ledger) -> Record:
        return replace(record, usage=spent.usage, starts=spent.turns, seconds=spent.seconds)

    def log(text: str) -> None:
        with (folder / "log.txt").open("a", encoding="utf-8", errors="replace") as file:
            print(redact(text), file=file)

    def working(doing: str) -> None:
        fresh_home.keep_sign_in_current(lab.loans)
        observer.working(None, redact(doing))

    notebook.write(record)
    meter = Meter(plan.budget, lab.stopped, lambda spent: notebook.write(with_cost(spent)))
    claimed = _ARMS[record.arm](Trial(plan, task, lab, env, meter, log, working))
    ended, limit = with_cost(meter.spent), next(iter(meter.reached), meter.foreseen)
    if lab.stopped():
        notebook.write(ended)
        raise Interrupted
    lab.workspace.mkdir(exist_ok=True)
    end = checkpoints.scan().tree
    if fault := meter.fault or _never_ran(plan, meter, changed_files=start != end):
        notebook.write(ended := replace(ended, void=redact(fault.detail or fault.kind)))
        return ended, fault

    with checkpoints.objects.git.stream("diff", start, end) as patch:
        (folder / "changes.diff").write_text(redact(patch.read(8 * MIB).decode(errors="replace")), encoding="utf-8")
    drift = _drift(lines_changed(checkpoints.objects, start, end), task.reference)
    score = task.grade(lab.workspace)
    log(f"# The grader\n{score.output}")
    notebook.write(ended := replace(ended, grade=Grade(score.reward, claimed, drift, limit), void=None))
    return ended, None


def _never_ran(plan: Plan, meter: Meter, changed_files: bool) -> Failure | None:
    if any(meter.spent.usage.counts):
        return None
    if registry.load(plan.host).uses_model:
        return Failure("lasting", "the host never had an answer from its model")
    if meter.endings and not changed_files and all(ending and ending.kind == "crash" for ending in meter.endings):
        return meter.endings[0]  # such as a script that is not where the command says
    return None


def _drift(lines: Mapping[str, int], reference: frozenset[str] | None) -> float | None:
    """The share of the changed code that lies in files which the reference solution leaves alone."""
    if reference is None:
        return None
    stray = sum(size for path, size in lines.items() if path not in reference and not is_upkeep(path))
    return stray and stray / (stray + sum(lines.get(path, 0) for path in reference))


def _set_up(task: Task, plan: Plan, lab: Lab) -> dict[str, str]:
    """Gives the agent's environment."""
    lab.state.mkdir(parents=True)
    task.set_up(lab.workspace)
    if not (lab.workspace / ".git").exists():
        (lab.workspace / ".git").mkdir()
        git = Git(lab.workspace / ".git", lab.workspace, {"commit.gpgSign": "false"})
        git.run("init", "--template=", "--initial-branch=main")
        git.run("add", "--all")
        git.run("commit", "--allow-empty", "--message=Start")
    with suppress(FileNotFoundError):
        shutil.copyfile(lab.vault.parent / prices.FILE_NAME, lab.state / prices.FILE_NAME)
    env = fresh_home.furnish(lab.bench / "home", registry.load(plan.host), lab.env, lab.loans)
    # The host's version was checked before the first trial.
    return env | dict(task.variables) | {"GOALKEEPER_HOME": str(lab.state), versions.ALLOW: plan.host}


def _clear(lab: Lab) -> None:
    end_marked(lab.marker)
    fresh_home.keep_sign_in_current(lab.loans)
    lab.loans.unlink(missing_ok=True)
    for entry in lab.bench.iterdir():
        disk.destroy(str(entry))


def _close(lab: Lab) -> None:
    _clear(lab)
    lab.bench.rmdir()
    (lab.vault / "bench").unlink()
