"""A form that was refused only because its session had ended, kept so that nothing has to be typed again."""

import re
from contextlib import suppress
from dataclasses import dataclass

import orjson
from werkzeug.exceptions import HTTPException

from cart_service.http.call import Call
from cart_service.http.pages import cookie

OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")  # to a browser, //host and /\host are other sites


@dataclass(frozen=True)
class Unsent:
    action: str
    fields: list[tuple[str, str]]

    @classmethod
    def of(cls, call: Call) -> "Unsent | None":
        """Keep the request's form, but not its file, unless it may have come from another site."""
        if call.mimetype not in ("application/x-www-form-urlencoded", "multipart/form-data"):
            return None
        with suppress(HTTPException, ValueError):
            if call.headers.get("Sec-Fetch-Site") == "same-origin" or cookie.is_proven(call):
                fields = [(name, text) for name, text in call.form.items(multi=True) if name != cookie.FIELD]
                return cls(address_of(call), fields)
        return None

    @classmethod
    def from_text(cls, text: str) -> "Unsent | None":
        with suppress(ValueError, TypeError):
            action, fields = orjson.loads(text)
            if OWN_PATH.fullmatch(action):
                return cls(action, [(str(name), str(value)) for name, value in fields])
        return None

    @property
    def text(self) -> str:
        return orjson.dumps([self.action, self.fields]).decode()


def address_of(call: Call) -> str:
    return call.script_root + call.full_path.removesuffix("?")
