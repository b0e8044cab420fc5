"""Answering for rows with a chosen subtree: predictions and explanations."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import NoneType
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from cart_engine import SELECTORS, Explanation, InputError, Label, Subtree
from cart_engine.analysis.contributions import MAX_REASONS
from cart_engine.data.novelty import unseen_levels
from cart_service import tables
from cart_service.contract.names import LATEST
from cart_service.contract.settings import without_nulls
from cart_service.errors import Forbidden, Gone
from cart_service.limits import Limits, enforce, enforce_rows
from cart_service.logs import log
from cart_service.prediction import recording
from cart_service.registry import datasets, models, policies, versions
from cart_service.registry.decisions.appending import Receipt, receipt_of
from cart_service.registry.decisions.blocks import Source
from cart_service.registry.decisions.reading import Window
from cart_service.registry.records import Challenger, Choice, DecisionKind, Policy, Side, Version
from cart_service.runtime.cache import Loaded
from cart_service.runtime.process import Runtime
from cart_service.tables import keeping
from cart_service.training import windows
from cart_service.training.inheriting import Given, part_for, read_options
from cart_service.training.windows import WindowTable

Warnings = tuple[tables.RowWarning, ...]

_CHARACTERS_A_CELL = 20  # about what a number takes in JSON
_FEW_ROWS, _CELL_TYPES = 200, (str, int, float, bool, NoneType)
_EXPLAINED_AT_ONCE = 200_000  # path entries, contributions and probabilities


@dataclass(slots=True)
class Served:
    """The version and the subtree that answer a request."""

    loaded: Loaded
    subtree: Subtree
    choice: Choice
    alias: str | None
    side: Side | None = None  # only while the alias has a challenger
    challenger: Challenger | None = None  # the other side, if this is the champion
    champion: Loaded | None = None  # the other side, if this is the challenger

    @property
    def classes(self) -> tuple[Label, ...] | None:
        return self.loaded.model.classes

    @property
    def positive(self) -> Label | None:
        """The class that a threshold refers to. Only a model of two classes has one."""
        return None if not self.classes or (index := self.loaded.model.positive) is None else self.classes[index]

    def identity(self) -> dict[str, Any]:
        version = self.loaded.version
        named = {"model": version.model, "version": version.version, "alias": self.alias, "side": self.side}
        return named | {"digest": version.digest, "subtree": self.choice}


@dataclass
class Rows:
    """A table to answer for: a parsed JSON body with `rows` or `columns`, a file's bytes, or one already read."""

    content: dict[str, Any] | bytes | tables.Table
    limits: Limits
    options: Given = field(default_factory=dict)  # reading options, such as `decimal`
    is_private: bool = False  # the caller may learn totals over these rows, and nothing about any one of them
    recorded: WindowTable | None = None  # the decisions that the table is made of
    _tables: dict[int, tables.Table] = field(default_factory=dict, init=False)

    @property
    def digest(self) -> str:
        """The id that this table has, or would have, as a dataset. Decisions have a hash of their own."""
        if self.recorded:
            return self.recorded.digest
        assert not isinstance(self.content, tables.Table), "only /v2 sends a table that is already read"
        return hashlib.sha256(
            orjson.dumps(self.content) if isinstance(self.content, dict) else self.content
        ).hexdigest()

    def table(self, loaded: Loaded) -> tables.Table:
        """Read the table as this version reads files: it remembers its training table's encoding and header."""
        if isinstance(self.content, tables.Table):
            return self.content
        if (version := loaded.version.version) not in self._tables:
            self._tables.clear()  # a comparison reads it for one version and then the other, so one is kept at a time
            if isinstance(self.content, dict):
                self._tables[version] = tables.read_json(self.content, self.limits)
            else:
                self._tables[version] = loaded.reader.open(self.content, read_options(self.options))
        return self._tables[version]

    def encode(self, loaded: Loaded, strict: bool = False) -> tables.Batch:
        if isinstance(self.content, dict) and not self.options:
            return loaded.reader.read_json(self.content, strict=strict)
        return loaded.reader.read(self.table(loaded), read_options(self.options), strict=strict)

    def texts(self, loaded: Loaded, name: str, required_as: str | None = None) -> recording.Texts:
        """Read a column that is no feature as text. A few JSON rows that all name it exactly need no table."""
        rows = self.content.get("rows") if isinstance(self.content, dict) else None
        if rows and len(rows) <= _FEW_ROWS and all(type(row.get(name, ())) in _CELL_TYPES for row in rows):
            return [keeping.as_text(row[name]) for row in rows]
        return keeping.texts_in(self.table(loaded), name, required_as)

    def labels(self, loaded: Loaded) -> dict[str, Any]:
        return loaded.reader.labels(self.table(loaded), read_options(self.options))


