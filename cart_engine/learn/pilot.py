"""Choose how many columns a classification forest draws at each node, by a few small trees.

The square root suits most tables. But where a few of many columns hold the signal, most draws miss them all.
"""

from dataclasses import replace
from math import ceil

import numpy as np

from cart_engine.learn.constraints import directions_of
from cart_engine.learn.grower import Grower, growth_for
from cart_engine.learn.pruning import with_sequence
from cart_engine.learn.ranks import rank_columns
from cart_engine.learn.seeds import PILOT, bootstrap, random_words
from cart_engine.learn.training_set import TrainingSet
from cart_engine.losses import Loss
from cart_engine.settings import Settings
from cart_engine.trees.ensemble import Trees, read_only
from cart_engine.trees.joining import join

_TREES = 4
_LEAST_ROWS, _MOST_ROWS = 200, 1500  # half are learnt from, and half held out
_MOST_TIMES_WIDER = 4
_CLEARLY_LESS = 0.8  # a wider draw costs time, and so few trees give only a rough estimate


def columns_to_draw(table: TrainingSet, rows: np.ndarray, settings: Settings, loss: Loss) -> int:
    """Return `settings.max_features`, or a wider draw if that clearly loses less on a sample of `rows`."""
    usual = int(settings.max_features or 0)
    wider = min(ceil(len(table.features) / 2), _MOST_TIMES_WIDER * usual)
    if wider < 2 * usual or len(rows) < _LEAST_ROWS:
        return usual
    words = random_words(settings.seed, PILOT, _TREES + len(rows))
    sample = rows[np.argsort(words[_TREES:])[:_MOST_ROWS]]
    learning, held_out = table.only(sample[::2]), table.only(sample[1::2])
    small = replace(table, matrix=read_only(learning.matrix), targets=learning.targets, weights=learning.weights)
    grower = Grower(
        rank_columns(small, threads=1, whole_rows=True, directions=directions_of(table.features, loss)), loss.n_values
    )
    growth, every_row = growth_for(settings, table, loss), np.arange(len(small.targets))
    truth = np.arange(loss.n_values) == held_out.targets[:, None]

    def errors_of_tree(n_drawn: int, seed: np.uint64) -> np.ndarray:
        weights = loss.weigh(small.weights * bootstrap(seed, len(every_row), 1.0), small.targets)
        drawing = growth._replace(max_features=n_drawn, min_leaf=0.0, min_split=2.0, max_surrogates=0)
        tree = with_sequence(grower.grow(every_row, weights, drawing, seed, lambda share: None), settings, loss)
        return Trees(join([tree]), table.features).predict(held_out.matrix, np.array([len(tree.nodes)]), 1) - truth

    def loss_of_a_large_forest(n_drawn: int) -> float:
        """As trees are added, a forest's Brier score tends to the mean product of two different trees' errors."""
        errors = np.array([errors_of_tree(n_drawn, seed) for seed in words[:_TREES]])
        products = (np.square(errors.sum(axis=0)) - np.square(errors).sum(axis=0)).sum(axis=1)
        return float(products @ loss.weigh(held_out.weights, held_out.targets))

    return wider if loss_of_a_large_forest(wider) < _CLEARLY_LESS * loss_of_a_large_forest(usual) else usual
