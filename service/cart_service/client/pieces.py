"""Cuts a table into pieces, each of which the server reads as it would read those rows in the whole.

The server tells a text file's header, delimiter and quoting from its first rows. So every piece of text opens with
the file's own first rows, its head, and their answers are dropped again.
"""

import codecs
import gzip
import io
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import IO, Protocol

import numpy as np
import pyarrow as pa

from cart_service.client.errors import InvalidInput
from cart_service.client.sources import scratch, write_arrow
from cart_service.common import files

MB = 2**20
_LONGEST_ROW = 32 * MB  # above the server's own limit, so that its message names the line
_BATCH_ROWS = 16_384
_LINE_END = rb"(?:\r\n?+|\n)"
_ANY_DELIMITER = ",;\t|"


@dataclass(frozen=True)
class Piece:
    content: bytes
    length: int  # in bytes of text, or in rows
    lines_skipped: int = 0  # of the file, between the head and this piece's own


class Pieces(Protocol):
    head: bytes
    done: float  # the share that has been taken

    def peek(self, size: int) -> Piece | None:
        """The next rows, in about `size` bytes but at least one. None at the end."""

    def take(self, piece: Piece) -> None: ...


def cut(file: IO[bytes], encoding: str | None, delimiter: str | None, stack: ExitStack) -> Pieces | None:
    """Return None for a file to send whole: a workbook, a JSON document, or one whose fault the server can name."""
    with suppress(pa.ArrowException, gzip.BadGzipFile, EOFError, zlib.error, UnicodeError, LookupError):
        if _opening(file).startswith(files.GZIP):
            shutil.copyfileobj(gzip.GzipFile(fileobj=file, mode="rb"), file := stack.enter_context(scratch()), MB)
        opening = _opening(file)
        if opening.startswith((files.PARQUET, files.ARROW_FILE, files.ARROW_STREAM)):
            return _columnar(file, opening)
        if not opening.startswith((files.ZIP, *files.NOT_READ)) and (text := _as_utf8(file, encoding, stack)):
            return _text(text, delimiter)
    return None


