"""What Goalkeeper costs while it has nothing to do: a hook with nothing to verify, and the idle daemon."""

import json
import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import psutil

from speed.bench import GOALKEEPER, Bench, Cost, Row, in_turns, slower

IDLE_S = 10
IDLE_GOALS = 20
REQUEST_TOKENS = 1_000
_TOOL = {"command": "python -m pytest -q > log.txt"}


def hooks(bench: Bench) -> Iterator[Row]:
    alone, served = _Session(bench.another()), _Session(bench.another())
    calls = (partial(alone.hook, "stop", "other"), alone.before_tool, alone.after_tool, served.after_tool)
    with served.bench.daemon():
        bare, other, before, after, warm = in_turns(15, bench.bare_python, *calls)
    alone.require_charged()
    served.require_charged()
    yield slower("A hook of a session that is not attached", other, bare, at_most=6, unit="× bare Python")
    yield slower("The hook before a tool", before, bare, at_most=6, unit="× bare Python")
    yield slower("The hook after a tool, with the daemon", warm, bare, at_most=4, unit="× bare Python")
    yield slower("The same with no daemon", after, bare, at_most=None, unit="× bare Python")


class _Session:
    """An attached session of Claude Code. Each tool follows a request, which the hook has to read, price and charge."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self._requests = 0
        self._transcript = Path(bench.env["HOME"], ".claude/projects/project/attached.jsonl")
        self._transcript.parent.mkdir(parents=True)
        bench.start_goal('objective = "Ship the thing"\n')
        self.hook("prompt", "attached", prompt="/goalkeeper")

    def hook(self, event: str, session: str, **fields: object) -> Cost:
        payload = {"session_id": session, "cwd": str(self.bench.project), "tool_name": "Bash", **fields}
        return self.bench.run(GOALKEEPER, "hook", "claude", event, stdin=json.dumps(payload))

    def before_tool(self) -> Cost:
        return self.hook("before-tool", "attached", tool_input=_TOOL)

    def after_tool(self) -> Cost:
        self._requests += 1
        message = {"id": f"m{self._requests}", "model": "claude-sonnet-4-5", "usage": {"input_tokens": REQUEST_TOKENS}}
        entry = {"type": "assistant", "timestamp": datetime.now(UTC).isoformat(), "message": message}
        with self._transcript.open("a") as transcript:
            print(json.dumps(entry), file=transcript)
        return self.hook("after-tool", "attached", tool_input=_TOOL)

    def require_charged(self) -> None:
        spent = self.bench.goalkeeper("status").json()["spent"]
        if spent["tokens"] != self._requests * REQUEST_TOKENS or not spent["usd"]:
            sys.exit(f"The session's {self._requests} requests were not charged: {spent}")


def idle_daemon(bench: Bench) -> Iterator[Row]:
    """Half of the goals wait for the owner, and half for a time."""
    gate = '[[gate]]\nid = "go"\nquestion = "Go?"\n'
    timer = '[[monitor]]\nid = "later"\ndelay = "7d"\n'
    for number in range(IDLE_GOALS):
        bench.start_goal(f'objective = "Goal {number}"\n{gate if number % 2 else timer}')
    with bench.daemon() as pid:
        time.sleep(1)
        processes = [daemon := psutil.Process(pid), *daemon.children()]
        before = sum(sum(each.cpu_times()[:4]) for each in processes)
        time.sleep(IDLE_S)
        used = sum(sum(each.cpu_times()[:4]) for each in processes) - before
    yield Row(f"The daemon with {IDLE_GOALS} waiting goals", f"over {IDLE_S} s", 100 * used / IDLE_S, "% of a core", 1)
