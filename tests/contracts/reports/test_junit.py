import os
import random
import tracemalloc

import pytest

from goalkeeper.kernel.acceptance.report import Report
from goalkeeper.verify.reports.reading import CHUNK_BYTES

XML = """<testsuites><testsuite name="Suite">
  <testcase classname="a.Sum" name="café"><system-out>\x1b[0m &#27; <![CDATA[<failure/>]]></system-out></testcase>
  <testcase classname="a.Sum" name="breaks"><failure/><skipped/></testcase>
  <testcase classname="a.Sum" name="breaks"><error/></testcase>
  <testcase classname="a.Sum" name="retried"><flakyFailure/></testcase>
  <testcase name="later"><skipped/></testcase>
</testsuite></testsuites>"""
REPORT = Report(
    "junit",
    {
        "a.Sum::café": "passed",
        "a.Sum::breaks": "failed",
        "a.Sum::breaks #2": "failed",
        "a.Sum::retried": "passed",
        "Suite::later": "skipped",
    },
)


def written(project, content, path="junit.xml", command="true", **options):
    collector = project.collector(command, **options)
    (project.root / path).parent.mkdir(parents=True, exist_ok=True)
    (project.root / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return collector.finish()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "ISO-8859-1"])
def test_a_report_is_read_in_any_usual_encoding(project, encoding):
    assert written(project, f'<?xml version="1.0" encoding="{encoding}"?>{XML}'.encode(encoding)) == REPORT


@pytest.mark.parametrize("path", ["core/target/surefire-reports/TEST-a.xml", "app/build/test-results/test/a.xml"])
def test_a_report_is_found_in_the_usual_places(project, path):
    assert written(project, XML, path) == REPORT


def test_a_report_is_found_where_the_command_names_it(project):
    assert written(project, XML, "sub/odd.xml") is None
    assert written(project, XML + " ", "sub/odd.xml", "cd sub && runner --output=odd.xml") == REPORT


@pytest.mark.parametrize("pattern", ["out/*.log", "**/a.log", "./out/a.log", "out", "/mounted/out/*"])
def test_the_owners_pattern_finds_xml_or_tap(project, pattern):
    options = {"report": pattern, "seen_as": project.root / "/mounted"}
    assert written(project, XML, "out/a.log", **options) == REPORT
    assert written(project, "1..1\nok 1 - a", "out/a.log", **options) == Report("tap", {"a": "passed"})


@pytest.mark.parametrize("pattern", [None, "*.xml"])
def test_a_report_that_was_there_before_is_not_read(project, pattern):
    project.write({"junit.xml": XML})
    assert project.check("cat junit.xml", report=pattern) is None


def test_other_xml_and_things_that_are_not_files_are_passed_over(project):
    assert written(project, "<coverage><testsuite/></coverage>", "report.xml") is None
    collector = project.collector()
    project.write({"elsewhere": XML})
    os.mkfifo(project.root / "junit.xml")
    (project.root / "results.xml").symlink_to("elsewhere")
    assert collector.finish() is None


def test_a_file_that_pytest_could_not_import_is_unloaded(project):
    project.write({"test_a.py": "import not_written"})
    report = project.check("python -I -m pytest --junitxml=odd.xml")
    assert report == Report("junit", {}, {"test_a": "failed"}, exhaustive=False)


def test_a_truncated_report_is_unfinished(project):
    report = written(project, XML[: XML.index("<error/>")])
    assert (list(report.tests), report.finished) == (["a.Sum::café", "a.Sum::breaks"], False)


def entity_bomb():
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10))
    return f'<!DOCTYPE testsuite [<!ENTITY e0 "ha">{entities}]><testsuite><testcase name="&e10;"/></testsuite>'


@pytest.mark.parametrize(
    ("make", "finished"),
    [
        (entity_bomb, False),
        (lambda: "<testsuite>" * 1_000_000, False),
        (lambda: f'<testsuite><testcase name="{"x" * 40_000_000}"/></testsuite>', False),
        (lambda: f"<testsuite><system-out>{'x' * 40_000_000}</system-out></testsuite>", True),
    ],
)
def test_an_enormous_report_is_read_in_bounded_memory(project, make, finished):
    collector = project.collector()
    (project.root / "junit.xml").write_text(make())
    tracemalloc.start()
    report = collector.finish()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert report.finished is finished
    assert peak_bytes < 35_000_000


def test_a_damaged_report_never_raises(project):
    rng = random.Random(1)
    for attempt in range(60):
        damaged = bytearray(XML.encode())
        for _ in range(rng.randint(1, 5)):
            damaged[rng.randrange(20, len(damaged))] = rng.randrange(256)
        assert written(project, bytes(damaged), f"junit-{attempt}.xml").runner == "junit"


@pytest.mark.parametrize("shift", range(1, 5))
def test_a_control_character_may_lie_across_two_chunks(project, shift):
    padding = " " * (CHUNK_BYTES - shift - XML.encode().index(b"&#27;"))

    assert written(project, XML.replace("&#27;", f"{padding}&#27;").encode()) == REPORT
