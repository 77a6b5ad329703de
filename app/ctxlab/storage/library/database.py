"""The library's file, its schema and its migrations. docs/file-formats.md describes each column."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from sqlite_utils import Database, Migrations

from ctxlab.levers.policy import Policy
from ctxlab.session.block_numbers import BlockNumbers
from ctxlab.session.errors import DamagedLibrary, InputError
from ctxlab.storage.annotations import Annotations
from ctxlab.storage.connections import connected
from ctxlab.storage.home import library_file
from ctxlab.storage.library.recordings import read_recording

# Add a migration, and raise VERSION, for any change to the tables or to the stored form. Never edit one.
VERSION = 2
MIGRATIONS = Migrations("ctxlab")
TIMEOUT_SECONDS = 120  # another copy of ctxlab may be storing a very large session

_OWNED = "session_id INTEGER NOT NULL REFERENCES sessions(id) ON DELETE CASCADE"
_VERSION_1 = f"""
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT NOT NULL, project TEXT NOT NULL, agent TEXT NOT NULL,
    model TEXT NOT NULL, started REAL NOT NULL, ended REAL NOT NULL, calls INTEGER NOT NULL,
    peak INTEGER NOT NULL, cost REAL, hit_rate REAL NOT NULL, estimated INTEGER NOT NULL,
    partial INTEGER NOT NULL, fixed_prices INTEGER NOT NULL, curve TEXT NOT NULL,
    path TEXT NOT NULL, run INTEGER NOT NULL, runs INTEGER NOT NULL, is_current INTEGER NOT NULL,
    watched TEXT NOT NULL, stamp TEXT NOT NULL, origin TEXT NOT NULL, digest TEXT NOT NULL,
    assumptions TEXT NOT NULL, lacks_model INTEGER NOT NULL, recorded_window INTEGER,
    policy TEXT NOT NULL DEFAULT '{{}}'
)

CREATE UNIQUE INDEX sessions_by_path ON sessions (path, run) WHERE is_current

CREATE TABLE recordings (
    session_id INTEGER PRIMARY KEY REFERENCES sessions(id) ON DELETE CASCADE, document BLOB NOT NULL
)

CREATE TABLE calls (
    {_OWNED}, thread INTEGER NOT NULL, call INTEGER NOT NULL, fingerprint INTEGER NOT NULL, time REAL,
    model TEXT NOT NULL, prompt INTEGER NOT NULL, cache_read INTEGER NOT NULL, cache_write INTEGER NOT NULL,
    cache_write_1h INTEGER NOT NULL, output INTEGER NOT NULL, cost REAL,
    PRIMARY KEY (session_id, thread, call)
)

CREATE INDEX calls_by_fingerprint ON calls (fingerprint, session_id)

CREATE VIEW distinct_calls AS
SELECT * FROM calls WHERE NOT EXISTS (
    SELECT 1 FROM calls AS other, sessions AS theirs, sessions AS ours
    WHERE other.fingerprint = calls.fingerprint AND other.session_id != calls.session_id
    AND theirs.id = other.session_id AND ours.id = calls.session_id
    AND (theirs.ended, theirs.id) < (ours.ended, ours.id)
)

CREATE TABLE blocks (
    id INTEGER PRIMARY KEY, {_OWNED}, block INTEGER NOT NULL, thread INTEGER, call INTEGER, layer TEXT,
    tool TEXT, tokens INTEGER, label TEXT NOT NULL, text TEXT NOT NULL, UNIQUE (session_id, block)
)

CREATE VIRTUAL TABLE blocks_fts USING FTS5 (text, content="blocks", content_rowid="id")

CREATE TRIGGER blocks_indexed AFTER INSERT ON blocks BEGIN
    INSERT INTO blocks_fts (rowid, text) VALUES (new.id, new.text);
END

CREATE TRIGGER blocks_unindexed AFTER DELETE ON blocks BEGIN
    INSERT INTO blocks_fts (blocks_fts, rowid, text) VALUES ('delete', old.id, old.text);
END

CREATE TABLE notes (
    {_OWNED}, thread INTEGER NOT NULL, call INTEGER NOT NULL, text TEXT NOT NULL,
    PRIMARY KEY (session_id, thread, call)
)

CREATE TABLE pins ({_OWNED}, pin TEXT NOT NULL, shown INTEGER NOT NULL, PRIMARY KEY (session_id, pin))

