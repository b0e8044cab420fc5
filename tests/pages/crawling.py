"""A visitor who follows every link and presses every button, with no browser."""

import re
from collections import deque
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urlencode, urlsplit

import orjson

from tests.api.samples import noisy_table

ERROR_PAGE = re.compile(r"Status \d+, request")
TABLE = orjson.dumps({"columns": noisy_table(40, seed=9)})
TYPED = {"number": "1", "datetime-local": "2999-01-01T00:00"}
# Links that differ only in a number are alike, so of these parameters the value counts, and of the rest the name.
BY_VALUE = ("format", "rows", "rule", "status", "period")


@dataclass
class Form:
    attributes: dict
    fields: dict = field(default_factory=dict)
    buttons: list = field(default_factory=list)
    choices: list = field(default_factory=list)  # the other options of a list that sends its form when it changes
    has_file: bool = False

    @property
    def is_posted(self):
        return self.attributes.get("method") == "post"


class Page(HTMLParser):
    """The links of a page, and its forms with whatever is required filled in."""

    def __init__(self, html):
        super().__init__()
        self.links, self.forms, self._form, self._select = [], [], Form({}), {}
        self.feed(html)

    def handle_starttag(self, tag, pairs):
        given, form = dict(pairs), self._form
        name, is_required = given.get("name"), "required" in given
        if tag == "a" and given.get("href", "#")[0] != "#":
            self.links.append(given["href"])
        elif tag == "form":
            self.forms.append(Form(given))
            self._form = self.forms[-1]
        elif tag == "button" and "disabled" not in given:
            named = (each for each in self.forms if "form" in given and each.attributes.get("id") == given["form"])
            next(named, form).buttons.append(given)
        elif tag == "select":
            self._select = given
        elif tag == "option" and (name := self._select.get("name")):
            is_lacking = name not in form.fields or ("required" in self._select and not form.fields[name])
            if "selected" in given or is_lacking:
                form.fields[name] = given.get("value", "")
            if "data-submits" in self._select:
                form.choices.append({"name": name, "value": given.get("value", "")})
        elif given.get("type") == "file":
            form.has_file = True
        elif given.get("type") in ("checkbox", "radio"):
            form.fields |= {name: given.get("value", "on")} if is_required or "checked" in given else {}
        elif tag in ("input", "textarea") and name:
            form.fields[name] = given.get("value") or is_required * TYPED.get(given.get("type"), "m")

    def handle_endtag(self, tag):
        self._select = {} if tag == "select" else self._select


class Visitor:
    def __init__(self, client, earlier=None):
        """It opens every page, but leaves out the views of a page that an `earlier` visitor has checked."""
        self.client = client
        self.views = set(earlier.views if earlier else ())
        self.dead_ends, self.visited = [], []  # each as (method, address)
        self._seen, self._links, self._buttons = set(), deque(), deque()

    def roam(self, start="/"):
        """Follow the links first, since a button may take some of them away."""
        self._links.append((start, "the start"))
        while self._links:
            address, origin = self._links.popleft()
            self._read(self.client.get(self.client.url + address, follow_redirects=True), origin)

    def press_buttons(self, unless):
        """Press each button that is still on its page, and follow what that brings."""
        while self._buttons:
            kind, page, form, button = self._buttons.popleft()
            if page.request.method == "GET":
                now = [each for each in Page(self.client.get(page.url).text).forms if each.is_posted]
                found = [(each, one) for each in now for one in each.buttons if _kind(page, each, one) == kind]
                form, button = found[0] if found else (None, None)
            if form and not re.search(unless, action := _action(page, form, button)):
                files = {"data": ("table.json", TABLE)} if form.has_file and "formenctype" not in button else None
                sent = self.client.post(
                    self.client.url + action, data=_sent(form, button), files=files, follow_redirects=True
                )
                self._read(sent, str(page.url))
                self.roam()

    def _read(self, response, origin):
        self.visited += [(each.request.method, each.url.path) for each in (*response.history, response)]
        is_page = "text/html" in response.headers["Content-Type"] and "Content-Disposition" not in response.headers
        says_why = is_page and response.is_client_error and 'role="alert"' in response.text
        if response.is_error and (not says_why or ERROR_PAGE.search(response.text)):
            self.dead_ends.append(f"{response.status_code} {response.request.method} {response.url} from {origin}")
        if not is_page:
            return
        page = Page(response.text)
        for form in page.forms:
            for button in (*form.buttons, *form.choices):
                if not form.is_posted:
                    path = urlsplit(_action(response, form, button)).path
                    page.links.append(f"{path}?{urlencode(_sent(form, button))}")
                elif self._is_new(kind := _kind(response, form, button)):
                    self._buttons.append((kind, response, form, button))
        for link in page.links:
            place, views = _traits(link)
            if self._is_new(place) or not views <= self.views:
                self._links.append((link, str(response.url)))
                self.views |= views

    def _is_new(self, kind):
        is_new = kind not in self._seen
        self._seen.add(kind)
        return is_new


def _traits(address):
    """Return which page an address leads to, and which views of it."""
    parts = urlsplit(address)
    query = {name: re.sub(r"-\w{32,}", "", value) for name, value in parse_qsl(parts.query)}
    views = {(parts.path, name, value if name in BY_VALUE else None) for name, value in query.items()}
    return (parts.path, query.get("parent")), views


def _action(page, form, button):
    return button.get("formaction") or form.attributes.get("action") or page.url.path


def _kind(page, form, button):
    action = urlsplit(_action(page, form, button))
    return action.path, dict(parse_qsl(action.query)).get("parent"), form.has_file, button.get("name")


def _sent(form, button):
    return form.fields | ({button["name"]: button.get("value", "")} if "name" in button else {})
