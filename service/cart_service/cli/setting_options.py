"""A setting as a command-line option: how its value is typed, and how that text is read."""

import json
from collections.abc import Callable
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path
from typing import Any

import click

from cart_engine.settings import SELECTORS, Setting
from cart_service.cli.views.text import flag

_SCALARS: dict[str, tuple[Any, str]] = {"integer": (int, "N"), "number": (float, "X"), "string": (str, "TEXT")}


def option_for(name: str, setting: Setting) -> Callable[[Any], Any]:
    types, choices = setting.values.types, setting.values.choices
    how: dict[str, Any]
    if name in _OWN_SPELLING:
        how = _OWN_SPELLING[name]
    elif types == ("boolean",):
        return click.option(f"{flag(name)}/{flag(f'no_{name}')}", name, default=None, help=setting.description)
    elif choices:
        how = {"metavar": "|".join(choices)}  # the server judges values, and knows their other spellings
    elif "names" in types or "array" in types:
        how = A_LIST
    elif "by name" in types or "object" in types:
        how = {"metavar": "NAME=VALUE", "multiple": True, "callback": _parsing(_by_name)}
    else:
        kind, metavar = _SCALARS[types[0]] if len(types) == 1 else (_number_or_word, "X")
        how = {"type": kind, "metavar": metavar}
    return click.option(flag(name), name, help=setting.description, **how)


def ref_with_choices(spelling: str) -> dict[str, str]:
    """Read a ref that may have a selector and a threshold after it, as in 2:rule=cv_1se,threshold=0.2."""
    ref, colon, choices = spelling.removeprefix("@").partition(":")
    side, known = {"ref": ref}, (*SELECTORS, "threshold")
    for choice in choices.replace("max-leaves", "max_leaves").split(",") if colon else ():
        name, equals, value = choice.partition("=")
        if not equals or name not in known:
            raise ValueError(f"After the colon comes one of {', '.join(known)} and its value, as in 2:max_leaves=8.")
        side[name] = value
    return side


def _parsing(parse: Callable[[Any], Any]) -> Callable[..., Any]:
    def callback(context: click.Context, option: click.Parameter, texts: Any) -> Any:
        try:
            return parse(texts) if texts else None
        except (ValueError, OSError, RecursionError) as error:
            raise click.BadParameter(f"{str(error).rstrip('.')}. Write {option.metavar}, or JSON.") from None

    return callback


def _list(texts: tuple[str, ...]) -> list[Any]:
    return [item for text in texts for item in (json.loads(text) if text.startswith("[") else _items(text))]


def _by_name(texts: tuple[str, ...]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for text in texts:
        if _is_json(text):
            found |= json.loads(text)
        else:
            found |= {name: _number_or_word(value) for name, value in map(_pair, _items(text))}
    return found


def _priors(texts: tuple[str, ...]) -> Any:
    return texts[0] if len(texts) == 1 and texts[0].isalpha() else _by_name(texts)


def _costs(texts: tuple[str, ...]) -> dict[str, Any]:
    found = _by_name(tuple(filter(_is_json, texts)))
    for name, cost in _by_name(tuple(filterfalse(_is_json, texts))).items():
        if name.count(":") != 1:
            raise ValueError(f"Cannot read {name!r}")
        true, predicted = map(str.strip, name.split(":"))
        found.setdefault(true, {})[predicted] = cost
    return found


def _orders(texts: tuple[str, ...]) -> dict[str, Any]:
    found = _by_name(tuple(filter(_is_json, texts)))
    pairs = (_pair(text, str.partition) for text in filterfalse(_is_json, texts))
    return found | {name: _items(levels) for name, levels in pairs}


def _structure(text: str) -> Any:
    """Read nodes as JSON, or from a file such as `cart tree --json` prints. Anything else names a version."""
    if _is_json(text):
        return json.loads(text)
    return json.loads(Path(text).read_bytes()) if text.endswith(".json") else ref_with_choices(text)


def _is_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "["))


def _pair(text: str, cut: Callable[[str, str], tuple[str, str, str]] = str.rpartition) -> tuple[str, str]:
    name, equals, value = cut(text, "=")
    if not equals:
        raise ValueError(f"Cannot read {text!r}")
    return name.strip(), value.strip()


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _number_or_word(text: str) -> int | float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


A_LIST: dict[str, Any] = {"metavar": "A,B", "multiple": True, "callback": _parsing(_list)}
_OWN_SPELLING: dict[str, dict[str, Any]] = {
    "priors": {"metavar": "NAME=VALUE", "multiple": True, "callback": _parsing(_priors)},
    "costs": {"metavar": "TRUE:PREDICTED=COST", "multiple": True, "callback": _parsing(_costs)},
    "order": {"metavar": "NAME=A,B,C", "multiple": True, "callback": _parsing(_orders)},
    "structure": {"metavar": "REF|FILE.json", "callback": _parsing(_structure)},
    "positive": {"metavar": "CLASS"},  # as text, so that the class 01 is not the number 1
}
