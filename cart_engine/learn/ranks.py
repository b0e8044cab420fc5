"""The table as the growing kernels read it: each value replaced by its rank."""

import threading

import numpy as np

from cart_engine.kernels.grow.ranking import rank_numbers
from cart_engine.kernels.grow.tallies import plan_tallies
from cart_engine.kernels.layout import COLUMN, MISSING, Data
from cart_engine.kernels.sorting import new_sorter
from cart_engine.learn.training_set import TrainingSet
from cart_engine.parallel import each

_CELLS_FOR_THREADS = 50_000


def rank_columns(table: TrainingSet, threads: int, whole_rows: bool, directions: np.ndarray) -> Data:
    """`whole_rows` says that no row will be split into fractions, whose counts could not be subtracted exactly."""
    (n_rows, n_columns), local = table.matrix.shape, threading.local()
    ranks = np.empty((n_columns + 1, n_rows), np.uint32)
    ranks[-1] = np.arange(n_rows)
    columns = np.zeros(n_columns, COLUMN)
    columns["usual_rank"] = MISSING
    columns["categorical"] = [each.type == "categorical" and each.name not in table.order for each in table.features]
    columns["direction"] = directions
    columns["has_missing"] = [feature.missing_share > 0 for feature in table.features]
    # A column of numbers gets room for a value in every row, since pages cost nothing until they are written.
    room = np.where(columns["categorical"], [len(feature.levels) for feature in table.features], n_rows)
    columns["first_value"], values = np.cumsum(room) - room, np.empty(room.sum())

    def rank(index: int) -> None:
        column, feature = table.matrix[:, index].copy(), table.features[index]
        distinct = values[columns["first_value"][index] :][: room[index]]
        if columns["categorical"][index]:  # ordered levels are cut by their indexes, like numbers
            ranks[index], distinct[:] = np.fmin(column, MISSING), np.arange(len(distinct))
            columns["n_ranks"][index] = len(distinct)
            return
        if not hasattr(local, "space"):
            local.space = np.empty(n_rows, np.int64), new_sorter(n_rows)
        columns["n_ranks"][index], commonest, its_rows = rank_numbers(column, ranks[index], distinct, *local.space)
        if whole_rows and not feature.missing_share and 2 * its_rows > n_rows:
            columns["usual_rank"][index] = commonest

    each(rank, range(n_columns), threads if ranks.size > _CELLS_FOR_THREADS else 1)
    plan_tallies(columns, n_rows)
    return Data(table.matrix, table.targets, ranks, ranks[:-1].T.copy(), columns, values)
