"""Hand a node's histograms down: the smaller child's rows are added up, and the larger child gets the difference.

This serves trees of two classes that search every column, and only where weights are whole, so that a difference is
exact. A pending node's histograms, its tallies, lie in its layer of the sample, far past the rows.
"""

from typing import Any, NamedTuple

import numpy as np

from cart_engine.kernels.compiler import inline, routine
from cart_engine.kernels.grow.histogram import ROWS_FOR_BANKS, fill_column
from cart_engine.kernels.layout import MISSING, Data, Scratch

MOST_TALLIED = 32  # pending nodes
_MOST_CELLS = 1 << 14
_ROWS_A_RANK, _LEAST_ROWS = 3, 24


class Tallies(NamedTuple):
    start: int  # among the node's items; -1 if it keeps none
    are_filled: bool


NO_TALLIES = Tallies(-1, False)


def plan_tallies(columns: np.ndarray, n_rows: int) -> None:
    """Give a place to the columns with the fewest ranks."""
    cells = 4 * (columns["n_ranks"] + 1)  # with their banks
    order = np.argsort(cells, kind="stable")
    order = order[np.cumsum(cells[order]) <= tally_size(n_rows)]
    columns["first_tally"][order] = np.cumsum(cells[order]) - cells[order]
    rows = _LEAST_ROWS + columns["n_ranks"] * np.where(columns["usual_rank"] == MISSING, _ROWS_A_RANK, ROWS_FOR_BANKS)
    columns["rows_to_tally"] = n_rows + 1
    columns["rows_to_tally"][order] = rows[order]


def tally_size(n_rows: int) -> int:
    """Return the cells that each pending node has."""
    return min(n_rows // 8, _MOST_CELLS)


@inline
def tallies_of(task: Any, progress: Any) -> Tallies:
    """Return the tallies of the last pending node."""
    keeps = progress.tally_size > 0 and progress.pending < MOST_TALLIED
    start = progress.first_tally + (progress.pending - 1) * progress.tally_size - task.start
    return Tallies(start, task.is_tallied) if keeps else NO_TALLIES


@routine
def hand_down(
    data: Data, tallies: Tallies, size: int, start: int, items: np.ndarray, out: np.ndarray, scratch: Scratch
) -> None:
    """Fill the tallies of the two children whose rows are in `out`. The first has its parent's place."""
    n_first, n_second = scratch.branch_ends[0], scratch.branch_ends[1] - scratch.branch_ends[0]
    smaller = out[:n_first] if n_first < n_second else out[n_first : n_first + n_second]
    to_smaller, to_larger = (0, size) if n_first < n_second else (size, 0)
    for feature in range(len(data.columns)):
        column = data.columns[feature]
        if max(n_first, n_second) < column.rows_to_tally or start >= scratch.constant_from[feature]:
            continue
        place = tallies.start + column.first_tally
        whole, part, rest = items[place:], out[place + to_smaller :], out[place + to_larger :]
        fill_column(data.ranks[feature], column.n_ranks, smaller, len(smaller), part, 1)
        for i in range(1, column.n_ranks + 1):
            rest[i].amount, rest[i].weight = whole[i].amount - part[i].amount, whole[i].weight - part[i].weight
            rest[i].count, rest[i].channel = whole[i].count - part[i].count, 0
