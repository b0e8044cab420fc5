"""Time SHAP values for a tree and for a deep forest. The peers explain the very same trees, for one class.

Neither peer uses threads, so the ratio is taken on one core. Their time to read the trees is left out.
"""

import json
import subprocess
import warnings
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat

import numpy as np

from benchmarks.contest import CONTENDERS, command_line, print_head, print_ratios, print_row
from benchmarks.tables import load
from cart_engine import Subtree, TrainingNote, fit

PEERS = "shap", "woodelf"
BATCHES = 100, 10_000


def plain_trees(subtree: Subtree, channel: int) -> list[dict[str, np.ndarray]]:
    """Return a subtree of numeric splits as the shap package takes it. That package adds its trees up."""
    model, trees = subtree.model, []
    places = {feature.name: place for place, feature in enumerate(model.features)}
    for index in range(model.n_trees):
        nodes = sorted(subtree.nodes(index), key=lambda node: node.id)
        left, right = np.array([node.children or (-1, -1) for node in nodes]).T
        values = np.array([node.probabilities or [node.prediction] for node in nodes])
        trees.append(
            {
                "children_left": left,
                "children_right": right,
                "children_default": left,
                "features": np.array([places[node.split.feature] if node.split else -1 for node in nodes]),
                "thresholds": np.array([node.split.threshold if node.split else 0.0 for node in nodes]),
                "values": values[:, [channel]] / model.n_trees,
                "node_sample_weight": np.array([node.share for node in nodes]),
            }
        )
    return trees


def run_peer(python: str, peer: str, subtree: Subtree, rows: np.ndarray) -> tuple[float, np.ndarray]:
    with TemporaryDirectory() as name:
        trees = [{key: table.tolist() for key, table in tree.items()} for tree in plain_trees(subtree, 0)]
        Path(name, "trees.json").write_text(json.dumps(trees))
        np.save(Path(name, "rows.npy"), rows)
        seconds = subprocess.check_output([python, CONTENDERS / "explainers.py", peer, name])
        return float(seconds), np.load(Path(name, "values.npy"))


def run_ours(subtree: Subtree, rows: np.ndarray, threads: int) -> tuple[float, np.ndarray]:
    def explain() -> np.ndarray:
        first_class = subtree.model.classes[0] if subtree.model.classes else None
        return subtree.contributions(rows, method="shap", class_=first_class, threads=threads).by_feature

    values = explain()
    return median(repeat(explain, number=1, repeat=5)), values


def main() -> None:
    parser = command_line(__doc__, ("spam", "diamonds"))
    parser.add_argument("--trees", type=int, default=3)
    parser.add_argument("--rows", type=int, default=2000, help="that the forest learns from, unpruned")
    options = parser.parse_args()
    warnings.simplefilter("ignore", TrainingNote)
    ratios, ours = [], ("cart-service", f"On {options.threads} threads")
    print_head("Table", "Model", "Leaves", "Depth", "Rows", *ours, *PEERS, "Ratio to the faster", "Largest difference")
    for name in options.tables:
        table = load(name, options.data).as_numbers()
        X, few = table.X.to_numpy(), table.sample(options.rows)
        tree = fit(X, table.y, task=table.task).subtree(max_leaves=250)
        forest = fit(few.X.to_numpy(), few.y, task=table.task, algorithm="forest", n_trees=options.trees)
        for kind, subtree in (("tree", tree), ("forest", forest.subtree(rule="unpruned"))):
            for n_rows in BATCHES:
                rows = X[np.random.default_rng(0).integers(len(X), size=n_rows)]
                (alone, values), (on_all, _) = (run_ours(subtree, rows, n) for n in (1, options.threads))
                seconds, theirs = zip(*(run_peer(options.peers, peer, subtree, rows) for peer in PEERS), strict=True)
                ratios.append(min(seconds) / alone)
                differences = " and ".join(f"{np.abs(its - values).max() / np.abs(values).max():.0e}" for its in theirs)
                size = subtree.step.leaves, subtree.step.depth, n_rows
                print_row(name, kind, *size, alone, on_all, *seconds, ratios[-1], differences)
    print_ratios("Against the faster explainer, on one core", ratios)


if __name__ == "__main__":
    main()
