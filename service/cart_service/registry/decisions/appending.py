"""Recording decisions durably, with one commit for all the requests that wait together."""

import copy
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from cart_service.registry.database import Database, Reader
from cart_service.registry.decisions import blocks, schema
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
    earlier: Receipt | None = None


@dataclass(slots=True)
class _Group:
    requests: list[_Request] = field(default_factory=list)
    is_done: threading.Event = field(default_factory=threading.Event)
    error: BaseException | None = None


class Appender:
    """The first request of a group commits for all that join it before the commit can begin.

    It first calls `gather`, which should return once the requests that are about to come have joined.
    """

    def __init__(self, db: Database, gather: Callable[[], None] = lambda: None) -> None:
        self._db, self._gather = db, gather
        self._group = _Group()
        self._joining, self._committing = threading.Lock(), threading.Lock()

    def append(self, new: list[Block], receipt: Receipt | None = None) -> Receipt | None:
        """Return once the blocks are on disk. If the request has a receipt already, return that and store nothing."""
        request = _Request(new, receipt)
        with self._joining:
            (group := self._group).requests.append(request)
        if request is group.requests[0]:
            self._lead(group)
        elif group.is_done.wait() and group.error:
            raise copy.copy(group.error) from group.error
        return request.earlier

    def _lead(self, group: _Group) -> None:
        self._gather()
        try:
            with self._committing:
                with self._joining:
                    self._group = _Group()
                _commit(self._db.decision_log, group.requests)
            self._db.decision_log.sync()
        except BaseException as error:
            group.error = error
            raise
        finally:
            group.is_done.set()


def receipt_of(db: Database, request_id: str) -> Receipt | None:
    if receipt := _receipt_of(db.decision_log, request_id):
        db.decision_log.sync()  # its own request may still be waiting for the disk
    return receipt


def _receipt_of(db: Reader, request_id: str) -> Receipt | None:
    row = db.execute(_RECEIPT, {"request_id": request_id}).first()
    return Receipt(*row) if row else None


def _commit(log: Database, requests: list[_Request]) -> None:
    new = [block for each in requests for block in each.blocks]
    if not any(each.receipt for each in requests) and not any(block.contents for block in new):
        log.insert(schema.blocks, [block.row for block in new])  # a loose block is just its row
        return
    with log.write() as connection:
        # In one order, so that two processes never wait for each other's receipts.
        for each in sorted(requests, key=lambda each: each.receipt.request_id if each.receipt else ""):
            each.earlier = each.receipt and _store_receipt(connection, each.receipt)
        blocks.insert(connection, [block for each in requests if not each.earlier for block in each.blocks])


def _store_receipt(connection: sa.Connection, receipt: Receipt) -> Receipt | None:
    """Return the earlier receipt of this request, if there is one."""
    is_new = connection.scalar(_INSERT_UNLESS_THERE[connection.dialect.name], vars(receipt))
    return None if is_new else _receipt_of(connection, receipt.request_id)
