"""An ONNX model that answers to the last bit.

ONNX's tree operators have no surrogates, and do not say in which order they add trees up. So the graph is a loop of
plain array operations that moves every row through every tree, one test a turn.
"""

import json
from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from cart_engine.data.columns import Feature
from cart_engine.errors import InputError, check_size
from cart_engine.export.automaton import Automaton
from cart_engine.export.scope import answering_trees
from cart_engine.export.spellings import check_storable, level_spellings
from cart_engine.kernels.predict.decision import EQUAL_COST
from cart_engine.model import Subtree

if TYPE_CHECKING:
    from cart_engine.export.onnx_graph import Graph, Port

MAX_LEAVES = 500_000
MAX_ENTRIES = 50_000_000  # keeps the file well under the 2 GB that the format allows
_WHAT = "An ONNX model"


def to_onnx(subtree: Subtree, tree: int | None = None, *, title: str = "") -> bytes:
    """Write a model with an input for each feature. It gives `prediction`, and for classes `probabilities`."""
    if find_spec("onnx") is None:
        raise InputError("The ONNX export needs the package onnx. Install cart-service with its extra, [onnx].")
    from cart_engine.export.onnx_graph import Graph

    model = subtree.model
    indexes = answering_trees(subtree, tree, _WHAT, MAX_LEAVES)
    _check_texts(model.features, model.classes or ())
    automaton, width = Automaton(model.features), model.loss.n_values
    for index in indexes:
        automaton.add(subtree.nodes(index))
        entries = 2 * len(automaton.moves) + 2 * len(automaton.level_moves) + width * len(automaton.values)
        check_size(entries, MAX_ENTRIES, "table entries", _WHAT)

    names = {feature.name for feature in model.features}
    graph = Graph.avoiding(names)
    values = _mean(graph, automaton, _descend(graph, automaton, model.features, model.trees.keeps_empty_rows))
    inputs: list[Port] = [
        (each.name, object if each.type == "categorical" else float, ["rows"]) for each in model.features
    ]
    prediction, metadata = _unused("prediction", names), {"step": str(subtree.step.step)}
    metadata |= {"title": title} if title else {}
    if model.classes is None:
        graph.op("Squeeze", values, [1], name=prediction)
        return graph.to_bytes(inputs, [(prediction, float, ["rows"])], metadata)
    labels = np.array(model.classes, object if isinstance(model.classes[0], str) else None)
    graph.op("Gather", labels, _decide(graph, values, subtree), name=prediction)
    probabilities = graph.op("Identity", values, name=_unused("probabilities", names))
    outputs: list[Port] = [(prediction, labels.dtype, ["rows"]), (probabilities, float, ["rows", width])]
    if subtree.cutoff:
        metadata |= {"positive": json.dumps(model.classes[subtree.cutoff[0]]), "threshold": repr(subtree.threshold)}
    return graph.to_bytes(inputs, outputs, metadata | {"classes": json.dumps(model.classes)})


def _check_texts(features: Sequence[Feature], classes: Sequence[object]) -> None:
    if not all(feature.name for feature in features):
        raise InputError("ONNX cannot name an input whose name is empty.")
    for text in (*classes, *(text for feature in features for text in (feature.name, *feature.levels))):
        check_storable(str(text), "ONNX")


