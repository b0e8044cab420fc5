"""Answers as CSV or Arrow, for a caller whose `Accept` asks for one."""

import json
from typing import Any

import orjson
import pyarrow as pa
from flask import Response
from werkzeug.datastructures import MIMEAccept

from cart_engine import InputError
from cart_engine.wording import spell
from cart_service.contract.answers import to_arrow, to_csv
from cart_service.contract.files import ARROW
from cart_service.http.api import bodies
from cart_service.http.api.resource import BINARY
from cart_service.http.api.version_routes import identity_headers
from cart_service.http.call import Call
from cart_service.prediction.answering import Answer, Warnings

AS_A_TABLE = {bodies.CSV: BINARY, ARROW: BINARY}
WARNINGS_HEADER_BYTES = 2000  # nginx refuses an answer whose headers pass 4 kB in all


def wanted_type(call: Call) -> str:
    if call.environ.get("HTTP_ACCEPT", "*/*") in ("*/*", bodies.JSON):
        return bodies.JSON
    # werkzeug matches a type only if its parameters match too, and many clients add a charset.
    accepted = MIMEAccept([(kind.partition(";")[0].strip(), quality) for kind, quality in call.accept_mimetypes])
    return accepted.best_match((bodies.JSON, bodies.CSV, ARROW), bodies.JSON)


def as_table(answer: Answer, id_column: str | None, media_type: str, more: dict[str, Any]) -> Response:
    """Answer with one row for each row. What a JSON answer says besides goes into headers."""
    classes, values, warnings = answer.served.classes, answer.values, answer.warnings
    decisions = answer.served.subtree.decide(values)
    columns = {"prediction": pa.array(classes).take(decisions) if classes else decisions}
    columns |= {f"probability_{spell(label)}": shares for label, shares in zip(classes or (), values.T, strict=False)}
    columns |= more
    if id_column in columns:
        raise InputError(f"The id column cannot be {id_column!r}: the answer has a column of that name.", setting="id")
    if id_column is not None:
        columns = {id_column: answer.ids} | columns
    metadata = {"warnings": orjson.dumps(warnings)} | ({"piece": answer.piece} if answer.piece else {})
    content = to_csv(columns) if media_type == bodies.CSV else to_arrow(columns, metadata)
    said = {"Cart-Warnings": _warnings_header(warnings), "Cart-Warning-Count": str(len(warnings))}
    return Response(content, headers=identity_headers(answer.served) | said, mimetype=media_type)


def _warnings_header(warnings: Warnings) -> str:
    """List the first warnings that fit, as JSON in ASCII."""
    listed, size = [], 0
    for warning in warnings:
        column = warning.column and warning.column[:100]
        text = json.dumps({"code": warning.code, "column": column, "count": warning.count})
        if (size := size + len(text) + 2) > WARNINGS_HEADER_BYTES:
            break
        listed.append(text)
    return f"[{', '.join(listed)}]"
