"""A trained model, and one step of its pruning sequence: what users hold and call."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from cart_engine.analysis.comparison import PairedScores, compare
from cart_engine.analysis.contributions import Contributions, contributions
from cart_engine.analysis.drift import Drift, DriftMeter
from cart_engine.analysis.evaluation import Evaluation, evaluate
from cart_engine.analysis.explanation import Explanation, explain
from cart_engine.analysis.importance import importance_shares
from cart_engine.analysis.labelled import Labelled
from cart_engine.artifact import file as artifact
from cart_engine.artifact.container import ReadStart
from cart_engine.artifact.fingerprint import fingerprint
from cart_engine.charts import Html, notebook
from cart_engine.data.columns import Label
from cart_engine.data.encoder import Encoder
from cart_engine.data.novelty import unseen_levels
from cart_engine.drawing.parts import NOTEBOOK_CELL, NOTEBOOK_NODES, in_parts
from cart_engine.drawing.selection import drawing_of, heaviest_nodes
from cart_engine.errors import InputError
from cart_engine.parallel import thread_count
from cart_engine.trees.ensemble import Trees
from cart_engine.trees.fitted import Fitted
from cart_engine.trees.joining import join
from cart_engine.trees.listing import list_nodes
from cart_engine.trees.nodes import Node
from cart_engine.trees.predictor import Predictor
from cart_engine.trees.steps import Steps, own_alphas


class Model(Fitted):
    def subtree(self, *, threshold: float | None = None, **selector: Any) -> "Subtree":
        """Pick a subtree by `step`, `alpha`, `cp`, `max_leaves` or `rule`; with none, the model's default.

        With `threshold`, its answer is the positive class wherever that class's probability is at least so much.
        """
        step, chosen_by = self.steps.select(self.settings.rule or "unpruned", selector)
        return Subtree(self, self.steps[step], chosen_by, self.limits[step], threshold)

    def predict(self, X: Any, *, threads: int | None = None, strict: bool = False, **selector: Any) -> np.ndarray:
        """Answer with the subtree that `selector` picks, which may hold a `threshold` too."""
        subtree = self.subtree(**selector)
        decided = subtree.decide(subtree.values(self._encoder.encode(X, strict, threads), threads))
        return self._labels.take(decided) if self.classes else decided

    def predict_proba(self, X: Any, *, threads: int | None = None, strict: bool = False, **selector: Any) -> np.ndarray:
        if self.classes is None:
            raise InputError("A regression has no class probabilities.")
        if selector.get("threshold") is not None:
            raise InputError("threshold changes no probability. Give it to `predict`.", setting="threshold")
        return self.subtree(**selector).values(self._encoder.encode(X, strict, threads), threads)

    def drift(self, X: Any, *, threads: int | None = None, **selector: Any) -> Drift:
        """Compare a table with the training rows: by feature, and by the leaves and predictions of a subtree."""
        matrix, warnings = self._encoder.encode_with_warnings(X, threads)
        return self.subtree(**selector).drift(matrix, unseen_levels(warnings), threads)

    def encode(self, X: Any, strict: bool = False) -> np.ndarray:
        """Return a table as the matrix that a subtree's methods take."""
        return np.ascontiguousarray(self._encoder.encode(X, strict, threads=1))

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.features, self.knows_empty_rows)

    @cached_property
    def _labels(self) -> np.ndarray:
        return np.array(self.classes)

    def member_steps(self, tree: int) -> Steps:
        """Return one tree's own full sequence, with no scores."""
        self.trees.check_member(tree)
        alone = Trees(join([self.trees.as_observed()[tree]]), self.features)
        alphas = own_alphas(alone[0])
        return Steps.measured(alone, alphas, alone.limits_at(alphas), self.loss)

    def to_bytes(self) -> bytes:
        return artifact.write(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        return artifact.read_whole(data, cls)

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(self.to_bytes())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Model":
        return cls.from_bytes(Path(path).read_bytes())

    @classmethod
    def on_demand(cls, read: ReadStart, on_load: Callable[[], None] = lambda: None) -> "Model":
        """Open an artifact whose forest is read and checked only as far as it is used.

        `read(n)` gives the first n bytes or more, and `on_load` is called whenever `nbytes` has grown.
        """
        return artifact.read_on_demand(read, cls, on_load)

    @property
    def n_trees(self) -> int:
        return len(self.trees)

    @property
    def nbytes(self) -> int:
        columns = (*self.steps.columns.values(), *self.steps.metrics.values(), self.limits)
        return self.trees.nbytes + sum(column.nbytes for column in columns)

    @cached_property
    def fingerprint(self) -> str:
        """The same for models that have learnt the same, whatever their format, notes or last digits."""
        return fingerprint(self)

    def __reduce__(self) -> tuple[Any, ...]:
        """Let `copy` and process pools carry a model as its artifact."""
        return Model.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"<Model: {self.settings.algorithm} {self.settings.task}, {len(self.features)} features, {self.steps}>"

    def _repr_html_(self) -> str:
        return notebook.model_of(self.subtree())._repr_html_()


@dataclass(frozen=True, eq=False)
class Subtree(Predictor):
    """It shares the model's tables, so making one costs nothing. Its methods take the matrix of `Model.encode`."""

    model: Model

    def nodes(self, tree: int = 0, root: int = 0, max_depth: int | None = None) -> list[Node]:
        """List one tree's nodes from `root` down, depth first, to `max_depth` levels below it."""
        return list_nodes(self, tree, root, max_depth)

    def draw(self, tree: int = 0, max_nodes: int = NOTEBOOK_NODES) -> Html:
        """Draw one tree for a notebook. Of a large tree, that is the nodes with the most rows."""
        return in_parts(drawing_of(self, tree, heaviest_nodes(self, tree, max_nodes)), NOTEBOOK_CELL)

    def _repr_html_(self) -> str:
        return self.draw()._repr_html_()

    def importances(self) -> dict[str, float]:
        """Return each feature's share of the impurity that the subtree's splits remove."""
        return importance_shares(self.model, self.limits)[0]

    def surrogate_use(self) -> dict[str, float | None]:
        """Return the share of that impurity for which each feature routed the training rows in another's place.

        It is None for a feature that is a surrogate in a model of artifact format 1, which did not record its use.
        """
        return importance_shares(self.model, self.limits)[1]

    def contributions(
        self, matrix: np.ndarray, *, method: str = "path", class_: Label | None = None, threads: int | None = 1
    ) -> Contributions:
        """Return what each feature adds to each row's number, or to its probability of `class_` or of its answer."""
        return contributions(self, matrix, method, class_, thread_count(threads))

    def explain(self, matrix: np.ndarray, tree: int | None = None, **options: Any) -> list[Explanation]:
        """Say why each row gets its answer, with the options of `contributions`. A forest's path is that of `tree`."""
        return explain(self, matrix, tree, self.contributions(matrix, **options))

    def evaluate(
        self,
        matrix: np.ndarray,
        y: Any,
        weight: Any = None,
        threads: int | None = 1,
        *,
        by: Any = None,
        exposure: Any = None,
        every_step: bool = True,
    ) -> Evaluation:
        """Score every step on labelled rows, and this one in detail: in all, and for each value of the column `by`.

        Without `every_step`, `steps` has this one alone, which is quicker for a long sequence.
        """
        rows = Labelled.read(self.model, matrix, y, weight, exposure)
        return evaluate(self, matrix, rows, by, thread_count(threads), every_step)

    def compare(
        self,
        candidate: "Subtree",
        matrices: tuple[np.ndarray, np.ndarray],
        y: Any,
        weight: Any = None,
        threads: int | None = 1,
        *,
        exposure: Any = None,
    ) -> PairedScores:
        """Score this subtree and a candidate on the same labelled rows, as each one's own model encodes them."""
        return compare(self, candidate, matrices, y, weight, exposure, thread_count(threads))

    def drift(self, matrix: np.ndarray, unseen: Mapping[str, int] | None = None, threads: int | None = 1) -> Drift:
        """As `Model.drift`. A matrix holds unseen levels as missing values, so `unseen` counts them by feature."""
        meter = DriftMeter(self, self.model.profile)
        return meter.judge(meter.count(matrix, unseen or {}, thread_count(threads)))
