"""The settings that a caller can give, described once for the API's schemas and the command line's options."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Setting:
    """`types` are JSON's, or `names` for a list of columns, or `by name` for a word about each of some columns."""

    description: str
    types: tuple[str, ...] = ("string",)
    choices: tuple[str, ...] = ()
    longest: int | None = None


DEFAULT_URL = "http://127.0.0.1:8000"
PRODUCTION = "production"  # the alias that is meant where none is named

WHOLE, NUMBER, NAMES = ("integer",), ("number",), ("names",)
RULES = ("cv_min", "cv_1se", "unpruned")

SELECTION = {
    "step": Setting("That step of the pruning sequence.", WHOLE),
    "alpha": Setting("The step whose interval holds this alpha.", NUMBER),
    "cp": Setting("The same, as a share of the root's risk.", NUMBER),
    "max_leaves": Setting("The best CV score among steps with at most this many leaves.", WHOLE),
    "rule": Setting("The CV optimum, the smallest within one standard error of it, or step 0.", choices=RULES),
}

READING = {
    "encoding": Setting("The file's text encoding."),
    "delimiter": Setting("What separates the cells of a line."),
    "sheet": Setting("The name of the workbook's sheet; the first by default."),
    "header": Setting(
        "The line that names the columns, from 1, or `none` to call them x0, x1, …", ("string", "integer")
    ),
    "decimal": Setting("The decimal mark: a point or a comma."),
    "date_order": Setting("Whether the day or the month comes first.", choices=("dmy", "mdy")),
    "missing": Setting("More marks that mean a missing value.", ("array", "string", "number")),
    "letter_case": Setting("Whether levels that differ only in case are one.", choices=("fold", "keep")),
}

TRAINING = {
    "target": Setting("The column to predict. Required, unless inherited."),
    "algorithm": Setting("`cart` by default.", choices=("cart", "forest", "id3", "c45")),
    "task": Setting("Inferred from the target by default.", choices=("classification", "regression")),
    "features": Setting("The columns to use, in order; by default all that have no other role.", NAMES),
    "ignore": Setting("Columns to leave out.", NAMES),
    "types": Setting("`numeric`, `categorical` or `date`, by column.", ("by name",)),
    "criterion": Setting("The impurity.", choices=("gini", "entropy", "error", "squared_error")),
    "min_samples_leaf": Setting("The fewest rows in a leaf; 3 for a CART tree.", WHOLE),
    "min_samples_split": Setting("The fewest rows in a node that is split.", WHOLE),
    "max_depth": Setting("The greatest depth; none by default.", WHOLE),
    "max_leaf_nodes": Setting("The most leaves, grown best first; none by default.", WHOLE),
    "min_impurity_decrease": Setting("The least weighted gain of a split.", NUMBER),
    "categorical_split": Setting("How levels are divided.", choices=("subset", "one_vs_rest")),
    "level_penalty": Setting(
        "How much of a many-level column's gain by luck is taken off; 2 by default, 0 is off.", NUMBER
    ),
    "missing_rule": Setting(
        "Whether missing values may carry a risk of their own (`learned`, the default), or only follow surrogates.",
        choices=("learned", "surrogates"),
    ),
    "max_surrogates": Setting("Stand-in splits kept for missing values; 5 for a CART tree.", WHOLE),
    "confidence": Setting("Turns on C4.5's error-based pruning; 0.25 is usual.", NUMBER),
    "weight": Setting("The column of row weights."),
    "priors": Setting("A share for each class, or `balanced`.", ("object", "string")),
    "costs": Setting("The cost of each mistake, by true class, then predicted class.", ("object",)),
    "prune_by": Setting("The risk that pruning weighs against size.", choices=("impurity", "error")),
    "cv_folds": Setting("10 for a tree; 0 scores nothing and serves step 0.", WHOLE),
    "cv_fold_column": Setting("The column that gives each row's fold."),
    "cv_group_column": Setting("The column whose groups stay within one fold."),
    "cv_time_column": Setting("The column of times: each fold is scored on later rows."),
    "validation_fraction": Setting("The share of rows held out to score the steps.", NUMBER),
    "validation_dataset": Setting("The id of a stored dataset that scores the steps."),
    "cv_metric": Setting("The score that picks the optimum.", choices=("brier", "error", "cost", "mse", "mae")),
    "rule": Setting("The version's default subtree.", choices=RULES),
    "n_trees": Setting("Trees in a forest.", WHOLE),
    "max_features": Setting("Columns drawn at each node: a count, a share, `sqrt` or `all`.", ("number", "string")),
    "sample_fraction": Setting("The size of each tree's bootstrap sample, as a share of the rows.", NUMBER),
    "seed": Setting("0 by default.", WHOLE),
    "note": Setting("Free text.", longest=10_000),
}
