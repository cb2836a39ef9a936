"""An owner whose repository is on the stand-in, and a clock on which other people act."""

import os
from datetime import timedelta
from pathlib import Path

from goalkeeper import Project
from goalkeeper.runner.observer import Observer
from support import forked
from support.owner import UNITTEST, FakeClock


class Oversleeper(FakeClock):
    """It wakes later than asked, as a laptop may, and ever more so. That spares a test most of the idle looks."""

    longest_s = 6 * 3600
    hub = None
    began = end = None

    def sleep(self, seconds):
        if self.end and not (self.hub and self.hub.is_lagging):  # a lag is counted in reads, and patience in minutes
            asleep_s = min(61 + 2 * (self.time - self.began).total_seconds(), self.longest_s)
            seconds = max(seconds, min(asleep_s, (self.end - self.time).total_seconds()))
        super().sleep(seconds)

    def until(self, end):
        self.began, self.end = self.time, end


class ProjectOnGitHub:
    def __init__(self, owner, hub):
        self.owner, self.hub, self.repo = owner, hub, hub.repo()
        owner.env |= hub.env
        owner.git("remote", "add", "origin", self.repo.clone_url)
        owner.git("push", "-q", "origin", "main")
        self.clock = Oversleeper()
        hub.now, self.clock.hub = self.clock.now, hub

    def start(self, *words, agent, code=5, flags=()):
        """From the command line, as far as it gets without waiting."""
        command = self.owner.agent(otherwise=agent)
        usual = ("--check", UNITTEST, "--command", command, "--once", "--every", "1h")
        return self.owner.json(*words, *usual, *flags, code=code)

    def wait(self, until=lambda: False, **longest):
        """Drive the goal until it needs its owner, `until` holds, or that much time has passed."""
        observer, end = Observer(), self.clock.time + timedelta(**longest or {"hours": 3})
        self.clock.on_sleep = lambda: (until() or self.clock.time >= end) and observer.stop.set()
        self.clock.until(end)
        with self.owner.project(clock=self.clock, observer=observer) as project:
            status = project.goal().run()
        self.clock.until(None)
        return status

    def run_apart(self, pid_file):
        """Drive the goal for half an hour in a process that can be killed."""
        return forked.run((self.clock.time, str(pid_file)), self.owner.repo, self.owner.env, main=_run_from)

    def approve(self, status, kind):
        [gate] = status.gates
        assert gate.id.startswith(f"{kind}-"), gate
        self.owner("gate", "approve", gate.id)
        return gate

    @property
    def pull(self):
        return self.repo.pulls[-1]

    def wait_for_ci(self):
        """Until Goalkeeper has nothing to do but wait for CI on the branch's tip."""

        def is_waiting():
            with self.owner.project(clock=self.clock) as project:
                return (
                    self.repo.pulls and f"Waiting for CI on {self.pull.head_sha[:10]}" in project.goal().status().reason
                )

        status = self.wait(is_waiting, minutes=50)
        assert is_waiting(), status.reason
        return status

    def turn_green(self):
        self.repo.run(self.pull.head_sha, "success")
        return self.wait()

    def merge(self):
        """CI passes, and the owner says yes."""
        self.approve(self.turn_green(), "merge")
        return self.wait(hours=1)


def _run_from(args):
    now, pid_file = args
    Path(pid_file).write_text(str(os.getpid()))
    clock = Oversleeper(lambda: clock.time >= clock.end and os._exit(0))
    clock.time = now
    clock.until(now + timedelta(minutes=30))
    Project(clock=clock).goal().run()
