"""Missing values of a kind that training never saw: a row with no value at all, and a feature that has gone.

The functions take encoded values a feature at a time, with NaN for a missing value.
"""

from collections.abc import Sequence

import numpy as np

from cart_engine.data.columns import Feature
from cart_engine.errors import InputError

FEWEST_ROWS = 2  # one null is ordinary, and does not show that a column has gone


def empty_rows(by_feature: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(np.isnan(by_feature[0]))
    for values in by_feature[1:]:
        if not len(rows):
            break
        rows = rows[np.isnan(values[rows])]
    return rows


def absent_features(by_feature: np.ndarray, features: Sequence[Feature]) -> list[int]:
    """The places of the features that training always had, and that every one of these rows lacks."""
    lacking_at_first = np.flatnonzero(np.isnan(by_feature[:, :1]).any(axis=1)).tolist()
    return [at for at in lacking_at_first if not features[at].missing_share and np.isnan(by_feature[at]).all()]


def empty_row_error(row: int) -> InputError:
    return InputError(
        f"Row {row + 1} has no value for any feature (empty_row). Without `strict` it is answered.",
        code="empty_row",
        row=row + 1,
    )


def absent_feature_error(name: str) -> InputError:
    return InputError(
        f"Column {name[:80]!r} is missing in every row, though training always had it (unexpected_missing). "
        "Without `strict` the rows are answered.",
        code="unexpected_missing",
        column=name,
    )


def refuse_missing(by_feature: np.ndarray, features: Sequence[Feature], knows_empty_rows: bool) -> None:
    if not knows_empty_rows and len(rows := empty_rows(by_feature)):
        raise empty_row_error(rows[0])
    if by_feature.shape[1] >= FEWEST_ROWS and (absent := absent_features(by_feature, features)):
        raise absent_feature_error(features[absent[0]].name)
