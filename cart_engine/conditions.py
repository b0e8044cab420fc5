"""Values and conditions as people read them."""

from collections.abc import Sequence
from math import isnan

import numpy as np

from cart_engine.columns import Feature, Label
from cart_engine.nodes import Split

_MAX_SECONDS = 9e12  # microseconds since 1970 must fit in 64 bits


def decoded(value: float, feature: Feature) -> Label | None:
    """Return a cell of an encoded matrix, or a threshold, as the number, ISO date or level that it stands for."""
    if isnan(value):
        return None
    if feature.type == "categorical":
        return feature.levels[int(value)]
    if feature.type == "date" and abs(value) < _MAX_SECONDS:
        return str(np.datetime_as_string(np.datetime64(round(value * 1e6), "us"), "auto"))
    return value


def shown(value: Label | None) -> str:
    """Spell a value, without the noise that halving leaves in a threshold's last digits."""
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def among(name: str, levels: Sequence[Label]) -> str:
    return f"{name} = {shown(levels[0])}" if len(levels) == 1 else f"{name} in {{{', '.join(map(shown, levels))}}}"


def condition(split: Split, branch: int, feature: Feature) -> str:
    """Say what holds for the rows that a split sends to `branch`."""
    if split.threshold is None:
        return among(split.feature, split.branches[branch] if split.branches else ())
    return f"{split.feature} {'<=' if branch == split.low_branch else '>'} {shown(decoded(split.threshold, feature))}"
