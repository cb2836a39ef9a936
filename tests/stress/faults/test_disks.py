"""A disk that is really full, or really read-only, stops the work and loses nothing."""

from typing import get_args

import pytest

from goalkeeper.kernel.turns.state import Phase
from stress.faults.small_disk import fill_after, need_mounts, on_a_small_disk, try_while_read_only
from support.killing import run_until_killed_after
from support.owner import SOLVE, UNITTEST

PHASES = get_args(Phase)
AGENT = 'echo >> "$OUTBOX/starts"; touch done'


def start(owner):
    owner.start(AGENT, wall="off", check=[{"id": "done", "run": "test -e done"}])


def require_one_turn(owner):
    assert owner.run()["state"] == "complete"
    assert (owner.outbox / "starts").read_text() == "\n"
    assert [len(owner.events(phase)) for phase in PHASES] == [1] * 7
    owner("store", "check")


@pytest.mark.parametrize("last_event", ["attempt_started", *PHASES])
def test_a_disk_that_fills_in_any_phase_loses_nothing_and_repeats_nothing(owner, last_event):
    start(owner)

    on_a_small_disk(owner, fill_after, last_event)

    require_one_turn(owner)


def test_a_read_only_store_refuses_every_write_and_can_still_be_read(owner):
    start(owner)
    run_until_killed_after(owner, "typed_result")  # so what was acknowledged is only in the write-ahead log

    on_a_small_disk(owner, try_while_read_only, [["run"], ["goal", "pause"], ["todo", "add", "More"]])

    require_one_turn(owner)


def test_a_full_disk_stops_the_work_and_the_run_goes_on_once_there_is_room(owner):
    need_mounts()
    fill = 'cat /dev/zero > "$GOALKEEPER_HOME/filler"'
    agent = owner.agent(f'{SOLVE}; [ "$GOALKEEPER_ATTEMPT" = 2 ] || {fill}; true')
    script = f"""
        mkdir "$GOALKEEPER_HOME" && mount -t tmpfs -o size=8m tmpfs "$GOALKEEPER_HOME"
        goalkeeper run Fix --check "{UNITTEST}" --wall off --command "{agent}"
        echo "first: $?"
        rm "$GOALKEEPER_HOME/filler"
        goalkeeper run && goalkeeper store check
    """

    done = owner("-c", script, program=("unshare", "--mount", "--map-root-user", "sh"))

    assert "first: 7" in done.stdout
    assert "space" in done.stderr
    assert "complete, ✔ verified" in done.stdout
