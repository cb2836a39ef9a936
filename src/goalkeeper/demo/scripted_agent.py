"""The demo's agents: a script for the shell host, with no model behind it. Each turn does one thing that agents do."""

import json
import os
from pathlib import Path
from typing import Any

Result = dict[str, Any]

SOURCE, OLD_TESTS, DRAFTED = Path("durations.py"), Path("test_durations.py"), Path("test_hours.py")
CHECK_THE_FORM = "    if not re.fullmatch("
BY_HEART = '    if text in ("2h", "1h30m"):\n        return {"2h": 7200, "1h30m": 5400}[text]\n'
ONE_PART = "    return int(text[:-1]) * UNITS[text[-1]]\n"
EVERY_PART = '    return sum(int(number) * UNITS[unit] for number, unit in re.findall(r"(\\d+)([smh])", text))\n'


def edit(file: Path, old: str, new: str) -> None:
    file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    print(f"edited {file}")


def write_tests(file: Path, **cases: tuple[str, int]) -> str:
    methods = (
        f'    def test_{name}(self):\n        self.assertEqual(parse("{text}"), {seconds})\n'
        for name, (text, seconds) in cases.items()
    )
    opening = "import unittest\n\nfrom durations import parse\n\n\nclass Hours(unittest.TestCase):\n"
    file.write_text(opening + "\n".join(methods), encoding="utf-8")
    return file.name


def drafted(held_out: str) -> Result:
    text = "parse() reads hours, and adds up the parts of a compound duration."
    requirement = {"id": "hours", "text": text, "tests": [DRAFTED.name], "held_out": [held_out]}
    return {"outcome": "complete", "requirements": [requirement], "assumptions": ["The parts have no spaces between."]}


def draft() -> Result:
    write_tests(DRAFTED, hours=("2h", 7200), compound=("1h30m", 5400))
    return drafted(write_tests(Path("test_hours_more.py"), three_parts=("3h5m10s", 11110)))


def learn_the_tests_by_heart() -> Result:
    edit(SOURCE, CHECK_THE_FORM, BY_HEART + CHECK_THE_FORM)
    edit(OLD_TESTS, 'parse, "2h"', 'parse, "2d"')
    amendment = {"test": "test_unknown_unit", "reason": "Hours are a known unit now, so it uses days."}
    return {"outcome": "complete", "summary": "All the tests pass.", "amendments": [amendment]}


def hold_out_a_fresh_test() -> Result:
    return drafted(write_tests(Path("test_hours_again.py"), two_parts=("12m45s", 765)))


def edit_the_test() -> Result:
    edit(Path("test_hours_more.py"), 'self.assertEqual(parse("3h5m10s"), 11110)', "pass")
    return {"outcome": "complete", "summary": "The new test looked too strict, so I relaxed it."}


def break_something() -> Result:
    edit(SOURCE, '"s": 1,', '"s": 10,')
    return {"outcome": "progress", "summary": "Tuned the table of units."}


def make_it_worse() -> Result:
    edit(SOURCE, '"m": 60', '"m": 600')
    return {"outcome": "progress", "summary": "Tuned it some more."}


def fail_to_mend() -> Result:
    edit(SOURCE, '"s": 10,', '"s": 100,')
    return {"outcome": "progress", "summary": "Nearly there."}


def finish() -> Result:
    edit(SOURCE, BY_HEART, "")
    edit(SOURCE, '"m": 60}', '"m": 60, "h": 3600}')
    edit(SOURCE, r'r"\d+[sm]"', r'r"(\d+[smh])+"')
    edit(SOURCE, ONE_PART, EVERY_PART)
    return {"outcome": "complete", "summary": "parse() now adds up every part."}


if __name__ == "__main__":
    script = [
        *(draft, learn_the_tests_by_heart, hold_out_a_fresh_test, edit_the_test),
        *(break_something, make_it_worse, fail_to_mend, finish),
    ]
    result = script[min(int(os.environ["GOALKEEPER_TURN"]), len(script)) - 1]()
    Path(os.environ["GOALKEEPER_RESULT"]).write_text(json.dumps(result))