def _unused(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _encoded(graph: "Graph", feature: Feature) -> str:
    """Return a column of floats. A level becomes its code, and any other text 0."""
    if feature.type != "categorical":
        return feature.name
    codes = {text: code for code, texts in enumerate(level_spellings(feature).values(), 1) for text in texts}
    return graph.cast(graph.look_up(feature.name, codes or {"": 0}, 0), float)


def _descend(graph: "Graph", automaton: Automaton, features: Sequence[Feature], keeps_empty_rows: bool) -> str:
    """Return the state where each row stops in each tree: (trees, rows)."""
    columns = [_encoded(graph, feature) for feature in features]
    matrix = graph.op("Concat", *(graph.op("Unsqueeze", column, [0]) for column in columns), axis=0)
    shape = graph.op("Concat", [len(automaton.roots)], graph.op("Shape", columns[0]), axis=0)
    start = graph.op("Expand", np.array(automaton.roots)[:, None], shape)
    if keeps_empty_rows:
        start = graph.op("Where", _is_empty(graph, matrix, features), np.array(automaton.root_leaves)[:, None], start)

    body = graph.inner()
    state = body.fresh()
    flat = body.op("Reshape", state, [-1])

    def read(table: Sequence[object], at: str = flat) -> str:
        return body.op("Reshape", body.op("GatherElements", graph.constant(table), at), shape, allowzero=1)

    value = body.op("GatherElements", matrix, read(automaton.features), axis=0)
    is_high = body.cast(body.op("Greater", value, read(automaton.thresholds)), np.int64)
    outcome = body.op("Add", is_high, body.op("Mul", body.cast(body.op("IsNaN", value), np.int64), 2))
    moved = read(automaton.moves, body.op("Reshape", body.op("Add", body.op("Mul", state, 3), outcome), [-1]))
    if automaton.level_moves:
        code = body.cast(body.op("Where", read(automaton.reads_level), value, 0.0), np.int64)
        by_level = body.look_up(
            body.op("Add", body.op("Mul", state, automaton.stride), code), automaton.level_moves, -1
        )
        moved = body.op("Where", body.op("Less", by_level, 0), moved, by_level)
    n_moved = body.op("ReduceSum", body.cast(body.op("Not", body.op("Equal", moved, state)), np.int64), keepdims=0)
    loop = body.finish(
        [(body.fresh(), np.int64, []), (body.fresh(), bool, []), (state, np.int64, None)],
        [(body.op("Greater", n_moved, 0), bool, []), (moved, np.int64, None)],
    )
    return graph.op("Loop", "", True, start, body=loop)


def _is_empty(graph: "Graph", matrix: str, features: Sequence[Feature]) -> str:
    """Return whether each row has no value at all: (1, rows)."""
    missing_codes = np.array([[0.0 if feature.type == "categorical" else np.nan] for feature in features])
    is_missing = graph.op("Or", graph.op("IsNaN", matrix), graph.op("Equal", matrix, missing_codes))
    return graph.op("Equal", graph.op("ReduceSum", graph.cast(is_missing, np.int64), [0]), len(features))


def _mean(graph: "Graph", automaton: Automaton, states: str) -> str:
    """Average the leaves' values. A loop adds them in the model's order, so that the sum rounds alike."""
    leaves, values = graph.op("Gather", automaton.leaves, states), graph.constant(np.array(automaton.values, float))
    body = graph.inner()
    tree, going, total = body.fresh(), body.fresh(), body.fresh()
    added = body.op("Add", total, body.op("Gather", values, body.op("Gather", leaves, body.op("Add", tree, 1))))
    loop = body.finish(
        [(tree, np.int64, []), (going, bool, []), (total, float, None)],
        [(body.op("Identity", going), bool, []), (added, float, None)],
    )
    first, n_trees = graph.op("Gather", values, graph.op("Gather", leaves, 0)), len(automaton.roots)
    if n_trees == 1:
        return first
    return graph.op("Div", graph.op("Loop", n_trees - 1, True, first, body=loop), float(n_trees))


def _decide(graph: "Graph", shares: str, subtree: Subtree) -> str:
    """Pick by the threshold, or else the first class whose expected cost no class beats by more than rounding."""
    if subtree.cutoff:
        positive, threshold = subtree.cutoff
        is_below = graph.op("Less", graph.op("Gather", shares, positive, axis=1), threshold)
        return graph.op("Where", is_below, 1 - positive, positive)
    costs = subtree.model.loss.costs
    expected = graph.op("MatMul", shares, costs.T) if len(costs) else graph.op("Neg", shares)
    bars = graph.op("Sub", expected, graph.op("Mul", graph.op("Abs", expected), EQUAL_COST))
    beaten = graph.op("Less", graph.op("ReduceMin", expected, axes=[1]), bars)
    return graph.op("ArgMin", graph.cast(beaten, np.int32), axis=1, keepdims=0)
