"""The arguments and options that the commands share. Settings and selectors come from their one description."""

import json
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial, wraps
from itertools import filterfalse
from pathlib import Path
from typing import Any, NamedTuple

import click

from cart_engine.settings import SELECTORS, Setting
from cart_service.cli.views.text import flag, word
from cart_service.contract.settings import PRODUCTION, READING, without_nulls

Decorator = Callable[[Any], Any]

TABLE = click.Path(exists=True, dir_okay=False, allow_dash=True)
_SCALARS: dict[str, tuple[Any, str]] = {"integer": (int, "N"), "number": (float, "X"), "string": (str, "TEXT")}


class Named(NamedTuple):
    model: str
    ref: str | None

    @property
    def or_production(self) -> str:
        return self.ref or PRODUCTION

    @property
    def definite(self) -> str:
        if self.ref is None:
            raise click.UsageError(f"Say which version, as in {word(self.model)}@2 or @latest.")
        return self.ref


def named(text: str) -> Named:
    model, at, ref = text.partition("@")
    if not model or (at and not ref):
        raise ValueError("Write a model's name, and perhaps @ and a version number, an alias or latest: loans@2")
    return Named(model, ref or None)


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


def all_of(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def options_for(settings: Mapping[str, Setting]) -> Decorator:
    return all_of(*(_option(name, setting) for name, setting in settings.items()))


def table_from(path: str | None) -> Any:
    return sys.stdin.buffer if path == "-" else path


def _option(name: str, setting: Setting) -> Decorator:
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


def _gathering_window(command: Callable[..., Any]) -> Callable[..., Any]:
    """Pass the window's options as the one member `decisions`. Any of them implies --decisions."""

    @wraps(command)
    def run(*arguments: Any, decisions: bool, **given: Any) -> Any:
        window = without_nulls({name: given.pop(name) for name in _WINDOW})
        return command(*arguments, decisions=window if decisions or window else None, **given)

    return run


def require_table(file: str | None, given: Mapping[str, Any], purpose: str) -> None:
    if not file and not given["dataset"] and given["decisions"] is None:
        raise click.UsageError(f"Give a FILE {purpose}, or --dataset, or --decisions.")


A_LIST: dict[str, Any] = {"metavar": "A,B", "multiple": True, "callback": _parsing(_list)}
_WINDOW = {
    "since": ("TIME", "Only decisions at or after this time. ISO 8601; UTC unless it says."),
    "until": ("TIME", "Only those at or before this time."),
    "alias": ("NAME", "Only those asked of this alias."),
    "version": ("N", "Only those of this version."),
    "side": ("champion|challenger", "Only those of this side of the alias."),
}
_OWN_SPELLING: dict[str, dict[str, Any]] = {
    "priors": {"metavar": "NAME=VALUE", "multiple": True, "callback": _parsing(_priors)},
    "costs": {"metavar": "TRUE:PREDICTED=COST", "multiple": True, "callback": _parsing(_costs)},
    "order": {"metavar": "NAME=A,B,C", "multiple": True, "callback": _parsing(_orders)},
    "structure": {"metavar": "REF|FILE.json", "callback": _parsing(_structure)},
    "positive": {"metavar": "CLASS"},  # as text, so that the class 01 is not the number 1
}

env_option = partial(click.option, show_default=True, show_envvar=True)
model_argument = click.argument("model")
version_argument = click.argument("which", metavar="MODEL[@REF]", type=named)
selection = options_for(SELECTORS)
subtree_choice = all_of(
    selection,
    click.option("--threshold", type=float, metavar="P", help="Answer the positive class from this probability up."),
)
reading = options_for(READING)
strict = click.option("--strict", is_flag=True, default=None, help="Refuse rows that would get a warning.")
echoed = all_of(
    click.option("--id", metavar="COLUMN", help="A column to echo beside each answer."),
    click.option("--stamp", is_flag=True, help="Add model_version, model_step and any model_threshold and model_side."),
    click.option("--route", metavar="TEXT", help="With a challenger, the same text always takes the same side."),
)
member = click.option("--tree", type=int, metavar="N", help="A forest's member, from 0.")
window = all_of(*(click.option(flag(name), metavar=metavar, help=about) for name, (metavar, about) in _WINDOW.items()))
dataset = all_of(
    click.option("--dataset", metavar="ID", help="A stored dataset, in place of a file."),
    click.option("--decisions", is_flag=True, help="The model's recorded decisions, in place of a file."),
    window,
    _gathering_window,
)
_reason = partial(click.option, "--reason", help="Why; kept in the audit log.")
reason, optional_reason = _reason(required=True), _reason()
definite_version = click.argument("which", metavar="MODEL@REF", type=named)
paging = all_of(
    click.option("--limit", type=int, default=50, show_default=True, metavar="N", help="How many to list."),
    click.option("--offset", type=int, metavar="N", help="How many to skip."),
)
