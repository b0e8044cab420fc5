"""Turns every error into an RFC 9457 answer."""

import logging
from http import HTTPStatus
from typing import Any

from flask import Response
from gunicorn.http.errors import NoMoreData, ParseException
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from cart_engine import did_you_mean
from cart_service.errors import NoSuchModel, NotFound, Problem, Refusal, TooLarge, problem_of
from cart_service.http.call import Call, json_response
from cart_service.logs import log

PROBLEM_TYPE = "application/problem+json"
LONGEST_TEXT = 4000  # a problem may quote what was sent, which may be of any length
_HTTP_CODES = {405: "method_not_allowed", 413: TooLarge.code}


def answer(call: Call, error: Exception) -> Response:
    response = respond(call, describe(call, error))
    if isinstance(error, MethodNotAllowed):
        response.allow.update(sorted(error.valid_methods or ()))
    return response


def respond(call: Call, problem: Problem, **members: Any) -> Response:
    log_refusal(call, status := problem.status)
    found = {name: _printable(value) for name, value in vars(problem).items() if value is not None}
    if call.path.split("/")[1] == "v2":  # the Open Inference Protocol has its own form, and no 422
        del found["status"]
        response = json_response({"error": found.pop("detail"), **found}, 400 if status == 422 else status)
    else:
        content = {"type": "about:blank", "title": HTTPStatus(status).phrase, **found, "request_id": call.id}
        response = json_response(content | members, status, PROBLEM_TYPE)
    if status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        response.headers["Retry-After"] = "5"
    return response


def describe(call: Call, error: Exception) -> Problem:
    """Make the problem that the caller is told. An unexpected error is logged, and its message is not shown."""
    if isinstance(error, NoSuchModel):
        visible = [name for name in error.known if call.scope.covers(name)]
        error = NotFound(f"{error}{did_you_mean(error.name, visible)}")
    if problem := problem_of(error):
        return problem
    if isinstance(error, NoMoreData | ParseException | ConnectionResetError):  # raised while a view reads the body
        return Problem(400, "The body was cut off, or its chunks are malformed.", Refusal.code)
    if isinstance(error, HTTPException) and error.code == 404:
        return Problem(404, "There is nothing at this path. /docs lists the calls.", NotFound.code)
    if isinstance(error, HTTPException) and (status := error.code):
        return Problem(status, error.description or error.name, _HTTP_CODES.get(status, Refusal.code))
    logging.getLogger(__name__).error("Request %s failed", call.id, exc_info=error)
    detail = "The request failed through a fault in the service. Its log has more, under this request_id."
    return Problem(500, detail, "internal_error")


def log_refusal(call: Call, status: int) -> None:
    """The detail may quote a cell, so it stays out of the log."""
    log("refusal", request_id=call.id, key=call.caller and call.caller.name, path=call.path[:300], status=status)


def _printable(value: Any) -> Any:
    return value[:LONGEST_TEXT].encode(errors="replace").decode() if isinstance(value, str) else value
