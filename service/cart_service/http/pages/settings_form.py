"""The fields of the training form, which follow from the settings' declarations."""

from itertools import chain

from cart_engine.settings.declaration import ALGORITHMS
from cart_service.contract.settings import READING, ROLE_COLUMNS, TRAINING

DECLARED = TRAINING | READING
BY_COLUMN = ("types", "ignore", "monotone", "order")  # these have a field for each column, and none of their own
BY_CLASS = ("positive", "priors", "costs")


def _in_group(group: str) -> tuple[str, ...]:
    return tuple(name for name, each in DECLARED.items() if each.group == group and name not in BY_COLUMN + BY_CLASS)


MAIN = _in_group("main")
GROUPS = {
    "Growing": _in_group("growing"),
    "Weights": _in_group("weights"),
    "Pruning and scoring": _in_group("scoring"),
    "Reading the file": _in_group("reading"),
}
NAMES = (*MAIN, *BY_CLASS, *chain.from_iterable(GROUPS.values()))
PREVIEWED = (*ROLE_COLUMNS, *READING, "features", "algorithm", "task", "criterion")  # they change how a table is read

LEAVE_OUT = "ignore"
MOST_CLASSES, MOST_LEVELS = 12, 60  # of a matrix of costs, and of a list to put in order
EXAMPLES = {
    "costs": '{"bad": {"good": 5}}',
    "structure": "production",
    "missing": "unknown, -999",
    "features": "age, income",
}
HINTS = {
    "target": "The column to predict.",
    "costs": "For so many classes, as JSON: by true class, then predicted class.",
    "features": "If given, no other column is used, whatever its type. By default, all that have no other role.",
    "validation_dataset": "A stored table that scores the steps.",
}


def algorithms_without(name: str) -> list[str]:
    return [algorithm for algorithm in ALGORITHMS if not DECLARED[name].applies_to(algorithm)]
