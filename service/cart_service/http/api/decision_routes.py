"""Recorded decisions, and their outcomes."""

from typing import Any

from flask import Response
from marshmallow import Schema

from cart_service.contract.answers import to_arrow, to_csv
from cart_service.contract.shapes import shape
from cart_service.http.api import bodies
from cart_service.http.api.prediction_routes import PREDICTION_REQUEST, PredictionRequest
from cart_service.http.api.resource import Query, Resource
from cart_service.http.api.schemas import DecisionWindow, Paging, Reading, reason
from cart_service.http.api.tabular import AS_A_TABLE, wanted_type
from cart_service.http.api.validation import Moment, Text, about, count, flag, one_of
from cart_service.http.call import Call
from cart_service.monitoring import erasure, lookup, outcomes
from cart_service.monitoring.lookup import RecordedDecision
from cart_service.registry import policies
from cart_service.registry.decisions import outcomes as stored_outcomes
from cart_service.registry.decisions.reading import Window
from cart_service.registry.queries import PAGE_SIZE
from cart_service.registry.records import DecisionKind, Page, Posting
from cart_service.tables.identifiers import as_text

routes = Resource("decisions", "What a model answered while its policy had `record` on, and what came of it.")

DECISIONS, OUTCOMES = "/models/<name>/decisions", "/models/<name>/outcomes"
DECISIONS_PAGE = shape("DecisionsPage", total=int, decisions=list[RecordedDecision])


class Id(Text):
    """A value of the policy's id column. JSON may give it as a number."""

    def _deserialize(self, value: Any, *arguments: Any, **options: Any) -> str:
        if (text := as_text(value if type(value) in (int, float) else super()._deserialize(value, *arguments))) is None:
            raise self.make_error("null")
        return text


class DecisionFilter(DecisionWindow, Paging):
    id = Id(**about("Only the decisions with this value of the policy's id column."))
    request_id = Text(**about("Only those of this request."))
    kind = one_of(
        DecisionKind,
        "`explanation` lists the answers that `explain` and the page Try it gave instead.",
        load_default="prediction",
    )
    limit = count(f"How many to list: by default {PAGE_SIZE} in JSON, and all in CSV or Arrow.", most=10_000)
    explain = flag("Also say why, and whether the subtree still answers so.")


class ErasureRequest(Schema):
    id = Id(**about("Erase the decisions with this id.", type=["string", "integer"]))
    until = Moment(**about("Erase those at or before this time."))
    reason = reason(required=True)


@routes.operation(
    "GET",
    DECISIONS,
    "train",
    query=DecisionFilter,
    answers={200: {bodies.JSON: {"schema": DECISIONS_PAGE}, **AS_A_TABLE}},
)
def list_decisions(call: Call, query: Query, name: str) -> Any:
    """List recorded decisions, newest first.

    The answer is JSON, or by `Accept` CSV or Arrow, with the total in the header `Cart-Total`.
    """
    given = dict(query)
    limit, offset, explain = given.pop("limit", None), given.pop("offset"), given.pop("explain")
    window = Window(name, **given)
    if (media_type := wanted_type(call)) == bodies.JSON:
        return lookup.look_up(call.runtime, window, PAGE_SIZE if limit is None else limit, offset, explain)
    with call.runtime.analysis():
        total, table = lookup.as_table(call.runtime, window, limit, offset, explain)
        content = to_csv(table) if media_type == bodies.CSV else to_arrow(table)
    return Response(content, headers={"Cart-Total": str(total)}, mimetype=media_type)


@routes.operation("POST", f"{DECISIONS}/erase", "admin", body=ErasureRequest)
def erase_decisions(call: Call, query: Query, name: str) -> erasure.Erasure:
    """Erase the decisions with an id, or up to a time, and their outcomes.

    The answer names the stored datasets that still hold them. The audit log gets their number, and not the id.
    """
    return erasure.erase(call.runtime, name, call.actor, **query)


@routes.operation("POST", OUTCOMES, "train", query=Reading, table=PredictionRequest, bare_file=True)
def post_outcomes(call: Call, query: Query, name: str) -> outcomes.Posted:
    """Say what came of decisions, in a table with the policy's id column and the target.

    An outcome belongs to the last decision with its id, and replaces any that this decision had.
    """
    policies.get(call.runtime.db, name)
    rows = bodies.take_rows(call, bodies.read(call, PREDICTION_REQUEST, bare_file=True), query)
    with call.runtime.analysis():
        return outcomes.post(call.runtime, name, rows, call.actor)


@routes.operation("GET", OUTCOMES, "read", query=Paging, lists="postings")
def list_postings(call: Call, query: Query, name: str) -> Page[Posting]:
    """List the tables of outcomes that were posted, newest first: who posted each, and how many rows matched."""
    policies.get(call.runtime.db, name)
    return stored_outcomes.listing(call.runtime.db, name, **query)
