"""Compare held-out Brier score or MSE at default settings, over repeated outer folds."""

from statistics import geometric_mean

from benchmarks.collection import HALVES, SOURCES
from benchmarks.contest import command_line, contest, outer_folds, print_head, print_row
from benchmarks.tables import load_source

RIVALS = {
    "cart_tree": ("rpart", "sklearn_pruned_tree"),
    "cart_shrunk_tree": ("rpart", "sklearn_pruned_tree", "imodels_tree"),
    "cart_forest": ("sklearn_forest", "ranger"),
}


def main() -> None:
    parser = command_line(__doc__, [source.name for source in HALVES["reported"]])
    parser.add_argument("--rows", type=int, default=5000, help="a larger table is sampled down to this")
    parser.add_argument("--repeats", type=int, default=2)
    everyone = list(dict.fromkeys(name for ours, theirs in RIVALS.items() for name in (ours, *theirs)))
    parser.add_argument("--contenders", nargs="+", default=everyone, choices=everyone)
    options = parser.parse_args()
    names = options.contenders
    print_head("Table", *names)
    losses = {}
    for name in options.tables:
        table = load_source(SOURCES[name], options.data).sample(options.rows)
        with contest(table, outer_folds(table, options.repeats), options) as race:
            losses[name] = {contender: race.run(contender).loss for contender in names}
        print_row(name, *(f"{loss:.4g}" for loss in losses[name].values()))
    print()
    for ours, rivals in RIVALS.items():
        for rival in (rival for rival in rivals if ours in names and rival in names):
            ratios = {name: row[ours] / row[rival] for name, row in losses.items()}
            wins, worst = sum(ratio <= 1 for ratio in ratios.values()), max(ratios, key=ratios.get)
            print(
                f"{ours} / {rival}: {geometric_mean(ratios.values()):.3f} of the loss; "
                f"no worse on {wins} of {len(ratios)}; at worst {ratios[worst]:.2f}, on {worst}"
            )


if __name__ == "__main__":
    main()
