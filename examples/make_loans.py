"""Write the tutorial's made-up loans into a folder: `python examples/make_loans.py FOLDER`."""

import csv
import math
import random
import sys
from datetime import date, timedelta
from pathlib import Path

HOME_RISK = {"own": -0.5, "mortgage": -0.2, "rent": 0.4, "family": 0.5}
PURPOSE_RISK = {"car": -0.2, "home repair": -0.1, "education": 0.0, "refinancing": 0.3, "business": 0.7}


def loan(number: int, day: date, draw: random.Random) -> dict[str, object]:
    years = round(draw.expovariate(1 / 6))
    income = round(draw.lognormvariate(7.7 + 0.02 * min(years, 20), 0.4), -1)
    amount = round(draw.lognormvariate(8.9, 0.6), -2)
    debt_ratio = round(min(draw.betavariate(2, 6) + amount / income / 50, 1), 2)
    arrears = draw.choices(range(4), (75, 15, 7, 3))[0]
    home, purpose = draw.choice(list(HOME_RISK)), draw.choice(list(PURPOSE_RISK))
    risk = -3.2 + 1.1 * arrears + 2.0 * (debt_ratio > 0.45) + 1.3 * (years < 2) + 0.9 * (income < 1700)
    risk += HOME_RISK[home] + PURPOSE_RISK[purpose]
    return {
        "loan_id": f"L{number:05}",
        "applied": day.isoformat(),
        "amount": int(amount),
        "purpose": purpose,
        "income": int(income) if draw.random() > 0.08 else "",
        "debt_ratio": debt_ratio,
        "years_employed": years,
        "home": home,
        "arrears": arrears,
        "status": "bad" if draw.random() < 1 / (1 + math.exp(-risk)) else "good",
    }


def write(path: Path, loans: list[dict[str, object]], columns: list[str]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(loans)


def main(folder: Path) -> None:
    draw, start = random.Random(0), date(2022, 1, 1)
    loans = [loan(number + 1, start + timedelta(number // 8), draw) for number in range(8_200)]
    columns = list(loans[0])
    folder.mkdir(parents=True, exist_ok=True)
    write(folder / "loans.csv", loans[:6_000], columns)
    write(folder / "later.csv", loans[6_000:8_000], columns)
    write(folder / "applications.csv", loans[8_000:], [name for name in columns if name != "status"])


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
