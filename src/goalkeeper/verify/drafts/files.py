"""A draft's files, and which tests of a run a name in the draft stands for."""

import posixpath
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from hashlib import sha256

from goalkeeper.kernel.acceptance.drafts import AcceptanceDraft, DraftedRequirement
from goalkeeper.kernel.acceptance.known_tests import CheckRun
from goalkeeper.kernel.acceptance.report import TestStatus
from goalkeeper.kernel.base import BlobId
from goalkeeper.verify.check import Verifier
from goalkeeper.verify.hidden import HiddenFile, Manifest
from goalkeeper.verify.syntax.outline import Test, tests_in
from goalkeeper.workspace.checkpoints import File


class DraftFiles:
    def __init__(self, files: Mapping[str, File], held_out: Collection[str] = ()) -> None:
        self.all = dict(files)
        self.held_out = {path: file for path, file in files.items() if path in held_out}
        self.visible = {path: file for path, file in files.items() if path not in held_out}

    @classmethod
    def of(cls, verifier: Verifier, draft: AcceptanceDraft | None) -> "DraftFiles":
        if draft is None:
            return cls({})
        store = verifier.store
        files = {
            path: File(pin.mode, store.get(pin.sha256)) for path, pin in verifier.pinning.draft_files(draft).items()
        }
        kept = store.get_value(draft.hidden, Manifest).files if draft.hidden and draft.requirements else {}
        unseen = {
            path: File(each.mode, store.get(each.content)) for path, each in kept.items() if path not in draft.removed
        }
        return cls(files | unseen, unseen)

    def keep(self, verifier: Verifier, base: str) -> tuple[BlobId, BlobId | None]:
        """Put the files in the store. Returns the pins of the visible ones, and the manifest of the held-out ones."""
        store = verifier.store
        pins = verifier.pinning.pin_files(verifier.checkpoints.edit(base, self.visible), self.visible)
        unseen = {path: HiddenFile(store.put(file.content), file.mode) for path, file in self.held_out.items()}
        return pins, store.put_value(Manifest(tuple(unseen), unseen)) if unseen else None

    def digest(self, todo: str, requirement: DraftedRequirement, requirements: Iterable[DraftedRequirement]) -> str:
        """Hash a requirement with its tests.

        A file that no requirement names is a helper or data, so it counts for all.
        """
        others = {path for each in requirements for path in each.files} - set(requirement.files)
        digest = sha256(repr((todo, requirement.id, requirement.text)).encode())
        digest.update(repr(sorted({*requirement.tests, *requirement.held_out, *requirement.guards})).encode())
        for path in sorted(self.all.keys() - others):
            digest.update(repr((path, self.all[path])).encode())
        return digest.hexdigest()[:24]

    def paths_of(self, *names: str) -> list[str]:
        """Give the drafted files that hold these tests. A test that the project already had is in none."""
        paths = (path for name in names for path in [_path_in(name)] + [test.path for test in self._tests_named(name)])
        return sorted(self.all.keys() & set(paths))

    def is_only_compiled(self, name: str) -> bool:
        """Say whether `go test` would run nothing in this file, as with benchmarks. Such a file is a helper."""
        tests = self._tests_named(name) if name.endswith("_test.go") else []
        silent = (test for test in tests if "output:" not in test.text.lower() or test.name.startswith("Benchmark"))
        return 0 < len(tests) == sum(test.name.startswith(("Benchmark", "Example")) for test in silent)

    def selection(self, names: Iterable[str]) -> list[str]:
        """Give the files or tests that have to be run to get results for these names."""
        return sorted({each for name in names for each in self.paths_of(name) or [name]})

    def results(self, name: str, run: CheckRun, old_tests: Collection[str]) -> dict[str, TestStatus]:
        """Give the results that a name stands for. A file that cannot be outlined stands for every test that is new."""
        if name in run.tests:
            return {name: run.tests[name]}
        tests, prefixes = self._tests_named(name), (f"{name}::", f"{name}[", f"{name}/", f"{name} > ")
        found = [each for each in run.tests if each.startswith(prefixes) or any(t.is_reported_as(each) for t in tests)]
        if not found and not tests and name in self.all:
            found = [each for each in run.tests if each not in old_tests]
        return {each: run.tests[each] for each in found}

    def _tests_named(self, name: str) -> list[Test]:
        if name in self.all:
            return self._tests[name]
        path = _path_in(name)
        tests = self._tests[path] if path in self.all else [test for each in self._tests.values() for test in each]
        exact = [test for test in tests if test.is_reported_as(name)]
        if exact or ("/" in path and "." in posixpath.basename(path) and path not in self.all):
            return exact
        return [test for test in tests if name == test.name or name.endswith((f".{test.name}", f"::{test.name}"))]

    @cached_property
    def _tests(self) -> dict[str, list[Test]]:
        return {path: tests_in(path, file.content) for path, file in self.all.items()}


def all_pass(results: Mapping[str, TestStatus]) -> bool:
    """Say whether these results pass. A test may skip itself, as long as another has run."""
    statuses = set(results.values())
    return "passed" in statuses and statuses <= {"passed", "skipped"}


def _path_in(name: str) -> str:
    return name.partition("::")[0]
