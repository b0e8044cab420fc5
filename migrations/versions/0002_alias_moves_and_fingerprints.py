"""Add the history of the aliases, filled from the audit log, fingerprints, evaluations, thresholds and error codes.

No sealed row changes, so every seal holds. `cart migrate` computes the fingerprints afterwards.
"""

from collections import defaultdict
from contextlib import suppress
from typing import Any

import orjson
import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

MOVES = sa.text(
    "SELECT id, at, actor, action, model, subject, details FROM audit_events WHERE id > :after"
    " AND action IN ('alias.moved', 'alias.rolled_back', 'alias.removed') ORDER BY id LIMIT 5000"
)
CODES_BY_STATUS = (
    "UPDATE jobs SET error_code = CASE error_status WHEN 422 THEN 'bad_input' WHEN 410 THEN 'gone' WHEN 413 THEN"
    " 'too_large' WHEN 507 THEN 'storage_full' ELSE 'internal_error' END WHERE error IS NOT NULL"
)


def upgrade() -> None:
    for name, kind in ("code", sa.Text()), ("setting", sa.Text()), ("column", sa.Text()), ("row", sa.BigInteger()):
        op.add_column("jobs", sa.Column(f"error_{name}", kind, nullable=True))
    op.execute(CODES_BY_STATUS)
    op.add_column("aliases", sa.Column("threshold", sa.Double(), nullable=True))
    op.create_table(
        "fingerprints",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_fingerprints"),
    )
    op.create_table(
        "evaluations",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("dataset", sa.Text(), nullable=False),
        sa.Column("n_rows", sa.BigInteger(), nullable=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("created_at", "created_by", "summary", "details")),
        sa.PrimaryKeyConstraint("id", name="pk_evaluations"),
        sa.ForeignKeyConstraint(
            ["model", "version"], ["versions.model", "versions.version"], name="fk_evaluations_model_version"
        ),
    )
    op.create_index("ix_evaluations_model_version_created_at", "evaluations", ["model", "version", "created_at"])
    op.create_index("ix_evaluations_dataset", "evaluations", ["dataset"])
    alias_moves = op.create_table(
        "alias_moves",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("alias", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("event", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=True),
        sa.Column("step", sa.Integer(), nullable=True),
        sa.Column("threshold", sa.Double(), nullable=True),
        sa.Column("previous_version", sa.Integer(), nullable=True),
        sa.Column("previous_step", sa.Integer(), nullable=True),
        sa.Column("previous_threshold", sa.Double(), nullable=True),
        sa.Column("restores", sa.Integer(), nullable=True),
        sa.Column("subtree", sa.Text(), nullable=True),
        sa.Column("selector", sa.Text(), nullable=False),
        sa.Column("best_cv_score", sa.Double(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("model", "alias", "revision", name="pk_alias_moves"),
        sa.UniqueConstraint("event", name="uq_alias_moves_event"),
    )
    _copy_moves(alias_moves)
    op.create_index("ix_alias_moves_model_alias_at_revision", "alias_moves", ["model", "alias", "at", "revision"])
    op.create_index("ix_alias_moves_model_version", "alias_moves", ["model", "version"])
    op.create_index("ix_alias_moves_model_previous_version", "alias_moves", ["model", "previous_version"])


def _copy_moves(alias_moves: sa.Table) -> None:
    """Until now a rollback undid exactly one move, so a stack tells which revision each one restored."""
    stacks: dict[tuple[str, str], list[int]] = defaultdict(list)
    last: dict[tuple[str, str], int] = {}
    after = 0
    while events := op.get_bind().execute(MOVES, {"after": after}).all():
        rows = []
        for event in events:
            # A mangled event must not keep the registry from opening. Verification reports it.
            with suppress(ValueError, LookupError, TypeError):
                row, alias = _row(event), (event.model, event.subject)
                if event.model is None or row["revision"] <= last.get(alias, 0):
                    continue
                last[alias], stack = row["revision"], stacks[alias]
                if event.action == "alias.rolled_back":
                    del stack[-1:]
                    row["restores"] = stack[-1] if stack else None
                else:
                    stack.append(row["revision"])
                rows.append(row)
        op.bulk_insert(alias_moves, rows)
        after = events[-1].id


def _row(event: sa.Row) -> dict[str, Any]:
    details = orjson.loads(event.details)
    subtree, previous, score = details["subtree"], details["previous"], details["best_cv_score"]
    return {
        "model": event.model,
        "alias": event.subject,
        "revision": int(details["revision"]),
        "event": event.id,
        "at": event.at,
        "actor": event.actor,
        "action": event.action,
        "version": int(details["version"]) if subtree else None,
        "step": int(subtree["step"]) if subtree else None,
        "previous_version": int(previous["version"]) if previous else None,
        "previous_step": int(previous["step"]) if previous else None,
        "restores": None,
        "subtree": orjson.dumps(subtree).decode() if subtree else None,
        "selector": orjson.dumps(details["selector"]).decode(),
        "best_cv_score": None if score is None else float(score),
        "reason": str(details["reason"]),
    }
