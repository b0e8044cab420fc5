"""All that training yields. `Model` adds the ways to use it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cart_engine.data.columns import Feature, Label
from cart_engine.data.profile import Profile
from cart_engine.losses import Loss, loss_for
from cart_engine.losses.classification import rarer_of_two
from cart_engine.settings import Settings
from cart_engine.trees.ensemble import Trees
from cart_engine.trees.steps import Steps


@dataclass(frozen=True, eq=False, repr=False)
class Fitted:
    settings: Settings
    features: tuple[Feature, ...]
    classes: tuple[Label, ...] | None
    trees: Trees
    steps: Steps
    notes: tuple[str, ...] = ()
    knows_empty_rows: bool = False  # training had rows with no value for any feature
    profile: Profile | None = None  # None in a model of artifact format 1

    @cached_property
    def loss(self) -> Loss:
        return loss_for(self.settings, self.classes)

    @cached_property
    def features_by_name(self) -> dict[str, Feature]:
        return {feature.name: feature for feature in self.features}

    @cached_property
    def limits(self) -> np.ndarray:
        return self.trees.limits_at(self.steps.columns["alpha_min"])

    @cached_property
    def positive(self) -> int | None:
        """The index of the positive class, in a model of two classes."""
        if len(self.classes or ()) != 2:
            return None
        return rarer_of_two(self.trees[0].values[0]) if self.loss.positive is None else self.loss.positive
