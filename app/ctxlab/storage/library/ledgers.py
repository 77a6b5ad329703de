"""What the overview needs of a session, worked out once and kept beside it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import msgspec
import numpy as np
from sqlite_utils import Database

from ctxlab.analysis.call_table import call_table
from ctxlab.analysis.coverage import Coverage
from ctxlab.analysis.inventory import inventory
from ctxlab.analysis.ledger import CALL, Facts, Ledger
from ctxlab.analysis.unrecorded import unrecorded
from ctxlab.providers.prices import OwnRates
from ctxlab.replay.replayer import Replayer
from ctxlab.replay.run import Run
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.billed import undated_fingerprints
from ctxlab.session.model import Session
from ctxlab.storage.fingerprints import digest
from ctxlab.storage.home import library_file
from ctxlab.storage.library.database import opened, writing
from ctxlab.storage.library.recordings import read_document, reading_rows
from ctxlab.storage.library.rows import Row
from ctxlab.storage.load_result import LoadResult
from ctxlab.storage.own_rates import read_own_rates
from ctxlab.storage.pricing import is_redacted, with_own_rates
from ctxlab.storage.redaction import has_dates
from ctxlab.storage.serialization import schema
from ctxlab.storage.serialization.decode import decode_trace

# Raise this when, between two releases, a stored session would give another ledger or other trials.
LEDGER_VERSION = 6

_STORED = """
SELECT id, path, run, title, project, agent, started, ended, digest, sessions.calls AS count,
    ledgers.stamp, facts, ledgers.calls
FROM sessions LEFT JOIN ledgers ON session_id = id ORDER BY ended, id
"""


def ledger_row(
    loaded: LoadResult, run: Run, calls: Iterable[Row], content: str, is_outdated: bool = False
) -> Row:
    """The row of `ledgers` for a session at list prices, given its recorded run, `calls` rows and digest."""
    listed, own = loaded.trace.session, read_own_rates()
    session = with_own_rates(listed, own, loaded.recorded_window)
    run = run if session.models == listed.models else Replayer(session).recorded
    table, coverage = call_table(session, run), Coverage.of(session, run)
    table["fingerprint"] = [call["fingerprint"] for call in calls]
    table["undated_fingerprint"] = undated_fingerprints([thread.calls for thread in session.threads])
    if not has_dates(session):
        table["time"] = np.nan
    facts = Facts(
        tuple(spec.name for spec in session.models),
        coverage.estimated > 0,
        coverage.is_lower_bound(run),
        coverage.without_cache_counts > 0,
        is_redacted(session),
        run.unlogged_cost or 0,
        tuple(inventory(session, run)),
        unrecorded(session, run),
        session.synthetic,
        coverage.known_missing_cost(run),
        session.missing_subagents,
        is_outdated,
    )
    stamp = _stamp(content, facts.models, own)
    return {"stamp": stamp, "facts": msgspec.json.encode(facts).decode(), "calls": table.tobytes()}


def ledger_of(source: OpenRequest, session: Row, row: Row) -> Ledger:
    """From a session's row and what `ledger_row` gave. Raises ValueError if that is damaged."""
    return Ledger(
        source,
        **{name: session[name] for name in ("title", "project", "agent", "started", "ended")},
        facts=msgspec.json.decode(row["facts"], type=Facts),
        calls=np.frombuffer(row["calls"], CALL),
        stamp=row["stamp"],
    )


def ledger_again(session_id: int) -> Row:
    """The row of `ledgers` for a stored session. Raises InputError if that is damaged or gone."""
    with opened() as db, db.atomic():
        row, loaded, stored_version = _stored(db, session_id)
        calls = list(db.table("calls").rows_where("session_id = ?", [session_id], order_by="thread, call"))
    run = Replayer(loaded.trace.session).recorded
    with reading_rows(session_id):
        if not len(calls) == run.calls == row["calls"]:
            raise ValueError("some of its calls are missing")
    is_outdated = stored_version < schema.VERSION and not row["fixed_prices"]  # a shared file has no log
    return ledger_row(loaded, run, calls, row["digest"], is_outdated)


def stored_session(session_id: int) -> Session:
    """The session that a ledger was made from, at the user's rates, whatever has become of its file."""
    with opened() as db, db.atomic():
        _, loaded, _ = _stored(db, session_id)
    return with_own_rates(loaded.trace.session, read_own_rates(), loaded.recorded_window)


def read_ledgers(made: Mapping[int, Row] | None = None) -> tuple[list[Ledger], list[int]]:
    """The ledgers that still hold, by when their sessions ended, and the ids of sessions without one.

    `made` has rows of `ledgers`, by session, to take in place of the stored ones.
    """
    ledgers, missing, own = [], [], read_own_rates()
    if not library_file().exists():
        return [], []
    with opened() as db:
        for row in db.query(_STORED):
            source = OpenRequest(Path(row["path"]), row["run"], library_id=row["id"])
            with suppress(ValueError, TypeError):  # absent or damaged, and then it is made again
                ledger = ledger_of(source, row, (made or {}).get(row["id"], row))
                is_whole = len(ledger.calls) == row["count"]
                if is_whole and ledger.stamp == _stamp(row["digest"], ledger.facts.models, own):
                    ledgers.append(ledger)
                    continue
            missing.append(row["id"])
    return ledgers, missing


def keep(table: str, rows: Mapping[int, Row]) -> None:
    """Put rows into `ledgers` or `trials`, by session. One whose session has been deleted is dropped."""
    with opened() as db, writing(db):
        for session_id, row in rows.items():
            if db.table("sessions").count_where("id = ?", [session_id]):
                db.table(table).insert({"session_id": session_id} | row, replace=True)


def read_trials() -> dict[int, Row]:
    """The rows of `trials`, by session."""
    with opened() as db:
        return {row["session_id"]: row for row in db.table("trials").rows}


def _stored(db: Database, session_id: int) -> tuple[Row, LoadResult, int]:
    """A session's row, its trace, and the version of the form in which it was stored."""
    with reading_rows(session_id):
        row, document = db.table("sessions").get(session_id), read_document(db, session_id)
        trace = decode_trace(document)
    return row, LoadResult(trace, recorded_window=row["recorded_window"]), document.ctxlab


def _stamp(content: str, models: Sequence[str], own: Mapping[str, OwnRates]) -> str:
    return digest(LEDGER_VERSION, _release(), content, [own.get(model) for model in models])


@cache
def _release() -> str:
    return version("ctxlab")
