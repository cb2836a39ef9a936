"""Holds GitLab's stand-in to GitLab's OpenAPI description, if GITLAB_OPENAPI names a copy of that file.

It is `doc/api/openapi/openapi_v2.yaml` in GitLab's source, and no package has it.
"""

import os
import re
from functools import cache
from pathlib import Path

import yaml

# The description lacks these routes. It has the entities that they reply with.
UNDESCRIBED = {"discussions": "API_Entities_Note", "comment": "API_Entities_Note"}
# It calls every field whose type nobody has declared a string, so that type says nothing.
TYPES = {"integer": int, "boolean": bool, "array": list, "object": dict}


@cache
def description():
    return yaml.load(Path(os.environ["GITLAB_OPENAPI"]).read_text(), yaml.CSafeLoader)


def check(call, status, body):
    if not os.environ.get("GITLAB_OPENAPI"):
        return
    if entity := UNDESCRIBED.get(call.name):
        notes = [note for each in body for note in each["notes"]] if isinstance(body, list) else body
        _check_value(notes, {"$ref": entity})
        return
    [operation] = (
        methods[call.method.lower()]
        for path, methods in description()["paths"].items()
        if re.fullmatch("[^/]+".join(map(re.escape, re.split(r"\{\w+\}", path))), call.path)
        and call.method.lower() in methods
    )
    taken = {each["name"]: each for each in operation["parameters"] if each["in"] == "query"}
    needed = {name for name, each in taken.items() if each.get("required")}
    for form in (_resolved(each["schema"]) for each in operation["parameters"] if each["in"] == "body"):
        taken, needed = taken | form["properties"], needed | set(form.get("required", ()))
    assert needed <= call.given.keys() <= taken.keys(), (call.name, call.given.keys() - taken.keys(), needed)
    for name, value in call.given.items():
        assert value in taken[name].get("enum", [value]), (name, value)
    _check_value(body, operation["responses"][str(status)]["schema"])


def _resolved(schema):
    return description()["definitions"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema


def _check_value(value, schema):
    schema = _resolved(schema)
    if isinstance(value, list):  # a list is often described by its item alone
        for item in value:
            _check_value(item, schema.get("items", schema))
    elif isinstance(value, dict) and "properties" in schema:
        assert value.keys() <= schema["properties"].keys(), value.keys() - schema["properties"].keys()
        for name, field in value.items():
            _check_value(field, schema["properties"][name])
    elif value is not None and "properties" not in schema:
        assert isinstance(value, TYPES.get(schema.get("type"), object)), (value, schema)
