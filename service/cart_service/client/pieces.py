"""Cuts a table into pieces, between its rows.

The server passes on from piece to piece what it has learnt of the file, such as its header. So the first piece of
text must hold the rows that the header is inferred from, and the last one any notes below the table.
"""

import codecs
import io
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa

from cart_service.client.errors import InvalidInput
from cart_service.client.sources import scratch
from cart_service.contract import files
from cart_service.limits import MB

_LONGEST_ROW = 32 * MB  # above the server's own limit, so that its message names the line
_BATCH_ROWS = 16_384
_LINE_END = rb"(?:\r\n?+|\n)"
_FILLED = re.compile(rb"[\w\x80-\xff]")
_ANY_DELIMITER = ",;\t|"


@dataclass(frozen=True)
class Piece:
    content: bytes
    length: int  # in bytes of text, or in rows
    more: bool  # the table goes on
    lines_before: int = 0


def cut(file: IO[bytes], encoding: str | None, delimiter: str | None, stack: ExitStack) -> "Pieces | None":
    """Return None for a file to send whole: one that cannot be cut, or one whose fault the server can name."""
    with suppress(pa.ArrowException, LookupError, TypeError, *files.DAMAGE):
        if (kind := files.binary_format(_opening(file))) in files.PACKED and not files.workbook_in(file, kind):
            shutil.copyfileobj(files.open_packed(file, kind), file := stack.enter_context(scratch()), MB)
            kind = files.binary_format(_opening(file))
        if kind in ("Parquet", "Arrow"):
            return _columnar(file, kind)
        if kind is None:
            return _text(*_in_single_bytes(file, encoding, stack), delimiter)
    return None


