"""From the figures of the subtree that serves to a recommendation. Acting on it is left to people."""

from math import hypot

from cart_engine import Drift
from cart_engine.analysis.backtest import FEWEST_ROWS, LiveScores
from cart_engine.wording import counted, figure, full_name, shown
from cart_service.monitoring.records import CurrentRecord, Recommendation
from cart_service.registry.targets import Move

# In standard errors. The best of many steps often leads by one through luck, so advice waits for more.
CLEAR = 2
# The live score must also be this many times the held-out one, since with many rows any difference is clear.
_WORSE = 1.1
_MOST_NAMES = 5


def recommend(current: CurrentRecord | None, move: Move | None, is_recording: bool) -> Recommendation:
    if current is None:
        cause = "No decision has been recorded in this window." if is_recording else "Recording is off for this model."
        return Recommendation("wait", cause)
    if move and move.subtree and (move.version, move.subtree.step) != (current.version, current.step):
        target = f"version {move.version}, step {move.subtree.step}"
        return Recommendation("wait", f"The alias now points at {target}, which has no decisions in this window.")
    live = current.outcomes if current.outcomes and current.outcomes.rows >= FEWEST_ROWS else None
    signs = [sign for sign in (_drift_sign(current.drift), live and _score_sign(live, current)) if sign]
    if live and live.is_better and live.gain > CLEAR * live.gain_se:
        more = [*signs, "A retraining may gain more."] if signs else []
        return Recommendation("change_step", " ".join([_lead(live), *more]), live.best_step)
    if signs:
        return Recommendation("retrain", " ".join([*signs, "Retrain on newer rows, and compare."]))
    if not live:
        return Recommendation("wait", f"The steps can be compared once {FEWEST_ROWS} decisions have an outcome.")
    if live.is_better:
        return Recommendation("keep", f"{_lead(live)} The best of many steps often leads by so little through luck.")
    return Recommendation("keep", f"On {counted(live.rows, 'outcome')}, no other step would have done clearly better.")


def _lead(live: LiveScores) -> str:
    return (
        f"On {counted(live.rows, 'outcome')}, step {live.best_step} ({counted(live.best_leaves, 'leaf', 'leaves')}) "
        f"would have lowered the {full_name(live.metric)} by {figure(live.gain, 3)} ± {figure(live.gain_se, 2)}."
    )


def _drift_sign(drift: Drift | None) -> str | None:
    if not drift or drift.status != "drifted":
        return None
    features = sorted((each for each in drift.features if each.status == "drifted"), key=lambda each: -(each.psi or 0))
    names = [shown(each.name) for each in features[:_MOST_NAMES]]
    names += [f"{len(features) - _MOST_NAMES} more features"] * (len(features) > _MOST_NAMES)
    names += [f"the {each.name}" for each in (drift.leaves, drift.predictions) if each.status == "drifted"]
    return f"Recent decisions have drifted in: {', '.join(names)}."


def _score_sign(live: LiveScores, current: CurrentRecord) -> str | None:
    held_out = current.cv_score
    if held_out is None or live.score <= max(_WORSE * held_out, held_out + CLEAR * hypot(live.se, current.cv_se or 0)):
        return None
    return (
        f"The live {full_name(live.metric)} is {figure(live.score)}, against {figure(held_out)} held out in training."
    )
