"""Priors and costs: from settings keyed by class to arrays, and into row weights."""

from collections.abc import Sequence
from math import frexp

import numpy as np

from cart_engine.columns import Label
from cart_engine.errors import InputError, did_you_mean
from cart_engine.settings import Settings, spell

NO_COSTS = np.empty((0, 0))


def prior_shares(settings: Settings, classes: Sequence[Label] | None) -> np.ndarray | None:
    if settings.priors is None or classes is None:
        return None
    if isinstance(settings.priors, str):
        return np.ones(len(classes))
    priors = np.zeros(len(classes))
    for key, prior in settings.priors.items():
        priors[_place_of(key, classes, "priors")] = prior
    for place in np.flatnonzero(priors == 0)[:1]:
        raise InputError(f"priors must name every class, and {classes[place]!r} is missing.")
    return priors


def cost_matrix(settings: Settings, classes: Sequence[Label] | None) -> np.ndarray:
    """Return `costs[predicted, true]`, or an empty matrix where every mistake costs 1."""
    if settings.costs is None or classes is None:
        return NO_COSTS
    costs = 1 - np.eye(len(classes))
    for true, row in settings.costs.items():
        for predicted, cost in row.items():
            costs[_place_of(predicted, classes, "costs"), _place_of(true, classes, "costs")] = cost
    for place in np.flatnonzero(costs.diagonal())[:1]:
        raise InputError(f"costs: predicting {classes[place]!r} rightly must cost 0.")
    for place in np.flatnonzero(costs.sum(axis=0) == 0)[: len(classes) > 1]:
        raise InputError(f"costs: some mistake about the true class {classes[place]!r} must cost more than 0.")
    return costs


def scaled(weights: np.ndarray) -> np.ndarray:
    """Scale weights by a power of two, to keep their squares in range."""
    return weights * 2.0 ** -max(frexp(weights.max())[1], -1000)


def reweighted(weights: np.ndarray, targets: np.ndarray, priors: np.ndarray | None) -> np.ndarray:
    """Return scaled weights that give each class its prior."""
    weights = scaled(weights)
    if priors is None:
        return weights
    labels = targets.astype(np.intp)
    totals = np.bincount(labels, weights, len(priors))
    factors = np.divide(priors, totals, out=np.zeros(len(priors)), where=totals > 0)
    return scaled(weights * factors[labels])


def _place_of(key: str, classes: Sequence[Label], setting: str) -> int:
    spellings = [spell(label) for label in classes]
    if key in spellings:
        return spellings.index(key)
    raise InputError(f"{setting} names {key!r}, which is not a class.{did_you_mean(key, spellings)}")
