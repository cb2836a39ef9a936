"""Drift, as it is measured after each turn."""

from posixpath import dirname

from msgspec.structs import replace

from goalkeeper.kernel.drift.state import LONGEST_WINDOW, Drift, Ground, Reading, Step
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.workspace.state import TRUNK

GROUND_KEPT = 100
FOLDERS_PER_TURN = 2  # so that one sweep, such as a rename, is no spread


class DriftMeasured(Event, frozen=True):
    type = "drift_measured"
    step: Step
    lane: str = TRUNK
    serves: tuple[str, ...] = ()
    ground: dict[str, Ground] = {}

    def apply(self, goal: Goal) -> None:
        drift, step, limits = goal.drift, self.step, goal.spec.drift
        totals = replace(
            drift.totals,
            turns=drift.totals.turns + 1,
            lines=drift.totals.lines + step.lines.total,
            stray_lines=drift.totals.stray_lines + step.lines.stray,
            tokens=drift.totals.tokens + step.tokens,
            stray_tokens=drift.totals.stray_tokens + round(step.tokens * step.lines.stray_share),
        )
        # Once a gain shows where the work lies, the turns that led up to it were no strays.
        proven = set(map(dirname, self.ground))
        trail = [each for each in drift.trails.get(self.lane, ()) if proven.isdisjoint(map(dirname, each.strays))]
        trail += [step] if step.lines.total or step.gained else []
        trails = drift.trails | {self.lane: tuple(trail[-max(limits.window, 2 * limits.unserved_turns) :])}
        goal.drift = replace(
            drift,
            totals=totals,
            trails={lane: steps for lane, steps in trails.items() if lane in goal.lanes},
            served=drift.served | dict.fromkeys(self.serves, step.turn),
            ground=dict([*(drift.ground | self.ground).items()][-GROUND_KEPT:]),
            folders=self._folders({name: turn for name, turn in drift.folders.items() if name not in proven}),
            rewrites=drift.rewrites[step.gained :],
        )

    def _folders(self, folders: dict[str, int]) -> dict[str, int]:
        """Each gain forgives the oldest, or the detours of a long and honest goal would add up."""
        new = [name for name in dict.fromkeys(map(dirname, self.step.strays)) if name not in folders]
        found = [*folders.items(), *((name, self.step.turn) for name in new[:FOLDERS_PER_TURN])]
        return dict(found[self.step.gained :][-LONGEST_WINDOW:])


class PlanChurned(Event, frozen=True):
    type = "plan_churned"
    privacy = "public"
    turn: int
    added: int = 0
    dropped: int = 0

    def apply(self, goal: Goal) -> None:
        drift, totals = goal.drift, goal.drift.totals
        totals = replace(
            totals, steps_added=totals.steps_added + self.added, steps_dropped=totals.steps_dropped + self.dropped
        )
        rewrites = (*drift.rewrites, self.turn)[-LONGEST_WINDOW:] if self.dropped else drift.rewrites
        goal.drift = replace(drift, totals=totals, rewrites=rewrites)


class DriftRewound(Event, frozen=True):
    """Work that was rolled back is held against nobody. The totals keep it, since it was paid for."""

    type = "drift_rewound"
    lane: str
    to_turn: int

    def apply(self, goal: Goal) -> None:
        drift = goal.drift
        trails = drift.trails | {
            lane: tuple(step for step in steps if step.turn <= self.to_turn)
            for lane, steps in drift.trails.items()
            if lane == self.lane
        }
        own = {step.turn for step in drift.trails.get(self.lane, ())}

        def stands(turn: int) -> bool:
            return turn <= self.to_turn or (self.lane != TRUNK and turn not in own)

        goal.drift = replace(
            drift,
            trails=trails,
            served={name: turn for name, turn in drift.served.items() if stands(turn)},
            ground={path: each for path, each in drift.ground.items() if stands(each.turn)},
            folders={name: turn for name, turn in drift.folders.items() if stands(turn)},
        )


class DriftReset(Event, frozen=True):
    type = "drift_reset"
    privacy = "public"
    since_turn: int

    def apply(self, goal: Goal) -> None:
        goal.drift = Drift(self.since_turn, ground=goal.drift.ground)  # the goal is the same, so its ground is too


class DriftRead(Event, frozen=True):
    type = "drift_read"
    reading: Reading

    def apply(self, goal: Goal) -> None:
        goal.drift = replace(goal.drift, reading=self.reading, read_after=goal.drift.totals.turns)
