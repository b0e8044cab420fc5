"""The calls that start a job, and those that follow or stop one."""

from typing import Any

from flask import Response, url_for
from marshmallow import Schema

from cart_service.governance import access
from cart_service.http import problems
from cart_service.http.api import bodies
from cart_service.http.api.resource import Query, Resource
from cart_service.http.api.schemas import JobFilter, TrainingRequest, Waiting, wait_seconds
from cart_service.http.api.version_routes import VERSION
from cart_service.http.call import Call, json_response
from cart_service.registry import jobs
from cart_service.registry.records import Job, Page
from cart_service.training import submitting
from cart_service.training.storing import Reproduction

routes = Resource("jobs", "Training runs as a durable job in a worker.")

TRAINING_REQUEST = TrainingRequest()
STARTS_TRAINING: dict[str, Any] = {
    "role": "train",
    "query": Waiting,
    "headers": {"Idempotency-Key": "Makes a retry safe: the same key and request give the same job."},
    "table": TrainingRequest,
    "answers": {201: Job, 202: Job},
}


class ReproductionQuery(Schema):
    wait = wait_seconds(60)


@routes.operation("POST", "/models/<name>/versions", **STARTS_TRAINING)
def train(call: Call, query: Query, name: str) -> Response:
    """Train a version.

    Creates the model on first use. Its first version gets the alias `production` if the caller may promote.
    """
    body = bodies.read(call, TRAINING_REQUEST)
    if (data := bodies.take_data(call, body, name)) is None:
        raise bodies.no_table()
    job = submitting.train(call.runtime, name, data, body.fields, call.actor, call.retry_key)
    return _outcome(call, submitting.wait(call.runtime, job, query["wait"]))


@routes.operation("POST", f"{VERSION}/retrain", **STARTS_TRAINING)
def retrain(call: Call, query: Query, name: str, ref: str) -> Response:
    """Train a child of a version.

    Whatever is not given, the data too, comes from `ref`; null resets a setting. No alias moves.
    """
    body = bodies.read(call, TRAINING_REQUEST)
    data = bodies.take_data(call, body, name)
    job = submitting.retrain(call.runtime, name, ref, data, body.fields, call.actor, call.retry_key)
    return _outcome(call, submitting.wait(call.runtime, job, query["wait"]))


@routes.operation(
    "POST", f"{VERSION}/reproduce", "train", query=ReproductionQuery, answers={200: Reproduction, 202: Job}
)
def reproduce(call: Call, query: Query, name: str, ref: str) -> Any:
    """Refit a version from its stored data and settings, and compare the fingerprints.

    If that takes longer than `wait`, the answer is a job, whose `result` will say.
    """
    job = submitting.wait(call.runtime, submitting.reproduce(call.runtime, name, ref, call.actor), query["wait"])
    return job.result or _outcome(call, job)


@routes.operation("GET", "/jobs", "read", scope="filtered", query=JobFilter)
def list_jobs(call: Call, query: Query) -> Page[Job]:
    """List jobs, newest first."""
    found = jobs.listing(call.runtime.db, scope=call.scope, **query)
    return Page(found.total, [access.as_seen_by(call.caller, job) for job in found.items])


@routes.operation("GET", "/jobs/<id>", "read", scope="job", query=Waiting)
def get_job(call: Call, query: Query, id: str) -> Job:
    """Show a job."""
    return access.as_seen_by(call.caller, submitting.wait(call.runtime, jobs.get(call.runtime.db, id), query["wait"]))


@routes.operation("POST", "/jobs/<id>/cancel", "train", scope="job")
def cancel_job(call: Call, query: Query, id: str) -> Job:
    """Stop a job. It leaves no version."""
    return jobs.cancel(call.runtime.db, id, call.actor)


def _outcome(call: Call, job: Job) -> Response:
    if job.problem:
        return problems.respond(call, job.problem, job=job.id, dataset=job.dataset)
    if job.status == "succeeded":
        response = json_response(job, 201)
        response.location = url_for("versions.get_version", name=job.model, ref=job.version)
    else:
        response = json_response(job, 202)
        response.location = url_for("jobs.get_job", id=job.id)
    return response
