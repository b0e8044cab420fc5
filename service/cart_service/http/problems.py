"""Turns every error into an RFC 9457 answer."""

import logging
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from flask import Response
from gunicorn.http.errors import NoMoreData, ParseException
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound

from cart_engine import InputError
from cart_service.errors import Refusal, Unauthenticated, as_refusal
from cart_service.http.call import Call, json_response
from cart_service.logs import log

PROBLEM_TYPE = "application/problem+json"
LONGEST_DETAIL = 4000  # a message may quote what was sent, which may be of any length


@dataclass(frozen=True)
class Problem:
    """Why a request failed. That of a failed job also names the `job` and its stored `dataset`."""

    type: str
    title: str
    status: int
    detail: str
    request_id: str


def answer(call: Call, error: Exception) -> Response:
    response = problem(call, *explain(call, error))
    if isinstance(error, Unauthenticated):
        response.headers["WWW-Authenticate"] = error.challenge
    if isinstance(error, MethodNotAllowed):
        response.allow.update(sorted(error.valid_methods or ()))
    return response


def problem(call: Call, status: int, detail: str, **members: Any) -> Response:
    # The detail may quote a cell, so it stays out of the log.
    log("refusal", request_id=call.id, key=call.caller and call.caller.name, path=call.path[:300], status=status)
    printable = detail[:LONGEST_DETAIL].encode(errors="replace").decode()
    if call.path.split("/")[1] == "v2":  # the Open Inference Protocol has its own form, and no 422
        response = json_response({"error": printable}, 400 if status == 422 else status)
    else:
        content = Problem("about:blank", HTTPStatus(status).phrase, status, printable, call.id)
        response = json_response(vars(content) | members, status, PROBLEM_TYPE)
    if status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        response.headers["Retry-After"] = "5"
    return response


def explain(call: Call, error: Exception) -> tuple[int, str]:
    """Return the status and the words for an error. One that nobody expected is logged, and not shown."""
    error = as_refusal(error)
    if isinstance(error, InputError):
        return 422, str(error)
    if isinstance(error, Refusal):
        return error.status, str(error)
    if isinstance(error, NoMoreData | ParseException | ConnectionResetError):  # raised while a view reads the body
        return 400, "The body was cut off, or its chunks are malformed."
    if isinstance(error, NotFound):
        return 404, "There is nothing at this path. /docs lists the calls."
    if isinstance(error, HTTPException):
        return error.code or 500, error.description or error.name
    logging.getLogger(__name__).error("Request %s failed", call.id, exc_info=error)
    return 500, "The request failed through a fault in the service. Its log has more, under this request_id."
