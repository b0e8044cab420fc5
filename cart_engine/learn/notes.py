"""What a user should be told about a trained model."""

import numpy as np

from cart_engine.kernels.layout import Tree
from cart_engine.learn.training_set import TrainingSet
from cart_engine.model import Subtree
from cart_engine.settings import Settings
from cart_engine.trees.steps import Steps
from cart_engine.wording import percent

# The share of the root's impurity that one column must remove by itself to look like a leak. Measurements often tell
# species or grades apart nearly as well, but seldom a yes from a no.
_LEAK, _LEAK_OF_TWO_CLASSES = 0.95, 0.85
_LEAST_ROWS_FOR_A_LEAK = 30
_STRONGEST_NODES = 128
_FIRST_ROWS_TRIED = 256
_MOST_NAMED = 10
_GIVEN = (
    "The splits of `structure` are the same in every fold. If they were learnt from these rows, the held-out scores "
    "flatter them."
)


def notes_on(subtree: Subtree, table: TrainingSet) -> list[str]:
    """Return the notes on a new model's default subtree."""
    model = subtree.model
    given = [_GIVEN] if model.settings.structure and model.steps.scores else []
    if subtree.step.depth == 0:
        return [*given, _root_only(model.steps, model.settings, len(table.targets), bool(np.ptp(table.targets)))]
    return [
        *given,
        *_leaks(subtree, len(table.targets)),
        *_dates_in_random_folds(subtree),
        *_unpredicted(subtree, table),
    ]


def _leaks(subtree: Subtree, n_rows: int) -> list[str]:
    model, step, root = subtree.model, subtree.step, subtree.model.steps[-1]
    bar = _LEAK_OF_TWO_CLASSES if len(model.classes or ()) == 2 else _LEAK
    # A forest's other columns dilute a leak, so this first test is loose. It spares most models the search.
    now, at_root = (step.risk, root.risk) if step.cv_score is None else (step.cv_score, root.cv_score or 0.0)
    if len(model.features) < 2 or n_rows < _LEAST_ROWS_FOR_A_LEAK or now > at_root / 3:
        return []
    shares: dict[str, float] = {}
    for tree, limit in zip(model.trees, subtree.limits.tolist(), strict=True):
        if limit > 1:
            name = model.features[tree.splits[0]["feature"]].name
            shares[name] = max(shares.get(name, 0.0), _removed_by_first_column(tree, min(limit, _STRONGEST_NODES)))
    return [
        f"Column {name!r} looks like a leak: by itself it explains {percent(share)} of the target. If it is only "
        "known after the outcome, the scores are too good to be true. Leave it out with `ignore`."
        for name, share in shares.items()
        if share >= bar
    ]


def _removed_by_first_column(tree: Tree, limit: int) -> float:
    """Return the share of the impurity that the splits on the root's column remove before any other column is used."""
    pending, left = [0], 0.0
    while pending:
        children = tree.children_of(node := pending.pop(), limit)
        if children and tree.splits_of(node)[0]["feature"] == tree.splits[0]["feature"]:
            pending += children
        else:
            left += tree.impurities[node]
    return float(1 - left / tree.impurities[0])


def _dates_in_random_folds(subtree: Subtree) -> list[str]:
    settings, dates = subtree.model.settings, [each.name for each in subtree.model.features if each.type == "date"]
    chosen_by_user = settings.cv_time_column or settings.cv_fold_column or settings.validation_dataset
    if not dates or chosen_by_user or subtree.step.cv_score is None:
        return []
    importances = subtree.importances()
    return [
        f"The model splits on the date {name!r}, but its held-out rows were drawn from all times. If it is to predict "
        f"later rows, the scores flatter it. Set `cv_time_column` to {name!r} to score on later rows only."
        for name in sorted(dates, key=importances.__getitem__)[-1:]
        if importances[name] > 0
    ]


def _unpredicted(subtree: Subtree, table: TrainingSet) -> list[str]:
    """Name the classes that no training row gets. A few rows show most classes; the others' own rows are tried next."""
    if table.classes is None:
        return []
    unseen = np.ones(len(table.classes), bool)
    unseen[subtree.decide(subtree.values(table.matrix[:: len(table.matrix) // _FIRST_ROWS_TRIED + 1]))] = False
    if unseen.any():
        unseen[subtree.decide(subtree.values(table.matrix[unseen[table.targets.astype(np.intp)]]))] = False
    if not unseen.any():
        return []
    named = [repr(table.classes[place]) for place in np.flatnonzero(unseen)[:_MOST_NAMED]]
    listed = ", ".join(named) + (f" or {more} more classes" if (more := unseen.sum() - len(named)) else "")
    subject = "The default forest never" if subtree.model.n_trees > 1 else "No leaf of the default subtree"
    return [
        f"{subject} predicts {listed}, so its labels and its SQL export never say so. Its probabilities still rank the "
        "rows. Decide by those, or train with `costs` or `priors` that favour a rare class."
    ]


def _root_only(steps: Steps, settings: Settings, n_rows: int, target_varies: bool) -> str:
    """Say why the default subtree makes no split, and what to try."""
    by_errors = settings.prune_by == "error" or settings.cv_metric in ("error", "cost")
    if not target_varies:
        why = "every row has the same target. Check the target column."
    elif len(steps) == 1 and settings.prune_by == "error":
        why = "no split changes a predicted class. Try prune_by=impurity, or priors or costs that favour a rare class."
    elif len(steps) == 1 and settings.is_frozen:
        why = "no split of `structure` parts these rows and lowers the risk. Set `grow` to find others."
    elif len(steps) == 1:
        limits = ("min_samples_leaf", "min_samples_split", "min_impurity_decrease", "confidence")
        given = ", ".join(f"{name}={value}" for name in limits if (value := getattr(settings, name)))
        why = f"no split of the {n_rows} rows lowers the risk under {given}. Loosen these, or add rows or features."
    elif settings.rule == "cv_1se" and steps.cv_min != len(steps) - 1:
        why = "its held-out score is within one standard error of the best. Try rule=cv_min, or add rows."
    elif by_errors:
        why = "no split lowers the held-out errors. Try prune_by=impurity with cv_metric=brier, or priors or costs."
    else:
        why = "no split scored better on held-out rows. Add rows or features, try a forest, or choose an earlier step."
    return f"The default subtree is only the root, so all rows get one answer: {why}"
