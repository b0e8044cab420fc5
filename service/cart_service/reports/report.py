"""What the explorer and the report show of a subtree, and the report itself: one HTML file that needs nothing else."""

from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

from markupsafe import Markup

from cart_engine.charts.sequence import marks_of, thin
from cart_engine.drawing.parts import Room, in_parts
from cart_engine.drawing.selection import drawing_of, heaviest_nodes
from cart_engine.drawing.svg import Layout, render
from cart_service.prediction import inspecting
from cart_service.registry import versions
from cart_service.registry.values import timestamp
from cart_service.reports import evidence, outline
from cart_service.reports.record import aliases_of, record_of
from cart_service.reports.templating import environment
from cart_service.runtime.choosing import Served
from cart_service.runtime.process import Runtime

NODES, RULES, RULE_LETTERS, STEPS = 301, 500, 200_000, 200  # the most that a report holds of each
# Shrunk to the 190 mm between the margins of A4, a part this wide has text of just over 7 pt. Its height fits Letter.
PAGE = Room(width=806, height=820)
SCREEN_WIDTH = 1600
_templates = environment()


def overview(runtime: Runtime, served: Served) -> dict[str, Any]:
    """Return the values that the shared templates need. The version is read again, since it may be archived."""
    subtree, steps = served.subtree, served.loaded.model.steps
    version = versions.get(runtime.db, served.loaded.version.model, served.loaded.version.version)
    aliases = aliases_of(runtime.db, version)
    marks = marks_of(steps, {alias: target.step for alias, target in aliases.items()})
    return {
        "version": version,
        "served": served,
        "step": subtree.step,
        "steps": steps,
        "aliases": aliases,
        "marks": marks,
        "importances": partial(inspecting.importances, runtime, served),  # not every page shows them
    }


def write(runtime: Runtime, served: Served, tree: int | None = None) -> str:
    """Describe the subtree and its version. Of a forest it draws the member `tree`, or else the first."""
    subtree, steps, tree, shown = served.subtree, served.loaded.model.steps, tree or 0, overview(runtime, served)
    listed = thin(steps.columns["leaves"].tolist(), STEPS, [*shown["marks"], subtree.step.step])
    drawing = drawing_of(subtree, tree, heaviest_nodes(subtree, tree, NODES))
    fits_only_a_screen = len(drawing.boxes) < NODES - 1 and PAGE.width < Layout(drawing).width <= SCREEN_WIDTH
    return _templates.get_template("report.html").render(
        shown,
        listed=[steps[step] for step in listed],
        tree=tree,
        parts=in_parts(drawing, PAGE, linked=True),
        whole=Markup(render(drawing)) if fits_only_a_screen else None,
        rules=_shortened(outline.commonest_rules(subtree, tree, RULES)),
        record=record_of(runtime.db, shown["version"]),
        evaluations=evidence.saved_evaluations(runtime, served),
        proposals=evidence.proposals_for(runtime, shown["version"]),
        service=evidence.in_service(runtime, served),
        written_at=timestamp(),
    )


def _shortened(rules: outline.RuleList) -> outline.RuleList:
    """A rule may list thousands of levels. Part of a rule would mislead, so the rarer ones are left out whole."""
    letters = accumulate(sum(len(each.text) for each in rule.conditions) for rule in rules.listed)
    return replace(rules, listed=rules.listed[: max(sum(total <= RULE_LETTERS for total in letters), 1)])
