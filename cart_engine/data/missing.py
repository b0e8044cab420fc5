"""Find the rows that have no value at all."""

import numpy as np


def empty_rows(by_feature: np.ndarray) -> np.ndarray:
    """`by_feature` holds encoded values a feature at a time, with NaN for a missing value."""
    rows = np.flatnonzero(np.isnan(by_feature[0]))
    for values in by_feature[1:]:
        if not len(rows):
            break
        rows = rows[np.isnan(values[rows])]
    return rows
