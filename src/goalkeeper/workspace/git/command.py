"""Running git so that neither the environment nor anything planted in a repository changes what it does.

It takes git 2.31 or later, the first to read settings from GIT_CONFIG_COUNT.
"""

import os
import subprocess
import tempfile
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path
from typing import IO, cast

from goalkeeper.errors import BadInput, StoreError

TIMEOUT_S = 600
_PIPE_BYTES = 1 << 16

_SETTINGS = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.bigFileThreshold": "8m",  # larger files are streamed
    "core.deltaBaseCacheLimit": "16m",
    "core.packedGitLimit": "64m",
    "core.packedGitWindowSize": "16m",
}
_VARIABLES = {
    "LC_ALL": "C",
    "MALLOC_TOP_PAD_": "1048576",  # or glibc gives zlib's memory back after each object, which doubles an import's time
    "GIT_ALLOW_PROTOCOL": "",  # a partial clone fetches on demand, with a command of the repository's choosing
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_AUTHOR_NAME": "Goalkeeper",
    "GIT_AUTHOR_EMAIL": "goalkeeper@localhost",
    "GIT_COMMITTER_NAME": "Goalkeeper",
    "GIT_COMMITTER_EMAIL": "goalkeeper@localhost",
}
_NO_USER_SETTINGS = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "HOME": os.devnull,
    "XDG_CONFIG_HOME": os.devnull,
}


class _Process(subprocess.Popen[bytes]):
    def wait(self, timeout: float | None = None) -> int:
        """git has closed its output by now, and so is ending. With a timeout Python would poll, and oversleep."""
        return super().wait()


class Git:
    """git on one git directory. Given a work tree it reads the user's configuration, for their ignore rules."""

    def __init__(
        self,
        git_dir: Path,
        work_tree: Path | None = None,
        settings: Mapping[str, str] = {},
        index: Path | None = None,
        variables: Mapping[str, str] = {},
    ) -> None:
        self.git_dir = git_dir
        self.work_tree = work_tree
        self._settings = {**_SETTINGS, **settings}
        self._index = index
        self._variables = variables

    def run(self, *args: str, stdin: bytes = b"", ok: Container[int] = (0,), timeout_s: float = TIMEOUT_S) -> bytes:
        with self._start(args, subprocess.PIPE) as process:
            output, complaint = process.communicate(stdin, timeout_s)
        if process.returncode not in ok:
            raise self._failure(args[0], complaint)
        return output

    def succeeds(self, *args: str) -> bool:
        with self._start(args, subprocess.DEVNULL) as process:
            process.communicate(timeout=TIMEOUT_S)
        return process.returncode == 0

    def line(self, *args: str, ok: Container[int] = (0,)) -> str:
        return os.fsdecode(self.run(*args, ok=ok)).removesuffix("\n")

    def fields(self, *args: str, stdin: bytes = b"", ok: Container[int] = (0,)) -> list[str]:
        """The output of a command that ends each field with NUL."""
        return os.fsdecode(self.run(*args, stdin=stdin, ok=ok)).split("\0")[:-1]

    def feed(self, *args: str, chunks: Iterator[bytes]) -> bytes:
        """Run a command that reads much and prints little."""
        with self._start(args, subprocess.PIPE) as process:
            with suppress(BrokenPipeError):  # git has failed, and its own words say why
                cast(IO[bytes], process.stdin).writelines(chunks)
            output, complaint = process.communicate(b"", TIMEOUT_S)
        if process.returncode:
            raise self._failure(args[0], complaint)
        return output

    @contextmanager
    def fields_meanwhile(self, *args: str) -> Iterator[list[str]]:
        """Run a command beside the caller's block. The list is filled with its fields when the block ends."""
        fields: list[str] = []
        with self._start(args, subprocess.DEVNULL) as process:
            yield fields
            output, complaint = process.communicate(timeout=TIMEOUT_S)
        if process.returncode:
            raise self._failure(args[0], complaint)
        fields += os.fsdecode(output).split("\0")[:-1]

    @contextmanager
    def stream(self, *args: str, stdin: bytes = b"") -> Iterator[BufferedReader]:
        """Run a command that prints much. The caller may stop reading early."""
        with disk_errors(), tempfile.TemporaryFile() as request:
            request.write(stdin)
            request.seek(0)
            with self._start(args, request) as process:
                output = cast(BufferedReader, process.stdout)
                yield output
                if output.read(1):
                    return
                _, complaint = process.communicate(timeout=TIMEOUT_S)
        if process.returncode:
            raise self._failure(args[0], complaint)

    @contextmanager
    def _start(self, args: tuple[str, ...], stdin: int | IO[bytes]) -> Iterator[subprocess.Popen[bytes]]:
        try:
            process = _Process(
                ["git", *args],
                cwd=self.work_tree or self.git_dir,
                env=self._environment(),
                bufsize=_PIPE_BYTES,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,  # out of reach of Ctrl-C at the terminal
            )
        except OSError as error:
            if error.filename == "git":
                raise BadInput("git_missing", "git is not on the PATH.", "Install git and try again.") from error
            raise self._failure(args[0], os.fsencode(str(error))) from error
        with suppress(BrokenPipeError), process:
            try:
                yield process
            except subprocess.TimeoutExpired as error:
                raise self._failure(args[0], b"no answer in %d seconds" % error.timeout) from error
            finally:
                process.terminate()  # if it still runs; git removes its lock files on this signal

    def _environment(self) -> dict[str, str]:
        env = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "GOALKEEPER_TOKEN"))}
        env |= {**_VARIABLES, **self._variables}
        env |= {"GIT_WORK_TREE": str(self.work_tree)} if self.work_tree else _NO_USER_SETTINGS
        env |= {"GIT_DIR": str(self.git_dir), "GIT_CONFIG_COUNT": str(len(self._settings))}
        if self._index:
            env["GIT_INDEX_FILE"] = str(self._index)
        for number, (key, value) in enumerate(self._settings.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return env

    def _failure(self, command: str, complaint: bytes) -> StoreError:
        lines = complaint.decode(errors="replace").splitlines() or ["it was killed"]
        cause = next((line for line in lines if line.startswith("fatal: ")), lines[0]).removeprefix("fatal: ")
        hint = "Check that the disk has room and the folder is intact, then try again."
        if ".lock'" in cause:
            hint = "Let the other git command finish, or remove that file if none runs. Then try again."
        return StoreError("git_failed", f"`git {command}` failed in {self.git_dir}: {cause.rstrip('.')}.", hint)


def as_fields(paths: Iterable[str]) -> bytes:
    """The input for a command that is given `-z --stdin`."""
    return os.fsencode("".join(f"{path}\0" for path in sorted(paths)))


@contextmanager
def disk_errors() -> Iterator[None]:
    """Report a full or failing disk in Goalkeeper's own terms."""
    try:
        yield
    except OSError as error:
        raise StoreError(
            "disk_failed",
            f"A file could not be read or written: {error}.",
            "Free some space or mend the permissions, then try again.",
        ) from error
