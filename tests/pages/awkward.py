"""A registry in every state that a page has to cope with."""

from cart_service.registry import keys
from tests.api import recorded
from tests.api.samples import noisy_table
from tests.harness import expect

MODEL = recorded.MODEL
SMALL = {"max_depth": 2, "cv_folds": 2}
WHY = {"reason": "A test."}


def fill(service, api):
    """Fill the registry of a service that has a worker. `api` has an admin's key."""

    def version(seed, **settings):
        return api.train(**{"target": "y", "columns": noisy_table(60, seed)} | SMALL | settings)

    def point(alias, number, **more):
        expect(api.put(f"{MODEL}/aliases/{alias}", json={"version": number, **WHY, **more}))

    first = version(0, positive="bad", monotone={"x": "increasing"}, costs={"bad": {"good": 2}})
    forest = version(1, positive="bad", algorithm="forest", n_trees=2, cv_folds=None)
    version(2, algorithm="c45", target="group")
    version(3, target="x", cv_folds=0)
    erased, purged = api.retrain(first, columns=noisy_table(60, 4)), version(5)
    expect(api.post(f"{MODEL}/import", content=api.get(f"{first}/export?format=bundle").content), 201)
    for path in (first, erased, purged):
        expect(api.post(f"{path}/evaluate?save=true&by=group", json={"columns": noisy_table(40, 6)}))
    recorded.set_policy(api, record=True, id="customer")
    for number in (6, 5, 1):  # each answers some customers, and leaves a move to link to
        point("production", number, threshold=0.4)
        recorded.serve(api, customers := recorded.customers(30, number, first=30 * number))
        recorded.post_outcomes(api, customers)
    point("staging", 1, challenger={"version": 2, "share": 0.5})
    expect(api.post(f"/datasets/{api.read(erased)['dataset']}/erase"))
    for path, action in ((erased, "archive"), (purged, "archive"), (purged, "purge")):
        expect(api.post(f"{path}/{action}", json=WHY))
    expect(api.post(f"{forest}/reproduce?wait=120"))
    expect(
        api.post("/models/asked/versions?wait=120", json={"target": "y", "columns": {"x": [1, 2, 3], "y": [1, 2, 3]}}),
        422,
    )
    recorded.set_policy(api, approvals=True)
    ben = service.client(keys.create(service.runtime.db, "ben", "admin", "cli:ben")[1])
    for alias, number in (("production", 7), ("canary", 1)):
        expect(ben.put(f"{MODEL}/aliases/{alias}", json={"version": number, **WHY}), 202)
    service.run_queued_jobs = lambda: None
    expect(api.post(f"{first}/retrain", json={"seed": 1}), 202)
