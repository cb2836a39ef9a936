"""What the dashboard's pages show. A server keeps one `Dashboard`, so that it reads only what has changed."""

import threading
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from goalkeeper.api.goal import GoalHandle
from goalkeeper.api.reading import gate_for_caller
from goalkeeper.errors import GoalkeeperError, Refused, StoreError
from goalkeeper.kernel.acceptance.checks import Verdict
from goalkeeper.kernel.acceptance.drafts import DraftRun
from goalkeeper.kernel.budget.usage import Usage
from goalkeeper.kernel.turns import events as turns
from goalkeeper.kernel.turns.state import Recap
from goalkeeper.runner.session import Session
from goalkeeper.store.records import GoalRef, Head, Standing
from goalkeeper.store.rows import now_of
from goalkeeper.store.store import Store
from goalkeeper.team.served import ServedSession
from goalkeeper.views import gate_answers
from goalkeeper.views.board import Board, Card, board_of, card_of
from goalkeeper.views.drift import DriftView
from goalkeeper.views.races import RaceView, races_of
from goalkeeper.views.records import EvidenceView
from goalkeeper.views.status import Status
from goalkeeper.views.timeline import Replay, Timeline
from goalkeeper.views.todo_graph import TodoGraph, plan_of
from goalkeeper.views.todos import GateView, TodoView
from goalkeeper.views.turn import TurnView
from goalkeeper.views.versions import VersionView

REPLAYS_KEPT = 32
PATCHES_SHOWN = 10


class GoalPage(NamedTuple):
    status: Status
    card: Card
    evidence: list[EvidenceView]
    gates: list[GateView]
    todos: list[TodoView]
    plan: TodoGraph
    course: Timeline
    drift: DriftView
    versions: list[VersionView] | None  # none: they would show hidden checks to someone who is no owner
    races: list[RaceView]


class GatePage(NamedTuple):
    status: Status
    evidence: list[EvidenceView]
    gate: GateView
    answers: list[gate_answers.GivenAnswer]
    todos: list[TodoView]
    diff: str | None  # none: the checkpoints are on another machine
    patches: dict[int, str]  # in its place, those that the latest turns of a shared goal stored
    files_moved_on: bool  # since the tree that the gate asks about
    rejections: list[gate_answers.Rejection]
    refusal: Refused | None  # why the caller cannot answer it


class TurnPage(NamedTuple):
    turn: TurnView
    title: str  # of its todo
    turns_begun: int
    is_open: bool
    started_at: datetime
    seconds: float
    usage: Usage
    models: list[str]
    verdicts: tuple[Verdict, ...]
    draft_run: DraftRun | None
    recap: Recap | None
    diff: str | None


class Dashboard:
    def __init__(self) -> None:
        self._cards: dict[GoalRef, tuple[Head, Card]] = {}
        self._replay_of = lru_cache(REPLAYS_KEPT)(lambda ref: (threading.Lock(), Replay()))

    def board(self, store: Store, projects: Collection[str]) -> Board:
        """The home page's goals. It reads no workspace, and of each goal's events only the last."""
        now = now_of(store.rows)
        standings = {each.ref: each for each in store.rows.standings() if each.ref.project in projects}
        for ref, head, goal in store.many([ref for ref, each in standings.items() if self._is_stale(each, now)]):
            changed_at = datetime.fromisoformat(standings[ref].at)
            if goal.finished and goal.pruned and goal.pruned.turns == goal.turns_begun:  # pruning is no news
                changed_at = goal.pruned.idle_since
            self._cards[ref] = head, card_of(ref, goal, changed_at, now)
        return board_of((self._cards[ref][1] for ref in standings), now)

    def goal(self, session: Session, ref: GoalRef) -> GoalPage:
        handle, store = GoalHandle(session, ref), session.store
        status, versions = handle.status(), None
        lock, replay = self._replay_of(ref)
        with lock:
            course = replay.course(store, ref)
        with suppress(Refused):
            versions = handle.versions()
        goal, todos = store.goal(ref), handle.todos()
        card, plan = card_of(ref, goal, course.points[-1].at, now_of(store.rows)), plan_of(goal, todos)
        races = races_of(goal.id, (point.recap for point in course.points if point.recap), goal.turns.values())
        evidence, gates, drift = handle.evidence(), handle.gates(), handle.drift()
        return GoalPage(status, card, evidence, gates, todos, plan, course, drift, versions, races)

    def _is_stale(self, standing: Standing, now: datetime) -> bool:
        head, card = self._cards.get(standing.ref, (None, None))
        return card is None or head != standing.head or (card.holds_until is not None and card.holds_until <= now)


