"""Running one attempt on any host."""

import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from msgspec.structs import replace

from goalkeeper.hosts import registry, turn_messages
from goalkeeper.hosts.admission import Admission
from goalkeeper.hosts.base import Assignment, Ending, Host, Progress
from goalkeeper.hosts.guard import guarded, removing_mount_points
from goalkeeper.hosts.metering_barrier import MeteringBarrier
from goalkeeper.hosts.wording import one_line
from goalkeeper.kernel.gates.network import PUSH, refusal_of
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.sandbox.capture import KIB, Capture, clip
from goalkeeper.sandbox.process import COULD_NOT_START, Command, run
from goalkeeper.sandbox.proxy import Traffic
from goalkeeper.sandbox.wall import Wall

_DOING_WIDTH = 120
_DETAIL_WIDTH = 600
_NOT_EXECUTABLE = 126

Watch = Callable[[Progress], Failure | None]


def drive(host: Host, assignment: Assignment, wall: Wall | None, log: Capture, watch: Watch) -> Ending:
    """Runs the host to its end. `watch` is called about every 0.1 s and once more; a failure from it ends the host."""
    admission, traffic, told = Admission(host, assignment), Traffic(), list[str]()
    assignment = replace(assignment, env=admission.environment())
    follower = host.follow(assignment, log)
    stderr = Capture(head_bytes=0, tail_bytes=4 * KIB)
    stopped_for: Failure | None = None

    def on_stderr(chunk: bytes) -> None:
        log.write(chunk)
        stderr.write(chunk)

    def tell_of_refusals() -> None:
        """Few programs show what the proxy answers, and none why a port is closed."""
        for address in traffic.refused[len(told) :]:
            told.append(address)
            log.write(f"\n{refusal_of(address)}\n".encode())
            turn_messages.tell(assignment, refusal_of(address))

    def should_stop() -> bool:
        nonlocal stopped_for
        hooks_are_due = barrier.is_due()
        tell_of_refusals()
        stopped_for = watch(_tidy(follower.poll())) or follower.hopeless()
        if hooks_are_due and stopped_for is None:
            barrier.let_through()
        return stopped_for is not None

    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="gk-", ignore_cleanup_errors=True)))
        if wall:
            wall = cleanup.enter_context(guarded(admission.through(wall), host, assignment, scratch, log))
        if assignment.level == "host":
            cleanup.enter_context(removing_mount_points(assignment.workspace, host.mount_points))
        barrier = cleanup.enter_context(closing(MeteringBarrier(assignment, follower)))
        command = _command(host, assignment, scratch)
        code = run(
            command, wall, on_stdout=follower.feed, on_stderr=on_stderr, should_stop=should_stop, traffic=traffic
        ).code

    tell_of_refusals()
    refused = (*told, *[PUSH] * os.path.lexists(assignment.push_file))
    ending = follower.finish(code, stderr.text())
    progress = _tidy(ending.progress)
    last_word = watch(progress)
    failure = stopped_for or last_word or _unless_unstartable(ending.failure, code)
    if failure:
        failure = replace(failure, detail=one_line(failure.detail, _DETAIL_WIDTH))
    return Ending(progress, failure, clip(ending.answer, assignment.answer_bytes), ending.warning, refused)


def transcript_of(host_name: str, log_text: str) -> str:
    """Make a log readable. One that no adapter knows, such as a custom runner's, is given as it is."""
    return readable(registry.load(host_name), log_text) if registry.has(host_name) else log_text


def readable(host: Host, log_text: str) -> str:
    """A stored log as a transcript for people. Lines that the host does not know stay as they are."""
    transcript = []
    for line in log_text.removesuffix("\n").split("\n"):
        description = host.describe(line)
        if description != "":
            transcript.append(description or line)
    return "".join(f"{line}\n" for line in transcript)


def _command(host: Host, assignment: Assignment, scratch: Path) -> Command:
    launch = host.launch(assignment, scratch)
    env = {**launch.env, **assignment.variables, "PWD": str(assignment.workspace)}
    prompt = assignment.prompt.encode(errors="replace")
    return Command(launch.argv, assignment.workspace, env, assignment.marker, prompt)


def _tidy(progress: Progress) -> Progress:
    return replace(progress, doing=one_line(progress.doing, _DOING_WIDTH))


def _unless_unstartable(failure: Failure | None, exit_code: int) -> Failure | None:
    """A crash is worth another try, but a program that cannot be started is not."""
    if failure and failure.kind == "crash" and exit_code in (_NOT_EXECUTABLE, COULD_NOT_START):
        return replace(failure, kind="lasting")
    return failure
