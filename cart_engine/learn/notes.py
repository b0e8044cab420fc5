"""What a user should be told about a trained model."""

from cart_engine.settings import Settings
from cart_engine.steps import Steps


def root_only_note(steps: Steps, settings: Settings, n_rows: int, target_varies: bool) -> list[str]:
    """Say why the default subtree makes no split, if it does not, and what to try."""
    if steps[steps.select(str(settings.rule), {})[0]].depth > 0:
        return []
    by_errors = settings.prune_by == "error" or settings.cv_metric in ("error", "cost")
    if not target_varies:
        why = "every row has the same target. Check the target column."
    elif len(steps) == 1 and settings.prune_by == "error":
        why = "no split changes a predicted class. Try prune_by=impurity, or priors or costs that favour a rare class."
    elif len(steps) == 1:
        limits = ("min_samples_leaf", "min_samples_split", "min_impurity_decrease", "confidence")
        given = ", ".join(f"{name}={value}" for name in limits if (value := getattr(settings, name)))
        why = f"no split of the {n_rows} rows lowers the risk under {given}. Loosen these, or add rows or features."
    elif settings.rule == "cv_1se" and steps.cv_min != len(steps) - 1:
        why = "its held-out score is within one standard error of the best. Try rule=cv_min, or add rows."
    elif by_errors:
        why = "no split lowers the held-out errors. Try prune_by=impurity with cv_metric=brier, or priors or costs."
    else:
        why = "no split scored better on held-out rows. Add rows or features, try a forest, or choose an earlier step."
    return [f"The default subtree is only the root, so all rows get one answer: {why}"]
