"""/docs sends what the specification's examples say, and nothing that it makes up."""

import orjson

from cart_service import demo


def test_the_page_trains_with_what_it_fills_in(page, start_server):
    server = start_server()
    page.goto(f"{server.url}/docs#/jobs/train")
    call = page.locator("#operations-jobs-train")

    def execute():
        with page.expect_response("**/versions?wait=60") as caught:
            call.get_by_role("button", name="Execute").click()
        assert caught.value.status == 201, caught.value.text()
        return caught.value

    call.get_by_role("button", name="Try it out").click()
    assert len(orjson.loads(execute().request.post_data)["rows"]) == 9
    call.get_by_label("Request content type").select_option("multipart/form-data")
    call.locator("input[type=file]").set_input_files(demo.PENGUINS)
    ignore = call.locator("[data-property-name=ignore]")
    for column in ("year", "sex"):
        ignore.get_by_role("button", name="Add").click()
        ignore.locator("input[type=text]").last.fill(column)
    page.wait_for_timeout(500)  # the page takes in what was typed only after a pause
    assert execute().json()["settings"] == {"target": "species", "ignore": ["year", "sex"]}
