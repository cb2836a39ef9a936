"""A long past for a goal, made quickly. The kernel decides each event and the hashes chain, so `store check` passes."""

from collections.abc import Iterator
from datetime import UTC, datetime

from msgspec.structs import replace

from goalkeeper.kernel.base import Actor, BlobId
from goalkeeper.kernel.command import Command
from goalkeeper.kernel.decide import decide
from goalkeeper.kernel.evolve import evolve
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.commands import ChangeBudget
from goalkeeper.kernel.spec import Budget
from goalkeeper.kernel.turns import attempts, settlement
from goalkeeper.kernel.turns.result import Result
from goalkeeper.kernel.turns.state import CUSTOM, Ending, Meter, Validation
from goalkeeper.kernel.turns.writeback import WriteBack
from goalkeeper.store import codec
from goalkeeper.store.records import GoalRef, LogEntry
from goalkeeper.store.store import Store, entry_after

RENEWALS = 192  # with its start and its seven phases, a turn is 200 events
EVENTS_PER_COMMIT = 20_000
RUNNER = Actor("runner", "history")
TOKEN = "history"


def lengthen(store: Store, ref: GoalRef, events: int) -> None:
    """Take turns on the goal's first open todo until its log has that many events. None of its checks may fail."""
    now, empty = datetime.now(UTC), store.put(b"")
    store.execute(ref, ChangeBudget(Budget(turns=events)), Actor("owner", "history"), now)
    goal, head = store.goal(ref).copy(), store.rows.head(ref)
    while head.seq < events:
        entries: list[LogEntry] = []
        while head.seq < events and len(entries) < EVENTS_PER_COMMIT:
            for command, times in _turn(goal, empty):
                for event in decide(goal, command, RUNNER, now):
                    evolve(goal, event)
                    entry = entry_after(head, ref, event, RUNNER, now)
                    for _ in range(times):  # at one moment every renewal is the same, so only its place differs
                        entry = LogEntry(head.seq + 1, *entry[1:])
                        entries.append(LogEntry(*entry[:-1], entry.chained_to(head, ref)))
                        head = entries[-1].head
        todos = dict(enumerate(map(codec.encode, goal.todos.values())))
        with store.rows.transaction(lock=ref):
            store.rows.append(ref, entries, goal.lifecycle, codec.encode(replace(goal, todos={})), todos)


def _turn(goal: Goal, empty: BlobId) -> Iterator[tuple[Command, int]]:
    work = goal.work
    validation = Validation(work.checkpoint, f"turn {goal.turns_begun}", tuple(work.verdicts.values()))
    yield attempts.StartAttempt(TOKEN, next(goal.open_todos()).id, CUSTOM, "off", empty), 1
    yield attempts.RenewLease(TOKEN), RENEWALS
    for phase in (
        attempts.EndAttempt(TOKEN, Meter(), Ending(work.checkpoint, empty, result=empty)),
        settlement.RecordResult(TOKEN, Result("progress", "Another step.")),
        settlement.RecordValidation(TOKEN, validation),
        WriteBack(TOKEN),
        settlement.SpendSlot(TOKEN),
        settlement.ApplySchedule(TOKEN),
        settlement.AcknowledgeTurn(TOKEN),
    ):
        yield phase, 1
