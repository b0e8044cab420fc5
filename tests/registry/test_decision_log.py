"""The log against a plain list of decisions; erasure that is true when reported; and backup and restore."""

import random
import shutil
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest

from cart_service.errors import SetupError
from cart_service.registry import space
from cart_service.registry.backup import back_up
from cart_service.registry.database import Database
from cart_service.registry.decisions import blocks, outcomes, reading, rewriting
from cart_service.registry.decisions.appending import Appender, Receipt, receipt_of
from cart_service.registry.decisions.blocks import Source, moment_at
from cart_service.registry.decisions.reading import Window
from cart_service.registry.migration import migrate, require_current
from cart_service.worker import upkeep
from cart_service.worker.outages import OUTAGES
from tests.api.recorded import DECISIONS, customers, post_outcomes, recorded, serve, set_policy, start_recording
from tests.harness import InProcess, expect, refusal

on_sqlite = pytest.mark.database("sqlite")
NOW = timedelta(0)


def append(db, at, ids, alias=None, is_packed=False, model="m"):
    """Record one request, and return its decisions as a plain list."""
    n_rows, source = len(ids), Source(model, "prediction", 1, alias, None)
    columns = {"at": [at] * n_rows, "row": list(range(1, n_rows + 1)), "request_id": [f"r{at}"] * n_rows, "id": ids}
    table = pa.table(columns, blocks.KEYS)
    loose = blocks.loose(source, columns, list(map(str, blocks.KEYS.types)))
    Appender(db).append(list(blocks.packed(source, table)) if is_packed else [loose])
    return [row | {"alias": alias, "outcome:y": None} for row in table.to_pylist()]


def listed(parts, order):
    rows = [{"outcome:y": None, "alias": part.source.alias} | row for part in parts for row in part.table.to_pylist()]
    return [{name: row[name] for name in row if name != "rank"} for row in sorted(rows, key=order)]


def on_disk(db):
    """Ask another process, since closing one of these files here would drop this process's locks on it."""
    files = db.path.parent.glob("registry.db*")
    return set(
        subprocess.run(["grep", "-ahoE", "person[0-9]+x", *files], capture_output=True, text=True).stdout.split()
    )


