"""Evaluations by segment, saved evaluations and paired scores, held against the service's own predictions."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from cart_service.registry import keys
from tests.api.samples import noisy_table
from tests.harness import expect

on_sqlite = pytest.mark.database("sqlite")
LATER = noisy_table(200, seed=1) | {
    "opened": [f"2030-0{1 + row % 3}-{1 + row % 28:02}" for row in range(200)],
    "branch": ["main"] * 150 + ["side"] * 48 + ["Ms Private", "Mr Secret"],
}
IS_BAD = np.array(LATER["y"]) == "bad"


@pytest.fixture
def version(api):
    return api.train(target="y", columns=noisy_table(300), positive="bad", cv_folds=3)


def risk(api, version, **query):
    answer = expect(api.post(f"{version}/predict", params=query, json={"columns": LATER}))
    return np.array(answer["probabilities"])[:, answer["classes"].index("bad")]


@on_sqlite
def test_each_month_has_the_figures_of_its_own_rows(api, version):
    found, predicted = expect(api.post(f"{version}/evaluate?by=opened", json={"columns": LATER})), risk(api, version)
    assert (found["positive"], found["by"]) == ("bad", "opened")
    assert [segment["value"] for segment in found["segments"]] == ["2030-01", "2030-02", "2030-03"]
    for figures, rows in zip(
        [found, *found["segments"]], [slice(None), *(slice(n, None, 3) for n in range(3))], strict=True
    ):
        false_alarms, hits, _ = roc_curve(IS_BAD[rows], predicted[rows])
        assert figures["auc"] == pytest.approx(roc_auc_score(IS_BAD[rows], predicted[rows]))
        assert figures["ks"] == pytest.approx(np.abs(hits - false_alarms).max())
        assert sum(leaf["rows"] for leaf in figures["leaves"]) == figures["rows"] == len(predicted[rows])
    assert expect(api.post(f"{version}/evaluate?by=opend", json={"columns": LATER}), 422)["setting"] == "by"


def test_a_saved_evaluation_is_kept_as_answered_and_tells_a_reader_nothing_of_single_rows(service, db, version):
    admin, reader = (service.client(keys.create(db, role, role, "test")[1]) for role in ("admin", "read"))
    stored = {"dataset": expect(admin.post("/datasets", json={"columns": LATER}), 201)["id"]}
    expect(admin.post(f"{version}/evaluate", json=stored))
    assert expect(reader.post(f"{version}/evaluate?save=true", json=stored), 403)["setting"] == "save"
    saved = expect(admin.post(f"{version}/evaluate?save=true&by=branch&threshold=0.3", json={"columns": LATER}))
    path = f"{version}/evaluations/{saved['id']}"
    assert admin.read(path) == saved
    assert (saved["dataset"], saved["subtree"]["threshold"], len(saved["segments"])) == (stored["dataset"], 0.3, 4)
    (listed,) = admin.read(f"{version}/evaluations")["evaluations"]
    assert listed.items() < saved.items() and listed["ks"] == saved["ks"]
    assert "evaluated" in admin.get(f"{admin.url}{version}/record").text

    tiny = expect(admin.post(f"{version}/evaluate?save=true", json={"columns": noisy_table(3)}))
    assert [each.read(f"{version}/evaluations")["total"] for each in (admin, reader)] == [2, 1]
    expect(reader.get(f"{version}/evaluations/{tiny['id']}"), 403)
    seen = [reader.read(path), expect(reader.post(f"{version}/evaluate?by=branch", json=stored))]
    expect(admin.post(f"/datasets/{stored['dataset']}/erase"))
    for figures in (*seen, admin.read(path)):
        # With `side` shown, the two single rows could be had by subtraction.
        assert [segment["value"] for segment in figures["segments"]] == ["main"]
        assert min(leaf["rows"] for part in (figures, *figures["segments"]) for leaf in part["leaves"]) >= 10
    assert admin.read("/audit/verify")["intact"]


@on_sqlite
def test_labelled_rows_score_both_sides_with_a_paired_difference(api, version):
    def compare(columns):
        sides = {"baseline": {"ref": 1, "step": 0}, "candidate": {"ref": 1, "max_leaves": 3}}
        return expect(api.post("/models/m/compare", json=sides | ({"columns": columns} if columns else {})))

    scores = compare(LATER)["scores"]
    before, after = ((risk(api, version, **query) - IS_BAD) ** 2 for query in ({"step": 0}, {"max_leaves": 3}))
    scale = expect(api.post(f"{version}/evaluate?step=0", json={"columns": LATER}))["score"] / before.mean()
    expected = before.mean(), after.mean(), (after - before).mean(), (after - before).std() / np.sqrt(len(after))
    assert [scores[name] / scale for name in ("baseline", "candidate", "difference", "se")] == pytest.approx(expected)

    assert compare(None)["scores"] is compare({name: LATER[name] for name in ("x", "z", "group")})["scores"] is None
    unlabelled = compare(LATER | {"y": [None] * 200})
    assert unlabelled["scores"] is None and unlabelled["decisions"] and "cannot score" in unlabelled["notes"][0]
    assert "flatters" in compare(noisy_table(300))["notes"][0]
