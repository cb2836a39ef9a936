"""The plan file's keys, and what each one means."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from goalkeeper.errors import BadInput
from goalkeeper.experiment.arms.native import NATIVE_HOSTS
from goalkeeper.experiment.plan import ARMS, METRICS, Arm, ExperimentPlan, HarborFolder, History, Upgrade
from goalkeeper.experiment.tasks import harbor_format
from goalkeeper.experiment.tasks.source_repository import repository_around
from goalkeeper.goalfile import document
from goalkeeper.goalfile.keys import BUDGET
from goalkeeper.goalfile.table import Layout, Table, name, names, one_of, text
from goalkeeper.goalfile.units import count, duration_s, share, whole_number
from goalkeeper.hosts import registry
from goalkeeper.kernel.spec import Budget, HostSpec, Race, RoleSpec
from goalkeeper.kernel.validate import validate_executors
from goalkeeper.sandbox.places import real

T = TypeVar("T")

READY = Path(__file__).parent / "tasks" / "ready.toml"
USUAL_BUDGET = Budget(usd=2.0, time_s=1800.0)
USUAL_COMMITS = 20
USUAL_ATTEMPTS = 3
MOST_TRIALS = 1000
_TEST_TOOLS = ("pytest==8.3.5",)
_USUAL_ARMS: tuple[Arm, ...] = ("plain", "ralph", "native", "goalkeeper")
# These arms join the usual ones, and "all", when the plan has their table.
_ARMS_OF_TABLES: Mapping[Arm, str] = {"draft": "drafter", "no_draft": "drafter", "race": "race", "escalate": "escalate"}
_TABLES = {
    "host": ("name", "model", "command"),
    "upgrade": ("package", "old", "new", "old_sha256", "new_sha256", "source", "tests", "skip", "requires"),
    "harbor": ("path", "check"),
    "history": ("path", "commits", "until", "check", "setup", "timeout", "skip"),
    "drafter": ("host", "model"),
    "race": ("attempts", "hosts"),
    "escalate": ("hosts",),
}
_KEYS = ("tasks", "withheld", "arms", "baseline", "trials", "metrics", "error_rate", "seed", "wall", "budget")
_LAYOUT: Layout = {
    **{table: dict.fromkeys(keys) for table, keys in {"": (*_KEYS, *_TABLES), **_TABLES}.items()},
    "budget": BUDGET,
}


def read_plan(path: Path | None, overrides: Mapping[str, Mapping[str, object]] = {}) -> ExperimentPlan:
    """Read a plan, or with no file give the usual one. `overrides` go over its tables' keys; the top table is ""."""
    try:
        values = document.read(path) if path else {}
        for table, keys in overrides.items():
            given = {key: value for key, value in keys.items() if value is not None}
            if given and isinstance(written := values.setdefault(table, {}) if table else values, dict):
                written |= given
        return _plan(Table(values, _LAYOUT, str(path or "The plan")), path.parent if path else Path())
    except BadInput as error:
        if error.code not in ("bad_goal_file", "no_file", "too_large"):
            raise
        message, hint = (words.replace("goal file", "plan") for words in (error.message, error.hint))
        raise BadInput(error.code.replace("goal_file", "plan"), message, hint) from None


def ready_tasks() -> dict[str, Upgrade]:
    listed = Table(document.read(READY), _LAYOUT, str(READY)).tables("upgrade")
    return {task.name: task for task in map(_upgrade, listed)}


