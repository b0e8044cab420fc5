"""The pages and the report show what the first release stored."""

import lzma

from tests.harness import expect
from tests.registry.test_stored import STORED, open_service


def test_every_page_opens_and_a_comparison_knows_the_settings_that_came_later(tmp_path):
    file = tmp_path / "registry.db"
    file.write_bytes(lzma.decompress((STORED / "0.1.0" / "registry.db.xz").read_bytes()))
    with open_service(file) as service:
        api = service.api
        child = api.retrain("/models/penguins/versions/1")
        paths = ["/", "/jobs", "/audit", "/models/penguins", f"{child}/record", f"{child}/promote"]
        for version in (f"/models/penguins/versions/{number}" for number in (1, 2, 3, 4)):
            paths += [version + page for page in ("", "/record", "/promote", "/try", "/export?format=report")]
        for path in paths:
            answer = api.get(api.url + path)
            assert answer.status_code == 200 and "Not intact" not in answer.text, path
        assert "did not record how much its surrogates" in api.get(f"{api.url}/models/penguins/versions/1").text
        settings = expect(api.post("/models/penguins/compare", json={"baseline": {"ref": 1}}))["settings"]
        assert settings["missing_rule"] == {"baseline": "surrogates", "candidate": "learned"}
