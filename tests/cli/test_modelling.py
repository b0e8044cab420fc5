"""A risk modeller's tools, through the client and the commands."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import cart_engine
from cart_service.client import InvalidInput, batches
from tests.cli.samples import as_csv, loans

pytestmark = pytest.mark.database("sqlite")

LATER = [row | {"sex": "fm"[at % 2], "day": f"2024-0{1 + at % 3}-15"} for at, row in enumerate(loans(600, seed=1))]


@pytest.fixture
def trained(cart, tmp_path):
    (tmp_path / "loans.csv").write_text(as_csv(loans(900)))
    (tmp_path / "later.csv").write_text(as_csv(LATER))
    cart("train m loans.csv --target status --positive bad --min-samples-leaf 40 --rule unpruned")


def frame_of(result):
    return pd.read_csv(io.StringIO(result.stdout))


def flat(result):
    return " ".join(result.stdout.split())


def test_each_printed_cut_off_flags_the_share_beside_it(cart, trained):
    scored = frame_of(cart("predict m later.csv"))
    printed = cart("evaluate m later.csv --all").stdout
    cutoffs = re.findall(r"^ *([\d.]+) +([\d.]+)%", printed.split("P(bad) from")[1].split("\n\n")[0], re.M)
    assert len(cutoffs) == scored["probability_bad"].nunique() > 5
    for threshold, flagged in cutoffs:
        assert 100 * (scored["probability_bad"] >= float(threshold)).mean() == pytest.approx(float(flagged), abs=0.051)
    auc = roc_auc_score([row["status"] == "bad" for row in LATER], scored["probability_bad"])
    assert float(re.search(r"^auc +([\d.]+) ±", printed, re.M)[1]) == pytest.approx(auc, abs=1e-4)


def test_segments_and_a_saved_evaluation(cart, trained):
    printed = cart("evaluate m later.csv --by SEX --threshold 0.3 --save")
    women = pd.DataFrame(LATER).join(frame_of(cart("predict m later.csv"))).query("sex == 'f'")
    rates = women["probability_bad"].mean(), (women["status"] == "bad").mean(), (women["probability_bad"] >= 0.3).mean()
    found = re.search(r" f 300 ([\d.]+)% ([\d.]+)% ([\d.]+)%", flat(printed)).groups()
    assert list(map(float, found)) == pytest.approx([100 * rate for rate in rates], abs=0.051)
    (saved,) = json.loads(cart("evaluations m --json").stdout)["evaluations"]
    assert "threshold 0.3" in cart("evaluations m").stdout
    assert cart(f"evaluations m {saved['id']}").stdout.splitlines()[1:] == printed.stdout.splitlines()[1:]
    assert re.findall(r"^(2024-\d\d) +200 ", cart("evaluate m later.csv --by day").stdout, re.M) == [
        "2024-01",
        "2024-02",
        "2024-03",
    ]
    assert "(in --by)" in cart("evaluate m later.csv --by gender", status=3).stderr


def test_a_pinned_threshold_serves_every_piece_of_a_file(cart, trained, monkeypatch):
    assert "threshold 0.15" in cart("promote m@1 --threshold 0.15 --reason Cautious").stdout
    assert "threshold 0.15" in cart("history m").stdout
    monkeypatch.setattr(batches, "FIRST_PIECE_BYTES", 2000)
    monkeypatch.setattr(batches, "CALL_BYTES", 8000)
    scored = frame_of(cart("predict m later.csv --stamp --nodes"))
    assert ((scored["prediction"] == "bad") == (scored["probability_bad"] >= 0.15)).all()
    assert ((scored["prediction"] == "bad") & (scored["probability_bad"] < 0.5))[-100:].any()
    assert set(scored["model_threshold"]) == {0.15}
    assert (scored.groupby("node")["probability_bad"].nunique() == 1).all()

    compared = json.loads(cart("compare m production 1:step=0,threshold=0.6 --data later.csv --json").stdout)
    assert compared["decisions"]["changed"] == scored["probability_bad"].between(0.15, 0.6, "left").sum()
    assert "score baseline candidate difference" in flat(cart("compare m production 1:step=1 --data later.csv"))


def test_reasons_for_a_whole_file_are_those_of_each_row(cart, client, trained, monkeypatch):
    wanted = client.explain("m", "later.csv", method="shap", class_="bad")["explanations"]
    monkeypatch.setattr(batches, "FIRST_PIECE_BYTES", 2000)
    monkeypatch.setattr(batches, "CALL_BYTES", 20_000)
    written = frame_of(cart("explain m later.csv --method shap --class bad --id id -o -"))
    assert list(written["id"]) == [row["id"] for row in LATER]
    assert list(written["reason_1"].fillna("")) == [(*each["reasons"], "")[0] for each in wanted]
    total = written["base"] + written.filter(like="contribution_").sum(axis=1)
    np.testing.assert_allclose(total, [each["probabilities"][0] for each in wanted], atol=1e-12)
    row = next(at for at, each in enumerate(wanted) if len(each["reasons"]) == 2)
    shown = cart(f"explain m later.csv --method shap --id id --row {row + 1}").stdout
    assert f"(L{row}): " in shown and f"Reasons toward bad: {', '.join(wanted[row]['reasons'])}" in shown


def test_sql_gives_what_is_asked(cart, client, trained):
    asked = cart("export m --format sql --sql-output probability").stdout
    assert asked == client.export("m", "sql", sql_output="probability").decode() != client.export("m", "sql").decode()


def test_constraints_and_a_structure_as_options(cart, trained, tmp_path):
    towns = ["NA", "Köln", "Zürich", "Besançon"]
    cart(
        f"retrain m --monotone INCOME=decreasing --order town={','.join(towns).lower()} --shrinkage auto --cv-repeats 2"
    )
    settings = json.loads(cart("versions m@2 --json").stdout)["settings"]
    assert (settings["monotone"], settings["order"]) == ({"income": "decreasing"}, {"town": towns})
    assert "the repeats would have chosen" in cart("steps m@2").stdout

    def conditions(ref):
        return [node["condition"] for node in json.loads(cart(f"tree {ref} --json").stdout)["nodes"]]

    (tmp_path / "tree.json").write_text(cart("tree m@1 --json").stdout)
    for number, structure in enumerate(("tree.json", "1"), 3):
        cart(f"train m later.csv --target status --features income,town --structure {structure} --no-grow")
        assert conditions(f"m@{number} --step 0") == conditions("m@1")


def test_the_client_takes_an_ordered_category_an_exposure_and_a_foreign_tree(client):
    rng, grades = np.random.default_rng(0), ["low", "mid", "high"]
    frame = pd.DataFrame({"grade": pd.Categorical(rng.choice(grades, 400), grades, ordered=True)})
    frame["years"], frame["age"] = rng.uniform(0.2, 2, 400), rng.integers(18, 80, 400)
    frame["claims"] = rng.poisson(frame["years"] * (1 + frame["grade"].cat.codes))
    settings = {"criterion": "poisson", "exposure": "years", "task": "regression"}
    client.train("rates", frame, target="claims", **settings)
    version = client.version("rates")
    assert version["settings"]["order"] == {"grade": grades}
    assert (
        version["fingerprint"] == cart_engine.fit(frame.drop(columns="claims"), frame["claims"], **settings).fingerprint
    )
    assert client.reproduce("rates")["same"]
    with pytest.raises(InvalidInput) as raised:
        client.train("rates", frame, target="claims", **settings | {"exposure": "yeras"})
    assert (raised.value.code, raised.value.setting, raised.value.column) == ("missing_column", "exposure", "yeras")

    X, y = frame[["years", "age"]], frame["claims"] > 1
    foreign = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, y)
    client.train("imported", X.assign(y=y), target="y", structure=cart_engine.structure_of(foreign))
    np.testing.assert_allclose(client.predict("imported", X)["probability_true"], foreign.predict_proba(X)[:, 1])
