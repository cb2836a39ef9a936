"""Run `go test` with -json, and turn its events back into the usual output."""

from __future__ import annotations

import glob
import json
import os
import re
import subprocess
from collections import deque

from .journal import Results
from .selection import wanted

STATUSES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
RUNS_NO_TESTS = {"c", "n", "h", "help", "list", "fuzz"}
MAX_HELD_LINES = 500
MAX_PATTERN_CHARS = 100_000  # Linux refuses an argument of 128 KiB
# With any other flag, `go list` may see other packages than `go test`, or a pattern may be that flag's value.
PLAIN_FLAGS = {"v", "count", "timeout", "short", "cover", "race", "p", "parallel", "failfast", "json", "shuffle"}

_NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
_VERDICT = re.compile(r"--- (PASS|FAIL|SKIP): (\S+) \(\d+\.\d+s\)$")


class Package:
    def __init__(self) -> None:
        self.running: dict[str, deque[str]] = {}  # each test's output, held until it is known to have failed
        self.ran_tests = False
        self.closed = False  # the test binary printed its last line, PASS or FAIL
        self.passed = False  # go printed its own last line for the package, and it was "ok"

    def hold(self, test: str, output: str) -> str:
        """Keep back what only -v would print, and return the rest."""
        if not test:
            return "" if output == "PASS\n" else output
        if test in self.running and not output.startswith("=== "):
            self.running[test].append(output)
        return ""


