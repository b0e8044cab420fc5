"""The commands that bring a version in and free one: import and purge."""

import click

from cart_engine.wording import counted
from cart_service.cli import options
from cart_service.cli.options import Named
from cart_service.cli.session import Session, server_command
from cart_service.cli.views.text import word


@server_command
@options.model_argument
@click.argument("bundle", type=options.TABLE)
def import_command(session: Session, model: str, bundle: str) -> None:
    """Make a bundle from another registry the model's next version.

    `cart export MODEL@REF -o FILE.bundle` writes one. No alias moves.
    """
    version = session.client.import_bundle(model, options.table_from(bundle))
    origin, name = version["origin"], f"{word(version['model'])}@{version['version']}"
    lines = [
        f"Imported {name}, which {word(origin['created_by'])} trained as {word(origin['model'])}@{origin['version']}.",
        f"Digest: {version['digest']}",
        f"To serve it: cart promote {name} --reason WHY",
    ]
    session.show(version, lines)


@server_command
@options.definite_version
@options.optional_reason
def purge(session: Session, which: Named, reason: str | None) -> None:
    """Delete an archived version's artifact. Its record and steps stay."""
    version = session.client.purge(which.model, which.definite, reason=reason)
    size = counted(version["artifact_bytes"], "byte")
    session.show(version, [f"Purged {word(version['model'])}@{version['version']}, whose artifact had {size}."])
