"""Take a training table's profile from its ranks, which spares a sort."""

from collections.abc import Sequence

import numpy as np

from cart_engine.data.columns import Feature
from cart_engine.data.profile import Histogram, Profile
from cart_engine.kernels.layout import MISSING, Data


def profile_of(features: Sequence[Feature], data: Data) -> Profile:
    histograms = []
    places = data.columns[["first_value", "n_ranks"]].tolist()
    for feature, ranks, (first, n_ranks) in zip(features, data.ranks, places, strict=False):
        distinct = data.values[first:][:n_ranks]
        counts = np.bincount(ranks[ranks != MISSING] if feature.missing_share else ranks, minlength=n_ranks)
        if feature.type == "categorical":  # ordered levels are ranked like numbers, so an unused one has no rank
            by_level = np.zeros(len(feature.levels), np.int64)
            by_level[distinct.astype(np.intp)] = counts
            histograms.append(Histogram(np.empty(0), by_level))
        else:
            histograms.append(Histogram.of_deciles(distinct, counts))
    return Profile(len(data.targets), histograms)
