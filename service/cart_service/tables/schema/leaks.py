"""Spot what a table holds besides data, and would mislead a model: keys, and a row of totals."""

import re
from collections.abc import Iterable

import numpy as np

from cart_engine import Coded, Column
from cart_engine.data import keys
from cart_service.tables.cells import is_missing
from cart_service.tables.schema.drafting import Draft
from cart_service.tables.table import TYPED, Table, name_key
from cart_service.tables.values.numbers import Numbers

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


def why_left_out(draft: Draft) -> str | None:
    """Say why a column is a key or empty. Its marks and spellings are not settled yet, but a key needs neither."""
    cells, parsed = draft.cells, draft.parsed
    column: Column
    if draft.is_empty:
        column = np.array([np.nan])
    elif isinstance(parsed, Numbers):
        column = parsed.roughly()
    elif parsed is None and (keys.is_named_as_id(cells.name) or 3 * len(cells.distinct.texts) >= len(cells)):
        distinct = cells.distinct
        codes = np.where(is_missing(distinct.texts, draft.reading.missing), -1, np.arange(len(distinct.texts)))
        if codes.max(initial=-1) < 0:
            return None  # here NA is a level
        column = Coded(distinct.spread(codes, -1), tuple(range(len(codes))))
    else:
        return None
    return keys.why_left_out(cells.name, column)


def refuse_totals(table: Table, unless_in: Iterable[str] = ()) -> None:
    """Refuse a last row that alone opens with "Total", unless the first column is among those that hold levels."""
    if table.form == TYPED or table.n_rows < 3 or (table.piece and table.piece.more):
        return
    first, last = table.cells(table.names[0]), table.n_rows - 1
    if _TOTAL.fullmatch((first.values[last].as_py() or "").strip()):
        distinct = first.distinct
        if distinct.counts[distinct.codes[last]] == 1 and name_key(first.name) not in map(name_key, unless_in):
            raise first.fault_at(last, "looks like a row of totals, which is not data. Delete that row.")
