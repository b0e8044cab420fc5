"""Refusals that any layer may raise. The API turns each into a problem+json answer.

A fault in the data or the settings is `cart_engine.InputError`, and gets a 422.
"""

import errno


class Refusal(Exception):
    """A request that cannot be served. The message names the cause and what to do."""

    status = 400


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class Incompatible(Conflict):
    """The move would change what a live alias predicts, and nobody asked for that."""


class TooLarge(Refusal):
    status = 413


class Unauthenticated(Refusal):
    status = 401

    def __init__(self, message: str, challenge: str) -> None:
        super().__init__(message)
        self.challenge = challenge


class Forbidden(Refusal):
    status = 403


class Gone(Refusal):
    status = 410


class UnsupportedType(Refusal):
    status = 415


class Busy(Refusal):
    status = 429


class Damaged(Refusal):
    """Something stored is no longer as it was written, or does not load."""

    status = 500


class Unavailable(Refusal):
    """The database cannot be used right now. The same request may succeed later."""

    status = 503


class StorageFull(Refusal):
    """The disk of the database, or of the temporary folder, has no room."""

    status = 507


def as_refusal(error: Exception) -> Exception:
    """Recognise a full disk under a temporary file. Any other error comes back as it is."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return StorageFull("The disk for temporary files (TMPDIR) is full. Free some space, and try again.")
    return error


class SetupError(Exception):
    """The service cannot start as it is configured. The message tells the operator what to change."""
