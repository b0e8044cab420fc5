"""What is particular to the target: labels keep their type, and a doubtful one is asked about."""

import re
from dataclasses import replace

import numpy as np

from cart_engine import Coded, Column, InputError, Label
from cart_service.tables.cells import Cells, is_missing, matches, question, quote
from cart_service.tables.options import ReadOptions
from cart_service.tables.readings import Reading
from cart_service.tables.schema.drafting import MANY_VALUES, Draft, draft
from cart_service.tables.table import TYPED
from cart_service.tables.values.levels import BOOLEANS
from cart_service.tables.values.numbers import Numbers

_LOOKS_MISSING = r"^(None|(?i:na|n/a|nan|null|#n/a|<na>|\?))$"
_WHOLE = re.compile(r"0|-?[1-9]\d{0,17}")
_KINDS = {str: "text", bool: "a boolean", int: "a number", float: "a number"}


def draft_target(
    cells: Cells, form: str, kind: str | None, task: str | None, options: ReadOptions, parent: Reading | None
) -> Draft:
    if task == "regression":
        if kind not in (None, "numeric"):
            raise InputError(
                f"`types` makes the target {quote(cells.name)} {kind}, but regression needs numbers.",
                setting="types",
                column=cells.name,
            )
        return draft(cells, "numeric", options, parent)
    found = draft(cells, kind, options, parent)
    _refuse_mixed_kinds(cells, found.reading)
    if found.reading.type == "date" and task is None:
        raise question("task", f"The target {quote(cells.name)} holds dates. Set `task` to use them as classes.")
    if found.reading.type == "date" or (
        kind is None and parent is None and not cells.is_time and _are_names(found, form, task)
    ):
        found = draft(cells, "categorical", options, parent)
    # The user's answer, even an empty list, settles it; so does a parent version that took the word as a class.
    if found.parsed is None and not found.reading.usual_gaps and options.missing is None:
        texts = cells.distinct.texts
        settled = {*found.reading.missing, *(parent.labels if parent else ())}
        doubts = matches(texts, _LOOKS_MISSING)
        doubts[doubts] = [text not in settled for text in texts.filter(doubts).to_pylist()]
        if doubts.any():
            raise cells.fault(
                doubts,
                "may be a class, or stand for a missing target. List it in `missing` to drop such rows, "
                "or set `missing` to [] to keep it as a class.",
                "missing",
            )
    return found


def _is_sent_as_text(cells: Cells, form: str) -> bool:
    return form == TYPED and not cells.is_number and cells.numbers is None and cells.values.type != "bool"


def _are_names(found: Draft, form: str, task: str | None) -> bool:
    """Say whether these numbers name classes: "1" sent as text, or "36 months"."""
    if not isinstance(found.parsed, Numbers) or found.is_empty:
        return False
    has_word = (found.reading.unit or "").isalpha()
    if not has_word and not _is_sent_as_text(found.cells, form):
        return False
    count = len(found.cells.distinct.texts)
    return task == "classification" or count <= 2 or (count <= MANY_VALUES and not found.parsed.marks())


def _refuse_mixed_kinds(cells: Cells, reading: Reading) -> None:
    if cells.sent is None:
        return
    distinct = cells.distinct
    rows = np.flatnonzero(distinct.spread(~is_missing(distinct.texts, reading.missing), False)).tolist()
    kinds = [_KINDS[type(cells.sent[row])] for row in rows]
    for row, kind in zip(rows, kinds, strict=True):
        if kind != kinds[0]:
            raise cells.fault_at(row, f"is {kind}, but row {rows[0] + 1} has {kinds[0]}. Use one kind of label.")


def with_typed_labels(y: Coded, reading: Reading, cells: Cells, form: str) -> tuple[Column, Reading]:
    """Give the levels of a target the type that they came in, or that their spelling in a CSV shows."""
    texts = list(map(str, y.levels))
    labels: tuple[Label, ...] = y.levels
    if not _is_sent_as_text(cells, form):
        if set(texts) <= set(BOOLEANS):
            labels = tuple(text == "true" for text in texts)
        elif all(map(_WHOLE.fullmatch, texts)):
            labels = tuple(map(int, texts))
    return Coded(y.codes, labels), replace(reading, labels=labels)
