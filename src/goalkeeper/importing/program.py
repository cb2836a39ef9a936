"""Asking the `loopx` program, with a time limit, and leaving none of its processes behind."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self, TypeVar

import msgspec

from goalkeeper.errors import BadInput, Interrupted
from goalkeeper.sandbox.process_tree import ProcessTree, marked
from goalkeeper.views.words import line

T = TypeVar("T")

SERIES = "2.1"
_INSTALL = "Install it with `pip install loopx==2.1.1`, or name it with --loopx PATH."
_TICK_S = 0.1


class _Failure(msgspec.Struct):
    error: str | None = None


class Loopx:
    """LoopX starts a Node server that outlives it. A temporary folder of our own keeps that apart from the user's."""

    def __init__(
        self, name: str, registry: Path, env: Mapping[str, str], timeout_s: float, should_stop: Callable[[], bool]
    ) -> None:
        found = shutil.which(os.path.expanduser(name), path=env.get("PATH"))
        if found is None:
            raise BadInput("loopx_missing", f"The program {name!r} was not found, or cannot be run.", _INSTALL)
        self._path = os.path.abspath(found)
        self._registry = registry
        self._timeout_s = timeout_s
        self._should_stop = should_stop
        self._folder = tempfile.TemporaryDirectory(prefix="goalkeeper-", ignore_cleanup_errors=True)
        marker = os.urandom(8).hex()
        self._tree = ProcessTree(marker)
        quiet = {"LOOPX_USAGE_PING": "0", "DO_NOT_TRACK": "1", "PYTHONUTF8": "1"}
        self._env = marked({**env, **quiet, "TMPDIR": self._folder.name}, marker)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._tree.end()
        self._folder.cleanup()

    def require_known_version(self) -> None:
        done = self._run("--version")
        if done.returncode:
            raise _failed("--version", done)
        said = done.stdout.decode(errors="replace")
        if not re.match(rf"loopx {re.escape(SERIES)}\.\d", said):
            problem = f"The import reads LoopX {SERIES}, and {self._path} gives its version as {line(said)!r}."
            raise BadInput("loopx_version", problem, _INSTALL)

    def ask(self, kind: type[T], *args: str) -> T:
        done = self._run("--format", "json", f"--registry={self._registry}", *args)
        command = " ".join(args)
        # `status` exits 1 for any finding about the project's health, and still gives its whole answer.
        if _error_in(done.stdout) or (done.returncode and args[0] != "status"):
            raise _failed(command, done)
        try:
            return msgspec.json.decode(done.stdout, type=kind)
        except (msgspec.DecodeError, UnicodeError) as error:
            if done.returncode:
                raise _failed(command, done) from None
            problem = f"The answer to `loopx {command}` is not what LoopX {SERIES} gives: {error}."
            raise BadInput("loopx_answer", problem, _INSTALL) from None

    def _run(self, *args: str) -> subprocess.CompletedProcess[bytes]:
        # Files, because a pipe would stay open for as long as anything that it started lives.
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            try:
                process = subprocess.Popen(
                    [self._path, *args],
                    cwd=self._registry.parent.parent,
                    env=self._env,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
            except OSError as error:
                raise BadInput("loopx_missing", f"{self._path} cannot be run: {error.strerror}.", _INSTALL) from None
            try:
                code = self._wait(process)
            finally:
                process.kill()
                process.wait()
            stdout.seek(0)
            stderr.seek(0)
            return subprocess.CompletedProcess(args, code, stdout.read(), stderr.read())

    def _wait(self, process: subprocess.Popen[bytes]) -> int:
        deadline = time.monotonic() + self._timeout_s
        while time.monotonic() < deadline:
            if self._should_stop():
                raise Interrupted
            with suppress(subprocess.TimeoutExpired):
                return process.wait(_TICK_S)
        problem = f"LoopX gave no answer in {self._timeout_s:g} s, and was ended."
        raise BadInput("loopx_timeout", problem, "See whether `loopx status` works, or allow more with --timeout.")


def _error_in(output: bytes) -> str | None:
    try:
        return msgspec.json.decode(output, type=_Failure).error
    except (msgspec.DecodeError, UnicodeError):
        return None


def _failed(command: str, done: subprocess.CompletedProcess[bytes]) -> BadInput:
    last_line = (done.stderr or done.stdout).decode(errors="replace").strip().rpartition("\n")[2]
    why = line(_error_in(done.stdout) or last_line, 400).rstrip(".") or "it gave no reason"
    problem = f"`loopx {command}` failed with exit code {done.returncode}: {why}."
    return BadInput("loopx_failed", problem, "Run `loopx doctor`; it needs Node 22.22.3 or newer. Then import again.")
