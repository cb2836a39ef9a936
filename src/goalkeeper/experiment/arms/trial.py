"""What every arm is handed: the same task, workspace, environment, wall and meter."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from goalkeeper.experiment.meter import Meter
from goalkeeper.experiment.plan import Plan
from goalkeeper.experiment.tasks.base import Lab, Task
from goalkeeper.hosts import registry
from goalkeeper.hosts.base import Assignment, Ending, Host, Progress
from goalkeeper.hosts.drive import drive, readable
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.sandbox.capture import Capture
from goalkeeper.sandbox.confinement import Confinement
from goalkeeper.workspace.attempts import AttemptFolder


class Trial(NamedTuple):
    plan: Plan
    task: Task
    lab: Lab
    env: Mapping[str, str]
    meter: Meter
    log: Callable[[str], None]
    working: Callable[[str], None]  # is told what the agent is doing, about ten times a second

    def start_host(self, prompt: str, host: Host | None = None) -> Ending:
        """In a new session, with nothing of Goalkeeper's but the wall and the hooks that wait for the meter."""
        plan, lab, meter = self.plan, self.lab, self.meter
        host, number = host or registry.load(plan.host), meter.spent.turns + 1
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
            usd_left=meter.left.usd,
            withheld=confinement.access.withheld,
        )

        def watch(progress: Progress) -> Failure | None:
            meter.read(progress.usage, starts=1)
            self.working(progress.doing)
            return None if meter.may_go_on else Failure("budget", "the trial is over")

        meter.begin_leg()
        with Capture() as output:
            ending = drive(host, assignment, wall if plan.walled else None, output, watch)
        self.log(f"# Start {number}\n{readable(host, output.text())}{ending.failure.detail if ending.failure else ''}")
        meter.note(ending.failure)
        return ending
