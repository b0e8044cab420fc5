"""The tables that benchmarks run on: public ones, from a folder, and two generated ones."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.collection import Source

TARGETS = {
    "adult_train": "income",
    "credit_data": "Status",
    "flights": "late",
    "glass": "Type",
    "kyphosis": "Kyphosis",
    "lending_club": "Class",
    "letter": "lettr",
    "soybean": "Class",
    "spam": "type",
    "ames": "Sale_Price",
    "concrete": "compressive_strength",
    "diamonds": "price",
    "servo": "Class",
}
REGRESSIONS = {"ames", "concrete", "diamonds", "servo", "friedman"}
SPEED_TABLES = ("spam", "adult_train", "letter", "diamonds", "flights", "waveform", "friedman")


@dataclass(frozen=True)
class Table:
    name: str
    X: pd.DataFrame
    y: np.ndarray  # numbers, or class indexes
    task: str

    def as_numbers(self) -> "Table":
        """Number the levels and fill the missing values, for peers that take neither."""
        X = self.X.apply(lambda column: column if column.dtype.kind in "if" else column.factorize(sort=True)[0])
        return Table(self.name, X.fillna(X.median()).astype(float), self.y, self.task)

    def sample(self, n_rows: int) -> "Table":
        rows = np.random.default_rng(0).permutation(len(self.y))[:n_rows]
        return Table(self.name, self.X.iloc[rows], self.y[rows], self.task)

    def loss(self, rows: np.ndarray, answers: np.ndarray) -> float:
        """Return the Brier score or the mean squared error of (rows, values) answers."""
        truth = self.y[rows, None] if self.task == "regression" else np.eye(self.y.max() + 1)[self.y[rows]]
        return float(((answers - truth) ** 2).sum(axis=1).mean())


def load(name: str, folder: Path, n_rows: int = 100_000) -> Table:
    """`n_rows` is the size of a generated table."""
    if name in TARGETS:
        X = pd.read_parquet(folder / "flights.parquet") if name == "flights" else pd.read_csv(folder / f"{name}.csv")
        y = X.pop(TARGETS[name]).to_numpy()
    else:
        matrix, y = {"waveform": _waveform, "friedman": _friedman}[name](np.random.default_rng(0), n_rows)
        X = pd.DataFrame(matrix)
    return _table(name, X, y, name in REGRESSIONS)


def load_source(source: Source, folder: Path) -> Table:
    X = pd.read_csv(folder / f"{source.name}.csv", low_memory=False)
    y = X.pop(source.target).to_numpy()
    return _table(source.name, X, y, source.task == "regression")


def _table(name: str, X: pd.DataFrame, y: np.ndarray, is_regression: bool) -> Table:
    X.columns = [f"x{i}" for i in range(X.shape[1])]
    if is_regression:
        return Table(name, X, y.astype(float), "regression")
    return Table(name, X, pd.factorize(y, sort=True)[0], "classification")


def _waveform(rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Breiman et al. (1984): each class blends two of three triangular waves, under noise."""
    waves = np.maximum(6 - abs(np.arange(21) - np.array([[10], [14], [6]])), 0)
    y, blend = rng.integers(3, size=n), rng.random((n, 1))
    return blend * waves[[0, 0, 1]][y] + (1 - blend) * waves[[1, 2, 2]][y] + rng.normal(size=(n, 21)), y


def _friedman(rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Friedman (1991), problem 1: five columns matter and five do not."""
    X = rng.random((n, 10))
    signal = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]
    return X, signal + rng.normal(size=n)
