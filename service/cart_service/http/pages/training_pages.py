"""Training in two steps: upload a table, then set it up. A refusal returns to the form, and the table stays stored."""

from typing import Any

from flask import Response
from marshmallow import Schema, fields

from cart_engine import InputError
from cart_service.contract.names import check_name
from cart_service.errors import Busy, Problem, TooLarge
from cart_service.governance.access import check_model
from cart_service.http.api.resource import Query
from cart_service.http.api.schemas import DecisionWindow
from cart_service.http.api.validation import Text, count
from cart_service.http.call import Call
from cart_service.http.pages import settings_form
from cart_service.http.pages.entries import Entries, as_lines, part
from cart_service.http.pages.page import checked, explorer_url, page, render, see, showing_refusals, submission_key, url
from cart_service.http.pages.uploads import reading_in_form, sent_file, store_file, stored_tables
from cart_service.http.problems import describe
from cart_service.registry import datasets, jobs, versions
from cart_service.registry.datasets import Upload
from cart_service.registry.decisions import outcomes
from cart_service.registry.decisions.reading import Window
from cart_service.registry.records import Version
from cart_service.training import assembling, previewing, submitting
from cart_service.training.inheriting import inherit

WAIT_SECONDS = 2  # a job that takes longer is followed on its own page
WINDOW = ("since", "until", "alias")  # the fields that choose among the recorded decisions


class Origin(Schema):
    model = Text()
    parent = count("The version to retrain.", least=1)


class SetupQuery(Origin):
    dataset = Text(required=True)


class UploadQuery(Origin):
    dataset = Text()  # the table of the settings form that led here
    to_validate = fields.Boolean()  # the new table is for validation, and does not replace `dataset`


@page("GET", "/train", "train", Origin, scope="filtered")
def choose_table(call: Call, query: Query) -> Response:
    return _upload_form(call, query)


@page("POST", "/train", "train", UploadQuery, upload=True, scope="filtered")
def upload_table(call: Call, query: Query) -> Response:
    """If the settings form asked for another table, `entries` carries what it held."""
    entries = Entries.from_json(call.form["entries"]) if call.form.get("entries") else None
    if entries and "back" in call.form:
        return _settings_form(call, query, entries)
    with showing_refusals(call):
        if "decisions" in call.form or "append" in call.form:
            dataset, entries = _assemble(call, query, entries)
            return _settings_form(call, {**query, "dataset": dataset}, entries)
        dataset = call.form.get("dataset") or store_file(call)
        if entries is None:
            return see(url("set_up", **_origin(query), dataset=dataset))
        if query.get("to_validate"):
            return _settings_form(call, query, Entries(entries.texts | {"validation_dataset": dataset}))
        kept = entries if dataset == query.get("dataset") else entries.for_another_table()
        return _settings_form(call, {**query, "dataset": dataset}, kept)
    return _upload_form(call, query, entries)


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
        return _upload_form(call, query, entries)
    if "validation_table" in call.form:
        return _upload_form(call, {**query, "to_validate": True}, entries)
    with showing_refusals(call):
        check_name("a model", model)
        check_model(call.caller, model)
        settings, key = _exact_settings(entries, parent), submission_key(call)
        for table in filter(None, (dataset, settings.get("validation_dataset"))):
            datasets.get(runtime.db, table, call.scope)  # a refusal may quote its rows
        previewing.rehearse(runtime, model, dataset, query.get("parent"), settings)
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


def _origin(query: Query) -> dict[str, Any]:
    return {name: query[name] for name in ("model", "parent") if query.get(name)}


def _upload_form(call: Call, query: Query, entries: Entries | None = None) -> Response:
    db, parent = call.runtime.db, _parent(call, query)
    return render(
        call,
        "upload.html",
        origin=query,
        datasets=stored_tables(call),
        entries=entries.to_json() if entries else "",
        may_append=parent and parent.dataset and not datasets.get(db, parent.dataset).erased_at,
        outcomes=outcomes.totals(db, parent.model).matched if parent else 0,
        sent=call.form,
    )


def _assemble(call: Call, query: Query, entries: Entries | None) -> tuple[str, Entries]:
    """Store decisions, or the parent's rows with new ones, as one table, so that the form previews what is trained."""
    if not (parent := _parent(call, query)):
        raise InputError("Decisions and added rows are for a retraining.")
    entries = (entries or Entries.for_retraining(inherit(parent, {}, new_data=True))).for_another_table()
    data: Upload | str | Window
    if "decisions" in call.form:
        data = Window(parent.model, **checked(DecisionWindow(), {name: call.form.get(name, "") for name in WINDOW}))
    elif "dataset" in call.form:
        data = datasets.get(call.runtime.db, call.form["dataset"], call.scope).id
    else:
        data = sent_file(call)
    told = Entries(entries.texts | reading_in_form(call))
    settings = told.settings(settings_form.PREVIEWED)
    with assembling.table_for(call.runtime, data, parent, settings, {}, "append" in call.form) as (table, final):
        assert isinstance(table, Upload), "an assembled table is new"
        return datasets.store(call.runtime.db, table, call.actor).id, entries.with_previewed(final)


def _settings_form(call: Call, query: Query, entries: Entries, of_job: Problem | None = None) -> Response:
    """Show the form. A problem of a failed job, or of reading the table, is shown as a question, with status 200."""
    dataset, parent, preview = datasets.get(call.runtime.db, query["dataset"], call.scope), _parent(call, query), None
    if dataset.erased_at:
        erased = "The rows of this table were erased. Upload it again, or another. The settings are kept."
        call.problem = Problem(422, erased, "erased")
        return _upload_form(call, _origin(query), entries)
    try:
        preview = previewing.preview(call.runtime, dataset.id, parent, entries.settings(settings_form.PREVIEWED))
        problem = call.problem or of_job
    except (Busy, InputError, TooLarge) as error:
        problem = describe(call, error)
    return render(
        call,
        "train.html",
        origin=_origin(query),
        dataset=dataset,
        preview=preview,
        entries=entries,
        problem=problem,
        form=settings_form,
        part=part,
        as_lines=as_lines,
        datasets=[each for each in stored_tables(call) if each.id != dataset.id],
        inherited=parent.readings["columns"] if parent else {},
    )


def _parent(call: Call, query: Query) -> Version | None:
    if "parent" not in query:
        return None
    check_model(call.caller, model := query.get("model", ""))
    return versions.get(call.runtime.db, model, query["parent"])
