"""Trying a version on a row or a file. Rows are posted, so that they stay out of addresses."""

from contextlib import AbstractContextManager
from dataclasses import asdict
from typing import Any

from flask import Response

from cart_engine import METHODS, Label
from cart_engine.charts import Axis, Chart, Html, Point
from cart_engine.charts.sequence import thin
from cart_engine.wording import counted, figure, percent, shown
from cart_service.http.api.resource import Query
from cart_service.http.api.version_routes import VERSION
from cart_service.http.call import Call
from cart_service.http.pages import row_form, tried_file
from cart_service.http.pages.explorer_pages import ExplorerQuery, in_view
from cart_service.http.pages.page import page, render, see, showing_refusals, url
from cart_service.http.pages.uploads import sent_rows
from cart_service.prediction import answering, stability
from cart_service.prediction.answering import Answer
from cart_service.prediction.rows import Rows
from cart_service.prediction.stability import Stretch
from cart_service.registry import models, policies
from cart_service.reports import outline, report
from cart_service.runtime.choosing import Served

CARDS, CLASSES, STRETCHES = 3, 8, 14  # how many of each the page shows; the cards along the path come on top


@page("GET POST", f"{VERSION}/try", "read", ExplorerQuery, upload=True)
def try_row(call: Call, query: Query, name: str, ref: str) -> Response:
    if (resolved := models.resolve(call.runtime.db, name, ref)).purged:
        return see(url("show_record", name=name, ref=resolved.version))
    view, served = in_view(call, query, name, ref)
    runtime, model = call.runtime, served.loaded.model
    texts, listed, picked = row_form.sent(model.features, call.form), tried_file.carried(call), call.form.get("pick")
    found: dict[str, Any] = {"file": None, "answers": [], "tried": None}
    with showing_refusals(call):
        if "data" in call.files:
            id_column = call.form.get("id") or None
            with _answer(call, served, sent_rows(call), id_column) as answer:
                if "download" in call.form:
                    return tried_file.download(call, answer, id_column)
                found["file"], listed = tried_file.totals(answer), tried_file.first_rows(answer)
            picked = next(iter(listed))
        texts = listed.get(picked or "", texts)
        found["answers"] = tried_file.explain(served, listed) if listed else []
        if call.method == "POST":
            rows = Rows({"rows": [row_form.to_row(model.features, texts)]}, runtime.limits)
            with _answer(call, served, rows) as answer:
                found["tried"] = _explained(call, answer, view.get("tree", 0))
    return render(
        call,
        "try.html",
        **found,
        **report.overview(runtime, served),
        view=view,
        row_form=row_form,
        texts=texts,
        listed=listed,
        picked=picked if picked in listed else next((label for label in listed if listed[label] == texts), None),
        sent=call.form,
        is_recorded=policies.get(runtime.db, name).record,
    )


def _answer(call: Call, served: Served, rows: Rows, id_column: str | None = None) -> AbstractContextManager[Answer]:
    question = answering.Question(call.id, call.actor, rows, id_column=id_column)
    return answering.answer(call.runtime, served, question, "explanation")


def _explained(call: Call, answer: Answer, tree: int) -> dict[str, Any]:
    served, subtree, method = answer.served, answer.served.subtree, call.form.get("method", METHODS[0])
    (explanation,) = answer.explanations(call.runtime.limits, tree, method=method, class_=served.positive)
    assert explanation.leaf, "a path is traced wherever a tree is named"
    along = stability.along_sequence(subtree, answer.matrix, explanation.explained_class)
    shares = zip(served.classes or (), explanation.probabilities or (), strict=True)
    return {
        "explanation": explanation,
        "likeliest": sorted(shares, key=lambda pair: -pair[1])[:CLASSES],
        "warnings": list(map(asdict, answer.warnings)),
        "drawing": outline.draw(subtree, tree, CARDS, lit=[explanation.leaf.node]),
        "along": along,
        "listed": _spread(served, along.stretches),
        "chart": _chart(served, along.stretches, explanation.explained_class),
    }


def _spread(served: Served, stretches: list[Stretch]) -> list[Stretch]:
    """Pick a spread of sizes that has the chosen step, from the root up."""
    leaves = [served.loaded.model.steps[each.last].leaves for each in stretches]
    chosen = [place for place, each in enumerate(stretches) if served.choice.step in each]
    return [stretches[place] for place in reversed(thin(leaves, STRETCHES, chosen))]


def _chart(served: Served, stretches: list[Stretch], followed: Label | None) -> Html:
    leaves, chosen = served.loaded.model.steps.columns["leaves"], served.choice.step
    ends = [(leaves.item(step), each) for each in reversed(stretches) for step in sorted({each.first, each.last})[::-1]]
    xs, ys = [size for size, _ in ends], [each.value for _, each in ends]
    title, write = (f"Probability of {shown(followed)}", percent) if followed is not None else ("Answer", figure)
    y_axis = Axis(0, 1, title, is_share=True) if served.classes else Axis.around(ys, title)
    chart = Chart(f"{title} by size", Axis.around(xs, "Leaves", may_be_log=True, is_whole=True), y_axis)
    chart.line(xs, ys)
    if (threshold := served.choice.threshold) is not None:
        chart.rule(threshold, name=f"the threshold, {threshold}")
    chart.points([Point(x, y, f"{counted(x, 'leaf', 'leaves')}: {write(y)}") for x, y in zip(xs, ys, strict=True)])
    chart.ring(leaves.item(chosen), next(each.value for each in stretches if chosen in each))
    return chart.figure()
