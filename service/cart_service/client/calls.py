"""The client, and the calls that send a table."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from cart_engine.errors import TrainingNote
from cart_service.client import notebook
from cart_service.client.connection import Connection, Progress, once
from cart_service.client.errors import DataWarning, InvalidInput
from cart_service.client.outputs import Destination, write_answers
from cart_service.client.registry import Json, Ref, RegistryCalls
from cart_service.client.sources import Data, frame_like, library_of, opened
from cart_service.client.spelling import path_of
from cart_service.contract.settings import DEFAULT_URL, PRODUCTION, without_nulls
from cart_service.contract.wording import warning_text

if TYPE_CHECKING:
    from cart_service.client.batches import Scoring

_LONG_UPLOAD_BYTES = 2**20


class Client(RegistryCalls):
    """Calls one server. `url` and `api_key` default to CART_URL and CART_API_KEY; more keywords go to httpx."""

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float | None = 600,
        retries: int = 3,
        progress: Progress | None = None,
        **options: Any,
    ) -> None:
        url = url or os.environ.get("CART_URL") or DEFAULT_URL
        api_key = os.environ.get("CART_API_KEY") if api_key is None else api_key
        self._connection = Connection(url, api_key, timeout, retries, progress, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.http.close()

    def train(
        self, model: str, data: Data = None, *, wait: bool = True, idempotency_key: str | None = None, **settings: Any
    ) -> Json:
        """Train a version, and return its job: once it has succeeded, or with `wait=False` once it is queued."""
        return self._start(path_of("models", model, "versions"), data, without_nulls(settings), wait, idempotency_key)

    def retrain(
        self,
        model: str,
        data: Data = None,
        ref: Ref = PRODUCTION,
        *,
        wait: bool = True,
        idempotency_key: str | None = None,
        **settings: Any,
    ) -> Json:
        """Train a child of `ref`, from which comes all that is not given. None resets a setting."""
        if data is not None and any(value is None for value in settings.values()):  # a form has no null
            data, settings = None, settings | {"dataset": self.store_dataset(data)["id"]}
        return self._start(path_of("models", model, "versions", ref, "retrain"), data, settings, wait, idempotency_key)

    def store_dataset(self, data: Data) -> Json:
        return self._post_form("/datasets", data, {}, self.datasets)

    def import_bundle(self, model: str, bundle: Data) -> Json:
        """Make a bundle, as a path, a file or bytes, the model's next version."""
        return self._post_form(path_of("models", model, "import"), bundle, {}, self.datasets, repeatable=False)

    def predict(self, model: str, data: Data, ref: Ref = PRODUCTION, *, stamp: bool = False, **query: Any) -> Any:
        """Answer a frame of any size with a frame, and any other table with the call's JSON.

        If the model records decisions, a retry is recorded only once. So are calls with the same `idempotency_key`.
        """
        if not library_of(data):
            return self._post_rows(model, ref, "predict", data, query)
        import pyarrow as pa

        scoring = self.scoring(model, ref, **query)
        answers = pa.concat_tables(scoring.answers(data, stamp))
        for warning in scoring.summary()["warnings"]:
            warnings.warn(warning_text(warning), DataWarning, stacklevel=2)
        return frame_like(data, answers)

    def predict_file(
        self, model: str, data: Data, output: Destination, ref: Ref = PRODUCTION, *, stamp: bool = False, **query: Any
    ) -> Json:
        """Score a table of any size into a file, and say which version and step did, with any warnings."""
        return _write(self.scoring(model, ref, **query), data, output, stamp)

    def scoring(self, model: str, ref: Ref = PRODUCTION, **query: Any) -> "Scoring":
        """Start a run whose `answers(data)` yields Arrow tables, a piece at a time."""
        return self._scoring("predict", model, ref, query)

    def explain(self, model: str, data: Data, ref: Ref = PRODUCTION, *, class_: Any = None, **query: Any) -> Json:
        return self._post_rows(model, ref, "explain", data, {"class": class_} | query)

    def explain_file(
        self,
        model: str,
        data: Data,
        output: Destination,
        ref: Ref = PRODUCTION,
        *,
        stamp: bool = False,
        class_: Any = None,
        **query: Any,
    ) -> Json:
        """Write each row's answer, contributions and reasons to a file, as `predict_file` writes the answer alone."""
        return _write(self._scoring("explain", model, ref, {"class": class_} | query), data, output, stamp)

    def evaluate(
        self, model: str, data: Data = None, ref: Ref = PRODUCTION, *, dataset: str | None = None, **query: Any
    ) -> Json:
        return notebook.Evaluation(self._post_table(model, ref, "evaluate", data, query | {"dataset": dataset}))

    def drift(self, model: str, data: Data = None, ref: Ref = PRODUCTION, **query: Any) -> Json:
        return notebook.Drift(self._post_table(model, ref, "drift", data, query))

    def post_outcomes(self, model: str, data: Data, **reading: Any) -> Json:
        """Say what came of decisions, in a table with the policy's id column and the target."""
        return self._post_form(path_of("models", model, "outcomes"), data, without_nulls(reading), self.datasets)

    def compare(
        self,
        model: str,
        baseline: Ref | Json = PRODUCTION,
        candidate: Ref | Json = "latest",
        data: Data = None,
        **fields: Any,
    ) -> Json:
        """Each side is a ref, or a dict such as `{"ref": 2, "rule": "cv_1se", "threshold": 0.2}`."""
        for name, side in (("baseline", baseline), ("candidate", candidate)):
            fields[name] = side if isinstance(side, dict) else {"ref": side}
        return self._post_form(path_of("models", model, "compare"), data, fields, self.models)

    def _post_table(self, model: str, ref: Ref, action: str, data: Data, query: Json) -> Json:
        """Send a table, or name one that the server has. That name goes in the body, and all else in the query."""
        fields = without_nulls({name: query.pop(name, None) for name in ("dataset", "decisions")})
        path = path_of("models", model, "versions", ref, action)
        return self._post_form(path, data, fields, self.models, query=query)

    def _scoring(self, action: str, model: str, ref: Ref, query: Json) -> "Scoring":
        from cart_service.client.batches import Scoring  # pyarrow is slow to import

        return Scoring(self._connection, action, model, ref, query)

    def _start(self, path: str, data: Data, settings: Json, wait: bool, idempotency_key: str | None) -> Json:
        if not isinstance(validation := settings.get("validation_dataset"), str | None):
            settings["validation_dataset"] = self.store_dataset(validation)["id"]
        if isinstance(structure := settings.get("structure"), dict):
            settings["structure"] = structure.get("nodes", structure)  # of the answer that `tree` gave
        job = self._post_form(path, data, settings, self.datasets, headers=once(idempotency_key))
        if wait:
            job = self.wait(job["id"])
            for note in self.version(job["model"], job["version"])["notes"]:
                warnings.warn(note, TrainingNote, stacklevel=3)
        return job

    def _post_form(self, path: str, data: Data, fields: Json, listing: Callable[..., Json], **request: Any) -> Json:
        """`listing` is a cheap call that needs the same role. It tries the key before a long upload is spent on it."""
        if data is None:
            return self._connection.json("POST", path, fields=fields, **request)
        with opened(data, self._connection.progress) as file:
            if file.size > _LONG_UPLOAD_BYTES:
                listing(limit=0)
            return self._connection.json("POST", path, fields=fields, file=file, **request)

    def _post_rows(self, model: str, ref: Ref, action: str, data: Data, query: Json) -> Json:
        path, headers = path_of("models", model, "versions", ref, action), once(query.pop("idempotency_key", None))
        with opened(data, self._connection.progress) as file:
            return self._connection.json("POST", path, query=query, file=file, headers=headers)


def _write(scoring: "Scoring", data: Data, output: Destination, stamp: bool) -> Json:
    if _same_file(data, output):
        raise InvalidInput("The answers would replace the rows that they are for. Write them to another file.")
    write_answers(scoring.answers(data, stamp), output)
    return scoring.summary()


def _same_file(data: Data, output: Destination) -> bool:
    if not (isinstance(data, str | os.PathLike) and isinstance(output, str | os.PathLike)):
        return False
    written = Path(output).expanduser()
    return written.is_file() and written.samefile(Path(data).expanduser())
