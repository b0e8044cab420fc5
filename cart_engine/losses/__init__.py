"""What a model minimises. Each loss has a file of its own."""

from collections.abc import Sequence

from cart_engine.data.columns import Label
from cart_engine.losses.classification import Classification
from cart_engine.losses.loss import Loss
from cart_engine.losses.poisson import Poisson
from cart_engine.losses.regression import Regression
from cart_engine.settings import CLASSIFICATION, REGRESSION, Settings

_BY_TASK: dict[str | None, type[Loss]] = {CLASSIFICATION: Classification, REGRESSION: Regression}


def loss_for(settings: Settings, classes: Sequence[Label] | None) -> Loss:
    return (Poisson if settings.criterion == "poisson" else _BY_TASK[settings.task])(settings, tuple(classes or ()))
