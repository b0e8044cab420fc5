"""Lay trees end to end in a forest's tables, and find each one there again."""

from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np

from cart_engine.kernels.layout import Forest, Tree
from cart_engine.kernels.tables import member as compiled_member

# The kernels' own step, run as plain Python.
member: Callable[[Forest, int], Tree] = compiled_member.py_func  # type: ignore[attr-defined]


def join(members: Iterable[Tree], count: int = 1) -> Forest:
    """Lay `count` trees end to end. Each is copied as it comes, so that no forest is held twice."""
    ends, tables = [[0] * len(Tree._fields)], []
    for index, tree in enumerate(islice(members, count)):
        ends.append([end + len(table) for end, table in zip(ends[-1], tree, strict=True)])
        if count == 1:
            tables = list(tree)
            break
        tables = tables or [table[:0] for table in tree]
        for i, (part, start, end) in enumerate(zip(tree, ends[index], ends[index + 1], strict=True)):
            if end > len(tables[i]):
                tables[i] = enlarged(tables[i], start, int(1.25 * end * count / (index + 1)))
            _copy(part, tables[i][start:end])
    starts = np.array([(nodes, splits, levels) for nodes, _, splits, levels in ends], np.int64)
    return Forest(Tree(*(table[:end] for table, end in zip(tables, ends[-1], strict=True))), starts)


def enlarged(table: np.ndarray, used: int, length: int) -> np.ndarray:
    larger = np.empty((length, *table.shape[1:]), table.dtype)  # pages cost nothing until they are written
    _copy(table[:used], larger[:used])
    return larger


def _copy(source: np.ndarray, target: np.ndarray) -> None:
    target.view(np.uint8)[...] = source.view(np.uint8)  # numpy would copy records field by field
