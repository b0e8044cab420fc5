"""The kinds of value that particular settings take."""

import json
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any

from cart_engine.errors import InputError
from cart_engine.settings.declaration import Values, is_number, number, one_of, whole
from cart_engine.wording import spell

_NODE_FIELDS = ("id", "split", "surrogates", "fallback", "children")


def _item(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value  # numpy's scalars


def _spelled(label: Any) -> str:
    return spell(_item(label))


def _is_label(value: Any) -> bool:
    return isinstance(_item(value), str | bool) or is_number(value)


def _is_order(levels: Any) -> bool:
    is_list = isinstance(levels, list | tuple) and len(levels) > 0 and all(map(_is_label, levels))
    return is_list and len(set(map(_spelled, levels))) == len(levels)


def _is_moderate(value: Any) -> bool:
    return is_number(value) and 1e-30 <= value <= 1e30


def _by_name(kind: str, wording: str, accepts: Callable[[Any], bool], plain: Callable[[Any], Any]) -> Values:
    """A mapping from classes or columns."""
    return Values(
        (kind,),
        wording,
        lambda value: isinstance(value, Mapping) and len(value) > 0 and all(map(accepts, value.values())),
        lambda value: dict(sorted((_spelled(name), plain(inner)) for name, inner in value.items())),
    )


def _or_word(word: str, other: Values, wording: str) -> Values:
    return Values(
        (*other.types, "string"),
        wording,
        lambda value: value == word if isinstance(value, str) else other.accepts(value),
        lambda value: value if isinstance(value, str) else other.plain(value),
    )


def _plain_nodes(nodes: Sequence[Any] | str) -> list[dict[str, Any]] | str:
    """Keep only what routes rows, as JSON holds it."""
    if isinstance(nodes, str):
        return nodes
    try:
        members = [node if isinstance(node, Mapping) else vars(node) for node in nodes]
        kept = [{name: each[name] for name in _NODE_FIELDS if each.get(name) not in (None, (), [])} for each in members]
        text = json.dumps(
            kept, allow_nan=False, default=lambda each: each.item() if hasattr(each, "item") else vars(each)
        )
        return json.loads(text)
    except (TypeError, ValueError, RecursionError):
        message = "structure must be a list of nodes, as a version's tree gives them."
        raise InputError(message, setting="structure") from None


SHARE = number("above 0 and at most 1", lambda value: 0 < value <= 1)
AMOUNT = number("of at least 0", lambda value: value >= 0)
FLAG = Values(("boolean",), "true or false", lambda value: isinstance(value, bool))
LABEL = Values(("string", "number", "boolean"), "a class", _is_label, _spelled)
STRENGTH = _or_word("auto", AMOUNT, 'a number of at least 0, or "auto"')
PRIORS = _or_word(
    "balanced", _by_name("object", "", _is_moderate, float), '"balanced", or a positive number for each class'
)
_COST_ROW = _by_name("object", "", lambda cost: is_number(cost) and (cost == 0 or _is_moderate(cost)), float)
COSTS = _by_name(
    "object", 'like {"true class": {"predicted class": 5}}, with no negative cost', _COST_ROW.accepts, _COST_ROW.plain
)
DIRECTIONS = _by_name(
    "by name", 'like {"income": "decreasing", "arrears": "increasing"}', one_of("increasing", "decreasing").accepts, str
)
ORDERS = _by_name(
    "object", 'like {"grade": ["A", "B", "C"]}, with no level twice', _is_order, lambda levels: list(map(_item, levels))
)
NODES = Values(
    ("string", "array"),
    "a version, or a list of nodes",
    lambda value: isinstance(value, str | list | tuple) and len(value) > 0,
    _plain_nodes,
)
FOLDS = Values(
    ("integer",), "0, or a whole number of at least 2", lambda value: whole(0).accepts(value) and value != 1, int
)
DRAWS = Values(
    ("number", "string"),
    'a number of columns, a share of them, "sqrt" or "all"',
    lambda value: any(kind.accepts(value) for kind in (whole(1), SHARE, one_of("sqrt", "all"))),
    lambda value: value if isinstance(value, str) else int(value) if isinstance(value, Integral) else float(value),
)
