"""The `cart` command. A command imports what it needs when it runs, so that `cart --help` is instant."""

from typing import Any

import click

from cart_service.cli import browsing, governing, keys, operate, scoring, training
from cart_service.errors import Refusal, SetupError

_CALL_A_SERVER = {
    "Train": training.COMMANDS,
    "Look": browsing.COMMANDS,
    "Score": scoring.COMMANDS,
    "Promote and audit": governing.COMMANDS,
}


class _Commands(click.Group):
    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        remote = [command for commands in _CALL_A_SERVER.values() for command in commands]
        local = [command for command in self.commands.values() if command not in remote]
        for title, commands in {"Run the service": local, **_CALL_A_SERVER}.items():
            with formatter.section(title):
                formatter.write_dl([(f"{each.name:<11}", each.get_short_help_str(70)) for each in commands])

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (Refusal, SetupError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, commands=[operate.serve, operate.worker, operate.migrate, operate.backup, keys.keys])
@click.version_option(package_name="cart-service")
def main() -> None:
    """Train decision trees and forests, and serve any of their pruned subtrees."""


for _section in _CALL_A_SERVER.values():
    for _command in _section:
        main.add_command(_command)
