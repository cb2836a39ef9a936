"""Landing a turn's work in the owner's checkout, three-way. Every step is safe to repeat after a kill."""

from goalkeeper.errors import StoreError
from goalkeeper.kernel.workspace.checkpoint import Checkpoint
from goalkeeper.workspace import history, staging
from goalkeeper.workspace.checkpoints import Checkpoints
from goalkeeper.workspace.git import disk_errors
from goalkeeper.workspace.merge import carry
from goalkeeper.workspace.objects import Objects
from goalkeeper.workspace.repository import Repository

TRIES = 3  # the owner may be committing at this very moment


@disk_errors()
def land_files(checkout: Checkpoints, before: str, after: str) -> list[str]:
    """Returns the files in which the owner has changed the same lines. Those stay as the owner has them."""
    if before == after or not (left := checkout.apply(before, after)):
        return []
    files = checkout.files(after)
    rest = checkout.edit(before, {path: files.get(path) for path in left})
    live = checkout.with_live_files(before, left)
    merged, conflicts = carry(checkout.objects, live, before, rest)
    return sorted({*conflicts, *checkout.apply(live, merged)})


@disk_errors()
def land_commits(store: Objects, repository: Repository, before: str | None, after: str | None) -> None:
    """Put the commits from `before` to `after` on top of HEAD, wherever the owner has moved it meanwhile."""
    for tries_left in reversed(range(TRIES if after != before else 0)):
        try:
            return _land_commits(store, repository, before, after)
        except StoreError:
            if not tries_left:
                raise
    return None


def _land_commits(store: Objects, repository: Repository, before: str | None, after: str | None) -> None:
    head = repository.head()
    target = after if head == before else _on_top_of(repository, head, before, after)
    if target and target != head:
        now = Checkpoint("", head, staged=staging.record(store, repository, repository.staged(head)))
        if changes := repository.objects.changes(*history.index_after(store, repository, now, target)):
            repository.stage(changes)
        repository.advance_head(head, target)


def _on_top_of(repository: Repository, head: str | None, before: str | None, after: str | None) -> str | None:
    steps, tree = history.steps_of(repository, after, [before, head]), repository.tree_of(head)
    if not steps or carry(repository.objects, tree, steps[0].before, steps[-1].after)[0] == tree:
        return head  # they have landed already
    tip = history.replayed(repository, steps, head)
    return tip and history.signed(repository, head, tip)
