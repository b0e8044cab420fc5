"""Add keys' limits, the dataset that a job validates on, padding, and imported and purged versions.

The new columns of sealed rows are null, so every seal holds.
"""

from contextlib import suppress

import orjson
import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

VALIDATING = sa.text("SELECT id, settings FROM jobs WHERE settings LIKE '%validation_dataset%'")
SET_VALIDATION = sa.text("UPDATE jobs SET validation_dataset = :dataset WHERE id = :id")


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("models", sa.Text(), nullable=True))
    op.add_column("api_keys", sa.Column("expires_at", sa.Text(), nullable=True))
    op.add_column("jobs", sa.Column("validation_dataset", sa.Text(), nullable=True))
    op.add_column("chunks", sa.Column("is_padded", sa.Boolean(), nullable=True))
    connection = op.get_bind()
    _alter_versions(connection.dialect.name == "sqlite")
    for job, settings in connection.execute(VALIDATING).all():
        with suppress(ValueError, LookupError, TypeError):  # a mangled job must not keep the registry from opening
            connection.execute(SET_VALIDATION, {"id": job, "dataset": orjson.loads(settings)["validation_dataset"]})


def _alter_versions(is_sqlite: bool) -> None:
    """SQLite makes a column nullable by rewriting its table, and aliases point at nothing for that moment."""
    if is_sqlite:
        op.execute("PRAGMA defer_foreign_keys = ON")
    with op.batch_alter_table("versions") as versions:
        versions.alter_column("dataset", existing_type=sa.Text(), nullable=True)
        versions.alter_column("job", existing_type=sa.Text(), nullable=True)
        versions.add_column(sa.Column("origin", sa.Text(), nullable=True))
        versions.add_column(sa.Column("step_scores", sa.Text(), nullable=True))
        before_the_wide_columns = "archived_at" if is_sqlite else None
        versions.add_column(sa.Column("purged_at", sa.Text(), nullable=True), insert_after=before_the_wide_columns)
    if is_sqlite:
        op.execute("PRAGMA defer_foreign_keys = OFF")
