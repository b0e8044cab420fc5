"""The population stability index as an analyst would compute it in pandas."""

import numpy as np
import pandas as pd


def psi(before, after):
    """Over the values themselves, a missing value being one. An empty bin counts as a share of 0.0001."""
    shares = [pd.Series(values).value_counts(normalize=True, dropna=False) for values in (before, after)]
    old, new = (column.fillna(1e-4) for column in shares[0].align(shares[1]))
    return float(((new - old) * np.log(new / old)).sum())


def psi_of_numbers(before, after):
    """Over the deciles of `before`."""
    edges = [-np.inf, *np.unique(np.nanquantile(before, np.arange(1, 10) / 10, method="inverted_cdf")), np.inf]
    return psi(*(pd.cut(values, edges, labels=False) for values in (before, after)))
