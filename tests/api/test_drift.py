"""Drift over HTTP: for any table, after an erasure, for a version of release 0.1, and for a `read` key."""

import lzma

import numpy as np
import pandas as pd
import pytest

from cart_service import demo
from tests.api.samples import noisy_table
from tests.engine.psi import psi, psi_of_numbers
from tests.harness import expect, refusal
from tests.registry.test_stored import STORED, open_service

OLD = noisy_table(1000)
NEW = noisy_table(400, seed=1)
NEW |= {"x": [x + 1 for x in NEW["x"]], "group": ["east"] * 20 + NEW["group"][20:]}


def test_a_file_drifts_alike_before_and_after_the_training_rows_are_erased(api):
    version, file = api.train(target="y", columns=OLD), pd.DataFrame(NEW).to_csv(index=False, sep=";", decimal=",")
    found = expect(api.upload(f"{version}/drift?max_leaves=4&decimal=,", file.encode()))
    x, z, group = found["features"]
    assert x["psi"] == pytest.approx(psi_of_numbers(OLD["x"], NEW["x"]))
    assert group["psi"] == pytest.approx(psi(OLD["group"], NEW["group"]))
    assert (x["status"], z["status"], found["status"], group["unseen_share"]) == ("drifted", "stable", "drifted", 0.05)
    assert len(found["leaves"]["bins"]) == found["subtree"]["leaves"] <= 4

    expect(api.post(f"/datasets/{api.read(version)['dataset']}/erase", json={"reason": "Asked to."}))
    again = expect(api.post(f"{version}/drift?max_leaves=4", json={"columns": NEW}))
    assert again | {"request_id": None} == found | {"request_id": None}


def test_a_table_that_cannot_be_compared_is_refused(api):
    version = api.train(target="y", columns=OLD)
    assert "no table" in refusal(api.post(f"{version}/drift", json={}))
    assert "'z'" in refusal(api.post(f"{version}/drift", json={"columns": {"x": [1], "group": ["west"]}}))
    assert "no rows" in refusal(api.upload(f"{version}/drift", b"x,z,group\n"))


def test_a_read_key_learns_only_totals_of_a_stored_table(service):
    api = service.api
    version = api.train(target="y", columns=OLD)
    large, small = (
        expect(api.post("/datasets", json={"rows": pd.DataFrame(NEW)[:n].to_dict("records")}), 201) for n in (60, 9)
    )
    whole = expect(api.post(f"{version}/drift", json={"dataset": large["id"]}))
    admin = service.client(expect(api.post("/keys", json={"name": "boss", "role": "admin"}), 201)["key"])
    reader = service.client(expect(admin.post("/keys", json={"name": "guest", "role": "read"}), 201)["key"])
    found = expect(reader.post(f"{version}/drift", json={"dataset": large["id"]}))

    def fewest_rows(answer):
        parts = *answer["features"], answer["leaves"], answer["predictions"]
        return min(each["rows"] for part in parts for each in part["bins"])

    assert [each["psi"] for each in found["features"]] == [each["psi"] for each in whole["features"]]
    assert fewest_rows(whole) < 10 <= fewest_rows(found)
    assert {len(each["rows"]) for each in found["warnings"]} == {0}
    assert "fewer than 10" in refusal(reader.post(f"{version}/drift", json={"dataset": small["id"]}), 403)


@pytest.mark.parametrize("is_erased", [False, True])
def test_a_version_of_the_first_release_drifts_too(tmp_path, is_erased):
    (tmp_path / "registry.db").write_bytes(lzma.decompress((STORED / "0.1.0" / "registry.db.xz").read_bytes()))
    old, version = pd.read_csv(demo.PENGUINS), "/models/penguins/versions/1"
    new = old[old.species == "Gentoo"]
    with open_service(tmp_path / "registry.db") as service:
        api = service.api
        if is_erased:
            expect(api.post(f"/datasets/{api.read(version)['dataset']}/erase", json={"reason": "Asked to."}))
        found = expect(api.upload(f"{version}/drift", new.to_csv(index=False).encode()))
    mass = next(each for each in found["features"] if each["name"] == "body_mass_g")
    assert (found["status"], found["leaves"]["status"], found["predictions"]["status"]) == ("drifted",) * 3
    assert mass["missing_share"] == np.mean(new.body_mass_g.isna())
    if is_erased:
        assert (mass["psi"], mass["status"]) == (None, "unknown")
        assert "no longer be read" in found["notes"][0]
    else:
        assert (mass["psi"], found["notes"]) == (pytest.approx(psi_of_numbers(old.body_mass_g, new.body_mass_g)), [])