CREATE TABLE folders (path TEXT PRIMARY KEY)
"""


@MIGRATIONS()
def version_1(db: Database) -> None:
    """The first tables. They are SQL because sqlite-utils cannot declare AUTOINCREMENT or a partial index."""
    for statement in _VERSION_1.split("\n\n"):
        db.execute(statement)


@MIGRATIONS()
def version_2(db: Database) -> None:
    """Add tables and columns, let sqlite-utils keep the search index, and mend edits by hand and projects."""
    db.execute("DROP TRIGGER blocks_indexed")
    db.execute("DROP TRIGGER blocks_unindexed")
    # What the user's own rates need, besides a call's tokens.
    db.table("calls").add_column("fees", float, not_null_default=0.0)
    db.table("calls").add_column("multiple", float, not_null_default=1.0)
    db.table("sessions").add_column("small_gaps", int, not_null_default=0)
    db.execute(f"CREATE TABLE attention ({_OWNED} PRIMARY KEY, measured TEXT NOT NULL)")
    db.table("blocks").enable_fts(["text"], create_triggers=True, replace=True)
    # The index gathers more words before it writes, and merges less often, which saves a quarter of its time.
    for option, value in (("hashsize", 2**24), ("automerge", 0), ("crisismerge", 32)):
        db.execute("INSERT INTO blocks_fts (blocks_fts, rank) VALUES (?, ?)", [option, value])
    # What the overview works out from a session, and keeps for as long as `stamp` holds.
    db.execute(
        f"CREATE TABLE ledgers ({_OWNED} PRIMARY KEY, stamp TEXT NOT NULL, facts TEXT NOT NULL, "
        "calls BLOB NOT NULL)"
    )
    db.execute(f"CREATE TABLE trials ({_OWNED} PRIMARY KEY, stamp TEXT NOT NULL, results TEXT NOT NULL)")
    db.execute("CREATE INDEX sessions_by_digest ON sessions (digest)")
    number_edited_blocks(db)
    _mend_projects(db)


def number_edited_blocks(db: Database) -> None:
    """Version 1 named the blocks of edits by hand by their ids, which do not last in a sub-agent."""
    for row in list(db.table("sessions").rows_where("instr(policy, 'by_hand')")):
        with suppress(InputError, msgspec.DecodeError):  # an import repairs it
            numbers = BlockNumbers(read_recording(db, row["id"]).session)
            policy = Annotations(Policy(msgspec.json.decode(row["policy"]))).renumbered(numbers.number).policy
            db.table("sessions").update(row["id"], {"policy": msgspec.json.encode(policy.to_dict()).decode()})


def _mend_projects(db: Database) -> None:
    if db.table("sessions").count:
        from ctxlab.storage.library.projects import join_worktrees  # late: it loads the readers

        join_worktrees(db)


@contextmanager
def opened(timeout: float = TIMEOUT_SECONDS) -> Iterator[Database]:
    """The library, made if there is none. Any failure of it becomes an InputError."""
    path = library_file()
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)  # SQLite gives its journal the same mode
        with connected(lambda: sqlite3.connect(path, timeout=timeout, isolation_level=None)) as connection:
            db = Database(connection, execute_plugins=False)
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("PRAGMA secure_delete = ON")
            _upgrade(db)
            yield db
    except (sqlite3.Error, OSError) as error:
        reason = getattr(error, "strerror", None) or error
        if _is_damage(error, path):
            raise DamagedLibrary(path, str(reason)) from error
        raise InputError(
            f"Cannot use the library {path}: {reason}. It is as it was before this step."
        ) from error


@contextmanager
def writing(db: Database) -> Iterator[None]:
    """A transaction that takes the write lock first, so that what is read inside still holds at the end."""
    db.execute("BEGIN IMMEDIATE")
    with db.conn:
        yield


def selected(db: Database, sql: str, *values: object) -> list[dict[str, Any]]:
    """The rows of a query that is made for each session. sqlite-utils' own ways double its time."""
    cursor = db.execute(sql, values)
    return [dict(zip([column[0] for column in cursor.description], row, strict=True)) for row in cursor]


def _is_damage(error: Exception, path: Path) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_ERROR:  # a missing table or column has the same code as a mistake in our SQL
        with suppress(sqlite3.Error), Database(memory=True) as fresh, Database(path) as found:
            MIGRATIONS.apply(fresh)
            return _version(found) == VERSION and not _columns(fresh) <= _columns(found)
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _columns(db: Database) -> set[tuple[str, str]]:
    return {(table.name, column.name) for table in db.tables for column in table.columns}


def _upgrade(db: Database) -> None:
    if _version(db) < VERSION:
        db.execute("PRAGMA page_size = 16384")  # both take effect only in a new file
        db.execute("PRAGMA auto_vacuum = FULL")
        with writing(db):
            if _version(db) < VERSION:  # another copy may have got there first
                MIGRATIONS.apply(db)
                db.execute(f"PRAGMA user_version = {VERSION}")


def _version(db: Database) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise InputError(
            f"The library {library_file()} has schema version {version}, and this ctxlab reads up to "
            f"version {VERSION}. Upgrade ctxlab to use it."
        )
    return version
