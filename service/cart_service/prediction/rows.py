"""The rows that a request is about: sent with it, stored as a dataset, or recorded as decisions."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import NoneType
from typing import Any

import orjson

from cart_engine import InputError
from cart_service import tables
from cart_service.contract.settings import READING, Given, part_for, without_nulls
from cart_service.errors import Forbidden
from cart_service.limits import Limits, enforce_rows
from cart_service.prediction import recording
from cart_service.registry import datasets
from cart_service.registry.decisions.reading import Window
from cart_service.registry.records import Version
from cart_service.runtime.cache import Loaded
from cart_service.runtime.process import Runtime
from cart_service.tables import identifiers, read_options
from cart_service.training import windows
from cart_service.training.windows import WindowTable

_FEW_ROWS, _CELL_TYPES = 200, (str, int, float, bool, NoneType)


@dataclass
class Rows:
    """A table to answer for: a parsed JSON body with `rows` or `columns`, a file's bytes, or one already read."""

    content: dict[str, Any] | bytes | tables.Table
    limits: Limits
    options: Given = field(default_factory=dict)  # reading options, such as `decimal`
    is_private: bool = False  # the caller may learn totals over these rows, and nothing about any one of them
    recorded: WindowTable | None = None  # the decisions that the table is made of
    _tables: dict[int, tables.Table] = field(default_factory=dict, init=False)

    @property
    def digest(self) -> str:
        """The id that this table has, or would have, as a dataset. Decisions have a hash of their own."""
        if self.recorded:
            return self.recorded.digest
        assert not isinstance(self.content, tables.Table), "only /v2 sends a table that is already read"
        content = orjson.dumps(self.content) if isinstance(self.content, dict) else self.content
        return hashlib.sha256(content).hexdigest()

    def table(self, loaded: Loaded) -> tables.Table:
        """Read the table as this version reads files: it remembers its training table's encoding and header."""
        if isinstance(self.content, tables.Table):
            return self.content
        if (version := loaded.version.version) not in self._tables:
            self._tables.clear()  # a comparison reads it for one version and then the other, so one is kept at a time
            if isinstance(self.content, dict):
                self._tables[version] = tables.read_json(self.content, self.limits)
            else:
                self._tables[version] = loaded.reader.open(self.content, read_options(self.options))
        return self._tables[version]

    def encode(self, loaded: Loaded, strict: bool = False) -> tables.Batch:
        if isinstance(self.content, dict) and not self.options:
            return loaded.reader.read_json(self.content, strict=strict)
        return loaded.reader.read(self.table(loaded), read_options(self.options), strict=strict)

    def texts(self, loaded: Loaded, name: str, required_as: str | None = None) -> recording.Texts:
        """Read a column that is no feature as text. A few JSON rows that all name it exactly need no table."""
        rows = self.content.get("rows") if isinstance(self.content, dict) else None
        if rows and len(rows) <= _FEW_ROWS and all(type(row.get(name, ())) in _CELL_TYPES for row in rows):
            return [identifiers.as_text(row[name]) for row in rows]
        return identifiers.texts_in(self.table(loaded), name, required_as)

    def labels(self, loaded: Loaded) -> dict[str, Any]:
        return loaded.reader.labels(self.table(loaded), read_options(self.options))


@contextmanager
def stored_rows(
    runtime: Runtime, dataset: str, version: Version, options: Given, *, may_read: bool, strict: bool = False
) -> Iterator[Rows]:
    """Open a stored table for `version` to answer for. Do all the work with its rows inside this block.

    A caller who may not read it cannot give reading options, since each refusal would reveal something about a cell.
    """
    options = _allowed(options, strict, may_read)
    if dataset in (version.dataset, version.requested_settings.get("validation_dataset")):
        options = part_for(READING, version.requested_settings) | options
    with reading_stored_rows(runtime, may_read):
        yield Rows(datasets.read(runtime.db, dataset), runtime.limits, options, is_private=not may_read)


@contextmanager
def recorded_rows(
    runtime: Runtime, window: Window, options: Given, *, may_read: bool, strict: bool = False
) -> Iterator[Rows]:
    """Open a window of decisions as `stored_rows` opens a dataset."""
    options = _allowed(options, strict, may_read)
    enforce_rows(runtime.limits, windows.require_some(runtime, window))
    with reading_stored_rows(runtime, may_read):
        recorded = WindowTable(runtime, window)
        yield Rows(recorded.table(), runtime.limits, options, is_private=not may_read, recorded=recorded)


def _allowed(options: Given, strict: bool, may_read: bool) -> dict[str, Any]:
    options = without_nulls(options)
    if not may_read and (name := next(iter(options), "strict" if strict else None)):
        message = f"With a stored table, `{name}` needs the role 'train', as it can reveal the rows."
        raise Forbidden(message, setting=name)
    return options


@contextmanager
def reading_stored_rows(runtime: Runtime, may_read: bool) -> Iterator[None]:
    """Take a turn among the analyses, and keep refusals, which quote cells, from a caller who may not read them."""
    with runtime.analysis():
        try:
            yield
        except InputError:
            if may_read:
                raise
            raise InputError(
                "The stored table lacks a column that is needed, or holds a value that cannot be read. "
                "The cause may quote its rows, so only a key with the role 'train' is told it.",
                code="withheld",
            ) from None