def gate_page(session: Session, ref: GoalRef, gate_id: str) -> GatePage:
    handle, store = GoalHandle(session, ref), session.store
    goal = store.goal(ref)
    gate = gate_answers.known_gate(goal, gate_id)
    diff = _diff(session, ref, *gate_answers.trees_at(goal, gate))
    view = gate_for_caller(session, goal, gate)
    try:
        rejections, refusal = gate_answers.rejections(goal, gate, session.caller, now_of(store.rows)), None
    except Refused as refused:
        rejections, refusal = [], refused
    return GatePage(
        status=handle.status(),
        evidence=handle.evidence(),
        gate=view,
        answers=gate_answers.answers_given(store, ref, gate),
        todos=handle.todos(),
        diff=diff,
        patches=_latest_patches(store, ref) if diff is None else {},
        files_moved_on=view.tree not in (None, goal.work.checkpoint.tree),
        rejections=rejections,
        refusal=refusal,
    )


def turn_page(session: ServedSession, ref: GoalRef, number: int) -> TurnPage:
    handle, goal = GoalHandle(session, ref), session.store.goal(ref)
    try:
        view = handle.turn(number)
    except StoreError:  # its checkpoints are gone, and the rest is still worth showing
        session.has_checkout = False
        view = handle.turn(number)
    events = list(session.store.events(ref, turn=number))
    starts = [event.attempt for event in events if isinstance(event, turns.AttemptStarted)]
    meters, attempt = {}, 0
    for event in events:
        attempt += isinstance(event, turns.AttemptStarted)
        if isinstance(event, turns.Metered | turns.AttemptEnded):
            meters[attempt] = event.meter
    found = next((event.validation for event in events if isinstance(event, turns.Validated)), None)
    changed = found is not None and found.kept.tree != starts[-1].before.tree
    lease = goal.turns[number].lease if number in goal.turns else None
    return TurnPage(
        turn=view,
        title=goal.todos[view.todo].title,
        turns_begun=goal.turns_begun,
        is_open=lease is not None and lease.expires_at > now_of(session.store.rows),
        started_at=starts[0].started_at,
        seconds=sum(meter.seconds for meter in meters.values()),
        usage=sum((meter.usage for meter in meters.values()), Usage()),
        models=sorted({spend.model for meter in meters.values() for spend in meter.spends if spend.model}),
        verdicts=found.verdicts if found else (),
        draft_run=found.draft.draft.run if found and found.draft else None,
        recap=next((event.recap for event in events if isinstance(event, turns.TurnSettled)), None),
        diff=view.diff or (None if changed else ""),
    )


def whole_change(session: Session, ref: GoalRef) -> str | None:
    """There is none to show if the checkpoints are on another machine."""
    try:
        return GoalHandle(session, ref).changes().diff
    except GoalkeeperError:
        return None


def _latest_patches(store: Store, ref: GoalRef) -> dict[int, str]:
    validated = (event for event in store.events(ref, only=[turns.Validated]) if isinstance(event, turns.Validated))
    stored = deque(((each.turn, each.validation.patch) for each in validated if each.validation.patch), PATCHES_SHOWN)
    return {turn: store.get_text(patch) for turn, patch in reversed(stored)}


def _diff(session: Session, ref: GoalRef, base: str, tree: str) -> str | None:
    try:
        return "" if base == tree else session.checkpoints(ref).diff(base, tree)
    except GoalkeeperError:
        return None
