"""Goals and revisions made from a seed, and the verdicts that their checks give.

A tree is a list of words: the features that it has, and a stamp that makes it differ from others.
"""

from datetime import timedelta

from msgspec.structs import replace

from goalkeeper.kernel.acceptance.checks import Check, Verdict
from goalkeeper.kernel.drift.state import DriftLimits
from goalkeeper.kernel.spec import (
    Action,
    Budget,
    CapabilitySpec,
    CheckSpec,
    GateSpec,
    GoalSpec,
    HostSpec,
    MonitorSpec,
    Quota,
    Race,
    Requirement,
    RoleSpec,
    Schedule,
    Thresholds,
    TodoSpec,
)
from stress.simulation.model.facts import AMENDED, passes
from support.kernel import EMPTY

FEATURES = ("base", "x", "y", "z")
START = "base"
PERIOD = timedelta(hours=1)


def with_features(tree, gained=(), lost=(), stamp=None):
    words = {word for word in tree.split() if stamp is None or word in (*FEATURES, AMENDED)}
    return " ".join(sorted(words.union(gained, [f"#{stamp}"] if stamp else []).difference(lost)))


def merged(base, theirs, ours):
    old, new = set(base.split()), set(ours.split())
    return with_features(theirs, new - old, old - new)


def verdicts(goal, work, tree, blame="agent"):
    """What passed before and fails now is lost, unless the owner or a rollback did that."""

    def judge(spec):
        last, passed = work.verdicts[spec.id], passes(spec.run, tree)
        owed = {"agent": not last.has_failed or last.lost, "owner": last.lost, "nobody": False}[blame]
        verdict = _verdict(spec, tree, goal.checks[spec.id].version, goal.version)
        if AMENDED in tree and not goal.checks[spec.id].pinned_sample:
            verdict = replace(verdict, amended=("test",), exhibit=EMPTY)
        return replace(verdict, gained=int(passed and not owed), lost=("it",) if owed and not passed else ())

    return tuple(map(judge, goal.spec.checks))


def shortened(verdicts):
    """Whatever passed before is left out, and so a regression stays hidden."""
    put_off = {"shortened": "put off", "shortfall": "it was not run", "lost": ()}
    return tuple(
        replace(each, **put_off) if each.lost or (each.passed and not each.gained) else each for each in verdicts
    )


def pinned(spec, tree=START, version=1, goal_version=1):
    baseline, sample = _verdict(spec, tree, version, goal_version), (AMENDED,) * (AMENDED in tree)
    return Check(EMPTY, 0, baseline, not passes(spec.run, START), version=version, pinned_sample=sample)


def newly_pinned(goal, checks):
    """For the goal's next version."""
    versions = {name: check.version for name, check in goal.checks.items()}
    tree, new = goal.work.checkpoint.tree, [spec for spec in checks if spec not in goal.spec.checks]
    return {spec.id: pinned(spec, tree, versions.get(spec.id, 0) + 1, goal.version + 1) for spec in new}


def _verdict(spec, tree, version, goal_version):
    shortfall = None if passes(spec.run, tree) else "it failed"
    return Verdict(spec.id, tree, version, goal_version, "off", shortfall, EMPTY, EMPTY)


