import json
import os
import random
import tracemalloc
from pathlib import Path

import msgspec
import pytest

from goalkeeper.kernel.acceptance.report import Report
from goalkeeper.verify.reports.probes.journal import announce, seal
from support.tools import system_tool


@pytest.mark.parametrize(
    "command", ["pytest -q", "npm test", "go test ./...", "cargo test -q", "grep PYTHONPATH=src Makefile"]
)
def test_an_ordinary_command_is_not_rewritten(project, command):
    assert project.collector(command).command == command


def test_a_command_with_no_test_runner_gives_no_report(project):
    assert project.check("python -c 'print(1)'; exit 3") is None
    assert (project.exit_code, project.output) == (3, "1\n")


def test_several_runners_in_one_command_make_one_report(project):
    system_tool("node")
    project.write(
        {
            "test_a.py": "import unittest\nclass Case(unittest.TestCase):\n  def test_x(self): pass",
            "a.test.js": "require('node:test')('in node', () => {})",
            "java.sh": """echo '<testsuite name="S"><testcase name="inJava"/></testsuite>' > TEST-S.xml""",
        }
    )
    report = project.check("pytest && python -m unittest && node --test --test-reporter=tap && sh java.sh")
    names = ["test_a.py::Case::test_x", "test_a.py::Case::test_x #2", "in node", "S::inJava"]
    assert report == Report("junit+pytest+tap+unittest", dict.fromkeys(names, "passed"))


def test_a_program_that_is_not_installed_gets_no_shim(project, tmp_path):
    assert project.check("command -v cargo", env={"PATH": str(tmp_path)}) is None
    assert project.exit_code != 0


def test_a_version_manager_that_searches_the_path_again_does_not_loop(project):
    manager = '#!/bin/sh\nPATH=$(echo "$PATH" | sed "s|[^:]*/manager:||")\nexec python "$@"\n'
    project.write({"manager/python": manager})
    project.check("python -c 'print(1)'", env={"PATH": f"{project.root}/manager{os.pathsep}{project.env['PATH']}"})
    assert project.output == "1\n"


def test_paths_are_read_as_the_check_saw_them_and_damaged_records_are_passed_over(project):
    collector = project.collector(seen_as=Path("/mounted"))
    test = {"event": "test", "file": "/mounted/t\udcff.py", "name": "x", "status": "skipped"}
    records = [*map(json.dumps, [{**test, "raised_in": "/mounted/app.py"}, {"event": 7}]), '{"a":' + "[" * 60_000]
    lines = [f"{record}\t{number}".encode() for number, record in enumerate(records)]
    journal = b"".join(b"%b\t%b\n" % (line, seal(line, b"key")) for line in lines) + b'{"event": "en'
    announce(f"{collector.env['GOALKEEPER_JOURNALS']}/channel", "journal pytest 1.jsonl key")
    (Path(collector.env["GOALKEEPER_JOURNALS"]) / "1.jsonl").write_bytes(journal)
    assert collector.finish() == Report("pytest", {"t\\udcff.py::x": "dodged"}, finished=False, exhaustive=False)


def test_a_gigabyte_with_no_newline_takes_no_memory(project):
    collector = project.collector()
    chunk = b"ok " * 350_000
    tracemalloc.start()
    for _ in range(1000):
        collector.feed(chunk)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    collector.feed(b"\n1..2\nok 1 - a\nok 2 - b\n")
    assert collector.finish() == Report("tap", {"a": "passed", "b": "passed"})
    assert peak_bytes < 1_000_000


@pytest.mark.parametrize("seed", range(20))
def test_any_output_gives_a_report_that_can_be_stored(project, seed):
    rng = random.Random(seed)
    pieces = b"ok|not ok| 1|1..|2|    | # SKIP|---|...|Bail out!|\xff|\0|running 1 test|test a ... |failures:".split(
        b"|"
    )
    pieces += [b"test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured", *[b"\n"] * 8]
    collector = project.collector()
    for piece in [b"TAP version 13\n", *rng.choices(pieces, k=3000)]:
        collector.feed(piece)
    report = collector.finish()
    assert msgspec.json.decode(msgspec.json.encode(report), type=Report) == report
