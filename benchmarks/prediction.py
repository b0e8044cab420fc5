"""Time batch prediction through each public Python call, on unpruned models grown with the same settings.

The peers read only float32, so that is what all are given.
"""

from functools import partial
from math import ceil, sqrt

from benchmarks.contest import command_line, contest, one_fifth, print_head, print_ratios, print_row
from benchmarks.tables import SPEED_TABLES, load

PEERS = ("sklearn", "onnx", "ydf")


def main() -> None:
    parser = command_line(__doc__, SPEED_TABLES)
    parser.add_argument("--trees", type=int, default=20)
    parser.add_argument("--rows", type=int, default=100_000, help="in the batch: held-out rows, repeated as needed")
    options = parser.parse_args()
    for kind in ("tree", "forest"):
        print_head(f"A {kind}", "cart-service", *PEERS, "Ratio to the fastest", "cart-service on float64")
        ratios = []
        for name in options.tables:
            table = load(name, options.data).as_numbers()
            settings = {"min_samples_leaf": 3, "cv_folds": 0, "batch": options.rows}
            if kind == "forest":
                settings |= {"n_trees": options.trees, "max_features": ceil(sqrt(table.X.shape[1]))}
            with contest(table, one_fifth(table), options) as race:
                run = partial(race.run, repeats=15, **settings)
                ours, on_float64 = (run(f"cart_{kind}", batch_type=type_) for type_ in ("float32", "float64"))
                theirs = [run(f"{library}_{kind}") for library in PEERS]
            ratios.append(min(result.seconds for result in theirs) / ours.seconds)
            print_row(name, ours, *theirs, ratios[-1], on_float64)
        print_ratios(f"Against the fastest predictor of a {kind}", ratios)


if __name__ == "__main__":
    main()
