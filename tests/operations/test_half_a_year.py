"""Half a year in a model's life, on real processes. Each figure of the service is worked out again in pandas."""

from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from cart_service.client import Client
from cart_service.registry.database import Database
from tests.engine.psi import psi, psi_of_numbers
from tests.harness import until
from tests.months import POLICY, applicants, backdate, month

pytestmark = pytest.mark.filterwarnings("ignore::cart_engine.TrainingNote", "ignore::cart_service.client.DataWarning")

DRIFT_BY_MONTH = {1: 0, 2: 0, 3: 0.5, 4: 1, 5: 1, 6: 1}
THRESHOLD = 0.38  # an applicant is refused from this probability of "bad" up


def walk(tree, rows):
    """Return each row's leaf and its probability of "bad", by following the tree's JSON."""
    nodes, at = {node["id"]: node for node in tree["nodes"]}, pd.Series(0, rows.index)
    for id, node in nodes.items():  # a parent comes before its children
        if split := node["split"]:
            values = rows[split["feature"]]
            if split["branches"]:
                branch = values.isin(split["branches"][1])
            else:
                branch = (values <= split["threshold"]) == bool(split["low_branch"])
            at = at.mask(at == id, np.take(node["children"], branch.astype(int)))
    return at, at.map(lambda id: nodes[id]["probabilities"][0])


def brier(tree, rows):
    return 2 * (walk(tree, rows)[1] - (rows.status == "bad")) ** 2


def mean_and_se(losses):
    return pytest.approx((losses.mean(), losses.std(ddof=0) / np.sqrt(len(losses))), rel=1e-5)


def serve_six_months(client, db):
    """Outcomes come a month late, shuffled, some of them twice, and never for those who were refused."""
    months = []
    for number, drift in DRIFT_BY_MONTH.items():
        rows = applicants(2500, number, drift).assign(month=number)
        batch, singles = rows[3:].drop(columns="status"), rows[:3].drop(columns="status").to_dict("records")
        answers = [client.predict("loans", [row])["predictions"][0] for row in singles]
        rows["refused"] = np.array([*answers, *client.predict("loans", batch)["prediction"]]) == "bad"
        backdate(db, "loans", month(number))
        if months:
            known = months[-1].query("not refused")[["customer", "status"]]
            client.post_outcomes("loans", pd.concat([known, known[:50]]).sample(frac=1, random_state=0))
        months.append(rows)
    return pd.concat(months, ignore_index=True).assign(known=lambda rows: ~rows.refused & (rows.month < 6))


def check_outcomes(live, trees, step, rows):
    losses = [brier(tree, rows) for tree in trees]
    tied = [at for at, each in enumerate(losses) if each.mean() <= min(map(np.mean, losses)) + 1e-12]
    best = step if step in tied else max(tied)
    assert (live["rows"], live["best_step"]) == (len(rows), best)
    assert (live["score"], live["se"]) == mean_and_se(losses[step])
    assert (live["gain"], live["gain_se"]) == mean_and_se(losses[step] - losses[best])
    leaves, predicted = walk(trees[step], rows)
    by_leaf = pd.DataFrame({"predicted": predicted, "observed": rows.status == "bad"}).groupby(leaves)
    expected = by_leaf.mean().assign(rows=by_leaf.size())
    assert pd.DataFrame(live["leaves"]).set_index("node")[expected.columns].to_numpy() == pytest.approx(
        expected.to_numpy()
    )
    return losses


