"""The registry's pages: the models, one model and one version's record."""

from functools import partial

from flask import Response
from marshmallow import fields

from cart_service.http.api.resource import Query
from cart_service.http.api.validation import count
from cart_service.http.api.version_routes import VERSION
from cart_service.http.call import Call
from cart_service.http.pages.explorer import ExplorerQuery, view_of
from cart_service.http.pages.page import PAGE_SIZE, Paged, page, render, url
from cart_service.registry import aliases, audit, jobs, models, versions
from cart_service.reports.record import EVERY, aliases_of, record_of


class ModelsQuery(Paged):
    archived = fields.Boolean(load_default=False)


class ModelQuery(Paged):
    events = count("How many events to skip.", load_default=0)


@page("GET", "/", "read", ModelsQuery, scope="filtered")
def list_models(call: Call, query: Query) -> Response:
    db = call.runtime.db
    found = models.listing(db, PAGE_SIZE, query["offset"], call.scope, query["archived"])
    in_use, every = (models.listing(db, 0, 0, call.scope, archived).total for archived in (False, True))
    newest = {model.name: versions.listing(db, model.name, 1).items[0] for model in found.items}
    return render(call, "models.html", models=found, newest=newest, n_archived=every - in_use, **query)


@page("GET", "/models/<name>", "read", ModelQuery)
def show_model(call: Call, query: Query, name: str) -> Response:
    db, offset, events = call.runtime.db, query.get("offset", 0), query.get("events", 0)
    return render(
        call,
        "model.html",
        model=models.get(db, name),
        moves=aliases.listing(db, name, EVERY).items,
        rollback_target=partial(aliases.rollback_target, db, name),
        incompatibility=partial(aliases.incompatibility, db, name),
        versions=versions.listing(db, name, PAGE_SIZE, offset),
        timeline=audit.events(db, model=name, limit=PAGE_SIZE, offset=events),
        unfinished=sum(jobs.listing(db, model=name, status=status, limit=0).total for status in ("queued", "running")),
        offset=offset,
        events=events,
        link=partial(url, "show_model", name=name, offset=offset or None, events=events or None),
    )


@page("GET", f"{VERSION}/record", "read", ExplorerQuery)
def show_record(call: Call, query: Query, name: str, ref: str) -> Response:
    db, view = call.runtime.db, view_of(call, query, name, ref)
    version = versions.find(db, name, ref)
    found = {"version": version, "record": record_of(db, version), "aliases": aliases_of(db, version)}
    return render(call, "version.html", **found, view=view)
