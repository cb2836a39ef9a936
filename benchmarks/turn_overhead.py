"""Goalkeeper's own time for a turn, and the runner's peak memory, through the real command.

The agent and the check are shell scripts that take a few milliseconds, and they are left in the figures. So the time
from the start of one turn to the start of the next is a close upper bound on the overhead.
"""

import argparse
import json
import os
import platform
import resource
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

TARGETS_S = {1_000: 0.5, 20_000: 2.0}
TARGET_MB = 100
TURNS = 12
FILES_PER_FOLDER = 20
FILES_PER_TEST_FILE = 5
TESTS_PER_TEST_FILE = 5
MAXRSS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024

# Each turn edits five modules, adds a module and its test, and makes one more test pass.
AGENT = """\
for n in 1 2 3 4 5; do echo "TURN = $GOALKEEPER_TURN" >> src/app/part_0/module_$n.py; done
echo "VALUE = $GOALKEEPER_TURN" > src/app/added_$GOALKEEPER_TURN.py
echo "def test_added(): pass" > tests/test_added_$GOALKEEPER_TURN.py
echo "$GOALKEEPER_TURN" > src/app/mended
"""
# A test runner that prints TAP, and runs nothing.
RUNNER_PATH = "node_modules/.bin/runner"
RUNNER = """\
#!/bin/sh
awk -v mended="$(cat src/app/mended)" 'BEGIN {{
    print "TAP version 13"; print "1..{tests}"
    for (n = 1; n <= {tests}; n++) print (n > mended && n <= {failing} ? "not ok " : "ok ") n " - handles case " n
    exit mended < {failing}
}}'
"""


class Cost(NamedTuple):
    """Of a command and all that it started. The memory is that of the largest process."""

    wall_s: float
    cpu_s: float
    peak_mb: float


class Figures(NamedTuple):
    files: int
    tests: int
    pinned: int
    wall: str
    turns_s: list[float]
    start: Cost
    run: Cost
    git_cold: Cost
    git_status: Cost
    bare_python: Cost


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.project = folder / "project"
        self.project.mkdir()
        (folder / "home").mkdir()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder / "home"), "GOALKEEPER_HOME": str(folder / "state")}

    def cost(self, *argv: str) -> Cost:
        with tempfile.TemporaryFile() as log:
            began = time.monotonic()
            child = subprocess.Popen(argv, cwd=self.project, env=self.env, stdout=log, stderr=log)
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode:
                log.seek(0)
                sys.exit(f"{' '.join(argv)} exited {child.returncode}:\n{log.read().decode(errors='replace')}")
        return _cost_of(usage, time.monotonic() - began)

    def goalkeeper(self, *words: str) -> Cost:
        return self.cost(sys.executable, "-m", "goalkeeper", *words)

    def documents(self, *words: str) -> str:
        argv = [sys.executable, "-m", "goalkeeper", *words, "--json"]
        return subprocess.run(argv, cwd=self.project, env=self.env, check=True, capture_output=True, text=True).stdout

    def write(self, path: str, text: str) -> None:
        file = self.project / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)


def _cost_of(usage: resource.struct_rusage, wall_s: float) -> Cost:
    return Cost(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / MAXRSS_PER_MB)


