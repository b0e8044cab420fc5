"""Recording decisions durably, with one commit for all the requests that wait together."""

import copy
import threading
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from cart_service.registry.database import Database
from cart_service.registry.decisions import blocks
from cart_service.registry.decisions.blocks import Block
from cart_service.registry.decisions.schema import receipts

_RECEIPT = sa.select(receipts).where(receipts.c.request_id == sa.bindparam("request_id"))
_INSERT_UNLESS_THERE = {
    name: insert(receipts).on_conflict_do_nothing().returning(receipts.c.request_id)
    for name, insert in (("sqlite", sqlite.insert), ("postgresql", postgresql.insert))
}


@dataclass(frozen=True)
class Receipt:
    """What is kept of a request that may be sent again: enough to know it, and to answer it as before."""

    request_id: str
    model: str
    at: int
    request_digest: str
    served: dict[str, Any]


@dataclass(slots=True)
class _Request:
    blocks: list[Block]
    receipt: Receipt | None
    is_done: bool = False
    earlier: Receipt | None = None
    error: BaseException | None = None


class Appender:
    """Whichever thread finds no commit under way makes the next one, for itself and for those that came meanwhile."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._changed = threading.Condition(threading.Lock())
        self._waiting: list[_Request] = []
        self._is_committing = False

    def append(self, new: list[Block], receipt: Receipt | None = None) -> Receipt | None:
        """Return once the blocks are on disk. If the request has a receipt already, return that and store nothing."""
        request, group = _Request(new, receipt), []
        with self._changed:
            self._waiting.append(request)
            while self._is_committing and not request.is_done:
                self._changed.wait()
            if not request.is_done:
                group, self._waiting, self._is_committing = self._waiting, [], True
        if group:
            self._commit(group)
        elif request.error:
            raise copy.copy(request.error) from request.error
        self._db.decision_log.sync()
        return request.earlier

    def _commit(self, group: list[_Request]) -> None:
        error = None
        try:
            with self._db.decision_log.write() as connection:
                # In one order, so that two processes never wait for each other's receipts.
                for each in sorted(group, key=lambda each: each.receipt.request_id if each.receipt else ""):
                    each.earlier = each.receipt and _hand_in(connection, each.receipt)
                blocks.insert(connection, [block for each in group if not each.earlier for block in each.blocks])
        except BaseException as raised:
            error = raised
            raise
        finally:
            with self._changed:
                for each in group:
                    each.is_done, each.error = True, error
                self._is_committing = False
                self._changed.notify_all()


def receipt_of(db: Database, request_id: str) -> Receipt | None:
    with db.decision_log.read() as connection:
        if receipt := _receipt_of(connection, request_id):
            db.decision_log.sync()  # its own request may still be waiting for the disk
    return receipt


def _receipt_of(connection: sa.Connection, request_id: str) -> Receipt | None:
    row = connection.execute(_RECEIPT, {"request_id": request_id}).first()
    return Receipt(*row) if row else None


def _hand_in(connection: sa.Connection, receipt: Receipt) -> Receipt | None:
    is_new = connection.scalar(_INSERT_UNLESS_THERE[connection.dialect.name], vars(receipt))
    return None if is_new else _receipt_of(connection, receipt.request_id)
