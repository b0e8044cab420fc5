"""A Python client of the HTTP API. It imports no server code and no numba.

calls -> batches -> pieces -> sources     what is sent: any table, whole or a piece at a time
calls -> connection -> spelling, errors   how it is sent: retries, progress, refusals
calls -> outputs                          where answers are written
"""

from cart_engine.errors import TrainingNote
from cart_service.client.calls import Client
from cart_service.client.errors import (
    ClientError,
    Conflict,
    DataWarning,
    InvalidInput,
    JobCancelled,
    NotAllowed,
    NotFound,
    ServerError,
    Unavailable,
)

__all__ = [
    "Client",
    "ClientError",
    "Conflict",
    "DataWarning",
    "InvalidInput",
    "JobCancelled",
    "NotAllowed",
    "NotFound",
    "ServerError",
    "TrainingNote",
    "Unavailable",
]
