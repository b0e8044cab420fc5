"""Trains, predicts and promotes through a client that openapi-python-client made, and prints what it got.

It runs in the clients' own environment: python generated_client.py FOLDER URL KEY TABLE < rows.json
"""

import importlib
import json
import sys
from pathlib import Path

folder, url, key, table = sys.argv[1:]
sys.path.insert(0, folder)
models, types = importlib.import_module("generated.models"), importlib.import_module("generated.types")
client = importlib.import_module("generated").AuthenticatedClient(url, key)
rows = json.load(sys.stdin)


def call(operation, *path_values, **given):
    answer = importlib.import_module(f"generated.api.{operation}").sync(*path_values, client=client, **given)
    assert not isinstance(answer, models.Problem), answer
    return answer


def file():
    return types.File(Path(table).open("rb"), "penguins.csv", "text/csv")


form = models.TrainingRequestForm(
    data=file(),
    target="species",
    ignore=["year"],
    features=["island", "bill_length_mm", "flipper_length_mm"],
    missing=["NA", "?"],
    types=models.TrainingRequestFormTypes.from_dict({"island": "categorical"}),
    max_depth=4,
)
first = call("jobs.train", "m", body=form, wait=120)
second = call("jobs.retrain", "m", "1", body=models.TrainingRequest(max_depth=None, min_samples_leaf=10), wait=120)
compared = call("models.compare", "m", body=models.ComparisonRequest())
promotion = models.PromotionRequest(version=second.version, max_leaves=2, reason="Small enough to read.")
move = call("aliases.promote", "m", "production", body=promotion)
inline = models.PredictionRequest(rows=[models.PredictionRequestRowsItem.from_dict(row) for row in rows])
found = {
    "settings": call("versions.get_version", "m", str(first.version)).requested_settings.to_dict(),
    "compared": compared.decisions.rows,
    "promoted": [move.version, move.subtree.leaves],
    "rows": call("predictions.predict_in_production", "m", body=inline).to_dict(),
    "form": call("predictions.predict", "m", "1", body=models.PredictionRequestForm(data=file())).predictions,
    "file": call("predictions.predict", "m", "1", body=file(), missing=["NA", "?"]).predictions,
    "path": len(call("predictions.explain", "m", "production", body=inline).explanations[0].path),
    "evaluated": call("predictions.evaluate", "m", "1", body=file()).rows,
    "artifact": len(call("exports.export", "m", "1", format_=models.ExportFormat.ARTIFACT).payload.read()),
}
json.dump(found, sys.stdout)
