"""Refuse what is past a limit, and name the variable that sets it."""

from cart_service.errors import TooLarge
from cart_service.limits import Limits


def enforce(limits: Limits, limit: str, size: int, what: str) -> None:
    """Raise if `size` is past the named limit. `what` says what was measured, with {} for the size."""
    allowed = getattr(limits, limit)
    if size > allowed:
        measured = f"{size:,}".join(what.rsplit("{}", 1))
        raise TooLarge(f"{measured}; the limit is {allowed:,} (CART_{limit.upper()}).")


def enforce_shape(limits: Limits, n_rows: int, n_columns: int, cell_bytes: int = 8) -> None:
    """Bound a table by its shape, since runs and gaps let a few bytes stand for any number of cells."""
    enforce(limits, "max_columns", n_columns, "The table has {} columns")
    enforce(limits, "max_upload_bytes", n_rows * n_columns * cell_bytes, "Unpacked, the table takes {} bytes")
