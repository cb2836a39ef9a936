"""Pinning a check's files into the store, and holding git trees to those pins. `pins/` has the rules."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from itertools import islice

from goalkeeper.kernel.acceptance.drafts import AcceptanceDraft
from goalkeeper.kernel.base import BlobId
from goalkeeper.kernel.goal import Goal
from goalkeeper.kernel.spec import CheckSpec, GoalSpec
from goalkeeper.kernel.words import listed
from goalkeeper.store.store import Store
from goalkeeper.verify.pins import enforce, scripts
from goalkeeper.verify.pins.additions import notes_on_additions
from goalkeeper.verify.pins.choose import choose
from goalkeeper.verify.pins.model import Pin, Pins, pins_for
from goalkeeper.verify.syntax.pairing import Difference
from goalkeeper.workspace.checkpoints import Checkpoints, Entry, File

FILES_PER_COMMIT = 200


class GitTree:
    """A checkpoint's tree, in the form that `pins/` reads."""

    def __init__(self, checkpoints: Checkpoints, tree: str) -> None:
        self._checkpoints = checkpoints
        self._tree = tree

    def entries(self) -> Mapping[str, Entry]:
        return self._checkpoints.files(self._tree)

    def read(self, paths: Iterable[str]) -> dict[str, bytes]:
        entries = self.entries()
        oids = {path: entries[path].oid for path in paths}
        contents = self._checkpoints.read(oids.values())
        return {path: contents[oid] for path, oid in oids.items()}


class Pinning:
    def __init__(self, store: Store, checkpoints: Checkpoints) -> None:
        self.store = store
        self.checkpoints = checkpoints
        self.load = lru_cache(maxsize=16)(lambda blob: store.get_value(blob, Pins))

    def pin(self, goal: GoalSpec, check: CheckSpec, tree: str) -> BlobId:
        """Choose the check's files and copy them into the store."""
        files = self._files(tree)
        pins = choose(
            files,
            command=check.run,
            protect=check.protect,
            scope=goal.scope,
            writes_tests=bool(check.writes_tests),
            setup=check.setup,
        )
        return self._save(pins, files)

    def pin_files(self, tree: str, paths: Iterable[str]) -> BlobId:
        """Pin exactly these files, whole."""
        files = self._files(tree)
        return self._save(Pins(pins_for(files, paths)), files)

    def pin_scripts(self, commands: Iterable[str], tree: str) -> dict[str, BlobId]:
        """Pin the scripts of each command that runs outside the wall: probes, actions and readbacks."""
        files = self._files(tree)
        return {command: self._save(scripts.pin_scripts(files, command), files) for command in commands}

    def tampering(self, all_pins: Iterable[BlobId], tree: str) -> dict[str, File | None]:
        """Give the edits that would undo every change to such scripts."""
        files = self._files(tree)
        edits = (enforce.overlay(self.load(pins), files, self.store.get) for pins in all_pins)
        return {path: file for each in edits for path, file in each.items()}

    def _save(self, pins: Pins, files: GitTree) -> BlobId:
        paths = iter(pins.files)
        while batch := list(islice(paths, FILES_PER_COMMIT)):
            contents = files.read(batch)
            with self.store.rows.transaction(write=True):
                for content in contents.values():
                    self.store.put(content)
        return self.store.put_value(pins)

    def overlay(self, pins: BlobId | Pins, tree: str) -> dict[str, File | None]:
        """Give the edits that turn `tree` into the one that is judged."""
        return enforce.overlay(self._loaded(pins), self._files(tree), self.store.get)

    def as_pinned(self, pins: BlobId | Pins, tree: str) -> str:
        return self.checkpoints.edit(tree, self.overlay(pins, tree))

    def alterations(self, pins: BlobId | Pins, tree: str) -> list[Difference]:
        return enforce.alterations(self._loaded(pins), self._files(tree), self.store.get)

    def altered(self, goal: Goal, tree: str) -> set[str]:
        """Give the pinned files in which the tree has more than formatting, moves and additions."""
        return {each.path for pins in self._all(goal) for each in self.alterations(pins, tree)}

    def put_back(self, pins: Pins, paths: Iterable[str], earlier: str, tree: str) -> str:
        """Give `tree` with these pinned files as they were in `earlier`."""
        return self.checkpoints.edit(tree, enforce.put_back(pins, paths, self._files(earlier), self._files(tree)))

    def covered(self, goal: Goal, tree: str, paths: Collection[str]) -> set[str]:
        """Give those of the paths that some check does not see as they are in `tree`."""
        return {path for check in goal.checks.values() for path in self.overlay(check.pins, tree) if path in paths}

    def draft_files(self, draft: AcceptanceDraft) -> dict[str, Pin]:
        """Give the files of a draft that the executor may see."""
        files = self.load(draft.pins).files if draft.pins and draft.requirements else {}
        return {path: pin for path, pin in files.items() if path not in draft.removed}

    def all_draft_paths(self, draft: AcceptanceDraft) -> set[str]:
        return {*(self.load(draft.pins).files if draft.pins else ()), *draft.removed}

    def draft_leftovers(self, goal: Goal, draft: AcceptanceDraft) -> set[str]:
        """Give the files that were written for a draft and have to leave the workspace."""
        is_moot = not draft.requirements or (goal.todos[draft.todo].state == "dropped" and draft.passed_in is None)
        return self.all_draft_paths(draft) if is_moot else set(draft.removed)

    def remarks(self, goal: Goal) -> list[str]:
        """Give the sentences that tell the owner, at the end, what the checks ran with or without."""
        tree = goal.work.checkpoint.tree
        sentences = notes_on_additions(self._all(goal), self._files(tree), self.store.get)
        freed = {path for pins in self._all(goal) for path in pins.freed}
        if changed := sorted(freed.intersection(self.checkpoints.changes(goal.work.start.tree, tree) if freed else ())):
            sentences.insert(
                0, f"Read {listed(changed)}: the check ran with the agent's version, which was not pinned."
            )
        if goal.evidence.ignored_changed and not goal.branch:
            sentences.append(
                f"The checks ran with changes to {listed(goal.evidence.ignored_changed)}, which no diff shows."
            )
        return sentences

    def _loaded(self, pins: BlobId | Pins) -> Pins:
        return pins if isinstance(pins, Pins) else self.load(pins)

    def _all(self, goal: Goal) -> list[Pins]:
        return [self.load(check.pins) for check in goal.checks.values()]

    def _files(self, tree: str) -> GitTree:
        return GitTree(self.checkpoints, tree)
