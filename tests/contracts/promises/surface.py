"""Every name that a user's program may rely on, by the thing that has it."""

import dataclasses
import inspect
from collections import defaultdict

import msgspec

import goalkeeper
from goalkeeper import extend
from goalkeeper.cli.parsing import load, parser_for
from goalkeeper.cli.table import COMMANDS
from goalkeeper.goalfile.reader import LAYOUT
from goalkeeper.mcp import catalog
from goalkeeper.web.json_api import OPERATIONS
from goalkeeper.web.json_api.openapi import description_of

POSITIONAL = "by position"  # these must also keep their order
NOT_PUBLIC = {"observer", "clock"}


def surface():
    found = defaultdict(list)
    for thing, names in (*_python(), *_commands(), *_http(), *_files_and_tools()):
        found[thing] += [name for name in names if name not in found[thing]]
    return {thing: names for thing, names in sorted(found.items()) if names}


def broken(recorded, present):
    for thing, names in recorded.items():
        now = present.get(thing, [])
        if thing.endswith(POSITIONAL) and now[: len(names)] != names:
            yield f"{thing}: {names} became {now}"
        elif gone := [name for name in names if name not in now]:
            yield f"{thing}: {gone} went"


def _python():
    for module in (goalkeeper, extend):
        yield f"python {module.__name__}", module.__all__
        for name in module.__all__:
            value = getattr(module, name)
            if name == "Project" or inspect.isfunction(value) or _is_record(value):
                yield from _arguments(name, value)
            if inspect.isclass(value):
                yield from _members(name, value)


def _is_record(kind):
    return inspect.isclass(kind) and (issubclass(kind, msgspec.Struct | tuple) or dataclasses.is_dataclass(kind))


def _members(name, kind):
    for base in (base for base in kind.__mro__ if base.__module__.startswith("goalkeeper")):
        members = dict.fromkeys(inspect.get_annotations(base)) | dict(vars(base))
        for key in sorted(key for key in members if not key.startswith("_")):
            yield f"python {name}", [key]
            if inspect.isfunction(members[key]):
                yield from _arguments(f"{name}.{key}", getattr(kind, key))


def _arguments(name, function):
    given = [each for each in inspect.signature(function).parameters.values() if each.name not in {"self", *NOT_PUBLIC}]
    yield f"python {name}() {POSITIONAL}", [each.name for each in given if each.kind != each.KEYWORD_ONLY]
    yield f"python {name}() by keyword", [each.name for each in given if each.kind == each.KEYWORD_ONLY]


def _commands():
    yield "commands", COMMANDS
    for name in COMMANDS:
        yield from ((f"flags of {name}", each.option_strings) for each in parser_for(name, load(name))._actions)


def _http():
    """Its replies have the keys of the commands' `--json`."""
    described = description_of(OPERATIONS)
    for path, methods in described["paths"].items():
        for method, operation in methods.items():
            yield f"route {path}", [method, *(each["name"] for each in operation.get("parameters", ()))]
    for name, schema in described["components"]["schemas"].items():
        yield f"json {name}", schema.get("properties", ())


def _files_and_tools():
    yield from ((f"goal file [{table}]", keys) for table, keys in LAYOUT.items())
    yield from ((f"tool {tool['name']}", ["name", *tool["inputSchema"]["properties"]]) for tool in catalog.ON_ITS_OWN)
