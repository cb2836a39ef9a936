import os

import psutil
import pytest

from goalkeeper.errors import Interrupted
from goalkeeper.providers.command import run_command


@pytest.fixture
def run(tmp_path):
    def run(command, timeout_s=None, should_stop=lambda: False):
        env = {"PATH": os.environ["PATH"], "COLOUR": "green"}
        return run_command(command, tmp_path, env, os.urandom(8).hex(), timeout_s, should_stop)

    return run


def test_a_command_runs_in_its_folder_with_its_environment(run, tmp_path):
    (tmp_path / "flag").touch()
    seen = run("test -f flag && echo $COLOUR")
    assert (seen.met, seen.text, seen.code, seen.failed) == (True, "green", 0, False)


@pytest.mark.parametrize(("command", "failed"), [("exit 1", False), ("./absent", True), ("touch x; ./x", True)])
def test_only_a_command_that_cannot_run_is_a_failure(run, command, failed):
    seen = run(command)
    assert (seen.met, seen.failed) == (False, failed)


def test_the_digest_covers_the_exit_code_and_output_that_the_text_leaves_out(run):
    first, second = run("echo a; seq 100000"), run("echo b; seq 100000")
    assert first.text == second.text
    assert first.text.endswith("100000")
    assert len(first.text) < 2200
    assert first.digest != second.digest
    assert run("exit 1").digest != run("exit 2").digest
    assert run("echo a >&2").digest != run("echo b >&2").digest


def test_the_digest_ignores_how_the_streams_interleave(run):
    assert run("echo a; sleep 0.1; echo b >&2").digest == run("echo b >&2; sleep 0.1; echo a").digest


def test_a_timeout_is_a_failure_even_if_the_command_then_exits_0(run):
    seen = run("trap 'exit 0' INT; sleep 600", timeout_s=0.3)
    assert (seen.met, seen.failed) == (False, True)
    assert "Timed out" in seen.text


def test_a_stop_interrupts_and_leaves_no_process(run, tmp_path):
    with pytest.raises(Interrupted):
        run("echo $$ > draft; mv draft pid; exec sleep 600", should_stop=(tmp_path / "pid").exists)
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))
