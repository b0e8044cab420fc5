"""The calls that send no table: about versions, aliases, decisions, proposals, jobs, datasets and keys."""

import time
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from cart_service.client import notebook
from cart_service.client.connection import Connection
from cart_service.client.errors import JobCancelled, error_for
from cart_service.client.outputs import Destination, whole_or_nothing, write_answers
from cart_service.client.spelling import path_of
from cart_service.contract.files import ARROW
from cart_service.contract.settings import PRODUCTION, without_nulls

Json = dict[str, Any]
Ref = str | int

_POLL_SECONDS = 0.5
_FOLLOW_SECONDS = 25  # within the patience of the usual proxies
_ALL_STEPS = 1_000_000


class RegistryCalls:
    """Each method returns its call's JSON. Further keywords are the call's query parameters, or its fields."""

    _connection: Connection

    def models(self, **query: Any) -> Json:
        return self._get("models", **query)

    def model(self, model: str) -> Json:
        return self._get("models", model)

    def versions(self, model: str, **paging: int) -> Json:
        return self._get("models", model, "versions", **paging)

    def version(self, model: str, ref: Ref = PRODUCTION) -> Json:
        return self._get("models", model, "versions", ref)

    def steps(self, model: str, ref: Ref = PRODUCTION, *, limit: int = _ALL_STEPS, **query: Any) -> Json:
        return notebook.Sequence(self._get("models", model, "versions", ref, "steps", limit=limit, **query))

    def tree(self, model: str, ref: Ref = PRODUCTION, **query: Any) -> Json:
        return notebook.Tree(self._get("models", model, "versions", ref, "tree", **query))

    def importances(self, model: str, ref: Ref = PRODUCTION, **query: Any) -> Json:
        return self._get("models", model, "versions", ref, "importances", **query)

    def export(
        self,
        model: str,
        format: str,
        ref: Ref = PRODUCTION,
        *,
        output: Destination | None = None,
        sql_output: str | None = None,
        **query: Any,
    ) -> bytes:
        """`output` is a file to write. `sql_output` is the API's `output`: what the SQL gives."""
        path = path_of("models", model, "versions", ref, "export")
        return self._download(path, output, format=format, output=sql_output, **query)

    def evaluations(self, model: str, ref: Ref = PRODUCTION, **paging: int) -> Json:
        return self._get("models", model, "versions", ref, "evaluations", **paging)

    def evaluation(self, model: str, id: str, ref: Ref = PRODUCTION) -> Json:
        return notebook.Evaluation(self._get("models", model, "versions", ref, "evaluations", id))

    def archive(self, model: str, ref: Ref, *, reason: str | None = None) -> Json:
        return self._change("POST", "models", model, "versions", ref, "archive", reason=reason)

    def purge(self, model: str, ref: Ref, *, reason: str | None = None) -> Json:
        return self._change("POST", "models", model, "versions", ref, "purge", reason=reason)

    def aliases(self, model: str, **paging: int) -> Json:
        return self._get("models", model, "aliases", **paging)

    def alias(self, model: str, alias: str = PRODUCTION, *, at: datetime | str | None = None) -> Json:
        return self._get("models", model, "aliases", alias, at=at)

    def history(self, model: str, alias: str = PRODUCTION, **paging: int) -> Json:
        return self._get("models", model, "aliases", alias, "history", **paging)

    def promote(self, model: str, ref: Ref, *, reason: str, alias: str = PRODUCTION, **fields: Any) -> Json:
        return self._change("PUT", "models", model, "aliases", alias, version=ref, reason=reason, **fields)

    def challenge(
        self,
        model: str,
        ref: Ref | None,
        *,
        reason: str,
        alias: str = PRODUCTION,
        expected_revision: int | None = None,
        allow_incompatible: bool | None = None,
        **challenger: Any,
    ) -> Json:
        """Give `ref` a `share` of the alias's requests, with any selector and threshold. None ends the challenge."""
        terms = {"reason": reason, "expected_revision": expected_revision, "allow_incompatible": allow_incompatible}
        side = None if ref is None else without_nulls(challenger) | {"version": ref}
        fields = without_nulls(terms) | {"challenger": side}
        return self._connection.json("PUT", path_of("models", model, "aliases", alias), fields=fields, repeatable=False)

    def rollback(self, model: str, *, reason: str, alias: str = PRODUCTION, **fields: Any) -> Json:
        return self._change("POST", "models", model, "aliases", alias, "rollback", reason=reason, **fields)

    def rollback_target(self, model: str, alias: str = PRODUCTION) -> Json:
        return self._get("models", model, "aliases", alias, "rollback")

    def remove_alias(self, model: str, alias: str, *, reason: str, **query: Any) -> Json:
        path = path_of("models", model, "aliases", alias)
        return self._connection.json("DELETE", path, query={"reason": reason, **query}, repeatable=False)

    def policy(self, model: str) -> Json:
        return self._get("models", model, "policy")

    def set_policy(self, model: str, *, reason: str, **terms: Any) -> Json:
        """Change the terms that are given. None clears `id` or `keep_days`."""
        fields = terms | {"reason": reason}
        return self._connection.json("PUT", path_of("models", model, "policy"), fields=fields, repeatable=False)

    def decisions(self, model: str, **query: Any) -> Json:
        return self._get("models", model, "decisions", **query)

    def decisions_file(self, model: str, output: Destination, **query: Any) -> Json:
        """Write all the decisions that match to a file, in the formats of `predict_file`, and say how many."""
        import pyarrow as pa

        path = path_of("models", model, "decisions")
        response = self._connection.send("GET", path, query=query, headers={"Accept": ARROW})
        table = pa.ipc.open_stream(response.content).read_all()
        write_answers(iter([table]), output)
        return {"model": model, "total": int(response.headers["Cart-Total"]), "rows": len(table)}

    def erase_decisions(
        self, model: str, *, reason: str, id: str | int | None = None, until: datetime | str | None = None
    ) -> Json:
        return self._change("POST", "models", model, "decisions", "erase", id=id, until=until, reason=reason)

    def outcomes(self, model: str, **paging: Any) -> Json:
        return self._get("models", model, "outcomes", **paging)

    def monitor(self, model: str, **query: Any) -> Json:
        return self._get("models", model, "monitor", **query)

    def proposals(self, model: str, **query: Any) -> Json:
        return self._get("models", model, "proposals", **query)

    def proposal(self, model: str, id: int) -> Json:
        return self._get("models", model, "proposals", id)

    def approve(self, model: str, id: int, *, reason: str) -> Json:
        return self._change("POST", "models", model, "proposals", id, "approve", reason=reason)

    def reject(self, model: str, id: int, *, reason: str) -> Json:
        return self._change("POST", "models", model, "proposals", id, "reject", reason=reason)

    def jobs(self, **query: Any) -> Json:
        return self._get("jobs", **query)

    def job(self, id: str) -> Json:
        return self._get("jobs", id)

    def cancel(self, id: str) -> Json:
        return self._connection.json("POST", path_of("jobs", id, "cancel"))

    def wait(self, id: str, *, timeout: float | None = None) -> Json:
        """Return the job once it has succeeded, or raise its error. After a TimeoutError the job goes on."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            asked = time.monotonic()
            seconds = min(max(deadline - asked, 0), _POLL_SECONDS)
            job = self._get("jobs", id, wait=seconds)
            if job["finished_at"]:
                return _succeeded(job)
            if self._connection.progress:
                self._connection.progress(job["status"], job["progress"])
            if not seconds:
                raise TimeoutError(f"Job {id} is still {job['status']}.")
            time.sleep(max(asked + seconds - time.monotonic(), 0))  # a busy server answers without waiting

    def reproduce(self, model: str, ref: Ref = PRODUCTION) -> Json:
        path = path_of("models", model, "versions", ref, "reproduce")
        answer = self._connection.json("POST", path, query={"wait": 0}, repeatable=False)
        return answer if "same" in answer else self.wait(answer["id"])["result"]

    def datasets(self, **paging: int) -> Json:
        return self._get("datasets", **paging)

    def dataset(self, id: str) -> Json:
        return self._get("datasets", id)

    def download_dataset(self, id: str, *, output: Destination | None = None) -> bytes:
        return self._download(path_of("datasets", id, "data"), output)

    def erase_dataset(self, id: str, *, reason: str | None = None) -> Json:
        return self._change("POST", "datasets", id, "erase", reason=reason)

    def audit(self, **query: Any) -> Json:
        return self._get("audit", **query)

    def follow(self, after: int = 0, **filters: Any) -> Iterator[Json]:
        """Yield each audit event after this id, in order, and wait for more without end."""
        while True:
            asked = time.monotonic()
            events = self.audit(after=after, wait=_FOLLOW_SECONDS, **filters)["events"]
            yield from events
            if events:
                after = events[-1]["id"]
            else:  # a busy server answers without waiting
                time.sleep(max(asked + 2 * _POLL_SECONDS - time.monotonic(), 0))

    def verify(self, *, head: str | None = None) -> Json:
        return self._get("audit", "verify", head=head)

    def keys(self, **paging: int) -> Json:
        return self._get("keys", **paging)

    def create_key(
        self, name: str, role: str, *, models: list[str] | None = None, expires_at: datetime | str | None = None
    ) -> Json:
        return self._change("POST", "keys", name=name, role=role, models=models, expires_at=expires_at)

    def revoke_key(self, name: str) -> Json:
        return self._connection.json("DELETE", path_of("keys", name))

    def _get(self, *names: Ref, **query: Any) -> Json:
        return self._connection.json("GET", path_of(*names), query=query)

    def _download(self, path: str, destination: Destination | None, /, **query: Any) -> bytes:
        content = self._connection.send("GET", path, query=query).content
        if destination is not None:
            with whole_or_nothing(destination) as file:
                file.write(content)
        return content

    def _change(self, method: str, *names: Ref, **fields: Any) -> Json:
        return self._connection.json(method, path_of(*names), fields=without_nulls(fields), repeatable=False)


def _succeeded(job: Json) -> Json:
    about = {"job": job["id"], "dataset": job["dataset"]}
    if job["status"] == "cancelled":
        raise JobCancelled(f"Job {job['id']} was cancelled.", about)
    if job["status"] == "failed":
        members = {name: job.get(f"error_{name}") for name in ("status", "code", "setting", "column", "row")}
        raise error_for({"detail": job["error"], **members, **about})
    return job
