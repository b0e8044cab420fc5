"""Spot what a table holds besides data, and would mislead a model: identifiers, and a row of totals."""

import re
from collections.abc import Iterable

import numpy as np

from cart_engine import InputError
from cart_service.tables.cells import is_gap
from cart_service.tables.drafting import Draft
from cart_service.tables.numbers import Numbers
from cart_service.tables.table import TYPED, Table, name_key

_ENOUGH_ROWS = 20  # in fewer, real categories may well all differ
_NEARLY_ALL = 0.9

_ID_NAME = re.compile(r"id$|^id[\W_]|^(index|idx|key|row|rownames?|row[\W_]?num)$|[\W_](key|no|nr|number)\.?$")
_WORD_IN_ID = re.compile(r"(paid|bid|valid|acid|liquid|fluid|solid|lipid|grid|humid|(^|[\W_])(aid|mid))$")
_SAVED_INDEX = re.compile(r"unnamed: 0(\.\d+)?|\.\.\.1")  # what pandas and readr call row numbers that they read back
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def why_left_out(column: Draft) -> str | None:
    name = column.cells.name.casefold()
    named_as_id = bool(_ID_NAME.search(name)) and not _WORD_IN_ID.search(name)
    if column.is_empty:
        return "it has no values"
    if _SAVED_INDEX.fullmatch(name):
        return "it holds row numbers"
    if column.parsed is None:
        distinct = column.cells.distinct
        if 3 * len(distinct.texts) < len(column.cells) and not named_as_id:
            return None
        counts = distinct.counts[~is_gap(distinct.texts, column.reading.missing)]
        enough = counts.sum() >= _ENOUGH_ROWS and 2 * counts.sum() > len(column.cells)
        if (enough and len(counts) >= _NEARLY_ALL * counts.sum()) or (named_as_id and len(counts) == counts.sum() > 2):
            return "it is different in nearly every row, like a name or an id"
    elif named_as_id and isinstance(column.parsed, Numbers) and _are_all_different(column.parsed):
        return "it is a different whole number in every row, like an id"
    return None


def _are_all_different(numbers: Numbers) -> bool:
    distinct = numbers.cells.distinct
    present = ~is_gap(distinct.texts, numbers.missing)
    values = numbers.text.values["."][present] if numbers.plain is None else numbers.plain
    values = values if numbers.cells.numbers is None else numbers.cells.numbers
    return bool(present.sum() == distinct.counts[present].sum() > 2 and not (np.floor(values) < values).any())


def refuse_totals(table: Table, unless_in: Iterable[str] = ()) -> None:
    """Refuse a last row that alone opens with "Total", unless the first column is one of these, and so holds levels."""
    if table.form == TYPED or table.n_rows < 3:
        return
    first, last = table.cells(table.names[0]), table.n_rows - 1
    if _TOTAL.fullmatch((first.values[last].as_py() or "").strip()):
        distinct = first.distinct
        if distinct.counts[distinct.codes[last]] == 1 and name_key(first.name) not in map(name_key, unless_in):
            raise InputError(f"{first.at(last)} looks like a row of totals, which is not data. Delete that row.")
