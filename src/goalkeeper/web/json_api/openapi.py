"""The OpenAPI description."""

import inspect
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec

from goalkeeper.team.protocol import ErrorReply
from goalkeeper.web.json_api.endpoint import KEY_CHARACTERS, Endpoint, without_none

Json = dict[str, Any]

_FAILURES = {
    "400": "Bad input. Nothing was changed",
    "401": "No token, or one that is unknown, expired or revoked",
    "403": "The token's role does not allow it",
    "404": "An id is unknown, or the project is not one of the token's",
    "409": "The goal's state does not allow it, or the server has no checkout",
    "413": "The body is too large",
    "429": "Too many requests",
    "503": "The store cannot be reached. Try again",
}
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "The same key and request again writes nothing more. With another request it is a conflict.",
    "schema": {"type": "string", "maxLength": KEY_CHARACTERS},
}


def description_of(endpoints: Sequence[Endpoint]) -> Json:
    kinds = [ErrorReply, *(kind for each in endpoints for kind in (each.reply, each.request))]
    found, components = msgspec.json.schema_components(
        kinds, schema_hook=_any_value, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(kinds, found, strict=True))
    paths: dict[str, Json] = {}
    for each in endpoints:
        paths.setdefault(each.route.path, {})[each.route.method.lower()] = _described(each, schemas, components)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Goalkeeper", "version": version("goalkeeper")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "responses": {status: _content(schemas[ErrorReply], text) for status, text in _FAILURES.items()},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _described(endpoint: Endpoint, schemas: dict[Any, Json], components: Json) -> Json:
    route, operation = endpoint.route, endpoint.operation
    summary, _, more = (inspect.getdoc(operation.function) or "").partition("\n\n")
    in_path = {name: without_none(each.annotation) for name, each in endpoint.in_path.items()}
    parameters: list[Json] = [
        {"name": name, "in": "path", "required": True, "schema": msgspec.json.schema(in_path.get(name, str))}
        for name in route.param_convertors
    ]
    described: Json = {
        "operationId": operation.name,
        "summary": summary,
        "description": f"{more}\n\nThe least role is `{route.least}`.".strip(),
        "tags": [operation.function.__module__.rpartition(".")[2]],
        "parameters": parameters,
        "responses": {
            "200": _content(schemas[endpoint.reply], "Done"),
            **{status: {"$ref": f"#/components/responses/{status}"} for status in _FAILURES},
        },
    }
    if operation.takes_key:
        parameters.append(_KEY)
    if endpoint.request:
        fields = components[endpoint.request.__name__]
        if route.method == "GET":
            parameters += [_in_query(name, schema) for name, schema in fields["properties"].items()]
        else:
            body = _content(schemas[endpoint.request], "")
            described["requestBody"] = {"required": bool(fields["required"]), **body}
    return described


def _in_query(name: str, schema: Json) -> Json:
    """A query has no null, since such a parameter is simply left out."""
    [given] = [option for option in schema.get("anyOf", [schema]) if option != {"type": "null"}]
    return {"name": name, "in": "query", "description": schema["description"], "schema": given}


def _any_value(kind: type) -> Json:
    if kind is not object:
        raise NotImplementedError
    return {"description": "Any JSON value."}


def _content(schema: Json, description: str) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
