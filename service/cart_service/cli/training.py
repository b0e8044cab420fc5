"""The commands that start and follow jobs: train, retrain, reproduce and jobs."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from cart_engine.wording import counted
from cart_service.cli import options
from cart_service.cli.options import VersionName
from cart_service.cli.session import Exit, Session, server_command
from cart_service.cli.views import registry, steps, text
from cart_service.cli.views.text import Json, Lines
from cart_service.contract.settings import PRODUCTION, READING, TRAINING, without_nulls

_training_options = options.all_of(
    click.argument("file", type=options.TABLE, required=False),
    options.dataset,
    options.options_for(TRAINING),
    options.reading,
    click.option("--no-wait", is_flag=True, help="Print the job's id once it is queued."),
    click.option("--idempotency-key", metavar="KEY", help="The same command and key give the same job again."),
)


@server_command
@options.model_argument
@_training_options
def train(session: Session, model: str, file: str | None, no_wait: bool, **settings: Any) -> None:
    """Train a version from a file.

    Waits for it, and prints its pruning sequence. Ctrl-C cancels the job.
    """
    options.require_table(file, settings, "to train on")
    _run(session, partial(session.client.train, model, options.table_from(file), **_sent(settings)), no_wait)


@server_command
@options.version_argument
@_training_options
@click.option("--append", is_flag=True, default=None, help="Train on that version's rows, and then the new ones.")
@click.option("--reset", multiple=True, metavar="SETTING", help="Put an inherited setting back to its default.")
def retrain(
    session: Session, which: VersionName, file: str | None, no_wait: bool, reset: tuple[str, ...], **settings: Any
) -> None:
    """Train a child of a version.

    Whatever is not given, the data too, comes from that version. No alias moves.
    """
    resets: Json = {name.lstrip("-").replace("-", "_"): None for names in reset for name in names.split(",")}
    if unknown := resets.keys() - TRAINING.keys() - READING.keys():
        raise click.BadParameter(f"There is no setting {unknown.pop()!r}.", param_hint="--reset")
    data, changes = options.table_from(file), resets | _sent(settings)
    _run(session, partial(session.client.retrain, which.model, data, which.or_production, **changes), no_wait)


@server_command
@options.version_argument
def reproduce(session: Session, which: VersionName) -> None:
    """Refit a version, and compare the fingerprints."""
    found = session.client.reproduce(which.model, which.or_production)
    session.show(found, registry.reproduction(found))
    if not found["same"]:
        sys.exit(Exit.CHECK_FAILED)


@server_command
@click.argument("id", required=False)
@click.option("--wait", is_flag=True, help="Follow the job to its end. Ctrl-C leaves it running.")
@click.option("--cancel", is_flag=True, help="Stop the job.")
@click.option("--model", metavar="NAME", help="List only this model's.")
@click.option("--status", metavar="queued|running|succeeded|failed|cancelled", help="List only these.")
@options.paging
def jobs(session: Session, id: str | None, wait: bool, cancel: bool, **query: Any) -> None:
    """List jobs, or show, follow or cancel one."""
    client = session.client
    if wait + cancel > (id is not None):
        raise click.UsageError("Give a job's ID, and one of --wait and --cancel.")
    if id is None:
        session.show(page := client.jobs(**query), registry.jobs(page))
    else:
        job = client.cancel(id) if cancel else client.wait(id) if wait else client.job(id)
        session.show(job, registry.job(job))


def _sent(settings: Json) -> Json:
    given = without_nulls(settings)
    if (validation := Path(given.get("validation_dataset", ""))).is_file():
        given["validation_dataset"] = validation
    return given


def _run(session: Session, start: Callable[..., Json], no_wait: bool) -> None:
    from cart_service.client import ClientError, Unavailable

    try:
        job = start(wait=False)
    except KeyboardInterrupt:
        session.say("If the upload had ended, the job was queued all the same. `cart jobs` shows it.")
        raise
    if no_wait:
        session.show(job, [job["id"]])
        return
    try:
        job = session.client.wait(job["id"])
    except KeyboardInterrupt:
        try:
            session.client.cancel(job["id"])
            session.say(f"Cancelled job {job['id']}.")
        except ClientError as error:
            session.say(f"Job {job['id']} was not cancelled. {error}")
        sys.exit(Exit.INTERRUPTED)
    except Unavailable:
        session.say(f"The job is stored, and may go on. Follow it with: cart jobs {job['id']} --wait")
        raise
    session.show(job, _trained(session, job))


def _trained(session: Session, job: Json) -> Lines:
    client, model, number = session.client, job["model"], job["version"]
    version, aliases = client.version(model, number), client.model(model)["aliases"]
    sizes = f"{counted(version['n_rows'], 'row')} and {counted(len(version['features']), 'feature')}"
    yield f"Trained {text.word(model)}@{number} on {sizes}."
    yield from registry.notes(version)
    yield ""
    yield from steps.pruning_table(client.steps(model, number), steps.aliases_of(number, aliases))
    if (live := aliases.get(PRODUCTION)) is None:
        yield text.faint(f"Nothing is in production. An admin can run: cart promote {model}@{number} --reason TEXT")
    elif live["version"] != number:
        yield text.faint(f"production is still @{live['version']}. Next: cart compare {text.word(model)}")
