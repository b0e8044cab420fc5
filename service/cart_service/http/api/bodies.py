"""Request bodies: JSON, a multipart form or a bare file, each within its limit."""

import io
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from datetime import time
from typing import IO, Any

import orjson
from marshmallow import Schema
from werkzeug.datastructures import FileStorage, MultiDict
from werkzeug.exceptions import RequestEntityTooLarge

from cart_engine import InputError
from cart_service import tables
from cart_service.contract.files import GZIP
from cart_service.contract.settings import READING, part_for, without_nulls
from cart_service.errors import Forbidden, Refusal, TooLarge, UnsupportedType
from cart_service.http.api.validation import from_text, load, once_each
from cart_service.http.call import Call
from cart_service.limits import MB, enforce
from cart_service.prediction.rows import Rows, recorded_rows, stored_rows
from cart_service.registry import datasets
from cart_service.registry.decisions.reading import Window
from cart_service.registry.records import Version
from cart_service.training import submitting

JSON, MULTIPART = "application/json", "multipart/form-data"
CSV, ANY_FILE = "text/csv", "application/octet-stream"
UNDECLARED = ("", "application/x-www-form-urlencoded")  # what `curl -d` sends with JSON
TABLE_FIELDS = ("rows", "columns", "dataset", "decisions")
# These charsets are ignored: clients declare them whatever the file holds, and the reader tries UTF-8 first.
USUAL_CHARSETS = ("utf-8", "utf8", "us-ascii", "binary")


