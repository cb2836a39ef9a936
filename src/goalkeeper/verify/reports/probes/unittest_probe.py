"""Listen to the outermost unittest suite, whichever runner calls it."""

from __future__ import annotations

import atexit
import functools
import os
import sys
import unittest
from contextlib import contextmanager
from typing import Any, Iterator

from . import canary, skips
from .journal import Journal
from .selection import Files, wanted

NO_TESTS_RAN = 5  # the exit code since Python 3.12

# Claimed before the tests are imported, so that an exit during an import leaves a run that never finished.
_awaiting_suite: list[Journal] = []
_module_skips: dict[str, str] = {}  # where each module's skip was raised, long before the suite reports it


def attach(module: Any) -> None:
    skips.remember_skips(module.SkipTest)
    run_program, run_suite = module.TestProgram.__init__, module.BaseTestSuite.__call__
    skip_module = module.loader._make_skipped_test

    @functools.wraps(run_program)
    def watched_program(program: Any, *args: Any, **kwargs: Any) -> None:
        with _loading(program):
            run_program(program, *args, **kwargs)

    @functools.wraps(run_suite)
    def watched_suite(suite: Any, *args: Any, **kwargs: Any) -> Any:
        journal = _awaiting_suite.pop() if _awaiting_suite else Journal.claim("unittest")
        if not journal:
            return run_suite(suite, *args, **kwargs)
        _narrow(suite)
        with Listener(journal, suite).listening_to(args[0] if args else kwargs["result"]):
            return run_suite(suite, *args, **kwargs)

    def watched_module_skip(name: str, error: BaseException, *args: Any) -> Any:
        _module_skips[name] = skips.origin(error)
        return skip_module(name, error, *args)

    module.loader._make_skipped_test = watched_module_skip
    module.TestProgram.__init__ = watched_program
    module.BaseTestSuite.__call__ = watched_suite


def expect_run(script: str) -> None:
    """For `python test_x.py`, which imports the code under test before it calls `unittest.main()`."""

    def note_crash() -> None:
        if hasattr(sys, "last_value"):
            _failed_to_load([script])

    _await_suite()
    atexit.register(note_crash)


def _await_suite() -> None:
    journal = Journal.claim("unittest")
    if journal:
        _awaiting_suite.append(journal)


@contextmanager
def _loading(program: Any) -> Iterator[None]:
    _await_suite()
    is_narrowed = bool(_awaiting_suite and wanted("files"))
    try:
        yield
    except SystemExit as ending:
        if is_narrowed and ending.code == NO_TESTS_RAN:  # the tests may belong to another part of the command
            ending.code = 0
        raise
    except Exception:
        _failed_to_load([_find_module(name) for name in getattr(program, "testNames", None) or []])
        raise
    finally:
        if _awaiting_suite:
            _awaiting_suite.pop().release()


def _failed_to_load(files: list[str]) -> None:
    for journal in _awaiting_suite:
        for file in files:
            journal.unloaded("failed", file=file)
        journal.end(exhaustive=False)


def _narrow(suite: Any) -> None:
    """Every module has been imported by now, since a test is reported under the file that defines its class."""
    names_by_file = wanted("files")
    if not names_by_file:
        return
    files, unwanted, located = Files(names_by_file), set(), []
    for test in _flatten(suite):
        if type(test).__name__ in ("_FailedTest", "ModuleSkipped"):
            file = _find_module(test._testMethodName)
            if os.path.isfile(file) and not files.leads_to_one(file):
                unwanted.add(id(test))
        elif "file" in _place(test):
            located.append((id(test), _place(test)))
    chosen = files.choose([(place["file"], place["name"]) for _, place in located])
    unwanted.update(identity for (identity, _), is_chosen in zip(located, chosen) if not is_chosen)
    suites = [suite]
    for each in suites:
        if isinstance(getattr(each, "_tests", None), list):
            each._tests[:] = [member for member in each._tests if id(member) not in unwanted]
            suites.extend(member for member in each._tests if isinstance(member, unittest.BaseTestSuite))


