"""Answering for rows with a chosen subtree: predictions and explanations."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from cart_engine import Explanation
from cart_engine.analysis.contributions import MAX_REASONS
from cart_engine.data.novelty import unseen_levels
from cart_service import tables
from cart_service.limits import Limits, enforce
from cart_service.logs import log
from cart_service.prediction import recording
from cart_service.prediction.rows import Rows
from cart_service.registry import policies
from cart_service.registry.decisions.appending import Receipt, receipt_of
from cart_service.registry.decisions.blocks import Source
from cart_service.registry.records import Choice, DecisionKind, Policy
from cart_service.runtime.choosing import Served
from cart_service.runtime.process import Runtime

Warnings = tuple[tables.RowWarning, ...]

_CHARACTERS_A_CELL = 20  # about what a number takes in JSON
_EXPLAINED_AT_ONCE = 200_000  # path entries, contributions and probabilities


@dataclass(slots=True)
class Question:
    """A request for a prediction, in any protocol: who asks, and about which rows."""

    request_id: str
    key: str
    rows: Rows
    strict: bool = False
    id_column: str | None = None
    retry_key: str | None = None  # with it, the request is recorded once however often it is sent
    asked: str = ""  # the request apart from its rows; a retry must ask the same


@dataclass(slots=True)
class Answer:
    """All that a prediction found. Each protocol writes the part that it has room for."""

    request_id: str  # this and `served` are the first attempt's, if the request is a retry
    served: Served
    matrix: np.ndarray  # the rows as the model read them
    values: np.ndarray  # each row's probabilities, or its number
    ids: pa.Array | None
    warnings: Warnings
    piece: bytes | None  # what a piece of a longer file tells the next piece, as JSON

    @property
    def predictions(self) -> list[Any]:
        return self.served.subtree.answers(self.values)

    @property
    def leaves(self) -> np.ndarray:
        """The id of each row's leaf in a single tree. It takes a second descent, so it is found only when asked for."""
        return self.served.subtree.leaves(self.matrix)

    def explanations(self, limits: Limits, tree: int | None = None, **how: Any) -> Iterator[Explanation]:
        """Explain a block of rows at a time, so that a caller can stop once the answer has grown too large."""
        subtree = self.served.subtree
        enforce(limits, "max_explained_rows", len(self.matrix), "The request has {} rows to explain")
        self._enforce_work(limits, **how)
        at_once = _EXPLAINED_AT_ONCE // (subtree.step.depth + self.matrix.shape[1] + self.values.shape[1]) + 1
        for start in range(0, len(self.matrix), at_once):
            yield from subtree.explain(self.matrix[start : start + at_once], tree, threads=None, **how)

    def contribution_columns(self, limits: Limits, **how: Any) -> dict[str, Any]:
        """Explain all the rows as columns, with no paths. `how` has the engine's `method` and `class_`."""
        subtree, features = self.served.subtree, self.served.loaded.model.features
        reasons = MAX_REASONS * (1 + max(len(feature.name) for feature in features) // _CHARACTERS_A_CELL)
        enforce_cells(self.served, len(self.matrix), limits, len(features) + reasons, labels=2)
        self._enforce_work(limits, **how)
        found, names = subtree.contributions(self.matrix, threads=None, **how), [feature.name for feature in features]
        columns = {"explained_class": pa.array(self.served.classes).take(found.classes)} if self.served.classes else {}
        columns["base"] = found.base
        columns |= {f"contribution_{name}": amounts for name, amounts in zip(names, found.by_feature.T, strict=True)}
        for place, culprits in enumerate(() if found.reasons is None else found.reasons.T, start=1):
            columns[f"reason_{place}"] = pa.array(names).take(pa.array(culprits, mask=culprits < 0))
        return columns

    def _enforce_work(self, limits: Limits, method: str = "path", **_: Any) -> None:
        visits = len(self.matrix) * int(self.served.subtree.limits.sum()) if method == "shap" else 0
        enforce(limits, "max_shap_visits", visits, "SHAP takes every row to every node, which makes {} visits")


@contextmanager
def answer(
    runtime: Runtime, served: Served, question: Question, event: DecisionKind = "prediction"
) -> Iterator[Answer]:
    """Predict, in any protocol. Write the answer inside the block: it is recorded and logged only if that succeeds.

    Send it only after the block, whose end waits for the record and fails without one.
    """
    model, request_id, earlier = served.loaded.version.model, question.request_id, None
    if (policy := runtime.leases.read(policies.of, model)).record and question.retry_key is not None:
        request_id = recording.request_id_for(model, event, question.key, question.retry_key)
        if earlier := receipt_of(runtime.db, request_id):
            served = _served_before(runtime, earlier)
    rows, version = question.rows, served.loaded.version
    ids = None if question.id_column is None else tables.echo(rows.table(served.loaded), question.id_column)
    batch = rows.encode(served.loaded, question.strict)
    enforce_cells(served, n_rows := len(batch.matrix), rows.limits)
    values = served.subtree.values(batch.matrix, threads=None)
    piece = rows.table(served.loaded).piece if isinstance(rows.content, bytes) else None
    piece_state = orjson.dumps(piece) if piece else None
    found = Answer(request_id, served, batch.matrix, values, ids, batch.warnings, piece_state)
    decided = _to_record(found, batch, question, event, policy) if policy.record and n_rows else None
    yield found
    if decided and question.retry_key is None:
        recording.record(runtime, decided)
    elif decided:
        recording.record_once(runtime, decided, question.asked, earlier)
    runtime.metrics.count_rows(version, n_rows, batch.warnings)
    subtree = {"version": version.version, "step": served.choice.step, "threshold": served.choice.threshold}
    side = {"side": served.side} if served.side else {}
    who = {"request_id": request_id, "key": question.key, "model": version.model, "alias": served.alias}
    log(event, **who, **subtree, **side, rows=n_rows)  # the inputs never go into the log


def _served_before(runtime: Runtime, receipt: Receipt) -> Served:
    """A retry gets the answer that is in the record, wherever the alias has moved since."""
    loaded, choice = runtime.cache.get(receipt.model, receipt.served["version"]), Choice(**receipt.served["subtree"])
    subtree, _ = loaded.pick(step=choice.step, threshold=choice.threshold)
    return Served(loaded, subtree, choice, receipt.served["alias"], receipt.served["side"])


def _to_record(found: Answer, batch: tables.Batch, question: Question, kind: str, policy: Policy) -> recording.Decided:
    """Gather what is recorded. An explanation may be of a made-up row, so only a prediction must have an id."""
    served, rows, loaded = found.served, question.rows, found.served.loaded
    if batch.warnings and not batch.unseen and unseen_levels(batch.warnings):  # the direct reader drops their text
        batch = loaded.reader.read(rows.table(loaded))
    role = "the id by which this model's policy records each decision" if kind == "prediction" else None
    return recording.Decided(
        source=Source(policy.model, kind, loaded.version.version, served.alias, served.side),
        request_id=found.request_id,
        key=question.key,
        subtree=served.subtree,
        choice=served.choice,
        batch=batch,
        values=found.values,
        ids=[None] * len(found.values) if policy.id is None else rows.texts(loaded, policy.id, role),
        kept={name: rows.texts(loaded, name) for name in policy.keep_columns},
    )


def enforce_cells(served: Served, n_rows: int, limits: Limits, more: int = 0, labels: int = 1) -> None:
    """Refuse too large an answer. A row has a number for each class, `more` numbers, and labels that may be long."""
    classes = served.classes or ("",)
    longest = max(map(len, map(str, classes))) if n_rows > 1 else 0
    cells = n_rows * (len(classes) + more + labels * (longest // _CHARACTERS_A_CELL))
    enforce(limits, "max_answer_cells", cells, "The answer would hold {} cells")
