"""Hand-sized tables, through HTTP, against answers worked out from the method."""

import pytest
from pytest import approx

from tests.api.samples import EXACT, STAIRS
from tests.harness import refusal

CLASSES = {**EXACT, "task": "classification"}
NUMBERS = {**EXACT, "task": "regression"}
ONE_RARE_ROW = {"x": [0] * 4 + [1] * 6, "y": list("baaaaaaaaa")}
COSTLY = {
    "settings": {**CLASSES, "cv_folds": None, "cv_fold_column": "f", "prune_by": "error", "costs": {"b": {"a": 5}}},
    "columns": {"x": list(range(12)), "y": list("aaaaaaaabbbb"), "f": [1, 2, 3, 4] * 3},
}

SEQUENCES = {
    "equal links collapse together": (
        NUMBERS,
        STAIRS["columns"],
        {"alpha_min": [0, 0.5, 25], "leaves": [4, 2, 1], "risk": [0, 1, 26], "cp": [0, 0.5 / 26, 25 / 26]},
    ),
    "the root can be the weakest link": (
        NUMBERS,
        {"x": [1, 2, 3, 4, 5], "y": [3, 1, 4, 1, 3]},
        {"alpha_min": [0, 1.8 / 5], "leaves": [5, 1]},
    ),
    "a useless split is gone at step 0": (NUMBERS, {"x": [0, 0, 1, 1], "y": [0.2, 0.1, 0.2, 0.1]}, {"leaves": [1]}),
    "a constant target has no risk": (NUMBERS, {"x": list(range(7)), "y": [0.1] * 7}, {"leaves": [1], "cp": [0]}),
    "a large offset loses no precision": (
        NUMBERS,
        {"x": [1, 2, 3, 4], "y": [1e9, 1e9, 1e9 + 1, 1e9 + 1]},
        {"alpha_min": [0, 0.25]},
    ),
    "impurity values a purer leaf": (CLASSES, ONE_RARE_ROW, {"alpha_min": [0, 0.03], "leaves": [2, 1]}),
    "error does not": ({**CLASSES, "prune_by": "error"}, ONE_RARE_ROW, {"leaves": [1]}),
    "unless priors lift the rare class": (
        {**CLASSES, "prune_by": "error", "priors": "balanced"},
        ONE_RARE_ROW,
        {"leaves": [2, 1], "risk": [1 / 6, 0.5]},
    ),
    "exclusive or": (CLASSES, {"p": [0, 0, 1, 1], "q": [0, 1, 0, 1], "y": list("abba")}, {"leaves": [4, 1]}),
    "a fold that lacks a class": (
        {**CLASSES, "cv_folds": None, "cv_fold_column": "f", "cv_metric": "error"},
        {"x": [1, 2, 3, 4, 5, 6], "y": list("aabbbc"), "f": [1, 1, 2, 2, 3, 3]},
        {"leaves": [3, 2, 1], "cv_score": [2 / 3, 2 / 3, 1]},
    ),
    "many levels and three classes": (
        {**CLASSES, "types": {"x": "categorical"}},
        {"x": [f"level{i % 42}" for i in range(126)], "y": [f"class{i % 3}" for i in range(126)]},
        {"leaves": [3, 1]},
    ),
    "one level against the rest": (
        {**CLASSES, "categorical_split": "one_vs_rest"},
        {"x": list("abcd" * 3), "y": list("ppqq" * 3)},
        {"leaves": [3, 1]},
    ),
    "costs are keyed by the true class": (
        *COSTLY.values(),
        {"leaves": [2, 1], "risk": [0, 2 / 3], "cv_score": [5 / 12, 2 / 3]},
    ),
    "only the ratios of weights matter": (
        {**CLASSES, "weight": "w"},
        {"x": [1, 2, 3, 4], "y": list("aabb"), "w": [1e160] * 4},
        {"alpha_min": [0, 0.5]},
    ),
}


