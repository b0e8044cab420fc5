"""Request bodies: JSON, a multipart form or a bare file, each within its limit."""

import io
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Any

import orjson
from marshmallow import Schema, fields
from werkzeug.exceptions import RequestEntityTooLarge

from cart_engine import InputError
from cart_service import tables, training
from cart_service.api.schemas import Reading
from cart_service.api.validation import load, once_each
from cart_service.errors import Refusal, TooLarge, UnsupportedType
from cart_service.limits import MB, enforce
from cart_service.registry import datasets
from cart_service.serving import Rows
from cart_service.web.call import Call

JSON, MULTIPART, CSV, ARROW = (
    "application/json",
    "multipart/form-data",
    "text/csv",
    "application/vnd.apache.arrow.stream",
)
FILE_TYPES = (CSV, ARROW, "application/vnd.apache.parquet", "application/octet-stream")
UNDECLARED = ("", "application/x-www-form-urlencoded")  # what `curl -d` sends with JSON
READING = frozenset(Reading().fields)


@dataclass
class Body:
    """The checked fields of a request, and its file if it has one."""

    fields: dict[str, Any]
    file: IO[bytes] | None = None
    file_name: str | None = None


def read(call: Call, schema: Schema, *, bare_file: bool = False) -> Body:
    if is_json(call):
        return Body(load(schema, read_json(call)))
    if call.mimetype == MULTIPART:
        return _read_form(call, schema)
    if not bare_file:
        raise UnsupportedType(f"Send JSON, or {MULTIPART} with the file in the part `data`.")
    spool = tempfile.SpooledTemporaryFile(32 * MB)  # noqa: SIM115 - it lives as long as the body does
    for piece in pieces(call, "max_upload_bytes"):
        spool.write(piece)
    return Body(load(schema, {}), spool)


def is_json(call: Call) -> bool:
    return call.environ.get("CONTENT_TYPE") == JSON or call.is_json or call.mimetype in UNDECLARED


def read_json(call: Call) -> dict[str, Any]:
    """Parse the body as one object. No body at all is an empty one."""
    if not (data := b"".join(pieces(call, "max_json_bytes"))):
        return {}
    try:
        return tables.parse_json(data, call.runtime.limits)
    except InputError as error:
        if call.is_json:
            raise
        raise UnsupportedType(f"Say what the body is, with Content-Type. It was taken for JSON. {error}") from None


def take_data(call: Call, body: Body) -> training.Data | None:
    """Take the table out of a body, to store it."""
    table = _take_table(body)
    if isinstance(table, dict):
        return training.upload(call.runtime, io.BytesIO(orjson.dumps(table)))
    return table if table is None or isinstance(table, str) else training.upload(call.runtime, table, body.file_name)


def take_rows(call: Call, body: Body, query: Mapping[str, Any]) -> Rows | None:
    """Take the table out of a body, to answer for its rows."""
    table, limits = _take_table(body), call.runtime.limits
    options = {name: value for name, value in {**query, **body.fields}.items() if name in READING}
    if table is None:
        return None
    if isinstance(table, str):
        return Rows(datasets.read(call.runtime.db, table), limits, options)
    if isinstance(table, dict):
        return Rows(table, limits, options)
    enforce(limits, "max_upload_bytes", table.seek(0, io.SEEK_END), "The file has {} bytes")
    table.seek(0)
    return Rows(table.read(), limits, options)


def no_table() -> InputError:
    return InputError("The request has no table. Send `rows` or `columns` in JSON, or a file in the part `data`.")


def _take_table(body: Body) -> dict[str, Any] | IO[bytes] | str | None:
    given = {name: body.fields.pop(name, None) for name in ("rows", "columns", "dataset")} | {"data": body.file}
    given = {name: table for name, table in given.items() if table is not None}
    if len(given) > 1:
        raise InputError(f"Send one table, not both `{'` and `'.join(given)}`.")
    return given if given.keys() & {"rows", "columns"} else next(iter(given.values()), None)


def pieces(call: Call, limit: str) -> Iterator[bytes]:
    """Yield the body. gunicorn ends one that was cut off as if it were whole, so this counts."""
    limits, declared, received = call.runtime.limits, call.content_length, 0
    enforce(limits, limit, declared or 0, "The body has {} bytes")
    while received != declared and (piece := call.stream.read(MB)):
        received += len(piece)
        enforce(limits, limit, received, "The body has at least {} bytes")
        yield piece
    if declared and received < declared:
        raise Refusal(f"The body ended after {received:,} of its {declared:,} bytes.")


def _read_form(call: Call, schema: Schema) -> Body:
    limits = call.runtime.limits
    call.max_content_length = limits.max_upload_bytes + MB  # room for the settings
    call.max_form_memory_size = max(limits.max_json_bytes, MB)
    try:
        form, files = once_each(call.form, "field"), once_each(call.files, "part")
    except RequestEntityTooLarge:
        raise TooLarge(
            f"The form is past the limit of {limits.max_upload_bytes:,} bytes (CART_MAX_UPLOAD_BYTES), "
            "or has too many parts."
        ) from None
    except InputError:
        raise
    except ValueError as error:
        raise Refusal(f"The multipart body is broken or was cut off: {error}") from None
    if "data" in form or files.keys() - {"data"}:
        raise InputError("Send the table as a file in the part `data`. With curl: -F data=@table.csv")
    file = files.get("data")
    given = load(schema, from_text(schema, form))
    return Body(given, file.stream, file.filename) if file is not None else Body(given)


def from_text(schema: Schema, given: Mapping[str, str]) -> dict[str, Any]:
    """Read the values of a form or a query: text as it is, anything else as JSON if it is that."""

    def value(name: str, text: str) -> Any:
        if isinstance(schema.fields.get(name), fields.String):
            return text
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError:
            return text

    return {name: value(name, text) for name, text in given.items()}
