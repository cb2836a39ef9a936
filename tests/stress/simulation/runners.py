"""What Goalkeeper's runner and a custom one do between turns. No lock keeps them apart, so only the kernel can."""

from msgspec.structs import replace

from goalkeeper.errors import BadInput
from goalkeeper.kernel.acceptance.shortening import whole_run_due
from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.consequences import KeepTime
from goalkeeper.kernel.evidence.authority import AdoptCheck, adopted_form
from goalkeeper.kernel.gates.commands import PROBE_SAYS_NO, RecordApproval
from goalkeeper.kernel.gates.monitor import Observation
from goalkeeper.kernel.gates.monitoring import RecordObservation
from goalkeeper.kernel.lanes import commands as lanes
from goalkeeper.kernel.lifecycle.completion import BeginPeriod, Conclude
from goalkeeper.kernel.should_run import period_is_over, ready_to_land, rollback_due, should_run
from goalkeeper.kernel.team.commands import AnswerRequest
from goalkeeper.kernel.team.events import WorkerAnswered
from goalkeeper.kernel.todos import actions
from goalkeeper.kernel.todos.agenda import Agenda, Asker
from goalkeeper.kernel.turns import attempts
from goalkeeper.kernel.turns.failure import Failure
from goalkeeper.kernel.turns.state import Ending, Meter
from goalkeeper.kernel.versions.replanning import ChangeDirection, proposed_versions
from goalkeeper.kernel.workspace import commands as workspace
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.rollbacks import BeginRollback, FinishRollback
from goalkeeper.kernel.workspace.state import TRUNK, Rollback
from stress.simulation import acceptance, goals
from stress.simulation.steering import steer
from stress.simulation.turns import Worker
from support.kernel import EMPTY

OWNER = Actor("owner", "owner")