class Listener:
    def __init__(self, journal: Journal, suite: Any) -> None:
        self._journal = journal
        # Plain values only: a suite lets go of each test once it has run, and big suites count on that.
        self._tests = {id(test): (str(key), _scopes(test), _place(test)) for key, test in enumerate(_flatten(suite))}
        self._named: set[int] = set()

    @contextmanager
    def listening_to(self, result: Any) -> Iterator[None]:
        listeners = {
            "startTest": self._on_start,
            "addSuccess": lambda test, *_: self._record(test, "passed"),
            "addFailure": lambda test, *_: self._record(test, "failed"),
            "addError": lambda test, *_: self._record(test, "failed"),
            "addUnexpectedSuccess": lambda test, *_: self._record(test, "failed"),
            "addExpectedFailure": lambda test, *_: self._record(test, "skipped"),
            "addSkip": self._on_skip,
            "addSubTest": lambda test, _, error: self._record(test, "failed") if error else None,
        }
        originals = {name: getattr(result, name) for name in listeners if hasattr(result, name)}
        for name, original in originals.items():
            setattr(result, name, _both(listeners[name], original))
        try:
            yield
            canary.try_unittest(self._journal)
            self._journal.end(exhaustive=self._named >= set(self._tests))
        finally:
            for name, original in originals.items():
                setattr(result, name, original)
            self._journal.release()

    def _on_start(self, test: Any) -> None:
        if id(test) in self._tests:
            self._journal.begin(**self._tests[id(test)][2])

    def _on_skip(self, test: Any, reason: str) -> None:
        raised_in = skips.origin_of_reason(reason)
        if type(test).__name__ == "_SubTest":
            self._record(test.test_case, "passed", raised_in)
        else:
            self._record(test, "skipped", raised_in)

    def _record(self, test: Any, status: str, raised_in: str = "") -> None:
        kind = type(test).__name__
        if kind == "_SubTest":
            self._record(test.test_case, status)
        elif kind in ("_FailedTest", "ModuleSkipped"):
            self._named.add(id(test))
            module = test._testMethodName
            self._journal.unloaded(status, file=_find_module(module), raised_in=_module_skips.get(module, ""))
        elif kind == "_ErrorHolder":  # described as "setUpClass (module.Class)" or "tearDownModule (module)"
            scope = test.description.partition(" (")[2][:-1]
            for identity, (key, scopes, place) in self._tests.items():
                if scope in scopes:
                    self._named.add(identity)
                    self._journal.test(status=status, key=key, raised_in=raised_in, **place)
        else:
            self._named.add(id(test))
            key, _, place = self._tests.get(id(test)) or ("", (), _place(test))
            self._journal.test(status=status, key=key, raised_in=raised_in, **place)


def _both(listener: Any, method: Any) -> Any:
    def call(*args: Any, **kwargs: Any) -> Any:
        listener(*args, *kwargs.values())
        return method(*args, **kwargs)

    return call


def _flatten(test: Any) -> Iterator[Any]:
    if not isinstance(test, unittest.BaseTestSuite):
        yield test
    elif isinstance(getattr(test, "_tests", None), list):  # a lazy suite can be read only once
        for member in test._tests:
            yield from _flatten(member)


def _scopes(test: Any) -> tuple[str, str]:
    module = type(test).__module__
    return module, f"{module}.{type(test).__qualname__}"


def _place(test: Any) -> dict[str, str]:
    module, scope = _scopes(test)
    test_id = test.id() if hasattr(test, "id") else scope
    file = getattr(sys.modules.get(module), "__file__", None)
    if not file or not test_id.startswith(scope + "."):  # a doctest, for one
        return {"name": test_id}
    return {"file": file, "name": f"{type(test).__qualname__}::{test_id[len(scope) + 1 :]}"}


def _find_module(name: str) -> str:
    """The file of a module that did not import, or failing that its name."""
    stem = name.replace(".", os.sep)
    endings = (".py", os.sep + "__init__.py")
    files = (os.path.abspath(os.path.join(folder, stem + ending)) for folder in sys.path for ending in endings)
    return next(filter(os.path.isfile, files), name)