@pytest.mark.parametrize(("settings", "columns", "wanted"), SEQUENCES.values(), ids=SEQUENCES)
def test_sequence(api, settings, columns, wanted):
    steps = api.read(f"{api.train(**settings, columns=columns)}/steps")["steps"]
    for name, values in wanted.items():
        assert [step[name] for step in steps] == approx(values)
    assert [step["alpha_max"] for step in steps] == [step["alpha_min"] for step in steps[1:]] + [None]


CONSTANTS = {f"c{i}": 1 for i in range(12)}
PREDICTIONS = {
    "seconds apart": (CLASSES, {"x": [1_700_000_000, 1_700_000_030], "y": ["a", "b"]}, None, ["a", "b"]),
    "one bit apart": (CLASSES, {"x": [1.0, 1.0 + 2**-52], "y": ["a", "b"]}, None, ["a", "b"]),
    "a chain of 299 splits": (
        CLASSES,
        {"x": list(range(300)), "y": ["even", "odd"] * 150},
        None,
        ["even", "odd"] * 150,
    ),
    "a gap takes the surrogate, then the heavier side": (
        CLASSES,
        {"x": [1, 2, 8, 9, 10], "z": [50, 40, 30, 20, 10], "y": list("aabbb")},
        [{"x": None, "z": 50}, {"x": None, "z": 10}, {"x": None, "z": None}],
        ["a", "b", "b"],
    ),
    "a category as the surrogate": (
        CLASSES,
        {"x": list(range(10)), "g": list("pppppqqqqq"), "y": list("aaaaabbbbb")},
        [{"x": None, "g": "q"}, {"x": None, "g": "p"}],
        ["b", "a"],
    ),
    "a level alone keeps its meaning": (NUMBERS, {"x": list("abc" * 4), "y": [0, 5, 10] * 4}, [{"x": "c"}], [10.0]),
    "columns bind by name, and booleans stay booleans": (
        CLASSES,
        {"income": [0, 0, 1, 1], "b": [1, 0, 1, 0], "y": [False, False, True, True]},
        [{"b": 1, "income": 0}, {"b": 0, "income": 1}],
        [False, True],
    ),
    "a forest looks past constant columns": (
        {**NUMBERS, "algorithm": "forest", "n_trees": 20, "max_features": 2},
        {**{name: [1] * 40 for name in CONSTANTS}, "x": list(range(40)), "y": [0] * 20 + [10] * 20},
        [{**CONSTANTS, "x": 0}, {**CONSTANTS, "x": 39}],
        [0.0, 10.0],
    ),
}


@pytest.mark.parametrize(("settings", "columns", "rows", "wanted"), PREDICTIONS.values(), ids=PREDICTIONS)
def test_prediction(api, settings, columns, rows, wanted):
    version = api.train(**settings, columns=columns)
    got = api.predict(version, rows or [{"x": x} for x in columns["x"]])["predictions"]
    assert got == approx(wanted)
    assert list(map(type, got)) == list(map(type, wanted))


def test_the_root_predicts_the_class_that_is_costly_to_miss(api):
    version = api.train(**COSTLY["settings"], columns=COSTLY["columns"])
    assert api.predict(version, [{"x": 0}], step=1)["predictions"] == ["b"]


def test_c45_blends_its_branches_for_a_gap(api):
    version = api.train(**EXACT, algorithm="c45", columns={"x": list("ppppqqqrrr"), "y": list("aaabbbbbbb")})
    answer = api.predict(version, [{"x": None}])
    assert answer["subtree"]["leaves"] == 3
    assert answer["probabilities"] == [approx([0.3, 0.7])]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({**STAIRS, "target": "price"}, "price"),
        ({**EXACT, "algorithm": "id3", "columns": {"heat": [1, 2], "y": ["a", "b"]}}, "heat"),
        ({**EXACT, "weight": "exposure", "columns": {"x": [1, 2], "y": ["a", "b"], "exposure": [3, -1]}}, "exposure"),
    ],
)
def test_a_fault_in_the_data_is_named(api, body, cause):
    assert cause in refusal(api.post("/models/m/versions?wait=60", json=body))