def _plan(top: Table, folder: Path) -> ExperimentPlan:
    host = top.table("host")
    command = host.get("command", text, None)
    host_name = host.get("name", name, "shell" if command else "").lower()
    if not host_name:
        raise _bad("The plan names no host.", 'Add `--host codex`, or `name = "codex"` under [host].')
    arms = _arms(top, host_name)
    trials = top.get("trials", count, 1)
    if trials > MOST_TRIALS:
        raise _bad(f"The plan asks for {trials:,} trials.", f"The limit is {MOST_TRIALS:,}. More tasks tell more.")
    plan = ExperimentPlan(
        host=host_name,
        model=host.get("model", name, None),
        command=command,
        walled=top.get("wall", one_of(("required", "off")), "required") == "required",
        budget=_budget(top.table("budget")),
        tasks=_tasks(top, folder),
        withheld=top.get("withheld", _share_or_none, 0.25),
        arms=arms,
        baseline=top.get("baseline", one_of(arms), "goalkeeper" if "goalkeeper" in arms else arms[0]),
        trials=trials,
        metrics=top.get("metrics", _some_of(METRICS), METRICS),
        error_rate=top.get("error_rate", _error_rate, 0.05),
        seed=top.get("seed", whole_number, 0),
        history=top.read_optional("history", lambda table: _history(table, folder)),
        drafter=_drafter(top.table("drafter")) if "draft" in arms else None,
        race=_race(top.table("race")) if "race" in arms else None,
        escalation=_escalation(top.table("escalate")) if "escalate" in arms else (),
    )
    validate_executors(HostSpec(escalate=plan.escalation), plan.race or Race(), agents=1)
    for each in plan.hosts:
        if not registry.load(each).abilities.meters_mid_turn:
            message = f"The host {each} tells its usage only when a run ends, so no budget could stop a plain run."
            raise _bad(message, "Choose another host. `goalkeeper doctor` shows which are metered mid-turn.")
    return plan


def _arms(top: Table, host: str) -> tuple[Arm, ...]:
    joining = tuple(arm for arm, table in _ARMS_OF_TABLES.items() if top.has(table))
    usual = tuple(arm for arm in _USUAL_ARMS if arm != "native" or host in NATIVE_HOSTS)
    every = (*(arm for arm in ARMS if arm not in _ARMS_OF_TABLES), *joining)
    arms = top.get("arms", lambda value: every if value == "all" else _some_of(ARMS)(value), (*usual, *joining))
    if "native" in arms and host not in NATIVE_HOSTS:
        raise _bad(f"The host {host} has no native goal.", "Take that arm out, or use codex or claude.")
    return arms


def _drafter(table: Table) -> RoleSpec:
    return RoleSpec(table.get("host", name, "").lower() or None, table.get("model", name, None))


def _race(table: Table) -> Race:
    hosts = table.get("hosts", names, ())
    race = Race(table.get("attempts", count, len(hosts) if hosts[1:] else USUAL_ATTEMPTS), hosts)
    if race.attempts < max(len(hosts), 2):
        raise _bad("A race takes two attempts or more, and one for each of its hosts.", "Raise `attempts` in [race].")
    return race


def _escalation(table: Table) -> tuple[str, ...]:
    if len(hosts := table.get("hosts", names, ())) < 2:
        hint = 'Write them under [escalate], cheapest first: hosts = ["claude:haiku", "claude:opus"].'
        raise _bad("The arm escalate needs two hosts or models, or more.", hint)
    return hosts


def _history(table: Table, plan_folder: Path) -> History:
    path = real(plan_folder / Path(table.get("path", name, ".")).expanduser())
    git, until = repository_around(path).git, table.get("until", name, "HEAD")
    if not (sha := git.line("rev-parse", "-q", "--verify", "--end-of-options", f"{until}^{{commit}}", ok=(0, 1, 128))):
        raise _bad(f"{path} has no commit {until!r}.", "Name a branch, a tag or a commit as `until` in [history].")
    commit = _matching(r"[0-9a-f]{4,64}", 'the ids of commits, such as ["4f2a9c1"]')
    return History(
        path=str(path),
        until=sha,
        commits=table.get("commits", count, USUAL_COMMITS),
        check=table.get("check", name, "") or None,
        setup=table.get("setup", name, "") or None,
        timeout_s=table.get("timeout", duration_s, 600.0),
        skip=table.get("skip", lambda value: tuple(sorted(map(commit, names(value)))), ()),
    )


