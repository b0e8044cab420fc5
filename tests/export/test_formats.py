import pytest

from cart_engine import InputError, Model, fit
from cart_engine.drawing import selection
from cart_engine.export import FORMATS, export, onnx, rules, sql
from tests.export.samples import c45, trained


@pytest.mark.parametrize("format", FORMATS)
def test_a_stored_model_exports_the_same_bytes(format):
    model = trained("text classes")
    written = export(model.subtree(step=1), format)
    assert written == export(Model.from_bytes(model.to_bytes()).subtree(step=1), format)
    assert written.content != export(model.subtree(max_leaves=2), format).content
    assert written.suffix == (".txt" if format == "rules" else f".{format}")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("y", [["only", "only"], [0.0, 0.0], [-1e130, 1e130], [1e-130, 3e-130]])
def test_the_smallest_models(format, y):
    task = "classification" if y[0] == "only" else "regression"
    model = fit({"x": [1, 2], "empty": [None, None]}, y, task=task, min_samples_leaf=1, cv_folds=0)
    assert export(model.subtree(), format).content


def test_an_unknown_format_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'rules'"):
        export(trained("regression").subtree(), "rule")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("tree", [-1, 6])
def test_a_member_must_exist(format, tree):
    with pytest.raises(InputError, match="from 0 to 5"):
        export(trained("forest").subtree(), format, tree)


@pytest.mark.parametrize("format", ["rules", "svg", "dot"])
def test_one_member_never_passes_for_its_forest(format):
    subtree = trained("forest").subtree()
    with pytest.raises(InputError, match="Set tree"):
        export(subtree, format)
    assert b"tree 2 of a forest of 6" in export(subtree, format, 2).content


@pytest.mark.parametrize("format", ["sql", "onnx"])
def test_blending_is_refused(format):
    with pytest.raises(InputError, match="blends"):
        export(c45().subtree(step=0), format)


@pytest.mark.parametrize(
    ("format", "module", "limit", "value"),
    [
        ("rules", rules, "MAX_LEAVES", 5),
        ("rules", rules, "MAX_CHARACTERS", 3000),
        ("sql", sql, "MAX_LEAVES", 5),
        ("sql", sql, "MAX_CHARACTERS", 3000),
        ("svg", selection, "MAX_NODES", 5),
        ("onnx", onnx, "MAX_LEAVES", 5),
        ("onnx", onnx, "MAX_ENTRIES", 200),
    ],
)
def test_a_size_past_a_limit_is_refused(monkeypatch, format, module, limit, value):
    monkeypatch.setattr(module, limit, value)
    model = trained("regression")
    with pytest.raises(InputError, match=f"at most {value:,} .* max_leaves"):
        export(model.subtree(step=0), format)
    assert export(model.subtree(max_leaves=2), format).content


@pytest.mark.parametrize("format", FORMATS)
def test_a_title_names_the_model_inside_the_file(format):
    subtree = trained("regression").subtree(step=1)
    assert b"credit, version 3" in export(subtree, format, title="credit, version 3").content
    assert export(subtree, "sql", title="a */ b /* c\n").content.splitlines()[0] == b'/* "a / b / c\\n", step 1 */'
