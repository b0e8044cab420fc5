"""The commands that send rows: predict, explain, evaluate and compare; and the saved evaluations."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import click

from cart_engine.wording import counted
from cart_service.cli import options
from cart_service.cli.options import VersionName
from cart_service.cli.session import Session, server_command
from cart_service.cli.setting_options import ref_with_choices
from cart_service.cli.views import answers, evaluation, registry, text
from cart_service.cli.views.comparison import comparison
from cart_service.cli.views.text import Json
from cart_service.contract.settings import PRODUCTION, without_nulls

_EXPLAINED_ROWS = 10
_everything = click.option("--all", "everything", is_flag=True, help="Show every step, cut-off and leaf.")
_output = click.option(
    "-o", "--output", type=click.Path(dir_okay=False), help="Write .csv, .csv.gz, .jsonl, .parquet or .arrow."
)


@server_command
@options.version_argument
@click.argument("file", type=options.TABLE)
@_output
@options.echoed
@click.option("--nodes", is_flag=True, default=None, help="Add the column node: each row's leaf in a single tree.")
@click.option("--idempotency-key", metavar="KEY", help="Run again with this key, no row is recorded twice.")
@options.subtree_choice
@options.strict
@options.reading
def predict(session: Session, which: VersionName, file: str, output: str | None, stamp: bool, **query: Any) -> None:
    """Score a file of any size.

    One version, step and threshold score every row, and the output appears only once it is whole. With no --output, a
    terminal gets the first rows as a table, and a pipe gets them all as CSV.
    """
    client, data, ref = session.client, options.table_from(file), which.or_production
    write = partial(client.predict_file, which.model, data, ref=ref, stamp=stamp, **query)
    if output not in (None, "-") or not (session.as_json or sys.stdout.isatty()):
        _write(session, "Scored", write, output or "-")
    elif session.as_json:
        session.show(client.predict(which.model, data, ref, **query), [])
    else:
        scoring = client.scoring(which.model, ref, **query)
        first: list[Json] = []
        for table in scoring.answers(data, stamp):
            first += table.slice(0, answers.MOST_PREDICTIONS - len(first)).to_pylist()
        summary = scoring.summary()
        session.show(
            summary, [text.heading(_done("Scored", summary)), "", *answers.predictions(first, summary["rows"])]
        )


@server_command
@options.version_argument
@click.argument("file", type=options.TABLE)
@click.option("--row", "rows", type=click.IntRange(1), multiple=True, metavar="N", help="Show this row, from 1.")
@click.option("--all", "everything", is_flag=True, help=f"Show every row, not the first {_EXPLAINED_ROWS}.")
@click.option(
    "--method", metavar="path|shap", help="Credit each move along the path (the default), or give SHAP values."
)
@click.option("--class", "class_", metavar="CLASS", help="Explain this class's probability, not the predicted one's.")
@_output
@options.echoed
@options.subtree_choice
@options.member
@options.strict
@options.reading
def explain(session: Session, which: VersionName, file: str, output: str | None, stamp: bool, **query: Any) -> None:
    """Say why each row gets its answer.

    With --output, a file of any size gets a row of contributions and reasons for each of its rows; - is CSV on
    standard output.
    """
    rows, everything = query.pop("rows"), query.pop("everything")
    if output is not None:
        if rows:
            raise click.UsageError("--output writes every row, so it takes no --row.")
        explain_file = partial(session.client.explain_file, which.model, ref=which.or_production, stamp=stamp, **query)
        _write(session, "Explained", partial(explain_file, options.table_from(file)), output)
        return
    if stamp:
        raise click.UsageError("--stamp adds columns to a file, so it needs --output.")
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


@server_command
@options.version_argument
@click.argument("file", type=options.TABLE, required=False)
@options.dataset
@click.option("--by", metavar="COLUMN", help="Also score each value of this column; of a date, each month.")
@click.option("--save", is_flag=True, default=None, help="Keep the result with the version.")
@_everything
@options.subtree_choice
@options.strict
@options.reading
def evaluate(session: Session, which: VersionName, file: str | None, everything: bool, **query: Any) -> None:
    """Score every step on labelled rows, and one of them in detail."""
    options.require_table(file, query, "of labelled rows")
    answer = session.client.evaluate(which.model, options.table_from(file), which.or_production, **query)
    session.show(answer, evaluation.figures(answer, everything))


@server_command
@options.version_argument
@click.argument("id", required=False)
@_everything
@options.paging
def evaluations(session: Session, which: VersionName, id: str | None, everything: bool, **paging: int) -> None:
    """List a version's saved evaluations, or show one."""
    if id is None:
        page = session.client.evaluations(which.model, which.or_production, **paging)
        session.show(page, registry.evaluations(page))
    else:
        saved = session.client.evaluation(which.model, id, which.or_production)
        session.show(saved, evaluation.figures(saved, everything))


@server_command
@options.model_argument
@click.argument("baseline", type=ref_with_choices, default=PRODUCTION)
@click.argument("candidate", type=ref_with_choices, default="latest")
@click.option("--data", type=options.TABLE, help="The rows to compare on; by default, the candidate's training data.")
@options.dataset
@options.reading
def compare(session: Session, model: str, baseline: Json, candidate: Json, data: str | None, **fields: Any) -> None:
    """Compare two subtrees, and count the answers that change.

    BASELINE is production and CANDIDATE is latest, unless given. Each is a REF, and may add a selector
    and a threshold: 2:rule=cv_1se,threshold=0.2. Labelled rows also give both scores, and their paired difference.
    """
    answer = session.client.compare(model, baseline, candidate, options.table_from(data), **without_nulls(fields))
    new = session.client.version(model, answer["candidate"]["version"])
    session.show(answer, [*comparison(answer), *registry.notes(new, f"Note on @{new['version']}")])


def _write(session: Session, verb: str, write: Callable[[Any], Json], output: str) -> None:
    if output == "-":
        session.say(_done(verb, summary := write(sys.stdout.buffer)))
        session.warn(summary)
    else:
        session.show(summary := write(output), [text.harmless(f"{_done(verb, summary)} Wrote {output}.")])


def _done(verb: str, summary: Json) -> str:
    subtree = f"{summary['model']}@{summary['version']}, step {summary['step']}{text.threshold_text(summary)}"
    side = f", the {summary['side']}" if "side" in summary else ""
    return text.harmless(f"{verb} {counted(summary['rows'], 'row')} with {subtree}{side}.")
