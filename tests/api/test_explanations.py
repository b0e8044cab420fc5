"""Explanations by either method, as JSON and as a table."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

from cart_engine import Model
from tests.api.samples import STAIRS, noisy_table
from tests.harness import expect, refusal

pytestmark = pytest.mark.database("sqlite")
NEW = {"columns": noisy_table(40, seed=1) | {"customer": [f"c{row}" for row in range(40)]}}
CSV, ARROW = {"Accept": "text/csv"}, {"Accept": "application/vnd.apache.arrow.stream"}


@pytest.mark.parametrize(("method", "forest"), [("path", {}), ("shap", {"algorithm": "forest", "n_trees": 5})])
def test_json_and_both_tables_hold_the_engines_contributions_and_reasons(api, method, forest):
    version = api.train(target="y", columns=noisy_table(200), positive="bad", max_depth=4, **forest)
    model = Model.from_bytes(api.get(f"{version}/export?format=artifact").content)
    names = [feature.name for feature in model.features]
    expected = model.subtree().contributions(model.encode(NEW["columns"]), method=method, class_="bad").by_feature
    reasons = [[names[at] for at in np.argsort(-row, kind="stable") if row[at] > 1e-12] for row in expected]
    address = f"{version}/explain?method={method}&class=bad&id=customer"

    found = expect(api.post(address, json=NEW))
    assert (found["ids"], found["positive"], found["method"]) == (NEW["columns"]["customer"], "bad", method)
    assert [
        [each["contributions"].get(name, 0) for name in names] for each in found["explanations"]
    ] == expected.tolist()
    assert [each["reasons"] for each in found["explanations"]] == reasons
    for table in (
        pyarrow.csv.read_csv(io.BytesIO(api.post(address, json=NEW, headers=CSV).content)).to_pydict(),
        pa.ipc.open_stream(api.post(address, json=NEW, headers=ARROW).content).read_all().to_pydict(),
    ):
        amounts = np.transpose([table[f"contribution_{name}"] for name in names])
        assert (table["customer"], set(table["explained_class"])) == (found["ids"], {"bad"})
        assert amounts == pytest.approx(expected)
        assert amounts.sum(axis=1) + table["base"] == pytest.approx(table["probability_bad"])
        assert [
            list(filter(None, row)) for row in zip(*(table[f"reason_{n}"] for n in (1, 2, 3, 4)), strict=True)
        ] == reasons


def test_a_table_takes_more_rows_than_json_and_shap_has_its_own_limit(start_service):
    api = start_service(max_explained_rows=2, max_shap_visits=20).api
    address, rows = f"{api.train(**STAIRS)}/explain", {"columns": {"x": [1, 2, 4]}}
    assert "CART_MAX_EXPLAINED_ROWS" in refusal(api.post(address, json=rows), 413)
    lines = api.post(address, json=rows, headers=CSV).text.split()
    assert lines == ['"prediction","base","contribution_x"', "0,6,-6", "2,6,-4", "12,6,6"]
    assert "21 visits" in refusal(api.post(f"{address}?method=shap", json=rows, headers=CSV), 413)
    for query, setting in {"class=1": "class", "method=lime": "method", "tree=0": "tree", "id=base": "id"}.items():
        sent = {"columns": {"x": [1], "base": [1]}}
        assert expect(api.post(f"{address}?{query}", json=sent, headers=CSV), 422)["setting"] == setting
