"""The settings `order` and `monotone`, bound to a table's columns."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from cart_engine.data.casting import as_coded, places_of
from cart_engine.data.columns import Coded, Column, Feature, Label
from cart_engine.errors import InputError, did_you_mean, misfit
from cart_engine.losses import Loss
from cart_engine.wording import spell


def in_given_order(name: str, column: Column, order: Sequence[Label]) -> Coded:
    """Return a column with the levels of `order`. One that no row has still takes its place in it."""
    coded = as_coded(column)
    places = places_of(coded.levels, order)
    for level in (level for level, place in zip(coded.levels, places, strict=True) if place < 0):
        raise InputError(
            f"order must list every level of {name!r}, and {level!r} is missing.", setting="order", column=name
        )
    if len(set(places)) < len(places):
        raise InputError(
            f"order must tell the levels of {name!r} apart: spell them as the table does.", setting="order"
        )
    own, is_text = dict(zip(places, coded.levels, strict=True)), any(isinstance(level, str) for level in coded.levels)
    levels = tuple(own.get(place, spell(level) if is_text else level) for place, level in enumerate(order))
    return Coded(np.array([*places, -1], np.int32)[coded.codes], levels)


def check_names(setting: str, named: Iterable[str], known: Collection[str], what: str = "feature") -> None:
    names = set(known)
    for name in (name for name in named if name not in names):
        message = f"{setting} names {name!r}, which is not a {what}.{did_you_mean(name, known)}"
        raise InputError(message, code="missing_column", setting=setting, column=name)


def directions_of(features: Sequence[Feature], loss: Loss) -> np.ndarray:
    """Return for each feature 1 where a node's last value must rise with it, -1 where it must fall, and else 0."""
    monotone, order = loss.settings.monotone or {}, loss.settings.order or {}
    check_names("monotone", monotone, [feature.name for feature in features])
    if monotone and len(loss.classes) not in (0, 2):
        message = f"monotone needs a number or two classes to predict, and the target has {len(loss.classes)} classes."
        raise misfit("monotone", message)
    for name in (each.name for each in features if each.name in monotone and each.levels and each.name not in order):
        message = f"monotone needs the levels of {name!r} to have an order. Give it in `order`."
        raise InputError(message, code="does_not_apply", setting="order", column=name)
    rising = -1 if loss.positive == 0 else 1
    signs = {"increasing": rising, "decreasing": -rising, None: 0}
    return np.array([signs[monotone.get(feature.name)] for feature in features], np.int8)
