"""Trying one row: a form made from a version's features, the answer, and the reasons for it."""

from dataclasses import asdict
from typing import Any

import orjson
from flask import Response

from cart_engine import Feature, InputError
from cart_service.contract.wording import warning_text
from cart_service.http.api.resource import Query
from cart_service.http.api.version_routes import VERSION
from cart_service.http.call import Call
from cart_service.http.pages.explorer import ExplorerQuery, view_of
from cart_service.http.pages.page import page, render, showing_refusals
from cart_service.prediction import answering
from cart_service.registry import versions

MOST_LEVELS_LISTED, MOST_CLASSES_LISTED = 200, 8


@page("GET POST", f"{VERSION}/try", "read", ExplorerQuery)
def try_row(call: Call, query: Query, name: str, ref: str) -> Response:
    """The row is posted, so that it stays out of addresses and logs. Fields go by place, as a name may be any text."""
    runtime, view = call.runtime, view_of(call, query, name, ref)
    served = answering.choose(runtime, name, ref, {"threshold": None} | view)
    version, features = versions.get(runtime.db, name, served.loaded.version.version), served.loaded.model.features
    texts = [call.form.get(f"feature-{place}", "") for place in range(len(features))]
    explanation, warnings = None, []
    if call.method == "POST":
        row = {feature.name: _value(feature, text) for feature, text in zip(features, texts, strict=True)}
        question = answering.Question(call.id, call.actor, answering.Rows({"rows": [row]}, runtime.limits))
        with showing_refusals(call, InputError), answering.answer(runtime, served, question, "explanation") as answer:
            (explanation,) = answer.explanations(runtime.limits, view.get("tree", 0))
            warnings = [warning_text(asdict(warning)) for warning in answer.warnings]
    shares = zip(version.classes or (), explanation.probabilities or (), strict=True) if explanation else ()
    return render(
        call,
        "try.html",
        version=version,
        served=served,
        step=served.subtree.step,
        view=view,
        texts=texts,
        most_levels=MOST_LEVELS_LISTED,
        explanation=explanation,
        likeliest=sorted(shares, key=lambda pair: -pair[1])[:MOST_CLASSES_LISTED],
        warnings=warnings,
    )


def _value(feature: Feature, text: str) -> Any:
    """A browser sends a number with a decimal point, and a listed level as JSON, whatever the training table had."""
    if text and (feature.type == "numeric" or 0 < len(feature.levels) <= MOST_LEVELS_LISTED):
        try:
            return float(text) if feature.type == "numeric" else orjson.loads(text)
        except ValueError:
            return text
    return text or None
