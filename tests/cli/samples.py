"""Small seeded tables."""

import csv
import io
import random

TOWNS = ["Köln", "Zürich", "Besançon", "NA"]


def loans(n, seed=0):
    draw, rows = random.Random(seed), []
    for number in range(n):
        income, town = round(draw.uniform(1, 9), 2), draw.choice(TOWNS)
        risk = 0.1 + 0.5 * (income < 4) + 0.35 * (town in TOWNS[::3])
        status = "bad" if draw.random() < risk else "good"
        rows.append({"id": f"L{number}", "income": income if number % 9 else None, "town": town, "status": status})
    return rows


def as_csv(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
