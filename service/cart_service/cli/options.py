"""The arguments and options that the commands share. Settings and selectors come from their declarations."""

import sys
from collections.abc import Callable, Mapping
from functools import partial, wraps
from typing import Any, NamedTuple

import click

from cart_engine.settings import SELECTORS, Setting
from cart_service.cli.setting_options import option_for
from cart_service.cli.views.text import flag, word
from cart_service.contract.settings import PRODUCTION, READING, without_nulls

Decorator = Callable[[Any], Any]

TABLE = click.Path(exists=True, dir_okay=False, allow_dash=True)


class VersionName(NamedTuple):
    """What MODEL@REF names."""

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


def _version_name(text: str) -> VersionName:
    model, at, ref = text.partition("@")
    if not model or (at and not ref):
        raise ValueError("Write a model's name, and perhaps @ and a version number, an alias or latest: loans@2")
    return VersionName(model, ref or None)


def all_of(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def options_for(settings: Mapping[str, Setting]) -> Decorator:
    return all_of(*(option_for(name, setting) for name, setting in settings.items()))


def table_from(path: str | None) -> Any:
    return sys.stdin.buffer if path == "-" else path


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


_WINDOW = {
    "since": ("TIME", "Only decisions at or after this time. ISO 8601; UTC unless it says."),
    "until": ("TIME", "Only those at or before this time."),
    "alias": ("NAME", "Only those asked of this alias."),
    "version": ("N", "Only those of this version."),
    "side": ("champion|challenger", "Only those of this side of the alias."),
}

env_option = partial(click.option, show_default=True, show_envvar=True)
model_argument = click.argument("model")
version_argument = click.argument("which", metavar="MODEL[@REF]", type=_version_name)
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
definite_version = click.argument("which", metavar="MODEL@REF", type=_version_name)
paging = all_of(
    click.option("--limit", type=int, default=50, show_default=True, metavar="N", help="How many to list."),
    click.option("--offset", type=int, metavar="N", help="How many to skip."),
)
