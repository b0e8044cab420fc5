import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import cart_engine
from cart_engine import ArtifactError, Model
from tests.engine.samples import columns_of, fit_rows, random_rows, values

STORED = Path(__file__).parents[1] / "registry" / "stored"
ROWS = random_rows(0, 120, 3, gaps=0.15)
KINDS = [
    {"shrinkage": 5, "cv_repeats": 2, "order": {"c0": ["l3", "l0", "l1", "l2"]}},
    {"algorithm": "c45"},
    {"algorithm": "forest", "n_trees": 3, "costs": {"k0": {"k1": 2}}},
    {"cv_folds": 0},
]


def opened(data):
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return safetensors.numpy.load(data), json.loads(header["__metadata__"]["cart_engine"])


def saved(arrays, description):
    return safetensors.numpy.save(arrays, {"cart_engine": json.dumps(description)})


def loads_and_works(data):
    """Whether the bytes load. If they do, the model must be safe to use in every way."""
    with suppress(ArtifactError):  # this reads less, so it may answer where the whole is refused
        model = Model.on_demand(lambda size: data)
        model.subtree(step=0).values(np.random.default_rng(0).choice([np.nan, 0, 1, 200], (30, len(model.features))))
    try:
        model = Model.from_bytes(data)
    except ArtifactError:
        return False
    matrix = np.random.default_rng(0).choice([np.nan, 0, 1, 2], (30, len(model.features)))
    for subtree in (model.subtree(), model.subtree(step=0), model.subtree(alpha=np.inf)):
        assert subtree.values(matrix).shape == (30, len(model.classes))
        assert len(subtree.nodes()) == subtree.limits[0]
        (
            subtree.evaluate(matrix, [model.classes[0]] * 30, np.ones(30)),
            subtree.surrogate_use(),
            subtree.explain(matrix, 0),
        )
    return True


@pytest.mark.parametrize("settings", KINDS)
def test_a_model_survives_its_artifact(settings, tmp_path):
    model = fit_rows(ROWS, **settings)
    model.save(tmp_path / "model")
    loaded = Model.load(tmp_path / "model")
    assert Model.from_bytes(loaded.to_bytes()).to_bytes() == model.to_bytes() == (tmp_path / "model").read_bytes()
    assert (loaded.settings, loaded.features, list(loaded.steps)) == (model.settings, model.features, list(model.steps))
    assert loaded.subtree(step=0).nodes() == model.subtree(step=0).nodes()
    assert (values(loaded, ROWS) == values(model, ROWS)).all()
    assert (loaded.predict(columns_of(ROWS)) == model.predict(columns_of(ROWS))).all()


