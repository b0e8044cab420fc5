"""Training in two steps: upload a table, then set it up. A refusal returns to the form, and the table stays stored."""

import hashlib
import secrets
from dataclasses import dataclass
from typing import Any

from flask import Response
from marshmallow import Schema

from cart_engine import InputError
from cart_service import fitting, tables, training
from cart_service.api.resource import Query
from cart_service.api.validation import Text, count
from cart_service.errors import TooLarge
from cart_service.registry import datasets, jobs, versions
from cart_service.registry.records import Version
from cart_service.settings import inherit, read_options
from cart_service.ui import settings_form
from cart_service.ui.page import explorer_url, page, render, see, url
from cart_service.ui.settings_form import Entries
from cart_service.web.call import Call

WAIT_SECONDS = 2  # a job that takes longer is followed on its own page
SAMPLE_ROWS, RECENT_DATASETS = 5, 10


class Origin(Schema):
    model = Text()
    parent = count("The version to retrain.", least=1)


class SetupQuery(Origin):
    dataset = Text(required=True)


class UploadForm(Schema):
    csrf_token = Text()


@dataclass(frozen=True)
class Preview:
    n_rows: int
    samples: dict[str, list[str | None]]  # each column's first cells


@page("GET", "/train", "train", Origin)
def choose_table(call: Call, query: Query) -> Response:
    return _upload_form(call, query)


@page("POST", "/train", "train", Origin, upload=UploadForm)
def upload_table(call: Call, query: Query) -> Response:
    if not (file := call.files.get("data")):
        return _upload_form(call, query, "Choose a file.")
    try:
        upload = training.upload(call.runtime, file.stream, file.filename)
    except InputError as error:
        return _upload_form(call, query, str(error))
    return see(url("set_up", **query, dataset=datasets.store(call.runtime.db, upload, call.actor).id))


@page("GET", "/train/settings", "train", SetupQuery)
def set_up(call: Call, query: Query) -> Response:
    return _settings_form(call, query, Entries.of(_inherited(_parent(call, query), query["dataset"])))


@page("GET", "/jobs/<id>/retry", "train")
def retry(call: Call, query: Query, id: str) -> Response:
    job = jobs.get(call.runtime.db, id)
    origin = {"model": job.model, "dataset": job.dataset} | ({"parent": job.parent} if job.parent else {})
    return _settings_form(call, origin, Entries.of(job.settings), job.error)


@page("POST", "/train/settings", "train", SetupQuery)
def train(call: Call, query: Query) -> Response:
    runtime, entries, parent = call.runtime, Entries.sent(call.form), _parent(call, query)
    model, dataset = parent.model if parent else call.form.get("model", "").strip(), query["dataset"]
    query = {**query, "model": model}
    if "reread" in call.form:
        return _settings_form(call, query, entries)
    # The form holds a random value, so a double click trains once, and the same settings in a fresh form train again.
    once = hashlib.sha256(repr((query, list(call.form.lists()))).encode()).hexdigest()
    try:
        settings = entries.settings()
        if parent:
            before = _inherited(parent, dataset)
            changes = {name: settings.get(name) for name in before | settings if settings.get(name) != before.get(name)}
            job = training.retrain(runtime, model, str(parent.version), dataset, changes, call.actor, once)
        else:
            job = training.train(runtime, model, dataset, settings, call.actor, once)
    except (InputError, TooLarge) as error:
        return _settings_form(call, query, entries, str(error), 422)
    job = training.wait(runtime, job, WAIT_SECONDS)
    if job.version:
        return see(explorer_url(job.model, job.version))
    return see(url("retry" if job.error else "show_job", id=job.id))


def _upload_form(call: Call, query: Query, problem: str | None = None) -> Response:
    stored = [each for each in datasets.listing(call.runtime.db, RECENT_DATASETS).items if not each.erased_at]
    return render(call, "upload.html", 422 if problem else 200, origin=query, datasets=stored, problem=problem)


def _settings_form(
    call: Call, query: Query, entries: Entries, problem: str | None = None, status: int = 200
) -> Response:
    dataset, preview = datasets.get(call.runtime.db, query["dataset"]), None
    try:
        preview = _preview(call, dataset.id, entries)
    except (InputError, TooLarge) as error:
        problem = str(error)
    return render(
        call,
        "train.html",
        status,
        origin=query,
        dataset=dataset,
        preview=preview,
        entries=entries,
        problem=problem,
        asked=settings_form.asked_for(problem or ""),
        form=settings_form,
        nonce=secrets.token_hex(16),
    )


def _preview(call: Call, dataset: str, entries: Entries) -> Preview:
    options = {name: entries.texts.get(name) for name in ("encoding", "delimiter", "sheet")}
    with call.runtime.analysis():
        table = fitting.stored_table(call.runtime, dataset, read_options(options))
        return Preview(table.n_rows, {name: _sample(table, name) for name in table.names})


def _sample(table: tables.Table, name: str) -> list[str | None]:
    try:
        cells = tables.echo(table, name)[:SAMPLE_ROWS].to_pylist()
    except InputError:  # such as nested values; the column can still be left out
        return []
    return [None if cell is None else str(cell) for cell in cells]


def _parent(call: Call, query: Query) -> Version | None:
    return versions.get(call.runtime.db, query.get("model", ""), query["parent"]) if "parent" in query else None


def _inherited(parent: Version | None, dataset: str) -> dict[str, Any]:
    return inherit(parent, {}, new_data=dataset != parent.dataset) if parent else {}
