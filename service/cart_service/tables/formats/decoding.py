"""Turn a text file into UTF-8."""

import codecs
from contextlib import suppress

import numpy as np
import pyarrow as pa

from cart_service.contract import files
from cart_service.limits import MB
from cart_service.tables import first_edition
from cart_service.tables.readings import Expected


def as_utf8(
    data: bytes | bytearray, told: str | None, expected: Expected, of_whole_file: str | None
) -> tuple[bytes | bytearray, str | None, list[str]]:
    """Return the text, the encoding to remember for later files, and a note if that was a guess.

    UTF-8 and UTF-16 show themselves. For other text, the encoding that training had goes before a new guess.
    """
    if told is not None:
        try:
            return _recoded(data, told), told, []
        except ValueError as error:
            raise files.bad_file(f"The file is not in the `encoding` {told!r}: {error}.", "encoding") from None
    if of_whole_file is None and _is_utf8(data):
        return data[3:] if data.startswith(codecs.BOM_UTF8) else data, None, []
    if (remembered := expected.dialect.encoding) and not files.is_utf16(data) and "a".encode(remembered) == b"a":
        with suppress(ValueError):
            return _recoded(data, remembered), remembered, []
    guess = of_whole_file or (first_edition.detect_encoding(data) if expected.edition == 1 else None)
    if guess := guess or files.detect_encoding(data[start : start + MB] for start in range(0, len(data), MB)):
        with suppress(ValueError):
            if guess.lower().startswith("utf"):
                return _recoded(data, guess), None, []
            note = f"The file is not UTF-8, and was read as {guess}. Set `encoding` if its letters look wrong."
            return _recoded(data, guess), guess, [note]
    raise files.bad_file(
        f"The file is not text in a usual encoding. Set `encoding`, if it is text. {files.FORMATS}", "encoding"
    )


def _recoded(data: bytes | bytearray, encoding: str) -> bytes:
    return data.decode(encoding).removeprefix("\ufeff").encode()


def _is_utf8(data: bytes | bytearray) -> bool:
    """UTF-8 is parsed where it lies, with no decoding."""
    with suppress(pa.ArrowInvalid):
        ends = pa.py_buffer(np.array([0, len(data)], np.int64))
        pa.Array.from_buffers(pa.large_string(), 1, [None, ends, pa.py_buffer(data)]).validate(full=True)
        return not files.is_utf16(data)
    return False
