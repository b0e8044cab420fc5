"""Sends one call: its key, its upload, its retries, and its refusal as an exception."""

import io
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from itertools import count
from math import isfinite
from typing import IO, Any
from urllib.parse import quote

import httpx
import orjson

from cart_service.client.errors import ClientError, InvalidInput, NotAllowed, ServerError, Unavailable, error_for

# Called with a stage ("uploading", "queued", "running" or "scoring") and the share of it that is done.
Progress = Callable[[str, float], None]

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Connection:
    def __init__(self, url: str, api_key: str | None, timeout: float | None, retries: int, **options: Any) -> None:
        address = _address(url)
        key = (api_key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise NotAllowed("The API key holds characters that no key has. Copy it again.")
        self.url, self._retries = str(address.copy_with(userinfo=b"")), retries
        options.setdefault("trust_env", address.host not in _LOOPBACK)  # a proxy cannot reach this machine's loopback
        self.http = httpx.Client(
            base_url=f"{address}/api/v1",
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(timeout, connect=10),
            **options,
        )

    def json(self, method: str, path: str, **request: Any) -> dict[str, Any]:
        response = self.send(method, path, **request)
        if response.headers.get("Content-Type") != "application/json":
            raise ServerError(f"What answers at {self.url} is not a cart-service.")
        return orjson.loads(response.content)

    def send(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        fields: Mapping[str, Any] | None = None,
        file: "Upload | None" = None,
        headers: Mapping[str, str] | None = None,
        repeatable: bool = True,
    ) -> httpx.Response:
        """A call that is not `repeatable` is tried again only if it certainly never reached the server."""
        for attempt in count():
            request = self._request(method, path, query or {}, fields, file, dict(headers or {}))
            pause = _FIRST_PAUSE * 2**attempt
            try:
                response = self.http.send(request)
            except httpx.RequestError as cause:
                never_sent = isinstance(cause, _NEVER_SENT)
                error: ClientError = self._lost(cause, never_sent, repeatable)
                again = never_sent or (repeatable and not isinstance(cause, httpx.TimeoutException))
            else:
                # The spent stream refers back to its response, and that cycle would keep both bodies in memory.
                response.stream = httpx.ByteStream(b"")
                if response.is_success:
                    return response
                error = self._refusal(response)
                again = repeatable and isinstance(error, Unavailable)
                if (asked := response.headers.get("Retry-After", "")).isdecimal():
                    pause = int(asked)
            if not again or attempt >= self._retries:
                break
            time.sleep(min(pause, _LONGEST_PAUSE))
        raise error

    def _request(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any],
        fields: Mapping[str, Any] | None,
        file: "Upload | None",
        headers: dict[str, str],
    ) -> httpx.Request:
        for name, value in {**query, **(fields or {})}.items():
            if isinstance(value, float) and not isfinite(value):  # as JSON it would be null, which means the default
                raise InvalidInput(f"{name} must be a finite number, not {value}.")
        body: dict[str, Any] = {}
        if file and fields is not None:
            body = {"data": _as_text(fields), "files": {"data": (file.name, file)}}
        elif file:
            file.seek(0)
            body, headers["Content-Type"] = {"content": file}, file.media_type
        elif fields is not None:
            body, headers["Content-Type"] = {"content": to_json(fields)}, "application/json"
        return self.http.build_request(method, path, params=_as_text(query), headers=headers, **body)

    def _lost(self, cause: Exception, never_sent: bool, repeatable: bool) -> Unavailable:
        why = str(cause).rstrip(".") or type(cause).__name__
        if never_sent:
            return Unavailable(f"Cannot reach {self.url}: {why}. Is the server running, and is that its URL?")
        doubt = "" if repeatable else " The change may have been made: check before you repeat it."
        return Unavailable(f"No answer came from {self.url}: {why}.{doubt}")

    def _refusal(self, response: httpx.Response) -> ClientError:
        if response.headers.get("Content-Type") == "application/problem+json":
            return error_for(orjson.loads(response.content))
        moved = f" It points to {response.headers['Location']}." if response.has_redirect_location else ""
        said = f"{response.status_code} {response.reason_phrase}"
        detail = f"{self.url} answered {said}, which came from a proxy or another service.{moved}"
        return error_for({"status": response.status_code, "detail": detail})


class Upload:
    """A seekable file that httpx streams, and that reports how much of it has been read."""

    def __init__(
        self, file: IO[bytes], name: str = "table", media_type: str | None = None, progress: Progress | None = None
    ) -> None:
        self.file, self.name, self.media_type = file, name, media_type or "application/octet-stream"
        self.seek, self.tell = file.seek, file.tell
        self.size, self._progress = file.seek(0, io.SEEK_END), progress

    def read(self, size: int = -1) -> bytes:
        piece = self.file.read(size)
        if self._progress and piece:
            self._progress("uploading", self.tell() / self.size)
        return piece

    def __iter__(self) -> Iterator[bytes]:
        return iter(lambda: self.read(2**16), b"")


def path_of(*names: object) -> str:
    """Join names into a path. One that would change the path's shape could reach another call, and is refused."""
    for name in map(str, names):
        if "/" in name or not name.strip("."):
            raise InvalidInput(f"{name!r} is not a name. Use letters, digits, '.', '_' and '-'.")
    return "".join(f"/{quote(str(name), safe='', errors='replace')}" for name in names)


def to_json(value: Any) -> bytes:
    try:
        return orjson.dumps(value, _plain, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise InvalidInput(f"A value cannot be sent as JSON: {error}.") from None


def _plain(value: Any) -> Any:
    """What frames leave in rows and settings: their arrays, timestamps and marks for a gap. Also decimals."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if (kind := type(value).__name__) in ("NAType", "NaTType"):
        return None
    if isinstance(value, date):
        return value.isoformat()
    if kind == "Decimal":
        return float(value)
    raise TypeError


def _as_text(values: Mapping[str, Any]) -> dict[str, str]:
    """Spell the values of a form or a query: text as it is, and the rest as JSON."""

    def spell(value: Any) -> str:
        return value if isinstance(value, str) else value.isoformat() if isinstance(value, date) else _json_text(value)

    return {name: spell(value) for name, value in values.items() if value is not None}


def _json_text(value: Any) -> str:
    return to_json(value).decode()


def _address(url: str) -> httpx.URL:
    text = url.strip().rstrip("/").removesuffix("/api/v1")
    try:
        address = httpx.URL(text if "://" in text else f"http://{text}")
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise InvalidInput(f"{url!r} is not a server's URL, such as http://127.0.0.1:8000.")
    return address
