"""Compile or load every kernel before the first request needs it."""

import numpy as np

from cart_engine.kernels.compiler import CAN_CACHE, COMPLETE_MARK
from cart_engine.learn.fit import Training


def kernels_are_cached() -> bool:
    return COMPLETE_MARK.exists()


def warm_up() -> None:
    """Each kernel has one signature, and `predict` two, so a few tiny models reach all the machine code there is."""
    X = {"amount": np.arange(8.0), "level": list("abababcc")}
    y = list("aaaabbbb")
    Training(X, y, algorithm="c45", confidence=0.25, prune_by="error").run(threads=1)
    Training(X, y, shrinkage=1).run(threads=1)
    forest = Training(X, y, algorithm="forest", n_trees=2, shrinkage="auto", monotone={"amount": "increasing"}).run(
        threads=1
    )
    forest.subtree().explain(forest.encode(X), tree=0)
    forest.subtree().contributions(forest.encode(X), method="shap")
    forest.subtree().values(forest.encode(X).astype(np.float32))
    forest.subtree().evaluate(forest.encode(X), y)
    assert forest.from_bytes(forest.to_bytes()).fingerprint
    if CAN_CACHE and not kernels_are_cached():
        COMPLETE_MARK.touch()
