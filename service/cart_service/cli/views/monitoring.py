"""Drift, and an alias's record by period."""

from cart_engine.wording import counted
from cart_service.cli.views import registry, text
from cart_service.cli.views.text import Json, Lines

_MOST_FEATURES, _MOST_BINS = 20, 12
_LOOKS = {"watch": {"fg": "yellow"}, "drifted": {"fg": "red", "bold": True}}


def drift(answer: Json, everything: bool) -> Lines:
    yield text.heading(f"{text.served_text(answer)}, on {counted(answer['rows'], 'row')}: {answer['status']}")
    features = sorted(answer["features"], key=lambda each: (-(each["net_psi"] or 0), -(each["psi"] or 0)))
    shown = features[: None if everything else _MOST_FEATURES]
    parts = [*shown, *(answer[name] | {"name": f"({name})"} for name in ("leaves", "predictions"))]
    yield ""
    yield from text.table(
        ("", ">PSI", ">net PSI", ">missing", ">unseen", "status"),
        (
            (
                *(each["name"], _psi(each["psi"]), _psi(each["net_psi"])),
                *(text.share(each["missing_share"]), text.share(each["unseen_share"]), each["status"]),
            )
            for each in parts
        ),
        {row: _LOOKS[each["status"]] for row, each in enumerate(parts) if each["status"] in _LOOKS},
    )
    yield from text.shown_of(len(shown), len(features), "features")
    yield text.faint("Net PSI is what chance cannot explain. From 0.1 the status is watch, and from 0.25 drifted.")
    for each in parts:
        if each["bins"] and (everything or each["status"] in _LOOKS):
            yield ""
            yield from _bins(each, everything)
    yield from registry.notes(answer)


def _bins(part: Json, everything: bool) -> Lines:
    """Show the bins whose share has moved most, in their order."""
    bins = part["bins"]
    by_move = sorted(range(len(bins)), key=lambda at: -abs(bins[at]["share"] - bins[at]["training_share"]))
    shown = [bins[at] for at in sorted(by_move[: None if everything else _MOST_BINS])]
    yield from text.table(
        (part["name"], ">training", ">now", ""),
        (
            (
                each["label"],
                text.share(each["training_share"]),
                text.share(each["share"]),
                "<- drifted" * each["drifted"],
            )
            for each in shown
        ),
    )
    yield from text.shown_of(len(shown), len(bins), "bins")


def _psi(value: float | None) -> str:
    return text.NOTHING if value is None else f"{value:.3f}"
