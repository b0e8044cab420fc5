"""Time a forest with its out-of-bag sequence, beside peers that compute one out-of-bag score."""

from math import ceil, sqrt

from benchmarks.contest import command_line, contest, one_fifth, print_head, print_ratios, print_row
from benchmarks.tables import SPEED_TABLES, load

EXACT_PEERS = ("sklearn_forest", "ranger", "ydf_forest")


def main() -> None:
    parser = command_line(__doc__, SPEED_TABLES)
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--defaults", action="store_true", help="run each at its own default settings")
    parser.add_argument("--exact", nargs="+", default=EXACT_PEERS, help="the exact peers to run")
    options = parser.parse_args()
    peers = [*options.exact, *([] if options.defaults else ["intelex_forest"])]
    print_head("Table", "cart-service", *peers, "Ratio to the fastest exact")
    exact, binned = [], []
    for name in options.tables:
        table = load(name, options.data).as_numbers()
        same = {"n_trees": options.trees, "max_features": ceil(sqrt(table.X.shape[1])), "min_samples_leaf": 1}
        with contest(table, one_fifth(table), options) as race:
            ours, *theirs = (
                race.run(c, repeats=3, **({} if options.defaults else same)) for c in ("cart_forest", *peers)
            )
        exact.append(min(result.seconds for result in theirs[: len(options.exact)]) / ours.seconds)
        binned.append(theirs[-1].seconds / ours.seconds)
        print_row(name, ours, *theirs, exact[-1])
    print_ratios("Against the fastest exact forest", exact)
    if not options.defaults:
        print_ratios("Against scikit-learn-intelex", binned)


if __name__ == "__main__":
    main()
