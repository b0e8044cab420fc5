"""The engine as scikit-learn estimators. Their parameters are the engine's settings; None takes its default."""

import inspect
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, assert_all_finite, check_is_fitted, validate_data

import cart_engine
from cart_engine.charts import notebook
from cart_engine.charts.markup import joined
from cart_engine.data.frames import is_named, named_columns
from cart_engine.parallel import thread_count
from cart_engine.settings import ROLES, SETTINGS

__all__ = ["CartClassifier", "CartRegressor", "ForestClassifier", "ForestRegressor"]

# These are read at prediction, so changing one needs no new fit.
_SELECTORS = {"classification": ("alpha", "cp", "max_leaves", "threshold"), "regression": ("alpha", "cp", "max_leaves")}
# The class fixes the first two, and scikit-learn has its own ways to give the others.
_NOT_PARAMETERS = ("algorithm", "task", "seed", "validation_dataset", *ROLES)


def _init_for(algorithm: str, task: str) -> Any:
    """Return an `__init__` that stores its keywords, with the signature that scikit-learn reads them from."""
    settings = [
        name for name, each in SETTINGS.items() if name not in _NOT_PARAMETERS and each.applies_to(algorithm, task)
    ]
    names = (*settings, "types", *_SELECTORS[task], "random_state", "n_jobs")
    keywords = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in names]
    signature = inspect.Signature([inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY), *keywords])

    def __init__(self: Any, **given: Any) -> None:
        signature.bind(self, **given)
        vars(self).update(dict.fromkeys(names), **given)

    __init__.__signature__ = signature  # type: ignore[attr-defined]
    return __init__


class _Estimator(BaseEstimator):
    """After `fit`, `model_` is the engine's model. Data frames keep their categories and missing values."""

    _fixed: ClassVar[dict[str, Any]]

    def _fit(self, X: Any, y: Any, sample_weight: Any, **columns: Any) -> Self:
        X = named_columns(self._checked(X, reset=True))
        self._columns = list(X)
        settings = {name: value for name, value in self.get_params().items() if name not in self._selector()} | columns
        del settings["n_jobs"]
        seed = settings.pop("random_state")
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31)
        if sample_weight is not None:
            settings["weight"] = _check_sample_weight(sample_weight, np.empty((len(y), 0)))
        self.model_ = cart_engine.fit(X, y, threads=self._threads(), seed=seed, **(settings | self._fixed))
        return self

    def _target(self, y: Any) -> np.ndarray:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        return y

    def _checked(self, X: Any, reset: bool) -> Any:
        if not is_named(X):
            return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite="allow-nan")
        validate_data(self, X, reset=reset, skip_check_array=True)
        return X

    def _threads(self) -> int | None:
        """As in scikit-learn, -1 is every core, -2 all but one, and so on."""
        if self.n_jobs is None or self.n_jobs >= 0:
            return self.n_jobs
        return max(thread_count(None) + 1 + self.n_jobs, 1)

    def _selector(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _SELECTORS[self._fixed["task"]]}

    def _subtree(self) -> cart_engine.Subtree:
        check_is_fitted(self)
        return self.model_.subtree(**self._selector())

    def _values(self, X: Any) -> np.ndarray:
        subtree = self._subtree()
        X = self._checked(X, reset=False)
        if is_named(X) or len(self._columns) > len(self.model_.features):
            # scikit-learn binds columns by place, and has just compared their names where both sides have them.
            X = dict(zip(self._columns, named_columns(X).values(), strict=True))
        return subtree.values(self.model_.encode(X), self._threads())

    @property
    def feature_importances_(self) -> np.ndarray:
        importances = self._subtree().importances()
        return np.array([importances.get(name, 0.0) for name in self._columns])  # a key is left out, and has none

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """Under scikit-learn's own diagram, show a fitted estimator's curve and table, and draw a single tree."""
        bundle = super()._repr_mimebundle_(**options)
        if "text/html" in bundle and hasattr(self, "model_"):
            subtree = self._subtree()
            drawing = subtree.draw() if self.model_.n_trees == 1 else None
            bundle["text/html"] += joined(notebook.model_of(subtree), drawing)._repr_html_()
        return bundle

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class _Classifier(ClassifierMixin, _Estimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        y = self._target(y)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        self._fit(X, y, sample_weight)
        # A class whose rows all have weight 0 is in `classes_`, but not in the model.
        self._places = np.searchsorted(self.classes_, np.array(self.model_.classes, self.classes_.dtype))
        return self

    def predict(self, X: Any) -> np.ndarray:
        decided = self._subtree().decide(self._values(X))
        return self.classes_[self._places[decided]]

    def predict_proba(self, X: Any) -> np.ndarray:
        values = self._values(X)
        probabilities = np.zeros((len(values), len(self.classes_)))
        probabilities[:, self._places] = values
        return probabilities


class _Regressor(RegressorMixin, _Estimator):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> Self:
        """With `criterion="poisson"`, y holds counts, and the predictions are rates for each unit of `exposure`."""
        return self._fit(X, self._target(y), sample_weight, exposure=exposure)

    def predict(self, X: Any) -> np.ndarray:
        return self._values(X)[:, 0]


class CartClassifier(_Classifier):
    """A classification tree, pruned where cross-validation says."""

    _fixed: ClassVar = {"algorithm": "cart", "task": "classification"}
    __init__ = _init_for(**_fixed)


class CartRegressor(_Regressor):
    """A regression tree, pruned where cross-validation says."""

    _fixed: ClassVar = {"algorithm": "cart", "task": "regression"}
    __init__ = _init_for(**_fixed)


class ForestClassifier(_Classifier):
    """A random forest of classification trees, pruned where the out-of-bag rows say."""

    _fixed: ClassVar = {"algorithm": "forest", "task": "classification"}
    __init__ = _init_for(**_fixed)


class ForestRegressor(_Regressor):
    """A random forest of regression trees, pruned where the out-of-bag rows say."""

    _fixed: ClassVar = {"algorithm": "forest", "task": "regression"}
    __init__ = _init_for(**_fixed)
