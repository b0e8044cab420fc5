"""The template environment, and how it spells figures. Everything that a template writes is escaped."""

from collections.abc import Callable
from typing import Any

import orjson
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, UndefinedError
from markupsafe import Markup, escape

from cart_engine import Step, Steps, charts
from cart_engine.charts.sequence import number_within, tone_of
from cart_engine.wording import clipped, counted, figure, full_name, percent, shown
from cart_service.contract.wording import moment, period_name, warning_text
from cart_service.reports.trends import live_leaf_rates, live_overlay, trends


def environment(*packages: str) -> Environment:
    """Load from the `templates` folder of each package, then from the shared one."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, "cart_service.reports")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {
        "figure": _figure_or_dash,
        "counted": counted,
        "clipped": clipped,
        "percent": percent,
        "label": shown,
        "named": full_name,
        "spelled": _abridged,
        "moment": lambda time: f"{moment(time)} UTC",
        "held_out": held_out,
        "score_kind": score_kind,
        "with_code": with_code,
        "warning": warning_text,
        "tone": lambda name: tone_of([name]),
    }
    templates.globals |= {
        "selecting": selecting,
        "attempt": attempt,
        "charts": charts,
        "trends": trends,
        "live_overlay": live_overlay,
        "live_leaf_rates": live_leaf_rates,
        "period_name": period_name,
    }
    common = vars(templates.get_template("common.html").module)
    templates.globals |= {name: macro for name, macro in common.items() if not name.startswith("_")}
    return templates


def _figure_or_dash(value: float | None, digits: int = 4) -> str:
    return "\N{EN DASH}" if value is None else figure(value, digits)


def selecting(steps: Steps, step: Step, column: str, near_end: bool = False) -> str:
    """Write a step's `alpha_min` or `cp` so that, typed back, it selects that step."""
    start, *later = steps.columns[column][step.step : step.step + 2].tolist()
    return number_within(start, later[0] if later else None, near_end=near_end)


def with_code(text: str) -> Markup:
    """Set what a message puts between backticks as code."""
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return escape(text)
    return Markup().join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts))


def attempt(macro: Callable[..., Markup], *arguments: Any) -> Markup | None:
    """Render a macro over stored values that someone may have edited. None says that they made no sense."""
    try:
        return macro(*arguments)
    except (UndefinedError, AttributeError, LookupError, TypeError, ValueError):
        return None


def spelled(value: Any) -> str:
    """Write a setting as it would be typed."""
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _abridged(value: Any) -> str:
    """A setting may be a whole tree, which a page has no room for."""
    is_tree = isinstance(value, list) and bool(value) and isinstance(value[0], dict)
    return counted(len(value), "node") if is_tree else spelled(value)


def score_kind(settings: dict[str, Any]) -> str:
    """Name the way that the steps were scored, for a heading."""
    if settings.get("validation_fraction") or settings.get("validation_dataset"):
        return "Hold-out"
    return "CV" if settings.get("cv_folds") or settings.get("cv_fold_column") else "Out-of-bag"


def held_out(settings: dict[str, Any]) -> str:
    """Say which rows scored the steps."""
    folds = f"{settings.get('cv_folds')}-fold cross-validation"
    folds += f", {repeats} times over" if (repeats := settings.get("cv_repeats", 1)) > 1 else ""
    if column := settings.get("cv_fold_column"):
        return f"cross-validation on the folds in {shown(column)}"
    if column := settings.get("cv_group_column"):
        return f"{folds}, grouped by {shown(column)}"
    if column := settings.get("cv_time_column"):
        return f"cross-validation forward in {shown(column)}"
    if share := settings.get("validation_fraction"):
        return f"{percent(share)} of the rows, held out"
    if settings.get("validation_dataset"):
        return "a validation dataset"
    return folds if settings.get("cv_folds") else "the out-of-bag rows"
