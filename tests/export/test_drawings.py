import json
import shutil
import subprocess
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest

from cart_engine import InputError, fit
from cart_engine.drawing.placement import centres
from cart_engine.export import to_dot, to_svg
from cart_engine.export.rules import rules_of
from cart_engine.wording import shown
from tests.export.samples import TREES, c45, chain, coded, hostile, trained

SVG = "{http://www.w3.org/2000/svg}"


def drawn_nodes(svg):
    return {int(g.get("data-node")): g for g in ElementTree.fromstring(svg).iterfind(".//*[@data-node]")}


@pytest.mark.parametrize("seed", range(30))
def test_layout_centres_parents_and_keeps_order_and_distance(seed):
    rng = np.random.default_rng(seed)
    children, depths = {0: []}, {0: 0}
    for node in range(1, 80):
        parent = int(rng.integers(max(0, node - 2 - seed), node))
        children[parent].append(node)
        children[node], depths[node] = [], depths[parent] + 1
    widths = dict(enumerate(rng.uniform(10, 200, 80)))
    xs, level, gaps = centres(children, widths, 5), [0], []
    while level := [child for node in level for child in children[node]]:
        gaps += [xs[b] - widths[b] / 2 - xs[a] - widths[a] / 2 for a, b in pairwise(level)]
    assert min(gaps) == pytest.approx(5)
    assert min(xs[node] - widths[node] / 2 for node in xs) == pytest.approx(0, abs=1e-9)
    for node, below in children.items():
        assert not below or xs[node] == pytest.approx((xs[below[0]] + xs[below[-1]]) / 2)


@pytest.mark.parametrize("kind", [*TREES, "c45"])
def test_every_node_shows_its_support_and_shares(kind):
    subtree = (c45() if kind == "c45" else trained(kind)).subtree(step=0)
    drawn = drawn_nodes(to_svg(subtree))
    assert list(drawn) == [node.id for node in subtree.nodes()]
    for node in subtree.nodes():
        texts = [text.text for text in drawn[node.id].iter(f"{SVG}text")]
        [support] = [text for text in texts if " row" in text]
        assert float(support.split()[0]) == pytest.approx(node.rows, abs=0.051)
        assert node.split is None or node.split.feature in texts
        if node.probabilities:
            bars = np.array([float(bar.get("width")) for bar in drawn[node.id].iterfind("*[@class='share']")])
            assert bars / bars.sum() == pytest.approx([share for share in node.probabilities if share], abs=0.002)


def test_forks_below_the_cut_can_be_opened():
    subtree = trained("regression").subtree(step=0)
    root = subtree.nodes()[1].id
    drawn = drawn_nodes(to_svg(subtree, root=root, max_depth=2, link=lambda node: f'?a="1"&root={node}'))
    hidden = {node.id: node.leaves for node in subtree.nodes(0, root, 2) if node.depth == 3 and node.children}
    assert hidden
    assert {node: int(g.get("data-leaves")) for node, g in drawn.items() if "cut" in g.get("class")} == hidden
    for node, leaves in hidden.items():
        assert drawn[node].find(f"{SVG}a").get("href") == f'?a="1"&root={node}'
        assert f"+ {leaves} leaves" in drawn[node].itertext()
    with pytest.raises(InputError, match="max_depth"):
        to_svg(subtree, max_depth=-1)


def _many_levels():
    levels = [f"level number {i:04}" for i in range(3000)]
    codes = np.arange(6000) % 3000
    return fit({"c": coded(codes, levels)}, coded(codes % 2, "ab"), cv_folds=0).subtree(step=0), levels


def test_a_long_list_of_levels_is_whole_only_in_the_title():
    subtree, levels = _many_levels()
    branches = [g.find("*[@class='branch']") for g in drawn_nodes(to_svg(subtree)).values()][1:]
    titles = {branch.find(f"{SVG}title").text.splitlines()[0] for branch in branches}
    assert titles == {f"c in {{{', '.join(levels[start::2])}}}" for start in (0, 1)}
    assert all(branch.findall(f"{SVG}text")[-1].text.endswith(" +1,498 more") for branch in branches)


