"""What the registry returns. The API writes these as they are, so their fields are public names."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Generic, Literal, TypeVar

from cart_engine import Label
from cart_service.errors import Problem
from cart_service.registry.schema import timestamp

T = TypeVar("T")
Time = Annotated[str, "date-time"]
Role = Literal["predict", "read", "train", "admin"]  # each may do all that those before it may
Side = Literal["champion", "challenger"]
DecisionKind = Literal["prediction", "explanation"]
ProposalKind = Literal["promotion", "rollback", "policy"]
ProposalStatus = Literal["pending", "approved", "rejected", "lapsed"]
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


@dataclass(frozen=True)
class Challenger:
    """A second subtree on an alias, which answers this share of its requests."""

    version: int
    step: int
    threshold: float | None
    share: float


@dataclass(frozen=True)
class Target:
    """What an alias points at: a step of a version, any threshold that it pins, and any challenger."""

    version: int
    step: int
    threshold: float | None = None
    challenger: Challenger | None = None

    @property
    def sides(self) -> "list[Target | Challenger]":
        return [side for side in (self, self.challenger) if side]

    @property
    def versions(self) -> list[int]:
        return [side.version for side in self.sides]

    @property
    def champion(self) -> "Target":
        return replace(self, challenger=None)

    def new_versions(self, previous: "Target | None") -> list[int]:
        """List the versions that this puts forward: all but a champion that stays as it is."""
        return self.versions[1:] if previous and previous.champion == self.champion else self.versions


@dataclass(frozen=True)
class Move:
    """One move of an alias.

    `best_cv_score` is that of the version's CV optimum. A removal has no `version`. A rollback `restores` a revision.
    The `actor` and the `reason` of an approved move are those of its proposal.
    """

    model: str
    alias: str
    revision: int
    action: str
    version: int | None
    subtree: Choice | None
    selector: dict[str, Any]
    best_cv_score: float | None
    challenger: Challenger | None
    previous: Target | None
    restores: int | None
    reason: str
    actor: str
    proposal_id: int | None
    approved_by: str | None
    at: Time

    @property
    def target(self) -> Target | None:
        to = self.subtree
        return Target(self.version, to.step, to.threshold, self.challenger) if self.version and to else None


@dataclass(frozen=True)
class ProposedMove:
    """A move that waits for approval. It holds only while the alias is at `revision`, and points at `previous`."""

    revision: int
    previous: Target | None
    version: int
    subtree: Choice
    selector: dict[str, Any]
    best_cv_score: float | None
    challenger: Challenger | None
    restores: int | None
    allow_incompatible: bool

    @property
    def target(self) -> Target:
        return Target(self.version, self.subtree.step, self.subtree.threshold, self.challenger)


@dataclass(frozen=True)
class Proposal:
    """A `move` of an alias, or a `policy` that turns approvals off, and what a second person made of it.

    `comparison` sets the proposed subtree against the one that served, and `challenger_comparison` its challenger
    against it. `evaluations` are those that had been saved of the proposed versions.
    """

    model: str
    id: int
    kind: ProposalKind
    alias: str | None
    status: ProposalStatus
    reason: str
    created_at: Time
    created_by: str
    closed_at: Time | None
    closed_by: str | None
    closing_reason: str | None
    move: ProposedMove | None
    policy: dict[str, Any] | None
    comparison: dict[str, Any] | None
    challenger_comparison: dict[str, Any] | None
    evaluations: list[dict[str, Any]]


@dataclass(frozen=True)
class Model:
    """A named line of versions."""

    name: str
    last_version: int
    aliases: dict[str, Target]
    created_at: Time
    created_by: str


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
class Resolved:
    """What a version number, an alias or `latest` refers to. Only an alias has a `target`."""

    version: int
    archived: bool
    target: Target | None = None
    purged: bool = False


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
