"""Goalkeeper beside LoopX: the same commands as whole processes, on goals with the same todos."""

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import psutil

from speed.bench import Bench, Cost, Row, in_turns, times, total

TOOLS = Path(__file__).resolve().parents[2] / ".tools" / "loopx" / "bin"
SHOULD_RUN_TARGETS = {10: 15, 1_000: 30}
CYCLE_TARGET = 10
ASKS = {10: 21, 1_000: 7}  # by todos. A short call needs many rounds, or its median is mostly noise
CYCLES = {10: 5, 1_000: 2}
_AGENT = ("--agent-id", "a1")


def beside_loopx(bench: Bench) -> Iterator[Row]:
    if not (TOOLS / "loopx").exists():
        sys.exit("LoopX is not in .tools: run `make loopx`.")
    for todos, target in SHOULD_RUN_TARGETS.items():
        ours, served = bench.with_todos(todos), bench.with_todos(todos)
        served.cycle()  # from now on the daemon leaves the goal to its custom runner
        with closing(Loopx(bench.another())) as loopx:
            loopx.start_goal(todos)
            asks = in_turns(ASKS[todos], ours.should_run, loopx.should_run)
            yield _faster(f"`should-run`, {todos:,} todos", *asks, target)
            with served.daemon():
                warm, alone, theirs = in_turns(CYCLES[todos], served.cycle, ours.cycle, loopx.cycle)
            yield _faster(f"A control cycle, {todos:,} todos, with the daemon", warm, theirs, CYCLE_TARGET)
            yield _faster(f"The same with no daemon, {todos:,} todos", alone, theirs, None)


def _faster(what: str, ours: Cost, theirs: Cost, at_least: float | None) -> Row:
    return Row(what, f"{times(ours, theirs)} for LoopX", theirs.seconds / ours.seconds, "× as fast", at_least=at_least)


class Loopx:
    """Its Node server stays warm between commands, as it does for a user."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._env = {"PATH": f"{TOOLS}:/usr/bin:/bin", "LOOPX_USAGE_PING": "0", "DO_NOT_TRACK": "1"}

    def close(self) -> None:
        for server in self._servers():
            server.kill()

    def start_goal(self, todos: int) -> None:
        """Adding a todo takes it about a second, so they come in through its own import of a Markdown goal."""
        self("bootstrap", "--objective", "Ship the thing")
        self("register-agent", *_AGENT, "--execute")
        self._forget_the_database()
        state = self._bench.project / ".loopx/goals/g/ACTIVE_GOAL_STATE.md"
        details = "status=open task_class=advancement_task"
        listed = (
            f"- [ ] [P1] Implement feature {n}\n  <!-- loopx:todo todo_id=todo_{n:024x} {details} -->\n"
            for n in range(todos)
        )
        state.write_text(state.read_text().replace("## Agent Todo\n", "## Agent Todo\n\n" + "".join(listed)))
        defaults, name = ("--provider", "sqlite", "--target-handoff-mode", "hard_lease"), ("--operation-id", "todos")
        plan = self("coordination-shadow", "prepare-import", *name, *defaults).json()["cold_import"]["plan_sha256"]
        self("coordination-shadow", "apply-import", *name, "--plan-sha256", plan, "--writers-stopped", "--execute")
        if (found := self.should_run().json()["agent_todo_summary"]["open_count"]) != todos:
            sys.exit(f"LoopX took in {found} of {todos} todos.")

    def should_run(self) -> Cost:
        return self("quota", "should-run", *_AGENT, "--runtime-profile", "generic_cli")

    def cycle(self) -> Cost:
        asked = self.should_run()
        todo = asked.json()["selected_todo"]["todo_id"]
        lease = (*_AGENT, "--todo-id", todo, "--task-lease-idempotency-key", f"key-{todo}")
        claimed = self("todo", "claim", *lease, "--claimed-by", "a1")
        version = str(claimed.json()["lease"]["version"])
        completed = self("todo", "complete", *lease, "--task-lease-expected-version", version, "--evidence", "Done.")
        spent = self("quota", "spend-slot", *_AGENT, "--source", "controller", "--execute")
        return total(asked, claimed, completed, spent)

    def __call__(self, *words: str) -> Cost:
        before_s = self._server_cpu_s()
        cost = self._bench.run("loopx", "--format", "json", *words, "--goal-id", "g", env=self._env)
        return cost._replace(seconds=cost.seconds + self._server_cpu_s() - before_s) if self._bench.by_cpu else cost

    def _forget_the_database(self) -> None:
        for folder in Path(self._bench.env["HOME"]).glob(".loopx/authority*"):
            shutil.rmtree(folder)
        file = self._bench.project / ".loopx/registry.json"
        registry = json.loads(file.read_text())
        del registry["goals"][0]["coordination"]["storage_target"]
        file.write_text(json.dumps(registry))

    def _server_cpu_s(self) -> float:
        return sum(sum(server.cpu_times()[:2]) for server in self._servers())

    def _servers(self) -> Iterator[psutil.Process]:
        for file in Path(self._bench.env["TMPDIR"]).glob("loopx-effect-runtime-*/runtime-*.json"):
            with suppress(psutil.Error):
                server = psutil.Process(json.loads(file.read_text())["pid"])
                if server.environ().get("HOME") == self._bench.env["HOME"]:  # its id may have gone to another
                    yield server
