"""Charts as HTML with inline SVG, for the pages, the report and notebooks alike.

They take plain numbers and need neither numpy nor Numba, so the HTTP client can draw its answers too. They hold no
script or inline style: `style_sheet()` gives their look, in light and dark.
"""

from cart_engine.charts import evaluation
from cart_engine.charts.axes import Axis
from cart_engine.charts.chart import Chart, Point
from cart_engine.charts.curve import Overlay, StepScores, pruning_curve
from cart_engine.charts.markup import Html, style_sheet
from cart_engine.charts.periods import over_periods

__all__ = [
    "Axis",
    "Chart",
    "Html",
    "Overlay",
    "Point",
    "StepScores",
    "evaluation",
    "over_periods",
    "pruning_curve",
    "style_sheet",
]
