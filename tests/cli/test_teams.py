"""Limited keys, the feed, bundles and housekeeping, through the client and the commands."""

import json
from datetime import datetime
from itertools import islice
from pathlib import Path

import httpx
import pytest

from cart_service.client import Client, NotAllowed
from tests.api.samples import STAIRS


def test_a_version_is_exported_imported_and_purged(cart, api, client):
    api.train(**STAIRS)
    cart("export m@1 -o m.bundle")
    assert "Imported there@1, which local trained as m@1" in cart("import there m.bundle").stdout
    assert client.import_bundle("there", client.export("m", "bundle"))["version"] == 2
    assert "from m@1 of another registry" in cart("versions there@1").stdout
    assert "in another registry" in cart("compare there 1 2").stdout
    assert "was imported" in cart("reproduce there@1", status=4).stderr
    assert "Archive it first" in cart("purge there@1", status=6).stderr
    for number in 1, 2:
        cart(f"archive there@{number}")
    assert "Purged there@1" in cart("purge there@1 --reason Trial").stdout
    assert "[purged]" in cart("versions there").stdout
    assert cart("steps there@1").stdout.splitlines()[1:] == cart("steps there@2").stdout.splitlines()[1:]
    assert "there" not in cart("models").stdout and "there" in cart("models --archived").stdout


def test_a_dataset_is_downloaded(cart, client):
    dataset = client.store_dataset(b"x,y\n1,2\n")["id"]
    cart(f"datasets --download {dataset} -o back.csv")
    assert Path("back.csv").read_bytes() == client.download_dataset(dataset) == b"x,y\n1,2\n"
    cart(f"datasets --download {dataset}", status=2)


def test_keys_get_models_and_an_expiry(cart, service, connect, database_url):
    create = f"keys create lead --role admin --database {database_url}"
    for wrong, option in ("--model 'a*b'", "--model"), ("--expires-at 2001-01-01", "--expires-at"):
        assert option in cart(f"{create} {wrong}", status=2).stderr
    lead = connect(service, cart(f"{create} --model 'credit-*' --model fraud --expires-at 2999-01-01").stdout)
    assert "only for credit-* fraud, expires 2999-01-01" in cart(f"keys list --database {database_url}").stdout
    made = lead.create_key("ci", "read", models=["credit-a"], expires_at=datetime(2998, 1, 1))
    assert (made["models"], made["expires_at"]) == (["credit-a"], "2998-01-01T00:00:00.000000Z")
    with pytest.raises(NotAllowed):
        lead.model("ads")


def test_a_follower_gets_each_event_once_across_an_outage(api, service, connect):
    api.retrain(api.train(**STAIRS))
    answers = iter([None, httpx.Response(503, headers={"Retry-After": "0"})])
    follower = connect(service, before=lambda request: next(answers, None))
    events = api.read("/audit")["events"][::-1]
    assert list(islice(follower.follow(limit=2), len(events))) == events


def test_the_command_prints_a_line_for_each_event(cart, api, monkeypatch):
    api.train(**STAIRS)
    follow = Client.follow

    def until_interrupted(*arguments, **filters):
        yield from islice(follow(*arguments, **filters), 2)
        raise KeyboardInterrupt

    monkeypatch.setattr(Client, "follow", until_interrupted)
    lines = cart("audit --follow --after 1 --json", status=130).stdout.splitlines()
    assert [json.loads(line)["id"] for line in lines] == [2, 3]
    assert "alias.moved" in cart("audit --follow --after 1", status=130).stdout.splitlines()[1]
