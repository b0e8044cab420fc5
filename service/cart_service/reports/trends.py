"""The monitor's findings as charts: volume, drift, outcomes and the score by period, and each step and leaf in all."""

from collections.abc import Callable
from datetime import datetime

from cart_engine import Model
from cart_engine.analysis.backtest import LiveScores
from cart_engine.analysis.stability import DRIFTED, WATCH
from cart_engine.charts import Html, Overlay, over_periods
from cart_engine.charts.evaluation import leaf_rates
from cart_engine.settings import CLASSIFICATION
from cart_engine.wording import full_name
from cart_service.contract.wording import period_name
from cart_service.monitoring.periods import starts_between
from cart_service.monitoring.records import Monitoring, SubtreeRecord

Series = list[float | None]


def trends(found: Monitoring) -> dict[str, Html]:
    """Return the charts that have anything to show, by heading. A line follows each period's busiest champion."""
    if not found.periods:
        return {}
    ends = (datetime.fromisoformat(each.since) for each in (found.periods[0], found.periods[-1]))
    names = [period_name(found.period, start.isoformat()) for start in starts_between(found.period, *ends)][::-1]
    by_period: dict[str, list[SubtreeRecord]] = {name: [] for name in names}
    for record in found.periods:
        by_period[period_name(found.period, record.since)].append(record)
    champions, challengers = (
        [next((each for each in listed if (each.side == "challenger") == side), None) for listed in by_period.values()]
        for side in (False, True)
    )
    waiting = [sum(each.without_outcome for each in listed) for listed in by_period.values()]
    known = [sum(each.decisions - each.without_outcome for each in listed) for listed in by_period.values()]
    volume = over_periods("Decisions by period", names, bars={"with an outcome": known, "none yet": waiting})
    return {"Decisions": volume} | _drift(names, champions) | _outcomes(names, champions, challengers)


def live_overlay(live: LiveScores) -> Overlay:
    return Overlay("Live", list(map(vars, live.steps)), live.best_step if live.is_better else None)


def live_leaf_rates(live: LiveScores, model: Model, link: Callable[[int], str] | None = None) -> Html | None:
    positive = None if not model.classes or model.positive is None else model.classes[model.positive]
    return leaf_rates({"leaves": live.leaves, "rows": live.rows, "classes": model.classes, "positive": positive}, link)


def _drift(names: list[str], champions: list[SubtreeRecord | None]) -> dict[str, Html]:
    if not any(drifts := [record.drift if record else None for record in champions]):
        return {}
    lines = {
        "worst feature": [_greatest([part.net_psi for part in each.features]) if each else None for each in drifts],
        "leaves": [each.leaves.net_psi if each else None for each in drifts],
        "predictions": [each.predictions.net_psi if each else None for each in drifts],
    }
    caption = "The PSI against the training rows, less what chance explains."
    rules = {"watch": WATCH, "drifted": DRIFTED}
    return {"Drift": over_periods("Drift by period", names, caption, lines=_drawn(lines), rules=rules)}


def _outcomes(
    names: list[str], champions: list[SubtreeRecord | None], challengers: list[SubtreeRecord | None]
) -> dict[str, Html]:
    """Periods with another metric than the latest one's would not compare, and are left out."""
    if not (scored := [record.outcomes for record in champions if record and record.outcomes]):
        return {}
    metric, is_rate = scored[-1].metric, scored[-1].task == CLASSIFICATION

    def series(records: list[SubtreeRecord | None], figure: Callable[[LiveScores], float]) -> Series:
        lives = (record.outcomes if record else None for record in records)
        return [figure(live) if live and live.metric == metric else None for live in lives]

    means = {
        "observed": series(champions, lambda live: live.observed),
        "predicted": series(champions, lambda live: live.predicted),
        "challenger, observed": series(challengers, lambda live: live.observed),
        "challenger, predicted": series(challengers, lambda live: live.predicted),
    }
    scores = {
        "served": series(champions, lambda live: live.score),
        "best step": series(champions, lambda live: live.score - live.gain),
        "challenger": series(challengers, lambda live: live.score),
    }
    band = series(champions, lambda live: live.score - live.se), series(champions, lambda live: live.score + live.se)
    about_means = "Over the decisions that have an outcome, in the period in which they were made."
    about_scores = "Lower is better. The band is one standard error, and the best step is each period's own."
    return {
        "Outcomes": over_periods(
            "Observed and predicted by period",
            names,
            about_means,
            lines=_drawn(means),
            shares=is_rate,
            from_zero=is_rate,
        ),
        f"Live {full_name(metric)}": over_periods(
            "The score by period", names, about_scores, lines=_drawn(scores), band=band, from_zero=False
        ),
    }


def _greatest(values: Series) -> float | None:
    return max((value for value in values if value is not None), default=None)


def _drawn(lines: dict[str, Series]) -> dict[str, Series]:
    return {name: values for name, values in lines.items() if _greatest(values) is not None}
