"""The sizes past which input is refused. Each is set by `CART_<NAME>`."""

from dataclasses import dataclass

MB = 2**20
GB = 2**30


@dataclass(frozen=True)
class Limits:
    max_upload_bytes: int = 2 * GB  # of a compressed file, its unpacked size
    max_json_bytes: int = 256 * MB
    max_json_depth: int = 16
    max_prediction_rows: int = 2_000_000
    max_explained_rows: int = 10_000
    max_answer_cells: int = 200_000_000  # rows times classes
    max_columns: int = 10_000
    max_levels: int = 50_000
    max_classes: int = 1_000
    max_trees: int = 5_000
    max_folds: int = 200
    max_queued_jobs: int = 1_000
    max_training_bytes: int = 8 * GB
    model_cache_bytes: int = 2 * GB
