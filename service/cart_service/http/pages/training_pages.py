"""Training in two steps: upload a table, then set it up. A refusal returns to the form, and the table stays stored."""

from dataclasses import dataclass
from typing import Any

from flask import Response
from marshmallow import Schema

from cart_engine import InputError
from cart_service import tables
from cart_service.contract.settings import READING
from cart_service.errors import Busy, Forbidden, Gone, NotFound, Problem, TooLarge
from cart_service.governance.access import check_model
from cart_service.http.api.resource import Query
from cart_service.http.api.validation import Text, count
from cart_service.http.call import Call
from cart_service.http.pages import settings_form
from cart_service.http.pages.page import explorer_url, page, render, see, showing_refusals, submission_key, url
from cart_service.http.pages.settings_form import Entries
from cart_service.http.problems import describe
from cart_service.registry import datasets, jobs, versions
from cart_service.registry.records import Dataset, Version
from cart_service.training import preparing, submitting
from cart_service.training.inheriting import inherit, read_options

WAIT_SECONDS = 2  # a job that takes longer is followed on its own page
SAMPLE_ROWS, RECENT_DATASETS = 5, 20


class Origin(Schema):
    model = Text()
    parent = count("The version to retrain.", least=1)


class SetupQuery(Origin):
    dataset = Text(required=True)


class UploadForm(Schema):
    csrf_token = Text()
    entries = Text()  # what the settings form held, when it asked for another table


@dataclass(frozen=True)
class Preview:
    n_rows: int
    samples: dict[str, list[str | None]]  # each column's first cells


@page("GET", "/train", "train", Origin, scope="filtered")
def choose_table(call: Call, query: Query) -> Response:
    return _upload_form(call, query)


@page("POST", "/train", "train", Origin, upload=UploadForm, scope="filtered")
def upload_table(call: Call, query: Query) -> Response:
    entries = Entries.from_json(call.form["entries"]) if call.form.get("entries") else None
    if not (dataset := call.form.get("dataset", "")):
        with showing_refusals(call, InputError):
            if not (file := call.files.get("data")):
                raise InputError("Choose a file.")
            upload = submitting.upload(call.runtime, file.stream, file.filename)
        if call.problem:
            return _upload_form(call, query, entries)
        dataset = datasets.store(call.runtime.db, upload, call.actor).id
    query = {**query, "dataset": dataset}
    return _settings_form(call, query, entries) if entries else see(url("set_up", **query))


@page("GET", "/train/settings", "train", SetupQuery, scope="filtered")
def set_up(call: Call, query: Query) -> Response:
    parent = _parent(call, query)
    inherited = inherit(parent, {}, new_data=query["dataset"] != parent.dataset) if parent else {}
    return _settings_form(call, query, Entries.for_retraining(inherited))


@page("GET", "/jobs/<id>/retry", "train", scope="job")
def retry(call: Call, query: Query, id: str) -> Response:
    job = jobs.get(call.runtime.db, id)
    origin = {"model": job.model, "dataset": job.dataset} | ({"parent": job.parent} if job.parent else {})
    return _settings_form(call, origin, Entries.of(job.settings), job.problem)


@page("POST", "/train/settings", "train", SetupQuery, scope="filtered")
def train(call: Call, query: Query) -> Response:
    runtime, entries, parent = call.runtime, Entries.sent(call.form), _parent(call, query)
    model, dataset = parent.model if parent else call.form.get("model", "").strip(), query["dataset"]
    query = {**query, "model": model}
    if "reread" in call.form:
        return _settings_form(call, query, entries)
    if "another_table" in call.form:
        return _upload_form(call, query, entries.for_another_table())
    with showing_refusals(call, InputError, Busy, Forbidden, Gone, NotFound, TooLarge):
        check_model(call.caller, model)
        settings, key = _exact_settings(entries, parent), submission_key(call)
        job = submitting.train(runtime, model, dataset, settings, call.actor, key, query.get("parent"))
        job = submitting.wait(runtime, job, WAIT_SECONDS)
        if job.version:
            return see(explorer_url(job.model, job.version))
        return see(url("retry" if job.error else "show_job", id=job.id))
    return _settings_form(call, query, entries)


def _exact_settings(entries: Entries, parent: Version | None) -> dict[str, Any]:
    """A child inherits its parent's marks for missing values, so an emptied field must be sent as an empty list."""
    settings = entries.settings()
    if parent and parent.requested_settings.get("missing"):
        settings.setdefault("missing", [])
    return settings


def _upload_form(call: Call, query: Query, entries: Entries | None = None) -> Response:
    origin = {name: query[name] for name in ("model", "parent") if query.get(name)}
    kept = entries.to_json() if entries else ""
    return render(call, "upload.html", origin=origin, datasets=_recent_datasets(call), entries=kept)


def _recent_datasets(call: Call) -> list[Dataset]:
    return [
        each
        for each in datasets.listing(call.runtime.db, RECENT_DATASETS, scope=call.scope).items
        if not each.erased_at
    ]


def _settings_form(call: Call, query: Query, entries: Entries, of_job: Problem | None = None) -> Response:
    """The problem of a failed job, or of reading the table, is a question to settle and not a refusal of this page."""
    dataset, parent, preview = datasets.get(call.runtime.db, query["dataset"], call.scope), _parent(call, query), None
    if dataset.erased_at:
        erased = "The rows of this table were erased. Upload it again, or another. The settings are kept."
        call.problem = Problem(422, erased, "erased")
        return _upload_form(call, query, entries)
    try:
        preview, problem = _preview(call, dataset.id, entries, parent), call.problem or of_job
    except (Busy, InputError, TooLarge) as error:
        problem = describe(call, error)
    return render(
        call,
        "train.html",
        origin=query,
        dataset=dataset,
        preview=preview,
        entries=entries,
        problem=problem,
        form=settings_form,
        datasets=[each for each in _recent_datasets(call) if each.id != dataset.id],
        inherited_types={name: how["type"] for name, how in parent.readings["columns"].items()} if parent else {},
    )


def _preview(call: Call, dataset: str, entries: Entries, parent: Version | None) -> Preview:
    options = Entries({name: text for name, text in entries.texts.items() if name in READING}, {}).settings()
    with call.runtime.analysis():
        expected = preparing.expected_of_child(parent)
        table = preparing.stored_table(call.runtime, dataset, read_options(options), expected)
        return Preview(table.n_rows, {name: _sample(table, name) for name in table.names})


def _sample(table: tables.Table, name: str) -> list[str | None]:
    try:
        cells = tables.echo(table, name)[:SAMPLE_ROWS].to_pylist()
    except InputError:  # such as nested values; the column can still be left out
        return []
    return [None if cell is None else str(cell) for cell in cells]


def _parent(call: Call, query: Query) -> Version | None:
    if "parent" not in query:
        return None
    check_model(call.caller, model := query.get("model", ""))
    return versions.get(call.runtime.db, model, query["parent"])
