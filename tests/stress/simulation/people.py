"""An owner who steers at random, and a rogue who sends what the kernel must refuse."""

from msgspec.structs import replace

from goalkeeper.kernel.acceptance.approval import ChangeRequirement
from goalkeeper.kernel.acceptance.drafting import AppointDrafter
from goalkeeper.kernel.acceptance.proofs import SetAside
from goalkeeper.kernel.base import Actor
from goalkeeper.kernel.budget.commands import LimitAgent, LimitTodo
from goalkeeper.kernel.course.commands import AskForPullRequest
from goalkeeper.kernel.evidence.authority import RemoveCheck
from goalkeeper.kernel.evidence.records import AttachEvidence
from goalkeeper.kernel.evidence.state import Reference
from goalkeeper.kernel.gates import commands as gates
from goalkeeper.kernel.gates.refusals import ReportRefusals
from goalkeeper.kernel.ideas import commands as ideas
from goalkeeper.kernel.lifecycle import commands as lifecycle
from goalkeeper.kernel.lifecycle.completion import Conclude
from goalkeeper.kernel.lifecycle.importing import ImportGoal, Past
from goalkeeper.kernel.spec import PULL_REQUEST, Budget, CapabilitySpec
from goalkeeper.kernel.team.commands import AskWorker, ShareGoal
from goalkeeper.kernel.team.request import WorkerRequest
from goalkeeper.kernel.todos import commands as todos
from goalkeeper.kernel.todos.actions import IntendAction
from goalkeeper.kernel.turns import attempts, settlement
from goalkeeper.kernel.turns.state import CUSTOM
from goalkeeper.kernel.turns.writeback import WriteBack
from goalkeeper.kernel.upkeep.commands import NoteRestored, Prune
from goalkeeper.kernel.versions.reconciling import DoubtFinishedWork
from goalkeeper.kernel.versions.revising import Revise, Revision
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.kernel.workspace.commands import ObserveBranch, RecordVerdicts
from goalkeeper.kernel.workspace.state import TRUNK, LaneState
from goalkeeper.store.records import GoalRef
from goalkeeper.views.versions import versions_of
from stress.simulation import goals
from stress.simulation.runners import OWNER, Runner
from stress.simulation.turns import RUNNER
from stress.simulation.world import PROJECT
from support.kernel import EMPTY

BOSS = Actor("owner", "boss")


