"""Run Evidently's PSI on the tables in a folder, and print its time and its figures as JSON."""

import json
import sys
import time
from pathlib import Path

import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.metrics import ValueDrift


def psi_by_column(training: pd.DataFrame, new: pd.DataFrame) -> tuple[float, list[float]]:
    """The training table's dataset is made beforehand, as one would for many batches."""
    numbers = list(training.select_dtypes("number"))
    levels = [name for name in training if name not in numbers]
    definition = DataDefinition(numerical_columns=numbers, categorical_columns=levels)
    reference, started = Dataset.from_pandas(training, definition), time.perf_counter()
    report = Report([ValueDrift(column=name, method="psi") for name in training])
    found = report.run(Dataset.from_pandas(new, definition), reference).dict()["metrics"]
    return time.perf_counter() - started, [float(each["value"]) for each in found]


def main(folder: Path) -> None:
    def read(kind: str) -> list[pd.DataFrame]:
        return [pd.read_parquet(folder / f"{kind}_{part}.parquet") for part in ("training", "new")]

    _, psi = psi_by_column(*read("binned"))  # which also warms it up
    print(json.dumps({"seconds": psi_by_column(*read("plain"))[0], "psi": psi}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
