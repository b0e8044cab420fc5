"""The tables. A change here needs a migration."""

from typing import Any

import sqlalchemy as sa

from cart_service.registry.values import Json


def required(name: str, kind: Any, *constraints: Any) -> sa.Column:
    return sa.Column(name, kind, *constraints, nullable=False)


def _creation() -> list[sa.Column]:
    return [required("created_at", sa.Text), required("created_by", sa.Text)]


def _points_at_version() -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.version"])


def _challenger(prefix: str = "") -> list[sa.Column]:
    kinds: dict[str, Any] = {"version": sa.Integer, "step": sa.Integer, "threshold": sa.Double, "share": sa.Double}
    return [sa.Column(f"{prefix}challenger_{name}", kind) for name, kind in kinds.items()]


metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

chunks = sa.Table(
    "chunks",
    metadata,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    required("written_at", sa.Text),
    required("data", sa.LargeBinary),
    sa.Column("is_padded", sa.Boolean),  # see `database.PADDING`
    sa.Column("checksum", sa.Text),  # of the value up to here; the last chunk has `digest` for that
)

datasets = sa.Table(
    "datasets",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text),
    required("bytes", sa.BigInteger),
    *_creation(),
    sa.Column("erased_at", sa.Text),
    sa.Index(None, "created_at"),
)

jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    required("kind", sa.Text),
    required("model", sa.Text),
    required("status", sa.Text),
    required("progress", sa.Double),
    sa.Column("version", sa.Integer),
    sa.Column("error", sa.Text),
    sa.Column("error_status", sa.Integer),
    sa.Column("result", Json),
    required("dataset", sa.Text, sa.ForeignKey("datasets.id")),
    sa.Column("parent", sa.Integer),
    required("settings", Json),
    required("attempts", sa.Integer),
    *_creation(),
    sa.Column("started_at", sa.Text),
    sa.Column("finished_at", sa.Text),
    sa.Column("idempotency_key", sa.Text),
    sa.Column("request_digest", sa.Text),
    sa.Column("seconds", sa.Double),  # from its last start to its end
    sa.Column("error_code", sa.Text),
    sa.Column("error_setting", sa.Text),
    sa.Column("error_column", sa.Text),
    sa.Column("error_row", sa.BigInteger),
    sa.Column("validation_dataset", sa.Text),  # from its settings, for queries
    sa.UniqueConstraint("created_by", "idempotency_key"),
    sa.Index(None, "created_at"),
    sa.Index(None, "status", "created_at"),
    sa.Index(None, "model", "created_at"),
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("executor", sa.Text, primary_key=True),  # one run of one process
    required("name", sa.Text),
    required("alive_until", sa.Double),  # in seconds since 1970, by the database's clock
)

models = sa.Table(
    "models",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    required("last_version", sa.Integer),
    *_creation(),
)

