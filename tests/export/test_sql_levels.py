"""SQL finds a level that is a number in a column of any numeric type."""

import pytest

import cart_engine
from cart_engine.export import to_sql

LEVELS = [
    ([12, 24, 120, 0], "NUMERIC(6,2)"),
    (["12", "2.5", "120", "0"], "NUMERIC(6,2)"),
    (["03", "15", "10", "00"], "INTEGER"),
]


@pytest.mark.parametrize(("levels", "kind"), LEVELS)
def test_a_number_finds_its_level(database, levels, kind):
    model = cart_engine.fit({"x": levels}, list("abcd"), types={"x": "categorical"}, min_samples_leaf=1, cv_folds=0)
    database.create({"x": (kind, list(map(float, levels)))})
    assert database.select(to_sql(model.subtree())) == list("abcd")
    database.create({"x": ("TEXT", [f"{float(level):.3f}" for level in levels])})
    assert database.select(to_sql(model.subtree())) == list("abcd")
