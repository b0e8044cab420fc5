"""A challenger and a proposal, from the command line."""

import json
from pathlib import Path

from cart_service.registry import keys

ROWS = "".join(f"{row % 7},{'bad' if row % 7 < 3 else 'good'}\n" for row in range(60))


def test_a_challenger_is_proposed_read_approved_used_and_ended(cart, api, db, monkeypatch, no_leases):
    ana, ben = (keys.create(db, name, "admin", "cli:root")[1] for name in ("ana", "ben"))
    api.headers["Authorization"] = f"Bearer {ana}"
    monkeypatch.setenv("CART_API_KEY", ana)
    Path("loans.csv").write_text(f"score,status\n{ROWS}")
    cart("train m loans.csv --target status")
    cart("retrain m")
    saved = json.loads(cart("evaluate m@2 loans.csv --save --json").stdout)
    api.put("/models/m/policy", json={"approvals": True, "reason": "the rules"})
    cart("challenge m@2 --reason trial", status=2)
    assert "cart approve m 1" in cart("challenge m@2 --share 1 --threshold 0.2 --reason trial").stdout
    assert "Nothing has changed yet" in cart("promote m@2 --max-leaves 1 --reason small").stdout
    assert "'ana' proposed it" in cart("approve m 1 --reason mine", status=5).stderr

    monkeypatch.setenv("CART_API_KEY", ben)
    shown = cart("proposals m 2").stdout
    assert "The answer changes in 27 of 60 rows" in shown and saved["id"] in shown
    assert "is rejected" in cart("reject m 2 --reason no").stdout
    assert "is approved" in cart("approve m 1 --reason fine").stdout
    assert "against @2 step 0, threshold 0.2 for 100.0% of requests" in cart("proposals m --status approved").stdout
    assert (
        "ana, approved by ben" in cart("history m").stdout and "challenger of production" in cart("versions m").stdout
    )
    assert "m proposal 1: fine" in cart("audit m").stdout
    scored = cart("predict m loans.csv --route nightly --stamp")
    assert scored.stdout.endswith('2,0,0.2,"challenger"\n') and "the challenger" in scored.stderr
    assert "as its challenger" in cart("explain m loans.csv --row 1").stdout
    cart("challenge m --end --reason lost")
    assert api.read("/models/m/aliases/production")["challenger"] is None