def _budget(table: Table) -> Budget:
    if table.has("turns"):
        hint = "Limit tokens, usd or time, which mean the same in every arm."
        raise _bad("A budget of turns would not be equal: a plain run is one turn, however long it works.", hint)
    asked = table.read(Budget)
    return Budget(time_s=USUAL_BUDGET.time_s, usd=None if asked.tokens else USUAL_BUDGET.usd).overridden_by(asked)


def _tasks(top: Table, folder: Path) -> tuple[Upgrade | HarborFolder, ...]:
    tasks: list[Upgrade | HarborFolder] = [*map(_upgrade, top.tables("upgrade")), *_harbor(top, folder)]
    ready = ready_tasks()
    for wanted in top.get("tasks", names, () if tasks or top.has("history") else ("all",)):
        if wanted.lower() not in (*ready, "all"):
            nearest = "".join(f"Did you mean {near!r}? " for near in get_close_matches(wanted.lower(), ready, n=1))
            raise _bad(f"There is no ready task {wanted!r}.", f"{nearest}`goalkeeper experiment tasks` lists them.")
        tasks += [task for task in ready.values() if wanted.lower() in (task.name, "all")]
    if not (tasks or top.has("history")):
        raise _bad("The plan has no task.", "Leave `tasks` out to have all the ready ones.")
    if twice := [task for task, times in Counter(task.name for task in tasks).items() if times > 1]:
        raise _bad(f"The plan has the task {twice[0]!r} twice.", "Name it once, and raise `trials` to repeat it.")
    return tuple(sorted(tasks, key=lambda task: task.name))


def _upgrade(table: Table) -> Upgrade:
    version = _matching(r"[0-9][\w.!+]*", 'a version in quotes, such as "1.10"')
    sha256 = _matching(r"[0-9a-f]{64}", "the 64 hexadecimal digits that `pip hash` gives for the source archive")
    return Upgrade(
        package=table.need("package", _matching(r"[a-z0-9][\w.-]*", "a package's name")),
        old=table.need("old", version),
        new=table.need("new", version),
        old_sha256=table.need("old_sha256", sha256),
        new_sha256=table.need("new_sha256", sha256),
        source=table.need("source", _paths),
        tests=table.need("tests", _paths),
        skip=table.get("skip", names, ()),
        requires=table.get("requires", names, _TEST_TOOLS),
    )


def _harbor(top: Table, plan_folder: Path) -> Iterator[HarborFolder]:
    for table in top.tables("harbor"):
        paths = (plan_folder / Path(path).expanduser() for path in table.need("path", names))
        for folder in (folder for path in paths for folder in harbor_format.find(path)):
            yield HarborFolder(
                folder.name, harbor_format.digest_of(folder), table.get("check", text, None), str(folder)
            )


def _some_of(choices: tuple[T, ...]) -> Callable[[Any], tuple[T, ...]]:
    """Read a list of choices into the order of `choices`, so that listing them in another is the same plan."""

    def parse(value: object) -> tuple[T, ...]:
        chosen = set(choices if value == "all" else map(one_of(choices), names(value) or [""]))
        return tuple(choice for choice in choices if choice in chosen)

    return parse


def _matching(pattern: str, expected: str) -> Callable[[Any], str]:
    def parse(value: object) -> str:
        if not isinstance(value, str) or not re.fullmatch(pattern, value.strip().lower(), re.ASCII):
            raise ValueError(expected)
        return value.strip().lower()

    return parse


def _paths(value: object) -> tuple[str, ...]:
    paths = [PurePosixPath(path) for path in names(value)]
    if not paths or any(path.is_absolute() or ".." in path.parts or not path.parts for path in paths):
        raise ValueError('paths inside the archive, such as ["src/acme"]')
    return tuple(map(str, paths))


def _share_or_none(value: object) -> float:
    return 0.0 if re.fullmatch(r"0+(\.0*)?%?", str(value).strip()) else share(value)


def _error_rate(value: object) -> float:
    if (rate := share(value)) >= 0.5:
        raise ValueError('a share below a half, such as "5%"')
    return rate


def _bad(message: str, hint: str) -> BadInput:
    return BadInput("bad_plan", message, hint)
