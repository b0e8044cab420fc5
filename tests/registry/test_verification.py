"""Edits made straight in the database are each found."""

import hashlib
import json
from contextlib import contextmanager, nullcontext
from copy import copy
from functools import partial
from itertools import product

import orjson
import pytest
import sqlalchemy as sa

from cart_service.cli.views import registry as terminal
from cart_service.registry import audit, keys
from cart_service.registry.schema import audit_events, chunks, metadata, sessions, workers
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
    "UPDATE aliases SET threshold = 0.2": "Alias production of 'm' was changed",
    "UPDATE alias_moves SET threshold = 0.2": "does not agree with event 3",
    "UPDATE evaluations SET summary = '{}'": "was changed outside",
    "DELETE FROM evaluations": "was deleted outside",
    "UPDATE aliases SET step = 2": "Alias production of 'm' was changed",
    "INSERT INTO aliases (model, name, version, step) VALUES ('m', 'shadow', 1, 0)": "Alias shadow of 'm' is stored",
    "UPDATE datasets SET erased_at = '2001'": "Dataset",
    "UPDATE api_keys SET role = 'admin'": "Key bot was changed",
    "UPDATE api_keys SET revoked_at = NULL": "Key bot was changed",
    "UPDATE audit_head SET at = '2999'": "not its recorded head",
    "DELETE FROM audit_head": "not its recorded head",
    "UPDATE models SET created_by = 'someone'": "Model 'm' was changed",
    "UPDATE models SET created_at = '2001-01-01T00:00:00.000000Z'": "Model 'm' was changed",
    "UPDATE models SET last_version = 1": "Model 'm' was changed",
    "INSERT INTO models VALUES ('ghost', 1, '2001', 'someone')": "Model 'ghost' is stored, but no version",
    "DELETE FROM models": "Model 'm' was deleted",
    "UPDATE fingerprints SET fingerprint = 'f'": "version 1 of 'm' does not have the fingerprint",
    "DELETE FROM fingerprints": "version 1 of 'm' does not have the fingerprint",
    "INSERT INTO steps VALUES ('m', 3, 0, 0, 1, 0, 1, 1, 0, 0, 0)": "step rows for version 3",
    "UPDATE alias_moves SET reason = 'approved'": "history of alias production of 'm' does not agree with event 3",
    "UPDATE alias_moves SET restores = 1": "does not agree with event 3",
    "UPDATE alias_moves SET subtree = 'nothing'": "does not agree with event 3",
    "UPDATE alias_moves SET event = 2": "has a move that no event made",
    "DELETE FROM alias_moves": "does not agree with event 3",
    "UPDATE jobs SET created_by = 'someone'": "did not end as its record says",
    "UPDATE jobs SET version = 1": "did not end as its record says",
    "UPDATE jobs SET status = 'queued', finished_at = NULL": "No job stands behind the event version.trained",
    "UPDATE jobs SET settings = '{}'": "does not agree with the version",
    "UPDATE jobs SET parent = NULL": "does not agree with the version",
    "UPDATE jobs SET result = replace(result, 'true', 'false')": "did not end as its record says",
    "UPDATE jobs SET status = 'cancelled' WHERE status = 'failed'": "did not end as its record says",
    "DELETE FROM jobs WHERE status = 'failed'": "No job stands behind the event job.failed",
}


def run(db, statements):
    with db.write() as connection:
        for statement in statements.split(";"):
            connection.execute(sa.text(statement))


@pytest.fixture
def history(api, db):
    second = api.retrain(api.train(**STAIRS), seed=1)
    expect(api.post(f"{second}/archive"))
    expect(api.post(f"{second}/reproduce"))
    refusal(api.post(f"{second}/retrain?wait=60", json={"target": "absent"}))
    expect(api.post(f"{second}/evaluate?save=true", json={"columns": STAIRS["columns"]}))
    keys.create(db, "bot", "read", "test")
    keys.revoke(db, "bot", "test")
    assert verify(db).intact


@contextmanager
def edited(db, statements):
    """Give the registry as seen from a transaction that makes the edit, and is rolled back afterwards."""
    no_foreign_keys = "PRAGMA foreign_keys = OFF" if db.is_sqlite else "SET session_replication_role = replica"
    with db.read() as connection:
        for statement in (no_foreign_keys, *statements.split(";")):
            connection.exec_driver_sql(statement)
        view = copy(db)
        view.read = view.snapshot = partial(nullcontext, connection)
        yield view


def test_each_edit_is_found(history, db):
    missed = {}
    for edit, finding in EDITS.items():
        with edited(db, edit) as view:
            if finding not in " ".join(problems := verify(view).problems):
                missed[edit] = problems
    assert missed == {}


@pytest.mark.database("sqlite")
def test_nonsense_in_any_column_is_found_or_known_not_to_be_and_never_stops_the_check(history, service, db):
    admin = service.client(keys.create(db, "ana", "admin", "test", models=["m"])[1])
    expect(admin.put("/models/m/policy", json={"approvals": True, "reason": "Two must agree."}))
    expect(admin.put("/models/m/aliases/production", json={"version": 1, "step": 1, "reason": "Smaller."}), 202)
    unnoticed = set()
    for table in metadata.tables.values():
        for column, nonsense in product(table.c, ("'nothing'", "-7", "x'00ff'", "CAST(x'ff' AS TEXT)")):
            if column is not audit_events.c.id or nonsense == "-7":  # SQLite takes nothing else for a row's id
                with edited(db, f"UPDATE OR IGNORE {table.name} SET {column.name} = {nonsense}") as view:
                    orjson.dumps([audit.events(view), audit.of_version(view, "m", 1), found := verify(view)])
                    unnoticed |= {str(column)} if found.intact else set()
    of_a_run = "progress attempts created_at started_at finished_at seconds idempotency_key request_digest"
    of_a_run += " error error_code error_setting error_column error_row validation_dataset"
    outside = [
        *map(str, (*sessions.c, *workers.c, chunks.c.written_at, chunks.c.is_padded, chunks.c.checksum)),
        *(f"jobs.{name}" for name in of_a_run.split()),
    ]
    assert unnoticed == set(outside)


@pytest.mark.parametrize(
    "edit",
    ["details = 'nothing'", "details = '[1]'", "details = '{}'", "action = 'odd'", "at = 'noon'", "model = NULL"],
)
def test_a_mangled_event_is_listed_as_edited_and_aliases_still_work(api, db, edit):
    api.train(**STAIRS)
    before = api.read("/models/m/aliases")
    run(db, f"UPDATE audit_events SET {edit} WHERE id IN (2, 3)")
    page = api.read("/audit")
    assert [event["edited"] for event in page["events"]] == [True, True, False]
    assert "\n".join(terminal.events(page)).count("EDITED") == 2
    assert audit.of_version(db, "m", 1)[0].edited
    assert "Event 3 was edited or moved." in api.read("/audit/verify")["problems"]
    assert api.read("/models/m/aliases") == before
    assert expect(api.put("/models/m/aliases/production", json={"version": 1, "reason": "go on"}))["revision"] == 2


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
    assert api.read("/audit/verify", head=f" {earlier.upper()} ")["intact"]
    run(db, "DELETE FROM audit_events WHERE id = 4; DELETE FROM jobs WHERE kind = 'reproduce'")
    run(db, f"UPDATE audit_head SET event = 3, hash = '{earlier}', at = (SELECT max(at) FROM audit_events)")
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
