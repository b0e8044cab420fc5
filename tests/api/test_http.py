"""What proxies, monitors and HTTP libraries send, and what they can take in return."""

import gzip
import socket
import zlib
from urllib.parse import urlsplit

import orjson
import pyarrow as pa
import pytest

from tests.api.samples import EXACT, STAIRS
from tests.harness import PATIENCE, expect, refusal

pytestmark = pytest.mark.database("sqlite")
ARROW = "application/vnd.apache.arrow.stream"
NGINX_HEADER_BYTES = 4096  # its default proxy_buffer_size


def test_many_warnings_fit_behind_nginx_and_all_reach_an_arrow_reader(api):
    names = [f"{number} {'задолженность ' * 6}".strip() for number in range(30)]
    version = api.train("m" * 100, **EXACT, columns={name: [1.5, 0.5] for name in names} | {"y": ["a", "b"]})
    body = {"rows": [dict.fromkeys(names, 9)]}
    warnings = expect(api.post(f"{version}/predict", json=body))["warnings"]
    for accept in ("text/csv", ARROW):
        response = api.post(f"{version}/predict", json=body, headers={"Accept": accept})
        assert sum(len(name) + len(value) + 4 for name, value in response.headers.raw) < NGINX_HEADER_BYTES - 1000
        listed = orjson.loads(response.headers["Cart-Warnings"])
        assert listed and [each["column"] for each in listed] == names[: len(listed)]
        assert response.headers["Cart-Warning-Count"] == "30"
    assert orjson.loads(pa.ipc.open_stream(response.content).schema.metadata[b"warnings"]) == warnings


@pytest.mark.parametrize(
    ("accept", "given"),
    [
        ("text/csv; charset=utf-8", "text/csv"),
        ("TEXT/CSV;header=present", "text/csv"),
        ("application/json; charset=utf-8; q=0.5, text/csv; charset=utf-8; q=0.9", "text/csv"),
        ("text/csv; q=0.5, application/json; charset=utf-8", "application/json"),
        ("application/json, text/plain, */*", "application/json"),
    ],
)
def test_accept_is_understood_with_parameters(api, accept, given):
    response = api.post(f"{api.train(**STAIRS)}/predict", json={"rows": [{"x": 1}]}, headers={"Accept": accept})
    assert response.headers["Content-Type"].startswith(given)


def test_compressed_json_is_taken_within_its_limit(start_service):
    api = start_service(max_json_bytes=500).api

    def send(path, content, encoding="gzip"):
        headers = {"Content-Type": "application/json"} | ({"Content-Encoding": encoding} if encoding else {})
        return api.post(path, content=content, headers=headers)

    expect(send("/models/m/versions?wait=60", gzip.compress(orjson.dumps(STAIRS))), 201)
    rows, path = b'{"rows": [{"x": 4}]}', "/models/m/predict"
    for packed, encoding in (
        (gzip.compress(rows), "gzip"),
        (gzip.compress(rows), ""),
        (zlib.compress(rows), "deflate"),
    ):
        assert expect(send(path, packed, encoding))["predictions"] == [12]
    assert "CART_MAX_JSON_BYTES" in refusal(send(path, gzip.compress(rows.ljust(501))), 413)
    assert "whole" in refusal(send(path, gzip.compress(rows)[:-4]), 415)
    assert "gzip or deflate" in refusal(send(path, rows, "br"), 415)


def test_a_declared_charset_decodes_the_file(api):
    text = "town,y\nŁódź,a\nŁódź,a\nPlzeň,b\nPlzeň,b\nGyőr,c\n"
    for charset in ("windows-1250", "iso-8859-2"):
        file = ("towns.csv", text.encode(charset), f"text/csv; charset={charset}")
        form = {name: str(value) for name, value in EXACT.items()}
        job = expect(api.post("/models/m/versions?wait=60", data=form, files={"data": file}), 201)
        version = f"/models/m/versions/{job['version']}"
        assert set(api.read(version)["features"][0]["levels"]) == {"Łódź", "Plzeň", "Győr"}
        assert expect(api.post(f"{version}/reproduce"))["same"]
        for response in (
            api.post(f"{version}/predict", content=file[1], headers={"Content-Type": file[2]}),
            api.post(f"{version}/predict", files={"data": file}),
            api.post(f"{version}/predict?encoding=utf-8", content=text, headers={"Content-Type": file[2]}),
        ):
            assert (expect(response)["predictions"], response.json()["warnings"]) == (list("aabbc"), [])
    unknown = api.post(f"{version}/predict", content=text, headers={"Content-Type": "text/csv; charset=klingon"})
    assert "klingon" in refusal(unknown)


def test_probes_ignore_a_query(api):
    for path in ("/healthz", "/metrics", "/v2/health/live"):
        assert api.get(f"{api.url}{path}?_=1").status_code == 200
    assert api.get(f"{api.url}/readyz?_=1").status_code == api.get(f"{api.url}/readyz").status_code


def test_a_broken_chunked_body_is_the_senders_fault(start_server):
    server = start_server()
    server.api.train(**STAIRS)
    address = urlsplit(server.url)
    for path, content_type in (
        ("/api/v1/models/m/predict", "application/json"),
        ("/api/v1/datasets", "text/csv"),
        ("/api/v1/models/m/versions", "multipart/form-data; boundary=b"),
        ("/v2/models/m/infer", "application/json"),
        ("/sign-in", "application/x-www-form-urlencoded"),
    ):
        head = f"POST {path} HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Type: {content_type}\r\n"
        for chunks in ("20\r\nx\n1\n", "4\r\nx\n1\n\r\n", "4\r\nx\n1\n\r\nzz\r\n", "2\r\nx\n1\n\r\n0\r\n\r\n"):
            with socket.create_connection((address.hostname, address.port), PATIENCE) as connection:
                connection.sendall(f"{head}Transfer-Encoding: chunked\r\n\r\n{chunks}".encode())
                connection.shutdown(socket.SHUT_WR)
                assert connection.makefile("rb").readline().startswith(b"HTTP/1.1 400"), (path, chunks)
    assert server.api.read("/datasets")["total"] == 1


def test_a_list_comes_as_json_or_as_repeated_parts_and_a_blank_part_is_not_given(api):
    table = {"data": ("table.csv", "a,2020,c,y\n1,2,3,p\n4,5,6,q\n")}
    exact = {name: str(value) for name, value in EXACT.items()} | {"max_depth": "", "weight": ""}
    for sent, ignored in ((["a", "2020"], ["a", "2020"]), ("2020", ["2020"]), ('["a", "c"]', ["a", "c"])):
        job = expect(api.post("/models/m/versions?wait=60", data=exact | {"ignore": sent}, files=table), 201)
        assert job["settings"] == EXACT | {"ignore": ignored}
    assert "2 times" in refusal(api.post("/models/m/versions", data=exact | {"seed": ["1", "2"]}, files=table))
