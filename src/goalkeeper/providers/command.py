"""Running a probe, an action or a readback. These need the outside world, so there is no wall."""

from collections.abc import Callable, Mapping
from hashlib import sha256
from pathlib import Path

from goalkeeper.errors import Interrupted
from goalkeeper.kernel.gates.monitor import Observation
from goalkeeper.sandbox import process
from goalkeeper.sandbox.capture import KIB, Capture

_COULD_NOT_RUN = (126, process.COULD_NOT_START)


def run_command(
    command: str,
    cwd: Path,
    env: Mapping[str, str],
    marker: str,
    timeout_s: float | None,
    should_stop: Callable[[], bool],
) -> Observation:
    """Run a command, whose observation is met when it exits 0. Raises `Interrupted` if `should_stop` ended it."""
    output = _Output()
    shell = process.Command(process.bash(command), cwd, env, marker)
    ended = process.run(
        shell,
        None,
        on_stdout=output.on_stdout,
        on_stderr=output.on_stderr,
        should_stop=should_stop,
        timeout_s=timeout_s,
    )
    if ended.stopped and not ended.timed_out:
        raise Interrupted
    digest, text = output.digest(ended.code), output.tail.text().strip()
    if ended.stopped:
        return Observation(False, digest, f"{text}\nTimed out after {timeout_s:g} s.".strip(), ended.code, failed=True)
    return Observation(ended.code == 0, digest, text, ended.code, failed=ended.code in _COULD_NOT_RUN)


class _Output:
    """Each stream is hashed by itself, because how the two interleave differs from run to run."""

    def __init__(self) -> None:
        self.tail = Capture(head_bytes=0, tail_bytes=2 * KIB)
        self._stdout = sha256()
        self._stderr = sha256()

    def on_stdout(self, chunk: bytes) -> None:
        self._stdout.update(chunk)
        self.tail.write(chunk)

    def on_stderr(self, chunk: bytes) -> None:
        self._stderr.update(chunk)
        self.tail.write(chunk)

    def digest(self, code: int) -> str:
        return sha256(b"%d %b%b" % (code, self._stdout.digest(), self._stderr.digest())).hexdigest()
