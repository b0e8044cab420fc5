"""Taking in what came of decisions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cart_engine.analysis.labelled import Labelled
from cart_service.contract.names import LATEST
from cart_service.contract.settings import PRODUCTION
from cart_service.errors import Conflict
from cart_service.prediction.rows import Rows
from cart_service.registry import models, policies
from cart_service.registry.decisions import outcomes
from cart_service.registry.records import Posting
from cart_service.runtime.cache import Loaded
from cart_service.runtime.process import Runtime
from cart_service.tables import arrays, identifiers, read_options

IDS_LISTED = 100


@dataclass(frozen=True)
class Posted(Posting):
    """`unmatched_ids` lists the first 100. The `empty` rows had no id or no target, and changed nothing."""

    unmatched_ids: list[str]
    empty: int


def post(runtime: Runtime, model: str, rows: Rows, actor: str) -> Posted:
    """Read the target as the version in production does, or else the latest."""
    if (id_column := policies.get(runtime.db, model).id) is None:
        raise Conflict(f"Outcomes find their decisions by id, and the policy of {model!r} names no `id` column.")
    ref = PRODUCTION if PRODUCTION in models.get(runtime.db, model).aliases else LATEST
    loaded = runtime.cache.get(model, models.resolve(runtime.db, model, ref).version)
    ids = identifiers.texts_in(rows.table(loaded), id_column, "the id by which an outcome finds its decision")
    known = _checked(loaded, rows)
    filled = ids.is_valid().to_numpy(zero_copy_only=False) & known.column(0).is_valid().to_numpy()
    posting, matched = outcomes.post(runtime.db, model, ids := ids.filter(filled), known.filter(filled), actor)
    unmatched_ids = ids.filter(~matched).unique()[:IDS_LISTED].to_pylist()
    return Posted(**vars(posting), unmatched_ids=unmatched_ids, empty=int((~filled).sum()))


def _checked(loaded: Loaded, rows: Rows) -> pa.Table:
    """Return the target, and the weight and the exposure if they are there. Refuse what no evaluation could score."""
    readings, loss = loaded.version.readings, loaded.model.loss
    columns: dict[str, Any] = loaded.reader.outcomes(rows.table(loaded), read_options(rows.options))
    target = columns[readings["target"]]
    weight = columns.get(readings.get("weight") or "")
    exposure = columns.get(readings.get("exposure") or "", np.ones(len(target)) if loss.settings.exposure else None)
    table = pa.table({name: arrays.to_arrow(column) for name, column in columns.items()})
    if table.column(0).null_count < len(table):
        Labelled.of(loss, np.empty((len(target), 0)), target, weight, exposure)
    return table
