"""`goalkeeper experiment`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from goalkeeper import extras
from goalkeeper.cli.output import Line, Styled, table
from goalkeeper.cli.verb import Verb, parsed_by
from goalkeeper.errors import BadInput, NeedsOwner, NothingToDo
from goalkeeper.goalfile import units
from goalkeeper.views.words import counted

if TYPE_CHECKING:  # building the parser must work without the extra
    from goalkeeper.experiment.records import TrialRecord, TrialRecords
    from goalkeeper.experiment.report.results import Results
    from goalkeeper.experiment.tasks.history import Choice


class _OfPlan(Verb):
    of_goal = False
    narrates = True
    stand_in_host: str | None = None
    choice: Choice | None = None  # of commits, once `trials` has read a plan with a history

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "plan", nargs="?", type=Path, help="a plan file or an experiment's id (default: the usual plan)"
        )
        parser.add_argument("--wall", choices=("required", "off"), help="off lets agents read the grader")
        parser.add_argument("--history", type=Path, metavar="DIR", help="make tasks of this repository's commits")
        parser.add_argument("--commits", type=parsed_by(units.count), metavar="N", help="how many (default: 20)")

    def trials(self, *, choose_anew: bool = False) -> TrialRecords:
        if not all(map(find_spec, ("jinja2", "matplotlib", "pip", "scipy"))):
            raise extras.missing("experiment", "An experiment")
        from goalkeeper.experiment import one_trial, plan_file, records
        from goalkeeper.experiment.report import wording
        from goalkeeper.experiment.tasks import history

        args, folder = self.args, one_trial.experiments_folder(os.environ)
        if args.plan and records.ID.fullmatch(str(args.plan)) and not args.plan.is_file():
            if any((args.host, args.model, args.usd, args.tokens, args.wall, args.history, args.commits)):
                hint = "Leave the flags out, or give the plan's file for a new experiment."
                raise BadInput("bad_plan", f"The plan of the experiment {args.plan} is fixed.", hint)
            return records.TrialRecords.begun(folder, str(args.plan))
        flags = {
            "": {"wall": args.wall},
            "host": {"name": args.host or self.stand_in_host, "model": args.model},
            "budget": {"usd": args.usd, "tokens": args.tokens},
            "history": {"path": args.history and str(args.history.absolute()), "commits": args.commits},
        }
        plan = plan_file.read_plan(args.plan, flags)
        if plan.history:
            self.choice = history.choose(plan, plan.history, os.environ, self.observer, choose_anew)
            self.observer.notice("\n".join(wording.chosen(self.choice, plan.history.commits)))
            plan = self.choice.applied_to(plan)
        return records.TrialRecords(folder, plan)


class ShowTasks(_OfPlan):
    """List an experiment's tasks, or try them out."""

    stand_in_host = "codex"  # a plan needs a host; none is started

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().arguments(parser)
        parser.add_argument("--check", action="store_true", help="make each, and try it untouched and solved")
        parser.set_defaults(host=None, model=None, usd=None, tokens=None)

    def execute(self) -> int:
        plan = self.trials(choose_anew=self.args.check).plan
        from goalkeeper.experiment import one_trial, running

        taken, left_out = (self.choice.taken, self.choice.left_out) if self.choice else ([], [])
        seen = {commit.name: evidence for commit, evidence in taken}
        if self.args.check:
            one_trial.require_wall(plan)
            untried = replace(plan, tasks=tuple(task for task in plan.tasks if task.name not in seen))
            with one_trial.lab_for(plan, os.environ, self.observer) as lab:
                seen |= {name: task.evidence for name, task in running.made_tasks(untried, lab, self.observer)}
        rows = [*((task, None) for task in plan.tasks), *left_out]
        self.show(
            [{"task": t.name, "origin": t.origin, "evidence": seen.get(t.name), "left_out": why} for t, why in rows],
            table([t.name, t.origin, f"left out: {why}" if why else seen.get(t.name, "")] for t, why in rows),
        )
        return 0


