"""The arguments and options that the commands share. Settings and selectors come from their one description."""

import json
import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import click

from cart_engine.settings import Setting
from cart_service.cli.views.text import flag
from cart_service.contract.settings import PRODUCTION, READING, SELECTION

Decorator = Callable[[Any], Any]

TABLE = click.Path(exists=True, dir_okay=False, allow_dash=True)
_SCALARS: dict[str, tuple[Any, str]] = {"integer": (int, "N"), "number": (float, "X"), "string": (str, "TEXT")}


class Named(NamedTuple):
    model: str
    ref: str | None

    @property
    def or_production(self) -> str:
        return self.ref or PRODUCTION


def named(text: str) -> Named:
    model, at, ref = text.partition("@")
    if not model or (at and not ref):
        raise ValueError("Write a model's name, and perhaps @ and a version number, an alias or latest: loans@2")
    return Named(model, ref or None)


def all_of(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def options_for(settings: Mapping[str, Setting]) -> Decorator:
    return all_of(*(_option(name, setting) for name, setting in settings.items()))


def given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def table_from(path: str | None) -> Any:
    return sys.stdin.buffer if path == "-" else path


def _option(name: str, setting: Setting) -> Decorator:
    types, choices = setting.values.types, setting.values.choices
    how: dict[str, Any]
    if choices:
        how = {"metavar": "|".join(choices)}  # the server judges values, and knows their other spellings
    elif "names" in types or "array" in types:
        how = {"metavar": "A,B", "multiple": True, "callback": _gathering(_list)}
    elif "by name" in types or "object" in types:
        metavar = "TRUE:PREDICTED=COST" if name == "costs" else "NAME=VALUE"
        how = {"metavar": metavar, "multiple": True, "callback": _gathering(lambda texts: _mapping(name, texts))}
    else:
        kind, metavar = _SCALARS[types[0]] if len(types) == 1 else (_number_or_word, "X")
        how = {"type": kind, "metavar": metavar}
    return click.option(flag(name), name, help=setting.description, **how)


def _gathering(parse: Callable[[tuple[str, ...]], Any]) -> Callable[..., Any]:
    def callback(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
        try:
            return parse(texts) if texts else None
        except ValueError as error:
            raise click.BadParameter(f"{error}. Write {option.metavar}, or JSON.") from None

    return callback


def _list(texts: tuple[str, ...]) -> list[Any]:
    return [item for text in texts for item in (json.loads(text) if text.startswith("[") else _items(text))]


def _mapping(setting: str, texts: tuple[str, ...]) -> Any:
    if setting == "priors" and len(texts) == 1 and texts[0].isalpha():
        return texts[0]
    found: dict[str, Any] = {}
    for text in texts:
        if text.lstrip().startswith("{"):
            found |= json.loads(text)
            continue
        for item in _items(text):
            name, equals, value = (part.strip() for part in item.rpartition("="))
            if not equals or (setting == "costs" and name.count(":") != 1):
                raise ValueError(f"Cannot read {item!r}")
            if setting == "costs":
                true, predicted = map(str.strip, name.split(":"))
                found.setdefault(true, {})[predicted] = _number_or_word(value)
            else:
                found[name] = _number_or_word(value)
    return found


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _number_or_word(text: str) -> int | float | str:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


model_argument = click.argument("model")
version_argument = click.argument("which", metavar="MODEL[@REF]", type=named)
selection = options_for(SELECTION)
reading = options_for(READING)
strict = click.option("--strict", is_flag=True, default=None, help="Refuse rows that would get a warning.")
member = click.option("--tree", type=int, metavar="N", help="A forest's member, from 0.")
dataset = click.option("--dataset", metavar="ID", help="A stored dataset, in place of a file.")
paging = all_of(
    click.option("--limit", type=int, default=50, show_default=True, metavar="N", help="How many to list."),
    click.option("--offset", type=int, metavar="N", help="How many to skip."),
)
