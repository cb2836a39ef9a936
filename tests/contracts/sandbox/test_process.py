import os
import signal
import subprocess
import sys
import time
import uuid

import psutil
import pytest

from goalkeeper.sandbox.process import Command, end_marked, run

DAEMON = """
import os, sys, time
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        open("daemon-is-up", "w").close()
        time.sleep(300)
    os._exit(0)
while not os.path.exists("daemon-is-up"):
    time.sleep(0.01)
print("ready", flush=True)
time.sleep(float(sys.argv[2]))
"""
RUNNER = """
import os, pathlib, sys
from goalkeeper.sandbox.process import Command, run
from goalkeeper.sandbox.wall import Wall
marker, tmp, *argv = sys.argv[1:]
here = pathlib.Path.cwd()
wall = Wall(pathlib.Path(tmp), writable=(here,)) if tmp else None
echo = lambda chunk: os.write(1, chunk)
run(Command(tuple(argv), here, {}, marker), wall, on_stdout=echo, on_stderr=echo, should_stop=lambda: False)
"""


@pytest.fixture
def tag():
    """A word on the command line of the processes that a test starts."""
    return uuid.uuid4().hex


def alive(tag):
    return [process for process in psutil.process_iter(["cmdline"]) if tag in (process.info["cmdline"] or ())]


def daemon(tag, linger_s):
    return (sys.executable, "-c", DAEMON, tag, str(linger_s))


def start_runner(marker, wall, argv, cwd):
    runner = subprocess.Popen(
        [sys.executable, "-c", RUNNER, marker, str(wall.tmp) if wall else "", *argv], cwd=cwd, stdout=subprocess.PIPE
    )
    assert runner.stdout.readline() == b"ready\n"
    return runner


def is_ready(out):
    return b"ready" in out


def test_streams_and_the_exit_code_come_back(sh, any_wall, tmp_path):
    result = sh('cat; echo "$WORD $PWD" >&2; exit 3', any_wall, stdin=b"prompt", env={"WORD": "é"})
    assert result == (3, False, "prompt", f"é {tmp_path.resolve()}\n")


def test_large_input_and_output_pass_each_other(sh, any_wall):
    assert sh("cat", any_wall, stdin=b"x" * 5_000_000).out == "x" * 5_000_000


@pytest.mark.parametrize("script", ["echo done", "exec <&-; sleep 0.1; echo done"])
def test_input_need_not_be_read(sh, any_wall, script):
    assert sh(script, any_wall, stdin=b"x" * 5_000_000) == (0, False, "done\n", "")


def test_a_missing_program_is_127_with_a_line(sh, any_wall):
    result = sh(["no-such-program"], any_wall)
    assert result.code == 127
    assert "no-such-program" in result.err


def test_a_missing_folder_is_127_with_a_line(sh, any_wall, tmp_path):
    result = sh("true", any_wall, cwd=tmp_path / "gone")
    assert result.code == 127
    assert "gone" in result.err


def test_a_program_that_exits_1_is_not_taken_for_missing(sh, any_wall):
    assert sh("exit 1", any_wall).code == 1


def test_death_by_a_signal_reads_as_in_a_shell(sh, any_wall):
    assert sh("kill -KILL $$", any_wall)[:2] == (137, False)


def test_the_child_has_a_session_of_its_own(sh):
    assert int(sh([sys.executable, "-c", "import os; print(os.getsid(0))"], None).out) != os.getsid(0)


def test_a_daemon_that_holds_the_pipes_is_ended_and_not_awaited(sh, any_wall, tag):
    assert sh(daemon(tag, 0), any_wall) == (0, False, "ready\n", "")
    assert alive(tag) == []


def test_a_background_child_with_an_empty_environment_is_ended(sh, any_wall, tag):
    child = f"env -i sh -c 'touch up; while :; do sleep 1; done' {tag}"
    assert sh(f"{child} & until [ -e up ]; do sleep 0.01; done", any_wall).code == 0
    assert alive(tag) == []


