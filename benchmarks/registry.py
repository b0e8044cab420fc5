"""Time what users call on a large registry: one model that has all the versions and all the audit events."""

import argparse
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.contest import print_head, print_row
from benchmarks.features import seconds
from cart_service import demo
from cart_service.registry import audit
from cart_service.registry.values import timestamp, to_json
from tests.harness import Api, Server, run_cart

MODEL = "/models/penguins"
PRODUCTION = f"{MODEL}/aliases/production"
MOVES_FROM_EVENTS = """
    INSERT INTO alias_moves
    SELECT model, subject, details ->> 'revision', id, at, actor, action, details ->> 'version',
        details ->> '$.subtree.step', details ->> '$.previous.version', details ->> '$.previous.step', NULL,
        details -> 'subtree', details -> 'selector', :score, details ->> 'reason'
    FROM audit_events WHERE action = 'alias.moved'
"""
Row = dict[str, Any]


def fill(file: Path, n_versions: int, n_events: int) -> None:
    """Copy the one training there is, and then promote the versions in turn, with a chain that verifies."""

    def last(table: str) -> Row:
        return dict(db.execute(f"SELECT * FROM {table}").fetchall()[-1])

    def insert(table: str, rows: Iterable[Row]) -> None:
        places = ", ".join(f":{column}" for column in last(table))
        db.executemany(f"INSERT INTO {table} VALUES ({places})", rows)

    def training(copy: Row) -> Row:
        details = to_json(json.loads(trained["details"]) | {"job": copy["job"]})
        return trained | {"subject": str(copy["version"]), "seal_after": audit.seal(copy), "details": details}

    def promotions() -> Iterator[Row]:
        for revision in range(2, n_events - n_versions):
            before, previous = audit.seal(alias), {"version": alias["version"], "step": alias["step"]}
            alias["version"] = revision % n_versions + 1
            details = to_json(first_move | {"revision": revision, "version": alias["version"], "previous": previous})
            seals = {"seal_before": before, "seal_after": audit.seal(alias)}
            yield moved | {"actor": f"key{revision % 10}", "details": details, **seals}

    def chained(events: Iterable[Row]) -> Iterator[Row]:
        for event in events:
            event |= {"id": head["event"] + 1, "at": timestamp()}
            event["hash"] = audit.link(head["hash"], list(event.values())[:-1])
            head.update(event=event["id"], at=event["at"], hash=event["hash"])
            yield event

    with closing(sqlite3.connect(file)) as db, db:
        db.row_factory = sqlite3.Row
        db.execute("PRAGMA cache_size = -500000")
        version, job, workflow, alias, head = map(
            last, ("versions", "jobs", "workflow_status", "aliases", "audit_head")
        )
        _, trained, moved = map(dict, db.execute("SELECT * FROM audit_events"))
        first_move, steps = json.loads(moved["details"]), list(map(dict, db.execute("SELECT * FROM steps")))
        copies = [version | {"version": number, "job": f"{number:032x}"} for number in range(2, n_versions + 1)]
        insert("jobs", (job | {"id": each["job"], "version": each["version"]} for each in copies))
        insert("workflow_status", (workflow | {"workflow_uuid": f"{each['job']}-quick"} for each in copies))
        insert("versions", copies)
        insert("steps", (step | {"version": each["version"]} for each in copies for step in steps))
        insert("audit_events", chained(chain(map(training, copies), promotions())))
        db.execute("DELETE FROM alias_moves")
        db.execute(MOVES_FROM_EVENTS, {"score": first_move["best_cv_score"]})
        db.execute("UPDATE audit_head SET event = :event, at = :at, hash = :hash", head)
        db.execute("UPDATE aliases SET version = :version", alias)
        db.execute("UPDATE models SET last_version = ?", [n_versions])


def verify(api: Api) -> None:
    assert api.read("/audit/verify")["intact"]


def calls(server: Server, n_versions: int, n_events: int) -> Iterator[tuple[str, Callable[[], Any]]]:
    api = server.api
    early = api.read("/audit", action="version.trained", limit=1)["events"][0]["at"]
    for path in (
        "/models",
        f"{MODEL}/versions",
        f"{MODEL}/versions?offset={n_versions - 100}",
        f"{MODEL}/versions/latest",
        "/jobs",
        f"/jobs?model=penguins&status=succeeded&offset={n_versions - 100}",
        f"{MODEL}/aliases",
        f"{PRODUCTION}?at={early}",
        f"{PRODUCTION}/history",
        f"{PRODUCTION}/history?offset={n_events - n_versions - 100}",
        "/audit",
        f"/audit?offset={n_events - 100}",
        "/audit?model=penguins",
        "/audit?actor=key3",
        "/audit?model=penguins&actor=key3&action=alias.moved",
        "/audit?model=penguins&actor=nobody",
        f"/audit?since={early}",
        f"{MODEL}/versions/2/export?format=report",
    ):
        yield f"GET {path.replace(early, 'EARLY')}", partial(api.get, path)
    version = f"{MODEL}/versions/2"
    for path in ("/", MODEL, version, f"{version}/record", f"{version}/promote", "/jobs", "/audit", "/metrics"):
        yield f"page {path}", partial(api.get, server.url + path)
    yield "a verification", partial(verify, api)
    yield "a promotion", partial(api.put, PRODUCTION, json={"version": 2, "reason": "timing"})
    yield "a rollback", partial(api.post, f"{PRODUCTION}/rollback", json={"reason": "timing"})
    yield "a prediction", partial(api.post, f"{MODEL}/predict", json={"rows": [demo.ROW]})
    yield "a training", api.train_penguins
    for command in (("versions", "penguins"), ("audit",)):
        yield f"cart {command[0]}", partial(run_cart, *command, "--url", server.url)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--versions", type=int, default=10_000)
    parser.add_argument("--events", type=int, default=1_000_000)
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        file = Path(name, "registry.db")
        start = partial(Server, f"sqlite:///{file}", file.parent, "--web-workers", "1")
        with closing(start()) as server:
            server.api.train_penguins()
            server.stop()
        fill(file, options.versions, options.events)
        with closing(start()) as server:
            server.api.event_hooks = {}  # no check of each answer against the specification
            assert server.api.read("/audit")["total"] == options.events
            print_head(f"{options.versions:,} versions, {options.events:,} events", "Seconds")
            for what, call in calls(server, options.versions, options.events):
                print_row(what, seconds(call))


if __name__ == "__main__":
    main()
