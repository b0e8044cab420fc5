"""A blueprint whose routes each state, in one place, who may call them, what they take and what they answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from types import MappingProxyType
from typing import Any, Literal
from urllib.parse import parse_qsl

from flask import Blueprint
from marshmallow import Schema
from werkzeug.datastructures import MultiDict

from cart_service.http.api.validation import from_text, load
from cart_service.http.call import Call
from cart_service.http.views import View, guarded
from cart_service.registry.records import Page, Role

Query = Mapping[str, Any]
BINARY = {"schema": {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}}


@dataclass(frozen=True)
class RequestBody:
    """JSON. With a table, also a form with the same fields, and perhaps the file alone."""

    schema: type[Schema]
    has_table: bool = False
    bare_file: bool = False


@dataclass(frozen=True)
class Operation:
    """What the specification says of one route. The view's name and docstring go into it too."""

    view: View
    method: str
    path: str
    role: Role | Literal["public"]
    answers: Mapping[int, Any]
    query: type[Schema] | None
    body: RequestBody | None
    headers: Mapping[str, str]


class Resource(Blueprint):
    def __init__(self, name: str, description: str) -> None:
        super().__init__(name, __name__)
        self.description = description
        self.operations: list[Operation] = []

    def operation(
        self,
        method: str,
        path: str,
        *,
        role: Role | Literal["public"],
        answers: Mapping[int, Any],
        query: type[Schema] | None = Schema,
        body: RequestBody | None = None,
        headers: Mapping[str, str] | None = None,
        shortcut: bool = False,
    ) -> Callable[[View], View]:
        """Register `view(call, query, **path_values)`. What it returns is sent as JSON, with the first status.

        marshmallow sees each distinct query string once, and never an answer. With `query=None`, any query is
        ignored. For `shortcut`, see `web.shortcut`.
        """
        parse_query, status = _query_parser(query()) if query else lambda _: {}, next(iter(answers))

        def register(view: View) -> View:
            def with_query(call: Call, **path_values: str) -> Any:
                return view(call, parse_query(call.query_string), **path_values)

            serve = guarded(with_query, role, status=status, shortcut=shortcut)
            self.add_url_rule(path, view.__name__, serve, methods=[method])
            self.operations.append(Operation(view, method, path, role, answers, query, body, headers or {}))
            return view

        return register


def json_body(schema: type[Schema]) -> RequestBody:
    return RequestBody(schema)


def table_body(schema: type[Schema], *, bare_file: bool = False) -> RequestBody:
    return RequestBody(schema, has_table=True, bare_file=bare_file)


def listed(page: Page, name: str) -> dict[str, Any]:
    return {"total": page.total, name: page.items}


def _query_parser(schema: Schema) -> Callable[[bytes], Query]:
    @lru_cache(maxsize=256)
    def parse(text: bytes) -> Query:
        given: MultiDict = MultiDict(parse_qsl(text.decode(errors="replace"), keep_blank_values=True))
        return MappingProxyType(load(schema, from_text(schema, given, "parameter"), "query parameter"))

    return parse
