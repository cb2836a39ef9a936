"""An agent's turn, from its claim through the seven phases. While the faults last it may do anything."""

from contextlib import suppress
from datetime import timedelta

from msgspec.structs import replace

from goalkeeper.errors import Refused
from goalkeeper.kernel.acceptance.shortening import may_shorten
from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.decide import decide
from goalkeeper.kernel.drift.state import Footprint, Lines, Reading
from goalkeeper.kernel.evidence.records import NoteProgress
from goalkeeper.kernel.evidence.state import Proposal, Reference, SelfCheck
from goalkeeper.kernel.ideas.commands import Propose
from goalkeeper.kernel.races.commands import ScoreAttempt
from goalkeeper.kernel.races.entry import race_size
from goalkeeper.kernel.roles.opinion import Finding, Opinion, Review, Ruling
from goalkeeper.kernel.spec import Budget
from goalkeeper.kernel.team.commands import HandIn, OpenLaneToClaim, ReportOwnMeter
from goalkeeper.kernel.turns import attempts, settlement
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.result import PlanDelta, PlannedTodo, ProposedRequirement, Result
from goalkeeper.kernel.turns.staffing import next_host
from goalkeeper.kernel.turns.state import CUSTOM, Ending, Meter, Validation
from goalkeeper.kernel.turns.writeback import WriteBack
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.runner import braking
from goalkeeper.store.records import GoalRef
from stress.simulation import acceptance, goals
from stress.simulation.model.facts import AMENDED
from stress.simulation.world import PROJECT, Request
from support.kernel import EMPTY

RUNNER = Actor("runner", "runner")
FAILURES = ("overloaded", "crash", "overflow", "usage_limit", "auth", "timeout", "interrupted")
A_FILE = Reference("file", "notes", EMPTY)


class Client(goals.Author):
    """Anyone who writes to one goal. `honest` is how everybody behaves once the faults have stopped."""

    def __init__(self, world, goal, honest=False):
        super().__init__(world)
        self.id, self.honest, self.place = goal, honest, self.random.choice(("here", "there"))

    @property
    def machine(self):
        return self.place if self.goal.shared else ""

    @property
    def goal(self):
        return self.world.goals[self.id]

    def ask(self, command, actor=RUNNER):
        return Request(self.id, command, actor)

    def errs(self, probability):
        return not self.honest and self.chance(probability)

    def token(self):
        self.world.tokens[self.id].append(token := self.name("token"))
        self.world.alive.add(token)
        self.tokens.append(token)
        return token

    def round(self, script):
        """A lease is in use for as long as the process that took it lives."""
        self.tokens = []
        try:
            yield from script()
        finally:
            self.world.alive.difference_update(self.tokens)


