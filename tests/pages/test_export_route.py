"""Downloads through the API."""

import hashlib

import pytest

from cart_engine import Model
from cart_engine.export import FORMATS, export
from tests.harness import refusal


def test_each_format_is_the_engines_own_for_the_chosen_subtree(api):
    version = api.train_penguins()
    artifact = api.get(f"{version}/export?format=artifact")
    assert hashlib.sha256(artifact.content).hexdigest() == api.read(version)["digest"]
    assert artifact.headers["Content-Disposition"] == 'attachment; filename="penguins-v1.safetensors"'
    model = Model.from_bytes(artifact.content)
    for selector in ({}, {"step": 1}, {"alpha": 0.05}, {"cp": 0.1}, {"max_leaves": 3}, {"rule": "unpruned"}):
        subtree = model.subtree(**selector)
        for format in FORMATS:
            file = export(subtree, format, title="penguins, version 1")
            answer = api.get(f"{version}/export", params={"format": format, **selector})
            assert (answer.content, answer.headers["Content-Type"]) == (file.content, file.media_type)
            name = f"penguins-v1-step{subtree.step.step}{file.suffix}"
            assert answer.headers["Content-Disposition"] == f'attachment; filename="{name}"'
            assert "sandbox" in answer.headers["Content-Security-Policy"]


def test_a_forests_member(api):
    version = api.train_penguins(algorithm="forest", n_trees=3)
    assert "Set tree" in refusal(api.get(f"{version}/export?format=rules"))
    answer = api.get(f"{version}/export?format=rules&tree=2&step=0")
    assert answer.text.startswith("penguins, version 1, step 0, tree 2 of a forest of 3")
    assert "penguins-v1-step0-tree2.txt" in answer.headers["Content-Disposition"]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("", "rules, sql"),
        ("format=pdf", "rules, sql"),
        ("format=artifact&tree=0", "whole version"),
        ("format=sql&tree=1", "tree"),
        ("format=sql&step=0&cp=1", "at most one"),
    ],
)
def test_a_refusal_names_its_cause(api, query, words):
    assert words in refusal(api.get(f"{api.train_penguins()}/export?{query}"))
