"""How much memory a training will need, from above but not by far."""

from cart_engine.kernels.layout import CHANGE, HOT_NODE, ITEM, LEVEL, NODE, SPLIT
from cart_engine.learn.training_set import TrainingSet
from cart_engine.settings import Settings

_COPIES = 1.7  # of a finished model: its tables, and the artifact as it is written


def estimated_bytes(table: TrainingSet, settings: Settings, n_folds: int, threads: int) -> int:
    n_rows, n_features = table.matrix.shape
    # A bag holds about 63% of the rows. Leaves average 1.4 times the least size; pure nodes stop a classifier early.
    learnt = n_rows * (0.63 * settings.sample_fraction if settings.sample_fraction else 1.0)
    least = settings.min_samples_leaf or 1
    leaves = min(learnt / (1.4 * least - 0.4), 2.0 ** min(settings.max_depth or 60, 60))
    if table.classes:
        shares = [(table.targets == label).mean() for label in range(min(len(table.classes), 64))]
        leaves = min(leaves, 1.6 * learnt * (1 - max(shares)) + 1)
    levels_a_split = sum(min(len(feature.levels), 6) for feature in table.features) / n_features
    a_split = SPLIT.itemsize + levels_a_split * LEVEL.itemsize
    a_node = NODE.itemsize + HOT_NODE.itemsize + 8 * len(table.classes or [0])
    a_leaf = 2 * a_node + (1 + min(settings.max_surrogates or 0, n_features - 1)) * a_split
    if settings.categorical_split == "one_vs_rest":  # a chain of such splits lists, at each, all the levels left
        most = max(len(feature.levels) for feature in table.features)
        a_leaf += LEVEL.itemsize * most * min(1.0, most / leaves)
    finished = min(leaves, settings.max_leaf_nodes or leaves) * a_leaf * (settings.n_trees or 1)
    # C4.5 copies a row that lacks a value into every branch, in room that grows by doubling.
    copies = 2 * max(f.missing_share * len(f.levels) for f in table.features) if settings.algorithm == "c45" else 0
    a_thread = n_rows * (1 + copies) * (2 * ITEM.itemsize + 44) + 2 * leaves * a_leaf
    folds_held = n_folds if settings.shrinkage == "auto" else bool(n_folds)
    histories = (
        min(n_rows, 100_000) * (settings.cv_repeats or 1) * (64 if settings.n_trees else 24) * 2 * CHANGE.itemsize
    )
    return int(3.1 * table.matrix.nbytes + threads * a_thread + finished * (_COPIES + folds_held) + histories)
