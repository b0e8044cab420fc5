"""Add the models' policies and the decision log. Beside SQLite the log is a file, which `cart migrate` creates."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "policies",
        *_required(sa.Text(), "model"),
        *_required(sa.Boolean(), "record"),
        sa.Column("id", sa.Text(), nullable=True),
        *_required(sa.Text(), "keep_columns"),
        sa.Column("keep_days", sa.Integer(), nullable=True),
        *_required(sa.Boolean(), "approvals"),
        *_required(sa.Text(), "reason", "changed_at", "changed_by"),
        sa.PrimaryKeyConstraint("model", name="pk_policies"),
    )
    if op.get_bind().dialect.name != "sqlite":
        _create_log()


def _create_log() -> None:
    op.create_table(
        "decision_blocks",
        *_required(sa.BigInteger(), "id"),
        *_required(sa.Text(), "model", "kind"),
        *_required(sa.Integer(), "version"),
        sa.Column("alias", sa.Text(), nullable=True),
        sa.Column("side", sa.Text(), nullable=True),
        *_required(sa.Boolean(), "is_packed"),
        *_required(sa.BigInteger(), "first_at", "last_at"),
        *_required(sa.Integer(), "n_rows"),
        *_required(sa.BigInteger(), "n_bytes"),
        sa.Column("data", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_decision_blocks"),
    )
    op.create_index("ix_decision_blocks_model_is_packed_last_at", "decision_blocks", ["model", "is_packed", "last_at"])
    op.create_table(
        "decision_contents",
        sa.Column("block", sa.BigInteger(), nullable=False, autoincrement=False),
        *_required(sa.LargeBinary(), "data"),
        sa.PrimaryKeyConstraint("block", name="pk_decision_contents"),
    )
    op.execute("ALTER TABLE decision_contents ALTER data SET STORAGE EXTERNAL")  # it is compressed already
    op.create_table(
        "decision_index",
        *_required(sa.Text(), "model"),
        *_required(sa.Integer(), "bucket"),
        *_required(sa.BigInteger(), "block"),
        *_required(sa.LargeBinary(), "hashes"),
        sa.PrimaryKeyConstraint("model", "bucket", "block", name="pk_decision_index"),
    )
    op.create_table(
        "decision_outcomes",
        sa.Column("block", sa.BigInteger(), nullable=False, autoincrement=False),
        *_required(sa.BigInteger(), "written_at"),
        *_required(sa.LargeBinary(), "data"),
        sa.PrimaryKeyConstraint("block", name="pk_decision_outcomes"),
    )
    op.create_table(
        "outcome_postings",
        *_required(sa.Text(), "model"),
        *_required(sa.BigInteger(), "at"),
        *_required(sa.Text(), "key"),
        *_required(sa.BigInteger(), "matched", "unmatched"),
        sa.PrimaryKeyConstraint("model", "at", name="pk_outcome_postings"),
    )
    op.create_table(
        "decision_receipts",
        *_required(sa.Text(), "request_id", "model"),
        *_required(sa.BigInteger(), "at"),
        *_required(sa.Text(), "request_digest", "served"),
        sa.PrimaryKeyConstraint("request_id", name="pk_decision_receipts"),
    )
    op.create_index("ix_decision_receipts_model_at", "decision_receipts", ["model", "at"])


def _required(kind: sa.types.TypeEngine, *names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name in names]
