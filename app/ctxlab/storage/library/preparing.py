"""Working out all of a session's rows beforehand, so that storing it holds the write lock only briefly."""

from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace
from sqlite_utils import Database

from ctxlab.replay.replayer import Replayer
from ctxlab.session.companions import CompanionPattern
from ctxlab.session.text import Trace
from ctxlab.storage.annotations import Annotations
from ctxlab.storage.fingerprints import digest
from ctxlab.storage.library.annotating import readable_annotations
from ctxlab.storage.library.ledgers import ledger_row
from ctxlab.storage.library.recordings import content_digest, packed_recording
from ctxlab.storage.library.rows import Row, block_rows, call_rows, session_figures
from ctxlab.storage.library.sessions import current_run
from ctxlab.storage.library.stored_copy import StoredCopy, stored_copy
from ctxlab.storage.load_result import LoadResult
from ctxlab.storage.rereading import Rereading
from ctxlab.storage.serialization.encode import (
    encode_annotations,
    encode_assumptions,
    encode_document,
    writable,
)


class Provenance(NamedTuple):
    """Where a trace came from, as things stood just before it was read."""

    path: Path
    project: str
    companions: tuple[CompanionPattern, ...]
    fingerprint: str
    date: float


class Earlier(NamedTuple):
    """What the library held of a run at one moment."""

    copy: StoredCopy | None = None
    state: str = ""  # as `state_of` gives it


class PreparedSession(NamedTuple):
    """A session as the library will hold it."""

    place: Row  # the columns of `sessions` that say where its file is, and how it was read
    figures: Row  # the others
    recording: bytes
    calls: list[Row]
    blocks: list[Row]
    ledger: Row
    annotations: Annotations  # those that it inherits, or else those of its file
    inherits: bool
    replaces: int | None  # the session that it carries on, with nothing lost
    earlier_state: str  # it may be stored only while the library is still so


def earlier_reading(db: Database, path: Path, run: int) -> Earlier:
    """What the library holds of a file's run. Call it inside a transaction."""
    row = current_run(db, path, run)
    return Earlier(stored_copy(db, row), state_of(db, row)) if row else Earlier()


def state_of(db: Database, row: Row | None) -> str:
    """A digest that changes when a session is stored anew, or the user adds to it."""
    if row is None:
        return ""
    annotations = msgspec.json.encode(encode_annotations(readable_annotations(db, row["id"])))
    return digest(row["id"], row["digest"], annotations)


def prepare(loaded: LoadResult, source: Provenance, earlier: Earlier) -> PreparedSession:
    """The rows of a session that was just read. It takes over from its earlier copy whatever that adds."""
    replaces, trace, inherited = _carried_on(loaded, earlier.copy)
    document = encode_document(trace, Annotations())
    content = content_digest(document)
    run = Replayer(trace.session).recorded
    calls = list(call_rows(trace, run))
    figures = session_figures(trace, run, source.date)
    figures |= {
        "digest": content,
        "lacks_model": loaded.lacks_model,
        "recorded_window": loaded.recorded_window,
    }
    return PreparedSession(
        _place(loaded, source),
        figures,
        packed_recording(document),
        calls,
        list(block_rows(trace)),
        ledger_row(replace(loaded, trace=trace), run, calls, content),
        inherited or loaded.annotations,
        inherited is not None,
        replaces,
        earlier.state,
    )


def _carried_on(loaded: LoadResult, copy: StoredCopy | None) -> tuple[int | None, Trace, Annotations | None]:
    """The session that a reading may replace, the trace to store, and the annotations that it inherits."""
    if copy is None or not copy.is_continued_by(loaded.trace):
        return None, loaded.trace, None
    rereading = Rereading(copy.trace or loaded.trace, loaded.trace)
    annotations, is_whole = rereading.carried(copy.annotations)
    loses = copy.trace is not None and (rereading.loses_content or not is_whole)
    return None if loses else copy.library_id, rereading.trace, annotations


def _place(loaded: LoadResult, source: Provenance) -> Row:
    companions = [replace(each, pattern=writable(each.pattern)) for each in source.companions]
    return {
        "path": writable(str(source.path)),
        "run": loaded.trace.session.run,
        "is_current": 1,
        "watched": msgspec.json.encode(companions).decode(),
        "stamp": source.fingerprint,
        "assumptions": msgspec.json.encode(encode_assumptions(loaded.assumptions)).decode(),
        "project": writable(loaded.trace.text.project or source.project),
    }
