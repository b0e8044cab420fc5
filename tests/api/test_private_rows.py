"""A key below the role train learns totals over a stored table, and nothing about any one of its rows."""

import pytest

from cart_service.registry import keys
from tests.api.samples import EXACT
from tests.harness import expect, refusal

pytestmark = pytest.mark.database("sqlite")
TRAINING = "x,town,y\n" + "1,north,no\n2,north,no\n3,south,yes\n4,south,yes\n" * 3
SECRETS = ("Zanzibar", "98765", "Rosalind")


@pytest.fixture
def version(api):
    expect(api.upload("/models/m/versions?wait=60", TRAINING.encode(), **EXACT), 201)
    return "/models/m/versions/1"


@pytest.fixture
def clients(service, db, version):
    return [service.client(keys.create(db, role, role, "test")[1]) for role in ("read", "train")]


def store(client, text):
    return expect(client.post("/datasets", content=text, headers={"Content-Type": "text/csv"}), 201)["id"]


@pytest.mark.parametrize(
    "table",
    [
        "Rosalind,98765,Zanzibar\n1,north,no\n",  # with no header, a row is taken for the names
        "x,town,y\n1,north,no\nRosalind,north,no\n",
        "x,town,y\n1,north,no\n2,north,Zanzibar\n",
    ],
)
def test_a_refusal_that_quotes_the_rows_reaches_only_those_who_may_read_them(clients, version, table):
    reader, trainer = clients
    body = {"dataset": store(trainer, table)}
    assert any(secret in refusal(trainer.post(f"{version}/evaluate", json=body)) for secret in SECRETS)
    assert "'train'" in refusal(reader.post(f"{version}/evaluate", json=body))
    for path in (f"{version}/evaluate", "/models/m/compare"):
        assert not any(secret in reader.post(path, json=body).text for secret in SECRETS)


def test_a_reader_cannot_steer_how_a_stored_table_is_read(clients, version):
    reader, trainer = clients
    body = {"dataset": store(trainer, "x,town,y\n1,north,no\n98765,Zanzibar,yes\n")}
    for path in (f"{version}/evaluate", "/models/m/compare"):
        for option in ({"delimiter": " "}, {"missing": ["Zanzibar"]}, {"encoding": "utf-16"}, {"decimal": ","}):
            assert f"`{next(iter(option))}` needs" in refusal(reader.post(path, json=body | option), 403)
    for query in ("strict=true", "missing=Zanzibar"):
        assert "needs the role 'train'" in refusal(reader.post(f"{version}/evaluate?{query}", json=body), 403)
    assert "98765" in refusal(trainer.post(f"{version}/evaluate?strict=true", json=body))
    own = {"rows": [{"x": 98765, "town": "north", "y": "no"}]}
    assert "98765" in refusal(reader.post(f"{version}/evaluate?strict=true", json=own))


def test_a_reader_gets_the_totals_and_no_row_numbers(clients, version):
    reader, trainer = clients
    body = {"dataset": store(trainer, "x,town,y\n1,north,no\n98765,Zanzibar,yes\n" + "2,north,no\n" * 8)}
    shown, whole = (expect(client.post(f"{version}/evaluate", json=body)) for client in clients)
    assert shown["confusion_matrix"] == whole["confusion_matrix"] == [[9, 0], [0, 1]]
    assert [warning["rows"] for warning in whole["warnings"]] == [[1], [1]]
    assert shown["warnings"] == [warning | {"rows": []} for warning in whole["warnings"]]
    for table in (body, {}):
        ask = {"candidate": {"ref": 1, "step": 1}, **table}
        shown, whole = (expect(client.post("/models/m/compare", json=ask))["decisions"] for client in clients)
        assert whole["changed_rows"] and shown == whole | {"changed_rows": []}
    review = f"{reader.url}{version}/promote?step=1"
    assert ["first to change" in client.get(review).text for client in clients] == [False, True]


def test_a_comparisons_note_does_not_quote_the_training_rows(clients):
    trainer = clients[1]
    for x in ("age", "income"):  # two tables that each lack a feature of the other's version
        columns = {x: [1, 2], "Zanzibar": [5, 6], "y": ["no", "yes"]}
        trainer.train("other", **EXACT, columns=columns, ignore=["Zanzibar"])
    shown, whole = (expect(client.post("/models/other/compare", json={"baseline": {"ref": 1}})) for client in clients)
    assert "Zanzibar" in str(whole["notes"]) and "Zanzibar" not in str(shown["notes"])


def test_totals_over_a_few_rows_are_kept_from_a_reader(clients, version):
    reader, trainer = clients
    one_row, one_label = (store(trainer, "x,town,y\n1,north,no\n" + "2,north,\n" * more) for more in (0, 20))
    for path, dataset in (
        (f"{version}/evaluate", one_row),
        (f"{version}/evaluate", one_label),
        ("/models/m/compare", one_row),
    ):
        assert "fewer than 10" in refusal(reader.post(path, json={"dataset": dataset}), 403)
        expect(trainer.post(path, json={"dataset": dataset}))
