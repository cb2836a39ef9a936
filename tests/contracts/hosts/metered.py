"""Drives a real host under a watch that warns at 85% of a token limit and stops at it. Run inside `Offline`."""

import pickle
import signal
import sys
import time
from pathlib import Path

from contracts.hosts.test_real_turns import SUB_AGENT
from goalkeeper.hosts import turn_messages
from goalkeeper.hosts.drive import drive
from goalkeeper.hosts.registry import load
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.sandbox.capture import Capture
from support.host_harness import TESTS

WRAP_UP = "The budget is nearly gone, so wrap up."
REPORT_BACK = "The budget is nearly gone, so report back."


def costing(tokens, step):
    """Mostly output, which is the count that comes last."""
    return {**step, "usage": {"input": 10, "output": tokens - 10}}


def sub_agent_steps(name, *of_the_kid):
    """The main agent starts a sub-agent and waits for it. Codex takes one more request for the waiting."""
    spawn, kid, wait = SUB_AGENT[name]
    own = {key: kid[key] for key in kid.keys() & {"match"}}
    waiting = [{**wait, "usage": {}}] if name == "codex" else []
    return [costing(100, spawn), *({**own, **step} for step in of_the_kid), *waiting]


def run_metered(site, box, name, assignment, limit):
    """The ending, and each new token count that the watch saw, with the time."""
    request = site.root / f"{assignment.marker}.request"
    request.write_bytes(pickle.dumps((name, assignment, site.wall(assignment), limit)))
    env = {"PYTHONPATH": TESTS, "TMPDIR": site.root}
    done = box.run([sys.executable, "-m", "contracts.hosts.metered", request], env=env)
    assert done.returncode == 0, done.stderr
    return pickle.loads(request.with_suffix(".reply").read_bytes())


def _main(request):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
    name, assignment, wall, limit = pickle.loads(request.read_bytes())
    seen = {}

    def watch(progress):
        tokens = progress.usage.tokens
        if tokens >= 0.85 * limit > max(seen, default=0):
            turn_messages.tell(assignment, WRAP_UP)
            turn_messages.tell_sub_agents(assignment, REPORT_BACK)
        seen.setdefault(tokens, time.time())
        return Failure("budget") if tokens >= limit else None

    with Capture() as log:
        ending = drive(load(name), assignment, wall, log, watch)
    request.with_suffix(".reply").write_bytes(pickle.dumps((ending, seen)))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