class Worker(Client):
    def held(self, token):
        return attempts.turn_held_with(self.goal, token)

    def drive(self, todo, can=()):
        """One attempt, or a race of them, which go on in any order."""
        size, running = race_size(self.goal, self.goal.todos[todo]) + self.errs(0.03), []
        for token in [self.token() for _ in range(size)]:
            host = next_host(self.goal, todo, self.world.time)
            start = attempts.StartAttempt(token, todo, host.name, "off", EMPTY, can, model=host.model, races=size > 1)
            if running and self.honest and not self.would_be_accepted(start):
                break  # a quota or a budget allows no more
            yield self.ask(replace(start, machine=self.machine))
            running.append(self.execute(token, todo))
        while running:
            attempt = self.random.choice(running)
            if request := next(attempt, None):
                yield request
            else:
                running.remove(attempt)

    def would_be_accepted(self, command):
        with suppress(Refused):
            return decide(self.goal, command, RUNNER, self.world.time)
        return False

    def execute(self, token, todo):
        meter, failure = Meter(), None
        for _ in range(self.random.randint(0, 3)):
            usage = Usage(input=meter.usage.input + self.random.randint(1, 150), unpriced=self.errs(0.1))
            yield self.ask(attempts.ReportMeter(token, meter := Meter(f"session-{todo}", usage)))
            if (turn := self.held(token)) is None:
                return
            if braking.tightest(self.world.store, GoalRef(PROJECT, self.id), turn, meter).is_reached:
                failure = Failure("budget")
                break
        if self.errs(0.02):
            yield self.ask(attempts.AbandonAttempt(token, Failure("interrupted")))
        if self.errs(0.15):
            failure = Failure(self.random.choice(FAILURES), resets_at=self.world.time + timedelta(minutes=2))
        yield from self.hand_in(token, meter, failure)

    def claim(self, todo, agent):
        token, agent = self.token(), Actor("agent", agent)
        ttl_s = self.random.choice((20, 120, 2700))
        if self.goal.shared:
            yield self.ask(OpenLaneToClaim(todo), agent)
        yield self.ask(attempts.StartAttempt(token, todo, CUSTOM, "off", EMPTY, ttl_s=ttl_s), agent)
        while self.chance(0.5):
            yield self.random.randint(1, 10)
            new = self.token()
            asides = [NoteProgress(token, ("So far.",)), Propose(token, self.random.choice(("idea", "lesson")), new)]
            leases = [attempts.RenewLease(token), attempts.ReleaseLease(token), attempts.HandOver(token, new, "cy")]
            yield self.ask(command := self.random.choice(asides + leases), agent)
            token = new if isinstance(command, attempts.HandOver) else token
        meter = Meter(usage=Usage(input=self.random.randint(0, 300)))
        if self.goal.shared and (turn := self.held(token)):  # a worker settles it
            self.world.pushed[name := f"{next(self.world.serial):040}"] = self.work(turn)
            ending = Ending(replace(turn.attempt.before, tree=name), EMPTY)
            yield self.ask(ReportOwnMeter(token, meter), agent)
            yield self.ask(HandIn(token, meter, ending), agent)
        else:
            yield from self.hand_in(token, meter)

    def hand_in(self, token, meter, failure=None):
        if turn := self.held(token):
            tree = turn.attempt.before.tree if turn.reads_only or (failure and self.chance(0.6)) else self.work(turn)
            after = Checkpoint(tree, turn.attempt.before.head, turn.attempt.before.branch)
            yield self.ask(attempts.EndAttempt(token, meter, Ending(after, EMPTY, failure)))
            if turn.is_custom:
                yield self.ask(attempts.AdoptTurn(token := self.token(), turn.number))
            yield from self.settle(token)

    def work(self, turn):
        tree, stamp = turn.attempt.before.tree, next(self.world.serial)
        if self.honest:
            return goals.with_features(tree, goals.FEATURES, stamp=stamp)
        lost = self.some(goals.FEATURES, 1) if self.chance(0.3) else ()
        gained = (*self.some(goals.FEATURES, 3), *self.maybe(0.2, [AMENDED], []))
        return self.maybe(0.25, tree, goals.with_features(tree, gained, lost, stamp))

    def settle(self, token):
        while (turn := self.held(token)) and turn.phase:
            if turn.is_racing and not self.errs(0.02):
                found = None if turn.beaten_by else self.validation(turn)
                yield self.ask(ScoreAttempt(token, found, self.random.choice(("complete", "ask", None))))
                return
            if turn.phase == "host_execute":
                yield self.ask(settlement.RecordResult(token, **self.answer(turn)))
            elif turn.phase == "typed_result":
                yield self.ask(settlement.RecordValidation(token, self.validation(turn)))
            else:
                later = {
                    "validation": WriteBack,
                    "writeback": settlement.SpendSlot,
                    "quota_spend": settlement.ApplySchedule,
                    "scheduler_apply": settlement.AcknowledgeTurn,
                }
                yield self.ask(later[turn.phase](token))

    def answer(self, turn):
        spec = self.goal.spec
        if turn.failure or self.errs(0.15):
            return {"complaint": self.maybe(0.5, "It was malformed.")}
        if turn.kind == "plan":
            todos = [
                PlannedTodo(self.name("p"), "Do it.", (each.id,), (), each.checks) for each in spec.all_requirements
            ]
            return {"result": Result("complete", plan_delta=PlanDelta(add=tuple(todos)))}
        if turn.reads_only and turn.kind != "draft":
            said = [(each.id, "unmet" if self.errs(0.4) else "met") for each in spec.all_requirements]
            findings = (Finding("major", "file", 1, "No."),) if self.errs(0.5) else ()
            rulings = tuple(Ruling(*each, evidence=(A_FILE,)) for each in said)
            return {"opinion": Opinion(Review("approved", "", findings), rulings, Reading(not self.errs(0.3)))}
        outcome = self.random.choice(("progress", "progress", "blocked", "ask")) if self.errs(0.45) else "complete"
        delta = self.plan_change(turn) if self.errs(0.25) else None
        return {"result": Result(outcome, "Done.", plan_delta=delta, proposals=(self.name("i"),) * self.errs(0.1))}

    def plan_change(self, turn):
        goal = self.goal
        steps = [
            todo for todo in goal.open_todos() if todo.origin == "agent" and todo.parent == goal.root_of(turn.todo).id
        ]
        own = PlanDelta(add=(PlannedTodo(self.name("s"), "A step."),), drop=self.some(steps, 1))
        the_owners = (
            PlanDelta(drop=self.some(goal.open_todos(), 1)),
            PlanDelta(budget=Budget(turns=goal.spent.turns + 9)),
            PlanDelta(drop_checks=self.some(goal.checks, 1)),
            PlanDelta(requirements=tuple(ProposedRequirement(r, "Less.") for r in self.some(goal.spec.requirements))),
        )
        return self.maybe(0.6, own, self.random.choice(the_owners))

    def validation(self, turn):
        goal, after = self.goal, turn.ending.after
        tree = self.world.pushed.get(after.tree, after.tree)
        edit = Proposal(turn.number, ("test",), EMPTY, exhibit=EMPTY) if self.errs(0.05) else None
        if turn.kind == "draft":
            return Validation(turn.attempt.before, "", draft=acceptance.drafted(self, turn))
        if turn.reads_only:
            return Validation(turn.attempt.before, "", proposal=edit)
        own, verdicts = self.check(), goals.verdicts(goal, goal.lanes[turn.lane], tree)
        offered = SelfCheck(own, (), "agent", turn.number, turn.todo, EMPTY, EMPTY, goals.pinned(own, tree).baseline)
        return Validation(
            replace(after, tree=tree),
            tree,
            goals.shortened(verdicts) if may_shorten(goal, turn) and self.errs(0.5) else verdicts,
            strays={"elsewhere": ""} if self.errs(0.04) else {},
            proposal=edit,
            draft=acceptance.judged(self, turn, tree),
            footprint=Footprint(Lines(stray=9), far=("a/b", "c/d")) if self.errs(0.3) else Footprint(),
            self_checks=(offered,) * self.errs(0.06),
            references=(A_FILE,) * self.errs(0.1),
            dangling=("There is no such file.",) * self.errs(0.05),
        )
