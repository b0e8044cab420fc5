"""The commands: what they send, what they print, and how they end."""

import json
import re
from pathlib import Path

import click
import pytest

from cart_service.cli.views import text
from cart_service.cli.views.steps import MOST_ROWS, pruning_table
from tests.cli.samples import as_csv, loans


@pytest.fixture
def trained(cart):
    Path("loans.csv").write_text(as_csv(loans(500)))
    return cart("train m loans.csv --target status")


def rows_of(output):
    return [line.split() for line in output.splitlines() if re.match(r" *\d+ ", line) and "shown" not in line]


def test_options_become_settings(cart, trained, api):
    cart(
        "retrain m --algorithm forest --n-trees 3 --max-features 0.5 --features income --features ' town' "
        "--types town=categorical --priors bad=0.5,good=0.5 --costs bad:good=4 --missing '[\"a,b\"]' --missing x,-9"
    )
    assert api.read("/models/m/versions/2")["requested_settings"] == {
        **{"target": "status", "task": "classification", "algorithm": "forest", "n_trees": 3, "max_features": 0.5},
        **{"features": ["income", "town"], "types": {"town": "categorical"}, "priors": {"bad": 0.5, "good": 0.5}},
        **{"costs": {"bad": {"good": 4}}, "missing": ["a,b", "x", "-9"]},
    }
    cart("retrain m@2 - --reset costs,max-features --priors balanced", input=as_csv(loans(90)))
    version = api.read("/models/m/versions/3")
    assert (version["n_rows"], version["settings"]["priors"]) == (90, "balanced")
    assert {"costs", "max_features"}.isdisjoint(version["requested_settings"])


def test_each_printed_alpha_and_cp_selects_its_own_step(cart, trained, api):
    rows, sequence = rows_of(cart("steps m --all").stdout), api.read("/models/m/versions/1/steps")
    assert [int(row[0]) for row in rows] == list(range(sequence["total"]))
    for step, _, alpha, cp, *_ in rows:
        for selector in ({"alpha": alpha}, {"cp": cp}):
            assert api.read("/models/m/versions/1/tree", max_depth=0, **selector)["subtree"]["step"] == int(step)
    assert {"cv_min,", "production"} <= set(rows[sequence["cv_min"]])
    assert max(int(row[0]) for row in rows if row[5].endswith("*")) == sequence["cv_1se"]


def test_a_long_sequence_fits_a_screen_with_its_marks_and_both_ends():
    total = 15_000
    steps = [
        {"step": i, "leaves": total - i, "alpha_min": i / 7, "cp": i / 7e4, "risk": i, "cv_se": 5}
        | {"cv_score": abs(i - 9001), "metrics": {}}
        for i in range(total)
    ]  # fmt: skip
    sequence = {"model": "m", "version": 1, "prune_by": "impurity", "cv_metric": "mse", "steps": steps}
    sequence |= {"cv_min": 9001, "cv_1se": 9006}

    def shown(**view):
        lines = map(click.unstyle, pruning_table(sequence, {"live": 77}, **view))
        return {int(row[0]): row[-1] for row in rows_of("\n".join(lines))}

    assert MOST_ROWS - 3 <= len(shown()) <= MOST_ROWS and {0, total - 2, total - 1} <= shown().keys()
    assert {77: "live", 9001: "cv_min", 9006: "cv_1se"}.items() <= shown().items()
    assert list(shown(around=500)) == list(range(485, 515))


def test_the_tree_and_an_explanation_of_a_table_worked_by_hand(cart):
    Path("t.csv").write_text("x,y\n1,10.5\n2,10.5\n3,20.5\n4,40.5\n")
    cart("train t t.csv --target y --min-samples-leaf 1 --cv-folds 0")
    assert [line[6:] for line in cart("tree t").stdout.splitlines()[3:]] == [
        "all rows           4     20.50",
        "├─ x <= 3.5        3     13.83",
        "│  ├─ x <= 2.5     2     10.50",
        "│  └─ x > 2.5      1     20.50",
        "└─ x > 3.5         1     40.50",
    ]
    assert "x <= 3.5 … 2 leaves" in cart("tree t --max-depth 1").stdout
    explained = " ".join(cart("explain t t.csv --row 4").stdout.split())
    assert "Row 4: 40.5" in explained and "all rows 20.5 x +20 this row 40.5" in explained


