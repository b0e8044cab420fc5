"""Trees as plain named arrays, and back.

Only what cannot be derived is kept: who is whose parent, and how long each list is. Every index that a kernel
follows is rebuilt from those and checked here, because kernels check nothing.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cart_engine.data.columns import Feature
from cart_engine.errors import ArtifactError
from cart_engine.kernels.layout import BLEND, LEVEL, MAX_TARGET, NO_CHILD, NODE, SPLIT, UNPLACED, Forest, Tree
from cart_engine.trees.joining import member

Take = Callable[[str], np.ndarray]  # gives each stored array by name, once

_KEPT = {
    "nodes": (NODE, ("parent", "fallback", "n_splits", "rows", "share", "impurity", "alpha")),
    "splits": (SPLIT, ("feature", "low_branch", "missing_branch", "n_levels", "threshold", "merit", "routed")),
    "levels": (LEVEL, ("level", "branch")),
}


def pack(forest: Forest) -> dict[str, np.ndarray]:
    arrays = {"starts": forest.starts, "values": forest.tables.values}
    for table, (_, names) in _KEPT.items():
        arrays |= {f"{table}.{name}": _narrowed(getattr(forest.tables, table)[name].copy()) for name in names}
    return arrays


def _narrowed(column: np.ndarray) -> np.ndarray:
    """Store whole numbers in the narrowest signed type that holds them."""
    largest = max(-float(column.min(initial=0)), float(column.max(initial=0)))
    if not largest < 2**31:
        return column
    narrow = column.astype(np.min_scalar_type(-int(largest) - 1))
    return narrow if column.dtype.kind in "iu" or (narrow == column).all() else column


def unpack(take: Take, features: Sequence[Feature], n_values: int, blends: bool) -> Forest:
    starts = take("starts")
    require(starts.dtype == np.int64 and starts.shape[1:] == (3,) and len(starts) > 1, "list of trees")
    require(not starts[0].any() and (starts >= 0).all() and (np.diff(starts, axis=0) >= (1, 0, 0)).all(), "tree sizes")
    tables: dict[str, np.ndarray] = {}
    for (table, (dtype, names)), length in zip(_KEPT.items(), starts[-1].tolist(), strict=True):
        for name in names:
            column = take_checked(take, f"{table}.{name}", dtype[name], (length,))
            if table not in tables:  # only now is the length known to be real
                tables[table] = np.zeros(length, dtype)
            tables[table][name] = column
    values = take_checked(take, "values", np.float64, (len(tables["nodes"]), n_values))
    forest = Forest(Tree(values=np.require(values, np.float64, ["C", "A", "W"]), **tables), starts.copy())
    n_levels = np.array([len(feature.levels) for feature in features])
    for index in range(len(starts) - 1):
        tree = member(forest, index)
        _link_splits(tree, _link_nodes(tree, blends), n_levels)
    return forest


def require(holds: Any, what: str) -> None:
    if not holds:
        raise ArtifactError(f"The artifact is damaged: bad {what}.")


def take_checked(take: Take, name: str, dtype: DTypeLike, shape: tuple[int, ...]) -> np.ndarray:
    array = take(name)
    require(array.shape == shape, name)
    if not np.can_cast(array.dtype, dtype):
        require(array.dtype.kind == "i" and (array.astype(dtype) == array).all(), name)
    return array


def _link_nodes(tree: Tree, blends: bool) -> np.ndarray:
    """Fill in each node's children and first split. Return the internal nodes, in the order of their children."""
    nodes = tree.nodes
    parents, alphas = nodes["parent"].copy(), nodes["alpha"].copy()
    require(parents[0] == -1 and (parents[1:] >= 0).all() and (parents < np.arange(len(nodes))).all(), "parents")
    first_children = np.flatnonzero(np.diff(parents)) + 1
    internal, n_children = parents[first_children], np.diff(first_children, append=len(nodes))
    require((n_children > 1).all() and (np.bincount(internal) < 2).all(), "children")
    require(alphas[0] == np.inf and np.isfinite(alphas[1:]).all() and (alphas[1:] <= alphas[:-1]).all(), "alphas")
    require(alphas[-1] > 0 and (alphas[first_children] == alphas[first_children + n_children - 1]).all(), "alphas")
    require((np.abs(tree.values) <= (2 * MAX_TARGET if tree.values.shape[1] == 1 else 1)).all(), "values")
    require(
        all(((nodes[name] >= 0) & (nodes[name] < np.inf)).all() for name in ("rows", "impurity")), "node statistics"
    )
    require(
        ((nodes["share"] > 0) & (nodes["share"] <= 1.01 * np.append(1, nodes["share"][parents[1:]]))).all(), "shares"
    )
    fallbacks, n_splits = nodes["fallback"][internal], nodes["n_splits"][internal]
    require((fallbacks == BLEND if blends else (fallbacks >= 0) & (fallbacks < n_children)).all(), "fallbacks")
    require(len(internal) or nodes[0]["fallback"] == 0, "fallbacks")
    require((n_splits > 0).all() and n_splits.sum(dtype=np.int64) == len(tree.splits), "number of splits")
    nodes["first_child"] = NO_CHILD
    nodes["first_child"][internal], nodes["n_children"][internal] = first_children, n_children
    nodes["first_split"][internal] = np.cumsum(n_splits, dtype=np.int64) - n_splits
    return internal


