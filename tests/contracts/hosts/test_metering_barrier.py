"""The hook that waits for the runner, with a script in the host's place."""

import os

import pytest

from contracts.hosts.test_streams import INIT, impostor
from goalkeeper.hosts import turn_messages
from goalkeeper.kernel.turns.failure import Failure

WAIT = f"{turn_messages.wait_command()} </dev/null"


def test_hooks_that_wait_at_once_are_all_let_through_and_nothing_stays_open(site):
    agents = f"for a in 1 2 3 4 5 6; do (for r in 1 2 3; do {WAIT}; echo >> passed; done) & done; wait"
    open_before = len(os.listdir("/dev/fd"))
    site.drive("claude", assignment := site.assignment(impostor(site, "claude", [INIT], agents), "off"))

    assert (site.workspace / "passed").read_text() == "\n" * 18
    assert (len(os.listdir("/dev/fd")), list(assignment.exchange.iterdir())) == (open_before, [])


def test_a_hook_is_held_when_the_watch_says_stop(site):
    env = impostor(site, "claude", [INIT], f"trap : INT; touch spent; {WAIT} && touch passed")
    stop = lambda _: Failure("budget") if (site.workspace / "spent").exists() else None  # noqa: E731

    assert site.drive("claude", site.assignment(env, "off"), stop).failure.kind == "budget"
    assert not (site.workspace / "passed").exists()


@pytest.mark.parametrize("spoil", [":", "mkdir", "touch", 'ln -s "$PWD/kept"'])
def test_a_turn_goes_on_whatever_is_in_the_pipes_place(site, spoil):
    (site.workspace / "kept").touch()
    pipe = '"$GOALKEEPER_NEWS.barrier"'
    env = impostor(site, "claude", [INIT], f"rm {pipe}; {spoil} {pipe}; {WAIT}; sleep 0.3; {WAIT}; touch passed")
    site.drive("claude", site.assignment(env, "off"))

    assert {path.name: path.read_text() for path in site.workspace.iterdir()} == {"kept": "", "passed": ""}
