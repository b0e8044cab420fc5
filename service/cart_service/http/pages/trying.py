"""Trying one row: a form made from a version's features, the answer, and the reasons for it."""

from typing import Any

import orjson
from flask import Response

from cart_engine import Feature, InputError
from cart_service.contract.wording import warning_text
from cart_service.http.api.resource import Query
from cart_service.http.api.schemas import selector_in
from cart_service.http.call import Call
from cart_service.http.pages.explorer import VERSION, ExplorerQuery, view_of
from cart_service.http.pages.page import page, render
from cart_service.prediction import answering
from cart_service.registry import models

MOST_LEVELS_LISTED, MOST_CLASSES_LISTED = 200, 8


@page("GET", f"{VERSION}/try", "read", ExplorerQuery)
def ask_for_row(call: Call, query: Query, name: str, ref: str) -> Response:
    return try_row(call, query, name, ref)


@page("POST", f"{VERSION}/try", "read", ExplorerQuery)
def try_row(call: Call, query: Query, name: str, ref: str) -> Response:
    """The row is posted, so that it stays out of addresses and logs. Fields go by place, as a name may be any text."""
    runtime, view = call.runtime, view_of(call, query, name, ref)
    served = answering.choose(runtime, name, ref, selector_in(view))
    version, features = served.loaded.version, served.loaded.model.features
    texts = [call.form.get(f"feature-{place}", "") for place in range(len(features))]
    explanation, warnings, problem = None, [], None
    if call.method == "POST":
        row = {feature.name: _value(feature, text) for feature, text in zip(features, texts, strict=True)}
        question = answering.Question(call.id, call.actor, answering.Rows({"rows": [row]}, runtime.limits))
        try:
            written = orjson.dumps(answering.explain(runtime, served, question, view.get("tree", 0)))
            (explanation,), warnings = orjson.loads(written)
        except InputError as error:
            problem = str(error)
    shares = zip(version.classes, explanation["probabilities"], strict=True) if explanation and version.classes else ()
    return render(
        call,
        "try.html",
        422 if problem else 200,
        version=version,
        is_archived=models.resolve(runtime.db, name, str(version.version)).archived,
        step=served.subtree.step,
        view=view,
        texts=texts,
        most_levels=MOST_LEVELS_LISTED,
        explanation=explanation,
        likeliest=sorted(shares, key=lambda pair: -pair[1])[:MOST_CLASSES_LISTED],
        warnings=list(map(warning_text, warnings)),
        problem=problem,
    )


def _value(feature: Feature, text: str) -> Any:
    """A browser sends a number with a decimal point, and a listed level as JSON, whatever the training table had."""
    if text and (feature.type == "numeric" or 0 < len(feature.levels) <= MOST_LEVELS_LISTED):
        try:
            return float(text) if feature.type == "numeric" else orjson.loads(text)
        except ValueError:
            return text
    return text or None
