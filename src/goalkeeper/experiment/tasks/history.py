"""Choosing the commits of a repository that can be tasks, newest first."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from goalkeeper.errors import BadInput
from goalkeeper.experiment import one_trial
from goalkeeper.experiment.plan import Commit, ExperimentPlan, History
from goalkeeper.experiment.tasks.base import Lab, UnfitTask, last_lines
from goalkeeper.experiment.tasks.commit import CommitTask, TestBench, change_of
from goalkeeper.kernel.base import Value
from goalkeeper.kernel.spec import CheckSpec, GoalSpec
from goalkeeper.runner.declaring import found_check
from goalkeeper.runner.observer import Observer
from goalkeeper.store.codec import digest
from goalkeeper.verify.command import Execution
from goalkeeper.verify.finding.folder import Folder
from goalkeeper.whole_files import write_whole

MOST_COMMITS = 5000
UNFIT_IN_A_ROW = 20  # by then the history is likely older than the dependencies that are installed
_SUBJECT_CHARACTERS = 60


class Choice(Value, frozen=True):
    check: str
    taken: list[tuple[Commit, str]] = []  # each with what was seen
    left_out: list[tuple[Commit, str]] = []  # each with the reason

    def applied_to(self, plan: ExperimentPlan) -> ExperimentPlan:
        history = plan.history and replace(plan.history, check=self.check)
        return replace(plan, tasks=(*plan.tasks, *(commit for commit, _ in self.taken)), history=history)


def choose(plan: ExperimentPlan, history: History, env: Mapping[str, str], observer: Observer, anew: bool) -> Choice:
    """The choice is kept, since it takes many runs of the tests, and since the experiment's id depends on it."""
    file = one_trial.experiments_folder(env) / "tasks" / f"{digest(msgspec.json.encode(history))[:16]}.json"
    if not anew:
        with suppress(FileNotFoundError, ValueError):
            return msgspec.json.decode(file.read_bytes(), type=Choice)
    one_trial.require_wall(plan)
    with one_trial.lab_for(plan, env, observer) as lab:
        check = history.check or _test_command(history, lab, observer)
        choice = _try_commits(replace(history, check=check), lab, observer)
    file.parent.mkdir(exist_ok=True)
    write_whole(file, msgspec.json.encode(choice))
    return choice


def _test_command(history: History, lab: Lab, observer: Observer) -> str:
    """Find the command as `goalkeeper run` does, but on a copy of the newest commit."""
    bench, said = TestBench(history, lab), list[str]()
    objects = bench.repository.objects
    with lab.scratch() as copy:

        def run(check: CheckSpec) -> Execution:
            observer.working(None, f"trying: {check.run}")
            said.append((execution := bench.run(check.run, copy)).output)
            return execution

        if failure := bench.set_up(copy, (objects, objects.files(history.until))):
            raise BadInput("bad_plan", f"The plan's setup fails.{last_lines(failure.output)}", "Mend it.")
        here = copy / Path(history.path).relative_to(bench.repository.root)
        folder = Folder(copy, here, lab.env.get("PATH", ""))
        found = found_check.choose(GoalSpec(""), CheckSpec("tests", ""), folder, run, Observer())
    if found and (found[1].having("passed") or not found[1].has_failed):
        return found[0].run
    problem = (
        f"No test command was found that passes a test in a copy of {history.path}.{last_lines(''.join(said[:1]))}"
    )
    hint = (
        "Under [history] in a plan file, give it as `check`, or give a `setup` that makes the ignored files it needs."
    )
    raise BadInput("no_check", problem, hint)


def _try_commits(history: History, lab: Lab, observer: Observer) -> Choice:
    repository = TestBench(history, lab).repository
    choice, unfit_in_a_row, said = Choice(history.check or "", [], []), 0, ""
    options = ("--no-show-signature", "--encoding=UTF-8", "--format=%H %s", f"--max-count={MOST_COMMITS}")
    for line in repository.git.run("log", *options, history.until, "--").splitlines():
        sha, _, subject = line.decode(errors="replace").partition(" ")
        commit = Commit(sha, "".join(filter(str.isprintable, subject))[:_SUBJECT_CHARACTERS])
        try:
            if sha.startswith(history.skip):
                raise UnfitTask(commit.name, "the plan skips it")
            change_of(repository.objects, commit)
            unfit_in_a_row += 1
            observer.working(None, f"{len(choice.taken)} of {history.commits} tasks found; trying {commit.name}")
            choice.taken.append((commit, CommitTask(commit, history, lab).evidence))
            unfit_in_a_row = 0
        except UnfitTask as error:
            choice.left_out.append((commit, error.why))
            said = said or (error.message if unfit_in_a_row else "")
        if len(choice.taken) == history.commits or unfit_in_a_row == UNFIT_IN_A_ROW:
            break
    if not choice.taken:
        why = said or "None of them changes both source and tests."
        hint = (
            "A task needs tests that fail on the parent and pass on the commit. See `check` and `setup` in [history]."
        )
        raise BadInput("no_tasks", f"No commit of {history.path} can be a task. {why}", hint)
    return choice
