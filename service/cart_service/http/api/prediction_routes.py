"""Predict and explain: the calls that answer for each row."""

import json
from collections.abc import Iterable
from typing import Any

import orjson
import pyarrow as pa
from flask import Response
from werkzeug.datastructures import MIMEAccept

from cart_engine import METHODS, Explanation, InputError, Label
from cart_engine.errors import misfit
from cart_engine.wording import spell
from cart_service import tables
from cart_service.contract.answers import to_arrow, to_csv
from cart_service.contract.files import ARROW
from cart_service.contract.settings import PRODUCTION, READING
from cart_service.contract.shapes import shape
from cart_service.http.api import bodies
from cart_service.http.api.resource import BINARY, Query, Resource
from cart_service.http.api.schemas import InlineTable, Reading, Routing, SubtreeChoice
from cart_service.http.api.validation import Text, about, count, flag, load, one_of
from cart_service.http.api.version_routes import IDENTITY, VERSION, identity_headers
from cart_service.http.call import Call
from cart_service.limits import Limits, enforce
from cart_service.prediction import answering, routing
from cart_service.prediction.answering import Answer, Question, Warnings
from cart_service.prediction.rows import Rows
from cart_service.registry.records import Side

routes = Resource("predictions", "Give at most one selector. With none, the alias's step serves, else the default.")

WARNINGS_HEADER_BYTES = 2000  # nginx refuses an answer whose headers pass 4 kB in all


class RowsQuery(SubtreeChoice, Reading):
    strict = flag("Refuse rows that would get a warning.")


class AnswersQuery(RowsQuery, Routing):
    id = Text(**about("A column to echo beside each row's answer."))
    alias = Text(
        **about("With a version's number: the alias that led to it. While it still does, the answer is the alias's.")
    )
    side = one_of(Side, "With `alias`: the side that led to the version.")


class PredictionQuery(AnswersQuery):
    nodes = flag("Also give the id of each row's leaf, in a single tree.")


class ExplanationQuery(AnswersQuery):
    method = one_of(
        METHODS,
        "`path` credits each move on the row's path to its column, and `shap` gives exact SHAP values.",
        load_default="path",
    )
    class_ = Text(
        data_key="class", **about("The class whose probability to explain; by default each row's predicted one.")
    )
    tree = count("The member of a forest whose path to show.")


class PredictionRequest(InlineTable, Reading):
    pass


ANSWER: dict[str, Any] = {"request_id": str, **IDENTITY, "warnings": list[tables.RowWarning]}
PREDICTION = shape(
    "Prediction",
    ("classes", "probabilities", "ids", "nodes"),
    **ANSWER,
    classes=list[Label],
    predictions=list[Label],
    probabilities=list[list[float]],
    ids=list[Any],
    nodes=list[int],
)
EXPLANATIONS = shape(
    "Explanations",
    ("ids",),
    **ANSWER,
    classes=list[Label] | None,
    positive=Label | None,
    method=str,
    explanations=list[Explanation],
    ids=list[Any],
)
AS_A_TABLE = {bodies.CSV: BINARY, ARROW: BINARY}
RETRIED = {"Idempotency-Key": "Where answers are recorded: a retry gets the first answer, and is recorded once."}
PREDICTS: dict[str, Any] = {
    "role": "predict",
    "query": PredictionQuery,
    "headers": RETRIED,
    "shortcut": True,
    "table": PredictionRequest,
    "bare_file": True,
    "answers": {200: {bodies.JSON: {"schema": PREDICTION}, **AS_A_TABLE}},
}
PREDICTION_REQUEST = PredictionRequest()


@routes.operation("POST", f"{VERSION}/predict", **PREDICTS)
def predict(call: Call, query: Query, name: str, ref: str) -> Any:
    """Predict with a subtree of a version.

    The answer is JSON, or CSV or Arrow by `Accept`.
    """
    served = call.served = routing.serve(call.runtime, name, ref, query, call.retry_key)
    with answering.answer(call.runtime, served, _question(call, query)) as answer:
        call.id = answer.request_id
        if (media_type := wanted_type(call)) != bodies.JSON:
            return _as_table(answer, query.get("id"), media_type, {"node": answer.leaves} if query["nodes"] else {})
        leaves = {"nodes": answer.leaves} if query["nodes"] else {}
    content = {"predictions": answer.predictions, **leaves}
    if classes := answer.served.classes:
        content |= {"classes": classes, "probabilities": answer.values}
    return _as_object(call, answer, content)


@routes.operation("POST", "/models/<name>/predict", **PREDICTS)
def predict_in_production(call: Call, query: Query, name: str) -> Any:
    """Predict with the alias `production`."""
    return predict(call, query, name, PRODUCTION)