def _link_splits(tree: Tree, internal: np.ndarray, n_levels: np.ndarray) -> None:
    splits, levels = tree.splits, tree.levels
    features, sizes = splits["feature"], splits["n_levels"]
    require((features < len(n_levels)).all(), "features")
    missing_branches, missing_alone = splits["missing_branch"], splits["threshold"] == np.inf
    by_index = (splits["threshold"] >= 0) & (splits["threshold"] < n_levels[features] - 1)  # as ordered levels are cut
    is_cut = (sizes == 0) & ((n_levels[features] == 0) | missing_alone | by_index)
    require((is_cut | ((sizes > 0) & ~missing_alone)).all(), "kinds of split")
    require(sizes.sum(dtype=np.int64) == len(levels), "number of levels")
    require((splits["threshold"] > -np.inf).all(), "thresholds")
    require(np.isfinite(np.delete(splits["merit"], tree.nodes["first_split"][internal])).all(), "agreements")
    require(not ((splits["routed"] < 0) | (splits["routed"] > 1.01)).any(), "use of surrogates")
    n_branches = np.repeat(tree.nodes["n_children"][internal], tree.nodes["n_splits"][internal])
    require(((splits["low_branch"] >> 1 == 0) & ((sizes > 0) | (n_branches == 2))).all(), "branches")
    require(not splits["low_branch"][tree.nodes["first_split"][internal]].any(), "branches")
    # Only a two-way split with no surrogates has a branch for missing values.
    stands_alone = np.repeat(tree.nodes["n_splits"][internal] == 1, tree.nodes["n_splits"][internal]) & (
        n_branches == 2
    )
    learned = (missing_branches >> 1 == 0) & stands_alone & (tree.nodes[0]["fallback"] != BLEND)
    require(((missing_branches == UNPLACED) | learned).all(), "branches of missing values")
    require((missing_branches[missing_alone] == 1).all(), "branches of missing values")
    splits["first_level"] = np.cumsum(sizes) - sizes
    owners = np.repeat(np.arange(len(splits)), sizes)
    require(((levels["branch"] >= 0) & (levels["branch"] < n_branches[owners])).all(), "branches of levels")
    require(((levels["level"] >= 0) & (levels["level"] < n_levels[features][owners])).all(), "levels")
    require(((np.diff(levels["level"]) > 0) | (np.diff(owners) > 0)).all(), "order of levels")
