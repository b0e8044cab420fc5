"""Looking into a version: its pruning sequence and its features' importances."""

from dataclasses import dataclass

from cart_engine import Step
from cart_engine.errors import misfit
from cart_service.prediction.rows import reading_stored_rows
from cart_service.registry import models, purging, versions
from cart_service.runtime.choosing import Served, choose
from cart_service.runtime.process import Runtime
from cart_service.training import preparing

STEPS_PAGE = 1000


@dataclass(frozen=True)
class Sequence:
    """A pruning sequence, from the largest subtree to the root. A step holds for alpha_min <= alpha < alpha_max.

    With `cv_repeats`, `repeat_leaves` has the size that each repeat would have chosen by itself.
    """

    model: str
    version: int
    total: int
    cv_min: int | None
    cv_1se: int | None
    cv_paired: int | None
    repeat_leaves: list[int]
    prune_by: str
    cv_metric: str | None
    steps: list[Step]


def sequence(
    runtime: Runtime, model: str, ref: str, tree: int | None = None, limit: int = STEPS_PAGE, offset: int = 0
) -> Sequence:
    """Return a page of the version's steps, or of one forest member's own."""
    if tree is None and models.resolve(runtime.db, model, ref).purged:
        version = versions.find(runtime.db, model, ref)
        steps = purging.steps_of(runtime.db, version)
    else:
        loaded = choose(runtime, model, ref, {}).loaded
        version, steps = loaded.version, loaded.model.steps if tree is None else loaded.model.member_steps(tree)
    marked = steps.cv_min, steps.cv_1se, steps.cv_paired, steps.repeat_leaves
    scoring = version.settings["prune_by"], version.settings.get("cv_metric")
    return Sequence(version.model, version.version, len(steps), *marked, *scoring, steps[offset : offset + limit])


def importances(
    runtime: Runtime, served: Served, method: str = "impurity", may_read_rows: bool = False
) -> dict[str, float]:
    """Return each feature's importance to the subtree, the greatest first."""
    version = served.loaded.version
    if method == "impurity":
        found = served.subtree.importances()
    elif version.algorithm != "forest":
        raise misfit("method", "method=permutation needs a forest, whose out-of-bag rows it shuffles.")
    else:
        with reading_stored_rows(runtime, may_read_rows):
            found = preparing.prepare_again(runtime, version).training.permutation_importances(served.subtree)
    return dict(sorted(found.items(), key=lambda item: -item[1]))
