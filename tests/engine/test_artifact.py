import json

import numpy as np
import pytest
import safetensors.numpy

from cart_engine import ArtifactError, Model
from tests.engine.samples import columns_of, fit_rows, random_rows, values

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
    for name in opened(data)[0]:
        for value in (-(2**31), -1, 0, 1, 2, 5, 2**31 - 1):
            arrays, description = opened(data)
            arrays[name] = arrays[name].astype(np.promote_types(arrays[name].dtype, np.int32))
            arrays[name].flat[rng.integers(arrays[name].size)] = value
            outcomes.append(loads_and_works(saved(arrays, description)))
    arrays, description = opened(data)
    for part in (description, description["settings"], description["features"][0], description["features"][-1]):
        for key, original in list(part.items()):
            for part[key] in (None, -1, "x", [], [[]], {}):
                outcomes.append(loads_and_works(saved(arrays, description)))
            part[key] = original
    assert 0.1 < np.mean(outcomes) < 0.9
