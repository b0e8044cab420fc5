"""The profile of the training rows as plain named arrays, and back."""

from collections.abc import Sequence

import numpy as np

from cart_engine.artifact.container import Container, require
from cart_engine.data.columns import Feature
from cart_engine.data.profile import Histogram, Profile

SIZES = "profile.sizes"


def pack_profile(profile: Profile) -> dict[str, np.ndarray]:
    histograms = [*profile.histograms, *profile.answers]
    return {
        SIZES: np.array([profile.rows, len(profile.answers)]),
        "profile.n_edges": np.array([len(each.edges) for each in histograms], np.int8),
        "profile.edges": np.concatenate([each.edges for each in histograms]),
        "profile.counts": np.concatenate([each.counts for each in histograms]),
    }


def unpack_profile(file: Container, features: Sequence[Feature], n_steps: int) -> Profile:
    rows, n_answers = file.array(SIZES, np.int64, (2,)).tolist()
    require(0 < rows < 2**32 and n_answers in (0, n_steps), "profile")
    n_levels = np.array(
        [len(each.levels) if each.type == "categorical" else -1 for each in features] + [-1] * n_answers
    )
    n_edges = file.array("profile.n_edges", np.int8, n_levels.shape).astype(np.int64)
    require((n_edges >= 0).all() and not n_edges[n_levels >= 0].any(), "profile")
    n_bins = np.where(n_levels >= 0, n_levels, n_edges + 1)
    edges = file.array("profile.edges", np.float64, (n_edges.sum(),))
    counts = file.array("profile.counts", np.int64, (n_bins.sum(),))
    require(np.isfinite(edges).all() and ((counts >= 0) & (counts <= rows)).all(), "profile")
    histograms = list(map(Histogram, np.split(edges, n_edges.cumsum()[:-1]), np.split(counts, n_bins.cumsum()[:-1])))
    for each in histograms:
        require(each.counts.sum() <= rows and (each.edges[1:] > each.edges[:-1]).all(), "profile")
    require(all(each.counts.any() for each in histograms[len(features) :]), "profile")
    return Profile(rows, histograms[: len(features)], histograms[len(features) :])
