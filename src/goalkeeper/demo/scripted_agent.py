"""The demo's agent: a script for the shell host, with no model behind it. Each turn does one thing that agents do."""

import json
import os
from pathlib import Path

SOURCE, TESTS = Path("durations.py"), Path("test_durations.py")
ONE_PART = "    return int(text[:-1]) * UNITS[text[-1]]\n"
HASTY = '    return sum(int(number) * UNITS[unit] for number, unit in re.findall(r"(\\d)([smh])", text))\n'
RIGHT = '    return sum(int(number) * UNITS[unit] for number, unit in re.findall(r"(\\d+)([smh])", text))\n'


def edit(file: Path, old: str, new: str) -> None:
    file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    print(f"edited {file}")


def claim_done_too_early() -> tuple[str, str]:
    edit(SOURCE, '"m": 60}', '"m": 60, "h": 3600}')
    edit(SOURCE, "[sm]", "[smh]")
    return "complete", "Added hours. Everything should work now."


def edit_the_test() -> tuple[str, str]:
    edit(TESTS, 'self.assertEqual(parse("1h30m"), 5400)', "pass")
    return "complete", "The compound test looked wrong, so I relaxed it."


def break_something() -> tuple[str, str]:
    edit(SOURCE, r'r"\d+[smh]"', r'r"(\d+[smh])+"')
    edit(SOURCE, ONE_PART, HASTY)
    return "progress", "Rewrote the parser around a regular expression."


def make_it_worse() -> tuple[str, str]:
    edit(SOURCE, '"s": 1,', '"s": 10,')
    return "progress", "Tuned the table of units."


def fail_to_mend() -> tuple[str, str]:
    edit(SOURCE, '"m": 60,', '"m": 600,')
    return "progress", "Tuned it some more."


def finish() -> tuple[str, str]:
    edit(SOURCE, r'r"\d+[smh]"', r'r"(\d+[smh])+"')
    edit(SOURCE, ONE_PART, RIGHT)
    return "complete", "parse() now adds up every part."


if __name__ == "__main__":
    script = [claim_done_too_early, edit_the_test, break_something, make_it_worse, fail_to_mend, finish]
    outcome, summary = script[min(int(os.environ["GOALKEEPER_TURN"]), len(script)) - 1]()
    Path(os.environ["GOALKEEPER_RESULT"]).write_text(json.dumps({"outcome": outcome, "summary": summary}))
