"""Two subtrees scored on the same labelled rows. Pairing their losses row by row removes the noise that they share."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cart_engine.analysis.labelled import Labelled
from cart_engine.data.checks import check_lengths
from cart_engine.data.frames import as_column
from cart_engine.errors import InputError
from cart_engine.trees.fitted import Fitted
from cart_engine.trees.predictor import Predictor
from cart_engine.wording import spell


@dataclass(frozen=True)
class PairedScore:
    baseline: float
    candidate: float
    difference: float  # the candidate's less the baseline's
    se: float  # of the difference


@dataclass(frozen=True)
class PairedScores(PairedScore):
    """The first four fields are by `metric`, which is the baseline's own where both sides have it."""

    rows: int
    metric: str
    metrics: dict[str, PairedScore]


def compare(
    baseline: Predictor,
    candidate: Predictor,
    matrices: tuple[np.ndarray, np.ndarray],
    y: Any,
    weight: Any,
    exposure: Any,
    threads: int,
) -> PairedScores:
    """Both sides are weighted alike, by the baseline's priors. Each decides by its own threshold or costs."""
    first, second = baseline.model, candidate.model
    if type(first.loss) is not type(second.loss) or bool(first.settings.exposure) != bool(second.settings.exposure):
        raise InputError("The two models predict different kinds of target, so no one loss can score both.")
    check_lengths({"baseline": matrices[0], "candidate": matrices[1]})
    y = as_column("target", y)
    rows = Labelled.read(first, matrices[0], y, weight, exposure)
    same_rows = replace(Labelled.read(second, matrices[1], y, weight, exposure), score_weights=rows.score_weights)
    before = rows.losses(baseline, baseline.values(matrices[0][rows.places], threads))
    after = same_rows.losses(candidate, candidate.values(matrices[1][rows.places], threads))

    metrics = {}
    for name in sorted(before.keys() & after.keys()):
        change = after[name] - before[name]
        if np.isfinite(change).all() and (name != "cost" or _costs(first) == _costs(second)):
            metrics[name] = PairedScore(
                rows.mean(before[name]), rows.mean(after[name]), rows.mean(change), rows.standard_error(change)
            )
    metric = first.loss.metric if first.loss.metric in metrics else first.loss.metrics[0]
    return PairedScores(**vars(metrics[metric]), rows=len(rows.places), metric=metric, metrics=metrics)


def _costs(model: Fitted) -> dict[tuple[str, str], float]:
    names = list(map(spell, model.classes or ()))
    return {(names[predicted], names[true]): cost for (predicted, true), cost in np.ndenumerate(model.loss.costs)}
