"""Each Python library behind one small interface. Settings have our names; one that is not given keeps its default.

`prepare` puts the table in the form that the library is fastest or best with, and is not timed.
"""

from collections.abc import Callable
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd


class Contender:
    def __init__(self, forest: bool, task: str, threads: int, **settings: Any) -> None:
        self.forest, self.classify, self.threads, self.settings = forest, task == "classification", threads, settings

    def rows(self, table: Any, rows: np.ndarray) -> Any:
        return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]

    def predictor(self, model: Any) -> Callable[[Any], Any]:
        return model.predict_proba if self.classify else model.predict

    def facts(self, model: Any) -> dict[str, float]:
        return {}

    def renamed(self, **names: str) -> dict[str, Any]:
        return {theirs: self.settings[ours] for ours, theirs in names.items() if ours in self.settings}


class Cart(Contender):
    def prepare(self, X: pd.DataFrame) -> Any:
        import cart_engine

        cart_engine.warm_up()
        self._fit = partial(cart_engine.fit, threads=self.threads, algorithm="forest" if self.forest else "cart")
        text = X.select_dtypes(exclude="number").columns
        return X.astype(dict.fromkeys(text, "category")) if len(text) else np.ascontiguousarray(X, float)

    def fit(self, X: Any, y: np.ndarray) -> Any:
        return self._fit(X, y, task="classification" if self.classify else "regression", **self.settings)

    def predictor(self, model: Any) -> Callable[[Any], Any]:
        return partial(super().predictor(model), threads=self.threads)

    def facts(self, model: Any) -> dict[str, float]:
        return {"leaves_kept": model.subtree().step.leaves / model.steps[0].leaves, "leaves": model.steps[0].leaves}


class ScikitLearn(Contender):
    def prepare(self, X: pd.DataFrame) -> Any:
        self._estimator = self.estimator()
        return np.ascontiguousarray(pd.get_dummies(X), np.float32)

    def forests(self) -> Any:
        import sklearn.ensemble

        return sklearn.ensemble

    def estimator(self) -> Callable[..., Any]:
        import sklearn.tree

        kind = "Classifier" if self.classify else "Regressor"
        settings = self.renamed(
            min_samples_leaf="min_samples_leaf", max_features="max_features", n_trees="n_estimators"
        )
        if not self.forest:
            return partial(getattr(sklearn.tree, f"DecisionTree{kind}"), random_state=0, **settings)
        settings |= {"n_jobs": self.threads, "oob_score": self.settings.get("cv_folds") != 0}
        return partial(getattr(self.forests(), f"RandomForest{kind}"), random_state=0, **settings)

    def fit(self, X: Any, y: np.ndarray) -> Any:
        return self._estimator().fit(X, y)


class PrunedScikitLearn(ScikitLearn):
    def fit(self, X: Any, y: np.ndarray) -> Any:
        """Search 20 alphas, spread over the tree's own path, by the loss that the contest counts."""
        from sklearn.model_selection import GridSearchCV, KFold

        alphas = np.unique(self._estimator().cost_complexity_pruning_path(X, y).ccp_alphas.clip(0))
        grid = {"ccp_alpha": alphas[-np.unique(np.geomspace(1, len(alphas), 20).astype(int))]}

        def brier(tree: Any, X: Any, y: np.ndarray) -> float:
            shares = tree.predict_proba(X)  # a rare class may be missing from a fold
            return -float(((shares**2).sum(axis=1) - 2 * (shares * (tree.classes_ == y[:, None])).sum(axis=1)).mean())

        scoring, folds = brier if self.classify else "neg_mean_squared_error", KFold(5, shuffle=True, random_state=0)
        return GridSearchCV(self._estimator(), grid, scoring=scoring, cv=folds, n_jobs=self.threads).fit(X, y)


class Imodels(ScikitLearn):
    def estimator(self) -> Callable[..., Any]:
        import imodels

        np.random.seed(0)  # its trees take no seed of their own
        return imodels.HSTreeClassifierCV if self.classify else imodels.HSTreeRegressorCV


