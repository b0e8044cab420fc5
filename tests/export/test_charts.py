"""The charts, read back from their markup and set against the figures that they draw."""

from dataclasses import asdict
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from cart_engine import fit
from cart_engine.charts import Overlay, StepScores, evaluation, over_periods, pruning_curve
from cart_engine.charts.curve import MOST_POINTS
from cart_engine.charts.sequence import marks_of

HOSTILE = '<script>"&'


def of_class(html, name):
    return [each for each in ElementTree.fromstring(html).iter() if name in each.get("class", "").split()]


def shares_along(line):
    """Return the points of a line as shares of each axis, which leaves 2% free at both ends."""
    places = np.array([point.split(",") for point in line.get("points").split()], float)
    return (places[:, 0] - 2) / 96, (98 - places[:, 1]) / 96


def centre(element):
    circle = element if element.tag == "circle" else element.find("circle")
    return float(circle.get("cx")[:-1]), float(circle.get("cy")[:-1])


def scored(rare, common, **selector):
    rng = np.random.default_rng(0)
    x = rng.random((3000, 2))
    y = np.where(rng.random(3000) < x[:, 0] ** 2, rare, common)
    subtree = fit(x[:2000], y[:2000], cv_folds=3).subtree(max_leaves=12, **selector)
    matrix = subtree.model.encode(x[2000:])
    return subtree.evaluate(matrix, y[2000:]), subtree.values(matrix)[:, subtree.model.positive], y[2000:] == rare


@pytest.mark.parametrize("zoom", [False, True])
def test_a_long_curve_is_thinned_and_keeps_its_marks_in_their_places(zoom):
    leaves = np.arange(50_000, 0, -1)
    scores, best = 1 + np.log(leaves / 777) ** 2, 50_000 - 777
    curve = StepScores("error", leaves.tolist(), scores.tolist(), (scores / 50).tolist(), best)
    live = Overlay("live", [{"step": step, "score": 2 * score} for step, score in enumerate(scores)], 49_300)
    html = pruning_curve(curve, 49_001, {best: ["minimum", HOSTILE]}, zoom=zoom, link=str, overlay=live)
    points = {int(point.get("href")): centre(point) for point in of_class(html, "point")}
    assert len(points) <= MOST_POINTS and list(points.values()) == sorted(points.values())
    assert ({0, 49_999} <= points.keys()) != zoom
    assert points[best][1] == max(y for _, y in points.values())
    assert centre(*of_class(html, "chosen")) == points[49_001]
    minimum, better = of_class(html, "mark")
    assert (centre(minimum), minimum.findtext("text")) == (points[best], f"minimum · {HOSTILE}")
    assert centre(better)[0] == points[49_300][0] and centre(better)[1] < points[49_300][1]


def test_every_rule_is_marked():
    steps = fit({"x": np.arange(200.0) % 17}, np.sin(np.arange(200.0))).steps
    by_name = {name: step for step, names in marks_of(steps, {"live": 0}).items() for name in names}
    assert by_name == {"minimum": steps.cv_min, "1-SE": steps.cv_1se, "paired": steps.cv_paired, "live": 0}


@pytest.mark.parametrize("classes", [("bad", "good"), ("yes", "no"), (HOSTILE, "plain")])
def test_the_plots_are_of_the_positive_class_whichever_comes_first(classes):
    found, probabilities, happened = scored(*classes)
    plots = evaluation.plots(found)
    assert len(plots) == 4 and plots == evaluation.plots(asdict(found))
    assert all(classes[0].strip('"&') in ElementTree.fromstring(plot).findtext("figcaption") for plot in plots.values())

    false_rates, recalls, _ = roc_curve(happened, probabilities, drop_intermediate=False)
    xs, ys = shares_along(of_class(plots["ROC curve"], "accent")[0])
    assert xs[:-1] == pytest.approx(false_rates, abs=1e-3) and ys[:-1] == pytest.approx(recalls, abs=1e-3)

    thresholds, flagged = shares_along(of_class(plots["Cut-off trade-off"], "dotted")[0])
    middles = (thresholds[::2] + thresholds[1::2]) / 2 * probabilities.max()
    assert flagged[::2] == pytest.approx([np.mean(probabilities >= middle) for middle in middles], abs=1e-3)

    bins = (probabilities * 10).astype(int)
    rates = np.array([[each[bins == at].mean() for at in np.unique(bins)] for each in (probabilities, happened)])
    drawn = np.array(shares_along(of_class(plots["Calibration"], "accent")[0]))
    assert drawn / drawn.max() == pytest.approx(rates / rates.max(), abs=1e-3)


def test_the_threshold_is_ringed_and_cut_offs_and_leaves_are_links():
    found = scored("bad", "good", threshold=0.3)[0]
    plots = evaluation.plots(found, str, str)
    for plot in plots["Cut-off trade-off"], plots["ROC curve"]:
        points = {float(point.get("href")): centre(point) for point in of_class(plot, "point")}
        assert centre(*of_class(plot, "chosen")) == points[0.3]
    in_order = sorted(found.leaves, key=lambda leaf: leaf.predicted)
    assert [int(point.get("href")) for point in of_class(plots["Observed in each leaf"], "point")] == [
        leaf.node for leaf in in_order
    ]


@pytest.mark.parametrize(
    ("y", "scored_y", "headings"),
    [
        (np.arange(400.0), np.arange(400.0), {"Observed in each leaf"}),
        (list("abcd") * 100, list("abcd") * 100, {"Calibration", "Observed in each leaf"}),
        (list("abbb") * 100, ["b"] * 400, {"Cut-off trade-off", "Calibration", "Observed in each leaf"}),
    ],
)
def test_only_the_plots_that_apply_are_drawn_and_they_are_bounded(y, scored_y, headings):
    x = {"x": np.arange(400.0) * 7 % 401}
    subtree = fit(x, y, cv_folds=0, min_samples_leaf=1).subtree()
    found = subtree.evaluate(subtree.model.encode(x), scored_y)
    assert evaluation.plots(found).keys() == headings and evaluation.curve(found)
    assert len(of_class(evaluation.leaf_rates(found), "point")) == min(len(found.leaves), evaluation.MOST_LEAVES)


def test_periods_keep_their_gaps_and_stack_their_bars():
    periods = ["2026-01", "2026-02", "2026-03", HOSTILE]
    lines = over_periods("PSI", periods, lines={HOSTILE: [0.1, 0.2, None, 0.4]}, rules={"watch": 0.1})
    runs = [shares_along(line)[1] for line in of_class(lines, "line") if line.tag == "polyline"]
    assert runs == [pytest.approx([0.25, 0.5]), pytest.approx([1, 1])]
    assert of_class(lines, "point")[3].findtext("title") == f"{HOSTILE}: {HOSTILE} 0.4000"
    bars = over_periods("Volume", periods[:2], bars={"known": [1, 2], "open": [3, None]})
    assert [bar.get("height") for bar in of_class(bars, "bar")][:4] == ["24.00%", "48.00%", "72.00%", "0.00%"]
    assert over_periods("Nothing", [], lines={"PSI": []}) and over_periods("None", periods[:1], lines={"PSI": [None]})
