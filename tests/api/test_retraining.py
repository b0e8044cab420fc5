"""Retraining, datasets and reproduction."""

import hashlib

import pytest

from cart_service.demo import PENGUINS
from tests.api.samples import EXACT, GENTOO, noisy_table
from tests.harness import expect, refusal


def features(api, version):
    return [feature["name"] for feature in api.read(version)["features"]]


def test_a_child_inherits_data_and_settings_and_moves_no_alias(api):
    first = api.train_penguins(max_depth=4, ignore=["year"], note="mine")
    parent, twin = api.read(first), api.read(api.retrain(first))
    assert (twin["parent"], twin["dataset"], twin["digest"]) == (1, parent["dataset"], parent["digest"])
    assert twin["note"] is None
    child = api.read(api.retrain("/models/penguins/versions/latest", max_depth=None, seed=3))
    assert (child["parent"], child["settings"]["seed"], child["settings"]["ignore"]) == (2, 3, ["year"])
    assert "max_depth" not in child["settings"]
    assert api.read("/models/penguins/aliases/production")["version"] == 1


def test_another_algorithm_brings_its_own_defaults(api):
    forest = api.retrain(api.train_penguins(max_depth=5), algorithm="forest", n_trees=4)
    assert api.read(forest)["settings"]["min_samples_leaf"] == 1
    settings = api.read(api.retrain(forest, algorithm="cart"))["settings"]
    assert (settings["max_depth"], settings["min_samples_leaf"], "n_trees" in settings) == (5, 3, False)
    assert "n_trees does not apply" in refusal(api.post(f"{forest}/retrain", json={"algorithm": "c45", "n_trees": 2}))


def test_a_column_that_loses_its_role_does_not_become_a_feature(api):
    first = api.train_penguins(cv_fold_column="year", ignore=None)
    assert features(api, api.retrain(first, validation_fraction=0.3)) == features(api, first)
    assert "species" not in features(api, api.retrain(first, target="island"))


def test_a_new_target_leaves_the_inherited_features(api):
    second = api.retrain(api.train_penguins(), target="island")
    assert "body_mass_g" in features(api, second)
    third = api.retrain(second, target="BODY_MASS_G")
    assert features(api, third) == [name for name in features(api, second) if name != "body_mass_g"]


def test_the_same_target_spelt_otherwise_keeps_its_costs(api):
    first = api.train_penguins(costs={"Chinstrap": {"Adelie": 5}}, priors="balanced")
    assert api.read(api.retrain(first, target="Species"))["digest"] == api.read(first)["digest"]


def test_a_target_that_differs_only_in_case_can_be_another_column(api):
    columns = {"x": [1, 2, 3, 4], "y": list("aabb"), "Y": list("pqqq")}
    first = api.train(**EXACT, columns=columns, costs={"a": {"b": 5}})
    second = api.read(api.retrain(first, target="Y"))
    assert (second["classes"], "costs" in second["settings"]) == (["p", "q"], False)


def test_a_blank_dataset_is_not_taken_for_none(api):
    """As a shell sends for a variable that is not set."""
    first = api.train_penguins()
    for path, field in [
        (f"{first}/retrain", "dataset"),
        (f"{first}/retrain", "validation_dataset"),
        ("/models/penguins/compare", "dataset"),
    ]:
        assert "no dataset ''" in refusal(api.post(path, json={field: ""}), 404)


def test_a_new_file_is_not_read_with_the_old_files_delimiter(api):
    first = api.train_penguins(delimiter=",")
    job = expect(api.upload(f"{first}/retrain?wait=60", PENGUINS.read_bytes().replace(b",", b"\t")), 201)
    assert job["dataset"] != api.read(first)["dataset"]
    assert api.read("/models/penguins/versions/2")["digest"] == api.read(first)["digest"]


