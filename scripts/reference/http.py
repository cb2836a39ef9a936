"""The HTTP API's page, from its OpenAPI description."""

import json
from collections import defaultdict

from goalkeeper.web.json_api import OPERATIONS
from goalkeeper.web.json_api.openapi import description_of
from reference.markdown import document, table

GOAL = "/api/projects/{project}/goals/{goal}"


def page():
    described = description_of(OPERATIONS)
    groups = defaultdict(list)
    for path, methods in sorted(described["paths"].items()):
        heading = "Operations on a goal" if path.startswith(GOAL) else "Other operations"
        groups[heading] += [_row(method, path, operation) for method, operation in methods.items()]
    parts = []
    for heading, rows in sorted(groups.items()):
        parts += [f"## {heading}", table(("Operation", "What it does", "Takes", "Gives"), rows)]
    parts.append("## Objects")
    for name, schema in sorted(described["components"]["schemas"].items()):
        keys = [(f"`{key}`", _type(each), _default(each)) for key, each in schema.get("properties", {}).items()]
        parts += [f"### {name}", schema.get("description"), table(("Key", "Type", "Default"), keys)]
    return document("http.md", parts)


def _row(method, path, operation):
    takes = [f"`{each['name']}`" for each in operation.get("parameters", ()) if each["in"] != "path"]
    takes = _bodies(operation.get("requestBody", {})) + takes
    gives = [body for status, reply in operation["responses"].items() if status[0] == "2" for body in _bodies(reply)]
    meaning = f"{operation.get('summary', '')} {operation.get('description', '')}"
    return f"`{method.upper()} {path.replace(GOAL, 'GOAL')}`", meaning, ", ".join(takes), ", ".join(gives)


def _bodies(message):
    return [_type(content["schema"]) for content in message.get("content", {}).values()]


def _type(schema):
    if name := schema.get("$ref", "").rpartition("/")[2]:
        return f"[{name}](#{name.lower().replace('.', '')})"
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(map(_type, choices))
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    if isinstance(schema.get("items"), dict):
        return f"list of {_type(schema['items'])}"
    if isinstance(schema.get("additionalProperties"), dict):
        return f"map of {_type(schema['additionalProperties'])}"
    return schema.get("type", "any")


def _default(schema):
    return f"`{json.dumps(schema['default'])}`" if schema.get("default") not in (None, [], (), {}, "") else ""
