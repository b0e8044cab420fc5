"""The commands about what the registry keeps: import, archive, purge and datasets."""

import click

from cart_engine.wording import counted
from cart_service.cli import options
from cart_service.cli.options import VersionName
from cart_service.cli.session import Session, server_command
from cart_service.cli.views import registry
from cart_service.cli.views.text import harmless, word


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
def archive(session: Session, which: VersionName, reason: str | None) -> None:
    """Retire a version for good. It keeps its record."""
    version = session.client.archive(which.model, which.definite, reason=reason)
    session.show(version, [f"Archived {word(version['model'])}@{version['version']}."])


@server_command
@options.definite_version
@options.optional_reason
def purge(session: Session, which: VersionName, reason: str | None) -> None:
    """Delete an archived version's artifact. Its record and steps stay."""
    version = session.client.purge(which.model, which.definite, reason=reason)
    size = counted(version["artifact_bytes"], "byte")
    session.show(version, [f"Purged {word(version['model'])}@{version['version']}, whose artifact had {size}."])


@server_command
@click.option("--add", type=options.TABLE, help="Store this file, and print its id alone.")
@click.option("--download", metavar="ID", help="Write this dataset to --output, as it was stored.")
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="The file that --download writes.")
@click.option("--erase", metavar="ID", help="Delete this dataset's rows for good. Its hash stays.")
@options.optional_reason
@options.paging
def datasets(
    session: Session,
    add: str | None,
    download: str | None,
    output: str | None,
    erase: str | None,
    reason: str | None,
    **paging: int,
) -> None:
    """List the stored tables, or add, download or erase one."""
    client = session.client
    if [add, download, erase].count(None) < 2:
        raise click.UsageError("Give only one of --add, --download and --erase.")
    if (download is None) != (output is None):
        raise click.UsageError("--download and --output go together.")
    if add is not None:
        session.show(dataset := client.store_dataset(options.table_from(add)), [dataset["id"]])
    elif download is not None:
        size = len(client.download_dataset(download, output=output))
        session.show({"output": output, "bytes": size}, [harmless(f"Wrote {output}: {counted(size, 'byte')}.")])
    elif erase is not None:
        session.show(dataset := client.erase_dataset(erase, reason=reason), [f"Erased {dataset['id']}."])
    else:
        session.show(page := client.datasets(**paging), registry.datasets(page))
