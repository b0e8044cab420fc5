"""The settings that are not part of a model: those that pick its columns, and those that pick one of its subtrees."""

from numbers import Integral, Real

from cart_engine.settings.declaration import Setting, Values, one_of

RULES = one_of("cv_min", "cv_1se", "cv_paired", "unpruned")
_WHOLE = Values(("integer",), "a whole number", lambda value: isinstance(value, Integral) and type(value) is not bool)
_NUMBER = Values(("number",), "a number", lambda value: isinstance(value, Real) and type(value) is not bool)
_NAMES = Values(("names",))

SELECTORS = {
    "step": Setting("That step of the pruning sequence.", _WHOLE),
    "alpha": Setting("The step whose interval holds this alpha.", _NUMBER),
    "cp": Setting("The same, as a share of the root's risk.", _NUMBER),
    "max_leaves": Setting("The best CV score among steps with at most this many leaves.", _WHOLE),
    "rule": Setting(
        "The CV optimum, the smallest within one standard error (or one paired one) of it, or step 0.", RULES
    ),
}

COLUMN_CHOICES = {
    "features": Setting("The columns to use, in order; by default all that have no other role.", _NAMES),
    "ignore": Setting("Columns to leave out.", _NAMES, group="columns"),
    "types": Setting("`numeric`, `categorical` or `date`, by column.", Values(("by name",)), group="columns"),
}
