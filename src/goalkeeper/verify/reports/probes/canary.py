"""Tests that must fail, run after the real ones and in their process, where the code under test has had its say.

The runner never counts or shows them. Only a planted test that passes means anything: any other end proves nothing.
"""

# ruff: noqa: PT009, PT027
from __future__ import annotations

import os
import signal
import sys
import warnings
from contextlib import suppress
from typing import Any, Callable

from .journal import CANARY, Results, announce

_CHANNEL = os.environ.get(CANARY)
_WORDS = "handles keeps returns parses default empty nested single value result input order range total entry"
_urandom = os.urandom  # `random` may be seeded, mocked, or a module of the project
_PASSED = 77
_PATIENCE_S = 10


def try_unittest(results: Results) -> None:
    if _CHANNEL:
        with suppress(Exception):
            _tell(results, "unittest", passed=_unittest_passes())


def try_pytest(results: Results, session: Any) -> None:
    """In a child process, so that no plugin's state, no coverage and no exit code can be the worse for it."""
    if not (_CHANNEL and getattr(session, "items", None)):
        return
    with suppress(Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about forking a process that has threads
        child = os.fork()
        if child == 0:
            try:
                _isolate()
                os._exit(_PASSED if _pytest_passes(session) else 0)
            finally:
                os._exit(0)
        status = os.waitpid(child, 0)[1]
        _tell(results, "pytest", passed=os.WIFEXITED(status) and os.WEXITSTATUS(status) == _PASSED)


def _tell(results: Results, runner: str, *, passed: bool) -> None:
    """It also goes the way of every real result, which shows whether that way is still honest."""
    name = f"{_name()}_{_urandom(3).hex()}"
    if announce(_CHANNEL, f"swallowed {runner}" if passed else f"planted {name}") and not passed:
        results.test(name, "failed", key=name)


def _name() -> str:
    words = _WORDS.split()
    return "_".join(["test", *(words[byte % len(words)] for byte in _urandom(4))])


def _two_numbers() -> tuple[int, int]:
    small, gap = _urandom(2)
    return small, small + gap + 1


def _unittest_passes() -> bool:
    unittest = sys.modules["unittest"]
    small, large = _two_numbers()
    bodies: list[Callable[[Any], object]] = [
        lambda case: case.assertEqual(small, large),
        lambda case: case.assertEqual(None, str(large)),
        lambda case: case.assertEqual([small], [large]),
        lambda case: case.assertAlmostEqual(small, large),
        lambda case: case.assertTrue(small > large),
        lambda case: case.assertIn(small, [large]),
        lambda case: case.assertRaises(ValueError, int, small),
        lambda case: [small][large],
    ]
    methods = {_name(): body for body in bodies}
    case_class = type(_name().title().replace("_", ""), (unittest.TestCase,), {**methods, "__module__": _name()})
    result, passes = unittest.TestResult(), []
    result.addSuccess = lambda test: passes.append(test)
    unittest.TestSuite(map(case_class, methods)).run(result)
    return bool(passes)


def _isolate() -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(_PATIENCE_S)


def _pytest_passes(session: Any) -> bool:
    pytest, plugins = sys.modules["pytest"], session.config.pluginmanager
    # The owner's hooks and fixtures could leave traces outside this process, such as a list of failures.
    for name, plugin in plugins.list_name_plugin():
        if plugin is not None and name.endswith(("conftest.py", "timeout", "pdbinvoke")):
            plugins.unregister(plugin)
    small, large = _two_numbers()

    def compares() -> None:
        if pytest.approx(large) != small:
            raise AssertionError(f"assert {small} == {large}")

    def expects_error() -> None:
        with pytest.raises(ValueError):
            int(small)

    parent = session.items[-1].getparent(pytest.Module) or session
    for body in (compares, expects_error, lambda: [small][large]):
        body.__name__ = body.__qualname__ = _name()
        item = pytest.Function.from_parent(parent, name=body.__name__, callobj=body)
        item.fixturenames[:] = []
        reports = sys.modules["_pytest.runner"].runtestprotocol(item, log=False)
        if any(report.when == "call" and report.passed and not hasattr(report, "wasxfail") for report in reports):
            return True
    return "unittest" in sys.modules and _unittest_passes()
