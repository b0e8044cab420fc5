"""Time prediction along a model's sequence, and with another step for every call."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from timeit import repeat
from typing import Any

import numpy as np

import cart_engine
from benchmarks.contest import print_head, print_row
from benchmarks.tables import load

MODELS = (("diamonds", "cart"), ("adult_train", "cart"), ("adult_train", "forest"))
PLACES = (0, 0.25, 0.5, 0.9, 0.99, 1)  # in the sequence
N_CALLS = 2000


def milliseconds(work: Callable[[], Any]) -> float:
    return 1000 * median(repeat(work, number=1, repeat=9))


def one_row_calls(model: cart_engine.Model, matrix: np.ndarray, steps: list[int]) -> None:
    for row, step in enumerate(steps):
        model.subtree(step=step).values(matrix[row : row + 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    batches = (f"{place:.0%} along, ms" for place in PLACES)
    print_head("Model", "Steps", *batches, "One row at step 0, µs", "At random steps, µs")
    for name, algorithm in MODELS:
        table = load(name, options.data)
        model = cart_engine.fit(table.X, table.y, task=table.task, algorithm=algorithm)
        matrix, last = rng.choice(model.encode(table.X), 100_000), len(model.steps) - 1
        along = [milliseconds(partial(model.subtree(step=round(p * last)).values, matrix, None)) for p in PLACES]
        calls = [
            1000 * milliseconds(partial(one_row_calls, model, matrix, steps)) / N_CALLS
            for steps in ([0] * N_CALLS, rng.integers(last + 1, size=N_CALLS).tolist())
        ]
        print_row(f"{name}, {algorithm}", last + 1, *along, *calls)


if __name__ == "__main__":
    main()
