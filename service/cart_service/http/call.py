"""The request, as this service's views see it."""

import os
import time
from functools import cached_property
from typing import Any, cast

import orjson
from flask import Request, Response, request
from werkzeug.formparser import FormDataParser

from cart_service.errors import Problem
from cart_service.governance.access import may_read_rows
from cart_service.registry.records import Key
from cart_service.registry.scopes import Scope
from cart_service.runtime.choosing import Served
from cart_service.runtime.process import Runtime

JSON_OPTIONS = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS | orjson.OPT_APPEND_NEWLINE


class Call(Request):
    runtime: Runtime  # set on each app's own subclass
    caller: Key | None = None  # set by the guard
    problem: Problem | None = None  # set by a page whose form was refused
    challenge = "Bearer"  # how a 401 asks for a key
    served: Served | None = None  # set by a view that answers for rows
    max_content_length: int | None = None  # whoever reads a body sets its limit

    def __init__(self, environ: dict[str, Any], populate_request: bool = True) -> None:
        self.started = time.perf_counter()
        super().__init__(environ, populate_request)

    @cached_property
    def id(self) -> str:
        return os.urandom(16).hex()

    @property
    def actor(self) -> str:
        assert self.caller, "a public route has no caller"
        return self.caller.name

    @property
    def scope(self) -> Scope:
        return Scope(self.caller.name, self.caller.models) if self.caller else Scope(models=())

    @property
    def retry_key(self) -> str | None:
        return self.environ.get("HTTP_IDEMPOTENCY_KEY")

    @property
    def may_read_rows(self) -> bool:
        return may_read_rows(self.caller)

    def make_form_data_parser(self) -> FormDataParser:
        parser = super().make_form_data_parser()
        parser.silent = False  # else a broken upload would pass for an empty form
        return parser


def current_call() -> Call:
    return cast(Any, request)._get_current_object()


def json_response(content: Any, status: int = 200, content_type: str = "application/json") -> Response:
    """Write dataclasses and arrays as they are. NaN and infinity become null."""
    return Response(orjson.dumps(content, option=JSON_OPTIONS), status, content_type=content_type)
