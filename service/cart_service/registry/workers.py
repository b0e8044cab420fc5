"""Which workers are alive. Each renews a lease, by the database's clock, since the machines' own may differ."""

import time

import sqlalchemy as sa

from cart_service.registry.database import Database
from cart_service.registry.schema import workers


def join(db: Database, executor: str, name: str, seconds: float) -> None:
    """Enter a new process, in place of any earlier one of that name."""
    with db.write() as connection:
        connection.execute(workers.delete().where((workers.c.name == name) | (workers.c.alive_until < _now(db))))
    renew(db, executor, name, seconds)


def renew(db: Database, executor: str, name: str, seconds: float) -> None:
    lease = {"alive_until": _now(db) + seconds}
    with db.write() as connection:
        if not connection.execute(workers.update().where(workers.c.executor == executor).values(lease)).rowcount:
            connection.execute(workers.insert().values(executor=executor, name=name, **lease))


def leave(db: Database, executor: str) -> None:
    with db.write() as connection:
        connection.execute(workers.delete().where(workers.c.executor == executor))


def alive(db: Database) -> set[str]:
    return set(db.scalars(sa.select(workers.c.executor).where(workers.c.alive_until >= _now(db))))


def _now(db: Database) -> sa.ColumnElement[float]:
    if db.is_sqlite:  # all processes share this machine's clock
        return sa.literal(time.time())
    return sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)
