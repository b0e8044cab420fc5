"""The sizes past which input is refused. Each is set by `CART_<NAME>`."""

from dataclasses import dataclass

from cart_service.errors import TooLarge

MB = 2**20
GB = 2**30


@dataclass(frozen=True)
class Limits:
    max_upload_bytes: int = 2 * GB  # of a compressed file, its unpacked size
    max_json_bytes: int = 256 * MB
    max_json_depth: int = 16
    max_prediction_rows: int = 2_000_000
    max_explained_rows: int = 10_000
    max_explanation_bytes: int = 64 * MB  # of one answer's explanations, as JSON
    max_answer_cells: int = 200_000_000  # rows times classes
    max_shap_visits: int = 10_000_000_000  # rows times the subtree's nodes
    max_columns: int = 10_000
    max_levels: int = 50_000
    max_classes: int = 1_000
    max_trees: int = 5_000
    max_folds: int = 200
    max_queued_jobs: int = 1_000
    max_training_bytes: int = 8 * GB
    model_cache_bytes: int = 2 * GB


def enforce(limits: Limits, limit: str, size: int, what: str) -> None:
    """Raise if `size` is past the named limit. `what` says what was measured, with {} for the size."""
    allowed = getattr(limits, limit)
    if size > allowed:
        measured = f"{size:,}".join(what.rsplit("{}", 1))
        raise TooLarge(f"{measured}; the limit is {allowed:,} (CART_{limit.upper()}).")


def enforce_rows(limits: Limits, n_rows: int) -> None:
    enforce(limits, "max_prediction_rows", n_rows, "The request has {} rows")


def enforce_shape(limits: Limits, n_rows: int, n_columns: int, cell_bytes: int = 8) -> None:
    """Bound a table by its shape, since compression lets a few bytes stand for any number of cells."""
    enforce(limits, "max_columns", n_columns, "The table has {} columns")
    enforce(limits, "max_upload_bytes", n_rows * n_columns * cell_bytes, "Unpacked, the table takes {} bytes")
