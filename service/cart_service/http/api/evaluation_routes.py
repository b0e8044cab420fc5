"""Evaluations: a subtree's figures on labelled rows, and those that were saved."""

from typing import Any, get_type_hints

from cart_engine import Evaluation, Label
from cart_service.contract.shapes import shape
from cart_service.governance.access import check_role
from cart_service.http.api import bodies, prediction_routes
from cart_service.http.api.prediction_routes import ANSWER, RowsQuery
from cart_service.http.api.resource import Query, Resource
from cart_service.http.api.schemas import AnyTable, Paging, Reading
from cart_service.http.api.validation import Text, about, flag
from cart_service.http.api.version_routes import VERSION
from cart_service.http.call import Call
from cart_service.prediction import evaluating
from cart_service.registry import evaluations
from cart_service.registry.evaluations import DETAILS, Figures
from cart_service.registry.records import Page, Time
from cart_service.runtime import choosing

routes = Resource("evaluations", "The evaluations that `evaluate` saved. Each is sealed in the audit log.")

_SAVED: dict[str, Any] = {"id": str, "dataset": str, "created_at": Time, "created_by": str}
_ABOUT: dict[str, Any] = {
    "classes": list[Label] | None,
    "positive": Label | None,
    "by": str | None,
    "decided": list[Time],
}
_MEMBERS = _SAVED | get_type_hints(Evaluation) | ANSWER | _ABOUT
EVALUATION = shape("Evaluation", (*_SAVED, "decided"), **_MEMBERS)
SUMMARY: Any = shape(
    "EvaluationSummary", ("decided",), **{name: hint for name, hint in _MEMBERS.items() if name not in DETAILS}
)


class EvaluationQuery(RowsQuery):
    by = Text(**about("Also give the figures for each value of this column, or for each month of a date."))
    save = flag("Keep the evaluation. This needs the role `train`.")


class EvaluationRequest(AnyTable, Reading):
    pass


# Generated clients name their modules after the resource, and find this call among the predictions.
@prediction_routes.routes.operation(
    "POST",
    f"{VERSION}/evaluate",
    "read",
    query=EvaluationQuery,
    table=EvaluationRequest,
    bare_file=True,
    answers={200: EVALUATION},
)
def evaluate(call: Call, query: Query, name: str, ref: str) -> Figures:
    """Score every step on labelled rows, and the chosen one in detail."""
    if query["save"] and call.caller:
        check_role(call.caller, "train", setting="save")
    served = choosing.choose(call.runtime, name, ref, query)
    body = bodies.read(call, EvaluationRequest(), bare_file=True)
    with bodies.open_rows(call, body, query, served.loaded.version) as rows:
        figures = {"request_id": call.id} | evaluating.evaluate(served, rows, query["strict"], query.get("by"))
        return figures | (evaluations.save(call.runtime.db, figures, rows.digest, call.actor) if query["save"] else {})


@routes.operation("GET", f"{VERSION}/evaluations", "read", query=Paging, answers={200: Page[SUMMARY]})
def list_evaluations(call: Call, query: Query, name: str, ref: str) -> Page[Figures]:
    """List a version's saved evaluations, newest first, without their long tables."""
    return evaluating.listing(call.runtime, name, ref, call.may_read_rows, **query)


@routes.operation("GET", f"{VERSION}/evaluations/<id>", "read", answers={200: EVALUATION})
def get_evaluation(call: Call, query: Query, name: str, ref: str, id: str) -> Figures:
    """Show a saved evaluation as it was answered."""
    return evaluating.get(call.runtime, name, ref, id, call.may_read_rows)
