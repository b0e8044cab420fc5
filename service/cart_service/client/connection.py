"""Sends one call: its key, its upload, its retries, and its refusal as an exception."""

import io
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from math import isfinite
from typing import IO, Any

import httpx
import orjson

from cart_service.client.errors import ClientError, InvalidInput, NotAllowed, ServerError, Unavailable, error_for
from cart_service.client.spelling import as_text, to_json

# Called with a stage ("uploading", "queued", "running" or "scoring") and the share of it that is done.
Progress = Callable[[str, float], None]

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Connection:
    def __init__(
        self,
        url: str,
        api_key: str | None,
        timeout: float | None,
        retries: int,
        progress: Progress | None,
        **options: Any,
    ) -> None:
        address = _address(url)
        key = (api_key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise NotAllowed("The API key holds characters that no key has. Copy it again.")
        self.url, self._retries, self.progress = str(address.copy_with(userinfo=b"")), retries, progress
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
        for name, value in {**(query or {}), **(fields or {})}.items():
            if isinstance(value, float) and not isfinite(value):  # as JSON it would be null, which means the default
                raise InvalidInput(f"{name} must be a finite number, not {value}.")
        for attempt in count():
            request = self.http.build_request(method, path, params=as_text(query or {}), **_body(fields, file))
            request.headers.update(headers)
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


def once(key: str | None = None) -> dict[str, str]:
    """Return the header by which the server acts on a call once, however often it is tried."""
    return {"Idempotency-Key": key or uuid.uuid4().hex}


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


def _body(fields: Mapping[str, Any] | None, file: Upload | None) -> dict[str, Any]:
    """Fields go as JSON, a file goes as it is, and the two together go as a form."""
    if file and fields is not None:
        return {"data": as_text(fields), "files": {"data": (file.name, file)}}
    if file:
        file.seek(0)
        return {"content": file, "headers": {"Content-Type": file.media_type}}
    return {} if fields is None else {"content": to_json(fields), "headers": {"Content-Type": "application/json"}}


def _address(url: str) -> httpx.URL:
    text = url.strip().rstrip("/").removesuffix("/api/v1")
    try:
        address = httpx.URL(text if "://" in text else f"http://{text}")
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise InvalidInput(f"{url!r} is not a server's URL, such as http://127.0.0.1:8000.")
    return address
