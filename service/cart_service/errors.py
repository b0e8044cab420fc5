"""The refusals that any layer may raise, and the problem that a caller is told about one.

A fault in the data or the settings is a `cart_engine.InputError`, and gets the status 422.
"""

import errno
from dataclasses import dataclass

from cart_engine.errors import InputError


@dataclass(frozen=True)
class Problem:
    """Why a request or a job failed. `detail` is for people, and the other members are for programs."""

    status: int
    detail: str
    code: str
    setting: str | None = None
    column: str | None = None
    row: int | None = None


class Refusal(Exception):
    """A request that cannot be served. The message names the cause and what to do."""

    status, code = 400, "bad_request"

    def __init__(self, message: str, *, code: str | None = None, setting: str | None = None) -> None:
        super().__init__(message)
        self.code, self.setting = code or self.code, setting


class Unauthenticated(Refusal):
    status, code = 401, "unauthenticated"


class Forbidden(Refusal):
    status, code = 403, "forbidden"


class NotFound(Refusal):
    status, code = 404, "not_found"


class NoSuchModel(NotFound):
    """It carries the `known` names, so that the HTTP layer can suggest one that the caller's key may see."""

    def __init__(self, name: str, known: list[str]) -> None:
        super().__init__(f"There is no model {name!r}.")
        self.name, self.known = name, known


class Conflict(Refusal):
    status, code = 409, "conflict"


class Gone(Refusal):
    status, code = 410, "gone"


class TooLarge(Refusal):
    status, code = 413, "too_large"


class UnsupportedType(Refusal):
    status, code = 415, "unsupported_type"


class Busy(Refusal):
    status, code = 429, "busy"


class Damaged(Refusal):
    """Something stored is no longer as it was written, or does not load."""

    status, code = 500, "damaged"


class Unavailable(Refusal):
    """The database cannot be used right now. The same request may succeed later."""

    status, code = 503, "unavailable"


class StorageFull(Refusal):
    """The disk of the database, or of the temporary folder, has no room."""

    status, code = 507, "storage_full"


class SetupError(Exception):
    """The service cannot start as it is configured. The message tells the operator what to change."""


def problem_of(error: Exception) -> Problem | None:
    """Describe an error for the caller. Return None for one that nobody expected, which must not be shown."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        error = StorageFull("The disk for temporary files (TMPDIR) is full. Free some space, and try again.")
    if isinstance(error, InputError):
        return Problem(422, str(error), error.code, error.setting, error.column, error.row)
    return Problem(error.status, str(error), error.code, error.setting) if isinstance(error, Refusal) else None
