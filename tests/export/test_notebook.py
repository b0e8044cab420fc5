"""What a notebook shows, in a real kernel and through the client."""

import re

import nbclient
import nbformat
import numpy as np

from cart_engine import fit
from cart_service.client import Client
from tests.api.samples import noisy_table
from tests.export.samples import chain, hostile
from tests.harness import PATIENCE, cart_environment

SET_UP = """
import cart_engine
from tests.api.samples import noisy_table
X = noisy_table(400)
y = X.pop("y")
model = cart_engine.fit(X, y, cv_folds=3)
subtree, matrix = model.subtree(max_leaves=4, threshold=0.3), model.encode(X)
"""
SHOWN = {
    "model": ["Held-out Brier score against the number of leaves", "<table>", "paired"],
    "model.steps": ["against the number of leaves", "<table>"],
    "subtree": ["cart-tree", "from a probability of 0.3"],
    "subtree.evaluate(matrix, y, by=X['group'])": ["Cut-off trade-off", "ROC curve", "Calibration", "<td>west</td>"],
    "subtree.drift(matrix + [2, 0, 0])": ['<td>x</td><td><span class="bad">drifted'],
}


def node_ids(html):
    return {int(id) for id in re.findall(r'data-node="(\d+)"', html)}


def test_a_real_kernel_shows_each_result():
    cells = [nbformat.v4.new_code_cell(source) for source in (SET_UP, *SHOWN)]
    nbclient.NotebookClient(nbformat.v4.new_notebook(cells=cells), timeout=PATIENCE).execute(env=cart_environment())
    for cell, expected in zip(cells[1:], SHOWN.values(), strict=True):
        [output] = cell.outputs
        assert [text for text in expected if text not in output.data["text/html"]] == [], cell.source


def test_an_estimator_shows_its_tree_once_it_is_fitted():
    from cart_engine.sklearn import CartRegressor

    estimator, x = CartRegressor(max_leaves=3), np.arange(60.0)[:, None]
    assert "cart-tree" not in estimator._repr_mimebundle_()["text/html"]
    html = estimator.fit(x, np.sin(x[:, 0] / 9))._repr_mimebundle_()["text/html"]
    assert "CartRegressor" in html and node_ids(html) == set(range(5))


def test_a_large_model_shows_a_bounded_part_and_says_so():
    rng = np.random.default_rng(0)
    x = rng.random((6000, 3))
    model = fit(x, rng.random(6000), cv_folds=2, min_samples_leaf=1)
    subtree = model.subtree(step=0)
    assert len(model.steps) > 2000
    for shown in model, subtree, subtree.evaluate(x, x[:, 0]), chain()[0].subtree(step=0):
        assert len(shown._repr_html_()) < 100_000 and len(repr(shown)) < 2000
    assert "Only the 41 nodes with the most rows are drawn" in subtree._repr_html_()
    assert len(node_ids(subtree.draw(max_nodes=101))) == 101


def test_an_evaluation_of_one_step_is_shown_without_the_curve():
    x = np.arange(60.0)[:, None]
    subtree = fit(x, y := np.sin(x[:, 0] / 9)).subtree(step=2)
    html = subtree.evaluate(x, y, every_step=False)._repr_html_()
    assert "Step 2 on 60 rows" in html and "Observed in each leaf" in html and "Score by size" not in html
    assert "Score by size" in subtree.evaluate(x, y)._repr_html_()


def test_names_and_levels_stay_text():
    model, X = hostile()
    subtree, matrix = model.subtree(step=0), model.encode(X)
    judged = subtree.evaluate(matrix, model.predict(X), by=model.predict(X))
    html = "".join(shown._repr_html_() for shown in (model, subtree, judged, subtree.drift(matrix[:50])))
    assert "&lt;script" in html and "<script" not in html


def test_the_clients_answers_are_drawn_as_the_engines_are(service):
    table = noisy_table(400)
    service.api.train(target="y", columns=table, cv_folds=3)
    client = Client("http://127.0.0.1", transport=service.api._transport)
    y = table.pop("y")
    model = fit(table, y, cv_folds=3)
    subtree, matrix = model.subtree(step=0), model.encode(table)

    def drawings(shown):
        found = re.findall(r"<svg.*</svg>", shown._repr_html_(), re.DOTALL)
        assert found
        return re.sub(r'aria-label="[^"]*"', "", found[0])

    assert drawings(client.steps("m")) == drawings(model)
    assert drawings(client.tree("m", step=0)) == drawings(subtree)
    assert drawings(client.evaluate("m", table | {"y": y}, step=0)) == drawings(subtree.evaluate(matrix, y))
    assert drawings(client.drift("m", table, step=0)) == drawings(subtree.drift(matrix))
    assert client.steps("m", limit=2)._repr_html_() is None
