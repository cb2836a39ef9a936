"""What a token may read. Viewers and agents learn nothing of hidden tests, and a blob belongs to its goal."""

import json
import threading
from functools import lru_cache
from typing import Any

from goalkeeper.kernel.acceptance.checks import Artifact, Verdict
from goalkeeper.kernel.acceptance.events import QuestionAudited
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.event import Event
from goalkeeper.kernel.gates.events import GateOpened
from goalkeeper.kernel.lifecycle.events import GoalStarted
from goalkeeper.kernel.todos.state import Todo
from goalkeeper.kernel.turns.events import AttemptStarted
from goalkeeper.kernel.versions.events import GoalRevised
from goalkeeper.kernel.walk import values_in
from goalkeeper.store import codec
from goalkeeper.store.records import GoalRef
from goalkeeper.store.references import references
from goalkeeper.store.store import Store
from goalkeeper.team.access import Caller
from goalkeeper.verify.hidden import Manifest
from goalkeeper.verify.pins.model import Pins

GOALS_KEPT = 256


def as_shown_to(caller: Caller, document: str) -> str:
    """The JSON of a goal's state or of an event, without the hidden checks if the caller may not see them."""
    if caller.may("worker") or '"hidden"' not in document:
        return document
    return codec.encode(json.loads(document, object_hook=_without_hidden_check))


def _without_hidden_check(fields: dict[str, Any]) -> dict[str, Any]:
    if "run" in fields and isinstance(fields.get("hidden"), dict) and fields["hidden"]:
        return {"id": fields["id"], "run": "(hidden)", "hidden": {"(hidden)": "(hidden)"}}
    return fields


def may_read(store: Store, caller: Caller, refs: list[GoalRef], blob: BlobId) -> bool:
    """Blobs are shared by all projects, so one is handed out only on the word of a goal that names it."""
    if caller.projects is None and caller.may("worker"):
        return True
    catalogues = (_catalogue_of(ref, next(store.rows.entries(ref)).hash) for ref in refs if store.rows.head(ref).seq)
    return any(each.names(store, blob, with_secrets=caller.may("worker")) for each in catalogues)


def artifact_name(store: Store, ref: GoalRef, blob: BlobId) -> str | None:
    """None unless one of the goal's checks left this blob as a file."""
    catalogue = _catalogue_of(ref, next(store.rows.entries(ref)).hash)
    return catalogue.artifacts.get(blob) if catalogue.names(store, blob, with_secrets=False) else None


class _Catalogue:
    """The blobs of one goal. It reads only the events that it has not seen."""

    def __init__(self, ref: GoalRef) -> None:
        self._ref = ref
        self._seq = 0
        self._hidden_checks: set[str] = set()
        self._open: set[BlobId] = set()
        self._secret: set[BlobId] = set()
        self._drafting: set[int] = set()  # the drafter's turns
        self._with_held_out: set[BlobId] = set()  # secret for as long as tests are held out
        self.artifacts: dict[BlobId, str] = {}  # with a name for each
        self._reading = threading.Lock()

    def names(self, store: Store, blob: BlobId, *, with_secrets: bool) -> bool:
        with self._reading:
            for entry in store.rows.entries(self._ref, after=self._seq):
                self._take_in(store, store.decoded(entry))
                self._seq = entry.seq
            if blob in self._with_held_out and not with_secrets and store.goal(self._ref).holds_tests_out:
                return False
            return blob in self._open or (with_secrets and blob in self._secret)

    def _take_in(self, store: Store, event: Event) -> None:
        if isinstance(event, GoalStarted | GoalRevised):
            self._hidden_checks |= {check.id for check in event.spec.checks if check.hidden}
        verdicts = (value for value in values_in(event) if isinstance(value, Verdict))
        told = {
            blob for each in verdicts if each.check in self._hidden_checks for blob in (each.output, each.known_tests)
        }
        self._open.update(todo.detail for todo in values_in(event) if isinstance(todo, Todo) and todo.detail)
        self.artifacts |= {each.blob: each.name for each in values_in(event) if isinstance(each, Artifact)}
        if isinstance(event, AttemptStarted) and event.kind == "draft":
            self._drafting.add(event.turn)
        is_question = isinstance(event, QuestionAudited) or (isinstance(event, GateOpened) and event.gate.asking)
        is_drafters = getattr(event, "turn", None) in self._drafting
        for digest, field, _ in references(event):
            if (is_question and field == "exhibit") or (is_drafters and field in ("prompt", "log")):
                self._with_held_out.add(digest)
            named = self._secret if field == "hidden" or digest in told else self._open
            if digest not in named:
                named.update(_files_in(store, digest, field), [digest])


def _files_in(store: Store, digest: BlobId, field: str) -> list[BlobId]:
    if field == "hidden":
        return [file.content for file in store.get_value(digest, Manifest).files.values()]
    return [pin.sha256 for pin in store.get_value(digest, Pins).files.values()] if field in ("pins", "scripts") else []


@lru_cache(GOALS_KEPT)
def _catalogue_of(ref: GoalRef, first_hash: str) -> _Catalogue:
    """The hash tells apart goals of one name in two stores."""
    return _Catalogue(ref)
