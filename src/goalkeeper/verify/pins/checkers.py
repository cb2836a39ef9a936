"""Telling the files that judge the work from the work itself.

Pinning the program under test makes a goal impossible, and leaving its checker free makes a pass worthless.
"""

import re
from collections.abc import Sequence
from posixpath import basename, dirname, splitext

from goalkeeper.verify.pins.layout import looks_like_tests
from goalkeeper.verify.syntax.references import python_imports

_CHECKING = (
    r"(run|self|smoke)?tests?|checks?|checker|verify|verifier|ci|lint|smoke|e2e|accept|acceptance|grade|grader|judge"
)
_CHECKER_NAME = re.compile(rf"(run[-_]?)?({_CHECKING})([-_.].*)?|.*[-_.]tests?", re.IGNORECASE)
# A product may be named so too: `spell_check.py`, `validate.py`.
_LIKELY_CHECKER_NAME = re.compile(
    rf"(.*[-_.])?({_CHECKING}|validate|eval|evaluate|score|bench|benchmark|compare|repro|assert|gate)([-_.].*)?"
)
_CHECKER_FOLDER = re.compile(r"checks?|acceptance|grader|grading|verification")
_TOOL_FOLDERS = {"scripts", "script", "tools", "ci", ".ci", "hack", ".github"}
_PRODUCT_FOLDERS = {"src", "lib", "app", "cmd", "dist", "build"}
_PRODUCT_NAMES = {"main", "__main__", "app", "cli", "index", "server", "manage", "setup", "solution"}
_RUNS_A_TEST_RUNNER = re.compile(r"\b(pytest|unittest|jest|vitest|node:test|(go|cargo|npm|make|playwright) test)\b")
_GIVES_A_VERDICT = re.compile(r"\bassert\b|\bPASS|\bFAIL|(exit|Exit)\((\d if|not |.* \? \d)")
_LOOKS_OUTWARD = re.compile(r"subprocess|child_process|open\(|read_text|readFile|urlopen|fetch\(|['\"]\.\.?/")
_EXPECTED = {"expected", "golden"}
_EXPECTED_IF_DATA = {"expect", "want", "reference", "ref", "baseline"}
_DATA_SUFFIXES = (".txt", ".out", ".in", ".ok", ".ans", ".csv", ".tsv", ".json", ".dat")


def is_checker(path: str, text: str, *, captured: bool, decides: bool, modules: set[str]) -> bool:
    """Whether a script that the command runs is part of the check.

    `captured`: something else reads its output. `decides`: its exit code is the verdict.
    `modules` holds the names of the tree's Python modules and packages.
    """
    name = splitext(basename(path))[0]
    top = path.partition("/")[0]
    if looks_like_tests(path) or checker_folder(path):
        return True
    if top in _PRODUCT_FOLDERS or name in _PRODUCT_NAMES:
        return False
    if _CHECKER_NAME.fullmatch(name):
        return True
    if is_shell(path, text) and _RUNS_A_TEST_RUNNER.search(text):
        return True
    if captured:
        return False
    if _LIKELY_CHECKER_NAME.fullmatch(name) and (top in _TOOL_FOLDERS or not dirname(path)):
        return True
    if decides and (is_shell(path, text) or top in _TOOL_FOLDERS):
        return True
    # A program that only asserts things about itself is still the thing to mend.
    looks_outward = _LOOKS_OUTWARD.search(text) or not modules.isdisjoint(python_imports(text))
    return bool(looks_outward and (_GIVES_A_VERDICT.search(text) or _RUNS_A_TEST_RUNNER.search(text)))


def is_named_as_checker(path: str) -> bool:
    """Go by the top of the path alone, since `shop/checks` is more likely a part of the shop."""
    return bool(_CHECKER_NAME.fullmatch(splitext(path.partition("/")[0])[0]))


def checker_folder(path: str) -> str | None:
    """The top-level folder, such as `checks`, that a script shares with its helpers and data."""
    top, slash, _ = path.partition("/")
    return top if slash and _CHECKER_FOLDER.fullmatch(top) else None


def is_shell(path: str, text: str) -> bool:
    return path.endswith((".sh", ".bash")) or bool(re.match(r"#!.*\b(ba|z|da|k)?sh\b", text))


def is_data(path: str) -> bool:
    return path.endswith(_DATA_SUFFIXES) and not basename(path).startswith(("requirements", "package"))


def named_as_expected(paths: Sequence[str]) -> list[str]:
    def is_expected(path: str) -> bool:
        words = set(re.split(r"[^a-z]+", path.lower()))
        return bool(words & _EXPECTED or (words & _EXPECTED_IF_DATA and is_data(path)))

    return [path for path in paths if is_expected(path) and path.partition("/")[0] not in _PRODUCT_FOLDERS]
