"""Recording, from the command line and the client."""

import json
from pathlib import Path

import httpx
import pandas as pd
import pytest

from cart_service.client import batches
from tests.api.recorded import customers, start_recording


def test_from_turning_it_on_to_a_refit_and_an_erasure(cart):
    frame = pd.DataFrame(customers(200))
    frame.drop(columns=["customer", "region"]).to_csv("old.csv", index=False)
    frame.drop(columns="y").to_csv("new.csv", index=False)
    Path("late.csv").write_text(frame[["customer", "y"]][:150].to_csv(index=False) + "stranger,bad\n")
    cart("train m old.csv --target y")
    assert "--reason" in cart("policy m --record", status=2).output
    cart("policy m --record --id customer --keep-columns region --keep-days 30 --reason rules")
    policy = json.loads(cart("policy m --reset keep-days --reason longer --json").stdout)
    assert [policy[name] for name in ("record", "keep_columns", "keep_days")] == [True, ["region"], None]
    assert "until erased" in cart("policy m").stdout
    cart("predict m new.csv -o scored.csv")
    assert (
        "150 outcomes found a decision, and 1 found none.\nNo decision has the id stranger."
        in cart("outcomes m late.csv").stdout
    )
    assert "150" in cart("outcomes m").stdout and "50 of 200 are shown" in cart("decisions m").stdout
    explained = cart("decisions m --id c3 --explain").stdout
    assert all(words in explained for words in ("c3, at", "region=r0", "what moved it", "still gives this answer"))
    cart("decisions m --alias production -o all.parquet")
    assert (
        pd.read_parquet("all.parquet")["prediction"][::-1].tolist() == pd.read_csv("scored.csv")["prediction"].tolist()
    )
    assert json.loads(cart("evaluate m --decisions --json").stdout)["rows"] == 150
    assert "No recorded decision" in cart("evaluate m --until 2020-01-01", status=3).output
    assert "on 350 rows" in cart("retrain m --since 2020-01-01 --version 1 --append").stdout
    assert "was trained on decisions" in cart("compare m --decisions").stdout
    assert "nothing else" in cart("decisions m --erase --id c3 --version 1 --reason asked", status=2).output
    erased = cart("decisions m --erase --id c3 --reason asked").stdout
    assert "Erased 1 decision." in erased and json.loads(cart("versions m@2 --json").stdout)["dataset"] in erased
    command, dataset = erased.partition("Erase each with: cart ")[2].splitlines()[:2]
    assert "Erased" in cart(command.replace("ID", dataset)).stdout


@pytest.mark.filterwarnings("ignore::cart_service.client.DataWarning")
@pytest.mark.parametrize("as_frame", [False, True])
def test_lost_answers_and_a_second_run_record_each_row_once(service, api, connect, monkeypatch, as_frame):
    start_recording(api)
    monkeypatch.setattr(batches, "FIRST_PIECE_BYTES", 2000)
    monkeypatch.setattr("cart_service.client.connection._FIRST_PAUSE", 0)
    app, sent = httpx.WSGITransport(service.app), []

    def lose_every_other_answer(request):
        sent.append(request)
        if len(sent) % 2:
            app.handle_request(request).read()
            raise httpx.ReadError("The connection was reset.")

    client, data = connect(service, before=lose_every_other_answer), customers(300)
    for _ in range(2):
        client.predict("m", pd.DataFrame(data) if as_frame else data, idempotency_key="tonight")
    assert len(sent) >= 4 + 4 * as_frame and client.decisions("m", alias="production")["total"] == 300
