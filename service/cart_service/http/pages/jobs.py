"""Jobs, with their progress."""

from contextlib import suppress
from dataclasses import replace

from flask import Response

from cart_service.errors import Conflict, Gone
from cart_service.governance import access
from cart_service.http.api.resource import Query
from cart_service.http.api.schemas import JobFilter
from cart_service.http.call import Call
from cart_service.http.pages.explorer import VERSION
from cart_service.http.pages.models import record_page
from cart_service.http.pages.page import PAGE_SIZE, order_key, page, render, see, url
from cart_service.registry import jobs, versions
from cart_service.training import submitting


@page("GET", "/jobs", "read", JobFilter)
def list_jobs(call: Call, query: Query) -> Response:
    filters = {"model": query.get("model"), "status": query.get("status")}
    found = jobs.listing(call.runtime.db, **filters, limit=PAGE_SIZE, offset=query["offset"])
    found = replace(found, items=[access.as_seen_by(call.caller, job) for job in found.items])
    return render(call, "jobs.html", jobs=found, offset=query["offset"], **filters)


@page("GET", "/jobs/<id>", "read")
def show_job(call: Call, query: Query, id: str) -> Response:
    db = call.runtime.db
    job = access.as_seen_by(call.caller, jobs.get(db, id))
    notes = versions.get(db, job.model, job.version).notes if job.kind == "train" and job.version else []
    return render(call, "job.html", job=job, notes=notes)


@page("POST", "/jobs/<id>/cancel", "train")
def cancel_job(call: Call, query: Query, id: str) -> Response:
    with suppress(Conflict):  # it ended first, which its page shows
        jobs.cancel(call.runtime.db, id, call.actor)
    return see(url("show_job", id=id))


@page("POST", f"{VERSION}/reproduce", "train")
def reproduce(call: Call, query: Query, name: str, ref: str) -> Response:
    try:
        job = submitting.reproduce(call.runtime, name, ref, call.actor, order_key(call))
    except Gone as error:
        return record_page(call, name, ref, error.status, f"This version cannot be refitted. {error}")
    return see(url("show_job", id=job.id))
