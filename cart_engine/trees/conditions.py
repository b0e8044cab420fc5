"""The conditions of splits, as people read them.

A condition holds for exactly the values that the model sends that way: no threshold is rounded across a value.
"""

from collections.abc import Sequence
from math import inf, isnan, nextafter

import numpy as np

from cart_engine.data.columns import Feature, Label
from cart_engine.trees.nodes import Split
from cart_engine.wording import shown

_MAX_SECONDS = 9e12  # microseconds since 1970 must fit in 64 bits


def decoded(value: float, feature: Feature) -> Label | None:
    """Return a cell of an encoded matrix as the number, ISO date or level that it stands for."""
    if isnan(value):
        return None
    if feature.type == "categorical":
        return feature.levels[int(value)]
    if feature.type == "date" and abs(value) < _MAX_SECONDS:
        return str(np.datetime_as_string(np.datetime64(round(value * 1e6), "us"), "auto"))
    return value


def last_moment(threshold: float) -> np.datetime64:
    """Return the last microsecond that is not after a date's threshold."""
    nearest = round(threshold * 1e6)
    return np.datetime64(nearest - (nearest / 1e6 > threshold), "us")


def among(name: str, levels: Sequence[Label]) -> str:
    listed = ", ".join(map(shown, levels))
    return f"{shown(name)} = {listed}" if len(levels) == 1 else f"{shown(name)} in {{{listed}}}"


def comparison(threshold: float, low: bool, feature: Feature, brief: bool = False) -> tuple[str, str]:
    """Return the operator and the bound that say `x <= threshold`, or for the high side its opposite.

    A threshold is a midpoint, with noise in its last digit. `<= 0.7499999999999999` is said as the equal `< 0.75`.
    `brief` drops all such noise, and is still right for every number of up to 15 digits.
    """
    if feature.type == "date" and abs(threshold) < _MAX_SECONDS:
        return "<=" if low else ">", str(np.datetime_as_string(last_moment(threshold), "auto"))
    short = float(f"{threshold:.15g}")
    bound = short if brief or short == nextafter(threshold, inf) else threshold
    operators = ("<", ">=") if bound > threshold else ("<=", ">")
    return operators[not low], shown(bound)


def within(feature: Feature, above: float | None, up_to: float | None, brief: bool = False) -> str:
    """Say `above < x <= up_to`, where one end may be open."""
    words = [shown(feature.name)]
    if up_to is not None:
        words += comparison(up_to, True, feature, brief)
    if above is not None:
        operator, bound = comparison(above, False, feature, brief)
        words = [*words, operator, bound] if up_to is None else [bound, operator.replace(">", "<"), *words]
    return " ".join(words)


def condition(split: Split, branch: int, feature: Feature, brief: bool = False) -> str:
    """Say what holds for the rows that a split sends to `branch`."""
    if split.branches is not None:
        test = among(split.feature, split.branches[branch])
    elif split.threshold is not None:
        above, up_to = (None, split.threshold) if branch == split.low_branch else (split.threshold, None)
        test = within(feature, above, up_to, brief)
    else:
        return presence(split.feature, is_missing=branch == split.missing_branch)
    return or_missing(test, split.feature) if branch == split.missing_branch else test


def presence(name: str, is_missing: bool) -> str:
    return f"{shown(name)} is {'missing' if is_missing else 'present'}"


def or_missing(test: str, name: str) -> str:
    return f"{test} or {presence(name, is_missing=True)}"
