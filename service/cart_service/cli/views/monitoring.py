"""Drift, and an alias's record by period."""

from collections.abc import Callable
from typing import Any

from cart_engine.settings import CLASSIFICATION
from cart_engine.wording import counted
from cart_service.cli.views import evaluation, registry, text
from cart_service.cli.views.steps import scored_steps
from cart_service.cli.views.text import Json, Lines
from cart_service.contract.wording import period_name

_MOST_FEATURES, _MOST_BINS = 20, 12
_STYLES = {"watch": {"fg": "yellow"}, "drifted": {"fg": "red", "bold": True}}


def drift(answer: Json, everything: bool) -> Lines:
    yield text.heading(f"{text.served_text(answer)}, on {counted(answer['rows'], 'row')}: {answer['status']}")
    yield ""
    yield from _parts(answer, everything)
    for part in _by_drift(answer["features"]) + _beside_features(answer):
        if part["bins"] and (everything or part["status"] in _STYLES):
            yield ""
            yield from _bins(part, everything)
    yield from registry.notes(answer)


def monitor(answer: Json, everything: bool) -> Lines:
    yield text.heading(
        text.harmless(f"{answer['model']}, {answer['alias']}: {counted(answer['decisions'], 'decision')}")
    )
    yield f"{answer['without_outcome']:,} have no outcome yet. Unmatched outcomes: {answer['unmatched_outcomes']:,}."
    if periods := answer["periods"]:
        starts = [period_name(answer["period"], each["since"]) for each in periods]
        totals = answer["subtrees"] if len(answer["subtrees"]) < len(periods) else []
        yield ""
        yield from _records({answer["period"]: starts + ["all"] * len(totals)}, periods + totals)
    current = answer["current"] or {"drift": None, "outcomes": None}
    if moved := current["drift"]:
        yield ""
        yield text.heading(f"Drift of {_subtree(current)} since {current['drift_since'][:10]}: {moved['status']}")
        yield from _parts(moved, everything)
    if live := current["outcomes"]:
        yield ""
        yield text.heading(f"{_subtree(current)} on {counted(live['rows'], 'outcome')}")
        if live["leaves"]:
            yield from evaluation.leaf_rates(live["leaves"], _spelling(live), everything)
            yield ""
        yield from _steps(live, current["step"], everything)
    yield ""
    yield text.heading(f"Recommendation: {answer['recommendation']['action'].replace('_', ' ')}")
    yield from text.paragraph(answer["recommendation"]["text"])
    yield from registry.notes(answer)


def _records(columns: dict[str, list[str]], records: list[Json]) -> Lines:
    columns["subtree"] = list(map(_subtree, records))
    columns[">decisions"] = [f"{each['decisions']:,}" for each in records]
    columns[">no outcome"] = [f"{each['without_outcome']:,}" for each in records]
    statuses = [each["drift"]["status"] if each["drift"] else text.NOTHING for each in records]
    columns |= {">net PSI": [_psi(each["drift"] and each["drift"]["net_psi"]) for each in records], "drift": statuses}
    if any(scored := [each["outcomes"] for each in records]):

        def column(spell: Callable[[Json], str]) -> list[str]:
            return [spell(live) if live else text.NOTHING for live in scored]

        columns[">predicted"] = column(lambda live: _spelling(live)(live["predicted"]))
        columns[">observed"] = column(lambda live: _spelling(live)(live["observed"]))
        metrics = "/".join(sorted({live["metric"] for live in scored if live}))
        columns[f">{metrics}"] = text.figures([live and live["score"] for live in scored])
        columns["better step"] = column(_better_step)
    yield from text.columns(columns, _styles(statuses))


def _better_step(live: Json) -> str:
    gain = text.with_se(live["gain"], live["gain_se"])
    return f"{live['best_step']}, by {gain}" if live["is_better"] else "none"


def _subtree(record: Json) -> str:
    step = "other steps" if record["step"] is None else f"step {record['step']}{text.threshold_text(record)}"
    return f"@{record['version']} {step}" + (f" ({record['side']})" if record["side"] else "")


def _spelling(live: Json) -> Callable[[float | None], str]:
    return text.share if live["task"] == CLASSIFICATION else text.figure


def _steps(live: Json, served: int, everything: bool) -> Lines:
    figures = (live["metric"], "score", 4), ("gain", "gain", 2), ("paired SE", "gain_se", 2)
    return scored_steps(live["steps"], {"best": live["best_step"], "serves": served}, figures, everything)


def _parts(moved: Json, everything: bool) -> Lines:
    features = _by_drift(moved["features"])[: None if everything else _MOST_FEATURES]
    parts = features + _beside_features(moved)
    columns = {
        "": [each["name"] for each in parts],
        ">PSI": [_psi(each["psi"]) for each in parts],
        ">net PSI": [_psi(each["net_psi"]) for each in parts],
        ">missing": [text.share(each["missing_share"]) for each in parts],
        ">unseen": [text.share(each["unseen_share"]) for each in parts],
        "status": (statuses := [each["status"] for each in parts]),
    }
    yield from text.columns(columns, _styles(statuses))
    yield from text.shown_of(len(features), len(moved["features"]), "features")
    yield text.faint("Net PSI is what chance cannot explain. From 0.1 the status is watch, and from 0.25 drifted.")


def _by_drift(features: list[Json]) -> list[Json]:
    return sorted(features, key=lambda each: (-(each["net_psi"] or 0), -(each["psi"] or 0)))


def _beside_features(moved: Json) -> list[Json]:
    return [moved[name] | {"name": f"({name})"} for name in ("leaves", "predictions")]


def _bins(part: Json, everything: bool) -> Lines:
    """Show the bins whose share has moved most, in their order."""
    bins = part["bins"]
    by_move = sorted(range(len(bins)), key=lambda at: -abs(bins[at]["share"] - bins[at]["training_share"]))
    shown = [bins[at] for at in sorted(by_move[: None if everything else _MOST_BINS])]
    columns = {">training": "training_share", ">now": "share"}
    rows = (
        (each["label"], *(text.share(each[name]) for name in columns.values()), "<- drifted" * each["drifted"])
        for each in shown
    )
    yield from text.table((part["name"], *columns, ""), rows)
    yield from text.shown_of(len(shown), len(bins), "bins")


def _styles(statuses: list[str]) -> dict[int, Any]:
    return {row: _STYLES[status] for row, status in enumerate(statuses) if status in _STYLES}


def _psi(value: float | None) -> str:
    return text.NOTHING if value is None else f"{value:.3f}"
