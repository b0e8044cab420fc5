"""Add the models and the expiry of a key, and the dataset that a job validates on.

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
    connection = op.get_bind()
    for job, settings in connection.execute(VALIDATING).all():
        with suppress(ValueError, LookupError, TypeError):  # a mangled job must not keep the registry from opening
            connection.execute(SET_VALIDATION, {"id": job, "dataset": orjson.loads(settings)["validation_dataset"]})
