"""A blueprint whose routes each state, in one place, who may call them, what they take and what they answer."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from types import MappingProxyType
from typing import Any
from urllib.parse import parse_qsl, unquote_plus

from flask import Blueprint, Response
from marshmallow import Schema
from werkzeug.datastructures import MultiDict

from cart_service.http.api.bodies import read_json
from cart_service.http.api.validation import from_text, load
from cart_service.http.call import Call, current_call, json_response
from cart_service.http.guard import Access, Requirement, RouteScope
from cart_service.registry.records import Page

View = Callable[..., Any]
Query = Mapping[str, Any]
_ROUTE = re.compile(rb"(?:^|&)route=([^&]*)")
BINARY = {"schema": {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}}


@dataclass(frozen=True)
class Operation:
    """What the specification says of one route. The view's name, docstring and return type go into it too."""

    view: View
    method: str
    path: str
    role: Access
    scope: RouteScope | None = None  # a path with a model's name in it needs none
    query: type[Schema] | None = Schema  # with None, any query is ignored
    body: type[Schema] | None = None  # a JSON body, whose fields the view gets in place of a query
    table: type[Schema] | None = None  # a body with a table, as JSON or as a form, which the view reads itself
    bare_file: bool = False  # whether a file may be the whole body
    headers: Mapping[str, str] = field(default_factory=dict)
    answers: Mapping[int, Any] = field(default_factory=dict)  # by default 200, with the view's return type
    lists: str = ""  # the member that holds a page's items; by default the resource's name
    shortcut: bool = False  # see shortcut.py


class Resource(Blueprint):
    def __init__(self, name: str, description: str) -> None:
        super().__init__(name, __name__)
        self.description = description
        self.operations: list[Operation] = []

    def operation(self, method: str, path: str, role: Access, **about: Any) -> Callable[[View], View]:
        """Register `view(call, query, **path_values)`. `about` has the other fields of an `Operation`."""

        def register(view: View) -> View:
            operation = Operation(view, method, path, role, lists=about.pop("lists", self.name), **about)
            parse_query = _query_parser(operation.query()) if operation.query else lambda _: {}

            def respond(call: Call, **path_values: str) -> Any:
                given = parse_query(call.query_string)
                answer = view(call, load(operation.body(), read_json(call)) if operation.body else given, **path_values)
                return {"total": answer.total, operation.lists: answer.items} if isinstance(answer, Page) else answer

            status = next(iter(operation.answers), 200)
            serve = guarded(respond, role, operation.scope, status=status, shortcut=operation.shortcut)
            self.add_url_rule(path, view.__name__, serve, methods=[method])
            self.operations.append(operation)
            return view

        return register


def guarded(
    view: View, role: Access, scope: RouteScope | None = None, *, status: int = 200, shortcut: bool = False
) -> Any:
    """Serve `view(call, **path_values)` to those who have the role. It returns a response, or what to send as JSON."""

    def respond(call: Call, **path_values: str) -> Response:
        answer = view(call, **path_values)
        return answer if isinstance(answer, Response) else json_response(answer, status)

    serve: Any = Requirement(role, scope)(lambda **path_values: respond(current_call(), **path_values))
    if shortcut:
        serve.shortcut = respond
    return serve


def _query_parser(schema: Schema) -> Callable[[bytes], Query]:
    """Return a parser that has marshmallow check each distinct query string only once."""

    @lru_cache(maxsize=256)
    def parse(text: bytes) -> Query:
        given: MultiDict = MultiDict(parse_qsl(text.decode(errors="replace"), keep_blank_values=True))
        return MappingProxyType(load(schema, from_text(schema, given, "parameter"), "query parameter"))

    def parse_around_route(text: bytes) -> Query:
        """The parameter `route` may differ in each request, so it is kept out of the cache."""
        if text.count(b"route=") != 1 or not (route := _ROUTE.search(text)):
            return parse(text)
        return {**parse(_ROUTE.sub(b"", text)), "route": unquote_plus(route[1].decode(errors="replace"))}

    return parse_around_route if "route" in schema.fields else parse
