"""Run `cargo test` with its two streams joined, since only their order says which target a test belongs to."""

from __future__ import annotations

import os
import re

from .journal import Results
from .libtest import Transcript, plain
from .selection import wanted

QUIET = ("-q", "--quiet")
OTHER_OUTPUT = ("--no-run", "--list", "--format", "--message-format", "--help", "-h")
MAX_FILTERS = 2000  # more might not fit on a command line
# Any other option may choose packages or targets, and `--test` would then add to its choice or fail.
PLAIN_OPTIONS = {"test", "t", "--no-fail-fast", "--offline", "--locked", "--frozen", "--release", "--all-features"}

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
        options_end = self.command.index("--") if "--" in self.command else len(self.command)
        options, for_harness = self.command[:options_end], self.command[options_end + 1 :]
        if "--no-fail-fast" not in options:  # or one failing target would hide the results of the later ones
            options.append("--no-fail-fast")
        plan = wanted("cargo")
        if PLAIN_OPTIONS.issuperset(options[1:]):
            options += _targets(plan.get("files", []))
        if len(plan.get("names", [])) <= MAX_FILTERS:
            for_harness += plan.get("names", [])
        self.command = [*options, "--", *for_harness] if for_harness else options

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
            results.end(exhaustive=exit_code == 0 or self._transcript.has_summary)


def _targets(files: list[str]) -> list[str]:
    """Options that build only these files, if each is sure to be a test target of the package in this folder."""
    folders = {os.path.realpath(os.path.dirname(file)) for file in files}
    if folders != {os.path.realpath("tests")} or not os.path.isfile("Cargo.toml"):
        return []
    with open("Cargo.toml", "rb") as file:
        manifest = file.read()
    if b"[package]" not in manifest or any(
        word in manifest for word in (b"[[test]]", b"autotests", b"default-members")
    ):
        return []
    return [f"--test={os.path.basename(file)[:-3]}" for file in files]
