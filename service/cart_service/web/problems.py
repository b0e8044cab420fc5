"""Turns every error into an RFC 9457 answer."""

import logging
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from flask import Flask, Response, current_app
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound

from cart_engine import InputError
from cart_service.errors import Refusal
from cart_service.logs import log
from cart_service.web.call import current_call, json_response
from cart_service.web.guard import rule_of

PROBLEM_TYPE = "application/problem+json"


@dataclass(frozen=True)
class Problem:
    """Why a request failed. That of a failed job also names the `job` and its stored `dataset`."""

    type: str
    title: str
    status: int
    detail: str
    request_id: str


def install(app: Flask) -> None:
    for kind in (HTTPException, Exception):
        app.register_error_handler(kind, _answer)


def problem(status: int, detail: str, **members: Any) -> Response:
    call = current_call()
    # The detail may quote a cell, so it stays out of the log.
    log("refusal", request_id=call.id, key=call.caller and call.caller.name, path=call.path[:300], status=status)
    printable = detail.encode(errors="replace").decode()
    content = Problem("about:blank", HTTPStatus(status).phrase, status, printable, call.id)
    response = json_response(vars(content) | members, status, PROBLEM_TYPE)
    if status == HTTPStatus.UNAUTHORIZED:
        rule = rule_of(current_app, call.endpoint)
        response.headers["WWW-Authenticate"] = 'Basic realm="API key"' if rule and rule.password else "Bearer"
    if status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        response.headers["Retry-After"] = "5"
    return response


def explain(error: Exception) -> tuple[int, str]:
    """Return the status and the words for an error. One that nobody expected is logged, and not shown."""
    call = current_call()
    if isinstance(error, InputError):
        return 422, str(error)
    if isinstance(error, Refusal):
        return error.status, str(error)
    if isinstance(error, NotFound):
        return 404, "There is nothing at this path. /docs lists the calls."
    if isinstance(error, HTTPException):
        return error.code or 500, error.description or error.name
    logging.getLogger(__name__).error("Request %s failed", call.id, exc_info=error)
    return 500, "The request failed through a fault in the service. Its log has more, under this request_id."


def _answer(error: Exception) -> Response:
    response = problem(*explain(error))
    if isinstance(error, MethodNotAllowed):
        response.allow.update(sorted(error.valid_methods or ()))
    return response
