"""Remove values by chance, and by risk, and compare the default rule for missing values with two pure ones.

"Either side" is scikit-learn's way: the rows that lack a column always go to one side as a block, or are split off.
The engine does just that when each number comes twice, with the lowest and the highest value where it is missing, and
each category has one more level. That keeps all else equal, which a comparison with scikit-learn itself would not.
"""

from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd

import cart_engine
from benchmarks.collection import HALVES, KINDS, SOURCES
from benchmarks.contest import command_line, outer_folds, print_head, print_row
from benchmarks.tables import Table, load_source


def with_values_removed(table: Table, by_risk: bool) -> pd.DataFrame:
    """By chance, a fifth of all cells. By risk, in every third column: 40% for the riskier rows, and else 10%."""
    rng = np.random.default_rng(0)
    if not by_risk:
        return table.X.mask(rng.random(table.X.shape) < 0.2)
    risky = table.y > np.median(table.y) if table.task == "regression" else table.y == np.bincount(table.y).argmin()
    chances = np.outer(np.where(risky, 0.4, 0.1), np.arange(table.X.shape[1]) % 3 == 0)
    return table.X.mask(rng.random(table.X.shape) < chances)


def for_either_side(X: pd.DataFrame) -> pd.DataFrame:
    columns = {}
    for name, column in X.items():
        if column.dtype.kind not in "if":
            columns[name] = column.astype(object).fillna("(missing)").astype(str)
            continue
        columns[name] = column.fillna(column.min() - 1)
        if column.isna().any():
            columns[f"{name} high"] = column.fillna(column.max() + 1)
    return pd.DataFrame(columns)


def held_out_loss(table: Table, X: pd.DataFrame, repeats: int, **settings: Any) -> float:
    losses = []
    for held in outer_folds(table, repeats):
        model = cart_engine.Training(X[~held], table.y[~held], task=table.task, features=list(X), **settings).run()
        losses.append(table.loss(held, model.subtree().values(model.encode(X[held]))))
    return float(np.mean(losses))


def main() -> None:
    whole = [source for kind in ("a rare class", "several classes", "plain") for source in KINDS[kind]]
    parser = command_line(__doc__, [source.name for source in whole if source in HALVES["reported"]])
    parser.add_argument("--rows", type=int, default=5000, help="a larger table is sampled down to this")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    tables = [load_source(SOURCES[name], options.data).sample(options.rows) for name in options.tables]
    print_head("Model", "Removed", "Default / surrogates", "Default / either side", "Default / the better", "At worst")
    for algorithm in ("cart", "forest"):
        for by_risk in (False, True):
            ratios = []
            for table in tables:
                X, settings = with_values_removed(table, by_risk), {"repeats": options.repeats, "algorithm": algorithm}
                default = held_out_loss(table, X, **settings)
                surrogates = held_out_loss(table, X, missing_rule="surrogates", **settings)
                either_side = held_out_loss(table, for_either_side(X), **settings)
                ratios.append((default / surrogates, default / either_side, default / min(surrogates, either_side)))
            figures = [*map(geometric_mean, zip(*ratios, strict=True)), max(ratio[2] for ratio in ratios)]
            print_row(algorithm, "by risk" if by_risk else "by chance", *(f"{figure:.3f}" for figure in figures))


if __name__ == "__main__":
    main()