def test_a_version_lists_the_values_of_each_type_of_feature(cart):
    Path("t.csv").write_text("day,x,town,y\n2024-01-31,1.5,Ulm,a\n2024-03-01,2,Zug,b\n")
    cart("train t t.csv --target y --cv-folds 0")
    listed = " ".join(cart("versions t@1").stdout.split())
    assert "day date 0.0% 2024-01-31 to 2024-03-01 x numeric 0.0% 1.5 to 2 town categorical 0.0% Ulm, Zug" in listed


def test_users_text_is_printed_as_text(cart):
    evil = "\x1b]0;owned\x07\x1b[2J\x9b1m\u202e[red]{0}[/red]"
    rows = [{f"c{evil}": f"{level}{evil}", "y": f"{level}{evil}"} for level in "ab" * 10]
    Path("e.json").write_text(json.dumps(rows))
    Path("new.json").write_text(json.dumps([{f"c{evil}": "unseen"}]))
    outputs = [cart(f"train e e.json --target y --note '{evil}'", color=True).output]
    for line in (
        *(f"promote e@1 --reason '{evil}'", "versions e", "versions e@1", "tree e", "importances e", "history e"),
        *("audit", "explain e e.json", "evaluate e e.json", "compare e 1 1:step=1", "predict e new.json -o out.csv"),
    ):
        outputs.append(cart(line, color=True).output)
        assert "[red]{0}[/red]" in outputs[-1], line
    outputs.append(cart("versions e@1 --json").output)
    outputs.append(cart(f"train e e.json --target '{evil}'", status=3, color=True).output)
    for output in outputs:
        assert re.sub(r"\x1b\[(0|1|2|32)m|\n", "", output).isprintable(), output


def test_json_is_the_apis_own_answer(cart, trained, api):
    for line, path in {
        "models": "/models",
        "versions m": "/models/m/versions",
        "versions m@latest": "/models/m/versions/1",
        "steps m": "/models/m/versions/1/steps",
        "tree m@1 --max-leaves 3": "/models/m/versions/1/tree?max_leaves=3",
        "aliases m": "/models/m/aliases",
        "history m": "/models/m/aliases/production/history",
        "audit m --action alias.moved": "/audit?action=alias.moved",
        "jobs": "/jobs",
        "datasets": "/datasets",
    }.items():
        assert json.loads(cart(f"{line} --json").stdout) == api.get(path).json(), line
        assert cart(line).stdout.strip()
    assert json.loads(cart("steps nope --json", status=4).stdout)["detail"] == "There is no model 'nope'."


def test_a_pipe_gets_the_answer_alone(cart, trained, api):
    headers = {"Content-Type": "text/csv", "Accept": "text/csv"}
    expected = api.post("/models/m/predict?id=id", content=Path("loans.csv").read_bytes(), headers=headers).text
    assert cart("predict m loans.csv --id id").stdout == expected
    assert cart("export m --format sql").stdout == api.get("/models/m/versions/1/export?format=sql").text
    dataset = cart("datasets --add loans.csv").stdout.strip()
    job = cart(f"train n --dataset {dataset} --target status --no-wait").stdout.strip()
    assert "succeeded: @1" in cart(f"jobs {job} --wait").stdout


def test_the_exit_status_tells_the_kind_of_failure(cart, trained, client):
    cart("predict m loans.csv -o no/such/folder.csv", status=1)
    cart("promote m --reason 'which version?'", status=2)
    cart("train m loans.csv --target status --costs bad=4", status=2)
    assert "--target" in cart("train m loans.csv", status=3).stderr
    cart("tree m@7", status=4)
    cart("rollback m --reason 'nothing to undo'", status=6)
    cart("audit --verify")
    cart(f"audit --head {'0' * 63}1", status=8)
    client.create_key("first", "admin")
    assert "CART_API_KEY" in cart("models", status=5).stderr


def test_columns_line_up_by_their_width_on_screen_and_the_last_one_wraps(monkeypatch):
    monkeypatch.setattr(text, "screen_width", lambda: 34)
    lines = list(text.table(("", ">", ""), [("東京", "1", "a reason that is too long for one line"), ("ab", "22", "")]))
    assert lines == ["東京   1  a reason that is too\n          long for one line", "ab    22"]
