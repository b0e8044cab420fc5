"""The Open Inference Protocol (KServe v2), under /v2: a thin adapter over the use cases that the API calls."""

from cart_service.http.kserve.protocol import routes

__all__ = ["routes"]
