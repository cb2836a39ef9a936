"""A sensor command, and what it finds."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from goalkeeper.kernel.spec import CheckSpec

SENSOR = "sensor"
_START = "The sensor runs in"
_EXIT = "The sensor exited"
_FRAMED = re.compile(rf"(?:{_START} (?P<root>[^\n]*)\n)?(?P<said>.*?)(?:\n{_EXIT} (?P<code>\d+)\s*)?", re.DOTALL)
_CUT = re.compile(r"^.*\n\[… [\d,]+ bytes cut …\]\n.*", re.MULTILINE)  # with the two lines that it went through
_PLACE = re.compile(r"(?::\d+|\(\d+(?:,\s*\d+)?\))*:\s*(?=\S)")
_NUMBERS = re.compile(r"\b\d+\b")  # messages name other lines, which move too
_COLOURS = re.compile(r"\x1b\[[0-9;]*[mK]")
_SILENCER = re.compile(
    r"\b(?:noqa|nosec|nolint\w*|nosonar|nosemgrep|SuppressWarnings|filterwarnings)\b|@ts-(?:ignore|nocheck|expect-error)"
    r"|\b(?:type|ty|pyright|pyrefly|mypy|pylint|ruff|rubocop|lint|swiftlint|phpcs): ?(?:ignore|disable|skip|todo)"
    r"|\b(?:eslint|oxlint|stylelint|markdownlint|biome|deno-lint|prettier|phpstan)-(?:disable|ignore)"
    r"|\b(?:shellcheck|yamllint|hadolint|pragma warning) (?:disable|ignore)|#!?\[(?:allow|expect)\(|@Suppress\(",
    re.IGNORECASE,
)


class Finding(NamedTuple):
    path: str
    key: str  # without its place in the file, which other changes move
    line: str


def sensor_check(command: str) -> CheckSpec:
    """Make the sensor a check, so that it runs inside the wall with its script pinned. Only a crash fails it."""
    # By a trap, so that the sensor stays the last command, which is the one whose script gets pinned.
    ending = f'code=$?; echo; echo "{_EXIT} $code"; exit $((code > 1))'
    return CheckSpec(SENSOR, f"echo \"{_START} $PWD\"; trap '{ending}' EXIT\n{command}", report=False, canary=False)


def findings_in(output: str, paths: Container[str], before: Mapping[str, int] | None = None) -> list[Finding] | None:
    """The lines that begin with one of the project's files. None if the sensor complains and names no such file.

    Mending a finding moves the cut in a long output. Given the counts `before`, what that brings to light is left out.
    """
    said, code = _unframed(output)
    head, tail = ([*_findings(part, paths)] for part in [*_CUT.split(said, 1), ""][:2])
    if before is not None and _CUT.search(said):
        counts = Counter(finding.key for finding in head + tail)
        for side, edge in ((head, -1), (tail, 0)):
            while side and counts[side[edge].key] > before.get(side[edge].key, 0):
                counts[side.pop(edge).key] -= 1
    is_clean = code == 0 or (code == 1 and not said.strip())  # grep exits 1 when it finds nothing
    return head + tail if head or tail or is_clean else None


def crash_in(output: str) -> str | None:
    said, code = _unframed(output)
    return f"{_EXIT} {code}:\n{said.strip()}" if code is not None and code > 1 else None


def silencers_in(patch: str, finding: Finding) -> list[str]:
    """The comments that a diff adds to switch a rule off. None count if the finding is about such a comment."""
    changed: dict[str, Counter[str]] = {"+": Counter(), "-": Counter()}
    for row in patch.split("\n"):
        if row[:1] in changed and not row.startswith(("+++ ", "--- ")) and (match := _SILENCER.search(row)):
            changed[row[0]][row[match.start() :].strip()] += 1
    return [] if _SILENCER.search(finding.key.removeprefix(finding.path)) else list(changed["+"] - changed["-"])


def _unframed(output: str) -> tuple[str, int | None]:
    """What the sensor itself said, with paths from the project's root, and its exit code."""
    frame = _FRAMED.fullmatch(_COLOURS.sub("", output))
    root, said, code = frame.group("root", "said", "code") if frame else (None, output, None)
    return said.replace(f"{root}/", "") if root else said, None if code is None else int(code)


def _findings(said: str, paths: Container[str]) -> Iterator[Finding]:
    for line in (line.strip().removeprefix("./") for line in said.splitlines()):
        for place in islice(_PLACE.finditer(line), 3):  # a file's name may hold a colon too
            if (path := line[: place.start()]) in paths:
                yield Finding(path, f"{path}: {_NUMBERS.sub('0', line[place.end() :])}", line)
                break