def test_any_history_reads_back_as_a_plain_list_would(db, monkeypatch):
    for name, size in ("MOST_BLOCK_ROWS", 7), ("MOST_BATCH_BLOCKS", 3), ("BUCKETS", 2):
        monkeypatch.setattr(blocks, name, size)
    rng, expected, people = random.Random(0), [], [None, *map(str, range(25))]
    append(db, 5, people, model="another")

    def when(row):
        return row["at"], row["row"]

    for at in rng.sample(range(1, 500), 70):  # two processes commit in any order
        someone, action = rng.choice(people[1:]), rng.random()
        if action < 0.55:
            expected += append(db, at, rng.choices(people, k=rng.randint(1, 12)), rng.choice([None, "a"]), action < 0.2)
        elif action < 0.75:
            ids = rng.choices([*people[1:], "unknown"], k=8)
            _, matched = outcomes.post(db, "m", pa.array(ids), pa.table({"y": range(at, at + 8)}), "test")
            for value, id in enumerate(ids, start=at):
                max([row for row in expected if row["id"] == id], key=when, default={})["outcome:y"] = value
            assert matched.tolist() == [any(row["id"] == id for row in expected) for id in ids]
        elif action < 0.85:
            rewriting.pack(db, "m", NOW)
        else:
            window = Window("m", id=someone) if action < 0.95 else Window("m", until=moment_at(at // 4))
            left = [row for row in expected if (row["id"] != someone if window.id else row["at"] > at // 4)]
            assert rewriting.erase(db, window, "test", None) == len(expected) - len(left)
            expected = left
        alias, id, offset = rng.choice([None, "a"]), rng.choice([None, None, someone]), rng.randrange(9)
        window = Window("m", moment_at(at // 3), moment_at(at + 150), alias, id=id)
        inside = [row for row in expected if at // 3 <= row["at"] <= at + 150]
        inside = sorted((row for row in inside if alias in (None, row["alias"]) and id in (None, row["id"])), key=when)
        page = reading.page(db, window, 6, offset)
        assert listed(reading.read(db, window), when) == inside
        assert listed(page.items, lambda row: row["rank"]) == inside[::-1][offset : offset + 6]
        assert page.total == reading.count(db, window) == len(inside)
    assert reading.count(db, Window("another")) == len(people)


@on_sqlite
def test_an_erased_id_is_gone_from_every_file_wherever_its_bytes_have_been(db):
    rng, people = random.Random(0), [f"person{number}x" for number in range(40)]
    for turn in range(4):
        for at in range(150):
            ids = [rng.choice(people), "filler" * rng.randrange(150)]
            append(db, 1000 * turn + at, ids, rng.choice(["a", "b", None]))
        if turn == 1:
            rewriting.pack(db, "m", NOW)
        assert on_disk(db) >= set(people[:5])
        for person in people[:5]:
            rewriting.erase(db, Window("m", id=person), "test", None)
            assert space.flush_journal(db.decision_log, 5) and person not in on_disk(db)
        del people[:5]


@on_sqlite
def test_an_erasure_is_not_reported_while_a_read_keeps_a_copy(api, db, monkeypatch):
    start_recording(api)
    serve(api, customers(2) | {"customer": ["person1x", "person2x"]})
    post_outcomes(api, {"customer": ["person1x", "person2x"], "y": ["bad", "good"]})
    request = {"id": "person1x", "reason": "She asked."}
    monkeypatch.setattr("cart_service.registry.space.ERASURE_SECONDS", 0.05)
    with closing(sqlite3.connect(db.decision_log.path)) as reader:
        reader.execute("BEGIN").execute("SELECT count(*) FROM decision_blocks").fetchall()
        assert "a copy stays on disk" in refusal(api.post(f"{DECISIONS}/erase", json=request), 503)
    monkeypatch.undo()
    assert expect(api.post(f"{DECISIONS}/erase", json=request))["datasets"] == [] and "person1x" not in on_disk(db)
    assert recorded(api).select(["id", "outcome"]).to_pylist() == [{"id": "person2x", "outcome": "good"}]
    assert [event["details"]["decisions"] for event in api.read("/audit", action="decisions.erased")["events"]] == [
        0,
        1,
    ]
    assert "`id` or `until`" in refusal(api.post(f"{DECISIONS}/erase", json={"reason": "everything?"}))
    assert api.read("/audit/verify")["intact"]


def test_decisions_past_keep_days_go_and_so_do_old_receipts(api, db):
    start_recording(api, keep_days=30)
    for days in (31, 29):
        append(db, blocks.microseconds(datetime.now(UTC) - timedelta(days)), [str(days)])
    assert (rewriting.expire(db), rewriting.expire(db)) == (1, 0)
    assert [part.table["id"].to_pylist() for part in reading.read(db, Window("m"))] == [["29"]]
    (event,) = api.read("/audit", action="decisions.erased")["events"]
    assert (event["actor"], event["details"]["decisions"]) == ("service:keep_days", 1)
    for days in (31, 29):
        Appender(db).append(
            [], Receipt(str(days), "m", blocks.microseconds(datetime.now(UTC) - timedelta(days)), "", {})
        )
    rewriting.expire(db)
    assert receipt_of(db, "29") and not receipt_of(db, "31")


@on_sqlite
def test_decisions_that_expired_during_an_open_read_leave_the_disk_at_the_next_try(service, api, db, monkeypatch):
    start_recording(api, keep_days=30)
    append(db, blocks.microseconds(datetime.now(UTC) - timedelta(31)), ["person1x"])
    with monkeypatch.context() as patch, closing(sqlite3.connect(db.decision_log.path)) as reader:
        patch.setattr("cart_service.registry.space.ERASURE_SECONDS", 0.05)
        reader.execute("BEGIN").execute("SELECT count(*) FROM decision_blocks").fetchall()
        with pytest.raises(OUTAGES):
            upkeep.expire(service.runtime)
        assert on_disk(db) == {"person1x"}
    upkeep.expire(service.runtime)
    assert not on_disk(db)


@on_sqlite
def test_a_backup_is_one_file_with_the_decisions_and_no_stray_log_is_taken_for_its_own(api, db, tmp_path):
    start_recording(api)
    serve(api, customers(1200))
    serve(api, customers(2) | {"customer": ["person1x", "c0"]})
    post_outcomes(api, {"customer": ["c0", "c1"], "y": ["bad", "good"]})
    (home := tmp_path / "restored").mkdir()
    back_up(db, backup := tmp_path / "backup")
    shutil.copy(backup, path := home / "registry.db")

    def start():
        with closing(Database(f"sqlite:///{path}")) as restored:
            migrate(restored)
            require_current(restored)

    with closing(Database(f"sqlite:///{path}")) as restored, pytest.raises(SetupError, match="just restored"):
        require_current(restored)
    start()
    with closing(InProcess(f"sqlite:///{path}")) as service:
        assert recorded(service.api) == recorded(api) and service.api.read(DECISIONS, id="c1")["total"] == 1
        expect(service.api.post(f"{DECISIONS}/erase", json={"id": "person1x", "reason": "asked to"}))
        assert not on_disk(service.runtime.db)
        set_policy(service.api, record=False)
    log = (home / "registry.db-decisions").rename(home / "moved")
    with pytest.raises(SetupError, match="which is missing"):
        start()
    log.rename(home / "registry.db-decisions")
    shutil.copy(backup, path)
    with pytest.raises(SetupError, match="Move it away"):
        start()