class Runner(Worker):
    can, concluded = (), None

    def decision(self, kind="runner"):
        return should_run(self.goal, self.world.time, Asker(kind, self.can))

    def coordinate(self):
        yield from self.recover()
        if self.honest or not self.goal.held_turns(TRUNK) or self.chance(0.1):
            yield from self.tend()

    def work_as_runner(self):
        if (decision := self.decision()).decision != "run":
            return
        if (lane := self.goal.lane_of(decision.todo)) != TRUNK:
            if lane not in self.goal.lanes:
                yield self.ask(lanes.OpenLane(lane, self.goal.work.checkpoint.tree))
            yield from self.rebase(lane)
            yield from self.bring_up_to_date(lane)
        yield from self.drive(decision.todo, self.can)

    def work_as_custom(self):
        if (decision := self.decision("custom")).decision == "run":
            yield from self.claim(decision.todo, self.random.choice(("ann", "bob")))

    def recover(self):
        """Now and then the holder that it takes for dead is not, and writes on."""
        in_use = {attempts.token_digest(token) for token in self.world.alive}
        for lane in [lane for lane, work in self.goal.lanes.items() if work.rolling_back]:
            yield self.ask(FinishRollback(lane))
        for request in self.goal.worker_requests:
            yield self.ask(AnswerRequest(WorkerAnswered(request)))
        for turn in self.goal.turns_to_take_up(self.machine, self.world.time):
            if turn.lease.digest not in in_use or self.errs(0.02):
                yield self.ask(attempts.AdoptTurn(token := self.token(), turn.number, machine=self.machine))
                if (turn := self.held(token)) and turn.running:
                    yield from self.hand_in(token, turn.meter, Failure("interrupted"))
                yield from self.settle(token)

    def take_up_a_lapsed_turn(self):
        """One that is stranded, and now and then any, as for an attached session that was closed."""
        lapsed = [turn for turn in self.goal.turns.values() if turn.released and turn.lane == TRUNK]
        if lapsed and (turn := lapsed[0] if self.errs(0.1) else Agenda(self.goal).stranded_turn()):
            ending = Ending(turn.attempt.before, EMPTY, Failure("interrupted"))
            yield self.ask(attempts.TakeUpLapsedTurn(token := self.token(), turn.number, Meter(), ending))
            yield from self.settle(token)

    def tend(self):
        if self.honest or self.decision().decision == "monitor":
            yield self.ask(KeepTime())
        goal, now = self.goal, self.world.time
        if goal.period and goal.period.next_at <= now and period_is_over(goal):
            missed = (now - goal.period.next_at) // goals.PERIOD
            due_at = goal.period.next_at + missed * goals.PERIOD
            yield self.ask(BeginPeriod(due_at, due_at + goals.PERIOD, missed))
        is_in_doubt = goal.work.regression or goal.work.is_shortened
        if goal.spec.agents and not (goal.branch or goal.is_unjudged(TRUNK) or is_in_doubt):
            yield self.ask(lanes.MoveToWorktrees("branch", "commit"))
        if self.goal.lifecycle == "open" and not period_is_over(self.goal):
            yield from self.probe()
            yield from self.take_up_a_lapsed_turn()
            yield from self.bring_up_to_date(TRUNK)
            yield from self.land()
            yield from steer(self)
            yield from self.act()

    def look(self):
        met = not self.errs(0.6)
        digest = self.name("seen") if self.honest else f"{met}{self.chance(0.05)}"
        return Observation(met, digest, code=PROBE_SAYS_NO if self.errs(0.2) else 1, failed=not met and self.errs(0.2))

    def probe(self):
        goal, now = self.goal, self.world.time
        for monitor in goal.monitors.values():
            if monitor.state == "watching" and monitor.probe_at <= now:
                has_come = monitor.is_timer and monitor.comes_at <= now
                seen = Observation(has_come, str(has_come)) if monitor.is_timer else self.look()
                yield self.ask(RecordObservation(monitor.id, seen))
        for gate in goal.gates.values():
            if gate.state == "open" and gate.probe and gate.wakes_at <= now:
                yield self.ask(RecordApproval(gate.id, gate.subject, self.look()))

    def bring_up_to_date(self, lane):
        if lane not in self.goal.lanes or self.goal.lifecycle != "open" or self.goal.is_unjudged(lane):
            return
        if self.goal is not self.concluded and self.errs(0.1):
            yield self.ask(self.see_an_edit())
        if lane == TRUNK:
            if self.goal.gate_of("branch"):
                yield self.ask(workspace.ObserveBranch(self.goal.work.checkpoint.branch))
            yield from self.carry_out_approvals()
        yield from acceptance.lay_drafts(self, lane)
        yield from self.run_checks(lane)
        if lane in self.goal.lanes and (cause := rollback_due(self.goal, lane)):
            yield from self.roll_back(lane, self.goal.lanes[lane].best_turn, cause)
            yield from self.run_checks(lane)
        if lane == TRUNK and self.goal is not self.concluded:
            yield self.ask(Conclude())
            yield from acceptance.ask_the_owner(self)
            self.concluded = self.goal

    def run_checks(self, lane):
        goal = self.goal
        if (work := goal.lanes.get(lane)) and work.is_shortened and not work.recheck:
            if goal.spec.agents or whole_run_due(goal, self.world.time) or not all(map(goal.is_current, goal.checks)):
                yield self.ask(workspace.RecordVerdicts(lane, goals.verdicts(goal, work, work.checkpoint.tree)))
        elif work and not all(goal.is_current(check, lane) for check in goal.checks):
            blame = "nobody" if work.recheck in ("rollback", "landing") else "owner"
            yield self.ask(workspace.RecordVerdicts(lane, goals.verdicts(goal, work, work.checkpoint.tree, blame)))

    def roll_back(self, lane, to_turn, cause):
        work, turns = self.goal.lanes[lane], self.world.model.goals[self.id].facts.turns
        target = replace(work.checkpoint, tree=turns.get(to_turn, {}).get("tree", work.start.tree))
        rollback = Rollback(to_turn, work.at_turn, self.goal.turns_begun, cause, work.checkpoint, target, 1)
        yield self.ask(BeginRollback(lane, rollback))
        yield self.ask(FinishRollback(lane))

    def carry_out_approvals(self):
        while gate := next((gate for gate in self.goal.gates.values() if gate.awaits_carrying_out), None):
            goal = self.goal
            if gate.direction:
                try:
                    _, after = proposed_versions(goal, gate.direction.delta)
                    yield self.ask(ChangeDirection(gate.id, goals.newly_pinned(goal, after.checks)))
                except BadInput as refusal:
                    yield self.ask(ChangeDirection(gate.id, problem=refusal.message))
            elif gate.kind == "acceptance":
                yield from acceptance.put_back(self, gate)
            elif gate.kind == "check":
                [check] = goals.newly_pinned(goal, [adopted_form(goal.evidence.self_checks[gate.subject])]).values()
                yield self.ask(AdoptCheck(gate.id, check))
            else:
                yield self.repin(gate.id)
        if (gate := self.goal.gate_of("repin")) and gate.state == "approved":
            yield self.repin()

    def repin(self, edit=None):
        goal, tree = self.goal, self.goal.work.checkpoint.tree
        pins = {c.id: goals.pinned(c, tree, goal.checks[c.id].version + 1, goal.version) for c in goal.spec.checks}
        return self.ask(workspace.Repin(pins, edit=edit), OWNER)

    def rebase(self, lane):
        goal = self.goal
        work, onto = goal.lanes.get(lane), goal.work.checkpoint.tree
        if work and work.merge.base != onto and (work.merge.offered or not (work.regression or goal.is_unjudged(lane))):
            tree = goals.merged(work.merge.base, onto, work.checkpoint.tree)
            yield self.ask(
                lanes.RebaseLane(lane, tree, tree, ("file",) if work.merge.offered and self.errs(0.3) else ())
            )
            yield self.ask(lanes.ConfirmFilesMoved(lane))

    def land(self):
        for lane in ready_to_land(self.goal, self.world.time):
            if self.goal.held_turns(lane):
                continue
            if self.errs(0.1):
                yield self.ask(lanes.ReportUnresolved(lane, ("file",)))
            yield from self.rebase(lane)
            goal = self.goal
            if (work := goal.lanes.get(lane)) and work.merge.offered:
                yield self.ask(lanes.Land(lane, "commit", goals.verdicts(goal, goal.work, work.checkpoint.tree)))
                yield self.ask(lanes.ConfirmFilesMoved(TRUNK))

    def act(self):
        goal, now = self.goal, self.world.time
        ready = [] if goal.is_unjudged(TRUNK) or goal.lifecycle != "open" else Agenda(goal).ready_actions()
        for todo in [todo for todo in ready if todo.act is None or todo.act.read_at <= now][:1]:
            if todo.act:
                yield self.ask(actions.RecordReadback(todo.id, self.look(), self.errs(0.1)))
            if self.goal.todos[todo.id].state == "open" and todo.is_to_act:
                yield self.ask(actions.IntendAction(todo.id, goal.work.checkpoint.tree, self.errs(0.1)))
                yield self.ask(actions.RecordAction(todo.id, int(self.errs(0.3)), ""))
                yield self.ask(actions.RecordReadback(todo.id, self.look()))

    def see_an_edit(self):
        lane = self.maybe(0.8, TRUNK, self.random.choice(list(self.goal.lanes)))
        now, stamp = self.goal.lanes[lane].checkpoint, next(self.world.serial)
        tree = goals.with_features(now.tree, self.some(goals.FEATURES, 1), self.some(goals.FEATURES, 1), stamp)
        after = Checkpoint(tree, now.head, now.branch)
        return workspace.RecordOwnerEdit(lane, after, tree, ("file",), altered=("test",) * self.errs(0.2))
