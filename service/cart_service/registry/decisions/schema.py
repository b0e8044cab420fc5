"""The log's tables, which `Database.decision_log` opens. A change here needs a migration."""

import sqlalchemy as sa

from cart_service.registry import schema
from cart_service.registry.schema import required
from cart_service.registry.values import Json

metadata = sa.MetaData(naming_convention=schema.metadata.naming_convention)

_BLOCK_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")

# A loose block is one small request, as JSON. A packed one has its decisions in `contents`, and is in the index.
blocks = sa.Table(
    "decision_blocks",
    metadata,
    sa.Column("id", _BLOCK_ID, primary_key=True),
    required("model", sa.Text),
    required("kind", sa.Text),
    required("version", sa.Integer),
    sa.Column("alias", sa.Text),
    sa.Column("side", sa.Text),
    required("is_packed", sa.Boolean),
    required("first_at", sa.BigInteger),  # in microseconds since 1970, as all times here are
    required("last_at", sa.BigInteger),
    required("n_rows", sa.Integer),
    required("n_bytes", sa.BigInteger),  # in memory
    sa.Column("data", sa.LargeBinary),
    sa.Index(None, "model", "is_packed", "last_at"),
)

# A compressed Arrow table.
contents = sa.Table(
    "decision_contents",
    metadata,
    sa.Column("block", _BLOCK_ID, primary_key=True, autoincrement=False),
    required("data", sa.LargeBinary),
)

# The hashes of a packed block's ids and request ids. With a row for each id, a batch would touch a page for each.
index = sa.Table(
    "decision_index",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("bucket", sa.Integer, primary_key=True),
    sa.Column("block", sa.BigInteger, primary_key=True),
    required("hashes", sa.LargeBinary),
    sqlite_with_rowid=False,
)

# An Arrow table with a row for each row of the block.
outcomes = sa.Table(
    "decision_outcomes",
    metadata,
    sa.Column("block", _BLOCK_ID, primary_key=True, autoincrement=False),
    required("written_at", sa.BigInteger),
    required("data", sa.LargeBinary),
)

postings = sa.Table(
    "outcome_postings",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("at", sa.BigInteger, primary_key=True),
    required("key", sa.Text),
    required("matched", sa.BigInteger),
    required("unmatched", sa.BigInteger),
)

# The requests that came with an idempotency key, and the subtree that answered each.
receipts = sa.Table(
    "decision_receipts",
    metadata,
    sa.Column("request_id", sa.Text, primary_key=True),
    required("model", sa.Text),
    required("at", sa.BigInteger),
    required("request_digest", sa.Text),
    required("served", Json),
    sa.Index(None, "model", "at"),
    sqlite_with_rowid=False,
)

# The monitor's totals for the period from `first_at` to `last_at`, over its decisions up to `until`.
tallies = sa.Table(
    "monitor_tallies",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("alias", sa.Text, primary_key=True),
    sa.Column("first_at", sa.BigInteger, primary_key=True),
    sa.Column("last_at", sa.BigInteger, primary_key=True),
    required("until", sa.BigInteger),
    required("stamp", sa.Text),
    required("data", sa.LargeBinary),
)

headlines = sa.Table(
    "monitor_headlines",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("alias", sa.Text, primary_key=True),
    required("figures", Json),
)
