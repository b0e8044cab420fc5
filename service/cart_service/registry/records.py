"""The records that much of the service shares. The API writes these as they are, so their fields are public names."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, Literal, TypeVar

from cart_engine import Label
from cart_service.errors import Problem
from cart_service.registry.values import timestamp

T = TypeVar("T")
Time = Annotated[str, "date-time"]
Role = Literal["predict", "read", "train", "admin"]  # each may do all that those before it may
Side = Literal["champion", "challenger"]
DecisionKind = Literal["prediction", "explanation"]
JobKind = Literal["train", "reproduce"]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
_PROBLEM_FIELDS = ("error_status", "error", "error_code", "error_setting", "error_column", "error_row")


@dataclass(frozen=True)
class Page(Generic[T]):
    total: int
    items: list[T]


@dataclass(frozen=True)
class Dataset:
    """A stored table. Its id is the SHA-256 of its bytes."""

    id: str
    name: str | None
    bytes: int
    created_at: Time
    created_by: str
    erased_at: Time | None


@dataclass(frozen=True)
class Job:
    """A training, or a refit that checks a version. A failed one has its problem in the members `error…`."""

    id: str
    kind: JobKind
    model: str
    status: JobStatus
    progress: float
    version: int | None
    error: str | None
    error_status: int | None
    error_code: str | None
    error_setting: str | None
    error_column: str | None
    error_row: int | None
    result: dict[str, Any] | None
    dataset: str
    parent: int | None
    settings: dict[str, Any]
    attempts: int
    created_at: Time
    created_by: str
    started_at: Time | None
    finished_at: Time | None

    @property
    def finished(self) -> bool:
        return self.finished_at is not None

    @property
    def problem(self) -> Problem | None:
        return None if self.error is None else Problem(*(getattr(self, name) for name in _PROBLEM_FIELDS))


def job_fields(problem: Problem) -> dict[str, Any]:
    """Return the fields of a job that failed with this problem."""
    return dict(zip(_PROBLEM_FIELDS, vars(problem).values(), strict=True))


@dataclass(frozen=True)
class Choice:
    """One step of a pruning sequence, what picked it, and the threshold by which it decides if it has one."""

    step: int
    alpha_min: float
    alpha_max: float | None
    leaves: int
    cv_score: float | None
    cv_se: float | None
    chosen_by: str
    threshold: float | None = None


@dataclass(frozen=True)
class VersionSummary:
    """A version as lists show it. `subtree` is its default. Only one that does not load has no `fingerprint`."""

    model: str
    version: int
    digest: str
    fingerprint: str | None
    algorithm: str
    task: str
    dataset: str | None
    parent: int | None
    n_rows: int
    n_trees: int
    n_steps: int
    subtree: Choice
    note: str | None
    created_at: Time
    created_by: str
    archived_at: Time | None
    purged_at: Time | None


@dataclass(frozen=True)
class Origin:
    """Where an imported version was trained, as its bundle says. `event_hash` is that of the training's audit event."""

    model: str
    version: int
    dataset: str
    created_at: Time
    created_by: str
    event_hash: str


@dataclass(frozen=True)
class Version(VersionSummary):
    """An immutable fit. `settings` has the defaults filled in; `readings` says how each column was read.

    An imported one has an `origin`, and neither a `dataset` nor a `job`.
    """

    job: str | None
    origin: Origin | None
    engine_version: str
    artifact_bytes: int
    settings: dict[str, Any]
    requested_settings: dict[str, Any]
    notes: list[str]
    classes: list[Label] | None
    features: list[dict[str, Any]]
    readings: dict[str, Any]

    @property
    def feature_names(self) -> list[str]:
        return [feature["name"] for feature in self.features]


@dataclass(frozen=True)
class Policy:
    """What is recorded of a model's answers, and whether its aliases need approval. `id` names a column."""

    model: str
    record: bool = False
    id: str | None = None
    keep_columns: list[str] = field(default_factory=list)
    keep_days: int | None = None
    approvals: bool = False
    reason: str | None = None
    changed_at: Time | None = None
    changed_by: str | None = None


@dataclass(frozen=True)
class Posting:
    """One table of outcomes: how many of them found a decision with their id, and how many found none."""

    model: str
    at: Time
    key: str
    matched: int
    unmatched: int


@dataclass(frozen=True)
class Key:
    """An API key, without its secret. With no `models` it is for all of them, and with no `expires_at` for good."""

    name: str
    role: Role
    created_at: Time
    created_by: str
    revoked_at: Time | None
    models: list[str] | None = None
    expires_at: Time | None = None

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timestamp()

    def lasts_until(self, time: Time | None) -> bool:
        return self.expires_at is None or (time is not None and time <= self.expires_at)


@dataclass(frozen=True)
class Event:
    """One entry of the audit log.

    The seals are hashes of its subject's row, as it found it and as it left it. An `edited` event no longer matches
    its hash, so any of its members may be nonsense.
    """

    id: int
    at: Time
    actor: str
    action: str
    model: str | None
    subject: str
    details: dict[str, Any]
    seal_before: str | None
    seal_after: str | None
    hash: str
    edited: bool = False


@dataclass(frozen=True)
class Verification:
    """The result of checking the whole registry against the audit log."""

    intact: bool
    head: str
    events: int
    problems: list[str]
