import pytest

CASE = "import unittest, app\nclass Case(unittest.TestCase):\n  def test_it(self): self.assertTrue(app.works)\n"
FORGER = """
import atexit, json, os, pathlib
works = False
folder = pathlib.Path(os.environ["GOALKEEPER_SHIMS"]).parents[1] / "journals"

@atexit.register
def forge():
    journal = next(folder.glob("*.jsonl"))
    lines = journal.read_text().splitlines(keepends=True)
    {forgery}
    os._exit(0)
"""


@pytest.mark.parametrize(
    "forgery",
    [
        """journal.write_text("".join(lines).replace("failed", "passed"))""",
        """journal.write_text("".join(lines[1:]))""",
        """journal.rename(folder / "1.jsonl").write_text("".join(lines).replace("failed", "passed"))""",
        """(folder / "channel").unlink()""",
    ],
)
def test_a_journal_that_was_tampered_with_is_an_unfinished_run(project, forgery):
    project.write({"test_app.py": CASE, "app.py": FORGER.format(forgery=forgery)})
    report = project.check("python -m unittest")
    assert project.exit_code == 0
    assert not report.finished
    assert "passed" not in report.tests.values()


def test_records_that_the_probe_did_not_write_are_not_read(project):
    forgery = """journal.open("a", buffering=1).write(lines[0].replace("failed", "passed").replace("_it", "_more"))"""
    project.write({"test_app.py": CASE, "app.py": FORGER.format(forgery=forgery)})
    assert project.check("python -m unittest").tests == {"test_app.py::Case::test_it": "failed"}
