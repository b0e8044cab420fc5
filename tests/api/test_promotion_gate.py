"""What every move of an alias must pass, and where a rollback goes."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from cart_service.registry import keys
from tests.api.samples import EXACT, STAIRS
from tests.harness import expect, refusal

PRODUCTION = "/models/m/aliases/production"
ROLLBACK = f"{PRODUCTION}/rollback"
pytestmark = pytest.mark.usefixtures("no_leases")


def promote(api, version, **more):
    return api.put(PRODUCTION, json={"version": version, "reason": "because", **more})


def roll_back(api, **more):
    return api.post(ROLLBACK, json={"reason": "undo", **more})


def test_only_a_caller_who_may_promote_gives_a_first_version_production(start_service):
    service = start_service(worker=False)
    db = service.runtime.db
    expect(service.api.post("/models/by-local/versions", json=STAIRS), 202)
    roles = {"admin": "admin", "trainer": "train", "revoked": "admin"}
    clients = {name: service.client(keys.create(db, name, role, "test")[1]) for name, role in roles.items()}
    for name, client in clients.items():
        expect(client.post(f"/models/by-{name}/versions", json=STAIRS), 202)
    keys.revoke(db, "revoked", "admin")
    service.run_queued_jobs()
    admin, trainer = clients["admin"], clients["trainer"]
    live = {model["name"]: list(model["aliases"]) for model in admin.read("/models")["models"]}
    assert live == {"by-local": ["production"], "by-admin": ["production"], "by-trainer": [], "by-revoked": []}
    assert "An admin can promote" in refusal(trainer.post("/models/by-trainer/predict", json={"rows": [{"x": 1}]}), 404)
    assert trainer.predict("/models/by-trainer/versions/1", [{"x": 4}])["predictions"] == [12]
    expect(admin.put("/models/by-trainer/aliases/production", json={"version": 1, "reason": "reviewed"}))
    assert admin.read("/audit/verify")["intact"]


@pytest.mark.parametrize(
    ("columns", "settings", "words"),
    [
        ({"z": [0, 0, 1, 1]}, {"target": "z"}, "version 2 predicts 'z' with the classes 0, 1."),
        ({"y": [0, 1, 2, 2]}, {"task": "classification"}, "with the classes 0, 1, 2."),
        ({"y": [False, False, True, True]}, {}, "with the classes false, true."),
        ({"y": [0, 0, 1, 1]}, {"task": "regression"}, "version 2 predicts 'y' as a number."),
    ],
)
def test_another_target_or_other_classes_must_be_asked_for(api, columns, settings, words):
    api.train(**EXACT, columns={"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]})
    api.train(**EXACT | settings, columns={"x": [1, 2, 3, 4], **columns})
    said = refusal(promote(api, 2), 409)
    assert words in said and "`allow_incompatible`" in said
    assert api.read(PRODUCTION)["revision"] == 1
    expect(api.put("/models/m/aliases/new", json={"version": 2, "reason": "no caller relies on it yet"}))
    expect(promote(api, 2, allow_incompatible=True))
    assert api.read("/audit", limit=1)["events"][0]["details"]["allow_incompatible"]
    assert "`allow_incompatible`" in refusal(roll_back(api), 409)
    assert expect(roll_back(api, allow_incompatible=True))["version"] == 1


def test_the_same_order_sent_twice_acts_once_even_through_two_processes(start_service):
    api, other = start_service().api, start_service(worker=False).api
    for _ in range(3):
        api.train(**STAIRS)
    expect(promote(api, 2))
    orders = [
        lambda client: promote(client, 3, expected_revision=2),
        lambda client: roll_back(client, expected_revision=3),
        lambda client: client.delete(PRODUCTION, params={"reason": "retired", "expected_revision": 4}),
    ]
    with ThreadPoolExecutor(4) as pool:
        for revision, (order, version) in enumerate(zip(orders, (3, 2, None), strict=True), 3):
            first, *others = map(expect, pool.map(order, [api, other] * 2))
            assert (first["revision"], first["version"]) == (revision, version) and others == [first] * 3
    assert api.read(f"{PRODUCTION}/history")["total"] == 5


def test_the_loser_of_a_race_is_told_who_won_and_why(api):
    api.retrain(api.train(**STAIRS))
    expect(promote(api, 2, expected_revision=1))
    for other_order in (promote(api, 1, expected_revision=1), promote(api, 2, expected_revision=1, reason="mine")):
        assert "'local' pointed it at version 2, step 0, with the reason 'because'" in refusal(other_order, 409)
    assert "revision 2" in refusal(roll_back(api, expected_revision=1), 409)


def test_a_rollback_passes_over_archived_versions_and_says_so_beforehand(api):
    for _ in range(3):
        api.train(**STAIRS)
    expect(promote(api, 2))
    expect(promote(api, 3))
    assert api.read(ROLLBACK)["version"] == 2
    expect(api.post("/models/m/versions/2/archive"))
    assert api.read(ROLLBACK)["version"] == 1
    undone = expect(roll_back(api))
    assert (undone["version"], undone["restores"]) == (1, 1)
    assert refusal(api.get(ROLLBACK), 409) == refusal(roll_back(api), 409)


def test_any_mix_of_moves_rollbacks_removals_and_archiving_behaves_as_a_stack(api):
    versions = list(range(1, 7))
    for _ in versions:
        api.train(**STAIRS)
    rng, stack, archived = random.Random(3), [1], set()
    for _ in range(120):
        draw, usable = rng.random(), [version for version in versions if version not in archived]
        if draw < 0.45:
            stack.append(expect(promote(api, rng.choice(usable)))["version"])
        elif draw < 0.55 and stack[-1]:
            stack.append(expect(api.delete(PRODUCTION, params={"reason": "retired"}))["version"])
        elif draw < 0.6 and len(usable) > 2 and (version := rng.choice(usable)) != stack[-1]:
            archived.add(expect(api.post(f"/models/m/versions/{version}/archive"))["version"])
        else:
            rest = stack[:-1]
            if rest and rest[-1] in archived:
                while rest and rest[-1] in {None, *archived}:
                    rest.pop()
            if rest:
                assert api.read(ROLLBACK)["version"] == expect(roll_back(api))["version"] == rest[-1]
                stack = rest
            else:
                refusal(roll_back(api), 409)
    assert len(archived) > 1 and api.read("/audit/verify")["intact"]
