"""Add an alias's challenger, and the proposals that wait for a second person.

The new columns are null in every stored row, so every seal holds.
"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

CHALLENGER = {"version": sa.Integer, "step": sa.Integer, "threshold": sa.Double, "share": sa.Double}


def upgrade() -> None:
    for table, prefix in ("aliases", ""), ("alias_moves", ""), ("alias_moves", "previous_"):
        for name, kind in CHALLENGER.items():
            op.add_column(table, sa.Column(f"{prefix}challenger_{name}", kind(), nullable=True))
    for column, type_ in ("guarded", sa.Boolean()), ("proposal_id", sa.Integer()), ("approved_by", sa.Text()):
        op.add_column("alias_moves", sa.Column(column, type_, nullable=True))
    op.create_table(
        "proposals",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("alias", sa.Text(), nullable=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("status", "reason", "created_at", "created_by")),
        *(sa.Column(name, sa.Text(), nullable=True) for name in ("closed_at", "closed_by", "closing_reason")),
        *(sa.Column(name, sa.Text(), nullable=True) for name in ("move", "policy", "evidence")),
        sa.PrimaryKeyConstraint("model", "id", name="pk_proposals"),
    )
    op.create_index("ix_proposals_status_model", "proposals", ["status", "model"])
