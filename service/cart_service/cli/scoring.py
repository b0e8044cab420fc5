"""The commands that send rows: predict, explain, evaluate and compare."""

import sys
from typing import Any

import click

from cart_engine.wording import counted
from cart_service.cli import options
from cart_service.cli.options import Named
from cart_service.cli.session import Session, calls_server
from cart_service.cli.views import answers, registry, text
from cart_service.cli.views.text import Json
from cart_service.contract.settings import PRODUCTION, SELECTION

_EXPLAINED_ROWS = 10


@click.command()
@options.version_argument
@click.argument("file", type=options.TABLE)
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False), help="Write .csv, .csv.gz, .jsonl, .parquet or .arrow."
)
@click.option("--id", metavar="COLUMN", help="A column to echo beside each prediction.")
@click.option("--stamp", is_flag=True, help="Add the columns model_version and model_step.")
@options.selection
@options.strict
@options.reading
@calls_server
def predict(session: Session, which: Named, file: str, output: str | None, stamp: bool, **query: Any) -> None:
    """Score a file of any size.

    One version and step score every row, and the output appears only once it is whole. With no --output, a
    terminal gets the first rows as a table, and a pipe gets them all as CSV.
    """
    client, data, ref = session.client, options.table_from(file), which.or_production
    if output not in (None, "-"):
        summary = client.predict_file(which.model, data, str(output), ref, stamp=stamp, **query)
        session.show(summary, [text.harmless(f"{_scored(summary)} Wrote {output}.")])
    elif session.as_json:
        session.show(client.predict(which.model, data, ref, **query), [])
    elif sys.stdout.isatty():
        scoring = client.scoring(which.model, ref, **query)
        first: list[Json] = []
        for table in scoring.answers(data, stamp):
            first += table.slice(0, answers.MOST_PREDICTIONS - len(first)).to_pylist()
        summary = scoring.summary()
        session.show(summary, [text.heading(_scored(summary)), "", *answers.predictions(first, summary["rows"])])
    else:
        summary = client.predict_file(which.model, data, sys.stdout.buffer, ref, stamp=stamp, **query)
        session.say(_scored(summary))
        session.warn(summary)


@click.command()
@options.version_argument
@click.argument("file", type=options.TABLE)
@click.option("--row", "rows", type=click.IntRange(1), multiple=True, metavar="N", help="Show this row, from 1.")
@click.option("--all", "everything", is_flag=True, help=f"Show every row, not the first {_EXPLAINED_ROWS}.")
@options.selection
@options.member
@options.strict
@options.reading
@calls_server
def explain(session: Session, which: Named, file: str, rows: tuple[int, ...], everything: bool, **query: Any) -> None:
    """Say why each row gets its answer."""
    if rows and session.as_json:
        raise click.UsageError("--json prints every row, so it takes no --row.")
    answer = session.client.explain(which.model, options.table_from(file), which.or_production, **query)
    total = len(answer["explanations"])
    if max(rows, default=0) > total:
        raise click.BadParameter(f"The file has {counted(total, 'row')}.", param_hint="--row")
    shown = rows or range(1, (total if everything else min(total, _EXPLAINED_ROWS)) + 1)
    session.show(answer, answers.explanations(answer, shown))
    if not (rows or session.as_json) and len(shown) < total:
        session.say(f"{len(shown)} of {total:,} rows are shown. Use --row N or --all.")


@click.command()
@options.version_argument
@click.argument("file", type=options.TABLE, required=False)
@options.dataset
@click.option("--all", "everything", is_flag=True, help="Show every step of a long sequence.")
@options.selection
@options.strict
@options.reading
@calls_server
def evaluate(session: Session, which: Named, file: str | None, everything: bool, **query: Any) -> None:
    """Score every step on labelled rows."""
    if not file and not query["dataset"]:
        raise click.UsageError("Give a FILE of labelled rows, or --dataset.")
    answer = session.client.evaluate(which.model, options.table_from(file), which.or_production, **query)
    session.show(answer, answers.evaluation(answer, everything=everything))


def _side(spelling: str) -> Json:
    ref, colon, selector = spelling.removeprefix("@").partition(":")
    name, equals, value = selector.replace("max-leaves", "max_leaves").partition("=")
    if colon and not (equals and name in SELECTION):
        raise ValueError(f"After the colon comes one of {', '.join(SELECTION)} and its value, as in 2:max_leaves=8.")
    return {"ref": ref, name: value} if colon else {"ref": ref}


@click.command()
@options.model_argument
@click.argument("baseline", type=_side, default=PRODUCTION)
@click.argument("candidate", type=_side, default="latest")
@click.option("--data", type=options.TABLE, help="The rows to compare on; by default, the candidate's training data.")
@options.dataset
@options.reading
@calls_server
def compare(session: Session, model: str, baseline: Json, candidate: Json, data: str | None, **fields: Any) -> None:
    """Compare two subtrees, and count the answers that change.

    BASELINE is production and CANDIDATE is latest, unless given. Each is a REF, and may add a selector:
    2:rule=cv_1se.
    """
    answer = session.client.compare(model, baseline, candidate, options.table_from(data), **options.given(fields))
    new = session.client.version(model, answer["candidate"]["version"])
    session.show(answer, [*answers.comparison(answer), *registry.notes(new, f"Note on @{new['version']}")])


def _scored(summary: Json) -> str:
    subtree = f"{text.word(summary['model'])}@{summary['version']}, step {summary['step']}"
    return f"Scored {counted(summary['rows'], 'row')} with {subtree}."


COMMANDS = (predict, explain, evaluate, compare)
