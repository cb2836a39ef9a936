"""Run `cargo test` with its two streams joined, since only their order says which target a test belongs to."""

from __future__ import annotations

import os
import re

from .journal import Results
from .libtest import Transcript, plain

QUIET = ("-q", "--quiet")
OTHER_OUTPUT = ("--no-run", "--list", "--format", "--message-format", "--help", "-h")

_TARGET = re.compile(r" +Running .*/(?:deps|examples)/([\w-]+)-[0-9a-f]{16}(?:\)|`| [^`]*`)$")
_NOT_BUILT = re.compile(r"error: (?:could not compile|failed to run custom build command for) `([\w-]+)")
_PROGRESS = re.compile(r" +(Compiling|Finished|Running|Doc-tests|Downloading|Downloaded|Updating|Locking|Blocking) ")
_QUIET_VERDICT = re.compile(r"test .* \.\.\. (ok|ignored.*)$")


class CargoProbe:
    reads_stderr = True

    def __init__(self, command: list[str]) -> None:
        # A quiet run prints dots for names. So it runs aloud, and the extra lines are kept from the output.
        self.command = [word for word in command if word not in QUIET]
        self._quiet = self.command != command or os.environ.get("CARGO_TERM_QUIET") == "true"
        os.environ["CARGO_TERM_QUIET"] = "false"
        self._transcript = Transcript()
        self._built = False

    @classmethod
    def of(cls, command: list[str]) -> CargoProbe | None:
        subcommand = next((word for word in command[1:] if not word.startswith(("-", "+"))), "")
        if subcommand not in ("test", "t") or any(word.partition("=")[0] in OTHER_OUTPUT for word in command):
            return None
        return cls(command)

    def read(self, line: bytes, results: Results) -> bytes:
        text = plain(line)
        target, failure = _TARGET.match(text), _NOT_BUILT.match(text)
        if target:
            self._transcript.target = target[1]
            self._built = True
        elif failure and not self._built:
            results.unloaded("failed", name=failure[1])
        else:
            self._transcript.read(text)
        return b"" if self._quiet and (_PROGRESS.match(text) or _QUIET_VERDICT.match(text)) else line

    def close(self, exit_code: int, results: Results) -> None:
        for name, status in self._transcript.tests():
            results.test(name, status)
        if exit_code >= 0 and self._transcript.finished:
            kept_going = "--no-fail-fast" in self.command and self._transcript.has_summary
            results.end(exhaustive=exit_code == 0 or kept_going)