@routes.operation(
    "POST",
    f"{VERSION}/explain",
    "predict",
    query=ExplanationQuery,
    headers=RETRIED,
    table=PredictionRequest,
    bare_file=True,
    answers={200: {bodies.JSON: {"schema": EXPLANATIONS}, **AS_A_TABLE}},
)
def explain(call: Call, query: Query, name: str, ref: str) -> Any:
    """Say why each row gets its answer: its path, each feature's contribution, and the reasons.

    The answer is JSON, or by `Accept` CSV or Arrow, which have no paths and so take far more rows.
    An archived version still explains, so that an answer that it once gave can be accounted for.
    """
    served = call.served = routing.serve(call.runtime, name, ref, query, call.retry_key, to_predict=False)
    limits, media_type = call.runtime.limits, wanted_type(call)
    if media_type != bodies.JSON and "tree" in query:
        raise misfit("tree", "tree picks a path to show, and only JSON has paths.")
    how = {"method": query["method"], "class_": query.get("class_")}
    with answering.answer(call.runtime, served, _question(call, query), "explanation") as answer:
        call.id, served = answer.request_id, answer.served
        if media_type != bodies.JSON:
            return contributions_table(answer, limits, query.get("id"), media_type, **how)
        explanations = _as_json(answer.explanations(limits, query.get("tree"), **how), limits)
    about_all = {"classes": served.classes, "positive": served.positive, "method": query["method"]}
    return _as_object(call, answer, about_all | {"explanations": explanations})


def contributions_table(answer: Answer, limits: Limits, id_column: str | None, media_type: str, **how: Any) -> Response:
    return _as_table(answer, id_column, media_type, answer.contribution_columns(limits, **how))


def _question(call: Call, query: Query) -> Question:
    question = Question(call.id, call.actor, _rows(call, query), query["strict"], query.get("id"), call.retry_key)
    if question.retry_key is not None:
        question.asked = call.full_path
    return question


def _rows(call: Call, query: Query) -> Rows:
    if bodies.is_json(call):
        content = bodies.read_json(call)
        if len(content) == 1 and ("rows" in content or "columns" in content) and READING.keys().isdisjoint(query):
            return Rows(content, call.runtime.limits)  # the usual request, in which marshmallow has nothing to check
        body = bodies.Body(load(PREDICTION_REQUEST, content))
    else:
        body = bodies.read(call, PREDICTION_REQUEST, bare_file=True)
    return bodies.take_rows(call, body, query)


def wanted_type(call: Call) -> str:
    if call.environ.get("HTTP_ACCEPT", "*/*") in ("*/*", bodies.JSON):
        return bodies.JSON
    # werkzeug matches a type only if its parameters match too, and many clients add a charset.
    accepted = MIMEAccept([(kind.partition(";")[0].strip(), quality) for kind, quality in call.accept_mimetypes])
    return accepted.best_match((bodies.JSON, bodies.CSV, ARROW), bodies.JSON)


def _as_object(call: Call, answer: Answer, content: dict[str, Any]) -> dict[str, Any]:
    ids = {} if answer.ids is None else {"ids": answer.ids.to_pylist()}
    return {"request_id": call.id, **answer.served.identity(), **content, **ids, "warnings": answer.warnings}


def _as_json(explanations: Iterable[Explanation], limits: Limits) -> list[orjson.Fragment]:
    """Their size depends on the tree's depth and on the length of its conditions, so it is counted as it grows."""
    written, size = [], 0
    for explanation in explanations:
        # orjson's own bytes object keeps a buffer of several kilobytes, however short the text.
        size += len(text := bytes(memoryview(orjson.dumps(explanation))))
        enforce(limits, "max_explanation_bytes", size, "The explanations would take at least {} bytes")
        written.append(orjson.Fragment(text))
    return written


def _as_table(answer: Answer, id_column: str | None, media_type: str, more: dict[str, Any]) -> Response:
    """Answer with one row for each row. What a JSON answer says besides goes into headers."""
    classes, values, warnings = answer.served.classes, answer.values, answer.warnings
    decisions = answer.served.subtree.decide(values)
    columns = {"prediction": pa.array(classes).take(decisions) if classes else decisions}
    columns |= {f"probability_{spell(label)}": shares for label, shares in zip(classes or (), values.T, strict=False)}
    columns |= more
    if id_column in columns:
        raise InputError(f"The id column cannot be {id_column!r}: the answer has a column of that name.", setting="id")
    if id_column is not None:
        columns = {id_column: answer.ids} | columns
    metadata = {"warnings": orjson.dumps(warnings)} | ({"piece": answer.piece} if answer.piece else {})
    content = to_csv(columns) if media_type == bodies.CSV else to_arrow(columns, metadata)
    said = {"Cart-Warnings": _warnings_header(warnings), "Cart-Warning-Count": str(len(warnings))}
    return Response(content, headers=identity_headers(answer.served) | said, mimetype=media_type)


def _warnings_header(warnings: Warnings) -> str:
    """List the first warnings that fit, as JSON in ASCII."""
    listed, size = [], 0
    for warning in warnings:
        column = warning.column and warning.column[:100]
        text = json.dumps({"code": warning.code, "column": column, "count": warning.count})
        if (size := size + len(text) + 2) > WARNINGS_HEADER_BYTES:
            break
        listed.append(text)
    return f"[{', '.join(listed)}]"
