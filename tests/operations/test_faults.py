"""The fault drill, in its short form."""

import os

import pytest

from tests.databases import POSTGRES_VARIABLE, postgres_programs
from tests.operations.faults import drill


@pytest.mark.parametrize(("database", "n_faults"), [("sqlite", 3), ("postgres", 4)])
def test_no_kill_loses_a_job_a_promotion_or_a_decision(database, n_faults, tmp_path):
    if database == "postgres" and not (os.environ.get(POSTGRES_VARIABLE) and postgres_programs()):
        pytest.skip(f"needs {POSTGRES_VARIABLE}, and PostgreSQL's programs to start a server that may crash")
    figures = drill(database, n_faults, 1, tmp_path)
    assert len(figures["faults"]) == n_faults
    assert figures["jobs"]["succeeded"] > 1 and figures["promotions"] and figures["predictions"]
