"""A blueprint whose routes each state, in one place, who may call them, what they take and what they answer."""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache, wraps
from types import MappingProxyType
from typing import Any, Literal
from urllib.parse import parse_qsl

from flask_smorest import Blueprint
from marshmallow import Schema, fields
from werkzeug.datastructures import MultiDict

from cart_service.api import bodies
from cart_service.api.shapes import shape_of
from cart_service.api.validation import load, once_each
from cart_service.registry.records import Page, Role
from cart_service.web.call import Call
from cart_service.web.views import View, guarded

Query = Mapping[str, Any]
BINARY = {"schema": {"type": "string", "contentMediaType": "application/octet-stream"}}


class Resource(Blueprint):
    def __init__(self, name: str, description: str) -> None:
        super().__init__(name, __name__, description=description)

    def operation(
        self,
        method: str,
        path: str,
        *,
        role: Role | Literal["public"],
        answers: Mapping[int, Any],
        query: type[Schema] | None = Schema,
        body: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        shortcut: bool = False,
    ) -> Callable[[View], View]:
        """Register `view(call, query, **path_values)`. What it returns is sent as JSON, with the first status.

        flask-smorest writes the specification, but its wrappers stay off the request path: marshmallow sees
        each distinct query string once, and never an answer. With `query=None`, any query is passed over.
        For `shortcut`, see `web.shortcut`.
        """
        parse_query, status = _query_parser(query()) if query else lambda _: {}, next(iter(answers))
        parameters: list[dict[str, Any]] = [] if query in (Schema, None) else [{"in": "query", "schema": query}]
        for name, description in (headers or {}).items():
            parameters.append({"in": "header", "name": name, "description": description, "schema": {"type": "string"}})

        def register(view: View) -> View:
            def with_query(call: Call, **path_values: str) -> Any:
                return view(call, parse_query(call.query_string), **path_values)

            serve = wraps(view)(guarded(with_query, role, status=status, shortcut=shortcut))
            spec = {
                "operationId": view.__name__,
                "security": [] if role == "public" else [{"key": [role]}],
                "responses": {code: _response(code, answer) for code, answer in answers.items()},
                **({"parameters": parameters} if parameters else {}),
                **({"requestBody": {"content": body}} if body else {}),
            }
            vars(serve)["_apidoc"] = self.doc(**spec)(view)._apidoc  # `doc` would wrap the view
            self.route(path, methods=[method])(serve)
            return view

        return register


def json_body(schema: type[Schema]) -> dict[str, Any]:
    return {bodies.JSON: {"schema": schema}}


def table_body(schema: type[Schema], *, bare_file: bool = False) -> dict[str, Any]:
    """Describe a body that carries a table: JSON, a form with the same fields, and perhaps the file alone."""
    files = dict.fromkeys(bodies.FILE_TYPES if bare_file else (), BINARY)
    return {**json_body(schema), bodies.MULTIPART: {"schema": _form(schema)}, **files}


@cache  # the specification takes each named schema once
def _form(schema: type[Schema]) -> type[Schema]:
    members = {name: field for name, field in schema().fields.items() if name not in ("rows", "columns")}
    data = fields.Raw(metadata={"description": "The table.", "format": "binary", **BINARY["schema"]})
    return Schema.from_dict({"data": data, **members}, name=f"{schema.__name__}Form")


def listed(page: Page, name: str) -> dict[str, Any]:
    return {"total": page.total, name: page.items}


def _response(status: int, answer: Any) -> dict[str, Any]:
    """`answer` is a dataclass, a schema, or a mapping from media types to their descriptions."""
    if not isinstance(answer, Mapping):
        answer = {bodies.JSON: {"schema": answer if issubclass(answer, Schema) else shape_of(answer)}}
    return {
        "description": {201: "Created.", 202: "The job has not succeeded yet."}.get(status, "Done."),
        "content": answer,
    }


def _query_parser(schema: Schema) -> Callable[[bytes], Query]:
    @lru_cache(maxsize=256)
    def parse(text: bytes) -> Query:
        given = once_each(MultiDict(parse_qsl(text.decode(errors="replace"), keep_blank_values=True)), "parameter")
        return MappingProxyType(load(schema, bodies.from_text(schema, given), "query parameter"))

    return parse