def test_a_stop_ends_a_child_that_left_the_session_and_shed_the_marker(sh, any_wall, tag):
    parent = """
import subprocess, sys
argv = ["/bin/sh", "-c", "echo ready; while :; do sleep 1; done", sys.argv[1]]
subprocess.Popen(argv, env={}, start_new_session=True).wait()
"""
    assert sh([sys.executable, "-c", parent, tag], any_wall, stop_when=is_ready).stopped
    assert alive(tag) == []


def test_a_stop_interrupts_the_real_program_and_keeps_its_last_words(sh, any_wall):
    script = "trap 'head -c 300000 /dev/zero; echo usage; exit 0' INT; echo ready; while :; do sleep 0.05; done"
    result = sh(script, any_wall, stop_when=is_ready)
    assert result[:3] == (0, True, "ready\n" + "\0" * 300_000 + "usage\n")


def test_a_program_that_will_not_stop_is_asked_twice_and_then_killed(sh, any_wall):
    script = "trap 'echo INT' INT; trap 'echo TERM' TERM; echo ready; while :; do sleep 0.05; done"
    assert sh(script, any_wall, stop_when=is_ready)[:3] == (137, True, "ready\nINT\nTERM\n")


def test_a_flood_of_output_can_be_stopped(any_wall, tmp_path, marker):
    answers = iter([False, False, True])
    command = Command(("yes",), tmp_path, dict(os.environ), marker)
    assert run(command, any_wall, on_stdout=len, on_stderr=len, should_stop=lambda: next(answers)).stopped


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_an_exception_leaves_no_process_and_no_open_file(any_wall, tmp_path, marker, tag, error):
    def fail(chunk):
        raise error

    me = psutil.Process()
    before = me.num_fds(), me.children()
    with pytest.raises(error):
        run(Command(daemon(tag, 300), tmp_path, {}, marker), any_wall, on_stdout=fail, on_stderr=fail, should_stop=bool)
    assert alive(tag) == []
    assert (me.num_fds(), me.children()) == before


def test_it_works_where_an_exit_cannot_be_watched(sh, monkeypatch, tag):
    monkeypatch.delattr(os, "pidfd_open", raising=False)
    assert sh(daemon(tag, 0), None) == (0, False, "ready\n", "")


def test_commands_that_share_a_marker_do_not_end_each_other(sh):
    def run_another(out):
        if is_ready(out):
            sh("touch other-ran", None)

    script = "echo ready; until [ -e other-ran ]; do sleep 0.01; done; sleep 0.2"
    assert sh(script, None, stop_when=run_another).code == 0


def test_ctrl_c_of_the_runner_leaves_nothing(any_wall, tmp_path, marker, tag):
    with start_runner(marker, any_wall, daemon(tag, 300), tmp_path) as runner:
        runner.send_signal(signal.SIGINT)
    assert alive(tag) == []


def test_the_wall_dies_with_a_killed_runner(make_wall, tmp_path, marker, tag):
    with start_runner(marker, make_wall(writable=(tmp_path,)), daemon(tag, 300), tmp_path) as runner:
        runner.kill()
    deadline = time.monotonic() + 30
    while alive(tag) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert alive(tag) == []


def test_what_a_killed_runner_left_is_ended_by_its_marker_alone(tmp_path, marker, tag):
    with start_runner(marker, None, daemon(tag, 300), tmp_path) as runner:
        runner.kill()
    assert end_marked(marker[:-1]) == end_marked("") == 0
    assert end_marked(marker) == 2
    assert alive(tag) == []


def test_a_nested_run_keeps_the_outer_marker(tmp_path, marker, tag):
    inner = (sys.executable, "-c", RUNNER, uuid.uuid4().hex, "", *daemon(tag, 300))
    with start_runner(marker, None, inner, tmp_path) as runner:
        runner.kill()
    assert end_marked(marker) == 3
    assert alive(tag) == []
