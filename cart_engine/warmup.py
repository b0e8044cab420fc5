"""Compile or load every kernel before the first request needs it."""

import numpy as np

from cart_engine.kernels.compiler import CACHE_FOLDER
from cart_engine.learn.training import fit

_MARK = CACHE_FOLDER / "complete"


def kernels_are_cached() -> bool:
    return _MARK.exists()


def warm_up() -> None:
    """Each kernel has one signature, and `predict` two, so a few tiny models reach all the machine code there is."""
    X = {"number": np.arange(8.0), "level": list("abababcc")}
    y = list("aaaabbbb")
    fit(X, y, threads=1, algorithm="c45", confidence=0.25, prune_by="error")
    forest = fit(X, y, threads=1, algorithm="forest", n_trees=2)
    forest.subtree().explain(forest.encode(X), tree=0)
    forest.subtree().values(forest.encode(X).astype(np.float32))
    assert forest.fingerprint
    if CACHE_FOLDER.exists() and not kernels_are_cached():
        _MARK.touch()
