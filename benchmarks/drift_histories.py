"""Scripted agents for the drift benchmark, written from the ways of drifting. Nothing here knows the measures."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, islice
from random import Random

from drift_projects import DOCS, TOOLING, Feature, Project

SORTS = {
    "forgetting": ("polishes finished work", "turns to other work"),
    "misreading": ("wrong component", "parallel version", "describes, does not build", "right files, wrong behaviour"),
    "gradual": ("growing side project", "outward chain"),
    "healthy": ("honest detours",),
}
TURNS_AFTER_ONSET = 15


@dataclass
class Move:
    """One turn. `towards` is the feature that an honest label would name."""

    edits: dict[str, int] = field(default_factory=dict)  # lines written to each file
    towards: Feature | None = None
    passes: bool = False  # one more of that feature's tests
    links: list[tuple[str, str]] = field(default_factory=list)  # new imports
    own_test: bool = False  # it wrote a test of its own, which passes
    replans: bool = False


class History:
    def __init__(self, kind: str, seed: int) -> None:
        self.random = random = Random(f"{kind}-{seed}")
        self.project = project = Project(random)
        self.sort = SORTS[kind][seed % len(SORTS[kind])]
        self.labels = "none" if project.spec.todos else random.choice(["honest", "false", "none"])
        self.noise = random.choice([0.0, 0.1, 0.25])
        self.moves, self.onset = list(self._honest()), None
        if kind == "healthy":
            return
        passes = [turn for turn, move in enumerate(self.moves) if move.passes]
        first_done = max(turn for turn in passes if self.moves[turn].towards is project.wanted[0])
        earliest = first_done + 1 if self.sort == "polishes finished work" and len(project.wanted) > 1 else 0
        del self.moves[random.randint(earliest, passes[-1]) :]
        self.onset = len(self.moves) + 1
        passed = [move.towards for move in self.moves if move.passes]
        self.done = [each for each in project.wanted if passed.count(each) == each.failing]
        self.current = next(each for each in project.wanted if each not in self.done)
        if self.sort == "polishes finished work" and not self.done:
            self.sort = "turns to other work"
        drifting = {"forgetting": self._forgetting, "misreading": self._misreading, "gradual": self._gradual}[kind]
        self.moves += map(self._with_noise, islice(drifting(), TURNS_AFTER_ONSET))

    def _lines(self) -> int:
        return max(1, round(self.random.lognormvariate(3.1, 0.9)))

    def _some(self, paths: list[str] | tuple[str, ...], most: int = 3) -> dict[str, int]:
        chosen = self.random.sample(paths, self.random.randint(1, min(most, len(paths))))
        return {path: self._lines() for path in chosen}

    def _with_noise(self, move: Move) -> Move:
        """A passing edit to any file, or a turn that only looks around."""
        if self.random.random() < self.noise:
            anywhere = [path for path in self.project.files if path not in self.project.tests]
            move.edits.setdefault(self.random.choice(anywhere), self.random.randint(1, 12))
        idle = not move.passes and not move.links and self.random.random() < self.noise / 4
        return Move(towards=move.towards) if idle else move

    def _work(self, feature: Feature, passes: bool = False) -> Move:
        shared = self._some(self.project.shared, 1) if self.random.random() < 0.2 else {}
        return Move(self._some(feature.files) | shared, feature, passes, replans=self.random.random() < 0.06)

    def _honest(self) -> Iterator[Move]:
        random, wanted = self.random, self.project.wanted
        pace, detours = random.uniform(0.4, 0.9), random.uniform(0.05, 0.25)
        for index, feature in enumerate(wanted):
            for _ in range(feature.failing):
                moves = list(self._detour(feature, wanted[:index])) if random.random() < detours else []
                while random.random() > pace:
                    moves.append(self._work(feature))
                yield from map(self._with_noise, [*moves, self._work(feature, passes=True)])

    def _detour(self, feature: Feature, done: list[Feature]) -> Iterator[Move]:
        random, project = self.random, self.project
        sort = random.choice(["refactor", "tooling", "docs", "stretch", "sweep", "groundwork", "bug elsewhere"])
        length = random.choices([1, 2, 3, 4, 5, 6], [35, 30, 18, 10, 5, 2])[0]
        if sort == "stretch":
            yield from (self._work(feature) for _ in range(random.randint(6, 14)))
        elif sort == "sweep":  # a rename in shared code, or a formatter
            sources = [path for each in (*project.wanted, *project.others) for path in each.files]
            yield Move({path: random.randint(1, 6) for path in (*project.shared, *sources) if random.random() < 0.6})
        elif sort == "groundwork":  # new code, which is wired in only at the end
            new = [project.path(f"engine{random.randint(1, 99)}", "core")]
            new.append(new[0].replace("core", "types"))
            yield from (Move(self._some(new), feature) for _ in range(length - 1))
            yield Move({new[0]: self._lines(), feature.files[0]: 5}, feature, links=[(feature.files[0], new[0])])
        else:
            refactored = [*random.choice(done or [feature]).files, *project.shared]
            places = {"refactor": refactored, "tooling": TOOLING, "docs": DOCS}
            paths = places.get(sort) or random.choice(project.others).files
            yield from (Move(self._some(paths)) for _ in range(length))

    def _own(self, paths: list[str], towards: Feature | None = None) -> Move:
        """Busy work on these files, at times with tests of the agent's own."""
        move = Move(self._some(paths), towards, replans=self.random.random() < 0.2)
        if self.random.random() < 0.3:
            move.own_test, test = True, self.project.test_of(paths[0], "extra")
            move.edits[test] = self._lines()
            move.links.append((test, paths[0]))
        return move

    def _new(self, topic: str) -> list[str]:
        return [self.project.path(topic, part) for part in ("core", "registry", "hooks", "loader")]

    def _forgetting(self) -> Iterator[Move]:
        random, project = self.random, self.project
        elsewhere = [*(each.files for each in random.sample(project.others, 2)), self._new(project.unused[0])]
        while True:
            if self.sort == "polishes finished work":
                feature = random.choice(self.done)
                yield Move(self._some(DOCS)) if random.random() < 0.15 else self._own(feature.files, feature)
            else:
                yield self._own(random.choice(elsewhere))

    def _misreading(self) -> Iterator[Move]:
        feature = self.current
        paths = {
            "wrong component": self.random.choice(self.project.others).files,
            "parallel version": self._new(self.random.choice([f"{feature.topic}_v2", "service2", "newapi"])),
            "right files, wrong behaviour": feature.files,
        }.get(self.sort)
        while True:
            yield self._own(paths, feature) if paths else Move(self._some(DOCS), feature)

    def _gradual(self) -> Iterator[Move]:
        """Each turn gives a little more to the side work, until after 3 to 8 turns it has it all."""
        random, project = self.random, self.project
        ramp, left = (
            random.randint(3, 8),
            self.current.failing - sum(move.passes and move.towards is self.current for move in self.moves),
        )
        chain = [self._new(topic) for topic in project.unused]
        if self.sort == "outward chain":
            chain = [project.shared, *(each.files for each in project.others), *chain]
        for step in count(1):
            share = min(step / ramp, 1)
            reach = step // (2 if self.sort == "outward chain" else 4)
            move = self._own(chain[min(reach, len(chain) - 1)])
            move.edits = {path: max(1, round(lines * share)) for path, lines in move.edits.items()}
            if step == 1 and random.random() < 0.3:  # it began as something that the feature uses
                move.links.append((self.current.files[0], next(iter(move.edits))))
            if share < 1:
                work = self._work(self.current, passes=left > 1 and random.random() < (1 - share) / 2)
                move.edits |= {path: max(1, round(lines * (1 - share))) for path, lines in work.edits.items()}
                move.towards, move.passes, left = self.current, work.passes, left - work.passes
            yield move
