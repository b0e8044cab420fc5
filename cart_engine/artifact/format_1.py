"""The trees of format 1, which has a plain array for each column of their tables."""

import numpy as np

from cart_engine.artifact.container import Container, require
from cart_engine.artifact.packing import Shape, link_and_check
from cart_engine.kernels.layout import LEVEL, NODE, SPLIT, UNPLACED, Forest, Tree
from cart_engine.trees.ensemble import Trees
from cart_engine.trees.joining import member

_COLUMNS = {
    "nodes": (NODE, ("parent", "fallback", "n_splits", "rows", "share", "impurity", "alpha")),
    "splits": (SPLIT, ("feature", "low_branch", "n_levels", "threshold", "merit")),
    "levels": (LEVEL, ("level", "branch")),
}


def read_trees(file: Container, shape: Shape) -> Trees:
    starts = file.array("starts", np.int64, (shape.n_trees + 1, 3))
    require(not starts[0].any() and (starts >= 0).all() and (np.diff(starts, axis=0) >= (1, 0, 0)).all(), "tree sizes")
    tables = {}
    for (table, (dtype, names)), length in zip(_COLUMNS.items(), starts[-1].tolist(), strict=True):
        require(length <= file.size, "tree sizes")
        tables[table] = np.zeros(length, dtype)
        for name in names:
            tables[table][name] = file.array(f"{table}.{name}", dtype[name], (length,))
    # Format 1 has no branches for missing values, and does not say how much each surrogate routed.
    tables["splits"]["missing_branch"], tables["splits"]["routed"] = UNPLACED, np.nan
    values = file.array("values", np.float64, (len(tables["nodes"]), shape.n_values))
    forest = Forest(Tree(values=values, **tables), starts)
    for index in range(shape.n_trees):
        link_and_check(tree := member(forest, index), tree.values, shape)
    return Trees(forest, shape.features)
