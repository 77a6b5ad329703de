"""Finding a session in the library, getting it back, and deleting it."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from sqlite_utils import Database

from ctxlab.session.assumptions import Assumptions
from ctxlab.session.companions import CompanionPattern
from ctxlab.session.errors import InputError
from ctxlab.storage.library.annotating import read_annotations
from ctxlab.storage.library.database import opened, selected, writing
from ctxlab.storage.library.recordings import (
    DamagedSession,
    read_document,
    read_recording,
    reading_rows,
)
from ctxlab.storage.library.rows import Row
from ctxlab.storage.load_result import LoadResult
from ctxlab.storage.serialization import schema
from ctxlab.storage.serialization.decode import decode_assumptions
from ctxlab.storage.serialization.encode import writable


def by_id(db: Database, session_id: int) -> Row | None:
    """A session's row, unless it has been deleted."""
    return next(db.table("sessions").rows_where("id = ?", [session_id]), None)


def current_run(db: Database, path: Path | str, run: int) -> Row | None:
    """The row of what a file's run held when it was last imported. `path` is resolved."""
    found = "SELECT * FROM sessions WHERE path = ? AND run = ? AND is_current"
    return next(iter(selected(db, found, writable(str(path)), run)), None)


def companions_of(row: Row) -> tuple[CompanionPattern, ...]:
    """The patterns of a session's other files. A damaged column has none, and so counts as changed."""
    with suppress(DamagedSession), reading_rows(row["id"]):
        return msgspec.json.decode(row["watched"], type=tuple[CompanionPattern, ...])
    return ()


def assumptions_of(row: Row) -> Assumptions:
    """The assumptions that a session was measured under. The defaults, if the column is damaged."""
    with suppress(DamagedSession), reading_rows(row["id"]):
        return decode_assumptions(msgspec.json.decode(row["assumptions"], type=schema.Assumptions))
    return Assumptions()


def fetch(db: Database, row: Row, needs_texts: bool) -> LoadResult:
    """The stored session of a row."""
    trace = read_recording(db, row["id"], needs_texts)
    with reading_rows(row["id"]):
        annotations, assumptions = read_annotations(db, row["id"]), assumptions_of(row)
    return LoadResult(
        trace, assumptions, bool(row["lacks_model"]), row["recorded_window"], annotations, row["id"], True
    )


def is_sound(db: Database, row: Row) -> bool:
    """Whether all of a session's rows are there and can be read."""
    try:
        read_document(db, row["id"])
        with reading_rows(row["id"]):
            read_annotations(db, row["id"])
            msgspec.json.decode(row["curve"], type=list[int])
            msgspec.json.decode(row["watched"], type=tuple[CompanionPattern, ...])
            msgspec.json.decode(row["assumptions"], type=schema.Assumptions)
    except DamagedSession:
        return False
    return bool(db.table("calls").count_where("session_id = ?", [row["id"]]) == row["calls"])


def delete_sessions(ids: Iterable[int]) -> None:
    """Delete sessions. Their text leaves the library and its search index; their source files stay."""
    with opened() as db, writing(db):
        for session_id in dict.fromkeys(ids):
            if by_id(db, session_id) is None:
                raise InputError(f"The library has no session {session_id}, so nothing was deleted.")
            db.table("sessions").delete(session_id)
        # Until its parts are merged, the index keeps the words of deleted rows.
        db.table("blocks").optimize()
