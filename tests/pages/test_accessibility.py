"""axe-core finds nothing serious on any page, wide and light or narrow and dark, and no page scrolls sideways."""

import orjson
import pytest

from tests.api.samples import noisy_table
from tests.harness import ROOT
from tests.pages import awkward
from tests.pages.browsing import choose_file, press

AXE = ROOT / "build/axe/node_modules/axe-core/axe.min.js"
NO_PAGES = {"pages.asset", "pages.download"}
FAULTS = """async (options) => {
    for (const details of document.querySelectorAll("details:not(.menu)")) details.open = true;
    await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
    const { violations } = await axe.run({ resultTypes: ["violations"], preload: false, ...options });
    const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
    const overflow = document.documentElement.scrollWidth > innerWidth ? ["it scrolls sideways"] : [];
    return [...serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`), ...overflow];
}"""
# Only these rules depend on the width or the colours.
VIEWS = ((1280, "light", {}), (375, "dark", {"runOnly": ["color-contrast", "scrollable-region-focusable"]}))


def addresses(api):
    version, model = "/models/m/versions/1", "/models/m"
    jobs = {job["status"]: job["id"] for job in api.read("/jobs")["jobs"]}
    return (
        *("/", "/jobs", f"/jobs/{jobs['queued']}", f"/jobs/{jobs['failed']}/retry", "/audit?verify=1", "/keys"),
        *("/import", "/sign-in", "/train?model=m&parent=1", "/models/none"),
        f"/train/settings?model=m&parent=1&dataset={api.read(version)['dataset']}",
        *(f"{model}/monitor", f"{model}/decisions?id=c31"),
        *(model, f"{model}/policy", f"{model}/proposals", f"{model}/proposals/1", f"{model}/aliases/production"),
        *(f"{version}?step=0&threshold=0.4&rows=decisions", f"{version}/record", f"{version}/promote?step=0"),
        f"{version}/try",
    )


@pytest.mark.skipif(not AXE.exists(), reason="axe-core is not installed; .ci/run shows how")
def test_every_page_is_accessible_and_fits_a_phone(page, service, api, site, signed_in):
    awkward.fill(service, api)
    page.add_init_script(path=AXE)
    found = []
    for address in addresses(api):
        page.goto(site + address)
        if address.endswith("/try"):
            choose_file(page, "rows.json", orjson.dumps({"columns": noisy_table(20)}))
            press(page, "Show the answers")
        for width, scheme, options in VIEWS:
            page.set_viewport_size({"width": width, "height": 900})
            page.emulate_media(color_scheme=scheme)
            found += [f"{address}, {width} {scheme}: {fault}" for fault in page.evaluate(FAULTS, options)]
    assert not found, "\n".join(found)

    routes = service.app.url_map
    pages = {
        rule.endpoint for rule in routes.iter_rules() if rule.endpoint.startswith("pages.") and "GET" in rule.methods
    }
    assert pages - {routes.bind("").match(each.partition("?")[0])[0] for each in addresses(api)} == NO_PAGES
