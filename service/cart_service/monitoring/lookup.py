"""Looking up what a model told someone, and why."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from operator import eq
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from cart_engine import Explanation, Label
from cart_service import tables
from cart_service.errors import Gone
from cart_service.limits import enforce, enforce_rows
from cart_service.prediction.answering import Answer
from cart_service.registry import policies, versions
from cart_service.registry.decisions import blocks, reading
from cart_service.registry.decisions.reading import Decisions, Window
from cart_service.registry.records import DecisionKind, Page, Side, Time
from cart_service.runtime import choosing
from cart_service.runtime.process import Runtime


@dataclass
class RecordedDecision:
    """One answer for one row. `row` is its place in the request, from 1, and `key` names the caller's API key.

    The last three members need `explain`, and a version that is not purged. The reasons push toward `positive`, and
    `same` says whether that subtree still gives this answer.
    """

    at: Time
    request_id: str
    row: int
    key: str
    kind: DecisionKind
    alias: str | None
    side: Side | None
    version: int
    step: int
    threshold: float | None
    id: str | None
    prediction: Label
    outcome: Label | None
    inputs: dict[str, str | float | None]
    kept: dict[str, str | None]
    classes: list[Label] | None
    probabilities: list[float] | None
    explanation: Explanation | None = None
    positive: Label | None = None
    same: bool | None = None


# The members that are single values, and the same columns for every model.
_ABOUT = tuple(takewhile("inputs".__ne__, RecordedDecision.__annotations__))


def look_up(
    runtime: Runtime, window: Window, limit: int, offset: int = 0, explain: bool = False
) -> Page[RecordedDecision]:
    """List decisions, newest first."""
    found, size = _page(runtime, window, limit, offset), 0
    listed: dict[int, RecordedDecision] = {}
    if explain:
        enforce(runtime.limits, "max_explained_rows", sum(map(len, found.items)), "There are {} decisions to explain")
    for part in found.items:
        version = versions.get(runtime.db, window.model, part.source.version)
        rows = _about(part, version.readings["target"]).to_pylist()
        inputs = pa.table({name: _dates_as_text(values) for name, values in part.inputs.items()}).to_pylist()
        kept = pa.table(part.kept).to_pylist() or [{}] * len(part)
        shares = _recorded_values(part).tolist() if version.classes else [None] * len(part)
        decisions = [
            RecordedDecision(**row, inputs=given, kept=more, classes=version.classes, probabilities=probabilities)
            for row, given, more, probabilities in zip(rows, inputs, kept, shares, strict=True)
        ]
        for places, again, same in _answered_again(runtime, part) if explain else ():
            for place, why, is_same in zip(places, again.explanations(runtime.limits), same.tolist(), strict=True):
                size += len(orjson.dumps(why))
                enforce(runtime.limits, "max_explanation_bytes", size, "The explanations would take at least {} bytes")
                decisions[place].explanation, decisions[place].same = why, is_same
                decisions[place].positive = again.served.positive
        listed |= dict(zip(part.table["rank"].to_pylist(), decisions, strict=True))
    return Page(found.total, [listed[rank] for rank in sorted(listed)])


def as_table(
    runtime: Runtime, window: Window, limit: int | None, offset: int = 0, explain: bool = False
) -> tuple[int, pa.Table]:
    """Return the number of decisions, and a page of them or all. A user's column is renamed only if it must be."""
    if limit is None:
        enforce_rows(runtime.limits, limit := max(reading.count(runtime.db, window) - offset, 0))
    found, parts, ranks = _page(runtime, window, limit, offset), [], []
    for part in found.items:
        target = versions.get(runtime.db, window.model, part.source.version).readings["target"]
        table = _about(part, target)
        columns = dict(zip(table.column_names, table.columns, strict=True))
        columns |= {f"probability_{label}": shares for label, shares in part.probabilities.items()}
        why = _reasons(runtime, part) if explain else {}
        for name, values in (part.kept | part.inputs).items():
            columns[f"input_{name}" if name in columns or name in why else name] = values
        parts.append(pa.table(columns | why))
        ranks.append(part.table["rank"].to_numpy())
    if not parts:
        return found.total, pa.table(dict.fromkeys(_ABOUT, pa.array([], pa.string())))
    return found.total, blocks.joined(parts).take(np.argsort(np.concatenate(ranks)))


def _page(runtime: Runtime, window: Window, limit: int, offset: int) -> Page[Decisions]:
    policies.get(runtime.db, window.model)  # refuses an unknown model
    return reading.page(runtime.db, window, limit, offset)


def _about(part: Decisions, target: str) -> pa.Table:
    """Return the columns that every decision has."""
    source = {name: pa.repeat(value, len(part)) for name, value in part.source._asdict().items()}
    times = pc.replace_substring(part.at.cast(pa.string()), " ", "T")
    made = source | {"at": times, "outcome": part.outcomes.get(target, pa.nulls(len(part)))}
    return pa.table({name: made[name] if name in made else part.table[name] for name in _ABOUT})


def _dates_as_text(values: pa.ChunkedArray) -> pa.ChunkedArray:
    if not pa.types.is_timestamp(values.type):
        return values
    texts = pc.replace_substring_regex(values.cast(pa.string()), r"( 00:00:00)?\.0+$", "")
    return pc.replace_substring(texts, " ", "T")


def _recorded_values(part: Decisions) -> np.ndarray:
    return np.column_stack([*part.probabilities.values()] or [part.table["prediction"]])


def _answered_again(runtime: Runtime, part: Decisions) -> Iterator[tuple[np.ndarray, Answer, np.ndarray]]:
    """For each subtree that answered: the places of its decisions, its answers now, and which are the same."""
    inputs, recorded, source = pa.table(part.inputs), _recorded_values(part), part.source
    subtrees = part.table.select(["step", "threshold"]).append_column("place", pa.array(np.arange(len(part))))
    with suppress(Gone):  # the version was purged
        for given in subtrees.group_by(["step", "threshold"]).aggregate([("place", "list")]).to_pylist():
            served = choosing.choose(runtime, source.model, str(source.version), given)
            places = np.array(given["place_list"])
            batch = served.loaded.reader.read(tables.from_arrow(inputs.take(places)))
            values = served.subtree.values(batch.matrix, threads=None)
            again = Answer("", served, batch.matrix, values, None, batch.warnings, None)
            told = part.table["prediction"].take(places).to_pylist()
            yield places, again, (values == recorded[places]).all(axis=1) & list(map(eq, again.predictions, told))


def _reasons(runtime: Runtime, part: Decisions) -> dict[str, Any]:
    found = [
        (places, pa.table(again.contribution_columns(runtime.limits) | {"same": same}))
        for places, again, same in _answered_again(runtime, part)
    ]
    if not found:
        return {}
    places, groups = zip(*found, strict=True)
    table = blocks.joined(groups).take(np.argsort(np.concatenate(places)))
    return dict(zip(table.column_names, table.columns, strict=True))
