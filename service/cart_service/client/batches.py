"""Predicts or explains a table of any size, a piece at a time, with one version, step and threshold throughout."""

import io
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from copy import copy
from typing import Any

import orjson
import pyarrow as pa

from cart_engine.settings import SELECTORS
from cart_service.client.connection import Connection, Upload, once
from cart_service.client.errors import InvalidInput, ServerError
from cart_service.client.pieces import Pieces, TablePieces, TextPieces, cut
from cart_service.client.sources import Data, library_of, opened, to_table
from cart_service.client.spelling import path_of
from cart_service.contract.files import ARROW, PIECE, write_arrow
from cart_service.limits import MB

FIRST_PIECE_BYTES = MB  # a file up to this size goes as it is, in one request
CALL_BYTES = 16 * MB  # of a piece and its answer together

_SETTLED_FURTHER_DOWN = ("decimal", "date_order")  # ambiguities that a later piece of the file may resolve
_STAMPED = ("version", "step", "threshold", "side")
_EVIDENCE = ("date_orders", "proven_marks")


class Scoring:
    """One run over a table. A `predict` key cannot look an alias up, so the first answer fixes the subtree."""

    def __init__(self, connection: Connection, action: str, model: str, ref: str | int, query: dict[str, Any]) -> None:
        self._connection, self._action, self._model, self._ref, self._query = connection, action, model, ref, query
        self._retry_key = query.pop("idempotency_key", None)
        self._served: dict[str, Any] = {}
        self._through: dict[str, str] = {}  # the alias that led to that subtree, and its side
        self._rows = 0
        self._warnings: Counter[tuple[str, str | None]] = Counter()
        self._state: dict[str, Any] = {}  # what the server has learnt of the file from its pieces so far
        self._size, self._ceiling = FIRST_PIECE_BYTES, CALL_BYTES

    def summary(self) -> dict[str, Any]:
        warnings = [{"code": code, "column": name, "count": count} for (code, name), count in self._warnings.items()]
        return {"model": self._model, **self._served, **self._through, "rows": self._rows, "warnings": warnings}

    def answers(self, data: Data, stamp: bool = False) -> Iterator[pa.Table]:
        for table in self._tables(data):
            self._rows += len(table)
            for name in _STAMPED if stamp else ():
                if (value := (self._served | self._through).get(name)) is not None:
                    table = table.append_column(f"model_{name}", pa.repeat(value, len(table)))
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
        with opened(data, self._connection.progress) as upload, ExitStack() as stack:
            if upload.size <= FIRST_PIECE_BYTES:
                try:
                    yield self._whole(upload)
                    return
                except InvalidInput as error:
                    if error.status != 413:
                        raise
            pieces = cut(upload.file, self._query.get("encoding"), self._query.get("delimiter"), stack)
            if pieces is None or pieces.peek(1) is None:
                yield self._whole(upload)
            else:
                self._query = self._query | {"encoding": None}
                yield from self._in_pieces(pieces)

    def _whole(self, upload: Upload) -> pa.Table:
        return self._counted(self._ask(upload, self._query))

    def _in_pieces(self, pieces: Pieces) -> Iterator[pa.Table]:
        self._state = {"encoding": pieces.encoding}
        while True:
            try:
                answer = self._next(pieces)
            except InvalidInput as error:
                may_be_settled = error.code == "ambiguous" and error.setting in _SETTLED_FURTHER_DOWN
                if not (may_be_settled and self._look_ahead(pieces)):
                    raise
                continue
            if answer is None:
                return
            if self._connection.progress:
                self._connection.progress("scoring", pieces.done)
            yield self._counted(answer)

    def _next(self, pieces: Pieces, look_ahead: bool = False) -> pa.Table | None:
        """Send the next piece, after a line with what the earlier ones have shown. None at the end."""
        while piece := pieces.peek(self._size):
            state = self._state | {"more": piece.more, "look_ahead": look_ahead, "lines": piece.lines_before}
            query = self._query | ({"id": None} if look_ahead else {})
            try:
                answer = self._ask(Upload(io.BytesIO(b"%s%s\n%s" % (PIECE, orjson.dumps(state), piece.content))), query)
            except InvalidInput as error:
                if error.status != 413 or self._size <= 1:
                    raise
                self._size = self._ceiling = min(self._size, len(piece.content)) // 2  # too large for the server
                continue
            pieces.take(piece)
            self._state = orjson.loads(answer.schema.metadata[b"piece"])
            share = len(piece.content) / (len(piece.content) + answer.nbytes)
            self._size = min(int(CALL_BYTES * share) + 1, self._ceiling)
            return answer
        return None

    def _look_ahead(self, pieces: Pieces) -> bool:
        """Search the rest of a text file for a date order or a decimal mark. Say whether any was found."""
        if not isinstance(pieces, TextPieces) or not (piece := pieces.peek(self._size)) or not piece.more:
            return False
        before, ahead, size = self._state, copy(pieces), self._size

        def evidence() -> dict[str, Any]:
            return {name: self._state[name] for name in _EVIDENCE if self._state.get(name) != before.get(name)}

        with suppress(InvalidInput):  # a fault further down must not hide this ambiguity
            while not evidence() and self._next(ahead, look_ahead=True) is not None:
                continue
        found = evidence()
        self._state, self._size = before | found, min(size, self._ceiling)
        return bool(found)

    def _ask(self, upload: Upload, query: dict[str, Any]) -> pa.Table:
        ref = self._ref
        if self._served:
            pinned = {name: self._served.get(name) for name in (*SELECTORS, "threshold")}
            ref, query = self._served["version"], query | pinned | self._through
        path = path_of("models", self._model, "versions", ref, self._action)
        headers = {"Accept": ARROW} | once(self._retry_key and f"{self._retry_key}/{self._rows}")  # one for each piece
        response = self._connection.send("POST", path, query=query, file=upload, headers=headers)
        said = response.headers
        if "Cart-Digest" not in said:
            raise ServerError(f"The answer from {self._connection.url} does not name the version that gave it.")
        served = {"version": int(said["Cart-Version"]), "step": int(said["Cart-Step"]), "digest": said["Cart-Digest"]}
        if "Cart-Threshold" in said:
            served["threshold"] = float(said["Cart-Threshold"])
        if self._served not in ({}, served):
            raise ServerError(f"Version {ref} changed during the run, so {self._connection.url} is not one registry.")
        if not self._served:
            self._through = {name: said[f"Cart-{name}"] for name in ("alias", "side") if f"Cart-{name}" in said}
        self._served = served
        return pa.ipc.open_stream(response.content).read_all()

    def _counted(self, answer: pa.Table) -> pa.Table:
        for warning in orjson.loads(answer.schema.metadata[b"warnings"]):
            self._warnings[warning["code"], warning["column"]] += warning["count"]
        return answer.replace_schema_metadata()
