"""What the command line tells those who train, promote and roll back."""

import json
from pathlib import Path

import pytest

from cart_service.registry import keys

ROWS = "".join(f"C-{row:04},{row % 7},{'bad' if row % 7 < 3 else 'good'},{'ab'[row % 2]}\n" for row in range(200))


@pytest.fixture(autouse=True)
def table(cart):
    Path("loans.csv").write_text(f"customer,score,status,branch\n{ROWS}")


def test_a_versions_notes_are_printed_when_it_is_trained_compared_and_promoted(cart, api):
    outputs = [cart("train m loans.csv --target status").stdout]
    outputs += [cart(line).stdout for line in ("retrain m", "compare m", "promote m@2 --reason newer")]
    (note,) = [note for note in api.read("/models/m/versions/2")["notes"] if "customer" in note]
    assert [note.partition("`")[0] in output for output in outputs] == [True] * 4


def test_a_version_and_its_reproduction_show_the_fingerprint(cart):
    cart("train m loans.csv --target status")
    fingerprint = json.loads(cart("versions m@1 --json").stdout)["fingerprint"]
    assert len(fingerprint) == 64 and fingerprint in cart("versions m@1").stdout
    assert cart("reproduce m").stdout.count(fingerprint) == 2
    assert "m@1: the same model" in cart("audit").stdout


def test_another_target_needs_its_flag_and_a_dry_run_moves_nothing(cart, api):
    for target in ("status", "branch"):
        cart(f"train m loans.csv --target {target}")
    assert "--allow-incompatible" in cart("promote m@2 --reason newer", status=6).stderr
    cart("promote m@2 --reason newer --allow-incompatible")
    assert "would point it at @1 step" in cart("rollback m --dry-run").stdout
    cart("rollback m", status=2)
    assert api.read("/models/m/aliases/production")["revision"] == 2
    assert "m@production is @1" in cart("rollback m --reason undo --allow-incompatible").stdout


def test_a_trainer_is_told_that_its_first_version_is_not_in_production(cart, db, monkeypatch):
    monkeypatch.setenv("CART_API_KEY", keys.create(db, "pipeline", "train", "test")[1])
    assert "An admin can run: cart promote m@1" in cart("train m loans.csv --target status").stdout


def test_an_explanation_names_the_column_that_routed_the_row(cart):
    rows = [f"{'' if row == 0 else row % 50},{row % 50 // 9},{'ab'[row % 50 < 20]}" for row in range(300)]
    Path("by_chance.csv").write_text("\n".join(["income,band,y", *rows]))
    cart("train m by_chance.csv --target y --missing-rule surrogates --max-depth 1")
    assert "(a surrogate for income)" in cart("explain m by_chance.csv --row 1").stdout
    assert "as surrogate" in cart("importances m").stdout
    rows = [f"{'' if row % 3 == 0 else row % 50},{'ab'[row % 3 == 0]}" for row in range(300)]
    Path("by_risk.csv").write_text("\n".join(["income,y", *rows]))
    cart("train risk by_risk.csv --target y")
    assert "income is missing" in cart("explain risk by_risk.csv --row 1").stdout
    assert "income is missing" in cart("tree risk").stdout
