"""Exact path-dependent TreeSHAP, in one walk of a tree for several rows abreast.

On the path to a leaf, let c be the share of the training weight that one feature's splits let through, and s be 1 if
they let the row through and else 0. If each feature is known with probability t, the leaf's weight in the expected
answer is the product of the features' factors, t s + (1 - t) c. A feature's Shapley value is the integral over t of
the answer's derivative by that feature's own probability. That is a polynomial, so Gauss-Legendre quadrature is exact.

The walk keeps the product at each point t on its way down, and sums the leaves on its way up. A branch that changes
a feature's factor is credited with the change in the derivative, which adds up to the whole along any path.
"""

from typing import Any, NamedTuple

import numpy as np

from cart_engine.kernels.compiler import inline, kernel
from cart_engine.kernels.layout import BLEND, Forest, Hot, Tree
from cart_engine.kernels.predict.hot import next_node
from cart_engine.kernels.predict.lanes import ROWS_ABREAST, equals, filled, load, store
from cart_engine.kernels.predict.routing import route
from cart_engine.kernels.tables import member

VISIT = np.dtype(
    [
        ("node", "i8"),
        ("children_done", "i8"),
        ("feature", "i8"),  # of the node's split
        ("earlier", "i8"),  # the depth to which the last split on that feature led, or 0
        ("cover", "f8"),  # c, for the feature of the parent's split
        ("share", "f8"),  # the product of every feature's c
    ]
)


class Walk(NamedTuple):
    """One thread's working space. The tables are by depth, or by depth and point, and most have a lane for each row."""

    points: np.ndarray
    weights: np.ndarray  # of the quadrature, over 1 - t
    visits: np.ndarray
    latest: np.ndarray  # by feature: the depth to which the path's last split on it led, or 0
    branches: np.ndarray  # that the rows take at the node
    arrives: np.ndarray  # s, for the feature of the node's split, before that split
    passes: np.ndarray  # s, for the feature of the parent's split
    inverse_factors: np.ndarray  # of that feature, where s is 1
    products: np.ndarray
    sums: np.ndarray  # of the leaves below the node: their products times their values


@kernel
def add_shap_values(
    forest: Forest, hot: Hot, limits: np.ndarray, matrix: np.ndarray, channels: np.ndarray, walk: Walk, out: np.ndarray
) -> None:
    """Add each tree's values to `out`, (groups of rows, features + 1, ROWS_ABREAST). Its last line is the base.

    `channels` names the value to explain for each row. The matrix holds whole groups.
    """
    walk.visits[0].node, walk.visits[0].cover, walk.visits[0].share = 0, 1.0, 1.0
    store(walk.passes, 0, filled(1.0))
    for point in range(len(walk.points)):
        walk.inverse_factors[point] = 1.0
        store(walk.products, point, filled(walk.weights[point]))
    for index in range(len(limits)):
        tree, limit, hot_nodes = member(forest, index), limits[index], hot.nodes[hot.starts[index, 0] :]
        tables = hot.branches[hot.starts[index, 1] :]
        for group in range(len(out)):
            first, credits, depth = group * ROWS_ABREAST, out[group], 0
            walk.visits[0].children_done = 0
            while depth >= 0:
                visit = walk.visits[depth]
                node = tree.nodes[visit.node]
                if node.first_child >= limit:
                    _read_leaf(tree.values[visit.node], channels[first:], walk, depth, credits)
                elif visit.children_done < node.n_children:
                    if visit.children_done == 0:
                        _route_rows(tree, node, hot_nodes[visit.node], tables, limit, matrix[first:], walk, depth)
                    _go_down(tree, node, walk, depth)
                    depth += 1
                    continue
                else:
                    walk.latest[visit.feature] = visit.earlier
                depth -= 1
                if depth >= 0:
                    _come_up(walk, depth, credits)


@inline
def _route_rows(
    tree: Tree, node: Any, hot: Any, tables: np.ndarray, limit: int, rows: np.ndarray, walk: Walk, depth: int
) -> None:
    visit, end = walk.visits[depth], np.uint64(limit)
    for lane in range(ROWS_ABREAST):
        child = next_node(hot, rows[lane, hot.feature], tables, hot.by_level != 0, True)
        branch = np.int64(child) - node.first_child
        if child >= end:
            branch = route(node, tree.splits, tree.levels, rows[lane])[0]
        walk.branches[np.uint64(depth), lane] = branch
    visit.feature, visit.earlier = hot.feature, walk.latest[hot.feature]
    walk.latest[hot.feature] = depth + 1
    # A row that is blended is shared out just as if the feature were unknown, which is also what an s of 0 leads to.
    arrives = load(walk.passes, visit.earlier)
    store(walk.arrives, depth, arrives - arrives * equals(load(walk.branches, depth), BLEND))
    for line in range(depth * len(walk.points), (depth + 1) * len(walk.points)):
        store(walk.sums, line, filled(0.0))


@inline
def _go_down(tree: Tree, node: Any, walk: Walk, depth: int) -> None:
    """Step to the node's next child, and put the feature's new factor in place of its old one."""
    visit, below, n = walk.visits[depth], walk.visits[depth + 1], len(walk.points)
    below.node, below.children_done = node.first_child + visit.children_done, 0
    part = tree.nodes[below.node].share / node.share if node.share > 0 else 1 / node.n_children
    cover = below.cover = walk.visits[visit.earlier].cover * part
    below.share = visit.share * part
    arrives = load(walk.arrives, depth)
    passes = arrives * equals(load(walk.branches, depth), visit.children_done)
    store(walk.passes, depth + 1, passes)
    visit.children_done += 1
    here, before = depth * n, visit.earlier * n
    for point in range(n):
        t, inverse = walk.points[point], walk.inverse_factors[np.uint64(before + point)]
        unknown = (1 - t) * cover
        walk.inverse_factors[np.uint64(here + n + point)] = 1 / (t + unknown)
        change = arrives * (unknown * inverse - part) + part + passes * (t * inverse)
        store(walk.products, here + n + point, load(walk.products, here + point) * change)


@inline
def _read_leaf(values: np.ndarray, channels: np.ndarray, walk: Walk, depth: int, credits: np.ndarray) -> None:
    value = filled(values[0])
    if len(values) > 1:
        for lane in range(ROWS_ABREAST):  # a leaf has no branches, so their room is free
            walk.branches[np.uint64(depth), lane] = values[channels[lane]]
        value = load(walk.branches, depth)
    store(credits, len(credits) - 1, load(credits, len(credits) - 1) + value * walk.visits[depth].share)
    for line in range(depth * len(walk.points), (depth + 1) * len(walk.points)):
        store(walk.sums, line, load(walk.products, line) * value)


@inline
def _come_up(walk: Walk, depth: int, credits: np.ndarray) -> None:
    """Return to a node from its child, and credit the feature of its split."""
    visit, n = walk.visits[depth], len(walk.points)
    here, before = depth * n, visit.earlier * n
    gained = lost = filled(0.0)
    for point in range(n):
        below = load(walk.sums, here + n + point)
        gained = gained + below * walk.inverse_factors[np.uint64(here + n + point)]
        lost = lost + below * walk.inverse_factors[np.uint64(before + point)]
        store(walk.sums, here + point, load(walk.sums, here + point) + below)
    credit = gained * load(walk.passes, depth + 1) - lost * load(walk.arrives, depth)
    store(credits, visit.feature, load(credits, visit.feature) + credit)
