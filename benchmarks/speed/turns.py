"""Goalkeeper's own time for a turn, and the runner's peak memory, in small and large repositories.

The agent and the check are shell scripts that take a few milliseconds, and they are left in the figures. So the time
from the start of one turn to the start of the next is a close upper bound on the overhead.
"""

import json
import os
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from statistics import median

from goalkeeper.workspace import disk
from goalkeeper.workspace.project import MARKER
from speed.bench import FIRST_RELEASE, Bench, Cost, Row, slower, tenfold, times, total

TARGETS_S = {1_000: 0.5, 2_000: None, 20_000: 2.0}
TARGET_MB = 100
# Files, files in `node_modules`, rounds, and the most that a turn and a start may take of the first release's time.
BESIDE_THE_FIRST = ((1_000, 100, 3, 1, None), (1_000, 50_000, 2, 1, None), (20_000, 2_000, 1, 0.667, 0.5))
TURNS = 8
FILES_PER_FOLDER = 20
FILES_PER_TEST_FILE = 5
TESTS_PER_TEST_FILE = 5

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
GOAL = f"""\
objective = "Mend the failing cases."
host = {{ name = "shell", command = "sh agent.sh" }}
check = [{{ id = "tests", run = "{RUNNER_PATH}" }}]
"""


def many_files(bench: Bench) -> Iterator[Row]:
    wholes = {}
    for files, target_s in TARGETS_S.items():
        each = bench.another()
        write_project(each, files, files // 10)
        cold_git = each.run("sh", "-c", "git add -A && git write-tree")
        each.commit()
        start, run = each.start_goal(GOAL), each.goalkeeper("run")
        wholes[files] = whole = total(start, run)
        if target_s:
            turn = Cost(run.seconds / (TURNS + 1) if bench.by_cpu else _median_turn_s(each))
            what = f"{files:,} files and tests, wall {run.json()['wall']}"
            yield Row(f"A turn, {what}", f"{times(turn, cold_git)} for a cold `git add`", turn.seconds, " s", target_s)
            yield Row(f"Peak memory, {what}", f"starting took {start.seconds:.1f} s", whole.peak_mb, " MB", TARGET_MB)
        disk.destroy(str(each.folder))
    yield from tenfold("A goal from start to end, 20,000 files against 2,000", wholes[20_000], wholes[2_000])


def beside_the_first_release(bench: Bench) -> Iterator[Row]:
    """Turns in a private tree, against those of the release that worked in the checkout itself."""
    sources = ("", str(bench.first_release() / "src"))
    for files, dependencies, rounds, turn_at_most, start_at_most in BESIDE_THE_FIRST:
        each = bench.another()
        write_project(each, files, dependencies)
        each.commit()
        results = [[_start_and_turn_s(each, source) for source in sources] for _ in range(rounds)]
        now, then = (
            [Cost(median(seconds)) for seconds in zip(*side, strict=True)] for side in zip(*results, strict=True)
        )
        what = f"beside {FIRST_RELEASE}, {files:,} files, {dependencies:,} in `node_modules`"
        yield slower(f"A turn {what}", now[1], then[1], turn_at_most)
        if start_at_most:
            yield slower(f"Starting a goal {what}", now[0], then[0], start_at_most)
        disk.destroy(str(each.folder))


def _start_and_turn_s(bench: Bench, source: str) -> tuple[float, float]:
    """Run a goal with an empty state folder, and put the project back, since it is slow to write another."""
    bench.env["PYTHONPATH"] = source
    os.sync()  # or a durable commit would wait for the files that were just written
    start = bench.start_goal(GOAL)
    bench.goalkeeper("run", "--once", code=5)
    os.sync()
    bench.goalkeeper("run")
    turn_s = _median_turn_s(bench)
    disk.destroy(bench.env["HOME"])
    os.mkdir(bench.env["HOME"])
    (bench.project / ".git" / MARKER).unlink()
    bench.run("sh", "-c", "git reset -q --hard && git clean -qfdx -e node_modules")
    return start.seconds, turn_s


def _median_turn_s(bench: Bench) -> float:
    history = map(json.loads, bench.goalkeeper("history").output.splitlines())
    starts = [datetime.fromisoformat(entry["at"]) for entry in history if entry["type"] == "attempt_started"]
    return median((later - earlier).total_seconds() for earlier, later in pairwise(starts))


def write_project(bench: Bench, files: int, dependencies: int) -> None:
    """Files of 1 to 9 KB, a fifth of them tests, and ignored dependencies, which are empty: no turn reads them."""
    for n in range(files):
        folder = f"part_{n // FILES_PER_FOLDER}"
        path = f"src/app/{folder}/module_{n}.py" if n % FILES_PER_TEST_FILE else f"tests/{folder}/test_module_{n}.py"
        functions = (f"def case_{n}_{k}(value):\n    return value * {n} + {k}\n\n\n" for k in range(20 + n * 37 % 140))
        bench.write(path, "".join(functions))
    for n in range(dependencies):
        bench.write(f"node_modules/package_{n // FILES_PER_FOLDER}/file_{n}.js", "")
    bench.write(".gitignore", "node_modules/\n__pycache__/\n")
    bench.write("src/app/mended", "0\n")
    bench.write("agent.sh", AGENT)
    bench.write(RUNNER_PATH, RUNNER.format(tests=files // FILES_PER_TEST_FILE * TESTS_PER_TEST_FILE, failing=TURNS + 1))
    (bench.project / RUNNER_PATH).chmod(0o755)