class Author:
    def __init__(self, world):
        self.world, self.random, self.chance = world, world.random, world.chance

    def name(self, stem):
        return f"{stem}{next(self.world.serial)}"

    def some(self, items, most=2):
        items = [getattr(item, "id", item) for item in items]
        return tuple(self.random.sample(items, min(self.random.randint(0, most), len(items))))

    def maybe(self, probability, value, otherwise=None):
        return value if self.chance(probability) else otherwise

    def budget(self, scale=1):
        return Budget(self.random.randint(1, 5 * scale), self.maybe(0.5, self.random.randint(200, 1000 * scale)))

    def spec(self, parent=None, may_recur=False):
        checks = tuple(self.check() for _ in range(self.random.choice((0, 1, 1, 2, 3))))
        host = HostSpec("first", retries=2, fallback=self.maybe(0.3, ("second",), ()))
        spec = GoalSpec(
            "Make it work.",
            host=replace(host, escalate=self.maybe(0.3, ("first:larger", "third"), ())),
            stall=Thresholds(idle_turns=self.maybe(0.4, 1, 2)),
            race=self.maybe(0.35, Race(self.random.randint(2, 3), self.maybe(0.4, ("first", "second"), ())), Race()),
            budget=replace(self.budget(8), usd=self.maybe(0.1, 1000.0)),
            checks=checks,
            requirements=tuple(self.requirement(checks) for _ in range(self.random.randint(0, 2))),
            quota=self.maybe(0.2, self.quota(), Quota()),
            schedule=self.maybe(0.3 * may_recur, Schedule("0 * * * *", "UTC", self.random.choice(("once", "skip")))),
            agents=self.maybe(0.35, 3, 0),
            judged_by=self.maybe(0.25, self.random.choice(("model", "inspector", "agent")), "checks"),
            planner=self.maybe(0.15, RoleSpec(rounds=2)),
            drafter=self.maybe(0.3, RoleSpec(rounds=2)),
            confirm=self.chance(0.2),
            reviewer=self.maybe(0.2, RoleSpec(rounds=2)),
            agent_budgets=self.maybe(0.2, {self.random.choice(("executor", "ann")): self.budget(2)}, {}),
            parent=parent,
            capability=self.maybe(0.2, CapabilitySpec("made-up")),
            drift=DriftLimits(window=2, min_lines=1, judge_every=self.maybe(0.15, 2, 0)),
        )
        for grow in [self.with_todo] * self.random.randint(0, 5) + [self.with_gate, self.with_monitor] * 2:
            spec = grow(spec) if grow == self.with_todo or self.chance(0.35) else spec
        return spec

    def quota(self):
        return Quota(self.random.randint(1, 4), self.random.choice((60, 600)))

    def check(self, name=None):
        return CheckSpec(name or self.name("c"), " ".join(self.random.sample(FEATURES, self.random.randint(1, 2))))

    def requirement(self, checks):
        return Requirement(self.name("r"), "It must.", self.some(checks))

    def todo(self, spec, others):
        is_action = self.chance(0.2)
        return TodoSpec(
            self.name("t"),
            "Do it.",
            serves=self.some(spec.requirements, 1),
            checks=() if is_action else self.some(spec.checks, 1),
            after=self.some(others, 1),
            parent=next(iter(self.maybe(0.3, self.some(others, 1), ())), None),
            priority=self.random.randint(0, 1),
            needs=self.maybe(0.05, ("gpu",), ()),
            action=Action("ship", "look", wait_for_checks=self.chance(0.8)) if is_action else None,
            budget=self.maybe(0.2, self.budget(), Budget()),
        )

    def gate(self, todos):
        probe = self.maybe(0.2, "ask")
        return GateSpec(
            name := self.name("g"),
            f"Is {name} fine?",
            self.some(todos) or self.some(todos),
            deadline_s=self.maybe(0.25, 600),
            on_reject=self.random.choice(("drop", "send_back")),
            approvers=() if probe else self.maybe(0.3, ("boss",), ()),
            probe=probe,
        )

    def with_todo(self, spec):
        return replace(spec, todos=(*spec.todos, self.todo(spec, spec.todos)))

    def with_gate(self, spec):
        return replace(spec, gates=(*spec.gates, self.gate(spec.todos)))

    def with_monitor(self, spec):
        ends = {"blocks": self.some(spec.todos), "deadline_s": self.maybe(0.4, 60), "then": self.maybe(0.4, "Mend it.")}
        kinds = [{"until": "ci", **ends}] * 5 + [{"delay_s": 90, **ends}, {"file": "f", "on_change": True, **ends}]
        kind = self.maybe(0.07, {"until": "ci", "standing": True, "then": "Mend it."}, self.random.choice(kinds))
        return replace(spec, monitors=(*spec.monitors, MonitorSpec(self.name("m"), **kind)))

    def revised(self, spec):
        part = self.random.choice(("todos", "checks", "requirements", "gates", "monitors"))
        items, stamp = getattr(spec, part), self.name("Take ")
        if items and self.chance(0.6):
            old = self.random.choice(items)
            changes = {"todos": "title", "requirements": "text", "gates": "question", "monitors": "then"}
            new = self.check(old.id) if part == "checks" else replace(old, **{changes[part]: stamp})
            kept = (self.maybe(0.6, new) if item is old else item for item in items)
            return replace(spec, **{part: tuple(filter(None, kept))})
        return self.random.choice(
            (
                self.with_todo(spec),
                self.with_gate(spec),
                self.with_monitor(spec),
                replace(spec, objective=stamp),
                replace(spec, checks=(*spec.checks, self.check())),
                replace(spec, requirements=(*spec.requirements, self.requirement(spec.checks))),
            )
        )
