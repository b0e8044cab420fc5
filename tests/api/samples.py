"""Small tables whose answers can be worked out by hand."""

import numpy as np

from cart_service.demo import ROW as GENTOO

__all__ = ["EXACT", "GENTOO", "STAIRS", "noisy_table"]

# Grown to the last row and not scored.
EXACT = {"target": "y", "min_samples_leaf": 1, "cv_folds": 0}

# Four leaves, then two at alpha 0.5, then the root at alpha 25.
STAIRS = {**EXACT, "task": "regression", "columns": {"x": [1, 2, 3, 4], "y": [0, 2, 10, 12]}}


def noisy_table(n_rows, seed=0):
    """Two numbers and a category that together mostly decide `y`."""
    rng = np.random.default_rng(seed)
    x, z, group = rng.normal(size=n_rows), rng.normal(size=n_rows), rng.choice(["north", "south", "west"], n_rows)
    y = np.where(x + z * (group == "west") + rng.normal(size=n_rows) / 2 > 0, "good", "bad")
    return {"x": x.round(3).tolist(), "z": z.round(3).tolist(), "group": group.tolist(), "y": y.tolist()}
