"""Time a tree with its full sequence and 10-fold cross-validation, beside rpart with cp=0."""

from benchmarks.contest import command_line, contest, one_fifth, print_head, print_ratios, print_row
from benchmarks.tables import SPEED_TABLES, load


def main() -> None:
    parser = command_line(__doc__, SPEED_TABLES)
    parser.add_argument("--surrogates", type=int, nargs="+", default=(5, 0))
    options = parser.parse_args()
    for surrogates in options.surrogates:
        print_head(f"{surrogates} surrogates", "cart-service", "rpart", "Ratio")
        ratios = []
        for name in options.tables:
            table = load(name, options.data)
            with contest(table, one_fifth(table), options) as race:
                # rpart cannot grow deeper than 30.
                settings = {"min_samples_leaf": 3, "max_depth": 30, "max_surrogates": surrogates}
                ours, theirs = (race.run(contender, repeats=5, **settings) for contender in ("cart_tree", "rpart"))
            ratios.append(theirs.seconds / ours.seconds)
            print_row(name, ours, theirs, ratios[-1])
        print_ratios(f"Against rpart, with {surrogates} surrogates", ratios)


if __name__ == "__main__":
    main()
