"""What a notebook shows of a model and of a subtree."""

from cart_engine.charts import notebook as tables
from cart_engine.charts.markup import Html, joined, tag
from cart_engine.drawing import notebook as drawings
from cart_engine.drawing.scope import check_size
from cart_engine.drawing.selection import MAX_NODES, WHAT, drawing_of, heaviest_nodes
from cart_engine.trees.predictor import Predictor
from cart_engine.wording import clipped, counted, full_name

_MOST_NOTES = 8


def sequence_of(subtree: Predictor) -> Html:
    """Show the model's curve, table and notes, with this subtree ringed."""
    model, step = subtree.model, subtree.step
    kind = full_name(model.settings.algorithm) + f" of {len(model.trees):,} trees" * (len(model.trees) > 1)
    heading = (
        f"{kind} for {model.settings.task}, with {counted(len(model.features), 'feature')}. "
        f"Step {step.step}, by {subtree.chosen_by}, has {counted(step.leaves, 'leaf', 'leaves')}"
    )
    notes = [tag("p", clipped(note, 600)) for note in model.notes[-_MOST_NOTES:]]
    return joined(tables.sequence(model.steps, heading, model.loss.metric, step.step), *notes)


def tree_of(subtree: Predictor, tree: int, max_nodes: int) -> Html:
    nodes = heaviest_nodes(subtree, tree, min(max_nodes, MAX_NODES + 2))
    check_size(len(nodes), MAX_NODES, "nodes", WHAT)
    return drawings.tree(drawing_of(subtree, tree, nodes))
