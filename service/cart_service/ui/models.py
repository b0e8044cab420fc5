"""The registry's pages: the models, one model, one version's record and the audit log."""

from flask import Response
from marshmallow import fields

from cart_service.api.resource import Query
from cart_service.api.validation import count
from cart_service.display.record import EVERY, aliases_of, record_of
from cart_service.registry import aliases, audit, jobs, models, verification, versions
from cart_service.ui.page import PAGE_SIZE, Paged, page, render
from cart_service.web.call import Call


class ModelQuery(Paged):
    events = count("How many events to skip.", load_default=0)


class AuditQuery(Paged):
    verify = fields.Boolean(load_default=False)


@page("GET", "/", "read", Paged)
def list_models(call: Call, query: Query) -> Response:
    db = call.runtime.db
    found = models.listing(db, PAGE_SIZE, query["offset"])
    newest = {model.name: versions.listing(db, model.name, 1).items[0] for model in found.items}
    return render(call, "models.html", models=found, newest=newest, **query)


@page("GET", "/models/<name>", "read", ModelQuery)
def show_model(call: Call, query: Query, name: str) -> Response:
    db = call.runtime.db
    return render(
        call,
        "model.html",
        model=models.get(db, name),
        moves=aliases.listing(db, name, EVERY).items,
        versions=versions.listing(db, name, PAGE_SIZE, query["offset"]),
        timeline=audit.events(db, model=name, limit=PAGE_SIZE, offset=query["events"]),
        unfinished=sum(jobs.listing(db, model=name, status=status, limit=0).total for status in ("queued", "running")),
        **query,
    )


@page("GET", "/models/<name>/versions/<ref>/record", "read")
def show_record(call: Call, query: Query, name: str, ref: str) -> Response:
    db = call.runtime.db
    version = versions.find(db, name, ref)
    return render(call, "version.html", version=version, record=record_of(db, version), aliases=aliases_of(db, version))


@page("GET", "/audit", "read", AuditQuery)
def show_audit(call: Call, query: Query) -> Response:
    db, verdict = call.runtime.db, None
    if query["verify"]:
        with call.runtime.analysis():
            verdict = verification.verify(db)
    events = audit.events(db, limit=PAGE_SIZE, offset=query["offset"])
    return render(call, "audit.html", events=events, verdict=verdict, offset=query["offset"])
