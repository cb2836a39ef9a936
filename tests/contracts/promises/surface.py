"""Every name that a user's program can use today, in the shape of `promises.toml`."""

import inspect

import goalkeeper
from goalkeeper import extend
from goalkeeper.cli.parsing import load, parser_for
from goalkeeper.cli.table import COMMANDS
from goalkeeper.goalfile.keys import LAYOUT
from goalkeeper.mcp import catalog
from goalkeeper.web.json_api import OPERATIONS
from goalkeeper.web.json_api.openapi import description_of

GOAL = "/api/projects/{project}/goals/{goal}"


def surface():
    described = description_of(OPERATIONS)
    schemas = described["components"]["schemas"]
    operations = {
        f"{method.upper()} {path.replace(GOAL, 'GOAL')}": operation
        for path, methods in described["paths"].items()
        for method, operation in methods.items()
    }
    return {
        "commands": {name: _flags(name) for name in COMMANDS},
        "routes": {route: _inputs(operation, schemas) for route, operation in operations.items()},
        "replies": {route: _reply(operation, schemas) for route, operation in operations.items()},
        "goal_file": {table: list(keys) for table, keys in LAYOUT.items()},
        "tools": {tool["name"]: list(tool["inputSchema"]["properties"]) for tool in catalog.ON_ITS_OWN},
        "python": dict(_python()),
    }


def broken(promised, present):
    """What was promised and is gone. Each entry of a section names a thing, and lists its parts with spaces between."""
    for section, things in promised.items():
        for thing, parts in things.items():
            if thing not in present[section]:
                yield f"{section}: {thing}"
            else:
                yield from (
                    f"{section}: {thing} {part}" for part in parts.split() if part not in present[section][thing]
                )


def _flags(command):
    return [flag for action in parser_for(command, load(command))._actions for flag in action.option_strings]


def _inputs(operation, schemas):
    parameters = [each["name"] for each in operation.get("parameters", ()) if each["in"] != "path"]
    return parameters + _body(operation.get("requestBody", {}), schemas)


def _reply(operation, schemas):
    successes = [reply for status, reply in operation["responses"].items() if status.startswith("2")]
    return [key for reply in successes for key in _body(reply, schemas)]


def _body(body, schemas):
    return [key for content in body.get("content", {}).values() for key in _keys(content["schema"], schemas)]


def _keys(schema, schemas, depth=2):
    """The keys of an object, or of a list's objects, and as `outer.inner` those of the objects in it."""
    if "$ref" in schema:
        schema = schemas[schema["$ref"].rpartition("/")[2]]
    items = [schema["items"]] if isinstance(schema.get("items"), dict) else []
    for choice in (*schema.get("anyOf", ()), *schema.get("oneOf", ()), *items):
        yield from _keys(choice, schemas, depth)
    for key, inner in schema.get("properties", {}).items():
        yield key
        if depth > 1:
            yield from (f"{key}.{each}" for each in _keys(inner, schemas, depth - 1))


def _python():
    for module in (goalkeeper, extend):
        yield module.__name__, module.__all__
        for name in module.__all__:
            if inspect.isclass(kind := getattr(module, name)):
                declared = [field for base in kind.__mro__ for field in inspect.get_annotations(base)]
                yield f"{module.__name__}.{name}", [*dir(kind), *declared]
