"""Other people's software: PgBouncer, nginx, Kubernetes' variables, a read-only machine, and pip with no compiler."""

import os
import re
import shutil
import socket
import ssl
import subprocess
import tempfile
import tomllib
from contextlib import ExitStack, closing, contextmanager
from importlib import metadata
from pathlib import Path

import pytest
import sqlalchemy as sa
from click.testing import CliRunner
from packaging.requirements import Requirement

from cart_service.cli import main
from cart_service.cli.operating import serve
from cart_service.registry import keys
from cart_service.registry.database import Database
from tests.api.samples import STAIRS, noisy_table
from tests.databases import free_port
from tests.harness import ROOT, Api, Process, Server, expect, refusal, until


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin") or pytest.skip(f"needs {name}")


@pytest.fixture
def open_folder():
    """Both programs give up root's rights, and must still read their files."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@contextmanager
def listening(port, command):
    def is_open():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command) as process:
        try:
            until(is_open)
            yield
        finally:
            process.terminate()


@pytest.mark.database("postgres")
def test_everything_works_through_pgbouncer_in_transaction_mode(empty_database_url, open_folder, tmp_path):
    direct, port = sa.make_url(empty_database_url), free_port()
    password = f"password={direct.password}" if direct.password else ""
    (open_folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host={direct.host} port={direct.port} user={direct.username} {password}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 6\nserver_round_robin = 1\n"  # hardly ever the same session twice
    )
    command = [program("pgbouncer"), *(["--user=nobody"] if os.getuid() == 0 else []), open_folder / "pgbouncer.ini"]
    url = direct.set(port=port).render_as_string(hide_password=False)
    with listening(port, command), ExitStack() as stack:
        # Both migrate the empty database at once, and then share a forest.
        worker = stack.enter_context(closing(Process(tmp_path, "worker", "--database", url, CART_SPREAD_CELLS="1")))
        server = stack.enter_context(closing(Server(url, tmp_path, CART_SPREAD_CELLS="1")))
        worker.wait_for_output("waiting for jobs")
        api = server.api
        api.train("forest", target="y", columns=noisy_table(200), algorithm="forest", n_trees=8)
        for version in range(1, 9):  # psycopg would prepare a statement at its sixth use
            api.train(**STAIRS)
            expect(api.put("/models/m/aliases/production", json={"version": version, "reason": "newer"}))
            assert api.predict("/models/m", [{"x": 4}])["version"] == version
        assert api.read("/audit/verify")["intact"]
        assert (worker.stop(), server.stop()) == (0, 0)
        assert [line for line in worker.log + server.log if line["event"] == "message"] == []


@pytest.mark.database("sqlite")
def test_the_manuals_nginx_serves_the_api_and_the_pages(start_server, database_url, open_folder):
    nginx, port, server = program("nginx"), free_port(), start_server("--web-workers", "1")
    pem, key = open_folder / "cart.pem", open_folder / "cart.key"
    subject = "-subj", "/CN=cart", "-addext", "subjectAltName=IP:127.0.0.1"
    new_certificate = "req", "-x509", "-newkey", "ed25519", "-nodes", *subject, "-out", pem, "-keyout", key
    subprocess.run([program("openssl"), *new_certificate], check=True, capture_output=True)
    sample = re.search(r"```nginx\n(.*?)```", (ROOT / "docs" / "deployment.md").read_text(), re.DOTALL)[1]
    sample = sample.replace("127.0.0.1:8000", server.url.removeprefix("http://")).replace("/etc/ssl", str(open_folder))
    sample = sample.replace("listen 443", f"listen 127.0.0.1:{port}")
    spools = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (open_folder / "nginx.conf").write_text(
        f"daemon off; pid pid; events {{}} http {{access_log off; {spools} {sample}}}"
    )
    url, trust = f"https://127.0.0.1:{port}", ssl.create_default_context(cafile=pem)

    with listening(port, [nginx, "-p", open_folder, "-c", "nginx.conf", "-e", "stderr"]), ExitStack() as stack:
        stranger = stack.enter_context(Api(url, verify=trust))
        assert "through a proxy" in refusal(stranger.get("/models"), 403)
        with closing(Database(database_url)) as db:
            secret = keys.create(db, "ana", "admin", "test")[1]
        api = stack.enter_context(Api(url, secret, verify=trust))
        chunked = iter([b"x,y\n", *[b"1,a\n" * 100_000] * 5])
        assert expect(api.post("/datasets", content=chunked, headers={"Content-Type": "text/csv"}), 201)["bytes"] > 2e6

        names = [f"{number} {'задолженность ' * 7}".strip() for number in range(40)]
        api.train(**STAIRS | {"columns": {name: [1, 2, 3, 4] for name in names} | {"y": [0, 2, 10, 12]}})
        out_of_range = {"rows": [dict.fromkeys(names, 99)]}
        answer = api.post("/models/m/predict", json=out_of_range, headers={"Accept": "text/csv"})
        assert (answer.status_code, answer.headers["Cart-Warning-Count"]) == (200, "40")

        token = re.search(r'name="csrf_token" value="(\w+)"', stranger.get(f"{url}/sign-in").text)[1]
        signed_in = stranger.post(f"{url}/sign-in", data={"csrf_token": token, "key": secret}, headers={"Origin": url})
        assert signed_in.status_code == 303 and "Secure" in signed_in.headers["Set-Cookie"]
        assert stranger.get(f"{url}/models/m").status_code == 200


@pytest.mark.parametrize(("variable", "port"), [("tcp://10.96.0.7:80", 8000), ("8123", 8123)])
def test_the_address_that_kubernetes_puts_in_cart_port_is_ignored(monkeypatch, variable, port):
    monkeypatch.setenv("CART_PORT", variable)
    assert serve.make_context("serve", []).params["port"] == port


@pytest.mark.parametrize("command", ["serve", "worker"])
def test_a_machine_with_no_temporary_folder_is_told_so_at_the_start(monkeypatch, command):
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setattr(tempfile, "_candidate_tempdir_list", list)
    result = CliRunner().invoke(main, [command])
    assert result.exit_code == 1 and "name one in TMPDIR" in result.output


def test_no_dependency_was_compiled_on_this_machine():
    """A published wheel says `manylinux` or `musllinux`; only one that pip has built here says plain `linux`."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    waiting = [Requirement(text) for text in project["dependencies"] + project["optional-dependencies"]["onnx"]]
    seen, compiled = set(), []
    while waiting:
        wanted = waiting.pop()
        if (identity := (wanted.name, *wanted.extras)) in seen:
            continue
        seen.add(identity)
        installed = metadata.distribution(wanted.name)
        tags = re.findall(r"^Tag: (.*)", installed.read_text("WHEEL") or "", re.MULTILINE)
        compiled += [wanted.name] * all("-linux_" in tag for tag in tags)
        for needed in map(Requirement, installed.requires or ()):
            if not needed.marker or any(needed.marker.evaluate({"extra": extra}) for extra in ("", *wanted.extras)):
                waiting.append(needed)
    assert len(seen) > len(project["dependencies"]) and compiled == []
