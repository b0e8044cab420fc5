"""Scoring in pieces gives what one request for the whole file gives."""

import csv
import gc
import gzip
import io
import json
import random
import re
import weakref
from contextlib import ExitStack

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cart_service.client import InvalidInput, Unavailable, batches
from cart_service.client.pieces import cut
from tests.cli.samples import as_csv, loans
from tests.tables import saving

ROWS = loans(400, seed=1)
for row in ROWS[5::60]:
    row["town"] = "Atlantis"
ODD = [row | {"id": random.Random(i).choice(['a\nb"', '"', "x,\r\n,y", "=1+1", "7"])} for i, row in enumerate(ROWS)]
PLAIN = as_csv(ROWS)


def written(write, table):
    write(table, sink := io.BytesIO())
    return sink.getvalue()


def arrow(new):
    def write(table, sink):
        with new(sink, table.schema) as writer:
            writer.write_table(table, max_chunksize=150)

    return write


def workbook(rows, sink):
    book = openpyxl.Workbook()
    for row in [list(rows[0]), *(list(row.values()) for row in rows)]:
        book.active.append(row)
    book.save(sink)


def as_r_writes_it():
    def cell(value):
        return "NA" if value in (None, "NA") else f'"{value}"' if isinstance(value, str) else str(value)

    lines = [" ".join(map(cell, [str(number), *row.values()])) for number, row in enumerate(ROWS, 1)]
    return "\n".join([" ".join(map(cell, ROWS[0])), *lines]).replace(" ", "\t").encode()


