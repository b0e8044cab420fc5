"""The pruning sequence and its scores as plain named arrays, and back."""

import numpy as np

from cart_engine.artifact.container import Container, require
from cart_engine.losses import Loss
from cart_engine.trees.ensemble import Trees
from cart_engine.trees.steps import Scores, Steps

_COLUMNS = {"alpha_min": "f8", "cp": "f8", "leaves": "i8", "depth": "i8", "risk": "f8", "cv_score": "f8", "cv_se": "f8"}


def pack_steps(steps: Steps) -> dict[str, np.ndarray]:
    arrays = {f"steps.{name}": steps.columns[name] for name in _COLUMNS}
    if steps.scores and steps.scores.paired_error is not None:
        arrays["steps.paired_se"] = steps.scores.paired_error
    if steps.scores and steps.scores.best_by_repeat:
        arrays["steps.best_by_repeat"] = np.array(steps.scores.best_by_repeat, np.int64)
    return arrays | {f"metrics.{name}": column for name, column in steps.metrics.items()}


def unpack_steps(file: Container) -> Steps:
    shape = (file.n_bytes("steps.alpha_min") // 8,)
    names = [name.removeprefix("metrics.") for name in file.names if name.startswith("metrics.")]
    metrics = {name: file.array(f"metrics.{name}", "f8", shape) for name in names}
    require(not any(np.isinf(scores).any() for scores in metrics.values()), "metrics")

    def column(name: str, dtype: str) -> np.ndarray:
        values, is_unscored = file.array(f"steps.{name}", dtype, shape), name.startswith("cv_") and not metrics
        require(is_unscored or ((values >= 0) & (values < np.inf)).all(), name)
        return values

    columns = {name: column(name, dtype) for name, dtype in _COLUMNS.items()}
    require(columns["alpha_min"][0] == 0 == columns["cp"][0], "order of steps")
    require((np.diff(columns["alpha_min"]) > 0).all(), "order of steps")
    paired = column("paired_se", "f8") if "steps.paired_se" in file.names else None
    chosen = file.array("steps.best_by_repeat", np.int64).tolist() if "steps.best_by_repeat" in file.names else []
    require(all(step in range(*shape) for step in chosen), "repeats")
    scores = Scores(columns["cv_score"], columns["cv_se"], metrics, paired, tuple(chosen))
    return Steps(columns, scores if metrics else None)


def check_steps(steps: Steps, loss: Loss, trees: Trees, stored_limits: np.ndarray | None) -> None:
    """Refuse steps that are not those of the trees. Kernels size their working space by a step's depth."""
    limits = trees.limits_at(alphas := steps.columns["alpha_min"])
    require(stored_limits is None or (limits == stored_limits).all(), "limits")
    with np.errstate(all="ignore"):  # the risks are measured too, and may be anything
        found = Steps.measured(trees, alphas, limits, loss)
    require(all((found.columns[name] == steps.columns[name]).all() for name in ("leaves", "depth")), "sizes of steps")
