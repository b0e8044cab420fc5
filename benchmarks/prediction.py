"""Time batch prediction through each public Python call, on unpruned models grown with the same settings.

The peers read only float32, so that is what all are given, with levels numbered and missing values filled. A table that
has either is also timed as cart-service would model it, with its categories and surrogates, against those same peers.
The rows come in random order: a processor learns a short run of rows that repeats, and no real batch does that.
"""

from functools import partial
from math import ceil, sqrt

from benchmarks.contest import command_line, contest, one_fifth, print_head, print_ratios, print_row
from benchmarks.tables import SPEED_TABLES, load

PEERS = ("sklearn", "onnx", "ydf", "tl2cgen")


def main() -> None:
    parser = command_line(__doc__, SPEED_TABLES)
    parser.add_argument("--kinds", nargs="+", default=("tree", "forest"))
    parser.add_argument("--trees", type=int, default=20)
    parser.add_argument("--rows", type=int, default=100_000, help="in the batch: drawn from the held-out rows")
    parser.add_argument("--compiled", type=int, default=5000, help="the most leaves for tl2cgen, which compiles slowly")
    options = parser.parse_args()
    for kind in options.kinds:
        print_head(f"A {kind}, ms", "cart-service", *PEERS, "Ratio", "On float64", "With categories", "Its ratio")
        ratios, with_categories = [], []
        for name in options.tables:
            table = load(name, options.data)
            settings = {"min_samples_leaf": 3, "cv_folds": 0, "batch": options.rows, "repeats": 15}
            if kind == "forest":
                settings |= {"n_trees": options.trees, "max_features": ceil(sqrt(table.X.shape[1]))}
            with contest(table.as_numbers(), one_fifth(table), options) as race:
                run = partial(race.run, **settings)
                ours, on_float64 = (run(f"cart_{kind}", batch_type=type_) for type_ in ("float32", "float64"))
                compiles = ours.facts[0]["leaves"] <= options.compiled
                theirs = [run(f"{peer}_{kind}") if compiles or peer != "tl2cgen" else None for peer in PEERS]
            fastest, as_it_is = min(result.seconds for result in theirs if result), None
            ratios.append(fastest / ours.seconds)
            if table.X.select_dtypes(exclude="number").shape[1]:
                with contest(table, one_fifth(table), options) as race:
                    as_it_is = race.run(f"cart_{kind}", batch_type="float32", **settings)
                with_categories.append(fastest / as_it_is.seconds)
            times = [1000 * result.seconds if result else "" for result in (ours, *theirs, on_float64, as_it_is)]
            print_row(name, *times[:-2], ratios[-1], *times[-2:], with_categories[-1] if as_it_is else "")
        print_ratios(f"Against the fastest predictor of a {kind}", ratios)
        if with_categories:
            print_ratios("With categories", with_categories)


if __name__ == "__main__":
    main()
