"""What a person does on the pages, for the tests in a browser."""

from playwright.sync_api import expect


def press(page, name):
    """Press a button that leads to another page."""
    with page.expect_navigation():
        page.get_by_role("button", name=name).first.click()


def sign_in(page, url, key):
    page.goto(f"{url}/sign-in")
    page.fill("[name=key]", key)
    press(page, "Sign in")


def choose_file(page, name, content):
    page.set_input_files("[name=data]", {"name": name, "mimeType": "text/csv", "buffer": content})


def upload(page, url, name, content):
    page.goto(f"{url}/train")
    choose_file(page, name, content)
    press(page, "Upload")
    page.fill("[name=model]", "m")


def train(page):
    """Send the form, and follow a slow job to its version, or back to the form."""
    press(page, "Train")
    page.wait_for_selector("[data-explorer], [role=alert]")
    if page.locator("#retry").count():
        with page.expect_navigation():
            page.click("#retry")


def send_twice(page, form):
    """Send a form as a double click does: the first request arrives, and the browser shows the second's answer."""
    body = "new URLSearchParams(`${new URLSearchParams(new FormData(form))}`.replaceAll('%0A', '%0D%0A'))"
    form.evaluate(f"form => fetch(form.action, {{method: 'post', body: {body}}})")
    with page.expect_navigation():
        form.get_by_role("button").last.click()


def shows_step(page, step):
    expect(page.locator("#chosen")).to_contain_text(f"Step {step}:")


def show_file(page, html):
    page.goto("about:blank")  # a page's content security policy would otherwise hold for the file too
    page.set_content(html)
