import numpy as np
import pytest

from cart_engine import InputError, fit
from cart_engine.export import sql, to_sql
from cart_engine.export.sql_terms import double
from tests.export.runners import cells
from tests.export.samples import HOSTILE, KINDS, chain, coded, hostile, new_rows, table, three_steps, trained


@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_the_model_on_every_row(database, kind):
    model, X = trained(kind), new_rows()
    database.load(X)
    for step in [*three_steps(model), len(model.steps) - 1]:
        assert database.select(to_sql(model.subtree(step=step))) == model.predict(X, step=step).tolist()


@pytest.mark.parametrize("seed", range(1, 25))
def test_agrees_on_random_small_models(database, seed):
    model, X = trained(list(KINDS)[seed % len(KINDS)], seed, 15 + 4 * seed), new_rows(seed, 120)
    database.load(X)
    step = seed % 3 % len(model.steps)
    assert database.select(to_sql(model.subtree(step=step))) == model.predict(X, step=step).tolist()


def test_a_member_of_a_forest_answers_alone(database):
    model, X = trained("regression forest"), new_rows()
    database.load(X)
    members = [np.array(database.select(to_sql(model.subtree(), tree))) for tree in range(model.n_trees)]
    assert (members[0] != members[1]).any()
    assert (sum(members) / model.n_trees).tolist() == model.predict(X).tolist()


def test_hostile_text_stays_text(database):
    tree, X = hostile()
    database.load(X)
    for model in tree, fit(X, coded(np.arange(300) % 10, HOSTILE), algorithm="forest", n_trees=3):
        assert database.select(to_sql(model.subtree(step=0))) == model.predict(X, step=0).tolist()


def test_a_very_deep_tree(database):
    model, X = chain()
    database.load(X)
    assert database.select(to_sql(model.subtree(step=0))) == ["a", "b"] * 600


def _perfect(depth, **settings):
    """Parity needs every internal node of a perfect tree, which nests deepest of all."""
    bits = np.arange(2**depth * (16 if settings else 1))[:, None] >> np.arange(depth) & 1
    X = {f"d{i}": np.datetime64("2020-01-01") + bits[:, i].astype("timedelta64[D]") for i in range(depth)}
    return fit(X, coded(bits.sum(axis=1) % 2, "ab"), min_samples_leaf=1, cv_folds=0, **settings), X


@pytest.mark.parametrize(("depth", "settings"), [(11, {}), (8, {"algorithm": "forest", "n_trees": 2})])
def test_the_deepest_nesting_allowed_leaves_room_for_a_query(database, depth, settings):
    model, X = _perfect(depth, **settings)
    X = {name: column[:: len(column) // 50 | 1] for name, column in X.items()}
    expression = to_sql(model.subtree(step=0))
    assert f"\n{'  ' * depth}WHEN" in expression
    database.load(X)
    assert database.select(f"(SELECT {expression})") == model.predict(X, step=0).tolist()
    with pytest.raises(InputError, match="nested CASE"):
        to_sql(_perfect(depth + 1, **settings)[0].subtree(step=0))


def test_the_most_trees_allowed(database):
    X, signal = table(1, 12)
    model = fit(X, coded(signal > 0, "ab"), algorithm="forest", n_trees=sql.MAX_FOREST_TREES, max_depth=1)
    database.load(X)
    assert database.select(to_sql(model.subtree(step=0))) == model.predict(X, step=0).tolist()
    with pytest.raises(InputError, match="at most 800 trees"):
        to_sql(fit(X, signal, algorithm="forest", n_trees=sql.MAX_FOREST_TREES + 1).subtree())


def test_floats_are_read_back_to_the_last_bit(database):
    rng = np.random.default_rng(0)
    any_bits = rng.integers(2**64, size=10_000, dtype=np.uint64).view(float)
    values = [*any_bits[np.isfinite(any_bits)].tolist(), *rng.random(10_000).round(9).tolist()]
    values += [0.0, 5e-324, 2.2250738585072014e-308, 1e308, 1.7976931348623157e308, 0.1 + 0.2]
    for start in range(0, len(values), 250):
        some = values[start : start + 250]
        database.create({"x": ("DOUBLE PRECISION", some)})
        written = " ".join(f"WHEN {place} THEN {double(value)}" for place, value in enumerate(some))
        assert database.select(f"CASE place {written} END") == some


def test_columns_as_each_database_really_holds_them(database):
    model, X = trained("regression"), new_rows()
    X["income"] = X["income"].round()
    stored = {name: cells(column) for name, column in X.items()}

    def column(name, kind, spell=lambda value: value, gap=None):
        return {name: (kind, [gap if value is None else spell(value) for value in stored[name]])}

    if database.name == "sqlite":  # as the shell's .import and pandas leave them
        columns = column("income", "TEXT", str, "") | column("ratio", "REAL", gap="NA") | column("zip", "REAL")
        columns |= column("opened", "TEXT", "{} 00:00:00.000000".format, "") | column("insured", "TEXT", str)
        columns |= column("seen at", "TEXT", lambda moment: moment.isoformat(), "NA") | column("rate", "TEXT", str)
    else:
        columns = column("income", "INTEGER") | column("ratio", "NUMERIC", str, "NaN") | column("zip", "SMALLINT")
        columns |= column("opened", "TIMESTAMP") | column("insured", "TEXT", str) | column("rate", "NUMERIC", str)
        columns |= column("seen at", "TIMESTAMPTZ", "{}+00".format)
    database.create(columns | column("home", "VARCHAR(9)", gap=""))
    if database.name == "postgresql":
        database.select("set_config('TimeZone', 'Asia/Kolkata', true)")
    assert database.select(to_sql(model.subtree(step=0))) == model.predict(X, step=0).tolist()


def test_forks_that_change_no_answer_are_left_out():
    x = np.arange(40.0)
    model = fit({"x": x}, coded(x % 20 == 3, ["good", "bad"]), cv_folds=0, missing_rule="surrogates")
    assert model.steps[0].leaves > 1
    assert to_sql(model.subtree(step=0)) == "'good'\n"


@pytest.mark.parametrize(
    ("X", "reason"),
    [
        ({"a\0": [1, 2]}, "NUL"),
        ({"a": ["x\0", "y"]}, "NUL"),
        ({"": [1, 2]}, "empty"),
        ({"age": [1, 2], "Age": [1, 2]}, "letter case"),
        ({"n" * 63 + "a": [1, 2], "n" * 63 + "b": [1, 2]}, "63 bytes"),
        ({"day": np.array(["12000-01-01", "12001-01-01"], "datetime64[D]")}, "years 1 to 9999"),
    ],
)
def test_refuses_what_sql_cannot_spell(X, reason):
    with pytest.raises(InputError, match=reason):
        to_sql(fit(X, ["a", "b"], min_samples_leaf=1, cv_folds=0).subtree(step=0))
