"""How times and JSON are stored: as text, which the audit log hashes."""

from datetime import UTC, datetime
from typing import Any

import orjson
import sqlalchemy as sa

from cart_service.errors import Damaged


def timestamp(moment: datetime | None = None) -> str:
    """Write a time as fixed-width UTC text, which sorts, compares and hashes alike in every database."""
    return (moment or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def to_json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY).decode()


def as_plain_json(value: Any) -> Any:
    """Return a value as it would be read back: made of dicts, lists, numbers and text."""
    return orjson.loads(to_json(value))


class Json(sa.TypeDecorator):
    """JSON kept as the very text that was written, because the audit log hashes that text."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        return None if value is None else to_json(value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        try:
            return None if value is None else orjson.loads(value)
        except orjson.JSONDecodeError:
            raise Damaged("A stored record cannot be read. Verify the registry to see which.") from None