def test_embedded_needs_no_style_or_script_and_text_stays_text():
    subtree = hostile()[0].subtree(step=0)
    svg = to_svg(subtree, embedded=True)
    elements = list(ElementTree.fromstring(svg).iter())
    assert {each.tag.removeprefix(SVG) for each in elements} == {"svg", "g", "title", "text", "rect", "path", "circle"}
    assert not [name for each in elements for name in each.attrib if name == "style" or name.startswith("on")]
    drawn = drawn_nodes(svg)
    for node in subtree.nodes():
        assert drawn[node.id].find(f"{SVG}title").text.splitlines()[0].endswith(shown(node.prediction))


def test_a_very_deep_tree():
    subtree = chain()[0].subtree(step=0)
    assert len(drawn_nodes(to_svg(subtree))) == to_dot(subtree).count(" -> ") + 1 == 2399


def _graphviz(text, format):
    if not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
    done = subprocess.run(["dot", f"-T{format}"], input=text.encode(), capture_output=True, check=True)
    return done.stdout


def test_graphviz_reads_the_tree_and_shows_text_as_it_is():
    subtree = hostile()[0].subtree(max_leaves=25)
    graph, nodes = json.loads(_graphviz(to_dot(subtree), "json")), subtree.nodes()
    ids = [int(each["name"]) for each in graph["objects"]]
    assert {(ids[edge["tail"]], ids[edge["head"]]) for edge in graph["edges"]} == {(n.parent, n.id) for n in nodes[1:]}
    for node, drawn in zip(nodes, graph["objects"], strict=True):
        assert next(op["text"] for op in drawn["_ldraw_"] if "text" in op) == f"{shown(node.prediction)}  #{node.id}"


def test_graphviz_reads_a_long_list_of_levels():
    subtree, levels = _many_levels()
    assert levels[-1].encode() in _graphviz(to_dot(subtree), "svg")


def with_class(svg, name):
    return {node for node, g in drawn_nodes(svg).items() if name in g.get("class").split()}


def test_a_lit_path_and_marked_leaves_are_drawn_below_the_cut():
    subtree = trained("regression").subtree(step=0)
    nodes = {node.id: node for node in subtree.nodes()}
    *_, marked, deepest = sorted(nodes.values(), key=lambda node: node.depth)
    path = [deepest.id]
    while path[-1]:
        path.append(nodes[path[-1]].parent)
    svg = to_svg(subtree, max_depth=1, lit=[deepest.id])
    assert with_class(svg, "lit") == set(path)
    assert drawn_nodes(svg).keys() == {0, *(child for node in path for child in nodes[node].children)}
    svg = to_svg(subtree, max_depth=1, marks={marked.id: "<drifted>"})
    assert with_class(svg, "marked") == {marked.id} and "<drifted>" in drawn_nodes(svg)[marked.id].itertext()
    with pytest.raises(InputError, match="no node"):
        to_svg(subtree, lit=[len(nodes)])


def test_of_very_many_branches_the_largest_and_the_lit_are_drawn():
    codes = np.append(np.arange(3000) % 1500, [7, 7, 900])
    model = fit({"c": coded(codes, map(str, range(1500)))}, coded(codes % 2, "ab"), algorithm="id3", cv_folds=0)
    root, *branches = model.subtree().nodes()
    drawn = drawn_nodes(to_svg(model.subtree(), max_branches=2, lit=[root.children[-1]]))
    assert drawn.keys() == {0, root.children[-1], *(node.id for node in branches if node.rows > 2)}
    assert "c, 3 of 1,500 branches" in drawn[0].itertext()


def test_what_people_read_drops_the_noise_of_halving():
    subtree = fit({"x": [58.1, 58.2]}, ["a", "b"], min_samples_leaf=1, cv_folds=0).subtree()
    assert repr(subtree.nodes()[0].split.threshold) == "58.150000000000006"
    assert [rule.conditions[0].text for rule in rules_of(subtree, 0, [1, 2])] == ["x <= 58.15", "x > 58.15"]
    assert "≤ 58.15<" in to_svg(subtree) and "58.150" not in to_svg(subtree) + to_dot(subtree)
