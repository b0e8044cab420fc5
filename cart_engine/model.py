"""A trained model: its trees, its pruning sequence, and what it knows of its inputs."""

from dataclasses import dataclass, fields
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import safetensors.numpy

from cart_engine import artifact
from cart_engine.classes import cost_matrix
from cart_engine.columns import Feature, Label
from cart_engine.encoding import encode
from cart_engine.errors import InputError
from cart_engine.fingerprint import fingerprint
from cart_engine.joining import join
from cart_engine.settings import Settings
from cart_engine.steps import Steps, own_alphas
from cart_engine.subtree import Subtree
from cart_engine.trees import Trees


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    settings: Settings
    features: tuple[Feature, ...]
    classes: tuple[Label, ...] | None
    trees: Trees
    steps: Steps
    notes: tuple[str, ...] = ()
    knows_empty_rows: bool = False  # training had rows with no value for any feature

    def subtree(self, **selector: Any) -> Subtree:
        """Pick a subtree by `step`, `alpha`, `cp`, `max_leaves` or `rule`; with none, the model's default."""
        step, chosen_by = self.steps.select(self.settings.rule or "unpruned", selector)
        return Subtree(self, self.steps[step], chosen_by, self._limits[step])

    def predict(self, X: Any, *, threads: int | None = None, strict: bool = False, **selector: Any) -> np.ndarray:
        subtree = self.subtree(**selector)
        answers = subtree.decide(subtree.values(self.encode(X, strict), threads))
        return answers if self.classes is None else self._labels[answers]

    def predict_proba(self, X: Any, *, threads: int | None = None, strict: bool = False, **selector: Any) -> np.ndarray:
        if self.classes is None:
            raise InputError("A regression has no class probabilities.")
        return self.subtree(**selector).values(self.encode(X, strict), threads)

    def encode(self, X: Any, strict: bool = False) -> np.ndarray:
        """Return a table as the matrix that a subtree's methods take."""
        return encode(X, self.features, strict, self.knows_empty_rows)

    def member_steps(self, tree: int) -> Steps:
        """Return one tree's own full sequence, with no scores."""
        self.trees.check_member(tree)
        alone = Trees(join([self.trees[tree]]), self.features)
        alphas = own_alphas(alone[0])
        return Steps.measured(alone, alphas, alone.limits_at(alphas), str(self.settings.prune_by), self.costs)

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save(**self._contents())

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        return cls(*artifact.read_bytes(data))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the bytes of `to_bytes` to a file, without holding them in memory."""
        safetensors.numpy.save_file(filename=path, **self._contents())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Model":
        return cls(*artifact.read_file(path))

    def _contents(self) -> dict[str, Any]:
        return artifact.contents(*(getattr(self, field.name) for field in fields(self)))

    @property
    def n_trees(self) -> int:
        return len(self.trees)

    @property
    def nbytes(self) -> int:
        columns = (*self.steps.columns.values(), *self.steps.metrics.values(), self._limits)
        return self.trees.nbytes + sum(column.nbytes for column in columns)

    @cached_property
    def fingerprint(self) -> str:
        """The same for models that have learnt the same, whatever their format, notes or last digits."""
        return fingerprint(self.features, self.classes, self.costs, self.trees.forest, self.steps)

    @cached_property
    def costs(self) -> np.ndarray:
        """`costs[predicted, true]`; empty where every mistake costs 1."""
        return cost_matrix(self.settings, self.classes)

    @cached_property
    def _limits(self) -> np.ndarray:
        return self.trees.limits_at(self.steps.columns["alpha_min"])

    @cached_property
    def _labels(self) -> np.ndarray:
        return np.array(self.classes)

    def __reduce__(self) -> tuple[Any, ...]:
        """Let `copy` and process pools carry a model as its artifact."""
        return Model.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"<Model: {self.settings.algorithm} {self.settings.task}, {len(self.features)} features, {self.steps}>"
