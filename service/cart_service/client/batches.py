"""Scores a table of any size, a piece at a time, with one version and step throughout."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import orjson
import pyarrow as pa

from cart_service.client.connection import Connection, Progress, Upload
from cart_service.client.errors import InvalidInput, ServerError
from cart_service.client.pieces import MB, Pieces, TablePieces, cut
from cart_service.client.sources import Data, library_of, opened, to_table, write_arrow
from cart_service.client.spelling import path_of
from cart_service.common.settings import SELECTION

ARROW = "application/vnd.apache.arrow.stream"
FIRST_PIECE_BYTES = MB  # a file up to this size goes as it is, in one request
CALL_BYTES = 16 * MB  # of a piece and its answer together

# Where the server's messages count rows and lines.
_PLACE = re.compile(r"(?:^(?P<line>Line )|^Row |, row |, but row )(?P<number>\d+)\b")


class Scoring:
    """One run over a table. Its first answer settles the version and the step, which a `predict` key cannot look up."""

    def __init__(
        self, connection: Connection, model: str, ref: str | int, query: dict[str, Any], progress: Progress | None
    ) -> None:
        self._connection, self._model, self._ref, self._query = connection, model, ref, query
        self._progress = progress
        self._served: dict[str, Any] = {}
        self._rows = 0
        self._warnings: Counter[tuple[str, str]] = Counter()

    def summary(self) -> dict[str, Any]:
        warnings = [{"code": code, "column": name, "count": count} for (code, name), count in self._warnings.items()]
        return {"model": self._model, **self._served, "rows": self._rows, "warnings": warnings}

    def answers(self, data: Data, stamp: bool = False) -> Iterator[pa.Table]:
        for table in self._tables(data):
            self._rows += len(table)
            for name in ("version", "step") if stamp else ():
                table = table.append_column(f"model_{name}", pa.repeat(self._served[name], len(table)))
            yield table

    def _tables(self, data: Data) -> Iterator[pa.Table]:
        if library_of(data):
            table = to_table(data)
            if len(table):
                yield from self._in_pieces(TablePieces(iter(table.to_batches()), table.schema, len(table)))
            else:
                write_arrow(table, empty := io.BytesIO())
                yield self._whole(Upload(empty))
            return
        with opened(data, self._progress) as upload, ExitStack() as stack:
            if upload.size <= FIRST_PIECE_BYTES:
                try:
                    yield self._whole(upload)
                    return
                except InvalidInput as error:
                    if error.status != 413:
                        raise
            query = self._query
            pieces = cut(upload.file, query.get("encoding"), query.get("delimiter"), stack)
            if pieces is None or pieces.peek(1) is None:
                yield self._whole(upload)
            else:
                self._query = query | {"encoding": None}
                yield from self._in_pieces(pieces)

    def _whole(self, upload: Upload) -> pa.Table:
        table, self._warnings = self._ask(upload)
        return table

    def _in_pieces(self, pieces: Pieces) -> Iterator[pa.Table]:
        head_rows, head_warnings, rows_skipped = 0, self._warnings.copy(), 0
        if pieces.head:
            yield (head := self._whole(Upload(io.BytesIO(pieces.head))))
            head_rows, head_warnings = len(head), self._warnings.copy()
        size, ceiling = FIRST_PIECE_BYTES, CALL_BYTES
        while piece := pieces.peek(size):
            try:
                table, warnings = self._ask(Upload(io.BytesIO(piece.content)))
            except InvalidInput as error:
                if error.status == 413 and size > 1:  # the server's limits are its own, so they are found by trying
                    size = ceiling = min(size, len(piece.content)) // 2
                    continue
                detail = _in_whole_file(error.detail, head_rows, rows_skipped, piece.lines_skipped)
                raise InvalidInput(detail, error.problem | {"detail": detail}) from None
            pieces.take(piece)
            self._warnings += warnings - head_warnings
            rows_skipped += len(table) - head_rows
            size = min(CALL_BYTES * len(piece.content) // (len(piece.content) + table.nbytes) + 1, ceiling)
            if self._progress:
                self._progress("scoring", pieces.done)
            yield table.slice(head_rows)

    def _ask(self, upload: Upload) -> tuple[pa.Table, Counter[tuple[str, str]]]:
        ref, query = self._ref, self._query
        if self._served:
            ref, query = self._served["version"], query | dict.fromkeys(SELECTION) | {"step": self._served["step"]}
        path = path_of("models", self._model, "versions", ref, "predict")
        response = self._connection.send("POST", path, query=query, file=upload, headers={"Accept": ARROW})
        said = response.headers
        if "Cart-Digest" not in said:
            raise ServerError(f"The answer from {self._connection.url} does not name the version that gave it.")
        served = {"version": int(said["Cart-Version"]), "step": int(said["Cart-Step"]), "digest": said["Cart-Digest"]}
        if self._served not in ({}, served):
            raise ServerError(f"Version {ref} changed during the run, so {self._connection.url} is not one registry.")
        self._served = served
        warnings = Counter({(w["code"], w["column"]): w["count"] for w in orjson.loads(said["Cart-Warnings"])})
        return pa.ipc.open_stream(response.content).read_all(), warnings


def _in_whole_file(detail: str, head_rows: int, rows_skipped: int, lines_skipped: int) -> str:
    def moved(place: re.Match[str]) -> str:
        number = int(place["number"])
        number += lines_skipped if place["line"] else rows_skipped if number > head_rows else 0
        return place[0].removesuffix(place["number"]) + str(number)

    return _PLACE.sub(moved, detail, count=1)
