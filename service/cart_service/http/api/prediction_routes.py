"""Predict and explain: the calls that answer for each row."""

from collections.abc import Iterable
from typing import Any

import orjson

from cart_engine import METHODS, Explanation, Label
from cart_engine.errors import misfit
from cart_service import tables
from cart_service.contract.settings import PRODUCTION, READING
from cart_service.contract.shapes import shape
from cart_service.http.api import bodies
from cart_service.http.api.resource import Query, Resource
from cart_service.http.api.schemas import InlineTable, Reading, Routing, SubtreeChoice
from cart_service.http.api.tabular import AS_A_TABLE, as_table, wanted_type
from cart_service.http.api.validation import Text, about, count, flag, load, one_of
from cart_service.http.api.version_routes import IDENTITY, VERSION
from cart_service.http.call import Call
from cart_service.limits import Limits, enforce
from cart_service.prediction import answering, routing
from cart_service.prediction.answering import Answer, Question
from cart_service.prediction.rows import Rows
from cart_service.registry.records import Side

routes = Resource("predictions", "Give at most one selector. With none, the alias's step serves, else the default.")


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
            return as_table(answer, query.get("id"), media_type, {"node": answer.leaves} if query["nodes"] else {})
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
            return as_table(answer, query.get("id"), media_type, answer.contribution_columns(limits, **how))
        explanations = _as_json(answer.explanations(limits, query.get("tree"), **how), limits)
    about_all = {"classes": served.classes, "positive": served.positive, "method": query["method"]}
    return _as_object(call, answer, about_all | {"explanations": explanations})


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
