"""A goal's versions, from its log, and what a revision means for its work."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec.structs import replace

from goalkeeper.errors import BadInput
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.gates.events import GateDeclared, GateLapsed, GateOpened, GateWithdrawn
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.lifecycle.events import GoalStarted
from goalkeeper.kernel.spec import GoalSpec
from goalkeeper.kernel.todos.events import TodoReopened, TodosAdded
from goalkeeper.kernel.turns.events import LeaseEnded
from goalkeeper.kernel.versions.events import GoalRevised
from goalkeeper.kernel.versions.reconciliation import Fate
from goalkeeper.kernel.versions.revision import Change, Source, changes, with_head_of
from goalkeeper.kernel.words import listed
from goalkeeper.store.records import GoalRef
from goalkeeper.store.store import Store
from goalkeeper.views.base import View


class VersionView(View, frozen=True):
    version: int
    at: str
    author: str
    approved_by: str | None
    source: Source
    reason: str
    changes: list[Change]


class Version(NamedTuple):
    spec: GoalSpec
    view: VersionView


class FateView(View, frozen=True):
    id: str
    fate: Literal["valid", "stale", "orphaned", "affected", "new"]
    reason: str
    then: str  # what becomes of it
    commits: list[str]
    files: list[str]  # that an orphan's turns changed


class RevisionView(View, frozen=True):
    goal: str
    version: int
    dry_run: bool
    changes: list[Change]
    todos: list[FateView]
    lapsed: list[str]  # approvals and leases
    gates: list[str]  # questions that it raises
    warnings: list[str]


def versions_of(store: Store, ref: GoalRef) -> list[Version]:
    versions: list[Version] = []
    for entry in store.rows.entries(ref, types=(GoalStarted.type, GoalRevised.type)):
        event = store.decoded(entry)
        if isinstance(event, GoalStarted):
            versions.append(Version(event.spec, VersionView(1, entry.at, entry.actor, None, "start", "", [])))
        elif isinstance(event, GoalRevised):
            before = versions[-1].spec
            spec = event.declared or with_head_of(
                event.spec, before, {f.todo for f in event.fates if f.fate == "orphaned"}
            )
            spec = spec if event.source != "proposal" else replace(spec, budget=event.spec.budget)
            differences = changes_with(event, before, spec)
            view = VersionView(
                event.number, entry.at, event.author, event.approved_by, event.source, event.reason, differences
            )
            versions.append(Version(spec, view))
    return versions


def changes_with(event: GoalRevised, before: GoalSpec, after: GoalSpec) -> list[Change]:
    """What a revision changed. That includes a check whose text is the same and whose pinned files are not."""
    repinned = ((name, listed(files, 10)) for name, files in sorted(event.repinned.items()) if files)
    return changes(before, after) + [
        Change("check", name, "changed", {}, {"pinned": files}) for name, files in repinned
    ]


def version_in(versions: Sequence[Version], number: int) -> Version:
    if not 1 <= number <= len(versions):
        raise BadInput("unknown_id", f"There is no version {number}.", f"The versions are 1 to {len(versions)}.")
    return versions[number - 1]


def fate_views(before: Goal, events: Sequence[Event], revised: GoalRevised) -> list[FateView]:
    fates = {fate.todo: fate for fate in revised.fates}
    known = (todo.id for todo in before.todos.values() if todo.state != "dropped" and todo.origin != "role")
    added = [todo.id for event in events if isinstance(event, TodosAdded) for todo in event.todos]
    views = [
        FateView(name, fates[name].fate, fates[name].reason, _prospect(before, revised, fates[name]), [], [])
        if name in fates
        else FateView(name, "valid", "", "", [], [])
        for name in known
    ]
    added += [e.todo for e in events if isinstance(e, TodoReopened) and before.todos[e.todo].state == "dropped"]
    return views + [FateView(name, "new", "", "", [], []) for name in added]


def lapses_in(before: Goal, events: Sequence[Event]) -> list[str]:
    asked_anew = [event.gate for event in events if isinstance(event, GateLapsed | GateWithdrawn)]
    asked_anew += [event.gate.id for event in events if isinstance(event, GateDeclared)]
    gates = [before.gates[name] for name in dict.fromkeys(asked_anew) if name in before.gates]
    approvals = [f"the approval of gate {gate.id}" for gate in gates if gate.state == "approved"]
    proposals = [f"the agent's proposal at gate {gate.id}" for gate in gates if gate.direction and gate.unanswered]
    leases = [before.turns[event.turn].todo for event in events if isinstance(event, LeaseEnded)]
    return [*approvals, *proposals, *(f"the lease on {name}" for name in leases)]


def questions_in(events: Sequence[Event]) -> list[str]:
    return [f"{event.gate.id}: {event.gate.question}" for event in events if isinstance(event, GateOpened)]


def _prospect(goal: Goal, revised: GoalRevised, fate: Fate) -> str:
    if fate.fate != "stale":
        return "dropped" if fate.fate == "orphaned" else "goes on under the new version"
    if fate.redo and goal.todos[fate.todo].action:
        return "read back again, and run again only if that fails and you approve"
    if fate.redo:
        return "reopened, since no check can vouch for it"
    verdicts = goal.work.verdicts | {name: check.baseline for name, check in revised.checks.items()}
    if failing := [name for name in fate.checks if not verdicts[name].passed]:
        return f"reopened, since it fails {listed(failing)}"
    if fate.awaits:
        return f"counts as done once you confirm the check of {listed(fate.awaits)}"
    if fate.checks:
        return f"still counts as done, since it passes {listed(fate.checks)}"
    return "still counts as done if what it rests on does"


def uncovering(before: GoalSpec, after: GoalSpec) -> list[str]:
    def covered(spec: GoalSpec) -> set[str]:
        return {name for requirement in spec.all_requirements for name in requirement.checks}

    left = sorted((covered(before) - covered(after)) & {check.id for check in after.checks})
    return [
        f"The check {listed(left)} covers no requirement now, and must still pass. Remove it if it went with one."
    ] * bool(left)