TABLE = pa.Table.from_pylist(ROWS)
LATE_ACCENTS = as_csv(sorted(ROWS, key=lambda row: not row["town"].isascii()))
FORMS = {
    "plain": PLAIN.encode(),
    "old Mac line ends": PLAIN.replace("\r\n", "\r").encode(),
    "no last line end": PLAIN.rstrip().encode(),
    "titles and blank rows": (
        "Loans\n\nExported:,today\n" + PLAIN.replace("\nL1", "\n,,,\n\nL1") + "\n" * 3000
    ).encode(),
    "semicolons and decimal commas": ("sep=;\n" + as_csv(ROWS, delimiter=";").replace(".", ",")).encode(),
    "line ends and quotes in cells": as_csv(ODD).encode(),
    "all quoted, with a mark": as_csv(ODD, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "stray quotes": as_csv(ODD).replace("\n7,", '\n5" disk,').encode(),
    "R": as_r_writes_it(),
    "UTF-16": as_csv(ODD, delimiter="\t").encode("utf-16"),
    "Windows-1252": LATE_ACCENTS.encode("cp1252"),
    "aligned, with notes": saving.as_aligned(TABLE.to_pydict()) + b"\n\nPrinted by the loans office\n",
    "joined exports": (PLAIN.replace("L200,", "id,income,town,status\r\nL200,") + "Source: the bank\r\n").encode(),
    "zip": saving.zipped({"rows.csv": PLAIN}),
    "gzip": gzip.compress(PLAIN.encode()),
    "JSON Lines": "\n".join(map(json.dumps, ODD)).encode(),
    "Parquet": written(lambda table, sink: pyarrow.parquet.write_table(table, sink, row_group_size=150), TABLE),
    "Arrow stream": written(arrow(pa.ipc.new_stream), TABLE),
    "Arrow file, gzipped": gzip.compress(written(arrow(pa.ipc.new_file), TABLE)),
}
INDIVISIBLE = {"JSON": json.dumps({"rows": ROWS}, indent=1).encode(), "xlsx": written(workbook, ROWS)}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(batches, "FIRST_PIECE_BYTES", 1000)
    monkeypatch.setattr(batches, "CALL_BYTES", 7000)


@pytest.fixture
def trained(client):
    client.train("m", loans(600), target="status", rule="unpruned")
    return client


def in_one_request(api, content, **query):
    headers = {"Content-Type": "application/octet-stream", "Accept": "text/csv"}
    return api.post("/models/m/predict", content=content, headers=headers, params=query)


def test_every_form_of_file_scores_as_in_one_request(trained, service, connect):
    for form, content in (FORMS | INDIVISIBLE).items():
        requests, output = [], io.BytesIO()
        summary = connect(service, before=requests.append).predict_file("m", content, output, id="id")
        whole = in_one_request(service.api, content, id="id")
        assert output.getvalue() == whole.content, form
        assert summary["rows"] == len(ROWS), form
        assert sorted(map(str, summary["warnings"])) == sorted(map(str, json.loads(whole.headers["Cart-Warnings"])))
        assert len(requests) == 1 if form in INDIVISIBLE else len(requests) > 3, form


@pytest.mark.parametrize(
    ("content", "place"),
    [
        (as_csv([*ROWS[:350], ROWS[0] | {"income": "12O"}, *ROWS]), "row 351:"),
        (as_csv(ODD[:350]) + "L,1\r\n" + PLAIN, "Line "),
        ("\n".join(map(json.dumps, [*ROWS, {"town": "NA"}])), "Row 401 "),
    ],
    ids=["cell", "line", "JSON row"],
)
def test_a_late_fault_is_placed_in_the_whole_file_and_leaves_the_old_output(trained, api, tmp_path, content, place):
    (folder := tmp_path / "out").mkdir()
    (output := folder / "scored.csv").write_text("yesterday's")
    with pytest.raises(InvalidInput, match=place) as raised:
        trained.predict_file("m", content.encode(), output)
    error, whole = raised.value, in_one_request(api, content.encode()).json()
    assert (error.detail, error.code) == (whole["detail"], whole["code"])
    assert (error.setting, error.column, error.row) == tuple(map(whole.get, ("setting", "column", "row")))
    assert [path.read_text() for path in folder.iterdir()] == ["yesterday's"]


def dated(*stretches):
    """A file of 300 rows for each stretch of (day, amount, other amount)."""
    return ("day;amount;other\n" + "".join(f"{';'.join(cells)}\n" * 300 for cells in stretches)).encode()


@pytest.mark.parametrize(
    ("content", "asked"),
    [
        (dated(("25/03/2024", "1", "1"), ("03/25/2024", "1", "1")), "`date_order`"),
        (dated(("01/02/2024", "1", "1"), ("2024-01-01", "1", "1")), "`date_order`"),
        (dated(("01/11/2024", "1", "1"), ("2024-01-01", "1", "1"), ("25/03/2024", "1", "1")), None),
        (dated(("03/25/2024", "1", "1"), ("2024-01-01", "1", "1"), ("11/01/2024", "1", "1")), None),
        (dated(("2024-01-01", "1.234", "1"), ("2024-01-01", "1", "1"), ("2024-01-01", "1", "2,5")), "`decimal`"),
        (dated(("2024-01-01", "1", "2,5"), ("2024-01-01", "1", "1"), ("2024-01-01", "1.234", "1")), "`decimal`"),
        (dated(("2024-01-01", "1.234", "2,5"), ("2024-01-01", "1", "1"), ("2024-01-01", "3.5", "1")), None),
        (dated(("2024-01-01", "1.234", "1"), ("2024-01-01", "1", "2,5"), ("2024-01-01", "3.5", "1")), None),
    ],
    ids=range(8),
)
def test_the_date_order_and_decimal_mark_are_those_of_the_whole_file(client, api, content, asked):
    rows = [
        f"2024-{month:02}-01;{amount};1.5;{month > 6}{amount > 2}" for month in range(1, 13) for amount in (0.5, 9.5)
    ]
    client.train("m", "\n".join(["day;amount;other;y", *rows]).encode(), target="y", min_samples_leaf=1, cv_folds=0)
    whole = in_one_request(api, content)
    if asked:
        assert asked in whole.json()["detail"]
        with pytest.raises(InvalidInput, match=asked):
            client.predict_file("m", content, io.BytesIO())
    else:
        assert client.predict_file("m", content, output := io.BytesIO())["rows"] == 900
        assert output.getvalue() == whole.content


def test_each_row_is_sent_once_and_no_warning_is_dropped(client, service, connect):
    names, sent = [f"c{place}" for place in range(30)], []
    client.train("m", {name: [1, 2] for name in names} | {"y": ["a", "b"]}, target="y")
    rows = [{"id": f"L{row}x"} | dict.fromkeys(names, 9) for row in range(300)]
    scorer = connect(service, before=lambda request: sent.append(request.read().partition(b"\n")[2]))
    summary = scorer.predict_file("m", as_csv(rows).encode(), io.BytesIO())
    assert len(sent) > 3
    assert re.findall(rb"L\d+x", b"".join(sent)) == [row["id"].encode() for row in rows]
    assert summary["warnings"] == [{"code": "out_of_range", "column": name, "count": 300} for name in names]


@pytest.mark.parametrize("save", [lambda rows: as_csv(rows).encode(), pa.Table.from_pylist])
def test_a_column_has_gone_only_if_the_whole_file_lacks_it(trained, save):
    rows = [row | {"income": 5.0, "town": None} for row in ROWS]
    gone = {"code": "unexpected_missing", "column": "town", "count": len(rows)}
    assert trained.predict_file("m", save(rows), io.BytesIO())["warnings"] == [gone]
    with pytest.raises(InvalidInput, match="unexpected_missing"):
        trained.predict_file("m", save(rows), io.BytesIO(), strict=True)
    rows[200]["town"] = "Köln"
    assert trained.predict_file("m", save(rows), io.BytesIO(), strict=True)["warnings"] == []


def test_a_file_in_pieces_is_read_with_trainings_encoding_and_lack_of_a_header(client, api):
    content = ("İzmir,1,a\nMuğla,1,b\n" * 400).encode("cp1254")
    client.train("m", content, target="x2", header="none", encoding="cp1254")
    assert client.predict_file("m", content, output := io.BytesIO())["warnings"] == []
    assert [line[1] for line in output.getvalue().decode().splitlines()[1:]] == ["a", "b"] * 400


def test_a_promotion_during_the_run_changes_nothing_for_a_key_that_can_only_predict(trained, service, connect):
    trained.retrain("m", max_depth=1)
    expected, requests = in_one_request(service.api, FORMS["plain"]).content, []
    admin = connect(service, trained.create_key("admin", "admin")["key"])

    def promote_meanwhile(request):
        requests.append(request)
        if len(requests) == 2:
            admin.promote("m", 2, reason="meanwhile")

    scorer = connect(service, admin.create_key("batch", "predict")["key"], promote_meanwhile)
    assert scorer.predict_file("m", FORMS["plain"], output := io.BytesIO())["version"] == 1
    assert output.getvalue() == expected
    assert scorer.predict_file("m", FORMS["plain"], io.BytesIO())["version"] == 2


def test_pieces_shrink_to_the_servers_limit(trained, api, start_service, connect, monkeypatch):
    monkeypatch.setattr(batches, "FIRST_PIECE_BYTES", 2**20)
    limited = connect(start_service(worker=False, max_prediction_rows=100))
    for form in ("gzip", "Parquet"):
        limited.predict_file("m", FORMS[form], output := io.BytesIO())
        assert output.getvalue() == in_one_request(api, FORMS[form]).content
    with pytest.raises(InvalidInput, match="CART_MAX_PREDICTION_ROWS"):
        connect(start_service(worker=False, max_prediction_rows=10)).predict_file("m", FORMS["plain"], io.BytesIO())


def test_a_piece_is_freed_as_soon_as_it_is_answered(trained, service, connect):
    sent = []
    scoring = connect(service, before=lambda request: sent.append(weakref.ref(request))).scoring("m")
    gc.disable()
    try:
        held = [sum(request() is not None for request in sent) for _ in scoring.answers(FORMS["plain"])]
    finally:
        gc.enable()
    assert len(held) > 3 and max(held) == 0


def test_a_stream_gets_nothing_from_a_run_that_fails(trained, service, connect):
    requests, output = [], io.BytesIO()

    def fail_later(request):
        requests.append(request)
        if len(requests) > 2:
            raise Unavailable("gone")

    with pytest.raises(Unavailable):
        connect(service, before=fail_later).predict_file("m", FORMS["plain"], output)
    assert output.getvalue() == b""


def test_each_output_format_holds_the_same_answers(trained, tmp_path):
    readers = {
        "a.parquet": lambda path: pyarrow.parquet.read_table(path).to_pylist(),
        "a.arrow": lambda path: pa.ipc.open_file(path).read_all().to_pylist(),
        "a.jsonl": lambda path: list(map(json.loads, path.read_text().splitlines())),
        "a.csv.gz": lambda path: list(csv.DictReader(io.StringIO(gzip.decompress(path.read_bytes()).decode()))),
    }
    answer = trained.predict("m", ROWS, step=1)
    expected = [
        (label, shares[0], 1) for label, shares in zip(answer["predictions"], answer["probabilities"], strict=True)
    ]
    for name, read in readers.items():
        trained.predict_file("m", FORMS["plain"], tmp_path / name, step=1, stamp=True)
        rows = read(tmp_path / name)
        assert [(r["prediction"], float(r["probability_bad"]), int(r["model_step"])) for r in rows] == expected


def test_damaged_and_empty_files_get_the_servers_words(trained, api):
    for content in (
        FORMS["gzip"][:-20],
        FORMS["Parquet"][:-20],
        b"%PDF-" + FORMS["plain"],
        b"income,town" + b"\n" * 2000,
    ):
        with pytest.raises(InvalidInput) as raised:
            trained.predict_file("m", content, io.BytesIO())
        assert raised.value.detail == in_one_request(api, content).json()["detail"]
    with pytest.raises(InvalidInput, match="damaged or cut short"):
        trained.predict_file("m", FORMS["Arrow stream"][:-200], io.BytesIO())


def test_the_input_is_never_replaced_by_its_answers(trained, tmp_path):
    (path := tmp_path / "rows.csv").write_bytes(FORMS["plain"])
    with pytest.raises(InvalidInput, match="another file"):
        trained.predict_file("m", path, tmp_path / "." / "rows.csv")


CELLS = st.text('ab",\n\r ', max_size=5)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=20), st.booleans(), st.integers(1, 40))
def test_text_is_cut_only_between_rows(rows, stray_quote, size):
    def parse(content):
        return list(csv.reader(io.StringIO(content.decode(), newline="")))

    text = io.StringIO("a,b\r\n" * 41 + 'a",b\r\n' * stray_quote, newline="")
    text.seek(0, io.SEEK_END)
    csv.writer(text).writerows(rows)
    content = text.getvalue().encode() + b"a,b\r\n" * 41
    with ExitStack() as stack:
        pieces = cut(io.BytesIO(content), None, None, stack)
        found = []
        while piece := pieces.peek(size):
            found += parse(piece.content)
            pieces.take(piece)
    assert found == parse(content)
