"""Seeded properties: one table is one model, and a row is the same in any batch."""

import random
from contextlib import suppress
from datetime import date, timedelta

import numpy as np
import pytest

from cart_engine import InputError, fit
from tests.tables import saving
from tests.tables.saving import contents, reader_for, table_of, train

FORMS = [
    *(saving.as_csv, saving.as_european_csv, saving.as_json, saving.as_json_rows, saving.as_json_lines),
    *(saving.as_parquet, saving.as_arrow, saving.as_xlsx),
]


def random_table(rng, n_rows=40):
    makers = {
        "amount": lambda: round(rng.uniform(-3000, 3000), rng.randrange(1, 5)),
        "ratio": lambda: round(rng.uniform(1, 9), 3),
        "count": lambda: rng.randrange(2000),
        "town": lambda: rng.choice(["Zürich", "北京", "NA", "None", "a, b; c", 'the "old" one']),
        "code": lambda: rng.choice(["007", "07", "7"]),
        "owner": lambda: rng.random() < 0.5,
        "opened": lambda: date(1990, 1, 1) + timedelta(rng.randrange(15_000)),
    }
    columns = {name: [None if rng.random() < 0.1 else make() for _ in range(n_rows)] for name, make in makers.items()}
    labels = rng.choice([["bad", "good", "late"], [False, True], [0, 1], [0.5, 1.25, 7.0, 1200.75]])
    return columns | {"y": [rng.choice(labels) for _ in range(n_rows)]}


@pytest.mark.parametrize("seed", range(12))
def test_every_format_of_a_table_gives_one_model_and_one_matrix(seed):
    columns = random_table(random.Random(seed))
    expected = columns | {
        "owner": [None if each is None else str(each).lower() for each in columns["owner"]],
        "opened": [each and str(each) for each in columns["opened"]],
    }
    models, matrices = set(), set()
    files = [save(columns) for save in FORMS]
    for file in files:
        read = train(file)
        assert contents(read) == expected
        models.add(fit(read.X, read.y, cv_folds=3, threads=1, **read.settings).to_bytes())
        batch = reader_for(read).read(table_of(file))
        assert batch.warnings == ()
        matrices.add(batch.matrix.tobytes())
    european = reader_for(train(saving.as_european_csv(columns)))
    matrices |= {european.read(table_of(file)).matrix.tobytes() for file in files}
    assert len(models) == len(matrices) == 1


SENT = {
    "amount": [
        1.234,
        7,
        -0.0,
        1e300,
        2**63,
        "1,234",
        "2,5",
        "1.234,5",
        "3.5",
        "1e3",
        "NA",
        "12%",
        "$5",
        "05",
        -999,
        True,
    ],
    "ratio": [1.5, 2, 0, 1, "1,234", " 2 ", "", "nan", "x", False],
    "count": [3, 10**6, "3", "3.0", "1 000", "-999"],
    "town": ["Zürich", "zu\u0308rich ", "北京", "NA", "na", "Oslo", "", 7, 2.5, True, "-999"],
    "code": ["007", 7, 7.0, "7.0", " 07", 8, "NA"],
    "owner": [True, False, "TRUE", "no", 1, "?"],
    "opened": [
        "2001-02-03",
        "03.02.2001",
        "2001-02-03 10",
        "2001-02-03T10:00Z",
        "0001-01-01",
        "2001-W05-6",
        20010203,
        "",
    ],
}


def outcome(read, rows):
    """Each row's values and warnings, or None for a refusal."""
    with suppress(InputError):
        batch = read(rows)
        assert batch.matrix.flags.c_contiguous
        return [
            (repr(values), [(each.code, each.column) for each in batch.warnings if row in each.rows])
            for row, values in enumerate(batch.matrix.tolist())
        ]
    return None


@pytest.mark.parametrize("seed", range(4))
def test_a_json_row_is_the_same_alone_and_in_any_batch_by_either_path(seed):
    rng = random.Random(seed)
    columns = random_table(rng)
    reader = reader_for(train(saving.as_european_csv(columns), missing=[-999] if seed % 2 else None))
    clean = [row | {"opened": row["opened"] and str(row["opened"])} for row in saving.rows_of(columns)]
    rows = [rng.choice(clean) | {name: value} for name, values in SENT.items() for value in values]

    def by_column(rows):
        return reader.read(table_of(rows))

    def as_served(rows):
        return reader.read_json({"rows": rows})

    alone = [outcome(by_column, [row]) for row in rows]
    assert [outcome(as_served, [row]) for row in rows] == alone
    assert 0 < alone.count(None) < 10
    for _ in range(25):
        chosen = rng.sample(range(len(rows)), rng.randrange(2, 12))
        expected = [alone[at][0] for at in chosen] if all(alone[at] for at in chosen) else None
        batch = [rows[at] for at in chosen]
        assert outcome(by_column, batch) == outcome(as_served, batch) == expected


@pytest.mark.parametrize("save", [saving.as_csv, saving.as_european_csv, saving.as_parquet])
def test_a_row_of_a_file_is_the_same_alone_and_in_its_batch(save):
    columns = random_table(random.Random(0))
    reader = reader_for(train(save(columns)))
    whole = reader.read(table_of(save(columns))).matrix
    for row, expected in zip(saving.rows_of(columns), whole, strict=True):
        alone = save({name: [value] for name, value in row.items()})
        np.testing.assert_array_equal(reader.read(table_of(alone)).matrix[0], expected)


def test_a_long_table_read_on_threads_and_in_blocks_equals_its_parts():
    columns = random_table(random.Random(1), 100)
    short = contents(train(saving.as_csv(columns)))
    header, rows = saving.as_csv(columns).split(b"\n", 1)
    assert contents(train(header + b"\n" + rows * 300)) == {name: values * 300 for name, values in short.items()}
