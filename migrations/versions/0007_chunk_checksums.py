"""Let the start of a large value be checked without reading the rest. Chunks that are stored already get none."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("chunks", sa.Column("checksum", sa.Text(), nullable=True))