class TablePieces:
    """`peek(size)` gives the next rows in about that many bytes, or None at the end, and `take` moves past them."""

    encoding: str | None = None

    def __init__(self, batches: Iterator[pa.RecordBatch], schema: pa.Schema, n_rows: int | None) -> None:
        self._batches, self._n_rows, self._taken, self.done = batches, n_rows, 0, 0.0
        self._ahead = pa.Table.from_batches([], schema)

    def peek(self, size: int) -> Piece | None:
        held = self._read_ahead(size, 1)
        if not len(self._ahead):
            return None
        rows = self._ahead.slice(0, max(len(self._ahead) * size // max(held, size), 1))
        self._read_ahead(0, len(rows) + 1)
        files.write_arrow(rows, content := io.BytesIO())
        return Piece(content.getvalue(), len(rows), more=len(self._ahead) > len(rows))

    def take(self, piece: Piece) -> None:
        self._ahead = self._ahead.slice(piece.length)
        self._taken += piece.length
        self.done = self._taken / self._n_rows if self._n_rows else 0.0

    def _read_ahead(self, size: int, least_rows: int) -> int:
        """Hold this many bytes and rows, if the table has them. Return the bytes held."""
        batches, n_rows = self._ahead.to_batches(), len(self._ahead)
        held = self._ahead.nbytes if n_rows else 0
        try:
            while (held < size or n_rows < least_rows) and (batch := next(self._batches, None)) is not None:
                batch.validate(full=True)  # Arrow's writer trusts offsets
                batches.append(batch)
                held, n_rows = held + batch.nbytes, n_rows + len(batch)
        except (pa.ArrowException, OSError) as error:
            raise InvalidInput(f"The file is damaged or cut short: {error}.") from None
        self._ahead = pa.Table.from_batches(batches, self._ahead.schema)
        return held


class TextPieces:
    """With no `delimiters`, each line is a row. A copy goes on from the same place, and leaves this one there."""

    def __init__(self, file: IO[bytes], encoding: str | None, delimiters: bytes) -> None:
        self._delimiters, row = delimiters, _row_pattern(delimiters)
        self._file, self._size, self._lines, self._start = file, file.seek(0, io.SEEK_END), 0, 0
        self.encoding, self.done = encoding, 0.0
        self._rows = re.compile(b"(?:%s)*+" % row)
        self._head_end, self._tail_start = self._measure_head(re.compile(row)), self._find_tail()

    def peek(self, size: int) -> Piece | None:
        size = max(size, self._head_end + 1 - self._start)
        while self._start < self._size:
            self._file.seek(self._start)
            if (room := self._tail_start - self._start) <= 0 or self._start + size >= self._size:
                return Piece(text := self._file.read(), len(text), False, self._lines)
            end = self._last_end(text := self._file.read(min(size, room + 1)))
            is_enough = self._start + end >= self._head_end and _FILLED.search(text, 0, end)
            if is_enough or (size > _LONGEST_ROW and not end):
                return Piece(text[: end or size], end or len(text), True, self._lines)
            size = self._size if size > room else 2 * size
        return None

    def take(self, piece: Piece) -> None:
        self._lines += piece.content.count(b"\n") or piece.content.count(b"\r")
        self._start += piece.length
        self.done = self._start / self._size

    def _last_end(self, text: bytes) -> int:
        text = text.removesuffix(b"\r")  # it may be half of a line end
        end = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
        if not self._delimiters or _quotes_pair_up(text[:end], self._delimiters):
            return end
        rows = self._rows.match(text)
        return rows.end() if rows else 0

    def _measure_head(self, row: re.Pattern[bytes]) -> int:
        self._file.seek(0)
        text, end, filled = self._file.read(_LONGEST_ROW), 0, 0
        while filled <= files.HEAD_ROWS and (found := row.match(text, end)):  # one more, for a sep= line
            end, filled = found.end(), filled + bool(_FILLED.search(found[0]))
        return end

    def _find_tail(self) -> int:
        """Find where the last lines start. Blank lines are not counted."""
        start = self._file.seek(max(self._size - MB, 0))
        lines, filled = self._file.read().splitlines(keepends=True), 0
        while lines and filled <= files.HEAD_ROWS:
            filled += bool(_FILLED.search(lines.pop()))
        return start + sum(map(len, lines))


Pieces = TablePieces | TextPieces


def _opening(file: IO[bytes], size: int = files.OPENING_BYTES) -> bytes:
    file.seek(0)
    opening = file.read(size)
    file.seek(0)
    return opening


def _columnar(file: IO[bytes], kind: str) -> TablePieces:
    if kind == "Parquet":
        import pyarrow.parquet

        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=MB, pre_buffer=False, coerce_int96_timestamp_unit="us")
        return TablePieces(parquet.iter_batches(_BATCH_ROWS), parquet.schema_arrow, parquet.metadata.num_rows)
    if _opening(file).startswith(b"ARROW1"):
        reader = pa.ipc.open_file(file)
        return TablePieces(map(reader.get_batch, range(reader.num_record_batches)), reader.schema, None)
    stream = pa.ipc.open_stream(file)
    return TablePieces(iter(stream), stream.schema, None)


def _text(file: IO[bytes], encoding: str | None, delimiter: str | None) -> TextPieces | None:
    opening = _opening(file, MB).removeprefix(codecs.BOM_UTF8)
    if files.ARFF.match(opening):
        return None
    if files.JSON.match(opening):
        first, _, rest = opening.lstrip().replace(b"\r", b"\n").partition(b"\n")
        return TextPieces(file, encoding, b"") if files.is_json_line(first) and rest.strip() else None
    marks = files.DELIMITER_NAMES.get(delimiter.lower(), delimiter) if delimiter else _ANY_DELIMITER
    return TextPieces(file, encoding, marks.encode())


def _row_pattern(delimiters: bytes) -> bytes:
    if not (between := re.escape(delimiters)):
        return rb"[^\r\n]*+" + _LINE_END
    # A quote opens a cell only at its start. Elsewhere, as in 5" disk, it is an ordinary character.
    cell = rb'(?:(?:\A\xef\xbb\xbf)?+ *+"(?:[^"]++|"")*+"|(?! *+"))[^%s\r\n]*+' % between
    return rb"%s(?:[%s]%s)*+" % (cell, between, cell) + _LINE_END


def _quotes_pair_up(text: bytes, delimiters: bytes) -> bool:
    """Check that every other quote opens a cell and none is left open. This is far quicker than matching rows."""
    letters = np.frombuffer(b"\n" + text, np.uint8)
    quotes = np.flatnonzero(letters == ord('"'))
    return len(quotes) % 2 == 0 and bool(np.isin(letters[quotes[::2] - 1], list(delimiters + b'\r\n"')).all())


def _in_single_bytes(file: IO[bytes], encoding: str | None, stack: ExitStack) -> tuple[IO[bytes], str | None]:
    """Return text whose line ends and quotes are plain bytes, and its likeliest encoding if that is not UTF-8.

    A guess is left to the server to apply, since the version may know better.
    """
    if encoding is None:
        if _is_utf8(file):
            return file, None
        if not (encoding := files.detect_encoding(_blocks(file))):
            raise LookupError
        if not encoding.lower().startswith("utf"):
            return file, encoding
    copy = stack.enter_context(scratch())
    for text in codecs.iterdecode(_blocks(file), encoding):
        copy.write(text.encode())
    return copy, None


def _is_utf8(file: IO[bytes]) -> bool:
    if files.is_utf16(_opening(file, 2)):
        return False
    try:
        for _ in codecs.iterdecode(_blocks(file), "utf-8"):
            pass
    except UnicodeError:
        return False
    return True


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    return iter(lambda: file.read(MB), b"")
