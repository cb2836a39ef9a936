"""Throwaway projects, timing commands in them, and a row of the table."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from goalkeeper import Project
from goalkeeper.cli.warm_client import SOCKET
from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import Store

GOALKEEPER = str(Path(sys.executable).with_name("goalkeeper"))
FIRST_RELEASE = "42e5b17"
REPOSITORY = Path(__file__).resolve().parents[2]
_MAXRSS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024
# A child's peak memory starts at its parent's, so a small parent starts the command and says what it used.
_METER = """
import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
used = time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss
print("\\n", os.waitstatus_to_exitcode(status), *used, file=sys.stderr)
"""


class Cost(NamedTuple):
    """Of a command and all that it waited for. The memory is that of the largest process."""

    seconds: float
    peak_mb: float = 0
    output: str = ""

    def json(self) -> Any:
        return json.loads(self.output)


class Row(NamedTuple):
    what: str
    measured: str
    figure: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self) -> bool:
        return (self.at_least or 0) <= self.figure <= (self.at_most or self.figure)

    def __str__(self) -> str:
        target = f"≥ {self.at_least:g}" if self.at_least else f"≤ {self.at_most:g}" if self.at_most else ""
        verdict = target and ("met" if self.met else "**missed**")
        return f"| {self.what} | {self.measured} | {self.figure:.3g}{self.unit} | {target} | {verdict} |"


class Bench:
    """A git repository with a home folder of its own, in which the state folder is found as a user's is."""

    def __init__(self, folder: Path, *, by_cpu: bool) -> None:
        self.folder, self.by_cpu = folder, by_cpu
        self.project = folder / "project"
        self.env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HOME": f"{folder}/home", "TMPDIR": f"{folder}/tmp"}
        for name in ("project", "home", "tmp"):
            (folder / name).mkdir(parents=True)
        self.run("git", "init", "-q")
        self.write("app.py", "VALUE = 0\n")
        self.commit()

    def another(self) -> "Bench":
        return Bench(Path(tempfile.mkdtemp(dir=self.folder)), by_cpu=self.by_cpu)

    def first_release(self) -> Path:
        """A folder with that commit's files, compiled."""
        (folder := self.folder / FIRST_RELEASE).mkdir()
        archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=REPOSITORY, capture_output=True, check=True)
        subprocess.run(["tar", "x"], cwd=folder, input=archive.stdout, check=True)
        compileall.compile_dir(folder / "src", quiet=1)
        return folder

    def write(self, path: str, text: str) -> None:
        file = self.project / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def commit(self) -> None:
        self.run("git", "add", "-A")
        self.run("git", "-c", "user.name=Bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0", "commit", "-m.")

    def run(self, *argv: str, stdin: str = "", code: int = 0, env: Mapping[str, str] = {}) -> Cost:
        metered = [sys.executable, "-I", "-S", "-c", _METER, *argv]
        done = subprocess.run(
            metered, cwd=self.project, env={**self.env, **env}, input=stdin, capture_output=True, text=True
        )
        exited, elapsed_s, cpu_s, peak = done.stderr.split()[-4:]
        if exited != str(code):
            sys.exit(f"{' '.join(argv)} exited {exited}:\n{done.stdout[-2000:]}\n{done.stderr}")
        return Cost(float(cpu_s if self.by_cpu else elapsed_s), int(peak) / _MAXRSS_PER_MB, done.stdout)

    def goalkeeper(self, *words: str, code: int = 0) -> Cost:
        return self.run(GOALKEEPER, *words, "--json", code=code)

    def bare_python(self) -> Cost:
        return self.run(sys.executable, "-c", "pass")

    def start_goal(self, text: str) -> Cost:
        (file := self.folder / "goal.toml").write_text(text)
        return self.goalkeeper("start-goal", "--file", str(file))

    def with_todos(self, count: int) -> "Bench":
        """Another, whose goal has that many todos and no check."""
        todos = (f'[[todo]]\nid = "t{n}"\ntitle = "Implement feature {n}"\n' for n in range(count))
        other = self.another()
        other.start_goal('objective = "Ship the thing"\n[budget]\nturns = 100000\n' + "".join(todos))
        return other

    def should_run(self) -> Cost:
        return self.goalkeeper("quota", "should-run")

    def cycle(self) -> Cost:
        """A custom runner's four commands for one todo, with an edit for the work."""
        asked, claimed = self.should_run(), self.goalkeeper("todo", "claim", "--agent-id", "a1")
        lease = claimed.json()["lease"]
        self.write("app.py", f"VALUE = {claimed.json()['turn']}\n")
        updated = self.goalkeeper("todo", "update", "--lease", lease, "--outcome", "complete", "--summary", "Done.")
        return total(asked, claimed, updated, self.goalkeeper("quota", "spend-slot", "--lease", lease))

    @contextmanager
    def daemon(self) -> Iterator[int]:
        """Gives its process id once it takes commands. It would choose a host for a goal that has had no turn."""
        argv = [GOALKEEPER, "daemon"]
        with subprocess.Popen(argv, env=self.env, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as daemon:
            try:
                while not Path(self._naming_the_state()["GOALKEEPER_HOME"], SOCKET).exists():
                    if daemon.poll() is not None:
                        sys.exit("The daemon did not start.")
                    time.sleep(0.05)
                yield daemon.pid
            finally:
                daemon.terminate()

    def in_process(self) -> Project:
        return Project(self.project, env=self._naming_the_state())

    @contextmanager
    def store(self) -> Iterator[tuple[Store, GoalRef]]:
        with closing(open_store(Home.from_environment(self._naming_the_state()))) as store:
            [ref] = store.rows.open_goals()
            yield store, ref

    def timed(self, call: Callable[[], object]) -> Cost:
        """Of work in this process."""
        clock = (lambda: time.process_time() + sum(os.times()[2:4])) if self.by_cpu else time.perf_counter
        began = clock()
        call()
        return Cost(clock() - began)

    def _naming_the_state(self) -> dict[str, str]:
        """This process has another home folder."""
        [database] = Path(self.env["HOME"]).rglob("store.db")
        return self.env | {"GOALKEEPER_HOME": str(database.parent)}


def total(*costs: Cost) -> Cost:
    return Cost(sum(cost.seconds for cost in costs), max(cost.peak_mb for cost in costs))


def in_turns(rounds: int, *measures: Callable[[], Cost]) -> list[Cost]:
    """Each one's median. They take turns, so that a change in load touches all alike, and a first round warms up."""
    _, *results = ([measure() for measure in measures] for _ in range(rounds + 1))
    return [
        Cost(median(cost.seconds for cost in column), max(cost.peak_mb for cost in column), column[-1].output)
        for column in zip(*results, strict=True)
    ]


def times(first: Cost, second: Cost) -> str:
    both_ms = (first.seconds * 1000, second.seconds * 1000)
    return " against ".join(f"{ms:.2f} ms" if ms < 10 else f"{ms:,.0f} ms" for ms in both_ms)


def slower(what: str, cost: Cost, base: Cost, at_most: float | None, unit: str = "×") -> Row:
    return Row(what, times(cost, base), cost.seconds / base.seconds, unit, at_most)


def tenfold(what: str, large: Cost, small: Cost) -> Iterator[Row]:
    yield slower(f"{what}: time", large, small, at_most=10)
    memory = f"{large.peak_mb:.0f} MB against {small.peak_mb:.0f} MB"
    yield Row(f"{what}: memory", memory, large.peak_mb / small.peak_mb, "×", at_most=10)
