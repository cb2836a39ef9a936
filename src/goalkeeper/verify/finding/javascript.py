"""The commands that may run a JavaScript package's tests once."""

import re
from collections.abc import Iterator

import msgspec

from goalkeeper.shell import written_commands_in
from goalkeeper.verify.finding.folder import Folder
from goalkeeper.verify.finding.watching import MAX_DEPTH, ONCE, STOP_IN_CI, is_watch_flag, watchers

_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
# How each manager runs a program of the project's, without downloading one.
_EXEC = {"npm": "npx --no-install", "pnpm": "pnpm exec", "yarn": "yarn run", "bun": "bun run"}
_SCRIPTS = ("test", "test:ci", "test:run", "test:once", "test:unit")
_RUNNERS = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha", "@playwright/test": "playwright test"}
_CALL = re.compile(r"(?:npm|pnpm|yarn|bun) (?:run |run-script )?(\S+)(?: --(?= |$))?(.*)")


class _Package(msgspec.Struct, rename="camel"):
    scripts: dict[str, object] = {}
    dev_dependencies: dict[str, object] = {}
    package_manager: str = ""


def commands(folder: Folder) -> Iterator[str]:
    """Give the candidates, best first. Some may watch for changes, and the caller leaves those out."""
    if not folder.has("package.json"):
        return
    package, own = _package(folder), _manager(folder)
    scripts = {name: str(text) for name, text in package.scripts.items() if "no test specified" not in str(text)}
    for manager in [own] if folder.can_run(own) else [own, "npm"]:
        if name := next((name for name in _SCRIPTS if name in scripts), None):
            yield from _of_script(folder, scripts, name, manager)
        elif runner := next((run for name, run in _RUNNERS.items() if name in package.dev_dependencies), None):
            yield f"{_EXEC[manager]} {runner}"
        elif manager == "bun":
            yield "bun test"


def _of_script(folder: Folder, scripts: dict[str, str], name: str, manager: str) -> Iterator[str]:
    def running(script: str) -> str:
        return f"{manager} test" if script == "test" and manager != "bun" else f"{manager} run {script}"

    if not (watching := watchers(running(name), folder)):
        yield running(name)
        return
    yield from (running(other) for other in _SCRIPTS if other in scripts)
    steps = [_once(step, folder, manager) for step in _steps(f"npm run {name}", scripts, MAX_DEPTH)]
    yield " && ".join(steps)
    if watching <= STOP_IN_CI:  # such as in the packages of a workspace, whose scripts cannot be written out here
        yield f"CI=true {running(name)}"


def _steps(text: str, scripts: dict[str, str], depth: int) -> Iterator[list[str]]:
    """Give the commands of a script, with those of the scripts that it calls in their place."""
    for step in written_commands_in(text):
        call, marks = _CALL.fullmatch(" ".join(step)), [at for at, each in enumerate(step) if each in ("--exec", "-x")]
        if call and call[1] in scripts and depth:
            stages = [scripts.get(f"pre{call[1]}", ""), scripts[call[1]] + call[2]]
            yield from _steps(";".join(stages), scripts, depth - 1)
        elif step[:1] == ["nodemon"] and marks and depth:
            inner = step[marks[0] + 1 :]
            is_quoted = inner and inner[0][0] in "'\""
            yield from _steps(inner[0][1:-1] if is_quoted else " ".join(inner), scripts, depth - 1)
        else:
            yield step


def _once(step: list[str], folder: Folder, manager: str) -> str:
    """Rewrite a command that would watch for changes so that it runs once."""
    settings = next((at for at, word in enumerate(step) if not re.match(r"\w+=|(cross-env|npx)$", word)), len(step) - 1)
    program, *arguments = step[settings:]
    arguments = [word for word in arguments if not is_watch_flag(program, word)]
    if program == "vitest":
        arguments = ["run", *arguments[arguments[:1] in (["run"], ["watch"], ["dev"]) :]]
    elif program in ONCE and arguments[:1] in (["test"], ["start"]):
        arguments.append(ONCE[program])
    is_local = program in (*_RUNNERS, *ONCE, "playwright") or folder.nearest(f"node_modules/.bin/{program}")
    variables = [word for word in step[:settings] if "=" in word]
    return " ".join([*variables, *[_EXEC[manager]] * bool(is_local), program, *arguments])


def _package(folder: Folder) -> _Package:
    try:
        return msgspec.json.decode(folder.text("package.json"), type=_Package)
    except (msgspec.DecodeError, RecursionError):
        return _Package()


def _manager(folder: Folder) -> str:
    for each in folder.upwards():
        locked = [manager for lock, manager in _LOCKS.items() if each.has(lock)]
        if named := [name for name in (_package(each).package_manager.partition("@")[0], *locked) if name in _EXEC]:
            return named[0]
    return "npm"
