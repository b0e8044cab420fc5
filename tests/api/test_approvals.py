"""Second-person approval: no single key can put a version into a guarded alias."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from cart_service.registry import keys
from tests.api.samples import EXACT, STAIRS, noisy_table
from tests.harness import expect, refusal

pytestmark = [pytest.mark.database("sqlite"), pytest.mark.usefixtures("no_leases")]
on_both_databases = pytest.mark.database("sqlite", "postgres")

PRODUCTION = "/models/m/aliases/production"
POLICY, PROPOSALS = "/models/m/policy", "/models/m/proposals"


@pytest.fixture
def person(service, db):
    """`person(name, role)`: a client with a key from the command line."""
    return lambda name, role="admin": service.client(keys.create(db, name, role, "cli:root")[1])


@pytest.fixture
def key_from(service):
    def make(maker, name, role="admin"):
        return service.client(expect(maker.post("/keys", json={"name": name, "role": role}), 201)["key"])

    return make


@pytest.fixture
def ana(person):
    return person("ana")


@pytest.fixture
def ben(person):
    return person("ben")


@pytest.fixture
def guarded(ana, ben):
    """Ana has trained three versions. The first is in production, and approvals are on."""
    for _ in range(3):
        ana.train(**STAIRS)
    set_approvals(ana, True)


def set_approvals(api, on, status=200, **more):
    return expect(api.put(POLICY, json={"approvals": on, "reason": "the rules", **more}), status)


def propose(api, version, path=PRODUCTION, **more):
    return expect(api.put(path, json={"version": version, "reason": "better", **more}), 202)["proposal"]


def decide(api, proposal, verdict="approve"):
    return api.post(f"{PROPOSALS}/{proposal['id']}/{verdict}", json={"reason": "checked"})


def roll_back(api):
    return api.post(f"{PRODUCTION}/rollback", json={"reason": "undo"})


def serving(api):
    return api.predict("/models/m/versions/production", [{"x": 1}])["version"]


def status_of(api, proposal):
    return api.read(f"{PROPOSALS}/{proposal['id']}")["status"]


def test_a_move_waits_for_a_second_person(ana, ben, guarded):
    proposal = propose(ana, "latest", step=1)
    assert propose(ana, "latest", step=1) == proposal and serving(ana) == 1
    ana.train(**STAIRS)  # `latest` meant version 3, and still does
    assert "'ana' proposed it" in refusal(decide(ana, proposal), 403)
    assert ana.read(PROPOSALS, status="pending") == {"total": 1, "proposals": [proposal]}
    approved = expect(decide(ben, proposal))
    assert (approved["status"], approved["closed_by"], approved["closing_reason"]) == ("approved", "ben", "checked")
    assert expect(decide(ben, proposal)) == approved
    move = ana.read(PRODUCTION)
    assert (move["version"], move["subtree"]["step"], move["revision"], serving(ana)) == (3, 1, 2, 3)
    assert (move["actor"], move["reason"], move["approved_by"], move["proposal_id"]) == ("ana", "better", "ben", 1)
    assert "was approved by 'ben'" in refusal(decide(ana, proposal, "reject"), 409)
    assert [event["action"] for event in ana.read("/audit", limit=2)["events"]] == ["alias.moved", "proposal.approved"]
    assert ana.read("/audit/verify")["intact"]


def test_a_proposal_holds_its_evidence_and_no_single_row(ana, ben, person):
    table = noisy_table(200)
    ana.train(target="y", columns=table)
    version = ana.train(target="y", columns=table, max_depth=1)
    few = {name: values[:3] for name, values in table.items()}
    odd = table | {"group": ["Ms Private", *table["group"][1:]]}
    saved = [expect(ana.post(f"{version}/evaluate?save=true", json={"columns": rows})) for rows in (few, odd)]
    set_approvals(ana, True)
    proposal, reader = propose(ana, 2, threshold=0.3), person("reader", "read")
    sides = {"baseline": {"ref": "production"}, "candidate": {"ref": 2, "threshold": 0.3}}
    compared = expect(reader.post("/models/m/compare", json=sides))
    assert proposal["comparison"]["decisions"] == compared["decisions"] and compared["decisions"]["changed"]
    assert [(each["id"], each["score"]) for each in proposal["evaluations"]] == [(saved[1]["id"], saved[1]["score"])]
    assert saved[1]["warnings"][0]["rows"] and not proposal["evaluations"][0]["warnings"][0]["rows"]
    expect(ana.post(f"/datasets/{compared['candidate']['dataset']}/erase"))
    assert reader.read(f"{PROPOSALS}/1") == proposal and "Ms Private" not in str(proposal)
    refusal(decide(reader, proposal), 403)
    expect(decide(ben, proposal))


def test_the_approver_is_not_the_trainer_nor_any_key_that_comes_from_the_trainer_or_proposer(
    ana, ben, person, key_from
):
    tom, cleo = person("tom"), person("cleo")
    heirs = {"ana": key_from(key_from(ana, "ana-1"), "ana-2"), "tom": key_from(key_from(tom, "tom-1"), "tom-2")}
    expect(tom.delete("/keys/tom-1"))
    ben.train(**STAIRS)
    tom.train(**STAIRS)
    set_approvals(ana, True)
    challenge = {"challenger": {"version": 2, "share": 0.1}}
    for proposal in (propose(ana, 2), propose(ana, "production", **challenge)):
        assert "'tom' trained version 2" in refusal(decide(tom, proposal), 403)
        for maker, heir in heirs.items():
            assert f"comes from {maker!r}" in refusal(decide(heir, proposal), 403)
    assert proposal["comparison"] is None and proposal["challenger_comparison"]["candidate"]["version"] == 2
    expect(decide(ben, proposal))  # the champion, which he trained, stays as it is
    smaller = propose(ana, 1, step=1)
    refusal(decide(ben, smaller), 403)
    expect(decide(key_from(cleo, "cleo-1"), smaller))


def test_keys_that_one_admin_made_beforehand_are_different_people(api, key_from):
    for _ in range(2):
        api.train(**STAIRS)
    root = key_from(api, "root")
    ana, ben = key_from(root, "ana"), key_from(root, "ben")
    set_approvals(root, True)
    proposal = propose(ana, 2)
    assert "comes from 'local'" in refusal(decide(root, proposal), 403)
    expect(decide(ben, proposal))
    expect(decide(root, set_approvals(ana, False, 202)["proposal"]))


@on_both_databases
def test_one_admin_cannot_become_two_by_making_keys(ana, person, key_from):
    trainer = person("trainer", "train")
    trainer.train(**STAIRS)
    set_approvals(ana, True)
    first, second = key_from(ana, "first"), key_from(ana, "second")
    puppets = [ana, first, second, key_from(first, "third")]
    set_approvals(ana, True, keep_days=5)  # a later change of the policy does not make these keys old
    for proposer in puppets:
        for proposal in (propose(proposer, 1), set_approvals(proposer, False, 202)["proposal"]):
            for approver in puppets:
                assert expect(decide(approver, proposal), 403)["code"] == "not_a_second_person"
    assert ana.read("/models/m")["aliases"] == {}


def test_the_local_caller_is_one_person_with_the_keys_that_it_makes(api, person, key_from):
    api.train(**STAIRS)
    set_approvals(api, True)
    refusal(decide(api, proposal := propose(api, 1, step=1)), 403)
    root = key_from(api, "root")
    for approver in (root, key_from(root, "other")):
        refusal(decide(approver, proposal), 403)
    expect(decide(person("ben"), proposal))


def test_a_first_version_gets_no_alias_under_a_policy_that_came_before_it(start_service):
    service = start_service(worker=False)
    expect(service.api.post("/models/m/versions", json=STAIRS), 202)
    set_approvals(service.api, True)  # while the training waits
    assert service.api.read(PROPOSALS)["total"] == 0
    service.run_queued_jobs()
    assert service.api.read("/models/m")["aliases"] == {}
    assert propose(service.api, 1)["comparison"] is None


def test_an_import_gets_no_alias_and_neither_its_importer_nor_its_trainer_approves(ana, ben, person):
    trained, cleo = ana.train("draft", **STAIRS), person("cleo")
    set_approvals(ben, True)
    expect(ben.post("/models/m/import", content=ana.get(f"{trained}/export?format=bundle").content), 201)
    assert ana.read("/models/m")["aliases"] == {}
    proposal = propose(cleo, 1)
    assert "'ben' imported version 1" in refusal(decide(ben, proposal), 403)
    assert "in another registry" in refusal(decide(ana, proposal), 403)
    expect(decide(person("dora"), proposal))
    expect(ben.post("/models/m/import", content=ana.get(f"{trained}/export?format=bundle").content), 201)
    assert propose(cleo, 2)["comparison"]["candidate"]["version"] == 2


def test_every_change_of_what_an_alias_answers_waits(ana):
    for _ in range(2):
        ana.train(**EXACT, columns={"x": [1, 2, 3, 4], "y": list("aaab")})
    challenger = {"version": 2, "share": 0.1}
    expect(ana.put(PRODUCTION, json={"challenger": challenger, "reason": "a trial"}))
    set_approvals(ana, True)
    before = ana.read("/models/m")["aliases"]
    for change in ({"step": 1}, {"threshold": 0.1}, {"challenger": challenger | {"share": 1}}):
        propose(ana, "production", **{"challenger": challenger} | change)
    propose(ana, 2, "/models/m/aliases/staging")
    assert ana.read("/models/m")["aliases"] == before
    expect(ana.delete(PRODUCTION, params={"reason": "stop at once"}))
    propose(ana, 2)
    assert ana.read("/models/m")["aliases"] == {}
    expect(roll_back(ana))
    assert ana.read("/models/m")["aliases"] == before
    propose(ana, "production", step=1)
    assert expect(ana.put(PRODUCTION, json={"challenger": None, "reason": "it lost"}))["challenger"] is None
    propose(ana, "production")


def test_what_no_approval_could_allow_is_refused_at_once(ana, ben, guarded):
    ana.train(**EXACT, columns={"x": [1, 2, 3, 4], "y": list("aabb")})
    expect(ana.post("/models/m/versions/3/archive"))
    for request in ({"version": 3}, {"version": 4}, {"version": 2, "expected_revision": 7}):
        refusal(ana.put(PRODUCTION, json={"reason": "no", **request}), 409)
    assert ana.read(PROPOSALS)["total"] == 0
    refusal(ana.get(f"{PROPOSALS}/1"), 404)
    expect(decide(ben, propose(ana, 4, allow_incompatible=True)))


@on_both_databases
def test_a_proposal_lapses_when_what_it_rests_on_changes(ana, ben, person, guarded):
    archived, overtaken, winner = propose(ana, 3), propose(ana, 2, step=1), propose(ana, 2)
    elsewhere, off = propose(ana, 2, "/models/m/aliases/staging"), set_approvals(ana, False, 202)["proposal"]
    expect(ana.post("/models/m/versions/3/archive"))
    assert "lapsed. Version 3 was archived" in refusal(decide(ben, archived), 409)
    expect(decide(ben, winner))
    expect(roll_back(ana))  # the alias points where it did, and still it has moved
    assert "lapsed. The alias 'production' moved" in refusal(decide(ben, overtaken), 409)
    set_approvals(ben, True, keep_days=9)
    assert (status_of(ana, off), status_of(ana, elsewhere)) == ("lapsed", "pending")
    expect(ben.delete("/keys/ana"))
    assert "revoked" in refusal(decide(ben, elsewhere), 409)
    assert expect(decide(ben, elsewhere, "reject"))["status"] == "rejected"
    assert "was rejected by 'ben'" in refusal(decide(person("cleo"), elsewhere), 409)
    assert ben.read("/audit/verify")["intact"]


def test_a_damaged_version_can_be_replaced(ana, ben, db, start_service):
    ana.train(**STAIRS)
    ana.train(**STAIRS, max_depth=1)
    set_approvals(ana, True)
    digest = ana.read("/models/m/versions/1")["digest"]
    with db.write() as connection:
        connection.exec_driver_sql(f"DELETE FROM chunks WHERE digest = '{digest}'")
    fresh = start_service(worker=False).client(keys.create(db, "cleo", "admin", "cli:root")[1])
    expect(decide(ben, propose(fresh, 2)))


def test_turning_approvals_off_needs_approval(ana, ben, guarded):
    waiting, off = propose(ana, 2), set_approvals(ana, False, 202, keep_days=30)["proposal"]
    assert (off["kind"], off["policy"]) == ("policy", {"approvals": False, "keep_days": 30})
    assert (ana.read(POLICY)["approvals"], ana.read(POLICY)["keep_days"]) == (True, None)
    refusal(decide(ana, off), 403)
    expect(decide(ben, off))
    assert (ana.read(POLICY)["approvals"], ana.read(POLICY)["keep_days"]) == (False, 30)
    assert status_of(ana, waiting) == "lapsed"
    expect(ana.put(PRODUCTION, json={"version": 2, "reason": "alone"}))
    assert ana.read("/audit/verify")["intact"]


@on_both_databases
def test_a_rollback_needs_no_approval_unless_its_target_never_served_under_the_policy(ana, ben):
    for _ in range(3):
        ana.train(**STAIRS)
    expect(ana.put(PRODUCTION, json={"version": 2, "reason": "before the policy"}))
    set_approvals(ana, True)
    expect(decide(ben, propose(ana, 3)))
    assert expect(roll_back(ana))["version"] == 2
    proposal = expect(roll_back(ana), 202)["proposal"]
    assert (proposal["kind"], proposal["move"]["version"], serving(ana)) == ("rollback", 1, 2)
    expect(decide(ben, proposal))
    assert (ana.read(PRODUCTION)["action"], ana.read(PRODUCTION)["restores"]) == ("alias.rolled_back", 1)
    expect(decide(ben, propose(ana, 3)))
    assert expect(roll_back(ana))["version"] == 1
    assert ana.read("/audit/verify")["intact"]


def test_one_key_cannot_go_back_to_what_was_rolled_back(ana, ben, guarded):
    for version in (2, 3, 2):
        expect(decide(ben, propose(ana, version)))
    assert expect(roll_back(ana))["version"] == 3
    assert expect(roll_back(ana), 202)["proposal"]["move"]["version"] == 2


def test_whatever_one_key_does_only_what_stood_or_was_approved_ever_serves(ana, ben, key_from):
    rng, versions = random.Random(0), range(1, 6)
    for version in versions:
        ana.train(**STAIRS)
        expect(ana.put(PRODUCTION, json={"version": version, "step": 1, "reason": "before the policy"}))
    set_approvals(ana, True)
    hands, allowed = [ana, key_from(ana, "left"), key_from(ana, "right")], [ana.read("/models/m")["aliases"]]

    def subtree():
        return {"version": rng.choice(versions), "step": rng.randrange(3)}

    def newest():
        return {"id": ana.read(PROPOSALS, limit=0)["total"]}

    attempts = [
        lambda api: api.put(PRODUCTION, json={"reason": "r", **subtree()}),
        lambda api: api.put(PRODUCTION, json={"reason": "r", "challenger": {"share": 1, **subtree()}}),
        lambda api: api.put(PRODUCTION, json={"reason": "r", "challenger": None}),
        lambda api: api.delete(PRODUCTION, params={"reason": "r"}),
        lambda api: api.put(POLICY, json={"approvals": False, "reason": "r"}),
        lambda api: rng.random() < 0.2 and api.post(f"/models/m/versions/{rng.choice(versions)}/archive"),
        lambda api: decide(api, newest()),
        *[roll_back] * 2,
    ]
    for _ in range(60):
        answer = rng.choice(attempts)(rng.choice(hands))
        if answer and answer.status_code == 202 and answer.json()["proposal"]["move"] and rng.random() < 0.3:
            expect(decide(ben, answer.json()["proposal"]))
            allowed.append(ana.read("/models/m")["aliases"])
        champions = [{"production": to["production"] | {"challenger": None}} for to in allowed]
        assert ana.read("/models/m")["aliases"] in [{}, *allowed, *champions]
    assert len(allowed) > 2 and ana.read(POLICY)["approvals"] and ana.read("/audit/verify")["intact"]


@on_both_databases
def test_racing_verdicts_through_two_processes_have_one_winner(ana, guarded, start_service, db):
    services = [start_service(worker=False) for _ in range(2)]
    judges = [services[n % 2].client(keys.create(db, f"judge-{n}", "admin", "cli:root")[1]) for n in range(4)]
    with ThreadPoolExecutor(4) as pool:
        for _ in range(3):
            revision = ana.read(PRODUCTION)["revision"]
            first, second = propose(ana, 2), propose(ana, 3)
            verdicts = ["approve", "approve", "reject", "approve"]
            answers = list(pool.map(decide, judges, [first, second, first, first], verdicts))
            assert {answer.status_code for answer in answers} == {200, 409}
            (winner,) = [answer.json() for answer in answers if answer.json()["status"] == "approved"]
            move = ana.read(PRODUCTION)
            assert (move["revision"], move["proposal_id"]) == (revision + 1, winner["id"])
            assert (move["version"], move["approved_by"]) == (winner["move"]["version"], winner["closed_by"])
    assert ana.read(PROPOSALS, status="pending")["total"] == 0 and ana.read("/audit/verify")["intact"]


@on_both_databases
def test_a_move_that_races_the_policy_lands_before_it_or_waits(ana, ben):
    with ThreadPoolExecutor(2) as pool:
        for model in "abcd":
            ana.train(model, **STAIRS)
            move = pool.submit(ana.put, f"/models/{model}/aliases/new", json={"version": 1, "reason": "quick"})
            expect(ben.put(f"/models/{model}/policy", json={"approvals": True, "reason": "the rules"}))
            status = move.result().status_code
            newest = ana.read("/audit", model=model, limit=1)["events"][0]["action"]
            assert (status, newest) in [(200, "policy.changed"), (202, "proposal.made")]


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        ("UPDATE proposals SET move = replace(move, '\"version\":3', '\"version\":2') WHERE id = 2", "Proposal 2"),
        ("UPDATE proposals SET evidence = NULL WHERE id = 1", "Proposal 1"),
        ("DELETE FROM proposals WHERE id = 1", "Proposal 1"),
        ("UPDATE alias_moves SET guarded = true WHERE revision = 1", "alias production"),
        ("UPDATE policies SET approvals = false", "Policy m"),
    ],
)
def test_verification_finds_an_edited_proposal_or_policy(ana, ben, db, guarded, edit, named):
    expect(decide(ben, propose(ana, 2)))
    pending = propose(ana, 3)
    with db.write() as connection:
        connection.exec_driver_sql(edit)
    assert named in ana.read("/audit/verify")["problems"][0]
    decide(ben, pending)  # an honest change afterwards does not cover the edit
    assert not ana.read("/audit/verify")["intact"]


@on_both_databases
def test_an_edited_proposal_is_named_cannot_be_approved_and_blocks_nothing(ana, ben, db, guarded):
    edits = ("move = '{\"a\": 1}'", "move = 'nothing'", "evidence = '[1]'", "kind = 'policy'", "reason = 'other'")
    for edit in edits:
        id = (edited := propose(ana, 2))["id"]
        with db.write() as connection:
            connection.exec_driver_sql(f"UPDATE proposals SET {edit} WHERE id = {id}")
        for answer in (ana.get(f"{PROPOSALS}/{id}"), decide(ben, edited)):
            assert f"Proposal {id} of 'm' was changed outside" in refusal(answer, 409)
    expect(decide(ben, sound := propose(ana, 3)))
    assert [each["id"] for each in ana.read(PROPOSALS)["proposals"]] == [sound["id"]]
    for page in ("", "/proposals", "/versions/2/export?format=report"):
        assert ana.get(f"{ana.url}/models/m{page}").status_code == 200
    assert len(ana.read("/audit/verify")["problems"]) == len(edits)
