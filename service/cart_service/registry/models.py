"""Models, and what a reference to one of their versions means."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NoReturn

import sqlalchemy as sa

from cart_engine import did_you_mean
from cart_service.contract.names import LATEST
from cart_service.contract.settings import PRODUCTION
from cart_service.errors import NoSuchModel, NotFound
from cart_service.registry import targets
from cart_service.registry.database import Database, Reader
from cart_service.registry.queries import PAGE_SIZE, page
from cart_service.registry.records import Page, Time
from cart_service.registry.schema import aliases, models, versions
from cart_service.registry.scopes import EVERYTHING, Scope
from cart_service.registry.targets import Target

VERSION_NUMBER = re.compile(r"[1-9][0-9]{0,8}")
MOST_NAMES_COMPARED = 1000


@dataclass(frozen=True)
class Model:
    """A named line of versions."""

    name: str
    last_version: int
    aliases: dict[str, Target]
    created_at: Time
    created_by: str


@dataclass(frozen=True)
class Resolved:
    """What a version number, an alias or `latest` refers to. Only an alias has a `target`."""

    version: int
    archived: bool
    target: Target | None = None
    purged: bool = False


def get(db: Database, name: str) -> Model:
    require(db, name)
    return _page(db, sa.select(models).where(models.c.name == name), 1, 0).items[0]


def listing(
    db: Database, limit: int = PAGE_SIZE, offset: int = 0, scope: Scope = EVERYTHING, archived: bool = False
) -> Page[Model]:
    """List the models by name. Those that have only archived versions are left out, unless `archived`."""
    in_use = sa.exists().where(versions.c.model == models.c.name, versions.c.archived_at.is_(None))
    query = sa.select(models).where(*scope.on(models.c.name), sa.true() if archived else in_use)
    return _page(db, query.order_by(models.c.name), limit, offset)


def require(db: Reader, name: str) -> None:
    if db.scalar(sa.select(models.c.name).where(models.c.name == name)) is None:
        known = db.scalars(sa.select(models.c.name).limit(MOST_NAMES_COMPARED))
        raise NoSuchModel(name, list(known))


def next_version(connection: sa.Connection, name: str, actor: str, at: str) -> int:
    """Take a number from the model's counter, and create the model on first use."""
    count = models.update().where(models.c.name == name).values(last_version=models.c.last_version + 1)
    if number := connection.scalar(count.returning(models.c.last_version)):
        return number
    connection.execute(models.insert().values(name=name, last_version=1, created_at=at, created_by=actor))
    return 1


def resolve(db: Database, model: str, ref: str) -> Resolved:
    """Find what a version number, an alias or `latest` refers to. `latest` passes over archived versions."""
    if ref != LATEST and not ref.isdigit():
        target = target_of(db, model, ref) or no_such_alias(db, model, ref)
        return Resolved(target.version, False, target)
    query = sa.select(*versions.c["version", "archived_at", "purged_at"]).where(versions.c.model == model)
    if ref == LATEST:
        query = query.where(versions.c.archived_at.is_(None)).order_by(versions.c.version.desc()).limit(1)
    else:
        query = query.where(versions.c.version == (int(ref) if VERSION_NUMBER.fullmatch(ref) else 0))
    if row := db.execute(query).first():
        return Resolved(row.version, row.archived_at is not None, purged=row.purged_at is not None)
    require(db, model)
    raise NotFound(f"Model {model!r} has no version {'that is not archived' if ref == LATEST else ref}.")


def target_of(db: Reader, model: str, alias: str) -> Target | None:
    row = db.execute(sa.select(aliases).filter_by(model=model, name=alias)).mappings().first()
    return targets.from_columns(row) if row else None


def no_such_alias(db: Reader, model: str, alias: str) -> NoReturn:
    require(db, model)
    known = db.scalars(sa.select(aliases.c.name).where(aliases.c.model == model).limit(MOST_NAMES_COMPARED))
    advice = " An admin can promote a version to it; until then, name a version." if alias == PRODUCTION else ""
    raise NotFound(f"Model {model!r} has no alias {alias!r}.{did_you_mean(alias, known)}{advice}")


def _page(db: Reader, query: sa.Select, limit: int, offset: int) -> Page[Model]:
    rows: Page[dict] = page(db, query, dict, limit, offset)
    pointing: dict[str, dict[str, Target]] = defaultdict(dict)
    of_these = sa.select(aliases).where(aliases.c.model.in_([row["name"] for row in rows.items]))
    for alias in db.execute(of_these.order_by(aliases.c.name)).mappings():
        pointing[alias["model"]][alias["name"]] = targets.from_columns(alias)
    return Page(rows.total, [Model(**row, aliases=pointing[row["name"]]) for row in rows.items])
