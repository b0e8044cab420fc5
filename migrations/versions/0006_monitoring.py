"""Add what the monitor keeps. Beside SQLite it lives in the decision log's file, which `cart migrate` creates."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    if op.get_bind().dialect.name == "sqlite":
        return
    op.create_table(
        "monitor_tallies",
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("model", "alias")),
        *(sa.Column(name, sa.BigInteger(), nullable=False) for name in ("first_at", "last_at", "until")),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("model", "alias", "first_at", "last_at", name="pk_monitor_tallies"),
    )
    op.create_table(
        "monitor_headlines",
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("model", "alias", "figures")),
        sa.PrimaryKeyConstraint("model", "alias", name="pk_monitor_headlines"),
    )
