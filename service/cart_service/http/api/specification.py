"""Writes the OpenAPI specification from what the routes state about themselves."""

import copy
import inspect
import re
from functools import cache
from types import GenericAlias
from typing import Any, get_args, get_origin, get_type_hints

import orjson
import yaml
from apispec import APISpec
from apispec.ext.marshmallow import MarshmallowPlugin
from marshmallow import Schema, fields

from cart_service.contract.shapes import shape, shape_of
from cart_service.http.api import bodies, examples
from cart_service.http.api.resource import BINARY, Operation, Resource
from cart_service.http.api.validation import takes_a_list
from cart_service.http.problems import PROBLEM_TYPE
from cart_service.registry.records import Page

_WHERE_THEY_APPLY = {"setting": str, "column": str, "row": int, "job": str, "dataset": str}
_ALWAYS = {"type": str, "title": str, "status": int, "detail": str, "code": str, "request_id": str}
PROBLEM = shape("Problem", tuple(_WHERE_THEY_APPLY), **_ALWAYS, **_WHERE_THEY_APPLY)
DESCRIPTION = (
    "Train decision trees and forests, and predict with any of their pruned subtrees. "
    "The examples use the model `penguins`, which the example of training makes, as does `cart serve --demo`. "
    "A table that is sent as the body may have any Content-Type but JSON's, since a file is known by its content."
)
PATH_VALUE = re.compile(r"<(\w+)>")


def as_yaml(mounted: list[tuple[str, Resource]]) -> str:
    about: dict[str, Any] = {"info": {"description": DESCRIPTION}, "security": [{"key": []}]}
    spec = APISpec("cart-service", "1", "3.1.0", [MarshmallowPlugin()], **about)
    spec.components.security_scheme("key", {"type": "http", "scheme": "bearer"})
    problem = {"description": "The request failed.", "content": {PROBLEM_TYPE: {"schema": PROBLEM}}}
    spec.components.response("Problem", problem)
    for prefix, resource in mounted:
        spec.tag({"name": resource.name, "description": resource.description})
        for operation in resource.operations:
            described = {"tags": [resource.name], **_describe(operation)}
            spec.path(
                prefix + PATH_VALUE.sub(r"{\1}", operation.path), operations={operation.method.lower(): described}
            )
    plain = orjson.loads(orjson.dumps(spec.to_dict(), option=orjson.OPT_NON_STR_KEYS))  # no anchors or tags
    return yaml.safe_dump(plain, sort_keys=False, width=120)


def _describe(operation: Operation) -> dict[str, Any]:
    name = operation.view.__name__
    summary, _, description = (inspect.getdoc(operation.view) or "").partition("\n\n")
    example = examples.of(name)
    parameters: list[dict[str, Any]] = [
        {"in": "path", "name": value, "schema": {"type": "string", "minLength": 1}}
        | ({"example": example.path[value]} if value in example.path else {})
        for value in PATH_VALUE.findall(operation.path)
    ]
    if operation.query:
        members = {key: _showing(each, example.query.get(key)) for key, each in operation.query().fields.items()}
        parameters += [{"in": "query", "schema": Schema.from_dict(members)}] if members else []
    for header, purpose in operation.headers.items():
        parameters.append({"in": "header", "name": header, "description": purpose, "schema": {"type": "string"}})
    stated = operation.answers or {200: get_type_hints(operation.view)["return"]}
    answers: dict[int | str, Any] = {
        status: _response(status, each, operation.lists) for status, each in stated.items()
    }
    described = {
        "operationId": name,
        "summary": summary,
        "description": description,
        "parameters": parameters,
        "requestBody": _request_body(operation, example),
        "responses": {**answers, "default": "Problem"},
    }
    security = [] if operation.role == "public" else [{"key": [operation.role]}]
    return {key: value for key, value in described.items() if value} | {"security": security}


def _request_body(operation: Operation, example: examples.Example) -> dict[str, Any] | None:
    content: dict[str, Any] = {}
    if schema := operation.body or operation.table:
        content[bodies.JSON] = {"schema": schema, "example": example.body}
    if operation.table:
        lists = [name for name, field in operation.table().fields.items() if takes_a_list(field)]
        repeated = {"encoding": {name: {"style": "form", "explode": True} for name in lists}} if lists else {}
        content[bodies.MULTIPART] = {"schema": _form(operation.table), **repeated}
    if operation.bare_file:
        content[bodies.ANY_FILE] = BINARY
    return {"content": content} if content else None


@cache  # the specification takes each named schema once
def _form(schema: type[Schema]) -> type[Schema]:
    """Describe the same fields as a form, which has no null.

    /docs fills in a made-up value for each field that has no example, so each gets a blank one.
    """
    members = {"data": fields.Raw(metadata={"description": "The table.", **BINARY["schema"]})}
    for name, field in schema().fields.items():
        if name not in ("rows", "columns"):
            members[name] = member = _showing(field, examples.FORM.get(name, [] if takes_a_list(field) else ""))
            member.allow_none = False
            if "items" in member.metadata and not takes_a_list(field):  # a list of objects is sent as JSON text
                member.metadata = {"description": field.metadata["description"], "type": "string", "example": ""}
            if "enum" in member.metadata:
                member.metadata["enum"] = [choice for choice in member.metadata["enum"] if choice is not None]
    return Schema.from_dict(dict(members), name=f"{schema.__name__}Form")


def _showing(field: fields.Field, example: Any) -> Any:
    """Return a copy of the field with this example."""
    shown = copy.copy(field)
    shown.metadata = copy.deepcopy(dict(field.metadata)) | ({} if example is None else {"example": example})
    return shown


def _response(status: int, answer: Any, lists: str) -> dict[str, Any]:
    """`answer` is a dataclass, a page of them, a schema, or a mapping from media types to their descriptions."""
    if get_origin(answer) is Page:
        answer = shape(f"{lists.capitalize()}Page", total=int, **{lists: GenericAlias(list, get_args(answer))})
    if not isinstance(answer, dict):
        answer = {bodies.JSON: {"schema": answer if issubclass(answer, Schema) else shape_of(answer)}}
    return {
        "description": {201: "Created.", 202: "Accepted, and not done yet."}.get(status, "Done."),
        "content": answer,
    }