class GoProbe:
    reads_stderr = False

    def __init__(self, command: list[str], flags_at: int, flags: set[str]) -> None:
        self.command = [*command[:flags_at], "-json", *command[flags_at:]]
        self._go = command[:3] if command[1] == "-C" else command[:1]
        self._flags = flags
        self._verbose = bool(flags & {"v", "bench"})
        self._packages: dict[str, Package] = {}
        self._finished = self._exhaustive = True
        self._failed = False
        self._narrow(flags_at, wanted("go"))

    def _narrow(self, flags_at: int, tests_by_package: dict[str, list[str]]) -> None:
        names = "|".join(sorted({name for names in tests_by_package.values() for name in names}))
        if not names or len(names) > MAX_PATTERN_CHARS or "run" in self._flags:
            return
        patterns = [word for word in self.command[flags_at:] if word.startswith("./") and word.endswith("/...")]
        if len(patterns) == 1 and self._flags <= PLAIN_FLAGS and "-args" not in self.command:
            packages = self._packages_among(patterns[0], set(tests_by_package))
            at = self.command.index(patterns[0], flags_at)
            self.command[at : at + 1] = packages or patterns
        self.command.insert(flags_at, f"-run=^({names})$")

    def _packages_among(self, pattern: str, places: set[str]) -> list[str]:
        """The import paths, so that no other package is built. Empty, unless the pattern is seen to hold them all."""
        command = [*self._go, "list", "-e", "-json=false", "-f", "{{.ImportPath}} {{.Dir}}", pattern]
        packages = {}
        for line in os.fsdecode(subprocess.run(command, capture_output=True).stdout).splitlines():
            package, _, folder = line.partition(" ")
            packages[package] = packages[folder] = package
        return sorted({packages[place] for place in places}) if places <= set(packages) else []

    @classmethod
    def of(cls, command: list[str]) -> GoProbe | None:
        test_at = _after_folder_flag(command, 1)
        if command[test_at : test_at + 1] != ["test"]:
            return None
        words = os.environ.get("GOFLAGS", "").split() + command[test_at:]
        words = words[: words.index("-args")] if "-args" in words else words
        switched_on = (word for word in words if word.startswith("-") and not word.endswith("=false"))
        flags = {re.sub(r"^-+(test\.)?|=.*", "", word) for word in switched_on}
        return None if flags & RUNS_NO_TESTS else cls(command, _after_folder_flag(command, test_at + 1), flags)

    def read(self, line: bytes, results: Results) -> bytes:
        try:
            event = json.loads(line) if line.startswith(b'{"') else None
        except ValueError:
            event = None
        if event is None:
            self._note_build_failure(line.decode(errors="replace"), results)
            return line
        shown = self._on_event(event, results)
        return line if "json" in self._flags else shown.encode(errors="replace")

    def close(self, exit_code: int, results: Results) -> None:
        if self._finished and not self._packages and exit_code >= 0:
            stopped_early = exit_code != 0 and (not self._failed or "failfast" in self._flags)
            results.end(exhaustive=self._exhaustive and not stopped_early)

    def _on_event(self, event: dict[str, str], results: Results) -> str:
        action, name, test, output = (event.get(field, "") for field in ("Action", "Package", "Test", "Output"))
        if not name:  # from the compiler
            return output
        package = self._packages.setdefault(name, Package())
        # Before Go 1.20, a package's last events carry the name of a test that exited in the middle.
        package.passed = package.passed or output.startswith(f"ok  \t{name}\t")
        test = "" if package.passed else test
        if action == "output":
            return self._on_output(name, test, output, results)
        if action == "run" and not test.startswith("Benchmark"):
            package.running[test] = deque(maxlen=MAX_HELD_LINES)
            package.ran_tests = True
            results.begin(f"{name}::{test}")
        elif action in STATUSES and test:
            return self._end_test(name, test, STATUSES[action], results)
        elif action in STATUSES:
            return self._end_package(name, STATUSES[action], results)
        return ""

    def _on_output(self, name: str, test: str, output: str, results: Results) -> str:
        package = self._packages[name]
        self._note_build_failure(output, results)
        package.closed = package.closed or (not test and output.endswith(("PASS\n", "FAIL\n")))
        shown = output if self._verbose else package.hold(test, output)
        # Before Go 1.20, a verdict that follows output with no newline gets no event of its own.
        verdict = _VERDICT.search(output)
        if verdict and output[: verdict.start()].strip():
            shown += self._end_test(name, verdict[2], STATUSES[verdict[1].lower()], results)
        return shown

    def _end_test(self, name: str, test: str, status: str, results: Results) -> str:
        held = self._packages[name].running.pop(test, None)
        if held is None:  # a line that only looked like a verdict
            return ""
        results.test(f"{name}::{test}", status, key=f"{name}::{test}")
        verdict_first = sorted(held, key=lambda line: not _VERDICT.search(line))
        return "".join(verdict_first) if status == "failed" else ""

    def _end_package(self, name: str, status: str, results: Results) -> str:
        package = self._packages[name]
        unanswered = list(package.running) if status == "failed" else []
        shown = "".join(self._end_test(name, test, "failed", results) for test in unanswered)
        del self._packages[name]
        if status == "failed":
            self._failed = True
            self._exhaustive = self._exhaustive and package.closed and not unanswered
            if not package.ran_tests:
                results.unloaded("failed", name=name)
        elif status == "passed" and not package.closed:
            if package.ran_tests or not self._has_test_main(name):
                self._finished = False
            else:  # the usual way to skip a whole package
                results.unloaded("skipped", name=name)
        return shown

    def _note_build_failure(self, text: str, results: Results) -> None:
        failure = _NOT_BUILT.match(text)
        if failure:
            results.unloaded("failed", name=failure[1])
            self._exhaustive = False

    def _has_test_main(self, name: str) -> bool:
        listing = subprocess.run([*self._go, "list", "-e", "-json=false", "-f", "{{.Dir}}", name], capture_output=True)
        for path in glob.glob(glob.escape(listing.stdout.strip()) + b"/*_test.go"):
            with open(path, "rb") as file:
                if any(line.startswith(b"func TestMain(") for line in file):
                    return True
        return False


def _after_folder_flag(command: list[str], index: int) -> int:
    """`-C folder` must be the first flag."""
    word = "".join(command[index : index + 1])
    return index + (2 if word == "-C" else word.startswith("-C="))
