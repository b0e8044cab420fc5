"""The training settings. docs/method.md gives the reasons for their defaults."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from math import ceil, sqrt
from typing import Any, NamedTuple

from cart_engine.errors import InputError, did_you_mean, misfit
from cart_engine.settings.declaration import (
    ALGORITHMS,
    CLASSIFICATION,
    COLUMN,
    REGRESSION,
    Setting,
    Values,
    holds_for,
    number,
    one_of,
    whole,
)
from cart_engine.settings.selection import RULES
from cart_engine.settings.values import (
    AMOUNT,
    COSTS,
    DIRECTIONS,
    DRAWS,
    FLAG,
    FOLDS,
    LABEL,
    NODES,
    ORDERS,
    PRIORS,
    SHARE,
    STRENGTH,
)

HOLDOUTS = ("cv_fold_column", "cv_group_column", "cv_time_column", "validation_fraction", "validation_dataset")
_CUT_INTO_FOLDS = ("cv_group_column", "cv_time_column")
_BINARY, _FOREST, _CLASSES, _NUMBERS = ("cart", "forest"), ("forest",), (CLASSIFICATION,), (REGRESSION,)
_ABOUT_GROWING = (
    "min_samples_leaf",
    "min_samples_noisy_leaf",
    "min_samples_split",
    "max_depth",
    "min_impurity_decrease",
    "categorical_split",
    "level_penalty",
)
_MISSING_WORTH_SURROGATES = 0.1  # as a share of all cells
_ROWS_FOR_EACH_ROW_IN_A_LEAF = 60_000  # so that the size of a forest's trees stays bounded as tables grow


class Shape(NamedTuple):
    """What the defaults know of the table."""

    n_rows: int
    n_features: int
    missing_share: float


_CRITERIA = one_of(
    gini=(*_BINARY, CLASSIFICATION),
    entropy=_CLASSES,
    error=(*_BINARY, CLASSIFICATION),
    squared_error=(*_BINARY, REGRESSION),
    poisson=(*_BINARY, REGRESSION),
)
_METRICS = one_of(
    brier=_CLASSES, error=_CLASSES, cost=_CLASSES, log_loss=_CLASSES, mse=_NUMBERS, mae=_NUMBERS, deviance=_NUMBERS
)


def _criterion(settings: "Settings", shape: Shape) -> str:
    """Return the first criterion that applies."""
    contexts = settings.algorithm, settings.task
    return next(name for name, scope in _CRITERIA.choices.items() if all(holds_for(scope, each) for each in contexts))


def _least_leaf(settings: "Settings", shape: Shape) -> int:
    by_algorithm = {"cart": 3, "forest": ceil(shape.n_rows / _ROWS_FOR_EACH_ROW_IN_A_LEAF), "id3": 1, "c45": 2}
    return by_algorithm[settings.algorithm]


def _least_noisy_leaf(settings: "Settings", shape: Shape) -> int | None:
    is_textbook = settings.missing_rule == "surrogates" and settings.level_penalty == 0
    return None if settings.min_samples_leaf or is_textbook or settings.criterion == "poisson" else 10


def _surrogates(settings: "Settings", shape: Shape) -> int:
    return 5 if settings.algorithm == "cart" else 3 if shape.missing_share >= _MISSING_WORTH_SURROGATES else 0


def _folds(settings: "Settings", shape: Shape) -> int | None:
    holdout = next((name for name in HOLDOUTS if getattr(settings, name)), None)
    return 10 if holdout in _CUT_INTO_FOLDS or (holdout is None and settings.algorithm != "forest") else None


def _metric(settings: "Settings", shape: Shape) -> str | None:
    return None if settings.cv_folds == 0 else settings.usual_metric


def _rule(settings: "Settings", shape: Shape) -> str:
    return "unpruned" if settings.algorithm == "id3" or settings.cv_folds == 0 or settings.is_frozen else "cv_min"


def _columns_drawn(settings: "Settings", shape: Shape) -> int | str:
    return "sqrt" if settings.task == CLASSIFICATION else ceil(shape.n_features / 2)


def _setting(*about: Any, unset: Any = None, **more: Any) -> Any:
    return field(default=unset, metadata={"setting": Setting(*about, **more)})


@dataclass(frozen=True)
class Settings:
    """How to train. None means "not given" and, once resolved, "does not apply" or "no limit"."""

    algorithm: str = _setting("`cart` by default.", one_of(*ALGORITHMS), unset="cart", group="main")
    task: str | None = _setting(
        "Inferred from the target by default.",
        one_of(CLASSIFICATION, regression=_BINARY),
        group="main",
        about_target=True,
    )
    criterion: str | None = _setting("The impurity.", _CRITERIA, _criterion)
    min_samples_leaf: int | None = _setting("The fewest rows in a leaf; 3 for a CART tree.", whole(1), _least_leaf)
    min_samples_noisy_leaf: int | None = _setting(
        "Where a node's target varies more than the table's, its leaves need more rows, up to this many; "
        "10 unless `min_samples_leaf` is given.",
        whole(1),
        _least_noisy_leaf,
        ("cart", REGRESSION),
    )
    min_samples_split: int | None = _setting("The fewest rows in a node that is split.", whole(2), 2)
    max_depth: int | None = _setting("The greatest depth; none by default.", whole(1))
    max_leaf_nodes: int | None = _setting("The most leaves, grown best first; none by default.", whole(2))
    min_impurity_decrease: float | None = _setting("The least weighted gain of a split.", AMOUNT, 0.0)
    categorical_split: str | None = _setting(
        "How levels are divided.", one_of("subset", "one_vs_rest"), "subset", _BINARY
    )
    level_penalty: float | None = _setting(
        "How much of a many-level column's gain by luck is taken off; 2 by default, and 0 is off.",
        number("from 0 to 100", lambda value: 0 <= value <= 100),
        2.0,
        _BINARY,
        before=0.0,
    )
    missing_rule: str | None = _setting(
        "Whether missing values may carry a risk of their own (`learned`, the default), or only follow surrogates.",
        one_of("learned", "surrogates"),
        "learned",
        _BINARY,
        before="surrogates",
    )
    max_surrogates: int | None = _setting(
        "Stand-in splits kept for missing values; 5 for a CART tree.", whole(0), _surrogates, _BINARY
    )
    confidence: float | None = _setting(
        "Turns on C4.5's error-based pruning; 0.25 is usual.",
        number("above 0 and at most 0.5", lambda value: 1e-12 < value <= 0.5),
        only_for=("c45",),
    )
    monotone: Mapping[str, str] | None = _setting(
        "By column, `increasing` or `decreasing`: the answer never moves the other way.",
        DIRECTIONS,
        only_for=_BINARY,
        about_target=True,
    )
    order: Mapping[str, Sequence[Any]] | None = _setting(
        "By column, its levels from low to high. It is then cut only along this order.", ORDERS, only_for=_BINARY
    )
    shrinkage: float | str | None = _setting(
        "Draws each node's value toward its parent's: a strength in rows, or `auto`. None by default.",
        STRENGTH,
        only_for=_BINARY,
    )
    structure: Sequence[Mapping[str, Any]] | str | None = _setting(
        "Splits to start from: a version, or a list of nodes as its tree gives them.", NODES, only_for=("cart",)
    )
    grow: bool | None = _setting("Whether to grow on below the leaves of `structure`.", FLAG, only_for=("cart",))
    exposure: str | None = _setting(
        "With `poisson`, the column that the predicted rate is per, such as years insured.",
        COLUMN,
        only_for=(*_BINARY, REGRESSION),
        group="weights",
        about_target=True,
    )
    weight: str | None = _setting("The column of row weights.", COLUMN, group="weights")
    priors: Mapping[str, float] | str | None = _setting(
        "A share for each class, or `balanced`.", PRIORS, only_for=_CLASSES, group="weights", about_target=True
    )
    costs: Mapping[str, Mapping[str, float]] | None = _setting(
        "The cost of each mistake, by true class, then predicted class.",
        COSTS,
        only_for=_CLASSES,
        group="weights",
        about_target=True,
    )
    positive: str | None = _setting(
        "Of two classes, the one that thresholds, `monotone` and reasons refer to; the rarer one by default.",
        LABEL,
        only_for=_CLASSES,
        group="weights",
        about_target=True,
    )
    prune_by: str | None = _setting(
        "The risk that pruning weighs against size.", one_of("impurity", error=_CLASSES), "impurity", group="scoring"
    )
    cv_folds: int | None = _setting(
        "10 for a tree; 0 scores nothing and serves step 0.", FOLDS, _folds, group="scoring"
    )
    cv_repeats: int | None = _setting(
        "How often to cross-validate, with new folds; once by default.", whole(1, 100), group="scoring"
    )
    cv_fold_column: str | None = _setting("The column that gives each row's fold.", COLUMN, group="scoring")
    cv_group_column: str | None = _setting("The column whose groups stay within one fold.", COLUMN, group="scoring")
    cv_time_column: str | None = _setting(
        "The column of times: each fold is scored on later rows.", COLUMN, group="scoring"
    )
    validation_fraction: float | None = _setting(
        "The share of rows held out to score the steps.",
        number("between 0 and 1", lambda value: 0 < value < 1),
        group="scoring",
    )
    validation_dataset: bool | None = _setting(
        "The rows that score the steps: a stored dataset's id, or in Python (X, y).",
        Values(("string",)),
        group="scoring",
    )
    cv_metric: str | None = _setting("The score that picks the optimum.", _METRICS, _metric, group="scoring")
    rule: str | None = _setting("The version's default subtree.", RULES, _rule, group="scoring")
    n_trees: int | None = _setting("Trees in a forest.", whole(1), 100, _FOREST)
    max_features: int | float | str | None = _setting(
        "Columns drawn at each node: a count, a share, `sqrt` or `all`.", DRAWS, _columns_drawn, _FOREST
    )
    sample_fraction: float | None = _setting(
        "The size of each tree's bootstrap sample, as a share of the rows.", SHARE, 1.0, _FOREST
    )
    seed: int = _setting("0 by default.", whole(0, 2**63 - 1), unset=0)

    @classmethod
    def check(cls, **given: Any) -> "Settings":
        """Make the checks that need no data, and return the settings as plain values."""
        for name in given.keys() - SETTINGS.keys():
            raise InputError(f"There is no setting {name!r}.{did_you_mean(name, SETTINGS)}", setting=name)
        given = {name: value for name, value in given.items() if value is not None}
        if "validation_dataset" in given:
            given["validation_dataset"] = True
        for name, value in given.items():
            SETTINGS[name].check(name, value)
        settings = cls(**{name: SETTINGS[name].values.plain(value) for name, value in given.items()})
        settings._refuse_what_does_not_apply()
        return settings

    @classmethod
    def as_stored(cls, **stored: Any) -> "Settings":
        """Read the resolved settings of a stored model. One that they lack means what it did before it existed."""
        known = cls.check(**stored)
        return known._filled({name: setting.before for name, setting in SETTINGS.items()})

    def resolved(self, task: str, shape: Shape) -> "Settings":
        """Return these settings with every default filled in for a table."""
        settings = replace(self, task=task)
        settings._refuse_what_does_not_apply()
        settings = settings._filled(_defaults(settings, shape))
        if settings.max_features is None:
            return settings
        return replace(settings, max_features=_count_features(settings.max_features, shape.n_features))

    @property
    def implied_task(self) -> str | None:
        return REGRESSION if self.criterion == "poisson" else None if self.algorithm in _BINARY else CLASSIFICATION

    @property
    def usual_metric(self) -> str:
        if self.task == CLASSIFICATION:
            return "cost" if self.costs else "brier"
        return "deviance" if self.criterion == "poisson" else "mse"

    @property
    def is_frozen(self) -> bool:
        """Whether all the splits are given."""
        return self.structure is not None and not self.grow

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name in SETTINGS if (value := getattr(self, name)) is not None}

    def _filled(self, defaults: Mapping[str, Any]) -> "Settings":
        """Fill in those of `defaults` that are not given, and that apply."""
        lacking = [name for name in defaults if getattr(self, name) is None and defaults[name] is not None]
        lacking = [name for name in lacking if not (self.is_frozen and name in _ABOUT_GROWING)]
        return replace(
            self, **{name: defaults[name] for name in lacking if SETTINGS[name].applies_to(self.algorithm, self.task)}
        )

    def _refuse_what_does_not_apply(self) -> None:
        given = self.to_dict()
        for context in (self.algorithm, self.task):
            for name, value in given.items():
                choices = SETTINGS[name].values.choices
                if not SETTINGS[name].applies_to(context):
                    raise misfit(name, f"{name} does not apply to {context}.")
                if choices and not holds_for(choices[value], context):
                    raise misfit(name, f"{name}={value} does not apply to {context}.")
        holdouts = [name for name in HOLDOUTS if name in given]
        if len(holdouts) > 1:
            raise misfit(holdouts[-1], f"Give at most one way to hold rows out, not {' and '.join(holdouts)}.")
        if holdouts and self.cv_folds is not None and (self.cv_folds == 0 or holdouts[0] not in _CUT_INTO_FOLDS):
            raise misfit("cv_folds", f"cv_folds={self.cv_folds} does not apply with {holdouts[0]}.")
        unscored, not_poisson = self.cv_folds == 0, self.criterion != "poisson"
        has_random_folds = self.cv_group_column or (not holdouts and (self.cv_folds or self.algorithm != "forest"))
        nothing_scored = "with cv_folds=0, which scores nothing"
        for name, is_misfit, why in (
            ("cv_metric", unscored, nothing_scored),
            ("rule", unscored and self.rule != "unpruned", nothing_scored),
            ("shrinkage", unscored and self.shrinkage == "auto", nothing_scored),
            ("cv_repeats", self.cv_repeats != 1 and (unscored or not has_random_folds), "without random folds"),
            ("cv_metric", self.cv_metric == "cost" and not self.costs, "without costs"),
            ("cv_metric", self.cv_metric == "deviance" and not_poisson, "without criterion=poisson"),
            ("exposure", not_poisson, "without criterion=poisson"),
            ("grow", self.structure is None and self.grow, "without a structure"),
            *((name, self.is_frozen, "to a structure that does not grow") for name in _ABOUT_GROWING),
        ):
            if is_misfit and name in given:
                raise misfit(name, f"{name}={given[name]} does not apply {why}.")


SETTINGS: dict[str, Setting] = {each.name: each.metadata["setting"] for each in fields(Settings)}
ROLES = tuple(name for name, setting in SETTINGS.items() if setting.values is COLUMN)


def _defaults(settings: Settings, shape: Shape) -> dict[str, Any]:
    defaults = {name: setting.default for name, setting in SETTINGS.items()}
    return {name: default(settings, shape) if callable(default) else default for name, default in defaults.items()}


def _count_features(wanted: int | float | str, n_features: int) -> int:
    if isinstance(wanted, str):
        return n_features if wanted == "all" else ceil(sqrt(n_features))
    if isinstance(wanted, float):
        return max(1, round(wanted * n_features))
    if wanted > n_features:
        raise InputError(f"max_features is {wanted}, but there are only {n_features} features.", setting="max_features")
    return wanted
