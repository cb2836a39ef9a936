"""Attempts for the tests to drive. A real host is driven by this file run as a program, inside `Offline`."""

import json
import pickle
import signal
import sys
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from goalkeeper.hosts.base import Assignment
from goalkeeper.hosts.drive import drive
from goalkeeper.hosts.registry import load
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.sandbox.capture import Capture
from goalkeeper.sandbox.confinement import Confinement
from goalkeeper.sandbox.level import self_test
from goalkeeper.sandbox.wall import Wall
from support.tools import unavailable

TESTS = Path(__file__).resolve().parents[1]

# As in a container with the default security options.
WITHOUT_NAMESPACES = ["bwrap", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--dev-bind", "/", "/"]


def counts(k):
    """Scripted usage. With powers of two for `k`, a total shows which requests it counted."""
    return {"input": 1000 * k, "cache_read": 20000 * k, "cache_write": 300 * k, "output": 40 * k, "reasoning": 5 * k}


def tokens_of(usage):
    """Without the price, and with reasoning as output, since the scripted Anthropic replies do not tell them apart."""
    return Usage(usage.input, usage.cache_read, usage.cache_write, usage.output + usage.reasoning)


def tokens(k):
    return tokens_of(Usage(**counts(k)))


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


class Site:
    """A workspace that is no repository, and a state folder with an exchange folder for each attempt."""

    def __init__(self, tmp_path):
        self.root = tmp_path
        self.workspace = tmp_path / "mon projet é"
        self.state = tmp_path / "state"
        self.workspace.mkdir()
        self.state.mkdir()

    def assignment(self, env, level="enforced", **fields):
        marker = uuid.uuid4().hex
        (exchange := fields.pop("exchange", self.state / marker)).mkdir(exist_ok=True)
        return Assignment(
            goal="g",
            todo="t",
            turn=3,
            attempt=2,
            kind=fields.pop("kind", "work"),
            prompt=fields.pop("prompt", "Do the work."),
            workspace=self.workspace,
            exchange=exchange,
            marker=marker,
            started_at=datetime.now(UTC),
            env=env,
            level=level,
            **fields,
        )

    def wall(self, assignment):
        if assignment.level != "enforced":
            return None
        if reason := self_test():
            unavailable(reason)
        (tmp := self.root / f"tmp-{assignment.marker}").mkdir()
        if assignment.reads_only:
            return Confinement(self.workspace, self.state, assignment.env, (), ()).for_reader(tmp, assignment.exchange)
        return Wall(tmp, hidden=(self.state,))

    def drive(self, name, assignment, watch=lambda _: None):
        """In this process, so never for a real agent CLI."""
        with Capture() as log:
            ending = drive(load(name, assignment.command), assignment, self.wall(assignment), log, watch)
        self.log = log.text()
        return ending

    def start(self, box, name, assignment, stop_when=None, wrapper=()):
        """`stop_when` is an activity and a token count: the attempt is stopped once it shows both."""
        request = self.root / f"{assignment.marker}.request"
        request.write_bytes(pickle.dumps((name, assignment, self.wall(assignment), stop_when)))
        env = {"PYTHONPATH": TESTS, "TMPDIR": self.root}
        return box.popen([*wrapper, sys.executable, "-m", "support.host_harness", request], env=env)

    def run(self, box, name, assignment, stop_when=None, wrapper=()):
        assert self.start(box, name, assignment, stop_when, wrapper).wait(120) == 0
        ending, self.log = pickle.loads((self.root / f"{assignment.marker}.reply").read_bytes())
        return ending


def ask_host(box, name, method, *paths, wrapper=()):
    """Calls a method that starts the real program, with the box's environment and these paths."""
    program = (
        "import json, os, pathlib, sys; from goalkeeper.hosts.registry import load\n"
        f"print(json.dumps(load({name!r}).{method}(dict(os.environ), *map(pathlib.Path, sys.argv[1:]))))"
    )
    return json.loads(box.run([*wrapper, sys.executable, "-c", program, *paths]).stdout)


def _main(request):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
    name, assignment, wall, stop_when = pickle.loads(request.read_bytes())

    def watch(progress):
        if stop_when and progress.doing == stop_when[0] and progress.usage.tokens >= stop_when[1]:
            return Failure("timeout", "stopped by the test")
        return None

    with Capture() as log:
        ending = drive(load(name, assignment.command), assignment, wall, log, watch)
    request.with_suffix(".reply").write_bytes(pickle.dumps((ending, log.text())))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
