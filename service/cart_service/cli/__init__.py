"""The `cart` command. A command imports what it needs when it runs, so that `cart --help` is instant."""

from typing import Any

import click

from cart_service.cli import keys, operate
from cart_service.errors import Refusal, SetupError


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (Refusal, SetupError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, commands=[operate.serve, operate.worker, operate.migrate, keys.keys])
@click.version_option(package_name="cart-service")
def main() -> None:
    """Train decision trees and forests, and serve any of their pruned subtrees."""
