"""The models in a stored registry besides the penguins: tables whose reading or fitting a later release may change."""

import io
from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd


def _loans(n=240):
    rng = np.random.default_rng(0)
    score, blank = rng.integers(400, 800, n), rng.random(n) < 0.2
    return pd.DataFrame(
        {
            "score": np.where(blank, np.nan, score),
            "rate": (rng.random(n) * 9 + 1).round(2),
            "branch": [f"B{k}" if k else None for k in rng.integers(0, 40, n)],
            "opened": [date(2020, 1, 1) + timedelta(days) for days in rng.integers(0, 900, n).tolist()],
            "member": rng.random(n) < 0.5,
            "y": np.where(rng.random(n) < np.where(blank, 0.6, (800 - score) / 800), "bad", "good"),
        }
    )


def _saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


def stored_tables():
    """Return each model's file and settings."""
    loans = _loans()
    n, text = len(loans), loans.to_csv(index=False)
    hours = np.where(loans["y"] == "bad", 3, 9) + np.arange(n) % 8
    typed = loans.assign(
        wait=pd.to_timedelta(hours, "h"),
        month=pd.period_range("2020-01", periods=n, freq="M")[hours],
        amount=[Decimal(int(hour)) / 4 for hour in hours],
        band=pd.cut(loans["rate"], [0, 3, 6, 10], labels=["low", "mid", "high"]),
        term=pd.Categorical(12 * (hours % 3 + 1)),
    )
    timed = loans.assign(at=[time(int(hour), 30) for hour in hours])
    coded = loans.assign(
        hour=[f"{hour:02}" for hour in hours], code=[f"25{hour % 3}.0" + "0" * int(hour > 8) for hour in hours]
    )
    keyed = loans.sort_values("y").assign(No=range(1, n + 1), contract=range(1000, 1000 + 7 * n, 7))
    labels = loans[["branch", "y"]].fillna("B0").to_csv(index=False)
    tables = {
        "tree": (text, {}),
        "forest": (text, {"algorithm": "forest", "n_trees": 4}),
        "weighted": (text, {"weight": "rate", "priors": "balanced", "costs": {"bad": {"good": 3}}}),
        "in-time": (text, {"cv_time_column": "opened", "criterion": "entropy", "cv_folds": 3}),
        "regression": (text, {"target": "rate", "algorithm": "forest", "n_trees": 2, "max_surrogates": 2}),
        "id3": (text, {"algorithm": "id3", "features": ["branch", "member"]}),
        "empty-rows": (text, {"features": ["score"]}),
        "keys": (keyed.to_csv(index=False), {}),
        "semicolons": (loans.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y"), {}),
        "no-header": (loans[["rate", "y"]].to_csv(index=False, header=False), {"target": loans["y"][0]}),
        "header-twice": (labels + labels, {}),
        "dots": (loans.assign(few=np.where(hours > 8, ".", hours % 2)).to_csv(index=False), {}),
        "months": (loans.assign(month=[f"{date(2010, h % 12 + 1, 1):%b-%y}" for h in hours]).to_csv(index=False), {}),
        "times": (timed.to_csv(index=False), {}),
        "codes": (coded.to_csv(index=False), {"types": {"code": "categorical"}}),
        "latin": (text.replace("bad", "refusé").replace("good", "accordé").encode("cp1252"), {"encoding": "cp1252"}),
        "parquet": (_saved(typed.to_parquet), {}),
        "workbook": (_saved(lambda file: timed.to_excel(file, index=False)), {}),
    }
    return {
        name: (file.encode() if isinstance(file, str) else file, {"target": "y", **settings})
        for name, (file, settings) in tables.items()
    }
