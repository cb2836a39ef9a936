"""Whether a declared goal is sound: sizes, ids, references and cycles."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from graphlib import CycleError, TopologicalSorter
from itertools import groupby
from typing import NoReturn

from msgspec.structs import replace

from goalkeeper.errors import BadInput
from goalkeeper.kernel.gates.network import validate_address
from goalkeeper.kernel.spec import (
    PULL_REQUEST,
    CapabilitySpec,
    CheckSpec,
    GateSpec,
    GoalSpec,
    HostSpec,
    MonitorSpec,
    Race,
    RoleSpec,
    TodoSpec,
)

OBJECTIVE_BYTES = 100_000
TITLE_BYTES = 1_000
MAX_TODOS = 100_000
MAX_DEPTH = 32
MAX_AGENTS = 32
MAX_RACE = 10
ID_PATTERN = r"\w[\w.-]{0,63}"


def with_pull_request(spec: GoalSpec) -> GoalSpec:
    if spec.capability and not spec.pr:
        problem = f"A goal with the capability `{spec.capability.name}` cannot also finish as a pull request."
        raise BadInput("usage", problem, "Leave one of them out.")
    return replace(spec, capability=spec.capability or CapabilitySpec(PULL_REQUEST))


def validate_goal(spec: GoalSpec, also_known: Iterable[str] = ()) -> None:
    """`also_known` are todos that a running goal has beyond those declared, and that these may name."""
    validate_text("The objective", spec.objective, OBJECTIVE_BYTES)
    if spec.id is not None:
        validate_ids("goal", [spec.id])
    checks = validate_ids("check", [check.id for check in spec.checks])
    requirements = validate_ids("requirement", [requirement.id for requirement in spec.all_requirements])
    todos = validate_ids("todo", [todo.id for todo in spec.todos]).union(also_known)
    validate_ids("gate", [gate.id for gate in spec.gates])
    validate_todo_count(len(todos))

    if spec.pr and spec.schedule:
        problem = "A goal with a schedule never finishes, so it cannot finish as a pull request."
        raise BadInput("usage", problem, "For a pull request each period, see `goalkeeper maintain`.")
    for address in spec.host.network:
        validate_address(address)
    for check in spec.checks:
        validate_check(check)
    for requirement in spec.requirements:
        validate_text(f"The text of requirement {requirement.id!r}", requirement.text, OBJECTIVE_BYTES)
        resolve(f"Requirement {requirement.id!r}", "check", requirement.checks, checks)
    for todo in spec.todos:
        validate_todo(todo, checks, requirements, todos)
    for gate in spec.gates:
        validate_gate(gate, todos)
    validate_ids("monitor", [monitor.id for monitor in spec.monitors])
    for monitor in spec.monitors:
        _validate_monitor(monitor, todos)
    for command in spec.outside_commands:
        validate_text("An action or a probe", command, OBJECTIVE_BYTES)
    declared = {todo.id for todo in spec.todos}
    validate_graph([*spec.todos, *(TodoSpec(name, "") for name in todos - declared)])
    if spec.judge != RoleSpec() and not set(spec.duties) - {"plan", "draft", "review"}:
        hint = 'Set `judged_by` to "model" or "inspector", for the goal or for a requirement.'
        raise BadInput("idle_judge", "There is a judge, and nothing for it to judge.", hint)
    validate_agents(spec.agents)
    for agent in spec.agent_budgets:
        validate_agent_name(agent, spec)
    validate_executors(spec.host, spec.race, spec.agents)
    if len({spec.host.name, *(spec.host.named(each).name for each in spec.host.fallback)}) <= len(spec.host.fallback):
        raise BadInput("duplicate_id", "A host is named twice, as `name` or in `fallback`.", "Name each once.")


def validate_check(check: CheckSpec) -> None:
    for command in (check.run, *filter(None, [check.setup])):
        validate_text(f"The command of check {check.id!r}", command, OBJECTIVE_BYTES)
    try:
        re.compile((check.metric and check.metric.pattern) or "")
    except re.error as error:
        problem = f"The metric's pattern of check {check.id!r} is no regular expression: {error}."
        raise BadInput("bad_check", problem, "Write it in single quotes, with one group for the number.") from None


def validate_agent_name(name: str, spec: GoalSpec) -> None:
    """A custom agent may have any id, so only a near miss can be told to be a slip."""
    validate_ids("agent", [name])
    roles = ("executor", "planner", "drafter", "reviewer", "judge")
    known = [*roles, *(host.name for host in spec.executors if host.name)]
    if name not in known and (near := get_close_matches(name.lower(), known, n=1, cutoff=0.9)):
        raise BadInput(
            "unknown_id", f"{name!r} is no role or host, so it would limit nothing.", f"Did you mean {near[0]!r}?"
        )


def validate_agents(agents: int) -> None:
    if not 0 <= agents <= MAX_AGENTS:
        raise BadInput("too_large", f"A goal can have at most {MAX_AGENTS} agents at once.", "Ask for fewer.")


def validate_executors(host: HostSpec, race: Race, agents: int) -> None:
    for entry in (*host.escalate, *race.hosts):
        if not re.fullmatch(r"[\w.-]+(:[^\s,]+)?", entry.strip()):
            hint = "Write each as HOST or HOST:MODEL, such as `codex` or `claude:opus`, and give several separately."
            raise BadInput("usage", f"{entry[:80]!r} names no host.", hint)
    if not 0 <= race.attempts <= MAX_RACE or race.size > MAX_RACE:
        raise BadInput("too_large", f"A race can have at most {MAX_RACE} attempts.", "Ask for fewer.")
    validate_agents(race.size * agents)


def validate_gate(gate: GateSpec, todos: Collection[str]) -> None:
    validate_text(f"The question of gate {gate.id!r}", gate.question, OBJECTIVE_BYTES)
    for text in (*gate.options, *filter(None, [gate.context])):
        validate_text(f"An option or the context of gate {gate.id!r}", text, OBJECTIVE_BYTES)
    resolve(f"Gate {gate.id!r}", "todo", gate.blocks, todos)
    if gate.probe and (gate.approvers or gate.options):
        raise BadInput(
            "bad_gate", f"Gate {gate.id!r} is answered by its probe alone.", "Remove `approvers` and `options`."
        )


def _validate_monitor(monitor: MonitorSpec, todos: Collection[str]) -> None:
    def refuse(problem: str, hint: str) -> NoReturn:
        raise BadInput("bad_monitor", f"Monitor {monitor.id!r} {problem}.", hint)

    resolve(f"Monitor {monitor.id!r}", "todo", monitor.blocks, todos)
    if sum(map(bool, (monitor.until, monitor.file, monitor.url, monitor.at, monitor.delay_s))) != 1:
        refuse("must wait for exactly one thing", "Give one of `until`, `file`, `url`, `at` and `delay`.")
    if (monitor.at or monitor.delay_s) and (monitor.on_change or monitor.standing):
        refuse("waits for a time, which comes only once", "Remove `on_change` and `standing`, or use [schedule].")
    if monitor.standing and (monitor.blocks or monitor.deadline_s or not monitor.then):
        refuse(
            "is a standing watch, which never ends", "Give it `then`, a todo's title, and no `blocks` or `deadline`."
        )
    if monitor.then:
        validate_text(f"The successor of monitor {monitor.id!r}", monitor.then, TITLE_BYTES)


def validate_todo(
    todo: TodoSpec, checks: Collection[str], requirements: Collection[str], todos: Collection[str]
) -> None:
    validate_text(f"The title of todo {todo.id!r}", todo.title, TITLE_BYTES)
    resolve(f"Todo {todo.id!r}", "check", todo.checks, checks)
    resolve(f"Todo {todo.id!r}", "requirement", todo.serves, requirements)
    resolve(f"Todo {todo.id!r}", "todo", (*todo.after, *filter(None, [todo.parent])), todos)


def validate_todo_count(count: int) -> None:
    if count > MAX_TODOS:
        raise BadInput("too_large", f"A goal can have at most {MAX_TODOS:,} todos.", "Split it into several goals.")


def validate_text(subject: str, text: str, limit_bytes: int) -> None:
    if not text.strip():
        raise BadInput("empty", f"{subject} is empty.", "Fill it in.")
    if re.search(r"[\0\ud800-\udfff]", text):
        raise BadInput("not_text", f"{subject} holds bytes that are not text.", "Write it as UTF-8.")
    if (size := len(text.encode())) > limit_bytes:
        raise BadInput(
            "too_large",
            f"{subject} is {size:,} bytes, and the limit is {limit_bytes / 1000:g} KB.",
            "Put the detail in a file in the project and refer to it.",
        )


def validate_ids(kind: str, ids: Sequence[str]) -> set[str]:
    for name, count in Counter(ids).items():
        if not re.fullmatch(ID_PATTERN, name):
            raise BadInput(
                "bad_id",
                f"{name[:80]!r} cannot be {'an' if kind[0] in 'aeiou' else 'a'} {kind} id.",
                "Use up to 64 letters, digits, dots, dashes and underscores, and start with a letter or digit.",
            )
        if count > 1:
            raise BadInput("duplicate_id", f"Two {kind}s have the id {name!r}.", "Give each an id of its own.")
    return set(ids)


def choices_hint(name: str, known: Collection[str], plural: str) -> str:
    """What to try in place of an unknown name."""
    if nearest := get_close_matches(name, list(known), n=1):
        return f"Did you mean {nearest[0]!r}?"
    if not known:
        return f"There are no {plural}."
    return f"The {plural} are: {', '.join(sorted(known)[:20])}{', …' if len(known) > 20 else '.'}"


def resolve(subject: str, kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise BadInput(
                "unknown_id",
                f"{subject} names the {kind} {name!r}, which is not declared.",
                choices_hint(name, known, f"{kind}s"),
            )


def validate_graph(todos: Collection[TodoSpec]) -> None:
    """A todo starts after its parent may start and after those in `after` end. It ends after its children."""
    waits: dict[tuple[str, str], list[tuple[str, str]]] = {(todo.id, "end"): [(todo.id, "start")] for todo in todos}
    for todo in todos:
        waits[todo.id, "start"] = [(earlier, "end") for earlier in todo.after]
        if todo.parent:
            waits[todo.id, "start"].append((todo.parent, "start"))
            waits[todo.parent, "end"].append((todo.id, "end"))
    try:
        order = list(TopologicalSorter(waits).static_order())
    except CycleError as error:
        circle = " → ".join([name for name, _ in groupby(name for name, _ in error.args[1])][:12])
        raise BadInput(
            "cycle", f"These todos wait for each other: {circle}.", "Remove an `after` or a `parent`."
        ) from None
    parents = {todo.id: todo.parent for todo in todos}
    depths: dict[str | None, int] = {None: 0}
    for name in (name for name, moment in order if moment == "start"):
        depths[name] = depths[parents[name]] + 1
        if depths[name] > MAX_DEPTH:
            raise BadInput("too_large", f"Todo {name!r} is nested more than {MAX_DEPTH} deep.", "Flatten the plan.")
