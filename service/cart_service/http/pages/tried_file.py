"""A file on the page Try it: totals over all its rows, and the first of them, which the form then carries along."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import orjson
from flask import Response

from cart_engine import Explanation, InputError
from cart_service.http.api import bodies
from cart_service.http.api.tabular import as_table
from cart_service.http.call import Call
from cart_service.http.pages import row_form
from cart_service.http.pages.page import DAMAGED_FORM
from cart_service.prediction.answering import Answer
from cart_service.runtime.choosing import Served

MOST_ROWS, MOST_CELLS, MOST_CLASSES = 50, 20_000, 8

Listed = dict[str, row_form.Texts]  # by what the page calls each row


def first_rows(answer: Answer) -> Listed:
    features = answer.served.loaded.model.features
    rows = answer.matrix[: min(MOST_ROWS, MOST_CELLS // len(features) + 1)]
    ids = [""] * len(rows) if answer.ids is None else [f": {id}" for id in answer.ids[: len(rows)].to_pylist()]
    labels = (" ".join(f"Row {at + 1}{id[:80]}".split()) for at, id in enumerate(ids))
    return {label: row_form.of_encoded(features, row) for label, row in zip(labels, rows, strict=True)}


def carried(call: Call) -> Listed:
    try:
        rows = list(orjson.loads(call.form.get("listed") or "{}").items())[:MOST_ROWS]
        return {label: list(map(str, texts)) for label, texts in rows}
    except (ValueError, TypeError, AttributeError):
        raise InputError(DAMAGED_FORM) from None


def explain(served: Served, listed: Listed) -> list[Explanation]:
    """Explain the listed rows. They were logged and recorded when the file was sent, so this does neither."""
    rows = [row_form.to_row(served.loaded.model.features, texts) for texts in listed.values()]
    return served.subtree.explain(served.loaded.reader.read_json({"rows": rows}).matrix, class_=served.positive)


def totals(answer: Answer) -> dict[str, Any]:
    counts = Counter(answer.predictions).most_common(MOST_CLASSES) if answer.served.classes else []
    warnings = list(map(asdict, answer.warnings))
    return {"rows": len(answer.matrix), "counts": counts, "mean": answer.values.mean(), "warnings": warnings}


def download(call: Call, answer: Answer, id_column: str | None) -> Response:
    served, version = answer.served, answer.served.loaded.version
    contributions = answer.contribution_columns(call.runtime.limits, class_=served.positive)
    response = as_table(answer, id_column, bodies.CSV, contributions)
    name = f"{version.model}-v{version.version}-step{served.choice.step}-answers.csv"
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response
