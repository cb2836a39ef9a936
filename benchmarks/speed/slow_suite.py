"""How long a goal of five turns waits for a slow suite, beside the first release.

The tests sleep, and the agent takes a few milliseconds. So the time from the goal's start to its end is the time in
checks, with Goalkeeper's own time left in.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from speed.bench import FIRST_RELEASE, GOALKEEPER, Bench, Row, total

SUITE_S = float(os.environ.get("SUITE_S", "30"))
MODULES = 30
TESTS_PER_MODULE = 10
FAILING_PER_MODULE = 2
TURNS = 5

# Each turn mends one module. Like a model, the agent says `progress` until it has finished.
AGENT = f"""\
echo "LIMIT = {TESTS_PER_MODULE}" > app/module_$GOALKEEPER_TURN.py
[ $GOALKEEPER_TURN = {TURNS} ] && outcome=complete || outcome=progress
echo '{{"outcome": "'$outcome'", "summary": "Mended a module."}}' > "$GOALKEEPER_RESULT"
"""
ADDS_A_TEST = """\
printf 'import unittest\\nclass Added(unittest.TestCase):\\n def test_it(self): pass' > tests/test_$GOALKEEPER_TURN.py
"""
TEST_FILE = "import time\nimport unittest\n\nfrom app import module_{n} as module\n\n\nclass Cases(unittest.TestCase):"
TEST = """
    def test_case_{case}(self):
        time.sleep({seconds})
        self.assertGreater(module.LIMIT, {case})
"""
GOAL = """\
objective = "Mend the failing cases."
host = { name = "shell", command = "sh agent.sh" }
check = [{ id = "tests", run = "python -m unittest -q" }]
"""


def five_turns(bench: Bench) -> Iterator[Row]:
    first_release = str(bench.first_release() / "src")
    for what, agent in (("", AGENT), (", and each adds a test", AGENT + ADDS_A_TEST)):
        with ThreadPoolExecutor() as both:  # they mostly sleep
            now_s, then_s = both.map(_goal_s, [bench] * 2, ("", first_release), [agent] * 2)
        title = f"Five turns on a suite of {SUITE_S:g} s beside {FIRST_RELEASE}{what}"
        yield Row(title, f"{now_s:.0f} s against {then_s:.0f} s", now_s / then_s, "×", at_most=0.5)


def _goal_s(bench: Bench, source: str, agent: str) -> float:
    each = bench.another()
    each.by_cpu = False
    each.env |= {"PYTHONPATH": source, "PATH": os.path.dirname(GOALKEEPER) + os.pathsep + each.env["PATH"]}
    _write_project(each, agent)
    start, run = each.start_goal(GOAL), each.goalkeeper("run")
    if (turns := each.goalkeeper("history").output.count('"attempt_started"')) != TURNS:
        raise SystemExit(f"The goal took {turns} turns.")
    return total(start, run).seconds


def _write_project(bench: Bench, agent: str) -> None:
    (bench.project / "app.py").unlink()
    test_s = SUITE_S / MODULES / TESTS_PER_MODULE
    for n in range(1, MODULES + 1):
        tests = (TEST.format(case=case, seconds=test_s) for case in range(TESTS_PER_MODULE))
        bench.write(f"tests/test_module_{n}.py", TEST_FILE.format(n=n) + "".join(tests))
        bench.write(f"app/module_{n}.py", f"LIMIT = {TESTS_PER_MODULE - FAILING_PER_MODULE * (n <= TURNS)}\n")
    bench.write(".gitignore", "__pycache__/\n")
    bench.write("tests/__init__.py", "")
    bench.write("agent.sh", agent)
    bench.commit()
