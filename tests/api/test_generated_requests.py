"""A short, seeded run of schemathesis against a real server: no 5xx, and no answer outside openapi.yaml."""

import subprocess
import sys

import pytest

from tests.harness import PATIENCE, ROOT

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
THINGS_THAT_EXIST = """
[parameters]
"path.name" = "penguins"
"path.ref" = "1"
"path.alias" = "production"
"query.wait" = 0
"""


def test_generated_requests(start_server, tmp_path):
    pytest.importorskip("schemathesis", reason="it comes with the `fuzz` extra")
    server = start_server()
    server.api.train_penguins()
    (tmp_path / "schemathesis.toml").write_text(THINGS_THAT_EXIST)
    command = [sys.executable, "-m", "schemathesis.cli", "run", str(ROOT / "openapi.yaml"), "--url", server.url]
    options = ["--checks", CHECKS, "--phases", "fuzzing", "--max-examples", "5", "--seed", "1"]
    options += ["--exclude-path-regex", "/keys"]  # the first key would shut the rest of the run out
    run = subprocess.run(command + options, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE)
    assert run.returncode == 0, run.stdout + run.stderr
    assert sum(line["event"] == "refusal" for line in server.log) > 20
