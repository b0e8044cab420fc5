"""Erasure is true when it is reported, and SQLite's journal is only ever copied under the write lock."""

import io
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from cart_service.errors import Problem
from cart_service.registry import blobs, database, datasets, jobs, keys, space
from cart_service.registry.migration import migrate
from cart_service.registry.schema import chunks
from tests.api.samples import STAIRS
from tests.harness import expect, refusal

SECRET = b"private row"
on_sqlite = pytest.mark.database("sqlite")


def store(db, content=(SECRET + b"\n") * 5000):
    return datasets.store(db, datasets.Upload(blobs.Blob.of("dataset", io.BytesIO(content))), "test").id


def on_disk(db):
    """Ask another process, since closing one of these files here would drop this process's locks on it."""
    files = Path(db.url.database).parent.glob("registry.db*")
    return subprocess.run(["grep", "--quiet", "--text", SECRET, *files]).returncode == 0


@on_sqlite
@pytest.mark.parametrize("checkpointed", [False, True])
def test_erased_rows_are_gone_from_every_file(db, checkpointed):
    dataset = store(db)
    if checkpointed:
        db.checkpoint()
    assert on_disk(db)
    datasets.erase(db, dataset, "test")
    assert not on_disk(db)


@on_sqlite
@pytest.mark.parametrize("by_first_release", [False, True])
def test_rows_never_lie_in_a_page_that_sqlite_shares_and_rearranges(db, by_first_release):
    """Moving a value within such a page leaves a copy that no deletion clears."""
    stored = {store(db, SECRET * size): SECRET * size for size in (1, 100, 400, 5000)}
    if by_first_release:
        with db.write() as connection:
            for digest, rows in stored.items():
                connection.execute(chunks.update().filter_by(digest=digest).values(data=rows, is_padded=None))
        migrate(db)
    assert {digest: datasets.read(db, digest) for digest in stored} == stored
    space.flush_journal(db, 5)
    file = subprocess.run(["cat", db.path], capture_output=True, check=True).stdout
    pages = [file[start : start + 4096] for start in range(0, len(file), 4096)]
    assert {page[0] for page in pages if SECRET in page} == {0}  # a shared leaf starts with 13


@on_sqlite
def test_an_open_read_delays_the_report_of_an_erasure_and_no_other_write(api, db, monkeypatch):
    path = f"/datasets/{store(db)}"
    with closing(sqlite3.connect(db.url.database)) as reader, ThreadPoolExecutor(1) as pool:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM chunks").fetchall()
        monkeypatch.setattr("cart_service.registry.space.ERASURE_SECONDS", 0.05)
        assert "a copy stays on disk" in refusal(api.post(f"{path}/erase"), 503)

        monkeypatch.setattr("cart_service.registry.space.ERASURE_SECONDS", 120)
        erasure = pool.submit(api.post, f"{path}/erase")
        for seed in range(3):
            api.train(**STAIRS, seed=seed)
        assert not erasure.done() and on_disk(db)
        reader.rollback()
        assert expect(erasure.result())["erased_at"] and not on_disk(db)
    assert api.read("/audit", action="dataset.erased")["total"] == 1


def test_erasure_reaches_the_messages_that_quote_the_rows(api, db):
    table = b"x,y\n1,1\n2,2\n" + SECRET + b",3\n"
    failure = expect(api.upload("/models/m/versions?wait=60", table, target="y", types={"x": "numeric"}), 422)
    assert SECRET.decode() in api.read(f"/jobs/{failure['job']}")["error"]
    expect(api.post(f"/datasets/{failure['dataset']}/erase"))
    assert SECRET.decode() not in api.get("/jobs").text
    assert api.read("/audit/verify")["intact"]
    assert not db.is_sqlite or not on_disk(db)


def test_a_job_that_fails_after_its_validation_rows_were_erased_does_not_quote_them(start_service):
    api, db = (service := start_service(worker=False)).api, service.runtime.db
    held_out = store(db)
    queued = [
        expect(api.post("/models/m/versions", json=STAIRS | more), 202)
        for more in ({"validation_dataset": held_out, "cv_folds": None}, {})
    ]
    started = [jobs.start(db, job["id"]) for job in queued]
    datasets.erase(db, held_out, "test")
    for job in started:
        jobs.fail(db, job, Problem(422, "Row 1 holds 'private row'.", "bad_value", row=1))
    assert ["private" in jobs.get(db, job.id).error for job in started] == [False, True]


def test_an_erasure_that_was_cut_off_is_finished_by_the_sweep(db, monkeypatch):
    dataset = store(db)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(blobs, "delete_unused", lambda *_: exit(9))
        datasets.erase(db, dataset, "test")
    blobs.sweep(db)
    with db.read() as connection:
        assert connection.execute(sa.select(chunks.c.digest)).all() == []


@on_sqlite
def test_no_checkpoint_can_meet_a_commit_and_the_journal_still_stays_small(start_service, monkeypatch):
    monkeypatch.setattr(database, "JOURNAL_BYTES", 100_000)
    db, others_could_write = start_service(worker=False).runtime.db, []

    @sa.event.listens_for(db.engine, "before_cursor_execute")
    def try_to_write_meanwhile(connection, cursor, statement, *_):
        if "wal_checkpoint" in statement:
            with closing(sqlite3.connect(db.url.database, timeout=0)) as other:
                try:
                    others_could_write.append(bool(other.execute("BEGIN IMMEDIATE")))
                except sqlite3.OperationalError:
                    others_could_write.append(False)

    for number in range(40):
        keys.create(db, f"key{number}", "read", "test")
    assert Path(f"{db.url.database}-wal").stat().st_size < 300_000
    datasets.erase(db, store(db), "test")
    assert len(others_could_write) > 5 and not any(others_could_write)


@on_sqlite
def test_not_even_the_connections_of_dbos_checkpoint_by_themselves(start_service):
    db = start_service(worker=False).runtime.db
    foreign = sa.create_engine(db.url)
    with db.setting_up_other_pools():
        for engine in (db.engine, foreign):
            with engine.connect() as connection:
                assert connection.exec_driver_sql("PRAGMA wal_autocheckpoint").scalar() == 0
    foreign.dispose()
