"""The audit log as a feed."""

from concurrent.futures import ThreadPoolExecutor

from cart_service.registry import keys
from tests.api.samples import STAIRS
from tests.harness import expect, refusal, until


def test_paging_by_after_gives_every_event_once_and_in_order(api):
    api.retrain(api.train(**STAIRS))
    seen = []
    while (page := api.read("/audit", after=seen[-1]["id"] if seen else 0, limit=3))["events"]:
        assert page["total"] == api.read("/audit")["total"] - len(seen)
        seen += page["events"]
    assert seen == api.read("/audit")["events"][::-1] and len(seen) > 3
    assert api.read("/audit", after=seen[-1]["id"], wait=0.05) == {"total": 0, "events": []}
    assert "needs `after`" in refusal(api.get("/audit?wait=1"))


def test_a_follower_wakes_only_for_its_own_events_and_leaves_threads_to_others(start_service):
    service = start_service(web_threads=4)
    root, ads = (
        service.client(keys.create(service.runtime.db, name, "admin", "test", models=models)[1])
        for name, models in (("root", None), ("ads", ["ads-*"]))
    )

    def is_full():
        with service.runtime.following() as granted:
            return not granted

    def follow():
        return until(lambda: ads.read("/audit", after=2, wait=60)["events"])

    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(follow)
        until(is_full)
        assert root.read("/audit", after=2, wait=60)["events"] == []  # one follower too many is answered at once
        assert root.read("/audit/verify")["intact"]  # and other slow requests still get a thread
        for name in "credit", "ads-1":
            assert not waiting.done()
            expect(root.post("/keys", json={"name": name, "role": "read", "models": [name]}), 201)
        assert [event["subject"] for event in waiting.result()] == ["ads-1"]