class ReportExperiment(_OfPlan):
    """Write an experiment's report again."""

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().arguments(parser)
        parser.add_argument("--host", metavar="NAME", help="the agent that every arm runs")
        parser.add_argument("--model", metavar="NAME", help="default: the host's own")
        parser.add_argument("--usd", type=parsed_by(units.dollars), metavar="X", help="for each trial")
        parser.add_argument("--tokens", type=parsed_by(units.count), metavar="N", help="for each trial")
        parser.add_argument("--out", type=Path, metavar="DIR", help="for the report (default: ./experiment-ID)")

    def execute(self) -> int:
        trials = self.trials()
        if not trials.records():
            hint = (
                "A changed plan is a new experiment, so give the id, or the file and flags, that `experiment run` had."
            )
            raise BadInput("no_experiment", f"No trial of the experiment {trials.plan.id} has been run.", hint)
        self.report(trials)
        return 0

    def report(self, trials: TrialRecords) -> Results:
        from goalkeeper.experiment.report import page, results

        found = results.results_of(trials.plan, trials.records())
        # The current folder is likely to be in the history's repository, which is never written.
        usual = trials.folder if trials.plan.history else Path(f"experiment-{found.experiment}")
        path = page.write_report(found, self.args.out or usual)
        self.show(found, [*_summary(found), "", f"Report: {path}", f"Logs and diffs: {trials.folder}"])
        return found


class RunExperiment(ReportExperiment):
    """Compare ways to run an agent, on the same tasks at the same budget."""

    @classmethod
    def arguments(cls, parser: argparse.ArgumentParser) -> None:
        super().arguments(parser)
        parser.add_argument(
            "--difference",
            type=parsed_by(_points),
            default=0.2,
            metavar="POINTS",
            help="say how many tasks it takes to find this difference in a rate (default: 20)",
        )
        parser.add_argument("--dry-run", action="store_true", help="only show what the plan can cost and can find")
        parser.add_argument("--yes", action="store_true", help="agree to the greatest cost without being asked")

    def execute(self) -> int:
        trials = self.trials()
        from goalkeeper.experiment import running
        from goalkeeper.experiment.report import power, wording

        plan, slots = trials.plan, trials.still_to_run()
        reach = power.reach_of(plan, self.args.difference)
        offer, most = list(wording.offer(trials, len(slots), reach)), plan.greatest_cost(len(slots))
        if self.args.dry_run:
            cost = {"usd": most.usd, "tokens": most.tokens, "seconds": most.time_s}
            order = [slot._asdict() for slot in slots]
            self.show(
                {"experiment": plan.id, "plan": plan, "greatest_cost": cost, "power": reach, "order": order}, offer
            )
            return 0
        if slots:
            running.require_runnable(plan, os.environ, self.observer)
            self.observer.notice("\n".join(offer))
            if not (self.args.yes or self.observer.consents("Start?")):
                message = f"Nothing was started. It could cost {wording.limits(most)}."
                raise NeedsOwner("no_consent", message, "To agree to that, add `--yes`.")
            numbers = count(1)

            def tell(record: TrialRecord) -> None:
                self.observer.notice(f"{next(numbers)}/{len(slots)} {wording.outcome(record)}")

            running.run_trials(trials, os.environ, self.observer, tell)
        if left := self.report(trials).trials_left:
            self.observer.notice(f"The same command runs the {counted(left, 'trial')} that the provider failed.")
        return NothingToDo.exit_code if left else 0


def _points(value: object) -> float:
    with suppress(ValueError):
        if 1 <= (points := units.number(str(value).removesuffix("%"))) <= 100:
            return points / 100
    raise ValueError("a number of points from 1 to 100, such as 20")


def _summary(results: Results) -> Iterator[Line]:
    from goalkeeper.experiment.report import wording

    unit = results.cost_unit
    levels = (
        [arm, *(wording.amount(found.value, metric, unit) for metric, found in estimates.items())]
        for arm, estimates in results.arms.items()
    )
    heading, *rows = wording.headline(results)
    yield from (*table([[Styled(title, "bold") for title in heading], *rows]), "")
    titles = [Styled(title, "bold") for title, _ in wording.METRICS.values()]
    yield from (*table([["", *titles], *levels], numbers_from=1), "")
    yield from wording.findings(results)
    yield from (Styled(caution, "yellow") for caution in wording.cautions(results))
    yield f"Spent in all: {wording.cost(results.spent)}."
