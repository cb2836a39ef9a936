"""Goalkeeper's own time for a turn, and the runner's peak memory, in small and large repositories.

The agent and the check are shell scripts that take a few milliseconds, and they are left in the figures. So the time
from the start of one turn to the start of the next is a close upper bound on the overhead.
"""

import json
import os
import shutil
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from statistics import median

from speed.bench import FIRST_RELEASE, Bench, Cost, Row, slower, tenfold, times, total

TARGETS_S = {1_000: 0.5, 2_000: None, 20_000: 2.0}
TARGET_MB = 100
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
    yield from tenfold("A goal from start to end, 20,000 files against 2,000", wholes[20_000], wholes[2_000])


def beside_the_first_release(bench: Bench) -> Iterator[Row]:
    """Turns in a private tree, against those of the release that worked in the checkout itself."""
    release = bench.first_release()
    for files, dependencies, rounds in ((1_000, 100, 5), (1_000, 50_000, 3), (20_000, 2_000, 1)):
        turns: dict[str, list[float]] = {"": [], str(release / "src"): []}
        for source in [*turns] * rounds:
            each = bench.another()
            each.env["PYTHONPATH"] = source
            write_project(each, files, dependencies)
            each.commit()
            each.start_goal(GOAL)
            each.goalkeeper("run", "--once", code=5)
            os.sync()  # or the next turns would wait for the project and its private tree to be written
            each.goalkeeper("run")
            turns[source].append(_median_turn_s(each))
            shutil.rmtree(each.folder)
        now, then = (Cost(median(seconds)) for seconds in turns.values())
        yield slower(
            f"A turn beside {FIRST_RELEASE}, {files:,} files, {dependencies:,} in `node_modules`", now, then, 1
        )


def _median_turn_s(bench: Bench) -> float:
    history = map(json.loads, bench.goalkeeper("history").output.splitlines())
    starts = [datetime.fromisoformat(entry["at"]) for entry in history if entry["type"] == "attempt_started"]
    return median((later - earlier).total_seconds() for earlier, later in pairwise(starts))


def write_project(bench: Bench, files: int, dependencies: int) -> None:
    """Files of 1 to 9 KB, a fifth of them tests, and an ignored folder of dependencies."""
    for n in range(files):
        folder = f"part_{n // FILES_PER_FOLDER}"
        path = f"src/app/{folder}/module_{n}.py" if n % FILES_PER_TEST_FILE else f"tests/{folder}/test_module_{n}.py"
        functions = (f"def case_{n}_{k}(value):\n    return value * {n} + {k}\n\n\n" for k in range(20 + n * 37 % 140))
        bench.write(path, "".join(functions))
    for n in range(dependencies):
        bench.write(f"node_modules/package_{n // FILES_PER_FOLDER}/file_{n}.js", f"exports.value = {n};\n")
    bench.write(".gitignore", "node_modules/\n__pycache__/\n")
    bench.write("src/app/mended", "0\n")
    bench.write("agent.sh", AGENT)
    bench.write(RUNNER_PATH, RUNNER.format(tests=files // FILES_PER_TEST_FILE * TESTS_PER_TEST_FILE, failing=TURNS + 1))
    (bench.project / RUNNER_PATH).chmod(0o755)
