"""The deployment page names every setting and every metric."""

import re
from dataclasses import fields

import pytest

from cart_service.cli.operating import serve
from cart_service.config import Config
from cart_service.limits import Limits
from tests.harness import ROOT

PAGE = (ROOT / "docs" / "deployment.md").read_text()


def test_the_variables_on_the_page_are_those_that_the_service_reads():
    settings = {field.name for field in fields(Config)} - {"limits", "open_to_local_callers"}
    options = {option.envvar for option in serve.params if option.envvar}
    variables = {f"CART_{name.upper()}" for name in settings} | options | {"CART_KERNEL_CACHE"}
    limits = {f"CART_{field.name.upper()}" for field in fields(Limits)}  # the API's page lists these
    assert set(re.findall(r"CART_[A-Z_]+", PAGE)) - limits == variables


@pytest.mark.database("sqlite")
def test_every_metric_is_on_the_page(api):
    names = re.findall(r"^# TYPE (\w+)", api.get(f"{api.url}/metrics").text, re.MULTILINE)
    assert len(names) >= 7
    assert [name for name in names if f"`{name}`" not in PAGE and not name.endswith("_created")] == []
