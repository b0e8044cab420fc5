"""All that training yields. `Model` adds the ways to use it."""

from dataclasses import dataclass
from functools import cached_property

from cart_engine.data.columns import Feature, Label
from cart_engine.losses import Loss, loss_for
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

    @cached_property
    def loss(self) -> Loss:
        return loss_for(self.settings, self.classes)
