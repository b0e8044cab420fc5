"""A table from any format, and how a name finds its column."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, count, repeat
from typing import Any, TypeVar

import pyarrow as pa

from cart_engine import InputError, did_you_mean
from cart_engine.data.arrow import places_in_order, unusable
from cart_service.contract.files import bad_file
from cart_service.tables import first_edition
from cart_service.tables.cells import Cells, quote, tidy
from cart_service.tables.pieces import PieceState
from cart_service.tables.readings import EDITION, Dialect

Item = TypeVar("Item")
Result = TypeVar("Result")

# A table's form is its delimiter, or one of these.
SHEET = "xlsx"
TYPED = "typed"  # JSON, and the binary formats but workbooks
ONE_COLUMN = "one column"  # text with no delimiter to go by

_ROWS_WORTH_THREADS = 20_000


def name_key(name: str) -> str:
    return tidy(name).casefold()


def tidy_names(names: Iterable[str]) -> list[str]:
    tidied = list(map(tidy, names))
    if len(set(tidied)) < len(tidied):
        name, times = Counter(tidied).most_common(1)[0]
        raise InputError(f"{times} columns are named {quote(name)}. Give each its own name.", column=name)
    return tidied


@dataclass(frozen=True)
class Scattered:
    """A column that lies in JSON rows under any of these keys, and may be absent from some."""

    rows: list[dict[str, Any]]
    keys: list[str]

    def values(self) -> list[Any]:
        values: list[Any] = [None] * len(self.rows)
        for key in self.keys:
            values = list(map(dict.get, self.rows, repeat(key), values))
        return values

    def first_absent(self) -> int | None:
        return next(compress(count(), map(set(self.keys).isdisjoint, self.rows)), None)


@dataclass(frozen=True)
class Typed:
    """A column of a file that has types, with what the file says about it."""

    values: pa.ChunkedArray
    metadata: dict[bytes, bytes] | None = None
    is_category: bool = False
    is_ordered: bool = False
    labels: dict[str, str] = field(default_factory=dict)  # for its codes
    unread: str | None = None  # the type of a column of lists, whose values were passed over

    def cells(self, name: str, edition: int) -> Cells:
        if self.unread:
            raise unusable(name, self.unread)
        if edition == 1:
            return Cells.from_arrow(name, first_edition.from_arrow(self.values))
        cells = Cells.from_arrow(name, self.values, self.metadata)
        is_category = self.is_category and not (cells.is_timestamp or cells.is_time)
        places = places_in_order(self.values) if self.is_ordered else None
        return replace(cells, is_category=is_category, labels=self.labels, places=places)


@dataclass(frozen=True)
class Table:
    """Named columns of equal length. A column is converted only when it is asked for."""

    columns: Mapping[str, Cells | Typed | Scattered | Sequence[Any]]
    n_rows: int
    form: str
    notes: tuple[str, ...] = ()
    elsewhere: str = ""  # where else a column that is not found may be
    dialect: Dialect = field(default_factory=Dialect)
    edition: int = EDITION  # of the version that it is read for
    piece: PieceState | None = None
    rows_before: int = 0  # in the earlier pieces of its file

    def __post_init__(self) -> None:
        if not self.n_rows:
            raise bad_file("The table has no rows.")

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.columns)

    def cells(self, name: str) -> Cells:
        column = self.columns[name]
        if isinstance(column, Typed):
            column = column.cells(name, self.edition)
        elif not isinstance(column, Cells):
            column = Cells.from_json(
                name, column.values() if isinstance(column, Scattered) else column, self.rows_before
            )
        return replace(column, rows_before=self.rows_before) if self.rows_before else column

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for name in self.columns:
            groups.setdefault(name_key(name), []).append(name)
        return groups

    def find(self, name: str, taken: Collection[str] = ()) -> str | None:
        """Find a column by its name, in any case and padding. One in `taken` is found only by its exact name."""
        if (tidied := tidy(name)) in self.columns:
            return tidied
        found = [other for other in self._by_key.get(name_key(name), ()) if other not in taken]
        if len(found) > 1:
            raise InputError(
                f"{quote(name)} could be column {quote(found[0])} or {quote(found[1])}. Rename one.", column=name
            )
        return found[0] if found else None

    def named_in(self, setting: str, name: str) -> str:
        return self.require(name, f"in `{setting}`", setting=setting)

    def require(self, name: str, role: str, taken: Collection[str] = (), setting: str | None = None) -> str:
        if (found := self.find(name, taken)) is not None:
            return found
        listed = ", ".join(map(quote, self.names[:12])) + (", ..." if len(self.columns) > 12 else "")
        hint = did_you_mean(name[:200], (other[:200] for other in self.columns if other not in taken))
        hint = hint or f" Its columns are: {listed}."
        if re.fullmatch(r"x\d+", name) and isinstance(self.dialect.header, int):
            hint += " If the file has no header, set `header` to 'none'."
        message = f"The table has no column {quote(name)} ({role}).{hint}{self.elsewhere}"
        raise InputError(message, code="missing_column", setting=setting, column=name)

    def require_in_every_row(self, found: str, name: str, role: str, taken: Collection[str] = ()) -> None:
        """Each JSON row must name the column, so that a misspelt key is not taken for a missing value."""
        if isinstance(column := self.columns[found], Scattered) and (row := column.first_absent()) is not None:
            hint = did_you_mean(name, (key[:200] for key in column.rows[row] if key not in taken))
            row += self.rows_before + 1
            message = f"Row {row} has no {quote(name)} ({role}). Send null for a missing value.{hint}"
            raise InputError(message, code="missing_column", column=name, row=row)

    def each(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Do some work for each column, on threads if columns are long. The first column's error is the one raised."""
        if self.n_rows < _ROWS_WORTH_THREADS:
            return list(map(work, items))
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            return list(pool.map(work, items))
