"""Putting prepared sessions into the library, many in one transaction."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from typing import cast

from sqlite_utils import Database

from ctxlab.storage.annotations import Annotations
from ctxlab.storage.library.annotating import replace_annotations
from ctxlab.storage.library.database import writing
from ctxlab.storage.library.moves import current_copy, moved_unchanged
from ctxlab.storage.library.preparing import PreparedSession, state_of
from ctxlab.storage.library.rows import Row
from ctxlab.storage.library.sessions import by_id, is_sound

_BLOCK_COLUMNS = "session_id, block, thread, call, layer, tool, tokens, label, text"


class StoreOutcome(Enum):
    """What storing a session did to the library."""

    ADDED = "added"
    UPDATED = "updated"
    UNCHANGED = "unchanged"


@contextmanager
def storing(db: Database) -> Iterator[None]:
    """The transaction for `store`.

    The search index writes out its new words at each statement, so all blocks arrive in one, at the end.
    """
    db.execute("PRAGMA temp_store = MEMORY")
    db.execute(f"CREATE TEMP TABLE IF NOT EXISTS new_blocks ({_BLOCK_COLUMNS})")
    with writing(db):
        yield
        db.execute(f"INSERT INTO blocks ({_BLOCK_COLUMNS}) SELECT * FROM new_blocks")
        db.execute("DELETE FROM new_blocks")


def is_outdated(db: Database, session: PreparedSession) -> bool:
    """Whether another window or import has changed the earlier copy, so that it must be prepared again."""
    return session.earlier_state != state_of(db, current_copy(db, session))


def store(db: Database, session: PreparedSession) -> tuple[StoreOutcome, int]:
    """Add or update a session. An update drops nothing: where it would have to, the old copy stays too."""
    sessions, row = db.table("sessions"), session.place | session.figures
    old = None if session.replaces is None else by_id(db, session.replaces)
    if not old and (replaced := current_copy(db, session)):
        sessions.update(replaced["id"], {"is_current": 0})
    old = old or moved_unchanged(db, row)
    if old and old["digest"] == row["digest"] and is_sound(db, old):
        sessions.update(old["id"], session.place)
        return StoreOutcome.UNCHANGED, old["id"]
    if old:
        sessions.update(session_id := old["id"], row)
        for table in ("recordings", "calls", "blocks", "new_blocks", "ledgers"):
            db.table(table).delete_where("session_id = ?", [session_id])
    else:
        session_id = cast(int, db.execute(_insertion("sessions", row), list(row.values())).lastrowid)
    if session.inherits or (not old and session.annotations != Annotations()):
        replace_annotations(db, session_id, session.annotations)
    _insert(db, "recordings", session_id, [{"document": session.recording}])
    _insert(db, "ledgers", session_id, [session.ledger])
    _insert(db, "calls", session_id, session.calls)
    _insert(db, "new_blocks", session_id, session.blocks)
    return StoreOutcome.UPDATED if old else StoreOutcome.ADDED, session_id


def are_known(db: Database, fingerprints: Iterable[int]) -> bool:
    """Whether the library holds a call with each of these fingerprints."""
    return all(db.table("calls").count_where("fingerprint = ?", [each]) for each in fingerprints)


def _insert(db: Database, table: str, session_id: int, rows: Sequence[Row]) -> None:
    """The rows have the same keys in the same order. sqlite-utils' `insert_all` takes five times as long."""
    if rows:
        statement = _insertion(table, ["session_id", *rows[0]])
        db.conn.executemany(statement, [(session_id, *row.values()) for row in rows])


def _insertion(table: str, columns: Iterable[str]) -> str:
    names = list(columns)
    return f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
