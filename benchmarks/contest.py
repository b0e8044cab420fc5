"""Run each contender in a process of its own, on files that all of them share, and print what they did."""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.tables import Table

CONTENDERS = Path(__file__).parent / "contenders"
NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1", "MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "1"}


@dataclass(frozen=True)
class Result:
    seconds: float  # the median
    loss: float  # the mean over the splits
    megabytes: float  # the process's peak, data and libraries included
    facts: list[dict[str, float]]  # whatever else each split reported

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.megabytes:.0f} MB, loss {self.loss:.4g}"


def command_line(description: str | None, tables: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public tables")
    parser.add_argument("--tables", nargs="+", default=tables)
    parser.add_argument("--peers", default=".venv-peers/bin/python", help="the Python that has the peers")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--patience", type=float, default=4, help="seconds after which a timing stops repeating")
    return parser


@dataclass(frozen=True)
class Contest:
    table: Table
    held_out: np.ndarray  # (splits, rows)
    folder: Path
    options: argparse.Namespace

    def run(self, contender: str, repeats: int = 1, **settings: Any) -> Result:
        """Run one function of `contenders/`, such as `cart_tree`, on every split."""
        given = {"task": self.table.task, "threads": self.options.threads, "patience": self.options.patience}
        arguments = [f"{name}={value}" for name, value in {**given, "repeats": repeats, **settings}.items()]
        if contender in ("rpart", "ranger"):
            program = ["Rscript", str(CONTENDERS / "peers.R")]
        else:
            program = [
                sys.executable if contender.startswith("cart") else self.options.peers,
                str(CONTENDERS / "run.py"),
            ]
        command = [*program, contender, str(self.folder), *arguments]
        process = subprocess.run(command, stdout=subprocess.PIPE, env=os.environ | NO_TELEMETRY, text=True, check=True)
        reports = [json.loads(line) for line in process.stdout.splitlines() if line.startswith("{")]
        losses = [
            self.table.loss(rows, np.fromfile(self.folder / f"answers{split}").reshape(rows.sum(), -1))
            for split, rows in enumerate(self.held_out)
        ]
        seconds = median(time for report in reports for time in report["seconds"])
        return Result(seconds, float(np.mean(losses)), reports[-1]["peak_kb"] / 1024, reports)


@contextmanager
def contest(table: Table, held_out: np.ndarray, options: argparse.Namespace) -> Iterator[Contest]:
    with TemporaryDirectory() as name:
        table.X.assign(y=table.y).to_csv(Path(name) / "table.csv", index=False)
        pd.DataFrame(held_out.T.astype(int)).to_csv(Path(name) / "splits.csv", index=False)
        yield Contest(table, held_out, Path(name), options)


def one_fifth(table: Table) -> np.ndarray:
    return np.random.default_rng(0).permutation(len(table.y))[None] % 5 == 0


def outer_folds(table: Table, repeats: int, folds: int = 3) -> np.ndarray:
    """Return which rows each split holds out, stratified by the target."""
    rng, splits = np.random.default_rng(1), []
    for _ in range(repeats):
        place = np.argsort(np.lexsort((rng.random(len(table.y)), table.y)))
        splits += [place % folds == fold for fold in range(folds)]
    return np.array(splits)


def print_head(*names: str) -> None:
    print()
    print_row(*names)
    print("|" + "---|" * len(names))


def print_row(*cells: Any) -> None:
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def print_ratios(what: str, ratios: Sequence[float]) -> None:
    print(f"\n{what}: {geometric_mean(ratios):.2f}x (geometric mean); least {min(ratios):.2f}x", flush=True)
