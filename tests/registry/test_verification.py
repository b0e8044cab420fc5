"""Edits made straight in the database are each found."""

import hashlib
import json

import pytest
import sqlalchemy as sa

from cart_service.registry import keys
from cart_service.registry.verification import verify
from tests.api.samples import STAIRS
from tests.harness import expect, refusal

EDITS = {
    "UPDATE audit_events SET actor = 'someone' WHERE id = 2": "Event 2 was edited",
    "UPDATE audit_events SET at = '2001' WHERE id = 2": "Event 2 was edited",
    "UPDATE audit_events SET details = 'not even JSON' WHERE id = 3": "Event 3 was edited",
    "DELETE FROM audit_events WHERE id = 1": "missing between 0 and 2",
    "DELETE FROM audit_events WHERE id = 4": "missing between 3 and 5",
    "DELETE FROM audit_events WHERE action = 'key.revoked'": "not its recorded head",
    "UPDATE audit_events SET id = -id WHERE id IN (2, 3); UPDATE audit_events SET id = 5 + id WHERE id < 0": "moved",
    "UPDATE chunks SET data = (SELECT data FROM chunks WHERE kind = 'dataset') WHERE kind = 'artifact'": "artifact",
    "DELETE FROM chunks WHERE kind = 'artifact'": "artifact of version 1",
    "DELETE FROM chunks WHERE kind = 'dataset'": "rows of dataset",
    "UPDATE steps SET risk = risk + 1e-15 WHERE step = 1 AND version = 2": "step rows of version 2",
    "UPDATE steps SET cv_score = 0 WHERE step = 1": "step rows of version 1",
    "DELETE FROM steps WHERE step = 2": "step rows",
    "DELETE FROM steps": "step rows",
    "UPDATE versions SET settings = '{}' WHERE version = 1": "Version 1 of 'm' was changed",
    "UPDATE versions SET archived_at = NULL": "Version 2 of 'm' was changed",
    "DELETE FROM versions WHERE version = 2": "Version 2 of 'm' was deleted",
    "UPDATE aliases SET step = 2": "Alias production of 'm' was changed",
    "INSERT INTO aliases VALUES ('m', 'shadow', 1, 0)": "Alias shadow of 'm' is stored, but no event",
    "UPDATE datasets SET erased_at = '2001'": "Dataset",
    "UPDATE api_keys SET role = 'admin'": "Key bot was changed",
    "UPDATE api_keys SET revoked_at = NULL": "Key bot was changed",
}


def run(db, statements):
    with db.write() as connection:
        for statement in statements.split(";"):
            connection.execute(sa.text(statement))


@pytest.fixture
def history(api, db):
    second = api.retrain(api.train(**STAIRS), seed=1)
    expect(api.post(f"{second}/archive"))
    keys.create(db, "bot", "read", "test")
    keys.revoke(db, "bot", "test")
    assert verify(db).intact


@pytest.mark.parametrize(("edit", "finding"), EDITS.items())
def test_an_edit_is_found(history, db, edit, finding):
    run(db, edit)
    found = verify(db)
    assert not found.intact
    assert finding in " ".join(found.problems)


def test_a_later_honest_change_does_not_cover_an_edit(api, db):
    version = api.train(**STAIRS)
    run(db, "UPDATE aliases SET step = 2; UPDATE versions SET note = 'approved'")
    expect(api.put("/models/m/aliases/production", json={"version": 1, "reason": "routine"}))
    expect(api.post(f"{version}/reproduce"))
    assert [problem.split()[0] for problem in verify(db).problems] == ["Alias", "Version"]


def test_only_a_kept_head_exposes_a_chain_cut_back_with_care(api, db):
    version = api.train(**STAIRS)
    earlier = verify(db).head
    api.post(f"{version}/reproduce")
    kept = api.read("/audit/verify", head=earlier)
    assert kept["intact"]
    run(db, f"DELETE FROM audit_events WHERE id = 4; UPDATE audit_head SET event = 3, hash = '{earlier}'")
    assert api.read("/audit/verify")["intact"]
    assert "cut short" in api.read("/audit/verify", head=kept["head"])["problems"][0]


def test_the_chain_can_be_checked_from_the_manual_alone(history, db):
    head = "0" * 64
    with db.read() as connection:
        for *columns, stored in connection.execute(sa.text("SELECT * FROM audit_events ORDER BY id")):
            text = json.dumps([head, *columns], separators=(",", ":"), ensure_ascii=False)
            head = hashlib.sha256(text.encode()).hexdigest()
            assert head == stored
    assert head == verify(db).head


def test_a_changed_artifact_is_never_served(api, db):
    version = api.train(**STAIRS)
    api.retrain(version, columns={"x": [1, 2], "y": [5, 6]})
    other = "SELECT data FROM chunks JOIN versions USING (digest) WHERE version = 2"
    run(db, f"UPDATE chunks SET data = ({other}) WHERE kind = 'artifact'")
    assert "no longer matches" in refusal(api.post(f"{version}/predict", json={"rows": [{"x": 1}]}), 500)