class Intelex(ScikitLearn):
    def forests(self) -> Any:
        import sklearnex.ensemble

        return sklearnex.ensemble


class Onnx(ScikitLearn):
    def predictor(self, model: Any) -> Callable[[Any], Any]:
        import onnxruntime
        from skl2onnx import to_onnx

        example = np.zeros((1, model.n_features_in_), np.float32)
        graph = to_onnx(model, example, options={"zipmap": False} if self.classify else None)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        session = onnxruntime.InferenceSession(graph.SerializeToString(), options, providers=["CPUExecutionProvider"])
        return lambda X: session.run(None, {"X": X})[-1]


class Tl2cgen(ScikitLearn):
    def estimator(self) -> Callable[..., Any]:
        if not self.forest:  # treelite reads no single tree
            self.forest, self.settings = True, self.settings | {"n_trees": 1, "max_features": None}
            return partial(super().estimator(), bootstrap=False)
        return super().estimator()

    def predictor(self, model: Any) -> Callable[[Any], Any]:
        import tl2cgen
        import treelite

        with TemporaryDirectory() as folder:
            library, parts = f"{folder}/model.so", {"parallel_comp": len(model.estimators_)}
            tl2cgen.export_lib(treelite.sklearn.import_model(model), "gcc", library, parts, nthread=self.threads)
            compiled = tl2cgen.Predictor(library, nthread=self.threads)
        return lambda X: compiled.predict(tl2cgen.DMatrix(X))


class Ydf(Contender):
    def prepare(self, X: pd.DataFrame) -> Any:
        import ydf

        ydf.verbose(0)
        settings = self.renamed(
            min_samples_leaf="min_examples", max_features="num_candidate_attributes", n_trees="num_trees"
        )
        if settings:
            settings |= {"max_depth": -1, "winner_take_all": False}
            settings["compute_oob_performances"] = self.settings.get("cv_folds") != 0
        if not self.forest:
            settings |= {"num_trees": 1, "num_candidate_attributes": -1, "bootstrap_training_dataset": False}
        task = ydf.Task.CLASSIFICATION if self.classify else ydf.Task.REGRESSION
        self._learner = partial(ydf.RandomForestLearner, label="y", task=task, num_threads=self.threads, **settings)
        return X.astype(np.float32)

    def rows(self, table: Any, rows: np.ndarray) -> Any:
        return {name: column.to_numpy()[rows] for name, column in table.items()}

    def fit(self, X: Any, y: np.ndarray) -> Any:
        return self._learner().train({**X, "y": y})

    def predictor(self, model: Any) -> Callable[[Any], Any]:
        order = np.argsort(np.array(model.label_classes(), int)) if self.classify else None

        def predict(X: Any) -> np.ndarray:
            try:
                answers = model.predict(X, num_threads=self.threads)
            except ValueError:  # its fast engine refuses very large trees
                answers = model.predict(X, num_threads=self.threads, use_slow_engine=True)
            if order is None:
                return answers
            return (np.c_[1 - answers, answers] if answers.ndim == 1 else answers)[:, order]

        return predict


cart_tree, cart_forest = partial(Cart, False), partial(Cart, True)
sklearn_tree, sklearn_forest = partial(ScikitLearn, False), partial(ScikitLearn, True)
onnx_tree, onnx_forest = partial(Onnx, False), partial(Onnx, True)
tl2cgen_tree, tl2cgen_forest = partial(Tl2cgen, False), partial(Tl2cgen, True)
ydf_tree, ydf_forest = partial(Ydf, False), partial(Ydf, True)
sklearn_pruned_tree, intelex_forest = partial(PrunedScikitLearn, False), partial(Intelex, True)
cart_shrunk_tree, imodels_tree = partial(Cart, False, shrinkage="auto"), partial(Imodels, False)