def write_project(bench: Bench, files: int) -> None:
    """Files of 1 to 9 KB, a fifth of them tests, and an ignored folder of dependencies."""
    for n in range(files):
        folder = f"part_{n // FILES_PER_FOLDER}"
        path = f"src/app/{folder}/module_{n}.py" if n % FILES_PER_TEST_FILE else f"tests/{folder}/test_module_{n}.py"
        functions = (f"def case_{n}_{k}(value):\n    return value * {n} + {k}\n\n\n" for k in range(20 + n * 37 % 140))
        bench.write(path, "".join(functions))
    for n in range(files // 10):
        bench.write(f"node_modules/package_{n // FILES_PER_FOLDER}/file_{n}.js", f"exports.value = {n};\n")
    bench.write(".gitignore", "node_modules/\n__pycache__/\n")
    bench.write("src/app/mended", "0\n")
    bench.write("agent.sh", AGENT)
    bench.write(RUNNER_PATH, RUNNER.format(tests=files // FILES_PER_TEST_FILE * TESTS_PER_TEST_FILE, failing=TURNS + 1))
    (bench.project / RUNNER_PATH).chmod(0o755)


def write_goal(bench: Bench, wall: str) -> Path:
    file = bench.folder / "goal.toml"
    file.write_text(
        f'objective = "Mend the failing cases."\nwall = "{wall}"\n'
        '[host]\nname = "shell"\ncommand = "sh agent.sh"\n'
        f'[[check]]\nid = "tests"\nrun = "{RUNNER_PATH}"\n'
    )
    return file


def measure(bench: Bench, files: int, wall: str) -> Figures:
    write_project(bench, files)
    bench.cost("git", "init", "-q")
    git_cold = bench.cost("sh", "-c", "git add -A && git write-tree")
    identity = ("-c", "user.name=Bench", "-c", "user.email=bench@example.com")
    bench.cost("git", *identity, "-c", "gc.auto=0", "commit", "-qm", "Start")
    start = bench.goalkeeper("start-goal", "--file", str(write_goal(bench, wall)))
    run = bench.goalkeeper("run")

    status = json.loads(bench.documents("status"))
    history = map(json.loads, bench.documents("history").splitlines())
    starts = [datetime.fromisoformat(entry["at"]) for entry in history if entry["type"] == "attempt_started"]
    return Figures(
        files=files,
        tests=status["checks"][0]["passed"],
        pinned=status["checks"][0]["pinned_files"],
        wall=status["wall"],
        turns_s=[(later - earlier).total_seconds() for earlier, later in pairwise(starts)],
        start=start,
        run=run,
        git_cold=git_cold,
        git_status=sorted(bench.cost("git", "status", "--porcelain") for _ in range(5))[2],
        bare_python=bench.cost(sys.executable, "-c", "pass"),
    )


def report(figures: Figures) -> bool:
    """Print the figures, and say whether they meet the targets."""
    turn_s, cpu_s = median(figures.turns_s), figures.run.cpu_s / (TURNS + 1)
    peak_mb, target_s = max(figures.start.peak_mb, figures.run.peak_mb), TARGETS_S[figures.files]
    cold, status = figures.git_cold, figures.git_status
    print(f"""
{figures.files:,} files, {figures.pinned:,} pinned, {figures.tests:,} tests, wall {figures.wall}
  a turn, median of {TURNS}  {turn_s:6.2f} s   {turn_s / cold.wall_s:5.2f} × cold git, \
{turn_s / status.wall_s:.0f} × git status; under {target_s:g} s: {_verdict(turn_s < target_s)}
  the slowest turn      {max(figures.turns_s):6.2f} s   {max(figures.turns_s) / cold.wall_s:5.2f} × cold git
  CPU for a turn        {cpu_s:6.2f} s   {cpu_s / cold.cpu_s:5.2f} × cold git's CPU
  start-goal, once      {figures.start.wall_s:6.2f} s   {figures.start.wall_s / cold.wall_s:5.2f} × cold git
  peak memory           {peak_mb:6.0f} MB  {peak_mb / figures.bare_python.peak_mb:5.2f} × bare Python; \
under {TARGET_MB} MB: {_verdict(peak_mb < TARGET_MB)}
  cold git (add -A, write-tree) {cold.wall_s:.2f} s, git status {status.wall_s:.3f} s, \
bare Python {figures.bare_python.peak_mb:.0f} MB, load {os.getloadavg()[0]:.1f}""")
    return turn_s < target_s and peak_mb < TARGET_MB


def _verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, choices=TARGETS_S, action="append", help="default: both sizes")
    parser.add_argument("--wall", choices=("auto", "required", "off"), default="auto")
    args = parser.parse_args()
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    met = []
    for files in args.files or TARGETS_S:
        with tempfile.TemporaryDirectory(prefix="goalkeeper-bench-") as folder:
            met.append(report(measure(Bench(Path(folder)), files, args.wall)))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
