"""The client: its tables, its retries and its errors."""

import inspect
import io
import math
import re
import subprocess
import sys
import time
from datetime import UTC, datetime

import httpx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import yaml

from cart_service import client as package
from cart_service.client import Client, connection
from tests.cli.samples import as_csv, loans
from tests.harness import ROOT, cart_environment

ROWS = loans(300)


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that the client would have slept between tries."""
    slept = []
    monkeypatch.setattr(connection, "time", type("Clock", (), {"sleep": staticmethod(slept.append)}))
    return slept


def test_every_kind_of_table_trains_the_same_model(client, tmp_path):
    (path := tmp_path / "loans.csv").write_text(as_csv(ROWS))
    (after_a_preface := io.BytesIO(b"\0\0" + path.read_bytes())).seek(2)
    frame = pd.DataFrame(ROWS)
    tables = [path, str(path), after_a_preface, ROWS, frame.to_dict("list"), frame.astype({"town": "category"})]
    tables += [pl.DataFrame(ROWS).lazy(), pa.Table.from_pylist(ROWS), frame.convert_dtypes().to_dict("records")]
    jobs = [client.train("m", table, target="status", max_depth=np.int64(4), ignore=["id"]) for table in tables]
    assert len({client.version("m", job["version"])["digest"] for job in jobs}) == 1
    assert client.dataset(jobs[0]["dataset"])["name"] == "loans.csv"


def test_a_frame_is_answered_with_its_own_kind_and_index(client, api):
    client.train("m", ROWS, target="status")
    expected = api.predict("/models/m/versions/1", ROWS, step=1)
    frame = pd.DataFrame(ROWS, index=range(900, 0, -3))
    frame["mixed"] = [1, "a", None] * 100
    answers = client.predict("m", frame, step=1)
    assert answers.index.equals(frame.index)
    assert answers["prediction"].tolist() == expected["predictions"]
    assert answers[["probability_bad", "probability_good"]].to_numpy().tolist() == expected["probabilities"]
    categories = pl.DataFrame(ROWS).with_columns(pl.col("town").cast(pl.Categorical))
    assert client.predict("m", categories, step=1, id="id").equals(
        pl.DataFrame({"id": [row["id"] for row in ROWS], **answers.to_dict("list")})
    )
    with pytest.warns(package.DataWarning, match="'town' has a level that training never saw in 300 rows"):
        client.predict("m", frame.assign(town="Atlantis"))
    with pytest.raises(package.InvalidInput, match="no rows"):
        client.predict("m", frame[:0])


def test_a_retraining_can_send_a_file_reset_a_word_and_validate_on_a_frame(client):
    client.train("m", ROWS, target="status", criterion="entropy")
    client.retrain("m", as_csv(loans(200)).encode(), criterion=None, validation_dataset=pd.DataFrame(ROWS))
    version = client.version("m", 2)
    assert (version["n_rows"], version["settings"]["criterion"]) == (200, "gini")
    assert client.evaluate("m", ref=2, dataset=version["settings"]["validation_dataset"])["rows"] == 300


def test_a_training_whose_answer_is_lost_is_sent_again_and_runs_once(service, connect, pauses):
    app, lost = httpx.WSGITransport(service.app), []

    def lose_the_first_answer(request):
        if not lost:
            lost.append(app.handle_request(request))
            raise httpx.ReadError("reset")

    client = connect(service, before=lose_the_first_answer)
    assert client.train("m", as_csv(ROWS).encode(), target="status")["version"] == 1
    assert (lost[0].status_code // 100, client.jobs()["total"], pauses) == (2, 1, [0.25])


@pytest.mark.parametrize(
    ("fault", "tries_to_read", "tries_to_roll_back"),
    [(httpx.ConnectError("refused"), 4, 4), (httpx.ReadError("reset"), 4, 1), (httpx.ReadTimeout("slow"), 1, 1)],
)
def test_a_change_is_repeated_only_if_it_was_never_sent(fault, tries_to_read, tries_to_roll_back, pauses):
    methods = []

    def fail(request):
        methods.append(request.method)
        raise fault

    client = Client(transport=httpx.MockTransport(fail))
    with pytest.raises(package.Unavailable):
        client.models()
    with pytest.raises(package.Unavailable) as raised:
        client.rollback("m", reason="why")
    assert methods == ["GET"] * tries_to_read + ["POST"] * tries_to_roll_back
    assert ("may have been made" in raised.value.detail) == (tries_to_roll_back == 1)


def test_a_busy_server_sets_the_pause_and_a_foreign_one_is_named(pauses):
    answers = [httpx.Response(503, headers={"Retry-After": "7"}), httpx.Response(200, json={"total": 0})]
    assert Client(transport=httpx.MockTransport(lambda _: answers.pop(0))).models() == {"total": 0}
    assert pauses == [7]
    with pytest.raises(package.ServerError, match="not a cart-service"):
        Client(transport=httpx.MockTransport(lambda _: httpx.Response(200, html="<p>Sign in"))).models()


def test_refusals_are_exceptions_with_the_servers_words(client, service, connect):
    with pytest.raises(package.InvalidInput, match="Did you mean 'status'") as raised:
        client.train("m", ROWS, target="statu")
    client.train("m", dataset=raised.value.problem["dataset"], target="status")
    with pytest.raises(package.InvalidInput, match="Did you mean 'alpha'") as raised:
        client.predict("m", ROWS, alpah=0.1)
    assert raised.value.status == 422 and raised.value.request_id
    with pytest.raises(package.InvalidInput, match="finite"):
        client.retrain("m", min_impurity_decrease=float("nan"))
    with pytest.raises(package.Conflict):
        client.promote("m", 1, reason="stale", expected_revision=7)
    with pytest.raises(package.NotFound, match=re.escape("'m?limit=1#'")):
        client.model("m?limit=1#")
    for name in ("..", "m/versions"):
        with pytest.raises(package.InvalidInput, match="not a name"):
            client.model(name)
    with pytest.raises(package.NotAllowed):
        connect(service, client.create_key("checkout", "predict")["key"]).models()


def test_a_long_upload_is_not_spent_on_a_key_that_may_not_train(client, service, connect):
    requests = []
    reader = connect(service, client.create_key("validator", "read")["key"], requests.append)
    with pytest.raises(package.NotAllowed):
        reader.train("m", bytes(2**21), target="status")
    assert [request.method for request in requests] == ["GET"]


def test_waiting_ends_with_a_timeout_or_a_cancellation(start_service, connect):
    seen = []
    client = connect(start_service(worker=False), progress=lambda *report: seen.append(report))
    job = client.train("m", ROWS, target="status", wait=False)
    with pytest.raises(TimeoutError, match="still queued"):
        client.wait(job["id"], timeout=0)
    assert seen == [("uploading", 1.0), ("queued", 0.0)]
    client.cancel(job["id"])
    with pytest.raises(package.JobCancelled):
        client.wait(job["id"])


def test_the_client_reaches_every_call_and_its_page_names_every_method(service, connect):
    requests = []
    client = connect(service, before=requests.append)
    job = client.train("m", dataset=client.store_dataset(ROWS)["id"], target="status")
    client.retrain("m", seed=1)
    for read in (client.models, client.jobs, client.datasets, client.audit, client.verify, client.keys):
        read()
    for read in (client.model, client.versions, client.version, client.steps, client.tree, client.importances):
        read("m")
    for call in (client.predict, client.explain, client.evaluate):
        call("m", ROWS)
    assert client.compare("m", 1, {"ref": 1, "step": 0})["candidate"]["subtree"]["step"] == 0
    saved = client.evaluate("m", ROWS, save=True)
    assert client.evaluations("m")["total"] == 1 and client.evaluation("m", saved["id"])["score"] == saved["score"]
    assert client.export("m", "sql").count(b"CASE") > 0
    assert client.reproduce("m")["same"]
    client.set_policy("m", record=True, id="customer", reason="to monitor")
    client.predict("m", customers := pd.DataFrame(ROWS).assign(customer=range(300)))
    assert client.policy("m")["record"] and client.decisions("m")["total"] == 300
    assert client.post_outcomes("m", customers)["matched"] == client.outcomes("m")["postings"][0]["matched"] == 300
    assert client.drift("m", ROWS)["status"] == client.monitor("m")["status"] == "stable"
    client.erase_decisions("m", id=7, reason="asked for")
    assert client.import_bundle("copy", io.BytesIO(client.export("m", "bundle")))["version"] == 1
    assert client.download_dataset(job["dataset"])
    before = datetime.now(UTC)
    time.sleep(0.002)
    client.promote("m", 2, reason="up")
    assert client.alias("m", at=before)["version"] == 1
    assert client.rollback_target("m")
    assert client.rollback("m", reason="down")["version"] == 1
    assert client.history("m")["total"] == 3
    client.remove_alias("m", "production", reason="gone")
    assert client.aliases("m")["total"] == 0
    assert client.archive("m", 2)["archived_at"] and client.purge("m", 2)["purged_at"]
    client.erase_dataset(job["dataset"])
    assert client.dataset(job["dataset"])["erased_at"]
    with pytest.raises(package.Conflict):
        client.cancel(job["id"])
    admin = connect(service, client.create_key("k", "admin")["key"], requests.append)
    admin.revoke_key(admin.create_key("other", "read")["name"])
    admin.set_policy("m", approvals=True, reason="two people")
    proposal = admin.promote("m", 1, reason="again")["proposal"]["id"]
    assert admin.proposals("m")["total"] == 1 and admin.proposal("m", proposal)["status"] == "pending"
    with pytest.raises(package.NotAllowed):
        admin.approve("m", proposal, reason="my own")
    assert admin.reject("m", proposal, reason="withdrawn")["status"] == "rejected"

    paths = yaml.load((ROOT / "openapi.yaml").read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))["paths"]
    called = "\n".join(f"{request.method.lower()} {request.url.path}" for request in requests)
    calls = [f"{method} {path}" for path in paths for method in paths[path].keys() - {"parameters"} if "/api/" in path]
    missed = [call for call in calls if not re.search("^" + re.sub(r"\{\w+\}", "[^/\n]+", call) + "$", called, re.M)]
    assert missed == ["post /api/v1/models/{name}/predict"]  # which is predict with the ref production

    page = (ROOT / "docs/client.md").read_text()
    methods = [name for name, _ in inspect.getmembers(Client, inspect.isfunction) if not name.startswith("_")]
    assert [name for name in [*methods, *package.__all__] if not re.search(rf"`{name}[`(]", page)] == []


@pytest.mark.parametrize(
    ("code", "too_heavy"),
    [("import cart_service.client.batches", []), ("import cart_service.cli", ["httpx", "rich", "numpy", "pyarrow"])],
)
def test_imports_stay_light(code, too_heavy):
    command = [sys.executable, "-c", f"{code}, sys; print(*sys.modules)"]
    loaded = subprocess.run(command, env=cart_environment(), capture_output=True, text=True, check=True).stdout.split()
    assert {"numba", "cart_engine.public", "flask", "sqlalchemy", "marshmallow", *too_heavy}.isdisjoint(loaded)


def test_retraining_takes_frames_and_arrays_as_settings(client):
    frame = pd.DataFrame(loans(90))
    client.train("m", frame, target="status")
    job = client.retrain("m", frame, validation_dataset=frame[:30], features=np.array(["income", "town"]))
    assert job["settings"]["features"] == ["income", "town"]
    assert client.dataset(job["settings"]["validation_dataset"])["id"] != job["dataset"]


@pytest.mark.parametrize(
    "table",
    [[{"x": -math.inf}], [{"x": np.float32("inf")}], {"x": np.array([1, np.inf])}, {"x": pd.Series([None, np.inf])}],
)
def test_infinity_does_not_pass_for_a_gap(client, table):
    with pytest.raises(package.InvalidInput, match=r"Column 'x' holds -?inf"):
        client.store_dataset(table)


def test_arrays_of_dates_are_sent_as_dates(client):
    days = np.array(["2024-01-31", "2000-01-01", "NaT", "2000-01-01", "2024-03-01"], "datetime64[ns]")
    client.train("m", {"day": days[::2], "again": list(days[::2]), "y": ["a", "b", "a"]}, target="y", cv_folds=0)
    read = [(each["minimum"], each["maximum"], each["missing_share"]) for each in client.version("m")["features"]]
    assert read == [("2024-01-31", "2024-03-01", pytest.approx(1 / 3))] * 2


def test_a_new_versions_notes_are_warnings(client):
    with pytest.warns(package.TrainingNote, match="'id' was left out"):
        client.train("m", ROWS, target="status")
