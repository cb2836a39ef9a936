"""A pytest plugin. It is registered directly, since naming it in an option would fail where it cannot be imported."""

from __future__ import annotations

import os
from typing import Any, Generator

from . import canary, skips
from .journal import Journal, Results


def attach(config_module: Any) -> None:
    manager_class = config_module.PytestPluginManager
    create = manager_class.__init__

    def create_with_probe(manager: Any, *args: Any, **kwargs: Any) -> None:
        create(manager, *args, **kwargs)
        manager.register(Probe(), "goalkeeper")

    manager_class.__init__ = create_with_probe


def wrapper(hook: Any) -> Any:
    """`pytest.hookimpl`, which cannot be imported while pytest itself is being imported."""
    hook.pytest_impl = {"hookwrapper": True, "tryfirst": True}
    return hook


class Probe:
    """In an xdist worker it only adds `raised_in` to the reports, which carry it to the main process."""

    def __init__(self) -> None:
        self._results = Results()
        self._root = ""
        self._named: set[str] = set()
        self._cut_off = False
        self._stopped = False

    @wrapper
    def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None, Any, None]:
        journal = Journal.claim("pytest")
        if journal:
            self._results = journal
            early_config.add_cleanup(journal.release)
        outcome = yield
        if outcome.excinfo and isinstance(outcome.excinfo[1], Exception):
            conftest = getattr(outcome.excinfo[1], "path", None)
            if conftest:
                self._results.unloaded("failed", file=str(conftest))
                self._results.end(exhaustive=False)

    @wrapper
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        self._root = str(getattr(config, "rootpath", None) or config.rootdir)
        outcome = yield
        if outcome.excinfo and outcome.excinfo[0].__name__ == "UsageError":
            self._results.end(exhaustive=False)
        elif not outcome.excinfo and not self._cut_off:
            self._results.end(exhaustive=not self._stopped)

    @wrapper
    def pytest_make_collect_report(self) -> Generator[None, Any, None]:
        outcome = yield
        if not outcome.excinfo:
            report = outcome.get_result()
            _note_origin(report, getattr(getattr(report, "call", None), "excinfo", None))

    @wrapper
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        outcome = yield
        if not outcome.excinfo:
            _note_origin(outcome.get_result(), call.excinfo)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._results.unloaded(report.outcome, **self._place(report))

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._named.add(report.nodeid)
        is_subtest = hasattr(report, "context")
        if report.failed:
            status = "failed"
        elif report.skipped:
            status = "passed" if is_subtest else "skipped"
        elif report.passed and report.when == "call" and not is_subtest:
            status = "passed"
        else:
            return
        self._results.test(status=status, key=report.nodeid, **self._place(report))

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        # pytest raises Interrupted to stop at a failure. Anything else is `pytest.exit()` or a signal.
        self._stopped = True
        self._cut_off = self._cut_off or excinfo.type.__name__ != "Interrupted"

    def pytest_internalerror(self) -> None:
        self._cut_off = True

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        if isinstance(self._results, Journal) or hasattr(session.config, "workerinput"):
            canary.try_pytest(self._results, session)
        usage_error = exitstatus == 4
        left_out = session.testscollected > len(self._named) and not session.config.option.collectonly
        self._stopped = bool(self._stopped or usage_error or left_out or session.shouldfail)

    def _place(self, report: Any) -> dict[str, str]:
        file, _, name = report.nodeid.partition("::")
        return {"file": self._root + os.sep + file, "name": name, "raised_in": getattr(report, "raised_in", "")}


def _note_origin(report: Any, excinfo: Any) -> None:
    if not (report.skipped and excinfo):
        return
    error = excinfo.value
    if excinfo.type.__name__ in ("Skipped", "XFailed"):
        report.raised_in = skips.origin_of_reason(str(error)) or skips.origin(error)
    elif not hasattr(report, "wasxfail"):  # a test marked xfail may fail anywhere
        report.raised_in = skips.origin(error)
