"""A pytest plugin. It is registered directly, since naming it in an option would fail where it cannot be imported."""

from __future__ import annotations

import os
import sys
from typing import Any, Generator

from . import canary, skips
from .journal import Journal, Results
from .selection import Files, wanted

NO_TESTS_COLLECTED = 5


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

    def pytest_configure(self, config: Any) -> None:
        if isinstance(self._results, Journal) or getattr(config, "workerinput", {}).get("goalkeeper"):
            # Or one file that cannot be imported would hide the results of all the others. The run still fails.
            config.option.continue_on_collection_errors = True
            files = wanted("files")
            if files:
                is_recent = hasattr(sys.modules["pytest"], "version_tuple")
                config.pluginmanager.register((Narrowing if is_recent else NarrowingBefore7)(Files(files)))
                for options in (config.option, config.known_args_namespace):
                    options.cov_fail_under = 0  # a few tests cover little

    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["goalkeeper"] = isinstance(self._results, Journal)

    pytest_configure_node.pytest_impl = {"optionalhook": True}  # type: ignore[attr-defined]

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

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        file, _, name = nodeid.partition("::")
        self._results.begin(name, file=self._root + os.sep + file)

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


class Narrowing:
    """Leaves out the tests that were not asked for, and does not import their files."""

    def __init__(self, files: Files) -> None:
        self._files = files

    def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
        return None if self._files.leads_to_one(str(collection_path)) else True

    @wrapper
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        yield
        places = [(getattr(item, "path", None) or item.fspath, item.nodeid.partition("::")[2]) for item in items]
        chosen = self._files.choose([(str(file), name) for file, name in places])
        items[:] = [item for item, is_chosen in zip(items, chosen) if is_chosen]

    def pytest_sessionfinish(self, session: Any) -> None:
        if session.exitstatus == NO_TESTS_COLLECTED:  # the tests may belong to another part of the command
            session.exitstatus = 0


class NarrowingBefore7(Narrowing):
    def pytest_ignore_collect(self, path: Any) -> bool | None:
        return super().pytest_ignore_collect(path)


def _note_origin(report: Any, excinfo: Any) -> None:
    if not (report.skipped and excinfo):
        return
    error = excinfo.value
    if excinfo.type.__name__ in ("Skipped", "XFailed"):
        report.raised_in = skips.origin_of_reason(str(error)) or skips.origin(error)
    elif not hasattr(report, "wasxfail"):  # a test marked xfail may fail anywhere
        report.raised_in = skips.origin(error)
