"""Refusals that any layer may raise. The API turns each into a problem+json answer.

A fault in the data or the settings is `cart_engine.InputError`, and gets a 422.
"""


class Refusal(Exception):
    """A request that cannot be served. The message names the cause and what to do."""

    status = 400


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413