class TablePieces:
    head = b""

    def __init__(self, batches: Iterator[pa.RecordBatch], schema: pa.Schema, n_rows: int | None) -> None:
        self._batches, self._n_rows, self._taken, self.done = batches, n_rows, 0, 0.0
        self._ahead = pa.Table.from_batches([], schema)

    def peek(self, size: int) -> Piece | None:
        batches, held = self._ahead.to_batches(), self._ahead.nbytes if len(self._ahead) else 0
        try:
            while held < size and (batch := next(self._batches, None)) is not None:
                batch.validate(full=True)  # Arrow's writer trusts offsets
                batches.append(batch)
                held += batch.nbytes
        except (pa.ArrowException, OSError) as error:
            raise InvalidInput(f"The file is damaged or cut short: {error}.") from None
        self._ahead = pa.Table.from_batches(batches, self._ahead.schema)
        if not len(self._ahead):
            return None
        rows = self._ahead.slice(0, max(len(self._ahead) * size // max(held, size), 1))
        write_arrow(rows, content := io.BytesIO())
        return Piece(content.getvalue(), len(rows))

    def take(self, piece: Piece) -> None:
        self._ahead = self._ahead.slice(piece.length)
        self._taken += piece.length
        self.done = self._taken / self._n_rows if self._n_rows else 0.0


class TextPieces:
    """UTF-8 text, cut between rows. With no `delimiters`, each line is a row."""

    def __init__(self, file: IO[bytes], delimiters: bytes) -> None:
        self._delimiters, row = delimiters, _row_pattern(delimiters)
        self._file, self._size, self._lines, self.done = file, file.seek(0, io.SEEK_END), 0, 0.0
        self._rows = re.compile(b"(?:%s)*+" % row)
        self.head = self._read_head(re.compile(row))
        self._start = len(self.head)

    def peek(self, size: int) -> Piece | None:
        while True:
            self._file.seek(self._start)
            text = self._file.read(size)
            end = len(text) if self._start + len(text) == self._size else self._last_end(text)
            if end or not text or size > _LONGEST_ROW:
                return Piece(self.head + text[: end or size], end or size, self._lines) if text else None
            size *= 2

    def take(self, piece: Piece) -> None:
        self._lines += piece.content.count(b"\n", len(self.head)) or piece.content.count(b"\r", len(self.head))
        self._start += piece.length
        self.done = self._start / self._size

    def _last_end(self, text: bytes) -> int:
        text = text.removesuffix(b"\r")  # it may be half of a line end
        end = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
        if not self._delimiters or _quotes_pair_up(text[:end], self._delimiters):
            return end
        rows = self._rows.match(text)
        return rows.end() if rows else 0

    def _read_head(self, row: re.Pattern[bytes]) -> bytes:
        self._file.seek(0)
        text, end, filled = self._file.read(_LONGEST_ROW), 0, 0
        while filled <= files.HEAD_ROWS and (found := row.match(text, end)):  # one more, for a sep= line
            end, filled = found.end(), filled + bool(re.search(r"\w", found[0].decode()))
        return text[:end]


def _opening(file: IO[bytes], size: int = 8) -> bytes:
    file.seek(0)
    opening = file.read(size)
    file.seek(0)
    return opening


def _columnar(file: IO[bytes], opening: bytes) -> TablePieces:
    if opening.startswith(files.PARQUET):
        import pyarrow.parquet

        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=MB, pre_buffer=False)
        return TablePieces(parquet.iter_batches(_BATCH_ROWS), parquet.schema_arrow, parquet.metadata.num_rows)
    if opening.startswith(files.ARROW_FILE):
        reader = pa.ipc.open_file(file)
        return TablePieces(map(reader.get_batch, range(reader.num_record_batches)), reader.schema, None)
    stream = pa.ipc.open_stream(file)
    return TablePieces(iter(stream), stream.schema, None)


def _text(file: IO[bytes], delimiter: str | None) -> TextPieces | None:
    opening = _opening(file, MB).removeprefix(codecs.BOM_UTF8)
    if files.JSON.match(opening):
        first, _, rest = opening.lstrip().replace(b"\r", b"\n").partition(b"\n")
        one_row_a_line = first.startswith(b"{") and first.rstrip().endswith(b"}") and rest.strip()
        return TextPieces(file, b"") if one_row_a_line else None
    marks = files.DELIMITER_NAMES.get(delimiter.lower(), delimiter) if delimiter else _ANY_DELIMITER
    return TextPieces(file, marks.encode())


def _row_pattern(delimiters: bytes) -> bytes:
    if not (between := re.escape(delimiters)):
        return rb"[^\r\n]*+" + _LINE_END
    # A quote opens a cell only at its start. Elsewhere, as in 5" disk, it is a letter.
    cell = rb'(?:(?:\A\xef\xbb\xbf)?+ *+"(?:[^"]++|"")*+"|(?! *+"))[^%s\r\n]*+' % between
    return rb"%s(?:[%s]%s)*+" % (cell, between, cell) + _LINE_END


def _quotes_pair_up(text: bytes, delimiters: bytes) -> bool:
    """Whether every other quote opens a cell and none is left open. Far quicker than matching row by row."""
    letters = np.frombuffer(b"\n" + text, np.uint8)
    quotes = np.flatnonzero(letters == ord('"'))
    return len(quotes) % 2 == 0 and bool(np.isin(letters[quotes[::2] - 1], list(delimiters + b'\r\n"')).all())


def _as_utf8(file: IO[bytes], encoding: str | None, stack: ExitStack) -> IO[bytes] | None:
    """Decode once, since the pieces by themselves might each be taken for another encoding."""
    if encoding is None:
        if _is_utf8(file):
            return file
        if (encoding := files.detect_encoding(_telling_lines(file))) is None:
            return None
    file.seek(0)
    copy = stack.enter_context(scratch())
    for text in codecs.iterdecode(iter(lambda: file.read(MB), b""), encoding):
        copy.write(text.encode())
    return copy


def _is_utf8(file: IO[bytes]) -> bool:
    if 0 in _opening(file, 2):  # UTF-16 with no byte-order mark can be valid UTF-8 too
        return False
    try:
        for _ in codecs.iterdecode(iter(lambda: file.read(MB), b""), "utf-8"):
            pass
    except UnicodeError:
        return False
    return True


def _telling_lines(file: IO[bytes]) -> bytes:
    """A sample that shows the encoding, even if the only accents come late in the file."""
    if 0 in (opening := _opening(file, MB)):  # UTF-16
        return opening
    sample = bytearray()
    while len(sample) < MB and (block := file.read(2**12) + file.readline(MB)):
        if not block.isascii():
            sample += block
    return bytes(sample)
