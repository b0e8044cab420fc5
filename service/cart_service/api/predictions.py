"""Predict, explain and evaluate: the calls that take rows."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
from flask import Response
from marshmallow import fields

from cart_engine import Evaluation, Explanation, InputError, Label
from cart_engine.settings import spell
from cart_service import serving, tables
from cart_service.api import bodies
from cart_service.api.resource import BINARY, Query, Resource, table_body
from cart_service.api.schemas import AnyTable, InlineTable, Reading, Selection, selector_in
from cart_service.api.shapes import shape
from cart_service.api.validation import Text, about, count, load
from cart_service.api.versions import IDENTITY, VERSION, identity_headers
from cart_service.common.answers import to_arrow, to_csv
from cart_service.common.settings import PRODUCTION
from cart_service.serving import Rows, Served, Warnings
from cart_service.web.call import Call

routes = Resource("predictions", "Give at most one selector. With none, the alias's step serves, else the default.")

HEADER_WARNINGS = 20  # proxies refuse long headers


class RowsQuery(Selection, Reading):
    strict = fields.Boolean(load_default=False, **about("Refuse an unseen level or a number out of range."))


class PredictionQuery(RowsQuery):
    id = Text(**about("A column to echo beside each prediction."))


class ExplanationQuery(RowsQuery):
    tree = count("The member of a forest whose path to show.")


class PredictionRequest(InlineTable, Reading):
    pass


class EvaluationRequest(AnyTable, Reading):
    pass


ANSWER: dict[str, Any] = {"request_id": str, **IDENTITY, "warnings": list[tables.RowWarning]}
PREDICTION = shape(
    "Prediction",
    ("classes", "probabilities", "ids"),
    **ANSWER,
    classes=list[Label],
    predictions=list[Label],
    probabilities=list[list[float]],
    ids=list[Any],
)
PREDICTS: dict[str, Any] = {
    "role": "predict",
    "query": PredictionQuery,
    "shortcut": True,
    "body": table_body(PredictionRequest, bare_file=True),
    "answers": {200: {bodies.JSON: {"schema": PREDICTION}, bodies.CSV: BINARY, bodies.ARROW: BINARY}},
}
PREDICTION_REQUEST = PredictionRequest()


@routes.operation("POST", f"{VERSION}/predict", **PREDICTS)
def predict(call: Call, query: Query, name: str, ref: str) -> Any:
    """Predict with a subtree of a version.

    The answer is JSON, or CSV or Arrow by `Accept`.
    """
    served = call.served = serving.choose(call.runtime, name, ref, selector_in(query), to_predict=True)
    rows = _rows(call, query)
    ids = tables.echo(rows.table, query["id"]) if "id" in query else None
    values, warnings = serving.predict(served, rows, query["strict"])
    if (media_type := _wanted_type(call)) == bodies.JSON:
        answer: Any = {"request_id": call.id, **served.identity(), "predictions": served.subtree.answers(values)}
        if classes := served.loaded.model.classes:
            answer |= {"classes": classes, "probabilities": values}
        if ids is not None:
            answer["ids"] = ids.to_pylist()
        answer["warnings"] = warnings
    else:
        answer = _as_table(served, values, warnings, {} if ids is None else {query["id"]: ids}, media_type)
    serving.note_answer(call.runtime, "prediction", call.id, call.actor, served, len(values), warnings)
    return answer


@routes.operation("POST", "/models/<name>/predict", **PREDICTS)
def predict_in_production(call: Call, query: Query, name: str) -> Any:
    """Predict with the alias `production`."""
    return predict(call, query, name, PRODUCTION)


@routes.operation(
    "POST",
    f"{VERSION}/explain",
    role="predict",
    query=ExplanationQuery,
    body=table_body(PredictionRequest, bare_file=True),
    answers={200: shape("Explanations", **ANSWER, classes=list[Label] | None, explanations=list[Explanation])},
)
def explain(call: Call, query: Query, name: str, ref: str) -> dict[str, Any]:
    """Say why each row got its answer: its path, and each feature's contribution."""
    served = call.served = serving.choose(call.runtime, name, ref, selector_in(query), to_predict=True)
    explanations, warnings = serving.explain(served, _rows(call, query), query["strict"], query.get("tree"))
    serving.note_answer(call.runtime, "explanation", call.id, call.actor, served, len(explanations), warnings)
    found = {"classes": served.loaded.model.classes, "explanations": explanations, "warnings": warnings}
    return {"request_id": call.id, **served.identity(), **found}


@routes.operation(
    "POST",
    f"{VERSION}/evaluate",
    role="read",
    query=RowsQuery,
    body=table_body(EvaluationRequest, bare_file=True),
    answers={200: shape("Evaluation", **ANSWER, classes=list[Label] | None, **Evaluation.__annotations__)},
)
def evaluate(call: Call, query: Query, name: str, ref: str) -> dict[str, Any]:
    """Score every step on labelled rows, and the chosen one in detail."""
    served = serving.choose(call.runtime, name, ref, selector_in(query))
    if (rows := bodies.take_rows(call, bodies.read(call, EvaluationRequest(), bare_file=True), query)) is None:
        raise bodies.no_table()
    evaluation, warnings = serving.evaluate(served, rows, query["strict"])
    found = {"classes": served.loaded.model.classes, **vars(evaluation), "warnings": warnings}
    return {"request_id": call.id, **served.identity(), **found}


def _rows(call: Call, query: Query) -> Rows:
    if bodies.is_json(call):
        content = bodies.read_json(call)
        if len(content) == 1 and ("rows" in content or "columns" in content) and bodies.READING.isdisjoint(query):
            return Rows(content, call.runtime.limits)  # the usual request, in which marshmallow has nothing to check
        body = bodies.Body(load(PREDICTION_REQUEST, content))
    else:
        body = bodies.read(call, PREDICTION_REQUEST, bare_file=True)
    if rows := bodies.take_rows(call, body, query):
        return rows
    raise bodies.no_table()


def _wanted_type(call: Call) -> str:
    if call.environ.get("HTTP_ACCEPT", "*/*") in ("*/*", bodies.JSON):
        return bodies.JSON
    return call.accept_mimetypes.best_match((bodies.JSON, bodies.CSV, bodies.ARROW), bodies.JSON)


def _as_table(
    served: Served, values: np.ndarray, warnings: Warnings, echoed: dict[str, Any], media_type: str
) -> Response:
    """Answer with one row for each row. What a JSON answer says besides goes into headers."""
    classes = served.loaded.model.classes
    decisions = served.subtree.decide(values)
    columns = {"prediction": pa.array(classes).take(decisions) if classes else decisions}
    columns |= {f"probability_{spell(label)}": shares for label, shares in zip(classes or (), values.T, strict=False)}
    if clash := echoed.keys() & columns.keys():
        raise InputError(f"The id column cannot be {clash.pop()!r}: the answer has a column of that name.")
    write = to_csv if media_type == bodies.CSV else to_arrow
    brief = [{"code": w.code, "column": w.column[:100], "count": w.count} for w in warnings[:HEADER_WARNINGS]]
    headers = identity_headers(served) | {"Cart-Warnings": json.dumps(brief)}  # in ASCII, as a header must be
    return Response(write(echoed | columns), headers=headers, mimetype=media_type)
