"""Jobs, with their progress."""

from flask import Response

from cart_service import training
from cart_service.api.resource import Query
from cart_service.api.schemas import JobFilter
from cart_service.registry import jobs
from cart_service.ui.explorer import VERSION
from cart_service.ui.page import PAGE_SIZE, page, render, see, url
from cart_service.web.call import Call


@page("GET", "/jobs", "read", JobFilter)
def list_jobs(call: Call, query: Query) -> Response:
    filters = {"model": query.get("model"), "status": query.get("status")}
    found = jobs.listing(call.runtime.db, **filters, limit=PAGE_SIZE, offset=query["offset"])
    return render(call, "jobs.html", jobs=found, offset=query["offset"], **filters)


@page("GET", "/jobs/<id>", "read")
def show_job(call: Call, query: Query, id: str) -> Response:
    return render(call, "job.html", job=jobs.get(call.runtime.db, id))


@page("POST", "/jobs/<id>/cancel", "train")
def cancel_job(call: Call, query: Query, id: str) -> Response:
    return see(url("show_job", id=jobs.cancel(call.runtime.db, id, call.actor).id))


@page("POST", f"{VERSION}/reproduce", "train")
def reproduce(call: Call, query: Query, name: str, ref: str) -> Response:
    return see(url("show_job", id=training.reproduce(call.runtime, name, ref, call.actor).id))
