import os
import sqlite3

import pytest
import sqlalchemy

from tests.export.runners import Database


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def database(request):
    if request.param == "sqlite":
        connection = sqlite3.connect(":memory:")
    elif url := os.environ.get("CART_TEST_POSTGRES_URL"):
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args={"options": "-c jit=off"})
        connection = engine.raw_connection()
    else:
        pytest.skip("CART_TEST_POSTGRES_URL does not name a PostgreSQL database")
    yield Database(connection, request.param)
    connection.close()
