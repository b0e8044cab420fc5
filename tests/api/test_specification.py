"""openapi.yaml is what the code serves. To write it anew: `python -m tests.api.test_specification`."""

import re
from dataclasses import fields

import yaml

from cart_engine import Settings
from cart_service import tables
from cart_service.config import Config
from cart_service.http.api.schemas import TrainingRequest
from cart_service.http.app import create_app
from cart_service.limits import Limits
from tests.harness import ROOT

FILE = ROOT / "openapi.yaml"


def generated():
    return create_app(Config()).view_functions["specification"]().get_data(as_text=True)


def test_the_file_has_not_drifted():
    assert FILE.read_text() == generated(), "run: python -m tests.api.test_specification"


def test_training_takes_every_setting_of_the_engine_and_the_reader():
    settings = {field.name for part in (Settings, tables.ReadOptions) for field in fields(part)}
    settings |= {"target", "features", "ignore", "types"}
    assert set(TrainingRequest().fields) == settings | {"note", "rows", "columns", "dataset", "decisions", "append"}


def test_the_manual_names_every_call_setting_and_limit():
    manual = (ROOT / "docs" / "api.md").read_text()
    paths = [path.rpartition("/")[2] for path in yaml.safe_load(FILE.read_text())["paths"] if "/api/v1/" in path]
    limits = [f"CART_{field.name.upper()}" for field in fields(Limits)]
    words = [*(f"/{path}" for path in paths), *(f"`{name}`" for name in TrainingRequest().fields), *limits]
    assert [word for word in words if word not in manual] == []


def test_the_docs_page_needs_nothing_from_elsewhere(api):
    page = api.get(f"{api.url}/docs")
    assets = re.findall(r'(?:src|href)="([^"]+)"', page.text)
    assert len(assets) >= 3
    for asset in assets:
        assert asset.startswith("/docs/")
        assert api.get(api.url + asset).status_code == 200
    assert api.get(f"{api.url}/openapi.yaml").text == FILE.read_text()


if __name__ == "__main__":
    FILE.write_text(generated())