def test_six_months_of_a_drifting_population(start_server, database_url):
    server, training = start_server("--web-workers", "2"), applicants(6000, 0)
    with Client(server.url) as client, closing(Database(database_url)) as db:
        client.train("loans", training, target="status", max_depth=4)
        step = client.promote("loans", 1, threshold=THRESHOLD, reason="Validated.")["subtree"]["step"]
        client.set_policy("loans", **POLICY)
        trees = [client.tree("loans", 1, step=each["step"]) for each in client.steps("loans", 1)["steps"]]
        served = serve_six_months(client, db)
        assert (served.refused == (walk(trees[step], served)[1] >= THRESHOLD)).all()
        assert client.post_outcomes("loans", [{"customer": "nobody", "status": "good"}])["unmatched"] == 1

        # The monitor shows the drift, month by month.
        found = client.monitor("loans")
        assert (found["decisions"], found["without_outcome"]) == (len(served), (~served.known).sum())
        assert (found["status"], found["unmatched_outcomes"]) == ("drifted", 1)
        assert [each["drift"]["status"] for each in found["periods"]][:2] == ["stable", "stable"]
        for period, (number, rows) in zip(found["periods"], served.groupby("month"), strict=True):
            assert (period["since"][:7], period["decisions"]) == (f"2024-{number:02}", len(rows))
            assert [each["psi"] for each in (*period["drift"]["features"], period["drift"]["leaves"])] == pytest.approx(
                [
                    psi_of_numbers(training.income, rows.income),
                    psi_of_numbers(training.debt, rows.debt),
                    psi(training.region, rows.region),
                    psi(walk(trees[step], training)[0], walk(trees[step], rows)[0]),
                ]
            )
            if number < 6:
                check_outcomes(period["outcomes"], trees, step, rows[rows.known])
        assert found["periods"][-1]["outcomes"] is None
        assert [each["status"] for each in found["current"]["drift"]["features"]] == ["drifted", "stable", "stable"]
        gauge = 'cart_monitor_decisions{alias="production",model="loans"} 15000.0'
        until(lambda: gauge in server.api.get(f"{server.url}/metrics").text, "the gauge")

        # Since the change, a smaller subtree would have done better.
        recent = client.monitor("loans", since=month(4))
        live, advice = recent["current"]["outcomes"], recent["recommendation"]
        losses = check_outcomes(live, trees, step, served.query("known and month >= 4"))
        assert [each["score"] for each in live["steps"]] == pytest.approx(list(map(np.mean, losses)))
        assert (advice["action"], advice["step"], live["is_better"]) == ("change_step", live["best_step"], True)
        assert advice["step"] > step == client.alias("loans", "production")["subtree"]["step"]

        # Retrain on the old rows and those of March and April, and compare on May, which neither side has seen.
        client.retrain("loans", decisions={"since": month(3, 1), "until": month(4, 30)}, append=True)
        assert client.version("loans", 2)["n_rows"] == len(training) + len(served.query("known and 3 <= month <= 4"))
        may = served.query("known and month == 5")
        scores = client.compare("loans", "production", 2, decisions={"since": month(5, 1), "until": month(5, 31)})[
            "scores"
        ]
        assert (scores["difference"], scores["se"]) == mean_and_se(
            brier(client.tree("loans", 2), may) - brier(trees[step], may)
        )
        assert scores["difference"] < -2 * scores["se"]
        client.promote("loans", 2, threshold=THRESHOLD, reason="Better on May's outcomes.")
        client.archive("loans", 1)
        client.predict("loans", applicants(20, 7, drift=1).drop(columns="status"))
        assert [each["version"] for each in client.monitor("loans")["subtrees"]] == [2, 1]

        # Why was this customer refused in January?
        refused = served.query("month == 1 and refused and debt > 16 and income > 45")[:1]
        (decision,) = client.decisions("loans", id=refused.customer.item(), explain=True)["decisions"]
        leaf, probability = (each.item() for each in walk(trees[step], refused))
        assert (decision["at"][:7], decision["version"], decision["step"]) == ("2024-01", 1, step)
        assert (decision["prediction"], decision["probabilities"][0], decision["same"]) == ("bad", probability, True)
        assert decision["inputs"] == refused[["income", "debt", "region"]].iloc[0].to_dict()
        why, parents = decision["explanation"], {node["id"]: node["parent"] for node in trees[step]["nodes"]}
        assert (why["path"][-1]["node"], why["reasons"][0]) == (parents[leaf], "debt")
        assert client.verify()["intact"] and client.reproduce("loans", 2)["same"]
