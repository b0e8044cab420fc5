"""Turns a request's answer into decisions in the log, as the model's policy asks."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import orjson
import pyarrow as pa

from cart_engine import InputError, Subtree
from cart_engine.wording import spell
from cart_service import tables
from cart_service.contract.names import check_idempotency_key
from cart_service.errors import Unavailable
from cart_service.registry.decisions import blocks
from cart_service.registry.decisions.appending import Receipt
from cart_service.registry.decisions.blocks import INPUT, KEPT, PROBABILITY, Block, Source
from cart_service.registry.records import Choice
from cart_service.runtime import turns
from cart_service.runtime.process import Runtime
from cart_service.tables import arrays

Texts: TypeAlias = list[str | None] | pa.Array

_MOST_LOOSE_CELLS = 20_000  # past this, Arrow is quicker than JSON
_LABEL_TYPES = {str: "string", bool: "bool", int: "int64", float: "double"}
_TYPES = {field.name: str(field.type) for field in blocks.KEYS}
_TYPES |= {"key": "string", "step": "int32", "threshold": "double"}


@dataclass(slots=True)
class Decided:
    """All that the log keeps of one request."""

    source: Source
    request_id: str
    key: str
    subtree: Subtree
    choice: Choice
    batch: tables.Batch
    values: np.ndarray
    ids: Texts
    kept: Mapping[str, Texts]


def request_id_for(model: str, kind: str, key: str, idempotency_key: str) -> str:
    """Give every attempt at one request the same id. The caller's own text is not kept, as it may name a person."""
    check_idempotency_key(idempotency_key)
    return hashlib.sha256(orjson.dumps([model, kind, key, idempotency_key])).hexdigest()[:32]


def record(runtime: Runtime, decided: Decided) -> None:
    """Return once the decisions are on disk."""
    _append(runtime, _blocks_of(decided, blocks.now()))


def record_once(runtime: Runtime, decided: Decided, asked: str, earlier: Receipt | None) -> None:
    """Record a request that may be a retry. `earlier` is the receipt that was there before it was answered."""
    source, at = decided.source, blocks.now()
    served = {"version": source.version, "alias": source.alias, "side": source.side, "subtree": vars(decided.choice)}
    receipt = Receipt(decided.request_id, source.model, at, _digest(decided, asked), served)
    if (earlier := earlier or _append(runtime, _blocks_of(decided, at), receipt)) is None:
        return
    if earlier.served != served:
        raise Unavailable("Another attempt at this request has just been answered. Send it again for that answer.")
    if earlier.request_digest != receipt.request_digest:
        raise InputError("This Idempotency-Key was used for a different request.", setting="Idempotency-Key")


def _append(runtime: Runtime, new: list[Block], receipt: Receipt | None = None) -> Receipt | None:
    turns.give_up()  # so that the next requests can join this commit, or make ready for the next
    return runtime.appender.append(new, receipt)


def _digest(decided: Decided, asked: str) -> str:
    """Hash the rows as they were read, since a form has another boundary each time that it is sent."""
    return hashlib.sha256(orjson.dumps([asked, _listed(decided.ids)]) + decided.batch.matrix.tobytes()).hexdigest()


def _blocks_of(decided: Decided, at: int) -> list[Block]:
    types, n_rows = _types(decided), len(decided.values)
    if n_rows < blocks.FEWEST_PACKED_ROWS and n_rows * len(types) <= _MOST_LOOSE_CELLS:
        block = blocks.loose(decided.source, dict(zip(types, _lists(decided, at), strict=True)), list(types.values()))
        if block.row["n_bytes"] <= blocks.MOST_BLOCK_BYTES:
            return [block]
    return list(blocks.packed(decided.source, pa.table(_arrays(decided, at), list(types)).cast(pa.schema(types))))


def _types(decided: Decided) -> dict[str, str]:
    """Name a block's columns, each with its Arrow type. `_lists` and `_arrays` give them in this order."""
    features, classes = decided.subtree.model.features, decided.subtree.model.classes
    types = _TYPES | {"prediction": _LABEL_TYPES[type(classes[-1])] if classes else "double"}
    types |= {PROBABILITY + spell(label): "double" for label in classes or ()}
    types |= {INPUT + feature.name: arrays.ARROW_TYPES[feature.type] for feature in features}
    return types | {KEPT + name: "string" for name in decided.kept}


def _lists(decided: Decided, at: int) -> list[list[Any]]:
    model, values, n_rows = decided.subtree.model, decided.values, len(decided.values)
    return [
        [at] * n_rows,
        list(range(1, n_rows + 1)),
        [decided.request_id] * n_rows,
        _listed(decided.ids),
        *([value] * n_rows for value in (decided.key, decided.choice.step, decided.choice.threshold)),
        decided.subtree.answers(values),
        *(values.T.tolist() if model.classes else ()),
        *arrays.inputs_as_lists(model.features, decided.batch),
        *map(_listed, decided.kept.values()),
    ]


def _arrays(decided: Decided, at: int) -> list[Any]:
    model, values, n_rows = decided.subtree.model, decided.values, len(decided.values)
    answers = decided.subtree.decide(values)
    return [
        pa.repeat(at, n_rows),
        np.arange(1, n_rows + 1),
        pa.repeat(decided.request_id, n_rows),
        decided.ids,
        *(pa.repeat(value, n_rows) for value in (decided.key, decided.choice.step, decided.choice.threshold)),
        *([pa.array(model.classes).take(answers), *values.T] if model.classes else [answers]),
        *arrays.inputs_as_arrays(model.features, decided.batch),
        *decided.kept.values(),
    ]


def _listed(texts: Texts) -> list[str | None]:
    return texts if isinstance(texts, list) else texts.to_pylist()
