"""Compile or load every kernel before the first request needs it."""

import os
import subprocess
import sys
from contextlib import ExitStack, suppress

import numpy as np

from cart_engine.artifact.packing import write_part
from cart_engine.kernels.compiler import CAN_CACHE, COMPLETE_MARK
from cart_engine.kernels.layout import NO_CHILD, given_tree
from cart_engine.learn.fit import Training
from cart_engine.parallel import thread_count
from cart_engine.trees.ensemble import Trees
from cart_engine.trees.joining import join

_X, _Y = {"amount": np.arange(8.0), "level": list("abababcc")}, list("aaaabbbb")


def kernels_are_cached() -> bool:
    return COMPLETE_MARK.exists()


def warm_up() -> None:
    """Train and use a few tiny models. That reaches all machine code, since only `predict` has two signatures."""
    is_first = CAN_CACHE and not kernels_are_cached()
    with ExitStack() as helpers:
        # The grower takes half of the compile time, so a helper process caches the other kernels meanwhile.
        if is_first and thread_count(None) > 1:
            with suppress(OSError):
                helpers.enter_context(_start_helper())
        part = _forest().grow_part(range(2), threads=1)
    _use_forest(part)
    Training(_X, _Y, algorithm="c45", confidence=0.25, prune_by="error").run(threads=1)
    Training(_X, _Y, shrinkage=1).run(threads=1)
    if is_first:
        COMPLETE_MARK.touch()


def _start_helper() -> subprocess.Popen[bytes]:
    command = [sys.executable, "-P", "-c", "from cart_engine import warmup; warmup._use_roots()"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    return subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL)


def _forest() -> Training:
    return Training(_X, _Y, algorithm="forest", n_trees=2, shrinkage="auto", monotone={"amount": "increasing"})


def _use_forest(part: bytes) -> None:
    forest = _forest().run(threads=1, parts=[part])
    subtree, matrix = forest.subtree(), forest.encode(_X)
    subtree.explain(matrix, tree=0)
    subtree.contributions(matrix, method="shap")
    subtree.values(matrix.astype(np.float32))
    subtree.evaluate(matrix, _Y)
    assert forest.from_bytes(forest.to_bytes()).fingerprint


def _use_roots() -> None:
    """Use trees that are only roots, which need not be grown."""
    root = given_tree([(NO_CHILD, 0, 0, 0)], [], [])._replace(values=np.full((1, 2), 0.5))
    root.parents[0], root.rows[0], root.shares[0], root.alphas[0] = -1, len(_Y), 1.0, np.inf
    _use_forest(write_part(Trees(join([root, root], 2), _forest().features)))
