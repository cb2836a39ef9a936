"""SIGKILL at random moments of every phase. `make kills` sends a thousand."""

import os
import random
import sys
from collections import Counter
from contextlib import closing
from typing import get_args

import pytest

from goalkeeper.kernel.turns.state import Phase
from goalkeeper.store.audit import audit
from goalkeeper.store.home import Home
from goalkeeper.store.opening import open_store
from goalkeeper.store.records import GoalRef
from support.killing import run_under_fuse
from support.owner import FINISH_TODO, Owner, need_wall, todo

KILLS = int(os.environ.get("KILLS", 14))
PHASES = get_args(Phase)
BEGINS_AFTER = dict(zip(PHASES, ("attempt_started", *PHASES), strict=False))
BETWEEN_TURNS = "between turns"
TODOS = min(2 + KILLS // 100, 8)
AGENT = f'echo "$GOALKEEPER_TURN $GOALKEEPER_ATTEMPT" >> "$OUTBOX/starts"; {FINISH_TODO}'


class Gunner:
    """Aims at the phase with the fewest kills, and learns how long each phase lasts from where its kills land."""

    def __init__(self):
        self.random = random.Random(9)
        self.kills = Counter()
        self.lasts_s = dict.fromkeys(PHASES, 0.002) | {"host_execute": 0.05, "validation": 0.05}

    @property
    def is_done(self):
        in_phases = [self.kills[phase] for phase in PHASES]
        return sum(in_phases) >= KILLS and min(in_phases) >= KILLS // len(PHASES)

    def aim(self, at):
        """Among equals the nearest phase ahead, so that one turn takes many kills."""
        first = PHASES.index(at) if at in PHASES else 0
        phase = min(PHASES[first:] + PHASES[:first], key=lambda each: self.kills[each] // 2)
        return phase, self.random.uniform(0, self.lasts_s[phase])

    def note(self, aimed, hit):
        self.kills[hit] += 1
        self.lasts_s[aimed] *= 1.1 if hit == aimed else 0.7


def look(owner):
    """The log, after the store's own check, and the phase that is under way."""
    with closing(open_store(Home(owner.state))) as store:
        [project] = store.rows.projects()
        ref = GoalRef(project, "g")
        audit(store)
        held = store.goal(ref).held_turns()
        phase = PHASES[PHASES.index(held[0].phase) + 1 if held[0].phase else 0] if held else BETWEEN_TURNS
        return list(store.rows.entries(ref)), phase


def run_under_fire(owner, gunner):
    """Drives a goal to its end. Gives the number of acknowledged writes, each of which was found in the log."""
    (log, phase), killed, acknowledged = look(owner), True, 0
    while killed:
        aimed, delay_s = gunner.aim(phase)
        killed, told = run_under_fuse(owner, None if gunner.is_done else BEGINS_AFTER[aimed], delay_s)
        before, (log, phase) = log, look(owner)

        assert log[: len(before)] == before
        assert [(entry.type, entry.body) for entry in log[len(before) :]][: len(told)] == told
        acknowledged += len(told)
        if killed:
            gunner.note(aimed, phase)
    return acknowledged


def require_that_nothing_ran_twice(owner):
    log, _ = look(owner)
    turns = {entry.turn for entry in log if entry.turn}
    for turn in turns:
        course = [entry.type for entry in log if entry.turn == turn and entry.type in ("attempt_started", *PHASES)]
        assert course == ["attempt_started"] * course.count("attempt_started") + list(PHASES)

    charged = {f"{event['turn']} {event['attempt']['number']}" for event in owner.events("attempt_started")}
    starts = (owner.outbox / "starts").read_text().splitlines()
    assert len(starts) == len(set(starts))
    assert set(starts) <= charged

    status = owner.json("status")
    accepted = sum(grade in ("progress", "activity") for grade in owner.grades())
    assert (status["state"], status["assurance"]) == ("complete", "verified")
    assert (status["spent"]["turns"], status["spent"]["slots"]) == (len(charged), accepted)
    return len(turns)


@pytest.mark.skipif(sys.platform != "linux", reason="the kills come from a POSIX timer, as Linux lays it out")
def test_no_kill_loses_an_acknowledged_write_or_runs_a_recorded_turn_again(tmp_path):
    need_wall()
    gunner, totals = Gunner(), Counter()
    while not gunner.is_done:
        (folder := tmp_path / str(totals["goals"])).mkdir()
        owner = Owner(folder)
        owner.start(
            otherwise=AGENT,
            wall=("required", "off")[totals["goals"] % 2],
            todo=[todo(f"t{number}") for number in range(TODOS)],
            check=[{"id": "last", "run": f"test -e t{TODOS - 1}.txt"}],
            budget={"turns": 1000},
        )

        writes = run_under_fire(owner, gunner)

        totals.update(goals=1, turns=require_that_nothing_ran_twice(owner), acknowledged=writes)
    print("\nkills:", *(f"  {name:<16}{gunner.kills[name]:>5}" for name in (*PHASES, BETWEEN_TURNS)), sep="\n")
    print(f"{gunner.kills.total()} in all, over {dict(totals)}")


RACE_EVENTS = ("attempt_started", "host_execute", "attempt_scored", "attempt_chosen", "typed_result", "todo_escalated")


@pytest.mark.skipif(sys.platform != "linux", reason="the kills come from a POSIX timer, as Linux lays it out")
@pytest.mark.parametrize("agents", [0, 1], ids=["in place", "on a branch"])
def test_no_kill_lands_two_attempts_of_a_race_or_skips_a_host(tmp_path, agents):
    """Only the larger model can do the work, and each attempt leaves a file of its own."""
    need_wall()
    chance, kills, goals = random.Random(agents), 0, 0
    agent = 'echo "$GOALKEEPER_TURN $GOALKEEPER_ATTEMPT" >> "$OUTBOX/starts"\n'
    agent += '[ "$GOALKEEPER_MODEL" = large ] && touch "by-$GOALKEEPER_TURN"; true'
    while kills < max(KILLS // 10, 1):
        (folder := tmp_path / str(goals := goals + 1)).mkdir()
        owner = Owner(folder)
        keys = {"race": {"attempts": 3}, "stall": {"idle_turns": 1}, "budget": {"turns": 1000}, "agents": agents}
        owner.start(
            otherwise=agent, check=[{"id": "c", "run": "ls | grep -q ^by-"}], host={"escalate": ["shell:large"]}, **keys
        )

        log, _ = look(owner)
        for event in (*chance.sample(RACE_EVENTS, len(RACE_EVENTS)), None):
            killed, told = run_under_fuse(owner, event, chance.choice((0, chance.uniform(0, 0.05))))
            before, (log, _), kills = log, look(owner), kills + killed
            assert log[: len(before)] == before
            assert set(told) <= {(entry.type, entry.body) for entry in log}

        status, starts = owner.json("status"), (owner.outbox / "starts").read_text().splitlines()
        files = owner.git("ls-tree", "--name-only", "goalkeeper/g") if agents else owner.shell("ls")
        assert (status["assurance"], files.count("by-")) == ("verified", 1)
        assert len(starts) == len(set(starts)) <= status["spent"]["turns"]
        assert len(owner.events("todo_escalated")) == 1
        assert not list(owner.state.glob("workspaces/*/lanes/*/*/work"))
    print(f"\n{kills} kills in the races of {goals} goals")