class Owner(Runner):
    def start(self, **kind):
        spec, start = self.spec(**kind), Checkpoint(goals.START, branch="main")
        checks = {check.id: goals.pinned(check) for check in spec.checks}
        fields = self.id, spec, LaneState(start, start, seen=(start.tree,)), "off", checks, {}
        first_period_at = spec.schedule and self.world.time
        if self.chance(0.15):
            finished = self.some([todo for todo in spec.todos if not todo.action], 1)
            yield self.ask(ImportGoal(*fields, first_period_at, Past(finished)), OWNER)
        else:
            yield self.ask(lifecycle.StartGoal(*fields, first_period_at), OWNER)

    def pick(self, names):
        return self.random.choice(list(names) or ["nothing"])

    def answer_a_gate(self):
        goal = self.goal
        if goal.lifecycle == "paused":
            yield self.ask(lifecycle.Resume(), OWNER)
        elif goal.exhausted and self.chance(0.3):
            yield self.ask(lifecycle.ChangeBudget(self.more(goal.spent)), OWNER)
        elif asked := [gate for gate in goal.gates.values() if gate.state == "open" and not gate.probe]:
            gate = self.random.choice(asked)
            answer = gates.AnswerGate(
                gate.id,
                self.chance(0.5 if gate.asking else 0.8),
                choice=self.pick(gate.options) if gate.options else None,
            )
            if gate.asking and gate.asking.drafted and self.chance(0.3):
                answer = ChangeRequirement(gate.id, self.pick(gate.asking.drafted), self.maybe(0.5, "Not so."))
            if goal.passing_in(TRUNK) and self.chance(0.5):  # the answer then comes before the checks run again
                yield self.ask(self.see_an_edit())
            yield self.ask(self.maybe(0.1, gates.DeferGate(gate.id, 60), answer), self.maybe(0.7, BOSS, OWNER))
        yield self.random.randint(1, 15)

    def more(self, spent):
        return Budget(spent.turns + self.random.randint(1, 9), spent.usage.tokens + self.random.randint(200, 2000))

    def meddle(self):
        yield self.random.randint(5, 50)
        goal = self.goal
        if goal.spec.agents and not goal.shared and self.chance(0.3):
            yield self.ask(ShareGoal("branch", goal.work.checkpoint), OWNER)
        elif self.chance(0.3):
            before = versions_of(self.world.store, GoalRef(PROJECT, self.id))[-1].spec
            after = self.revised(before)
            revision = Revision(before, after, "file", "Why not.", goals.newly_pinned(goal, after.checks))
            yield self.ask(Revise(goal.version, revision), OWNER)
        elif goal.turns and self.chance(0.3):
            yield self.ask(gates.AddGate(self.gate([turn.todo for turn in goal.turns.values()])), OWNER)
        elif self.chance(0.3 if goal.finished else 0.03):
            yield self.ask(AskForPullRequest(CapabilitySpec(PULL_REQUEST, {"base": self.pick("ab")})), OWNER)
        elif self.chance(0.15):
            yield self.ask(self.see_an_edit())
        elif self.chance(0.1):
            yield from self.roll_back(TRUNK, self.random.randint(0, goal.turns_begun), "owner")
        else:
            command = self.random.choice(self.whims(goal))
            yield self.ask(command, RUNNER if command.role == "runner" else OWNER)

    def whims(self, goal):
        todo, tree = self.pick(goal.todos), goal.work.checkpoint.tree
        work = [each for each in goal.todos.values() if each.origin != "role"]
        return [
            todos.AddTodo(self.todo(goal.spec, work)),
            todos.EditTodo(todo, priority=1, after=self.some(work, 1)),
            todos.DropTodo(todo),
            gates.AddGate(self.gate(work)),
            gates.SendNote("Mind this."),
            gates.ReportTrouble("The runner cannot go on."),
            ReportRefusals(("example.org", "push")),
            self.maybe(0.2, lifecycle.Cancel(), lifecycle.Pause()),
            lifecycle.ChangeBudget(self.more(goal.spent)),
            lifecycle.ChangeQuota(self.quota()),
            lifecycle.ChangeHost(
                replace(goal.spec.host, retries=1), "off", goal.spec.agents or self.maybe(0.3, 2, 0), goal.spec.race
            ),
            lifecycle.RecordDeliveries(("mail",)),
            LimitTodo(todo, self.budget()),
            LimitAgent(self.pick(("executor", "ann", "first")), self.budget(3)),
            RemoveCheck(self.pick([*goal.checks, *goal.evidence.self_checks]), "It is wrong."),
            AttachEvidence(Reference("owner", "yes", EMPTY), tree, todo, self.pick(goal.spec.all_requirements).id),
            self.pick([ideas.Admit, ideas.Dismiss])(self.pick(goal.inbox.ideas)),
            ideas.Admit(self.pick(goal.inbox.ideas)),
            ideas.AddLesson("Remember this."),
            DoubtFinishedWork(),
            NoteRestored(),
            AppointDrafter(),
            SetAside(
                check := self.pick(goal.checks), goal.checks[check].version if goal.checks else 1, EMPTY, (), 1, EMPTY
            ),
            AskWorker(WorkerRequest("verify")),
            Prune(self.world.time, seal=self.chance(0.3)),
            ObserveBranch("other"),
        ]

    def misbehave(self):
        """Without asking `should-run`, with old tokens and old verdicts, or in a role that is not its own."""
        yield self.random.randint(1, 10)
        goal, agent = self.goal, Actor("agent", self.pick(("ann", "boss")))
        todo, old_token = self.pick(each.id for each in goal.open_todos()), self.pick(self.world.tokens[self.id][-6:])
        phase = self.pick((WriteBack, settlement.SpendSlot, settlement.ApplySchedule, attempts.RenewLease))
        other_tree = goals.with_features(goal.work.checkpoint.tree, goals.FEATURES)
        if (actions := [each.id for each in goal.open_todos() if each.action]) and self.chance(0.3):
            yield self.ask(IntendAction(self.pick(actions), goal.work.checkpoint.tree, False))
        if self.chance(0.4) and todo in goal.todos and goal.lane_of(todo) in goal.lanes:
            yield from self.drive(todo) if self.chance(0.5) else self.claim(todo, agent.name)
            return
        yield self.random.choice(
            [
                self.ask(phase(old_token)),
                self.ask(phase(old_token)),
                self.ask(attempts.StartAttempt(self.token(), todo, CUSTOM, "off", EMPTY, ttl_s=20), agent),
                self.ask(attempts.AdoptTurn(self.token(), goal.turns_begun), agent),
                self.ask(attempts.AdoptTurn(self.token(), goal.turns_begun, machine=self.machine)),
                self.ask(gates.AnswerGate(self.pick(goal.gates), True), self.pick((agent, OWNER))),
                self.ask(RecordVerdicts(TRUNK, goals.verdicts(goal, goal.work, other_tree))),
                self.ask(Conclude()),
            ]
        )
