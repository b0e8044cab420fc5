"""Promotion, its history, comparison and archiving."""

import random
from collections import Counter
from datetime import datetime, timedelta, timezone

from cart_service.registry import audit
from tests.api.samples import STAIRS, noisy_table
from tests.harness import expect, refusal

PRODUCTION = "/models/m/aliases/production"


def move(api, path=PRODUCTION, **body):
    return api.put(path, json={"reason": "because", **body})


def served(api):
    answer = expect(api.post("/models/m/predict", json={"rows": [{"x": 1}]}))
    return answer["version"], answer["subtree"]["step"]


def test_a_move_records_who_what_and_why(api):
    sequence = api.read(f"{api.train(target='y', columns=noisy_table(300))}/steps")
    moved = expect(move(api, version=1, max_leaves=2, reason="Simple enough to read"))
    assert moved["previous"] == {"version": 1, "step": sequence["cv_min"], "threshold": None, "challenger": None}
    assert (moved["actor"], moved["reason"], moved["selector"]) == ("local", "Simple enough to read", {"max_leaves": 2})
    assert moved["subtree"]["cv_score"] == sequence["steps"][moved["subtree"]["step"]]["cv_score"]
    assert moved["best_cv_score"] == sequence["steps"][sequence["cv_min"]]["cv_score"]
    assert api.read(PRODUCTION) == api.read(f"{PRODUCTION}/history")["history"][0] == moved
    assert api.read("/models/m/aliases") == {"total": 1, "aliases": [moved]}


def test_an_alias_pins_a_step_and_a_selector_overrides_it(api):
    api.train(**STAIRS)
    expect(move(api, "/models/m/aliases/mobile", version="latest", step=2))
    assert api.predict("/models/m/versions/mobile", [{"x": 1}])["predictions"] == [6]
    assert api.predict("/models/m/versions/mobile", [{"x": 1}], step=1)["predictions"] == [1]
    assert served(api) == (1, 0)
    expect(move(api, version="mobile"))
    assert served(api) == (1, 2)


def test_a_selector_is_resolved_against_the_version_promoted(api):
    api.retrain(api.train(**STAIRS), columns={"x": [1, 2, 3, 4], "y": [0, 20, 100, 120]})
    assert [expect(move(api, version=version, alpha=1))["subtree"]["leaves"] for version in (1, 2)] == [2, 4]


def test_a_bad_move_changes_nothing(api):
    api.train(**STAIRS)
    assert "reason" in refusal(api.put(PRODUCTION, json={"version": 1}))
    assert "reason" in refusal(move(api, version=1, reason=" "))
    assert "at most one" in refusal(move(api, version=1, step=1, alpha=0))
    assert "no version 2" in refusal(move(api, version=2), 404)
    assert "revision 1" in refusal(move(api, version=1, step=1, expected_revision=0), 409)
    for name in ("latest", "7"):
        assert "cannot name an alias" in refusal(move(api, f"/models/m/aliases/{name}", version=1))
    assert api.read(f"{PRODUCTION}/history")["total"] == 1
    assert expect(move(api, version=1, step=1, expected_revision=1))["revision"] == 2


def test_each_rollback_goes_one_move_further_back(api):
    api.retrain(api.train(**STAIRS))
    move(api, version=1, step=1)
    move(api, version=2, step=2)
    expect(api.delete(PRODUCTION, params={"reason": "retired"}))
    refusal(api.post("/models/m/predict", json={"rows": [{"x": 1}]}), 404)
    for target in [(2, 2), (1, 1), (1, 0)]:
        expect(api.post(f"{PRODUCTION}/rollback", json={"reason": "undo"}))
        assert served(api) == target
    assert "no move to undo" in refusal(api.post(f"{PRODUCTION}/rollback", json={"reason": "undo"}), 409)
    assert api.read("/audit/verify")["intact"]


def test_moves_and_rollbacks_in_any_order_behave_as_a_stack(api, no_leases):
    api.train(**STAIRS)
    rng, stack, revision = random.Random(0), [0], 1
    for _ in range(40):
        if rng.random() < 0.5:
            stack.append(rng.randrange(3))
            expect(move(api, version=1, step=stack[-1]))
            revision += 1
        elif expect(api.post(f"{PRODUCTION}/rollback", json={"reason": "undo"}), 200 if stack[1:] else 409).get("at"):
            stack.pop()
            revision += 1
        assert served(api) == (1, stack[-1])
    history = api.read(f"{PRODUCTION}/history", limit=2, offset=revision - 1)
    assert (history["total"], [each["revision"] for each in history["history"]]) == (revision, [1])
    assert "no alias" in refusal(api.post("/models/m/aliases/other/rollback", json={"reason": "undo"}), 404)