@dataclass(slots=True)
class Question:
    """A request for a prediction, in any protocol: who asks, and about which rows."""

    request_id: str
    key: str
    rows: Rows
    strict: bool = False
    id_column: str | None = None
    retry_key: str | None = None  # with it, the request is recorded once however often it is sent
    asked: str = ""  # all of it but the rows, which a retry must repeat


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


def selector_in(given: Given) -> dict[str, Any]:
    return {name: given[name] for name in SELECTORS if name in given}


def choose(runtime: Runtime, model: str, ref: str, given: Given, *, to_predict: bool = False) -> Served:
    """Find the subtree: that of the selector among `given`, else the alias's, else the version's default.

    An alias's threshold holds for any of the version's steps, unless `given` has its own, which may be None.
    """
    # `latest` is not leased, so that a training need not wait before it answers.
    found = models.resolve(runtime.db, model, ref) if ref == LATEST else runtime.leases.read(models.resolve, model, ref)
    if found.purged:  # this process may still hold its model
        raise versions.purged(model, found.version)
    if found.archived and to_predict:
        raise Gone(f"Version {found.version} of {model!r} is archived, and no longer predicts.")
    loaded, selector = runtime.cache.get(model, found.version), selector_in(given)
    target = found.target
    if target and not selector:
        selector = {"chosen_by": "alias", "step": target.step}
    threshold = given.get("threshold", target.threshold if target else None)
    subtree, choice = loaded.pick(**selector, threshold=threshold)
    if target and target.challenger:
        return Served(loaded, subtree, choice, ref, "champion", target.challenger)
    return Served(loaded, subtree, choice, ref if target else None)


@contextmanager
def stored_rows(
    runtime: Runtime, dataset: str, version: Version, options: Given, *, may_read: bool, strict: bool = False
) -> Iterator[Rows]:
    """Open a stored table for `version` to answer for. Do all the work with its rows inside this block.

    A caller who may not read it cannot give reading options, since each refusal would reveal something about a cell.
    """
    options = _allowed(options, strict, may_read)
    if dataset in (version.dataset, version.requested_settings.get("validation_dataset")):
        options = part_for(tables.ReadOptions, version.requested_settings) | options
    with reading_stored_rows(runtime, may_read):
        yield Rows(datasets.read(runtime.db, dataset), runtime.limits, options, is_private=not may_read)


@contextmanager
def recorded_rows(
    runtime: Runtime, window: Window, options: Given, *, may_read: bool, strict: bool = False
) -> Iterator[Rows]:
    """Open a window of decisions as `stored_rows` opens a dataset."""
    options = _allowed(options, strict, may_read)
    enforce_rows(runtime.limits, windows.require_some(runtime, window))
    with reading_stored_rows(runtime, may_read):
        recorded = WindowTable(runtime, window)
        yield Rows(recorded.table(), runtime.limits, options, is_private=not may_read, recorded=recorded)


