"""Says that this worker is alive, and gives the jobs of dead ones back to DBOS, which cannot tell that one has died."""

import os
from collections.abc import Collection
from time import monotonic

from cart_service.logs import log
from cart_service.registry import blobs, jobs, queue, workers
from cart_service.registry.queue import Claim
from cart_service.runtime.process import Runtime

TIDY_SECONDS = 60
SWEEP_SECONDS = 3600


class Heartbeat:
    def __init__(self, runtime: Runtime, active: Collection[str]) -> None:
        self._db, self._active = runtime.db, active
        self._name, self._timeout = runtime.config.worker_id, runtime.config.worker_timeout_seconds
        self.executor = f"{self._name}/{os.urandom(4).hex()}"
        self.interval = min(1.0, self._timeout / 5)
        self._last_beat = self._trust_from = self._tidy_at = self._sweep_at = 0.0
        self._idle_since: dict[Claim, float] = {}

    def join(self) -> None:
        workers.join(self._db, self.executor, self._name, self._timeout)
        self._last_beat = monotonic()

    def renew(self) -> None:
        workers.renew(self._db, self.executor, self._name, self._timeout)

    def beat(self) -> None:
        db = self._db
        self.renew()
        now = monotonic()
        if now - self._last_beat > self._timeout / 2:  # an outage may have silenced the other workers too
            self._trust_from = now + self._timeout
        self._last_beat = now
        if tidying := now >= self._tidy_at:
            self._tidy_at = now + TIDY_SECONDS
        elif not jobs.any_unfinished(db):
            return
        claims = queue.claims(db)
        alive = workers.alive(db)  # after the claims: a worker joins before it claims
        self._release(self._dropped(claims, now), blame=False)
        if now >= self._trust_from and self.executor == min(alive, default=None):  # one worker tidies up for all
            self._release([claim for claim in claims if claim.executor not in alive], blame=True)
            queue.replace_broken(db)
            if tidying:
                self._tidy(now)

    def leave(self) -> None:
        """Hand back what is unfinished, at no cost to its attempts. This worker must have stopped taking jobs."""
        self._release([claim for claim in queue.claims(self._db) if claim.executor == self.executor], blame=False)
        workers.leave(self._db, self.executor)

    def _tidy(self, now: float) -> None:
        if queue.forget_finished(self._db):
            self._tidy_at = now
        if now >= self._sweep_at:
            self._sweep_at = now + SWEEP_SECONDS
            blobs.sweep(self._db)
        self._db.checkpoint()  # this finishes an erasure that an open read held up

    def _dropped(self, claims: list[Claim], now: float) -> list[Claim]:
        """Return this worker's claims that have long been idle, because DBOS failed to record a start or an end."""
        idle = [claim for claim in claims if claim.executor == self.executor and claim.workflow not in self._active]
        self._idle_since = {claim: self._idle_since.get(claim, now) for claim in idle}
        return [claim for claim, since in self._idle_since.items() if now - since > self._timeout]

    def _release(self, claims: list[Claim], *, blame: bool) -> None:
        for job, executor in {(claim.job, claim.executor) for claim in claims}:
            jobs.put_back(self._db, job, blame=blame)
            log("job_released", job=job, worker=executor, worker_died=blame)
        queue.release(self._db, claims)