versions = sa.Table(
    "versions",
    metadata,
    sa.Column("model", sa.Text, sa.ForeignKey("models.name"), primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    required("digest", sa.Text),
    required("algorithm", sa.Text),
    required("task", sa.Text),
    sa.Column("dataset", sa.Text, sa.ForeignKey("datasets.id")),  # an imported version has none, and no job
    sa.Column("parent", sa.Integer),
    required("n_rows", sa.BigInteger),
    required("n_trees", sa.Integer),
    required("n_steps", sa.Integer),
    required("subtree", Json),
    sa.Column("note", sa.Text),
    *_creation(),
    sa.Column("archived_at", sa.Text),
    sa.Column("purged_at", sa.Text),
    sa.Column("job", sa.Text, sa.ForeignKey("jobs.id")),
    required("engine_version", sa.Text),
    required("artifact_bytes", sa.BigInteger),
    required("steps_digest", sa.Text),
    # The wide columns come last, so that SQLite lists versions without reading them.
    required("settings", Json),
    required("requested_settings", Json),
    required("notes", Json),
    sa.Column("classes", Json),
    required("features", Json),
    required("readings", Json),
    sa.Column("origin", Json),
    sa.Column("step_scores", Json),  # of a purged version: what its artifact knew of its steps beyond their rows
    sa.UniqueConstraint("job"),
)

# A fingerprint follows from its artifact, so it needs no seal: verification computes it again.
fingerprints = sa.Table(
    "fingerprints",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    required("fingerprint", sa.Text),
)

steps = sa.Table(
    "steps",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("step", sa.Integer, primary_key=True),
    required("alpha_min", sa.Double),
    sa.Column("alpha_max", sa.Double),
    required("cp", sa.Double),
    required("leaves", sa.BigInteger),
    required("depth", sa.Integer),
    required("risk", sa.Double),
    sa.Column("cv_score", sa.Double),
    sa.Column("cv_se", sa.Double),
    # No foreign key: checking one for each of many thousand rows would double the time to store a version.
    sqlite_with_rowid=False,
)

aliases = sa.Table(
    "aliases",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    required("version", sa.Integer),
    required("step", sa.Integer),
    sa.Column("threshold", sa.Double),
    *_challenger(),
    _points_at_version(),
)

# Every move of every alias. Each row says what its audit event says, and verification compares the two.
alias_moves = sa.Table(
    "alias_moves",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    sa.Column("alias", sa.Text, primary_key=True),
    sa.Column("revision", sa.Integer, primary_key=True),
    required("event", sa.BigInteger),
    required("at", sa.Text),
    required("actor", sa.Text),
    required("action", sa.Text),
    sa.Column("version", sa.Integer),
    sa.Column("step", sa.Integer),
    sa.Column("threshold", sa.Double),
    sa.Column("previous_version", sa.Integer),
    sa.Column("previous_step", sa.Integer),
    sa.Column("previous_threshold", sa.Double),
    sa.Column("restores", sa.Integer),  # the revision that a rollback went back to
    sa.Column("subtree", Json),
    required("selector", Json),
    sa.Column("best_cv_score", sa.Double),
    required("reason", sa.Text),
    *_challenger(),
    *_challenger("previous_"),
    sa.Column("guarded", sa.Boolean),  # true if the model's policy asked for approvals at the time
    sa.Column("proposal_id", sa.Integer),
    sa.Column("approved_by", sa.Text),
    sa.UniqueConstraint("event"),
    sa.Index(None, "model", "alias", "at", "revision"),
    sa.Index(None, "model", "version"),
    sa.Index(None, "model", "previous_version"),
)

proposals = sa.Table(
    "proposals",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),  # no foreign key: a policy may come before its model
    sa.Column("id", sa.Integer, primary_key=True),
    required("kind", sa.Text),
    sa.Column("alias", sa.Text),
    required("status", sa.Text),
    required("reason", sa.Text),
    *_creation(),
    sa.Column("closed_at", sa.Text),
    sa.Column("closed_by", sa.Text),
    sa.Column("closing_reason", sa.Text),
    sa.Column("move", Json),
    sa.Column("policy", Json),
    sa.Column("evidence", Json),
    sa.Index(None, "status", "model"),
)

evaluations = sa.Table(
    "evaluations",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    required("model", sa.Text),
    required("version", sa.Integer),
    required("dataset", sa.Text),  # the hash of the table, which need not be stored
    required("n_rows", sa.BigInteger),
    *_creation(),
    required("summary", Json),
    required("details", Json),  # the long tables, which lists leave out
    _points_at_version(),
    sa.Index(None, "model", "version", "created_at"),
    sa.Index(None, "dataset"),
)

# No foreign key: approvals may be turned on before a model's first version.
policies = sa.Table(
    "policies",
    metadata,
    sa.Column("model", sa.Text, primary_key=True),
    required("record", sa.Boolean),
    sa.Column("id", sa.Text),
    required("keep_columns", Json),
    sa.Column("keep_days", sa.Integer),
    required("approvals", sa.Boolean),
    required("reason", sa.Text),
    required("changed_at", sa.Text),
    required("changed_by", sa.Text),
)

api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    required("role", sa.Text),
    required("secret_digest", sa.Text),
    *_creation(),
    sa.Column("revoked_at", sa.Text),
    sa.Column("models", Json),
    sa.Column("expires_at", sa.Text),
    sa.UniqueConstraint("secret_digest"),
)

sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    required("key", sa.Text, sa.ForeignKey("api_keys.name")),
    required("expires_at", sa.Text),
)

audit_events = sa.Table(
    "audit_events",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True, autoincrement=False),
    required("at", sa.Text),
    required("actor", sa.Text),
    required("action", sa.Text),
    sa.Column("model", sa.Text),
    required("subject", sa.Text),
    required("details", Json),
    sa.Column("seal_before", sa.Text),
    sa.Column("seal_after", sa.Text),
    required("hash", sa.Text),
    sa.Index(None, "at"),
    sa.Index(None, "actor", "id"),
    sa.Index(None, "action", "id"),
    sa.Index(None, "model", "id"),
    sa.Index(None, "model", "action", "id"),
    sa.Index(None, "model", "subject", "id"),
)

# One row: the end of the chain. Every change locks it first, which puts all changes in one order.
audit_head = sa.Table(
    "audit_head",
    metadata,
    sa.Column("event", sa.BigInteger, primary_key=True, autoincrement=False),
    required("at", sa.Text),
    required("hash", sa.Text),
)