def test_a_dataset_is_stored_once_however_it_is_sent(api):
    content = PENGUINS.read_bytes()
    as_form = expect(api.upload("/datasets", content), 201)
    as_body = expect(api.post("/datasets", content=content, headers={"Content-Type": "text/csv"}), 201)
    assert as_form == as_body == api.read(f"/datasets/{hashlib.sha256(content).hexdigest()}")
    assert api.read(api.train_penguins())["dataset"] == as_form["id"]
    assert api.read("/datasets")["total"] == api.read("/audit", action="dataset.stored")["total"] == 1
    assert "empty" in refusal(api.upload("/datasets", b""))
    assert "no dataset" in refusal(api.post("/models/m/versions", json={"target": "y", "dataset": "0"}), 404)


def test_a_validation_dataset_scores_the_steps(api):
    held_out = expect(api.post("/datasets", json={"columns": noisy_table(200, seed=1)}), 201)["id"]
    version = api.train(target="y", columns=noisy_table(300), validation_dataset=held_out)
    evaluation = expect(api.post(f"{version}/evaluate", json={"dataset": held_out}))
    scores = [step["cv_score"] for step in api.read(f"{version}/steps")["steps"]]
    assert scores == pytest.approx([step["score"] for step in evaluation["steps"]])
    assert api.read(version)["settings"]["validation_dataset"] == held_out
    assert expect(api.post(f"{version}/reproduce"))["same"]


def test_a_validation_dataset_without_the_weights_gets_one_note(api):
    held_out = expect(api.post("/datasets", json={"columns": noisy_table(200, seed=1)}), 201)["id"]
    weighted = noisy_table(300) | {"amount": [1, 2, 3] * 100}
    version = api.train(target="y", columns=weighted, weight="amount", validation_dataset=held_out)
    assert sum("'amount'" in note for note in api.read(version)["notes"]) == 1


@pytest.mark.parametrize(
    "settings",
    [
        {"priors": "balanced", "costs": {"Gentoo": {"Adelie": 3}}, "weight": "YEAR"},
        {"algorithm": "forest", "n_trees": 5, "max_features": 0.4, "seed": 9},
        {"algorithm": "c45", "confidence": 0.25, "cv_group_column": "island"},
        {"target": "body_mass_g", "validation_fraction": 0.25},
    ],
)
def test_a_version_and_its_child_reproduce(api, settings):
    first = api.train_penguins(**settings)
    for version in (first, api.retrain(first, max_depth=2)):
        answer = expect(api.post(f"{version}/reproduce"))
        assert answer["same"]
        assert answer["refit_digest"] == api.read(version)["digest"]
    assert api.read("/models/penguins")["last_version"] == 2


def test_reproduction_keeps_the_old_defaults_but_reports_a_different_engine(api, monkeypatch):
    version = api.train_penguins()
    monkeypatch.setattr("cart_engine.settings.training._defaults", lambda *_: {"min_samples_leaf": 20})
    assert expect(api.post(f"{version}/reproduce"))["same"]
    monkeypatch.setattr("cart_engine.learn.fit.notes_on", lambda *_: ["A new remark."])
    assert expect(api.post(f"{version}/reproduce"))["same"]
    monkeypatch.setattr("cart_engine.learn.holdout.FOLDS", 3)
    assert not expect(api.post(f"{version}/reproduce"))["same"]
    assert [event["details"]["same"] for event in api.read("/audit", limit=2)["events"]] == [False, True]


def test_erasing_keeps_the_hash_and_the_model(api):
    version = api.train_penguins()
    dataset = api.read(version)["dataset"]
    assert expect(api.post(f"/datasets/{dataset}/erase", json={"reason": "retention"}))["erased_at"]
    (event,) = api.read("/audit", action="dataset.erased")["events"]
    assert (event["subject"], event["details"]) == (dataset, {"reason": "retention"})
    for call in ("reproduce", "retrain"):
        assert "erased" in refusal(api.post(f"{version}/{call}"), 410)
    assert api.predict(version, [GENTOO])["predictions"] == ["Gentoo"]
    assert "erased" in expect(api.post("/models/penguins/compare"))["notes"][0]
    assert api.read("/audit/verify")["intact"]
    api.upload("/datasets", PENGUINS.read_bytes())
    assert expect(api.post(f"{version}/reproduce"))["same"]
    assert api.read("/audit/verify")["intact"]
