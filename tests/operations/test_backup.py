"""A copy of a registry in use restores to a whole registry."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from click.testing import CliRunner

from cart_service.cli import main
from cart_service.registry.database import Database
from cart_service.registry.migration import migrate
from tests.api.samples import STAIRS
from tests.databases import postgres_programs
from tests.harness import InProcess


def backup(destination, url):
    return CliRunner().invoke(main, ["backup", str(destination), "--database", url])


def check_restored(url):
    with closing(Database(url)) as db:
        migrate(db)
    with closing(InProcess(url)) as restored:
        assert restored.api.read("/audit/verify")["intact"]
        assert restored.api.predict(restored.api.retrain("/models/m/versions/1"), [{"x": 4}])["predictions"] == [12]


@pytest.mark.database("sqlite")
def test_a_backup_made_during_trainings_is_whole(api, database_url, tmp_path):
    api.train(**STAIRS)
    done, copies = threading.Event(), [tmp_path / f"copy {number}.db" for number in range(3)]

    def keep_training():
        while not done.is_set():
            api.train(**STAIRS)

    with ThreadPoolExecutor(1) as pool:
        training = pool.submit(keep_training)
        outcomes = [backup(copy, database_url).exit_code for copy in copies]
        done.set()
    training.result()
    assert outcomes == [0, 0, 0]
    for copy in copies:
        assert copy.stat().st_mode & 0o777 == 0o600
        check_restored(f"sqlite:///{copy}")


def test_a_backup_that_cannot_be_made_says_why_and_leaves_nothing(tmp_path):
    (text := tmp_path / "notes.txt").write_text("These are not the pages of a database." * 9)
    for destination, url, words in [
        ("copy.db", f"sqlite:///{tmp_path}/typo.db", "no registry"),
        ("copy.db", "postgresql://localhost/cart", "pg_dump"),
        ("copy.db", f"sqlite:///{text}", "not a database"),
        ("no/copy.db", f"sqlite:///{text}", "No such file"),
        ("notes.txt", f"sqlite:///{text}", "exists"),
    ]:
        outcome = backup(tmp_path / destination, url)
        assert outcome.exit_code == 1 and words in outcome.output
    assert list(tmp_path.iterdir()) == [text]


@pytest.mark.database("postgres")
def test_a_dump_restores_into_an_empty_database(api, database_url, empty_database_url, tmp_path):
    if not (programs := postgres_programs()):
        pytest.skip("pg_dump is not installed")
    api.train(**STAIRS)
    dump = tmp_path / "cart.dump"
    subprocess.run([programs / "pg_dump", "--format=custom", "--file", dump, database_url], check=True)
    subprocess.run([programs / "pg_restore", "--no-owner", "--dbname", empty_database_url, dump], check=True)
    check_restored(empty_database_url)