def _allowed(options: Given, strict: bool, may_read: bool) -> dict[str, Any]:
    options = without_nulls(options)
    if not may_read and (steering := [*options, *["strict"] * strict]):
        raise Forbidden(
            f"With a stored table, `{steering[0]}` needs the role 'train', as it can reveal the rows.",
            setting=steering[0],
        )
    return options


@contextmanager
def reading_stored_rows(runtime: Runtime, may_read: bool) -> Iterator[None]:
    """Take a turn among the analyses, and keep refusals, which quote cells, from a caller who may not read them."""
    with runtime.analysis():
        try:
            yield
        except InputError:
            if may_read:
                raise
            raise InputError(
                "The stored table lacks a column that is needed, or holds a value that cannot be read. "
                "The cause may quote its rows, so only a key with the role 'train' is told it.",
                code="withheld",
            ) from None


@contextmanager
def answer(
    runtime: Runtime, served: Served, question: Question, event: DecisionKind = "prediction"
) -> Iterator[Answer]:
    """Predict, in any protocol. Write the answer inside the block: it is recorded and logged only if that succeeds.

    Send it only after the block, whose end waits for the record and fails without one.
    """
    model, request_id, earlier = served.loaded.version.model, question.request_id, None
    if (policy := runtime.leases.read(policies.in_force, model)).record and question.retry_key is not None:
        request_id = recording.request_id_for(model, event, question.key, question.retry_key)
        if earlier := receipt_of(runtime.db, request_id):
            served = _served_before(runtime, earlier)
    rows, version = question.rows, served.loaded.version
    ids = None if question.id_column is None else tables.echo(rows.table(served.loaded), question.id_column)
    batch = rows.encode(served.loaded, question.strict)
    enforce_cells(served, n_rows := len(batch.matrix), rows.limits)
    values = served.subtree.values(batch.matrix, threads=None)
    piece = rows.table(served.loaded).piece if isinstance(rows.content, bytes) else None
    found = Answer(
        request_id, served, batch.matrix, values, ids, batch.warnings, orjson.dumps(piece) if piece else None
    )
    decided = _to_record(found, batch, question, event, policy) if policy.record and n_rows else None
    yield found
    if decided and question.retry_key is None:
        recording.record(runtime, decided)
    elif decided:
        recording.record_once(runtime, decided, question.asked, earlier)
    runtime.metrics.count_rows(version, n_rows, batch.warnings)
    subtree: dict[str, Any] = {
        "version": version.version,
        "step": served.choice.step,
        "threshold": served.choice.threshold,
    }
    subtree |= {"side": served.side} if served.side else {}
    who = {"request_id": request_id, "key": question.key, "model": version.model, "alias": served.alias}
    log(event, **who, **subtree, rows=n_rows)  # the inputs never go into the log


def _served_before(runtime: Runtime, receipt: Receipt) -> Served:
    """A retry gets the answer that is in the record, wherever the alias has moved since."""
    loaded, choice = runtime.cache.get(receipt.model, receipt.served["version"]), Choice(**receipt.served["subtree"])
    subtree, _ = loaded.pick(step=choice.step, threshold=choice.threshold)
    return Served(loaded, subtree, choice, receipt.served["alias"], receipt.served["side"])


def _to_record(found: Answer, batch: tables.Batch, question: Question, kind: str, policy: Policy) -> recording.Decided:
    """An explanation may be of a made-up row, so only a prediction must say whom it is about."""
    served, rows, loaded = found.served, question.rows, found.served.loaded
    if batch.warnings and not batch.unseen and unseen_levels(batch.warnings):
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
    """Each row gets a number for each class, `more` numbers, and some labels, which count too if they are long."""
    classes = served.classes or ("",)
    longest = max(map(len, map(str, classes))) if n_rows > 1 else 0
    cells = n_rows * (len(classes) + more + labels * (longest // _CHARACTERS_A_CELL))
    enforce(limits, "max_answer_cells", cells, "The answer would hold {} cells")
