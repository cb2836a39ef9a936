"""Telling a check whose command does not exist from one that merely fails."""

import re

from goalkeeper.errors import BadInput
from goalkeeper.kernel.spec import CheckSpec, GoalSpec
from goalkeeper.verify.command import Execution
from goalkeeper.verify.pins import tools

# What shells, interpreters and task runners say when the thing to run is not there.
_NOT_THERE = re.compile(
    r"""(?:^|:\ )(?P<program>[^\s:]+):\ (?:(?:command\ )?not\ found|No\ such\ file\ or\ directory|Permission\ denied)$
      | python[\d.]*:\ No\ module\ named\ (?P<module>[\w.]+)$
      | python[\d.]*:\ can't\ open\ file\ '(?P<script>[^']+)'
      | sh:\ 0:\ (?:cannot|Can't)\ open\ (?P<shell_script>[^\s:]+)
      | ^Error:\ Cannot\ find\ module\ '(?P<node_script>/[^']+)'$
      | ^make:\ \*\*\*\ No\ rule\ to\ make\ target\ ['`](?P<target>[^']+)'\.\ +Stop
      | ^ERROR:\ file\ or\ directory\ not\ found:\ (?P<tests>[^\s:]+)
      | Missing\ script:\ "(?P<task>[^"]+)"
    """,
    re.MULTILINE | re.VERBOSE,
)
_CANNOT_EXECUTE = (126, 127)


def require_runnable(goal: GoalSpec, check: CheckSpec, live: Execution) -> None:
    """Refuse a check whose command does not exist, unless making it is what the goal asks for."""
    run = live.run
    if run.exit_code == 0 or run.entries:
        return
    if run.exit_code == 2 and re.search(r"^\S*sh: -c: line \d+: (syntax error|unexpected EOF)", live.output, re.M):
        raise BadInput("bad_check", f"The shell cannot read the check `{check.run}`.", live.output.splitlines()[0])
    for found in _NOT_THERE.finditer(live.output):
        name = found[found.lastgroup or 0].rsplit("/", 1)[-1]
        is_the_command = run.exit_code in _CANNOT_EXECUTE if found["program"] else name in check.run
        if found["tests"] and check.writes_tests:
            continue
        if is_the_command and not _is_to_be_made(found, name, goal):
            raise BadInput(
                "check_not_found",
                f"The check `{check.run}` cannot run: {_line_of(live.output, found.end())}",
                f"{'Install it or correct' if _is_installable(found) else 'Correct'} the command, which runs"
                f" from the project's root. If the agent is to create {name}, name it in the objective.",
            )


def _is_installable(found: re.Match[str]) -> bool:
    return bool(found["module"] or (found["program"] and "/" not in found["program"]))


def _is_to_be_made(found: re.Match[str], name: str, goal: GoalSpec) -> bool:
    """Say whether the goal asks for the missing thing.

    A name that the owner has typed twice is no slip. A program on the PATH, or a test runner, is never the work.
    """
    if (found["program"] and "/" not in found["program"]) or name in tools.RUNNER_MODULES:
        return False
    texts = [goal.objective, *goal.scope, *(each.text for each in goal.requirements), *(t.title for t in goal.todos)]
    return any(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text, re.ASCII) for text in texts)


def _line_of(text: str, position: int) -> str:
    return (text[:position].rsplit("\n", 1)[-1] + text[position:].split("\n", 1)[0]).strip()[:300]