def test_as_of_gives_the_move_then_in_force(api):
    api.train(**STAIRS)
    first, second = api.read(PRODUCTION), expect(move(api, version=1, step=1))
    instant = datetime.fromisoformat(second["at"]).astimezone(timezone(timedelta(hours=2)))
    assert api.read(PRODUCTION, at=instant.isoformat()) == second
    assert expect(api.get(f"{PRODUCTION}?at={(instant - timedelta(microseconds=1)).isoformat()}")) == first
    assert "had no alias" in refusal(api.get(f"{PRODUCTION}?at=2001-01-01"), 404)
    for nonsense in ("Tuesday", "0001-01-01T00:00:00%2B10:00"):
        assert "ISO 8601" in refusal(api.get(f"{PRODUCTION}?at={nonsense}"))


def test_the_audit_log_filters(api):
    api.train(**STAIRS)
    api.train("other", **STAIRS)
    events = api.read("/audit")["events"]
    assert [event["action"] for event in events] == ["alias.moved", "version.trained"] * 2 + ["dataset.stored"]
    assert api.read("/audit", model="m")["events"] == events[2:4]
    assert api.read("/audit", since=events[3]["at"], until=events[1]["at"])["events"] == events[1:4]
    assert api.read("/audit", action="alias.moved", limit=1, offset=1) == {"total": 2, "events": [events[2]]}
    assert api.read("/audit", actor="nobody")["total"] == api.read("/audit", since="2999-01-01")["total"] == 0


def test_a_versions_events_are_its_own_and_the_moves_to_and_from_it(api, db):
    api.train("other", **STAIRS)
    for _ in range(11):
        api.train(**STAIRS)
    for version in (2, 11, 1):
        expect(move(api, version=version, reason='Not {"version":3,"step":0}'))
    expect(api.delete(PRODUCTION, params={"reason": "retired"}))
    for version, revisions in {1: [5, 4, 2, 1], 2: [3, 2], 3: [], 11: [4, 3]}.items():
        *moves, training = audit.of_version(db, "m", version)
        assert [event.details["revision"] for event in moves] == revisions
        assert (training.action, training.subject) == ("version.trained", str(version))


def test_an_archived_version_keeps_its_record_and_number(api):
    first = api.train(**STAIRS)
    second = api.retrain(first)
    assert "'production'" in refusal(api.post(f"{first}/archive"), 409)
    api.predict(second, [{"x": 1}])
    assert expect(api.post(f"{second}/archive", json={"reason": "worse"}))["archived_at"]
    assert "archived" in refusal(api.post(f"{second}/predict", json={"rows": [{"x": 1}]}), 410)
    assert "archived" in refusal(move(api, version=2), 409)
    assert api.read(f"{second}/steps")["total"] == 3
    assert api.read("/models/m/versions/latest")["version"] == 1
    assert api.retrain(first) == "/models/m/versions/3"


def test_compare_counts_the_flips_that_predict_gives(api):
    table = noisy_table(300)
    first = api.train(target="y", columns=table)
    relabelled = {**table, "y": ["awful" if x < -1 else y for x, y in zip(table["x"], table["y"], strict=True)]}
    second = api.retrain(first, columns=relabelled, ignore=["z"], max_depth=3)
    for rows, sent in [(table, {}), (fresh := noisy_table(80, seed=2), {"columns": fresh})]:
        answers = (expect(api.post(f"{v}/predict?step=1", json={"columns": rows})) for v in (first, second))
        pairs = Counter(zip(*(answer["predictions"] for answer in answers), strict=True))
        sides = {"baseline": {"ref": "production", "step": 1}, "candidate": {"ref": 2, "step": 1}}
        found = expect(api.post("/models/m/compare", json=sides | sent))
        flips = {(flip["baseline"], flip["candidate"]): flip["count"] for flip in found["decisions"]["flips"]}
        assert flips == {(old, new): count for (old, new), count in pairs.items() if old != new}
        assert found["decisions"]["changed"] == sum(flips.values()) > 0
    assert found["settings"].keys() == {"max_depth", "ignore", "positive"}  # three classes have no positive one
    assert found["features"] == {"added": [], "removed": ["z"], "changed": []}


def test_compare_shows_how_a_regression_shifts(api):
    api.train(**STAIRS)
    decisions = expect(api.post("/models/m/compare", json={"candidate": {"ref": 1, "step": 2}}))["decisions"]
    assert decisions["shift"] == {"up": 2, "down": 2, "mean": 0, "mean_absolute": 5, "max_absolute": 6}
    assert "'alpha'" in refusal(api.post("/models/m/compare", json={"candidate": {"ref": 1, "alhpa": 2}}))
