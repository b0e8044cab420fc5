"""How a subtree does on labelled rows."""

from collections.abc import Callable, Sequence

from cart_engine.charts.evaluation import typed_thresholds
from cart_engine.wording import counted, percent
from cart_service.cli.views import text
from cart_service.cli.views.answers import MOST_CLASSES
from cart_service.cli.views.steps import scored_steps
from cart_service.cli.views.text import Json, Lines, figure, with_se, word

_MOST_ROWS = 20  # of cut-offs, and of leaves
_Spelling = Callable[[float | None], str]


def figures(answer: Json, everything: bool) -> Lines:
    classes, spell = answer["classes"], text.share if answer["classes"] else figure
    yield text.heading(f"{text.served_text(answer)}, on {counted(answer['rows'], 'row')}")
    scores = {name: figure(value) for name, value in answer["metrics"].items()}
    if answer["auc"] is not None:
        scores["auc"] = with_se(answer["auc"], answer["auc_se"])
    if answer["ks"] is not None:
        scores["ks"] = figure(answer["ks"])
    for is_shown, section in (
        (True, text.facts(scores)),
        (classes and len(classes) <= MOST_CLASSES, _confusion(answer)),
        (answer["cutoffs"], _cutoffs(answer, everything)),
        (answer["calibration"], _calibration(answer)),
        (answer["leaves"], leaf_rates(answer["leaves"], spell, everything)),
        (answer["segments"], _segments(answer, spell)),
        (True, _steps(answer, everything)),
        (answer.get("id"), [f"Saved as evaluation {answer.get('id')}."]),
    ):
        if is_shown:
            yield ""
            yield from section


def _confusion(answer: Json) -> Lines:
    counts = zip(answer["classes"], answer["confusion_matrix"], strict=True)
    titles = ("true \\ predicted", *(f">{word(label)}" for label in answer["classes"]))
    yield from text.table(titles, ((word(label), *(f"{n:,}" for n in row)) for label, row in counts))


def _cutoffs(answer: Json, everything: bool) -> Lines:
    """Each threshold is rounded down, so that the number as printed flags the same rows."""
    cutoffs, chosen, positive = answer["cutoffs"], answer["subtree"]["threshold"], word(answer["positive"])
    thresholds = [each["threshold"] for each in cutoffs]
    places = set(range(len(cutoffs)))
    if not everything and len(cutoffs) > _MOST_ROWS:  # keep the first to flag each twentieth of the rows
        first_by_share = {int(cutoffs[at]["flagged"] * _MOST_ROWS): at for at in sorted(places, reverse=True)}
        places = {*first_by_share.values(), *(at for at in places if thresholds[at] == chosen)}

    typed = typed_thresholds(answer)

    def row(at: int) -> tuple[str, ...]:
        each, threshold = cutoffs[at], typed[thresholds[at]]
        shares = (text.share(each[name]) for name in ("flagged", "precision", "recall", "rate_in_rest"))
        lift = text.NOTHING if each["lift"] is None else f"{each['lift']:.2f}"
        return threshold, *shares, lift, "<- chosen" if each["threshold"] == chosen else ""

    titles = f">P({positive}) from", ">flagged", ">precision", ">recall", f">{positive} in rest", ">lift", ""
    yield from text.table(titles, map(row, sorted(places)))
    yield from text.shown_of(len(places), len(cutoffs), "cut-offs")


def _calibration(answer: Json) -> Lines:
    watched = f"P({word(answer['classes'][1])})" if len(answer["classes"]) == 2 else "P(likeliest)"
    bins = answer["calibration"]
    rows = ((f"{percent(each['low'])} to {percent(each['high'])}", *_rates(each, text.share)) for each in bins)
    yield from text.table((watched, ">rows", ">predicted", ">observed"), rows)


def leaf_rates(leaves: Sequence[Json], spell: _Spelling, everything: bool) -> Lines:
    """Show the fullest leaves, from the highest prediction down."""
    shown = sorted(leaves, key=lambda leaf: -leaf["rows"])[: None if everything else _MOST_ROWS]

    def row(leaf: Json) -> tuple[str, ...]:
        if leaf["low"] is None:
            return str(leaf["node"]), *_rates(leaf, spell), text.NOTHING, ""
        mark = "" if leaf["low"] <= leaf["predicted"] <= leaf["high"] else "<- predicted outside"
        return str(leaf["node"]), *_rates(leaf, spell), f"{spell(leaf['low'])} to {spell(leaf['high'])}", mark

    titles = ">leaf", ">rows", ">predicted", ">observed", ">95% interval", ""
    yield from text.table(titles, map(row, sorted(shown, key=lambda leaf: -leaf["predicted"])))
    yield from text.shown_of(len(shown), len(leaves), "leaves")


def _segments(answer: Json, spell: _Spelling) -> Lines:
    segments = answer["segments"]
    columns = {"segment": ["(missing)" if each["value"] is None else word(each["value"]) for each in segments]}
    columns[">rows"] = [f"{each['rows']:,}" for each in segments]
    columns |= {f">{name}": [spell(each[name]) for each in segments] for name in ("predicted", "observed")}
    if answer["positive"] is not None:
        place = answer["classes"].index(answer["positive"])
        flagged = (sum(row[place] for row in each["confusion_matrix"]) / each["rows"] for each in segments)
        columns[">flagged"] = list(map(text.share, flagged))
    for title, name, digits in ((answer["metric"], "score", 4), ("SE", "se", 2), ("auc", "auc", 3), ("ks", "ks", 3)):
        if any(each[name] is not None for each in segments):
            columns[f">{title}"] = text.figures([each[name] for each in segments], digits)
    yield from text.columns(columns)


def _steps(answer: Json, everything: bool) -> Lines:
    choices = {"best on these rows": answer["best_step"], "chosen": answer["subtree"]["step"]}
    return scored_steps(answer["steps"], choices, [(answer["metric"], "score", 4), ("SE", "se", 2)], everything)


def _rates(group: Json, spell: _Spelling) -> tuple[str, str, str]:
    return f"{group['rows']:,}", spell(group["predicted"]), spell(group["observed"])
