"""The `cart` command. A command imports what it needs when it runs, so that `cart --help` is instant."""

from typing import Any

import click

from cart_service.cli import (
    approving,
    browsing,
    carrying,
    governing,
    keys,
    monitoring,
    operate,
    recording,
    scoring,
    training,
)
from cart_service.errors import Refusal, SetupError

_MODULES = {
    "Train": training,
    "Look": browsing,
    "Score": scoring,
    "Promote and audit": governing,
    "Approve": approving,
    "Record": recording,
    "Monitor": monitoring,
    "Import and purge": carrying,
}
_SECTIONS = {
    "Run the service": [operate.serve, operate.worker, operate.migrate, operate.backup, operate.copy, keys.keys]
} | {
    title: [each for each in vars(module).values() if isinstance(each, click.Command)]
    for title, module in _MODULES.items()
}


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
