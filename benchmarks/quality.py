"""Compare held-out Brier score or MSE at default settings, over repeated outer folds."""

from statistics import geometric_mean, mean

import numpy as np

from benchmarks.contest import command_line, contest, print_head, print_row
from benchmarks.tables import TARGETS, Table, load

RIVALS = {"cart_tree": ("rpart", "sklearn_pruned_tree"), "cart_forest": ("sklearn_forest", "ranger")}


def outer_folds(table: Table, repeats: int, folds: int) -> np.ndarray:
    """Return which rows each split holds out, stratified by the target."""
    rng, splits = np.random.default_rng(1), []
    for _ in range(repeats):
        place = np.argsort(np.lexsort((rng.random(len(table.y)), table.y)))
        splits += [place % folds == fold for fold in range(folds)]
    return np.array(splits)


def main() -> None:
    parser = command_line(__doc__, [name for name in TARGETS if name != "flights"])
    parser.add_argument("--rows", type=int, default=6000, help="a larger table is sampled down to this")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--folds", type=int, default=3)
    options = parser.parse_args()
    names = [name for ours, theirs in RIVALS.items() for name in (ours, *theirs)]
    print_head("Table", *names, "Leaves of the 1-SE forest", "Its loss")
    rows = []
    for name in options.tables:
        table = load(name, options.data).sample(options.rows)
        with contest(table, outer_folds(table, options.repeats, options.folds), options) as race:
            results = {contender: race.run(contender) for contender in names}
            small = race.run("cart_forest", rule="cv_1se")
        size, cost = mean(facts["leaves_kept"] for facts in small.facts), small.loss / results["cart_forest"].loss
        rows.append({contender: result.loss for contender, result in results.items()} | {"size": size, "cost": cost})
        print_row(name, *(f"{result.loss:.4g}" for result in results.values()), f"{size:.1%}", f"{cost - 1:+.1%}")
    print()
    for ours, rivals in RIVALS.items():
        for rival in rivals:
            ratios = [row[ours] / row[rival] for row in rows]
            wins = sum(ratio <= 1 for ratio in ratios)
            print(f"{ours} / {rival}: {geometric_mean(ratios):.3f} of the loss; no worse on {wins} of {len(rows)}")
    size, cost = (geometric_mean(row[name] for row in rows) for name in ("size", "cost"))
    print(f"The 1-SE forest has {size:.1%} of the unpruned forest's leaves, at {cost:.3f} of the default's loss")


if __name__ == "__main__":
    main()
