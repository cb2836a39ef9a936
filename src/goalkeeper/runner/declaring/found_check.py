"""Choosing a goal's check from the commands that its project suggests, by trying them."""

import os
from collections.abc import Callable

from msgspec.structs import replace

from goalkeeper.kernel.acceptance.known_tests import CheckRun
from goalkeeper.kernel.spec import CheckSpec, GoalSpec
from goalkeeper.runner.observer import Observer
from goalkeeper.runner.session import Session
from goalkeeper.verify.command import Execution
from goalkeeper.verify.finding.commands import commands_for_tests
from goalkeeper.verify.finding.folder import Folder


def choose(
    spec: GoalSpec, sought: CheckSpec, folder: Folder, run: Callable[[CheckSpec], Execution], observer: Observer
) -> tuple[CheckSpec, CheckRun] | None:
    """The first command under which anything passes, or else the first that reports tests at all."""
    usable, problems = [], []
    for command in commands_for_tests(folder):
        check = replace(sought, run=command)
        # A watch mode that could not be told from the files must not hold up the start for good.
        execution = run(replace(check, timeout_s=check.timeout_s or spec.host.turn_timeout_s))
        if problem := _why_unusable(execution):
            problems.append(f"`{command}` {problem}")
        elif execution.run.exit_code == 0 or execution.run.having("passed"):
            usable = [(check, execution.run)]
            break
        else:
            usable.append((check, execution.run))
    if usable:
        observer.notice(f"The test command is `{usable[0][0].run}`, from the project's files. --check names another.")
        return usable[0]
    why = problems[0] if problems else "No test command was found in the project's files"
    observer.notice(f"{why}. The goal starts with no check. --check names one.")
    return None


def _why_unusable(execution: Execution) -> str | None:
    """Why a command cannot be the check. A failure that names no test could never be set aside."""
    if execution.run.timed_out:
        return "did not end"
    if execution.run.exit_code == 0 or execution.run.entries:
        return None
    last = [line.strip() for line in execution.output.splitlines() if line.strip()][-1:]
    return f"cannot run here, or fails before it reports a test: {''.join(last)[:200].rstrip('.') or 'it said nothing'}"


def folder_of(session: Session) -> Folder:
    """Where in the project the owner is."""
    root, here = session.place.workspace, session.folder.resolve()
    return Folder(root, here if here.is_relative_to(root) else root, session.env.get("PATH", os.defpath))
