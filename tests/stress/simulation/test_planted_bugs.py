"""Each bug is one edit to the real kernel or store, and must be caught by the invariant that is there for it."""

import functools
import importlib
import inspect
import types

import pytest

from stress.simulation.run import Failed, simulate

MOST_SEEDS = 500  # the rarest bug shows in about one seed of a hundred
# What is wrong: the invariant, the function, a piece of its source, and what takes that piece's place.
BUGS = {
    "a held todo is handed out again": (
        "one holder", "kernel.turns.attempts:require_claimable", "not agenda.is_free(todo)",
        "not agenda.is_ready(todo)",
    ),
    "an expired lease can still write": (
        "one holder", "kernel.turns.attempts:LeasedCommand.decide", " or turn.lease.expires_at <= write.now", "",
    ),
    "a claim is ended a minute early": (
        "one holder", "kernel.goal:Goal.expired_claims", "turn.lease.expires_at <= now",
        "(turn.lease.expires_at - now).total_seconds() <= 60",
    ),
    "a todo closes though its check fails": (
        "evidence", "kernel.todos.commands:unmet_checks", "check not in passing", "False",
    ),
    "a verdict outlives its tree": (
        "evidence", "kernel.goal:Goal.is_current", "judged = verdict.tree", "judged = work.checkpoint.tree",
    ),
    "the agent's word counts as verified": (
        "evidence", "kernel.todos.commands:closes_as", 'else "reported"', 'else "verified"',
    ),
    "an action closes without its readback": (
        "evidence", "kernel.todos.actions:RecordReadback.decide", "=self.observation.met and not inconclusive",
        "=not inconclusive",
    ),
    "a gate is not enforced at a claim": (
        "gates", "kernel.todos.agenda:Agenda.is_ready", " or self.is_gated(todo)", "",
    ),
    "a gate is not enforced at completion": (
        "gates", "kernel.turns.writeback:_closes_as", " or Agenda(goal).is_gated(todo)", "",
    ),
    "an agent can answer a gate": (
        "gates", "kernel.decide:decide", "if command.role not in (None, actor.role)",
        'if command.role not in (None, "owner", actor.role)',
    ),
    "an action can be begun twice": (
        "gates", "kernel.todos.actions:IntendAction.decide", "todo.is_to_act and ready", "todo.action and ready",
    ),
    "an approval covers drafts that were not shown": (
        "approvals", "kernel.acceptance.approval:_approve", " if each.digest in asking.drafted", "",
    ),
    "an action does not wait for tests to be approved": (
        "approvals", "kernel.todos.agenda:Agenda.awaits_approval", "todo.is_to_act and goal.awaits_approval", "False",
    ),
    "a phase can be written twice": (
        "one spend", "kernel.turns.attempts:PhaseCommand.use", "if turn.phase != self.follows",
        'if turn.phase != self.follows and (turn.phase, self.follows) != ("quota_spend", "writeback")',
    ),
    "an idle turn spends a slot": (
        "one spend", "kernel.turns.settlement:SpendSlot.advance", "int(turn.accepted)", "1",
    ),
    "the store forgets idempotency keys": ("one spend", "store.store:Store.execute", "if key:", "if False:"),
    "a limit allows one turn more": ("budgets", "kernel.budget.ledger:limits_reached", "share >= 1", "share > 1"),
    "a parent's budget is ignored": ("budgets", "kernel.should_run:brake_on", "if goal.books.held_by:", "if False:"),
    "a failed attempt's tokens are free": (
        "budgets", "kernel.turns.events:AttemptEnded.close_attempt", "usage=self.meter.usage",
        "usage=type(self.meter.usage)() if self.ending.failure else self.meter.usage",
    ),
    "the first todo's row is never updated": (
        "replay", "store.store:_changed_todos", "count(), differs)", "count(), differs) if position or not known",
    ),
    "a connection trusts what it remembers": (
        "replay", "store.goals:Goals._load", "[0] == self.rows.head(ref)", "[0].seq >= self.rows.head(ref).seq",
    ),
    "an attempt that changed a test wins a race": (
        "races", "kernel.races.scoring:score_of", "is_met and not (amended or tampered)", "is_met",
    ),
    "the first to be scored goes on": (
        "races", "kernel.races.commands:follow_races", "len(scores) == len(contenders)", "scores",
    ),
    "the next todo does not start cheap": (
        "races", "kernel.turns.staffing:hosts_for", "[: root.escalations]", "[: root.escalations + 1]",
    ),
    "a stale todo is never settled": (
        "liveness", "kernel.consequences:of_state", "follow_doubts(write)", "pass",
    ),
    "a failing check gets no repair todo": (
        "liveness", "kernel.lifecycle.completion:_ensure_a_todo", "if failing and", "if False and",
    ),
}  # fmt: skip


def plant(monkeypatch, place, old, new):
    """The function's code is swapped in place, so every module that imported it has the bug."""
    module_name, name = f"goalkeeper.{place}".split(":")
    module = importlib.import_module(module_name)
    function = functools.reduce(getattr, name.split("."), module)
    source = inspect.getsource(function)
    assert source.count(old) == 1, f"{place} has changed, so plant this bug anew"
    edited = compile(inspect.getsource(module).replace(source, source.replace(old, new)), module.__file__, "exec")
    [code] = [each for each in code_in(edited) if each.co_qualname == name]
    monkeypatch.setattr(function, "__code__", code)


def code_in(code):
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield inner
            yield from code_in(inner)


def first_failure(invariant):
    """A bug may break other invariants too, and in some runs one of those comes first."""
    for seed in range(MOST_SEEDS):
        try:
            simulate(seed)
        except Failed as failure:
            if failure.invariant == invariant:
                return seed, failure
    pytest.fail("the bug was not caught")


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_caught(monkeypatch, bug):
    invariant, *edit = BUGS[bug]
    plant(monkeypatch, *edit)

    seed, failure = first_failure(invariant)

    print(f"{bug}: {str(failure).splitlines()[0][:150]}")
    assert f"SEED={seed} make simulate" in str(failure)
    monkeypatch.undo()
    simulate(seed)  # so it was the bug, and not the seed
