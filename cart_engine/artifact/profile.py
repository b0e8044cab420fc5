"""The profile of the training rows as plain named arrays, and back."""

from collections.abc import Sequence

import numpy as np

from cart_engine.artifact.container import Container, require
from cart_engine.data.columns import Feature
from cart_engine.data.profile import Histogram, Profile

ROWS = "profile.rows"


def pack_profile(profile: Profile) -> dict[str, np.ndarray]:
    return {
        ROWS: np.array([profile.rows]),
        "profile.n_edges": np.array([len(each.edges) for each in profile.histograms], np.int8),
        "profile.edges": np.concatenate([each.edges for each in profile.histograms]),
        "profile.counts": np.concatenate([each.counts for each in profile.histograms]),
    }


def unpack_profile(file: Container, features: Sequence[Feature]) -> Profile:
    rows = int(file.array(ROWS, np.int64, (1,))[0])
    n_edges = file.array("profile.n_edges", np.int8, (len(features),)).astype(np.int64)
    is_category = np.array([feature.type == "categorical" for feature in features])
    require(0 < rows < 2**32 and (n_edges >= 0).all() and not n_edges[is_category].any(), "profile")
    n_bins = np.where(is_category, [len(feature.levels) for feature in features], n_edges + 1)
    edges = file.array("profile.edges", np.float64, (n_edges.sum(),))
    counts = file.array("profile.counts", np.int64, (n_bins.sum(),))
    require(np.isfinite(edges).all() and ((counts >= 0) & (counts <= rows)).all(), "profile")
    histograms = list(map(Histogram, np.split(edges, n_edges.cumsum()[:-1]), np.split(counts, n_bins.cumsum()[:-1])))
    for each in histograms:
        require(each.counts.sum() <= rows and (each.edges[1:] > each.edges[:-1]).all(), "profile")
    return Profile(rows, histograms)
