"""A row as the texts of a form's fields, one for each feature. They go by place, since a name may be any text."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import orjson

from cart_engine import Feature
from cart_engine.trees.conditions import decoded
from cart_engine.wording import spell

MOST_LEVELS_LISTED = 200

Texts = list[str]


def is_listed(levels: Sequence[Any]) -> bool:
    """Say whether a feature's field offers its levels. Each is then sent as JSON."""
    return 0 < len(levels) <= MOST_LEVELS_LISTED


def option_of(level: Any) -> str:
    return orjson.dumps(level).decode()


def sent(features: Sequence[Feature], form: Mapping[str, str]) -> Texts:
    return [form.get(f"feature-{place}", "") for place in range(len(features))]


def of_encoded(features: Sequence[Feature], row: np.ndarray) -> Texts:
    """Write a row as the model read it, so a level that training never saw is blank."""
    values = map(decoded, row.tolist(), features)
    return [
        "" if value is None else option_of(value) if is_listed(feature.levels) else spell(value)
        for feature, value in zip(features, values, strict=True)
    ]


def to_row(features: Sequence[Feature], texts: Texts) -> dict[str, Any]:
    return {feature.name: _value(feature, text) for feature, text in zip(features, texts, strict=False)}


def _value(feature: Feature, text: str) -> Any:
    """A browser sends a number with a decimal point, whatever the training table had."""
    if text and (feature.type == "numeric" or is_listed(feature.levels)):
        try:
            return float(text) if feature.type == "numeric" else orjson.loads(text)
        except ValueError:
            return text
    return text or None
