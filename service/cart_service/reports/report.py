"""What the explorer and the report show of a subtree, and the report itself: one HTML file that needs nothing else."""

from typing import Any

from cart_engine.charts.sequence import marks_of, thin
from cart_service.prediction import inspecting
from cart_service.prediction.answering import Served
from cart_service.registry import versions
from cart_service.registry.schema import timestamp
from cart_service.reports import outline
from cart_service.reports.record import aliases_of, record_of
from cart_service.reports.templating import environment
from cart_service.runtime.process import Runtime

CARDS, RULES, STEPS = 63, 500, 200
_templates = environment()


def overview(runtime: Runtime, served: Served) -> dict[str, Any]:
    """Return the values that the shared templates need. The loaded record may be from before it was archived."""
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
        "importances": inspecting.importances(runtime, served),
        "surrogate_use": subtree.surrogate_use(),
    }


def write(runtime: Runtime, served: Served, tree: int | None = None) -> str:
    """Describe the subtree and its version. Of a forest it draws the member `tree`, or else the first."""
    subtree, steps, tree, shown = served.subtree, served.loaded.model.steps, tree or 0, overview(runtime, served)
    listed = thin(steps.columns["leaves"].tolist(), STEPS, [*shown["marks"], subtree.step.step])
    drawing = outline.draw(subtree, tree, cards=CARDS)
    is_wide = drawing.width > outline.PAPER_WIDTH and drawing.depth > 1
    return _templates.get_template("report.html").render(
        shown,
        listed=[steps[step] for step in listed],
        tree=tree,
        drawing=drawing,
        parts=outline.parts_for_paper(subtree, tree, drawing.depth) if is_wide else {},
        rules=outline.commonest_rules(subtree, tree, RULES),
        record=record_of(runtime.db, shown["version"]),
        written_at=timestamp(),
    )
