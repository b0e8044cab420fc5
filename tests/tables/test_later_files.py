"""What a version was told about its file serves later files, and never overrides what they show."""

import pytest

from tests.harness import expect
from tests.tables import saving

TRAIN = "/models/m/versions?wait=60"
EUROPEAN = b"rate;day;y\n1,500;01/02/2024;a\n9,996;03/04/2024;b\n"
TOLD = {"target": "y", "decimal": ",", "date_order": "dmy", "min_samples_leaf": 1}


def ranges(api, version):
    return [(each["minimum"], each["maximum"]) for each in api.read(f"/models/m/versions/{version}")["features"]]


@pytest.mark.parametrize(
    "file",
    [b"rate,day,y\n1.500,02/01/2024,a\n9.996,04/03/2024,b\n2.000,02/25/2024,b\n", EUROPEAN + b"2;02/03/2024;b\n"],
)
def test_a_retraining_reads_a_new_file_as_it_is_written(api, file):
    expect(api.upload(TRAIN, EUROPEAN, **TOLD), 201)
    expect(api.upload("/models/m/versions/1/retrain?wait=60", file), 201)
    assert ranges(api, 1) == ranges(api, 2) == [(1.5, 9.996), ("2024-02-01", "2024-04-03")]
    assert expect(api.post("/models/m/versions/2/reproduce"))["same"]


def test_a_validation_table_is_read_as_it_is_written(api):
    held_out = expect(api.upload("/datasets", b"rate,y\n1.500,a\n9.996,b\n"), 201)["id"]
    expect(api.upload(TRAIN, EUROPEAN, **TOLD, delimiter=";", features=["rate"], validation_dataset=held_out), 201)
    assert api.read("/models/m/versions/1/steps")["steps"][0]["cv_score"] == 0
    assert expect(api.post("/models/m/versions/1/reproduce"))["same"]


COLUMNS = {"No": [1, 2, 3, 4], "job": [1, 2, 1, 2], "wait": ["36:00:00", "1:00:00", "2:00:00", None], "y": list("abab")}
FILES = {
    "no header": (b"1.5 north  a\n22  south  b\n", {"target": "x2", "header": "none"}),
    "cp1252, titles and notes": ("Prêts\n\nx;y\ncréé;a\nrefusé;b\nx;y\n\nSource: la banque\n".encode("cp1252"), {}),
    "SPSS": (saving.as_statistics(COLUMNS, "sav", variable_value_labels={"job": {1: "clerk", 2: "baker"}}), {}),
    "merged cells": (saving.as_xls(COLUMNS, [(3, 2, 4, 2)]), {"cv_fold_column": "job"}),
}


@pytest.mark.parametrize("form", FILES)
def test_a_version_reproduces_and_scores_its_own_file(api, form):
    file, settings = FILES[form]
    expect(api.upload(TRAIN, file, **{"target": "y", "min_samples_leaf": 1, **settings}), 201)
    assert expect(api.post("/models/m/versions/1/reproduce"))["same"]
    answer = expect(api.upload("/models/m/versions/1/predict?step=0", file))
    assert (answer["predictions"][:2], answer["warnings"]) == (["a", "b"], [])
