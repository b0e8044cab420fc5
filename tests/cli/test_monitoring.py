"""What `cart drift` and `cart monitor` tell."""

import json
import re
from pathlib import Path

from tests.months import applicants, as_file, month, post_outcomes, serve, start_recording


def test_drift_names_what_moved_and_can_fail_a_script(cart, api):
    start_recording(api)
    Path("same.csv").write_bytes(as_file(applicants(40, 1)))
    Path("later.csv").write_bytes(as_file(applicants(900, 1, drift=1)))
    assert "on 40 rows: stable" in cart("drift loans same.csv --check").stdout
    shown, answer = (
        cart("drift loans later.csv --check", 8).stdout,
        json.loads(cart("drift loans later.csv --json").stdout),
    )
    assert re.search(rf"^income +{answer['features'][0]['psi']:.3f} .* drifted$", shown, re.MULTILINE)
    assert re.search(r"^income <= [\d.]+ +10\.\d% +\d\d\.\d% +<- drifted$", shown, re.MULTILINE)
    assert "debt <=" not in shown and "debt <=" in cart("drift loans later.csv --all").stdout
    assert "Give a FILE" in cart("drift loans", 2).stderr


def test_monitor_shows_each_period_and_the_recommendation(cart, api, db):
    start_recording(api, rule="unpruned")
    assert "No decision has been recorded" in cart("monitor loans --check").stdout
    serve(api, db, frame := applicants(4000, 1, drift=1), month(1))
    serve(api, db, applicants(5, 2), month(2))
    post_outcomes(api, frame)
    shown, answer = cart("monitor loans --check", 8).stdout, json.loads(cart("monitor loans --json").stdout)
    better = answer["recommendation"]["step"]
    assert re.search(rf"^2024-01 +@1 step \d+ +4,000 +0 .* drifted .* {better}, by [\d.]+ ± ", shown, re.MULTILINE)
    assert re.search(r"^all +@1 step \d+ +4,005 +5 ", shown, re.MULTILINE)
    assert re.search(rf"^ *{better} .*<- best$", shown, re.MULTILINE) and "Recommendation: change step" in shown
    assert "5 decisions" in cart("monitor loans --period day --since 2024-02-01").stdout
