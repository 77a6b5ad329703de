"""Finding a session's earlier copy, where its file or its run has moved."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from sqlite_utils import Database

from ctxlab.storage.library.preparing import PreparedSession
from ctxlab.storage.library.rows import Row
from ctxlab.storage.library.sessions import current_run


def renumber(db: Database, session: PreparedSession) -> None:
    """Move a session's earlier copy to its new run, as after an older one was deleted from its database."""
    place, origin = session.place, session.figures["origin"]
    if session.replaces is not None or (session.figures["runs"] == 1 and not session.earlier_state):
        return
    found = "SELECT id, run FROM sessions WHERE path = ? AND origin = ? AND stamp != ?"
    copies = list(db.query(found, [place["path"], origin, place["stamp"]]))
    if len(copies) == 1 and copies[0]["run"] != place["run"]:  # undated runs of one task may all begin alike
        if displaced := current_copy(db, session):
            db.table("sessions").update(displaced["id"], {"is_current": 0})
        db.table("sessions").update(copies[0]["id"], {"run": place["run"], "is_current": 1})


def paths_gone(db: Database) -> dict[str, list[str]]:
    """The paths of the sessions whose file is no longer there, by the file's name."""
    gone = defaultdict(list)
    for (path,) in db.execute("SELECT DISTINCT path FROM sessions WHERE is_current"):
        if not os.path.exists(path):  # noqa: PTH110 (it never raises)
            gone[Path(path).name].append(path)
    return gone


def follow_move(db: Database, session: PreparedSession, earlier_paths: Iterable[str]) -> None:
    """Give a session's earlier copy its new path, where the file has moved and now reads differently."""
    place, figures = session.place, session.figures
    for row in filter(None, (current_run(db, Path(path), place["run"]) for path in earlier_paths)):
        begins_alike = (row["origin"], row["started"]) == (figures["origin"], figures["started"])
        if begins_alike and row["digest"] != figures["digest"] and not current_copy(db, session):
            db.table("sessions").update(row["id"], {"path": place["path"]})


def moved_unchanged(db: Database, row: Row) -> Row | None:
    """The same session as it was stored from a file that has moved, or has been put back as it was."""
    alike = list(db.query("SELECT * FROM sessions WHERE digest = ? AND run = ?", [row["digest"], row["run"]]))
    return next((old for old in alike if old["path"] == row["path"] or not Path(old["path"]).exists()), None)


def current_copy(db: Database, session: PreparedSession) -> Row | None:
    """What the library holds under a session's path and run."""
    return current_run(db, session.place["path"], session.place["run"])