def awkward_table(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = {
        "smooth": rng.normal(size=n_rows),
        "cents": rng.integers(-5000, 5000, n_rows) / 100,
        "huge": np.where(rng.random(n_rows) < 0.03, np.nan, rng.normal(size=n_rows) * 1e200),
        "few": rng.choice(list("abcde"), n_rows),
        "many": rng.integers(300, size=n_rows).astype(str),
    }
    return X, X["smooth"] + (X["few"] < "c") + rng.normal(size=n_rows)


@pytest.mark.parametrize(
    ("target", "settings"),
    [
        (lambda y: y * 1e120, {"weight": np.geomspace(1e-9, 1e9, 400)}),
        (lambda y: y * 1e-120, {"algorithm": "forest", "n_trees": 2, "max_surrogates": 2}),
        (lambda y: abs(y).round(), {"criterion": "poisson", "task": "regression", "monotone": {"cents": "increasing"}}),
        (lambda y: (4 * y).round().astype(str), {"criterion": "entropy", "priors": "balanced", "shrinkage": 3}),
        (lambda y: y > 0, {"algorithm": "c45"}),
    ],
)
def test_every_number_comes_back_to_the_last_bit(target, settings):
    X, y = awkward_table(400)
    model = cart_engine.Training(X, target(y), cv_folds=0, **settings).run()
    for trees in zip(model.trees.as_observed(), Model.from_bytes(model.to_bytes()).trees.as_observed(), strict=True):
        for tree in trees:
            tree.splits["merit"][tree.first_splits[tree.n_children > 0]] = 0  # a split's own gain is not kept
        for given, read in zip(*trees, strict=True):
            for name in given.dtype.names or [...]:
                assert given[name].tobytes() == read[name].tobytes(), name


@pytest.mark.parametrize("classify", [False, True])
def test_a_forest_takes_under_24_bytes_a_node(classify):
    rng = np.random.default_rng(0)
    X = rng.random((3000, 6))
    y = X.sum(axis=1) + rng.normal(size=3000)
    model = cart_engine.Training(X, y > 3 if classify else y, algorithm="forest", n_trees=10).run()
    assert len(model.to_bytes()) < (16 if classify else 24) * model.limits[0].sum()


@pytest.mark.parametrize(
    ("settings", "bytes_a_node"),
    [({"ignore": ["many"]}, 32), ({"ignore": ["many"], "shrinkage": 5}, 32), ({"max_surrogates": 2}, None)],
)
def test_a_forest_on_demand_reads_only_its_step_and_answers_the_same(settings, bytes_a_node):
    X, y = awkward_table(4000)
    model = cart_engine.Training(X, y, algorithm="forest", n_trees=4, **{"max_surrogates": 0} | settings).run()
    data, asked, matrix = model.to_bytes(), [], model.encode(awkward_table(300, seed=1)[0])
    matrix[np.random.default_rng(0).random(matrix.shape) < 0.3] = matrix[0] = np.nan
    opened = Model.on_demand(lambda size: (asked.append(size), data[:size])[1])
    for step in reversed(range(len(model.steps))):
        assert (opened.subtree(step=step).values(matrix) == model.subtree(step=step).values(matrix)).all()
        held = 1.2 * model.limits[step].sum() + 400 * 4  # a layer may reach a little past the step
        assert asked[-1] < 12_000 + 1.2 * len(data) * held / model.limits[0].sum()
        assert not bytes_a_node or opened.trees.nbytes < 8000 + bytes_a_node * held
    for method in ("path", "shap"):
        assert opened.subtree().explain(matrix[:3], 1, method=method) == model.subtree().explain(
            matrix[:3], 1, method=method
        )
    assert opened.to_bytes() == data


@pytest.mark.parametrize("name", ["steps.depth", "steps.leaves", "limits"])
@pytest.mark.parametrize("load", [Model.from_bytes, lambda data: Model.on_demand(lambda size: data)])
def test_steps_that_understate_their_trees_are_refused_before_a_kernel_trusts_them(name, load):
    arrays, description = opened(fit_rows(ROWS, algorithm="forest", n_trees=3).to_bytes())
    arrays[name] = arrays[name].copy()
    arrays[name].flat[0] -= 1
    with pytest.raises(ArtifactError):
        load(saved(arrays, description)).subtree(step=0).contributions(np.zeros((1, 5)), method="shap")


def test_a_model_that_could_not_be_read_is_not_written():
    model = fit_rows(ROWS)
    model.trees[0].impurities[1] = np.inf
    with pytest.raises(ArtifactError):
        model.to_bytes()


@pytest.mark.parametrize("settings", KINDS)
def test_resolved_settings_train_the_same_model(settings):
    model = fit_rows(ROWS, **settings)
    assert fit_rows(ROWS, **model.settings.to_dict()).to_bytes() == model.to_bytes()


def test_another_format_is_refused_by_number():
    arrays, description = opened(fit_rows(ROWS).to_bytes())
    with pytest.raises(ArtifactError, match="format 3; this release reads 1 to 2"):
        Model.from_bytes(saved(arrays, description | {"format": 3}))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("settings", KINDS[:3])
def test_mutated_artifacts_are_refused_or_harmless(settings):
    data, rng, outcomes = fit_rows(ROWS, **settings).to_bytes(), np.random.default_rng(0), []
    for _ in range(150):
        mutated = bytearray(data)
        mutated[rng.integers(len(data))] ^= 1 << rng.integers(8)
        outcomes.append(loads_and_works(bytes(mutated)))
        assert not loads_and_works(data[: rng.integers(len(data))])
    for name in sorted(opened(data)[0].keys() - {"tape"}):
        for value in (-(2**31), -1, 0, 1, 2, 5, 2**31 - 1):
            arrays, description = opened(data)
            arrays[name] = arrays[name].astype(np.promote_types(arrays[name].dtype, np.int32))
            arrays[name].flat[rng.integers(arrays[name].size)] = value
            outcomes.append(loads_and_works(saved(arrays, description)))
    for place in rng.integers(opened(data)[0]["tape"].size, size=100):
        mutated = bytearray(data)
        mutated[-1 - place] ^= 1 << rng.integers(8)
        outcomes.append(loads_and_works(bytes(mutated)))
    arrays, description = opened(data)
    for part in (description, description["settings"], description["features"][0], description["features"][-1]):
        for key, original in list(part.items()):
            for part[key] in (None, -1, "x", [], [[]], {}):
                outcomes.append(loads_and_works(saved(arrays, description)))
            part[key] = original
    assert 0.1 < np.mean(outcomes) < 0.9


def test_mutated_artifacts_of_format_1_are_refused_or_harmless():
    data, rng, outcomes = (STORED / "0.1.0" / "tree.safetensors").read_bytes(), np.random.default_rng(0), []
    for name in sorted(opened(data)[0]):
        for value in (-(2**31), -1, 0, 1, 2, 5, 2**31 - 1):
            arrays, description = opened(data)
            arrays[name] = arrays[name].astype(np.promote_types(arrays[name].dtype, np.int32))
            arrays[name].flat[rng.integers(arrays[name].size)] = value
            outcomes.append(loads_and_works(saved(arrays, description)))
    assert 0.1 < np.mean(outcomes) < 0.9


def test_a_forest_whose_answers_pass_float32_still_loads():
    X = np.random.default_rng(0).random((300, 3))
    model = cart_engine.Training(X, X[:, 0] * 1e39, algorithm="forest", n_trees=10).run()
    assert Model.from_bytes(model.to_bytes()).fingerprint == model.fingerprint
