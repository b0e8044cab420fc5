"""A frame's own codes lead to the same matrix as its plain values do."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cart_engine import Feature, InputError
from cart_engine.data.encoder import Encoder

TEXT = Feature("x", "categorical", ("03", "a", "b", "true", "é" * 20))
WHOLE = Feature("x", "categorical", (0, 3, 7))
# Each value, with its index among the levels of TEXT and of WHOLE.
TEXTS = {"a": (1, None), "é" * 20: (4, None), "03": (0, 1), "3": (0, 1), "7.0": (None, 2), "new": (None, None)}
TEXTS |= {"TRUE": (3, None), "": (None, None), None: (None, None)}
NUMBERS = {3: (0, 1), 7: (None, 2), 1: (3, None), -1: (None, None), None: (None, None)}


def kinds_of(values, is_text):
    unused = "unused" if is_text else 99
    arrow = pa.array(values, pa.string() if is_text else pa.int64())
    polars = pl.Series(values, dtype=pl.String if is_text else pl.Int64)
    categories = [unused, *{value for value in values if value is not None}]
    yield pd.Series(pd.Categorical(values, categories))
    yield pd.Series(values, dtype="str" if is_text else "Int64")
    yield pd.Series(values, dtype="string" if is_text else object)
    yield from (polars, arrow, arrow.dictionary_encode(), pa.concat_arrays([arrow, arrow]).slice(len(arrow)))
    yield pa.chunked_array([arrow[:1], arrow[1:]])
    yield pa.chunked_array([arrow[:1].dictionary_encode(), arrow[1:].dictionary_encode()])
    if is_text:
        yield from (polars.cast(pl.Categorical), polars.cast(pl.Enum(categories)), arrow.cast(pa.string_view()))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.data(), st.sampled_from([TEXTS, NUMBERS]), st.sampled_from([1, 70]))
def test_every_kind_of_column_finds_the_same_levels(data, indexes, repeats):
    values = data.draw(st.lists(st.sampled_from(list(indexes)), min_size=1, max_size=6)) * repeats
    for column in kinds_of(values, indexes is TEXTS):
        for place, feature in enumerate((TEXT, WHOLE)):
            expected = np.array([indexes[value][place] for value in values], float)
            np.testing.assert_array_equal(Encoder([feature]).encode({"x": column})[:, 0], expected, repr(column))


def test_strict_names_the_row_of_a_new_level_and_ignores_unused_ones():
    encoder, values = Encoder([TEXT]), ["a"] * 99
    for column in kinds_of(values, is_text=True):
        assert encoder.encode({"x": column}, strict=True).sum() == 99
    for column in kinds_of([*values, "new"], is_text=True):
        with pytest.raises(InputError, match="row 100: 'new' is a level that training never saw"):
            encoder.encode({"x": column}, strict=True)


def test_the_first_faulty_column_is_named_on_any_number_of_threads():
    frame = pd.DataFrame({name: ["1"] * 49_999 + ["x"] for name in "abcd"})
    with pytest.raises(InputError, match="Column 'a' is numeric, but row 50000"):
        Encoder([Feature(name, "numeric") for name in frame]).encode(frame, threads=4)
