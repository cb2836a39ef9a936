"""What can go from the store, and what must stay. Events never go, so the chain stays whole.

What stays is found by its shape in the stored text, so that a field added later cannot be overlooked.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from goalkeeper.kernel.upkeep.commands import is_at_rest
from goalkeeper.kernel.upkeep.events import Pruned
from goalkeeper.store.records import GoalRef
from goalkeeper.store.references import references
from goalkeeper.store.store import Store

_BLOB_ID = re.compile(r'"([0-9a-f]{64})"')
_GIT_ID = re.compile(r'"([0-9a-f]{40})"')
_STAGED = re.compile(r'"staged":"([0-9a-f]{40})"')


class Idle(NamedTuple):
    ref: GoalRef
    since: datetime
    is_marked: bool  # its log says so already


class Roots(NamedTuple):
    objects: set[str]
    listings: set[str]  # of staged files, which name further objects


def idle_goals(store: Store, before: datetime, seal: bool) -> Iterator[Idle]:
    """The finished goals in which nothing but pruning has happened since then."""
    for ref, head, _, at in store.rows.standings():
        goal = store.goal(ref)
        if is_at_rest(goal):
            last = next(store.rows.entries(ref, after=head.seq - 1))
            pruned = goal.pruned if last.type == Pruned.type else None
            since = pruned.idle_since if pruned else datetime.fromisoformat(at)
            if since <= before:
                yield Idle(ref, since, pruned is not None and pruned.sealed >= seal)


def spare_blobs(store: Store, idle: Collection[GoalRef]) -> set[str]:
    """Blobs are shared by content, so one is spare only if nothing else in the whole store names it."""
    spare: set[str] = set()
    needed: set[str] = set()
    lists: set[str] = set()
    for ref, *_ in store.rows.standings():
        needed.update(_BLOB_ID.findall("".join(store.rows.state(ref))))
        for entry in store.rows.entries(ref):
            if named := _BLOB_ID.findall(entry.body):
                for each in references(store.decoded(entry)):
                    if each.lists_files:
                        lists.add(each.digest)
                    elif each.is_prunable and ref in idle:
                        spare.add(each.digest)
                        named.remove(each.digest)
                needed.update(named)
    for digest in lists:
        needed.update(_BLOB_ID.findall(store.get_text(digest)))
    return spare - needed


def checkpoint_roots(store: Store, refs: Iterable[GoalRef], sealed: Collection[GoalRef]) -> Roots:
    """The git objects that these goals need. A sealed one needs only its start, its end and its pins."""
    roots = Roots(set(), set())
    for ref in refs:
        for text in _texts_with_trees(store, ref, ref in sealed):
            roots.objects.update(_GIT_ID.findall(text))
            roots.listings.update(_STAGED.findall(text))
    return roots


def _texts_with_trees(store: Store, ref: GoalRef, sealed: bool) -> Iterator[str]:
    yield from store.rows.state(ref)
    named = [references(store.goal(ref))]
    if not sealed:
        for entry in store.rows.entries(ref):
            yield entry.body
            if _BLOB_ID.search(entry.body):
                named.append(references(store.decoded(entry)))
    yield from map(store.get_text, {each.digest for group in named for each in group if each.lists_files})
