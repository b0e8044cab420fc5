"""Jobs, with their progress."""

from contextlib import suppress

from flask import Response

from cart_service.errors import Conflict, Gone
from cart_service.governance import access
from cart_service.http.api import job_routes
from cart_service.http.api.resource import Query
from cart_service.http.api.schemas import JobFilter
from cart_service.http.api.version_routes import VERSION
from cart_service.http.call import Call
from cart_service.http.pages.model_pages import show_record
from cart_service.http.pages.page import PAGE_SIZE, page, render, see, showing_refusals, submission_key, url
from cart_service.registry import jobs, versions
from cart_service.training import submitting


@page("GET", "/jobs", "read", JobFilter, scope="filtered")
def list_jobs(call: Call, query: Query) -> Response:
    filters = {"model": query.get("model"), "status": query.get("status")}
    found = job_routes.list_jobs(call, {**query, "limit": PAGE_SIZE})
    return render(call, "jobs.html", jobs=found, offset=query["offset"], **filters)


@page("GET", "/jobs/<id>", "read", scope="job")
def show_job(call: Call, query: Query, id: str) -> Response:
    db = call.runtime.db
    job = access.as_seen_by(call.caller, jobs.get(db, id))
    notes = versions.get(db, job.model, job.version).notes if job.kind == "train" and job.version else []
    return render(call, "job.html", job=job, notes=notes)


@page("POST", "/jobs/<id>/cancel", "train", scope="job")
def cancel_job(call: Call, query: Query, id: str) -> Response:
    with suppress(Conflict):  # it ended first, which its page shows
        jobs.cancel(call.runtime.db, id, call.actor)
    return see(url("show_job", id=id))


@page("POST", f"{VERSION}/reproduce", "train")
def reproduce(call: Call, query: Query, name: str, ref: str) -> Response:
    with showing_refusals(call, (Gone,), "This version cannot be refitted. {}"):
        job = submitting.reproduce(call.runtime, name, ref, call.actor, submission_key(call))
        return see(url("show_job", id=job.id))
    return show_record(call, query, name, ref)
