import json
import subprocess
import sys

import numpy as np
import onnx
import pytest

from cart_engine import InputError, fit
from cart_engine.data.casting import take
from cart_engine.export import to_onnx
from tests.export.runners import run_onnx
from tests.export.samples import KINDS, chain, hostile, new_rows, three_steps, trained


def check(model, X, step):
    prediction, *rest = run_onnx(to_onnx(model.subtree(step=step)), X)
    assert prediction.tolist() == model.predict(X, step=step).tolist()
    assert [each.tolist() for each in rest] == ([model.predict_proba(X, step=step).tolist()] if model.classes else [])


@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_the_model_to_the_last_bit(kind):
    model = trained(kind)
    for step in [*three_steps(model), len(model.steps) - 1]:
        check(model, new_rows(), step)


@pytest.mark.parametrize("seed", range(1, 25))
def test_agrees_on_random_small_models(seed):
    model = trained(list(KINDS)[seed % len(KINDS)], seed, 15 + 4 * seed)
    check(model, new_rows(seed, 120), seed % 3 % len(model.steps))


@pytest.mark.parametrize("n", [0, 1])
def test_no_row_and_one_row(n):
    X = {name: take(column, np.arange(n)) for name, column in new_rows().items()}
    prediction, probabilities = run_onnx(to_onnx(trained("forest").subtree()), X)
    assert (prediction.shape, probabilities.shape) == ((n,), (n, 3))


@pytest.mark.parametrize("sample", [hostile, chain])
def test_hostile_text_and_great_depth(sample):
    check(*sample(), 0)


def test_tells_apart_neighbouring_floats():
    X = {"x": np.array([1.0, np.nextafter(1, 2), 1e-310, 1e300])}
    model = fit(X, np.array([0.1, 0.2, 0.3, 0.4]), min_samples_leaf=1, cv_folds=0)
    assert len(set(model.predict(X, step=0))) == 4
    check(model, {"x": np.append(X["x"], [np.inf, -np.inf, np.nan])}, 0)


def test_a_member_of_a_forest_answers_alone():
    model, X = trained("regression forest"), new_rows()
    members = [run_onnx(to_onnx(model.subtree(), tree), X)[0] for tree in range(model.n_trees)]
    assert (members[0] != members[1]).any()
    assert (sum(members) / model.n_trees).tolist() == model.predict(X).tolist()


def test_names_its_outputs_and_classes():
    written = onnx.load_from_string(to_onnx(trained("text classes").subtree(step=2)))
    assert [port.name for port in written.graph.output] == ["prediction", "probabilities"]
    assert {each.key: json.loads(each.value) for each in written.metadata_props} == {
        "step": 2,
        "classes": ["high", "low", "mid"],
    }


@pytest.mark.parametrize(("X", "reason"), [({"a": ["x\0", "y"]}, "NUL"), ({"": [1, 2]}, "empty")])
def test_refuses_what_onnx_cannot_spell(X, reason):
    with pytest.raises(InputError, match=reason):
        to_onnx(fit(X, ["a", "b"], cv_folds=0).subtree())


def test_says_how_to_get_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match=r"\[onnx\]"):
        to_onnx(trained("regression").subtree())


def test_the_other_formats_do_not_import_onnx():
    subprocess.run(
        [sys.executable, "-c", "import sys, cart_engine.export; assert 'onnx' not in sys.modules"], check=True
    )
