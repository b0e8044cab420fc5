"""The report for a validator: one HTML file that needs no script, network or service."""

from cart_service.contract.sequence import thin
from cart_service.prediction import inspecting
from cart_service.prediction.answering import Served
from cart_service.registry import versions
from cart_service.registry.schema import timestamp
from cart_service.reports import curve, outline
from cart_service.reports.record import aliases_of, record_of
from cart_service.reports.templating import environment
from cart_service.runtime.process import Runtime

CARDS, RULES, STEPS = 63, 500, 200
_templates = environment()


def write(runtime: Runtime, served: Served, tree: int | None = None) -> str:
    """Describe the subtree and its version. Of a forest it draws the member `tree`, or else the first."""
    subtree, steps, tree = served.subtree, served.loaded.model.steps, tree or 0
    # The loaded record may be from before the version was archived.
    version = versions.get(runtime.db, served.loaded.version.model, served.loaded.version.version)
    marks = curve.marks_of(steps, aliases_of(runtime.db, version))
    listed = thin(steps.columns["leaves"].tolist(), STEPS, [*marks, subtree.step.step])
    drawing = outline.draw(subtree, tree, cards=CARDS)
    is_wide = drawing.width > outline.PAPER_WIDTH and drawing.depth > 1
    return _templates.get_template("report.html").render(
        version=version,
        served=served,
        step=subtree.step,
        steps=steps,
        listed=[steps[step] for step in listed],
        marks=marks,
        curve=curve.lay_out(steps, subtree.step.step, marks),
        tree=tree,
        drawing=drawing,
        parts=outline.parts_for_paper(subtree, tree, drawing.depth) if is_wide else {},
        rules=outline.commonest_rules(subtree, tree, RULES),
        importances=inspecting.importances(runtime, served),
        surrogate_use=subtree.surrogate_use(),
        record=record_of(runtime.db, version),
        written_at=timestamp(),
    )
