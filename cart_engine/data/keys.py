"""Columns that name the rows rather than describe them. In a sorted table, such a key predicts the target perfectly,
and new rows not at all.
"""

import re
from operator import ge, le

import numpy as np

from cart_engine.data.columns import Coded, Column

_ENOUGH_TEXTS = 20  # with fewer rows, real categories may well all differ
_NEARLY_ALL = 0.9
_LARGE_TABLE = 500  # in a smaller one, rising whole numbers may be years or doses
_LONG_COUNT = 100  # a column that counts 1, 2, 3 and on this far numbers the rows, whatever its name

_ID_NAME = re.compile(r"id$|^id[\W_]|^(index|idx|key|row|rownames?|row[\W_]?num(ber)?)$|[\W_](key|no|nr|number)\.?$")
_WORD_IN_ID = re.compile(r"(paid|bid|valid|acid|liquid|fluid|solid|lipid|grid|humid|(^|[\W_])(aid|mid))$")
# These names may also be those of a count or an amount, so their values must rise or fall down the table too.
_SERIAL_NAME = re.compile(
    r"(no|nr|nro|num|number|nummer|n[uú]m[eé]ro|key|serial|seq|sequence|index|[#№号號]|n[°º]|номер|번호)\.?$"
    r"|^(#|obs|observation|case|record|line|entry|ref|reference|s[/.]?n|lp\.?|stt)$"
)
_SAVED_INDEX = re.compile(r"unnamed: 0(\.\d+)?|\.\.\.1")  # what pandas and readr call row numbers that they read back

_COUNTS_ROWS = "it is a different whole number in every row and in order, like a row number or a key"


def left_out(name: str, reason: str) -> str:
    return f"Column {name[:80]!r} was left out: {reason}. Name it in `features` or `types` to keep it."


def is_named_as_id(name: str) -> bool:
    return bool(_ID_NAME.search(name.casefold())) and not _WORD_IN_ID.search(name.casefold())


def why_left_out(name: str, column: Column) -> str | None:
    """Say why a column is no use as a feature, or return None if it is of use."""
    name, named_as_id = name.casefold(), is_named_as_id(name)
    if _SAVED_INDEX.fullmatch(name):
        return "it holds row numbers"
    if isinstance(column, Coded):
        return _why_levels_are_left_out(column, named_as_id)
    if not isinstance(column, np.ndarray):
        return None
    if not len(column) or (column[0] != column[0] and np.isnan(column).all()):
        return "it has no values"
    if column.dtype.kind == "M" or not (named_as_id or _may_be_in_order(column[:32].tolist())):
        return None
    numbers = column[~np.isnan(column)]
    if len(numbers) <= 2 or not _are_distinct_and_whole(numbers, ordered=not named_as_id):
        return None
    if named_as_id:
        return "it is a different whole number in every row, like an id"
    is_count = len(numbers) >= _LONG_COUNT and numbers[0] in (0, 1) and numbers[-1] - numbers[0] == len(numbers) - 1
    return _COUNTS_ROWS if is_count or len(numbers) >= _LARGE_TABLE or _SERIAL_NAME.search(name) else None


def spare_the_last(reasons: dict[str, str | None]) -> dict[str, str | None]:
    """Keep rising numbers where no other feature is left, since they are then what the table is about."""
    if None in reasons.values():
        return reasons
    return {name: None if reason == _COUNTS_ROWS else reason for name, reason in reasons.items()}


def _why_levels_are_left_out(column: Coded, named_as_id: bool) -> str | None:
    if column.codes[:1].max(initial=-1) < 0 and column.codes.max(initial=-1) < 0:
        return "it has no values"
    if 3 * len(column.levels) < len(column) and not named_as_id:
        return None
    counts = np.bincount(column.codes + 1)[1:]
    n_levels, n_values = np.count_nonzero(counts), counts.sum()
    enough = n_values >= _ENOUGH_TEXTS and 2 * n_values > len(column)
    if (enough and n_levels >= _NEARLY_ALL * n_values) or (named_as_id and n_levels == n_values > 2):
        return "it is different in nearly every row, like a name or an id"
    return None


def _may_be_in_order(first: list[float]) -> bool:
    """Check only a column's first values, which is quick and rules out nearly every column."""
    return not any(map(ge, first, first[1:])) or not any(map(le, first, first[1:]))


def _are_distinct_and_whole(numbers: np.ndarray, ordered: bool) -> bool:
    if (np.floor(numbers) < numbers).any():
        return False
    numbers = numbers if ordered else np.sort(numbers)
    return bool((numbers[1:] > numbers[:-1]).all() or (numbers[1:] < numbers[:-1]).all())


def are_too_long(whole_numbers: np.ndarray) -> bool:
    """Say whether some of these differ only in digits that a float cannot hold, as codes do."""
    if not len(whole_numbers) or (whole_numbers.max() <= 2**53 and whole_numbers.min() >= -(2**53)):
        return False
    distinct = np.unique(whole_numbers)
    return len(np.unique(distinct.astype(np.float64))) < len(distinct)


def too_long(name: str) -> str:
    return f"Column {name[:80]!r} has whole numbers too long to tell apart as amounts, and was read as codes."
