"""What every arm is handed: the same task, workspace, environment, wall and budget."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from goalkeeper.experiment.plan import ExperimentPlan
from goalkeeper.experiment.tasks.base import ExperimentTask, Lab
from goalkeeper.experiment.trial_budget import TrialBudget
from goalkeeper.hosts import registry
from goalkeeper.hosts.base import Assignment, Ending, Host, Progress
from goalkeeper.hosts.drive import drive, readable
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.sandbox.capture import Capture
from goalkeeper.sandbox.confinement import Confinement
from goalkeeper.workspace.attempts import AttemptFolder


class Trial(NamedTuple):
    plan: ExperimentPlan
    task: ExperimentTask
    lab: Lab
    env: Mapping[str, str]
    budget: TrialBudget
    log: Callable[[str], None]
    working: Callable[[str], None]  # is told what the agent is doing, about ten times a second

    def start_host(self, prompt: str, host: Host | None = None) -> Ending:
        """Run the host in a new session, with nothing of Goalkeeper's but the wall and the hooks that wait for the
        meter.
        """
        plan, lab, budget = self.plan, self.lab, self.budget
        host, number = host or registry.load(plan.host), budget.spent.turns + 1
        folder = AttemptFolder(lab.state, "trial", number)
        folder.prepare()
        confinement = Confinement(lab.workspace, lab.state, self.env, (), (), hidden=map(str, lab.hidden))
        wall = confinement.for_turn(folder.tmp, folder.exchange)
        assignment = Assignment(
            goal="trial",
            todo="trial",
            turn=number,
            attempt=1,
            kind="work",
            prompt=prompt,
            workspace=lab.workspace,
            exchange=folder.exchange,
            marker=confinement.marker,
            started_at=datetime.now(UTC),
            env=confinement.env,
            level="enforced" if plan.walled else "off",
            model=plan.model,
            command=plan.command,
            usd_left=budget.left.usd,
            withheld=confinement.access.withheld,
        )

        def watch(progress: Progress) -> Failure | None:
            budget.read(progress.usage, starts=1)
            self.working(progress.doing)
            return None if budget.may_go_on else Failure("budget", "the trial is over")

        budget.begin_run()
        with Capture() as output:
            ending = drive(host, assignment, wall if plan.walled else None, output, watch)
        self.log(f"# Start {number}\n{readable(host, output.text())}{ending.failure.detail if ending.failure else ''}")
        budget.note(ending.failure)
        return ending
