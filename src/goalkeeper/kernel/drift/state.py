"""How far the work has moved from the version that the owner last approved."""

from goalkeeper.kernel.base import Value

LONGEST_WINDOW = 50


class DriftLimits(Value, frozen=True):
    gate: bool = True
    unserved_turns: int = 5
    stray_changes: float = 0.3
    stray_tokens: float = 0.5
    window: int = 5  # the turns that the two shares are taken over
    spread: int = 5
    churn: int = 4
    min_lines: int = 50  # less work than this is never drift
    judge_every: int = 0  # turns between a fast model's readings; 0 is never


class Lines(Value, frozen=True):
    """Changed lines, by where their file lies."""

    owed: int = 0  # near something that is still unmet
    unplaced: int = 0  # far from everything, while something unmet points nowhere
    finished: int = 0  # near only what is met
    upkeep: int = 0  # docs, tooling and the agent's tests
    stray: int = 0

    @property
    def total(self) -> int:
        return self.owed + self.unplaced + self.finished + self.upkeep + self.stray

    @property
    def stray_share(self) -> float:
        return self.stray / self.total if self.stray else 0


class Footprint(Value, frozen=True):
    """What one turn changed. Paths are samples, the most changed first."""

    lines: Lines = Lines()
    serves: tuple[str, ...] = ()  # the requirements that it came near
    aside: tuple[str, ...] = ()  # finished, upkeep and stray files
    far: tuple[str, ...] = ()  # stray and unplaced files
    wrote_tests: bool = False
    failed_before: dict[str, int] = {}  # the checks that failed before the turn, each with its failing tests


class Step(Value, frozen=True):
    """A measured turn."""

    turn: int
    lines: Lines = Lines()
    tokens: int = 0
    gained: bool = False
    aside: tuple[str, ...] = ()
    strays: tuple[str, ...] = ()


class Ground(Value, frozen=True):
    """A file that nothing in the goal pointed to, and whose change made a check gain."""

    turn: int
    requirements: tuple[str, ...]


class Totals(Value, frozen=True):
    turns: int = 0
    lines: int = 0
    stray_lines: int = 0
    tokens: int = 0
    stray_tokens: int = 0
    steps_added: int = 0
    steps_dropped: int = 0


class Reading(Value, frozen=True, omit_defaults=False):
    """A model's word on whether the work still heads for the goal."""

    on_course: bool | None  # none: it gave no usable answer
    reason: str = ""


class Drift(Value, frozen=True):
    since_turn: int = 0  # only later turns are measured
    totals: Totals = Totals()
    trails: dict[str, tuple[Step, ...]] = {}  # each lane's latest turns that changed a file
    served: dict[str, int] = {}  # the latest turn that served each requirement
    ground: dict[str, Ground] = {}
    folders: dict[str, int] = {}  # those with stray changes, each with the turn that first went there
    rewrites: tuple[int, ...] = ()  # turns that dropped unfinished steps, less one for each gain since
    reading: Reading | None = None
    read_after: int = 0  # that many measured turns