@dataclass
class Body:
    """The checked fields of a request, and its file if it has one."""

    fields: dict[str, Any]
    file: IO[bytes] | None = None
    file_name: str | None = None
    charset: str | None = None  # of the file, as its Content-Type declares it

    @property
    def tables(self) -> dict[str, Any]:
        """The tables that it carries or names, of which there should be one."""
        return without_nulls(part_for(TABLE_FIELDS, self.fields) | {"data": self.file})

    def with_encoding(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Let the file's charset stand for an `encoding` that is not given."""
        is_declared = self.charset and self.charset.lower() not in USUAL_CHARSETS and not settings.get("encoding")
        return {**settings, "encoding": self.charset} if is_declared else dict(settings)


def read(call: Call, schema: Schema, *, bare_file: bool = False) -> Body:
    if is_json(call):
        return Body(load(schema, read_json(call)))
    if call.mimetype == MULTIPART:
        return _read_form(call, schema)
    if not bare_file:
        raise UnsupportedType(f"Send JSON, or {MULTIPART} with the file in the part `data`.")
    return Body(load(schema, {}), spooled(call), charset=call.mimetype_params.get("charset"))


def spooled(call: Call) -> IO[bytes]:
    """Return the whole body as a file."""
    spool = tempfile.SpooledTemporaryFile(32 * MB)  # noqa: SIM115 - it lives as long as the body does
    for piece in pieces(call, "max_upload_bytes"):
        spool.write(piece)
    return spool


def is_json(call: Call) -> bool:
    return call.environ.get("CONTENT_TYPE") == JSON or call.is_json or call.mimetype in UNDECLARED


def read_json(call: Call) -> dict[str, Any]:
    """Parse the body as one object. No body at all is an empty one."""
    if not (data := whole(call, "max_json_bytes")):
        return {}
    try:
        return tables.parse_json(data, call.runtime.limits)
    except InputError as error:
        if call.is_json:
            raise
        raise UnsupportedType(f"Say what the body is, with Content-Type. It was taken for JSON. {error}") from None


def take_data(call: Call, body: Body, model: str = "") -> submitting.Data | None:
    """Take the table out of a body, to store it, and leave the settings. Any `decisions` are those of `model`."""
    table = _table_in(body, model)
    body.fields = body.with_encoding({name: value for name, value in body.fields.items() if name not in TABLE_FIELDS})
    if isinstance(table, dict):
        return submitting.upload(call.runtime, io.BytesIO(orjson.dumps(table)))
    if isinstance(table, str) and body.fields.get("append"):  # it is read before any job checks the key's scope
        datasets.get(call.runtime.db, table, call.scope)
    if table is None or isinstance(table, str | Window):
        return table
    return submitting.upload(call.runtime, table, body.file_name)


def take_rows(call: Call, body: Body, query: Mapping[str, Any]) -> Rows:
    """Take the table that a body carries, to answer for its rows."""
    table, limits = _table_in(body), call.runtime.limits
    options = _reading_options(body, query)
    assert not isinstance(table, str | Window), "a stored table is for open_rows"
    if table is None:
        raise no_table()
    if isinstance(table, dict):
        return Rows(table, limits, options)
    enforce(limits, "max_upload_bytes", table.seek(0, io.SEEK_END), "The file has {} bytes")
    table.seek(0)
    return Rows(table.read(), limits, options)


def open_rows(call: Call, body: Body, query: Mapping[str, Any], version: Version) -> AbstractContextManager[Rows]:
    """Take the rows as `take_rows` does, or open the stored `dataset` or the `decisions` that the body names."""
    if not body.tables.keys() & {"dataset", "decisions"}:
        return nullcontext(take_rows(call, body, query))
    table, options = _table_in(body, version.model), _reading_options(body, query)
    how = {"may_read": call.may_read_rows, "strict": query.get("strict", False)}
    if not isinstance(table, Window):
        dataset = datasets.get(call.runtime.db, str(table), call.scope).id
        return stored_rows(call.runtime, dataset, version, options, **how)
    if not call.may_read_rows and any(end and end.time() != time.min for end in (table.since, table.until)):
        raise Forbidden(
            "Give `since` and `until` as dates. A time of day needs the role 'train', as two windows could then "
            "differ by any one decision.",
            setting="decisions",
        )
    return recorded_rows(call.runtime, table, options, **how)


def no_table() -> InputError:
    return InputError("The request has no table. Send `rows` or `columns` in JSON, or a file in the part `data`.")


def _table_in(body: Body, model: str = "") -> dict[str, Any] | IO[bytes] | str | Window | None:
    given = body.tables
    if len(given) > 1:
        raise InputError(f"Send one table, not both `{'` and `'.join(given)}`.")
    if "decisions" in given:
        return Window(model, **given["decisions"])
    return given if given.keys() & {"rows", "columns"} else next(iter(given.values()), None)


def _reading_options(body: Body, query: Mapping[str, Any]) -> dict[str, Any]:
    return body.with_encoding(part_for(READING, {**query, **body.fields}))


def whole(call: Call, limit: str) -> bytes:
    """Return the body, unpacked if it is compressed. The limit holds before and after."""
    body = b"".join(pieces(call, limit))
    if not (_is_compressed(call) or body.startswith(GZIP)):
        return body
    limits, stream = call.runtime.limits, zlib.decompressobj(32 + zlib.MAX_WBITS)  # gzip or deflate
    with suppress(zlib.error):
        body = stream.decompress(body, getattr(limits, limit) + 1)
        enforce(limits, limit, len(body), "Unpacked, the body has at least {} bytes")
        if stream.eof and not stream.unused_data:
            return body
    raise UnsupportedType("A compressed body must be gzip or deflate, whole, and in one piece.")


def _is_compressed(call: Call) -> bool:
    return call.environ.get("HTTP_CONTENT_ENCODING", "identity") != "identity"


def pieces(call: Call, limit: str) -> Iterator[bytes]:
    """Yield the body. The bytes are counted here, because gunicorn does not report a cut-off body."""
    limits, declared, received = call.runtime.limits, call.content_length, 0
    enforce(limits, limit, declared or 0, "The body has {} bytes")
    while received != declared and (piece := call.stream.read(MB)):
        received += len(piece)
        enforce(limits, limit, received, "The body has at least {} bytes")
        yield piece
    if declared and received < declared:
        raise Refusal(f"The body ended after {received:,} of its {declared:,} bytes.")


def _read_form(call: Call, schema: Schema) -> Body:
    form, file = parse_form(call)
    given = load(schema, from_text(schema, form, "field"))
    return Body(given) if file is None else Body(given, file.stream, file.filename, file.mimetype_params.get("charset"))


def parse_form(call: Call) -> tuple[MultiDict, FileStorage | None]:
    """Return the fields of a multipart form that are filled in, and its file."""
    if _is_compressed(call):
        raise UnsupportedType("A form cannot be compressed as a whole. Gzip the file in its part `data` instead.")
    limits = call.runtime.limits
    call.max_content_length = limits.max_upload_bytes + MB  # room for the settings
    call.max_form_memory_size = max(limits.max_json_bytes, MB)
    try:
        form: MultiDict = MultiDict([(name, text) for name, text in call.form.items(multi=True) if text])
        files = once_each(call.files, "part")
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
    return form, files.get("data")
