"""A stored session's recording: its document, and its blocks' text, which is apart so as to be searched."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256

import msgspec
from msgspec.structs import replace
from sqlite_utils import Database
from sqlite_utils.db import NotFoundError

from ctxlab.session.errors import InputError
from ctxlab.session.text import Trace
from ctxlab.storage.serialization import schema
from ctxlab.storage.serialization.decode import decode_trace


class DamagedSession(InputError):
    """A session whose rows in the library cannot be read, though the library itself can."""


@contextmanager
def reading_rows(session_id: int) -> Iterator[None]:
    """Turns a failure to decode a session's rows into DamagedSession."""
    try:
        yield
    except (NotFoundError, ValueError, KeyError, TypeError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DamagedSession(
            f"Session {session_id} of the library is damaged. Import its log again to repair it."
        ) from error


def content_digest(document: schema.Document) -> str:
    """The same for the same session, wherever its file is. Processors have instructions for SHA-256."""
    return sha256(msgspec.json.encode(document)).hexdigest()[:32]


def packed_recording(document: schema.Document) -> bytes:
    """What the table `recordings` holds of a document."""
    bare = replace(document, text=replace(document.text, texts=(), labels=()))
    return gzip.compress(msgspec.json.encode(bare), 1, mtime=0)


def read_document(db: Database, session_id: int) -> schema.Document:
    """A session's stored document, without texts and labels."""
    with reading_rows(session_id):
        (packed,) = db.execute(
            "SELECT document FROM recordings WHERE session_id = ?", [session_id]
        ).fetchone()
        document = msgspec.json.decode(gzip.decompress(packed), type=schema.Document)
        if db.table("blocks").count_where("session_id = ?", [session_id]) not in _block_counts(document):
            raise ValueError("some of its blocks are missing")
    return document


def read_recording(db: Database, session_id: int, needs_texts: bool = True) -> Trace:
    """A session's stored trace. Without `needs_texts`, it has only its labels."""
    with reading_rows(session_id):
        trace = decode_trace(read_document(db, session_id))
    columns = "label, text" if needs_texts else "label"
    query = f"SELECT {columns} FROM blocks WHERE session_id = ? ORDER BY block"
    rows = db.execute(query, [session_id]).fetchall()
    labels = tuple(row[0] for row in rows)
    texts = tuple(row[1] for row in rows) if needs_texts else ()
    return replace(trace, text=replace(trace.text, texts=texts, labels=labels))


def _block_counts(document: schema.Document) -> tuple[int, ...]:
    """A session from a `.ctxlab` file may have come without its text."""
    count = len(document.session.marks.chars)
    return (count,) if document.session.quotes is None else (count, 0)
