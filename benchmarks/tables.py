"""The tables that benchmarks run on: public ones, from a folder, and generated ones."""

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
REGRESSIONS = {"ames", "concrete", "diamonds", "servo", "friedman", "wide"}
GENERATED_ROWS = {"waveform": 100_000, "friedman": 100_000, "wide": 15_000, "many_classes": 20_000, "survey": 30_000}
SPEED_TABLES = ("spam", "adult_train", "letter", "diamonds", "flights", *GENERATED_ROWS)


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


def load(name: str, folder: Path, n_rows: int | None = None) -> Table:
    """`n_rows` is the size of a generated table, if not its usual one."""
    if name in TARGETS:
        X = pd.read_parquet(folder / "flights.parquet") if name == "flights" else pd.read_csv(folder / f"{name}.csv")
        y = X.pop(TARGETS[name]).to_numpy()
    else:
        columns, y = _GENERATORS[name](np.random.default_rng(0), n_rows or GENERATED_ROWS[name])
        X = pd.DataFrame(columns)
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


def _wide(rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Sixty columns that share eight hidden causes: measurements, rounded ones, counts and flags."""
    causes = rng.normal(size=(n, 8))
    X = causes @ rng.normal(size=(8, 60)) / 3 + rng.normal(size=(n, 60))
    X[:, 24:40], X[:, 40:52], X[:, 52:] = X[:, 24:40].round(1), rng.poisson(np.exp(X[:, 40:52] / 2)), X[:, 52:] > 1
    return X, 3 * causes[:, 0] + 2 * causes[:, 1] * causes[:, 2] + np.abs(causes[:, 3:]).sum(axis=1)


def _many_classes(rng: np.random.Generator, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Forty overlapping clouds in twelve columns, the largest ten times the size of the smallest."""
    sizes = np.geomspace(1, 10, 40)
    y = rng.choice(len(sizes), n, p=sizes / sizes.sum())
    return (1.3 * rng.normal(size=(len(sizes), 12))[y] + rng.normal(size=(n, 12))).round(2), y


def _survey(rng: np.random.Generator, n: int) -> tuple[dict[int, np.ndarray], np.ndarray]:
    """Eighteen questions with 2 to 60 unevenly chosen answers, every third one often skipped, and two numbers."""
    columns, risk = {}, rng.logistic(size=n)
    for index, n_levels in enumerate(np.geomspace(2, 60, 18).astype(int)):
        answers = (n_levels * rng.random(n) ** 2).astype(int)
        risk += rng.normal(scale=0.6, size=n_levels)[answers]
        columns[index] = np.where(rng.random(n) < 0.1 * (index % 3 == 0), None, np.char.add("a", answers.astype(str)))
    age, income = rng.integers(18, 90, n), rng.lognormal(10, 0.6, n).round()
    risk += age / 40 - np.log(income)
    return columns | {18: age, 19: income}, risk > np.quantile(risk, 0.7)


_GENERATORS = {
    "waveform": _waveform,
    "friedman": _friedman,
    "wide": _wide,
    "many_classes": _many_classes,
    "survey": _survey,
}
