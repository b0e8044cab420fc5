"""The `cart` command. A command imports what it needs when it runs, so that `cart --help` is instant."""

from typing import Any

import click

from cart_service.cli import browsing, governing, keys, monitoring, operating, recording, scoring, storing, training
from cart_service.errors import Refusal, SetupError

_MODULES = {
    "Run the service": operating,
    "Train": training,
    "Look": browsing,
    "Score": scoring,
    "Promote, approve and audit": governing,
    "Record": recording,
    "Monitor": monitoring,
    "Store and retire": storing,
}
_SECTIONS = {
    title: [each for each in vars(module).values() if isinstance(each, click.Command)]
    for title, module in _MODULES.items()
}
_SECTIONS["Run the service"].append(keys.keys)


class _Commands(click.Group):
    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{each.name:<11}", each.get_short_help_str(70)) for each in commands])

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (Refusal, SetupError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, commands=[command for commands in _SECTIONS.values() for command in commands])
@click.version_option(package_name="cart-service")
def main() -> None:
    """Train decision trees and forests, and serve any of their pruned subtrees."""
