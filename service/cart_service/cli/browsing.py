"""The commands that look into the registry: models, versions, steps, tree, importances and export."""

import sys
from typing import Any

import click

from cart_engine.wording import counted
from cart_service.cli import options
from cart_service.cli.options import VersionName
from cart_service.cli.session import Session, server_command
from cart_service.cli.views import registry, text
from cart_service.cli.views import steps as step_views
from cart_service.cli.views import tree as tree_views

_FORMAT_BY_SUFFIX = {
    "txt": "rules",
    "sql": "sql",
    "svg": "svg",
    "dot": "dot",
    "onnx": "onnx",
    "html": "report",
    "bundle": "bundle",
}
_BINARY_FORMATS = ("onnx", "artifact", "bundle")
_DEPTH_FETCHED = 12  # more than an outline of the default size usually shows


@server_command
@click.option("--archived", is_flag=True, help="Also those that have only archived versions.")
@options.paging
def models(session: Session, **query: Any) -> None:
    """List the models and their aliases."""
    session.show(page := session.client.models(**query), registry.models(page))


@server_command
@options.version_argument
@options.paging
def versions(session: Session, which: VersionName, **paging: int) -> None:
    """List a model's versions, or show one."""
    client = session.client
    if which.ref:
        session.show(version := client.version(which.model, which.ref), registry.version(version))
    else:
        page = client.versions(which.model, **paging)
        session.show(page, registry.versions(page, client.model(which.model)["aliases"]))


@server_command
@options.version_argument
@click.option("--all", "everything", is_flag=True, help="Show every step of a long sequence.")
@click.option("--around", type=click.IntRange(0), metavar="STEP", help="Show the steps next to this one.")
@options.member
def steps(session: Session, which: VersionName, tree: int | None, **view: Any) -> None:
    """Show the pruning sequence, with the choices marked.

    Each alpha and cp, as printed, selects its own step.
    """
    sequence = session.client.steps(which.model, which.or_production, tree=tree)
    aliases = session.client.model(which.model)["aliases"] if tree is None else {}
    session.show(
        sequence, step_views.pruning_table(sequence, step_views.aliases_of(sequence["version"], aliases), **view)
    )


@server_command
@options.version_argument
@options.subtree_choice
@options.member
@click.option("--root", type=int, metavar="NODE", help="The node to start from.")
@click.option("--max-depth", type=int, metavar="N", help="How many levels to show; by default, what fits a page.")
@click.option("--all", "everything", is_flag=True, help="Show every node, and every level in full.")
def tree(session: Session, which: VersionName, everything: bool, max_depth: int | None, **query: Any) -> None:
    """Show a subtree."""
    whole = everything or session.as_json or max_depth is not None
    depth = max_depth if whole else _DEPTH_FETCHED
    found = session.client.tree(which.model, which.or_production, max_depth=depth, **query)
    version = session.client.version(which.model, found["version"])
    session.show(found, tree_views.outline(found, version, whole=whole))


@server_command
@options.version_argument
@options.selection
@click.option("--method", metavar="impurity|permutation", help="`permutation` needs a forest.")
def importances(session: Session, which: VersionName, **query: Any) -> None:
    """Show how much each feature matters to a subtree."""
    found = session.client.importances(which.model, which.or_production, **query)
    session.show(found, tree_views.importances(found))


@server_command
@options.version_argument
@click.option(
    "--format", metavar="rules|sql|svg|dot|onnx|report|artifact|bundle", help="By default, from the file's name."
)
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="The file to write; by default, standard output.")
@click.option("--sql-output", metavar="label|probability|node", help="What the SQL gives; the label by default.")
@options.subtree_choice
@options.member
def export(session: Session, which: VersionName, format: str | None, output: str | None, **query: Any) -> None:
    """Write a subtree as rules, SQL, a drawing, ONNX or a report, or its version as a bundle."""
    output = None if output == "-" else output
    format = format or (_FORMAT_BY_SUFFIX.get(output.rpartition(".")[2].lower()) if output else "rules")
    if format is None:
        raise click.UsageError("The file's name does not tell the format. Give --format.")
    if not output and (session.as_json or (format in _BINARY_FORMATS and sys.stdout.isatty())):
        raise click.UsageError("Give --output FILE.")
    content = session.client.export(which.model, format, which.or_production, output=output, **query)
    if output:
        said = text.harmless(f"Wrote {output}: {format}, {counted(len(content), 'byte')}.")
        session.show({"output": output, "format": format, "bytes": len(content)}, [said])
    elif sys.stdout.isatty():
        click.echo(text.harmless(content.decode(), keep="\n").rstrip())
    else:
        click.echo(content, nl=False)
