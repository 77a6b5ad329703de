"""The library's sessions as a table, and their totals."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from sqlite_utils import Database

from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.billed import BilledCall, original_fingerprints
from ctxlab.session.cost import PER_MILLION, billed_tokens, cost_of
from ctxlab.session.model import Usage
from ctxlab.session.units import counted, dollars, short_count
from ctxlab.storage.home import library_file
from ctxlab.storage.library.database import opened
from ctxlab.storage.library.recordings import DamagedSession, reading_rows
from ctxlab.storage.library.rows import Row
from ctxlab.storage.library.sessions import assumptions_of
from ctxlab.storage.own_rates import read_own_rates

# Each call's cost, at the user's rates where they apply. `_priced` supplies the functions and `:own_models`.
_PRICED = """
WITH priced AS (
    SELECT c.session_id, s.ended, s.fixed_prices,
        iif(s.fixed_prices, original(c.fingerprint), c.fingerprint) AS fingerprint,
        iif(
            c.model IN (SELECT value FROM json_each(:own_models))
                AND NOT (s.fixed_prices AND c.cost IS NOT NULL),
            own_cost(c.model, c.multiple, c.fees,
                c.prompt, c.cache_read, c.cache_write, c.cache_write_1h, c.output),
            c.cost
        ) AS cost
    FROM calls AS c JOIN sessions AS s ON s.id = c.session_id
)
"""
# A call is its session's own unless one that ended earlier holds it too. A log goes before its shared file.
_BY_SESSION = """
SELECT session_id, iif(count(cost) = count(*), total(cost), NULL), total(cost), sum(is_own),
    iif(max(is_own AND cost IS NULL), NULL, total(cost * is_own))
FROM (
    SELECT session_id, cost, session_id = first_value(session_id)
        OVER (PARTITION BY fingerprint ORDER BY ended, fixed_prices, session_id) AS is_own
    FROM priced
) GROUP BY 1
"""
_DOUBTS = """
SELECT max(estimated), max(partial AND NOT small_gaps) FROM sessions
WHERE id IN (SELECT value FROM json_each(:ids))
"""
_SYNTHETIC = "SELECT session_id FROM ledgers WHERE json_valid(facts) AND json_extract(facts, '$.synthetic')"
# Calls of one session are never copies of each other, even with the same fingerprint.
_TOTALS = """
SELECT count(*), coalesce(sum(copies), 0), total(cost), count(*) - count(cost) FROM (
    SELECT count(*) - 1 AS copies, max(cost) AS cost FROM (
        SELECT *, row_number() OVER (PARTITION BY session_id, fingerprint) AS occurrence FROM priced
        WHERE session_id IN (SELECT value FROM json_each(:ids))
    ) GROUP BY fingerprint, occurrence
)
"""


@dataclass(frozen=True)
class ListedSession:
    """One row of the library's table."""

    open_request: OpenRequest
    id: int
    title: str
    project: str
    agent: str
    model: str
    started: float
    calls: int
    peak: int
    cost: float | None
    hit_rate: float
    estimated: bool
    partial: bool  # something was paid for that the log leaves out
    curve: list[int]
    copied_calls: int  # those that an earlier session holds too
    own_cost: float | None  # of the others
    has_source: bool
    small_gaps: bool = False  # what the log leaves out is under 2% of the cost
    priced_cost: float = 0  # of the calls that have a price
    synthetic: bool = False

    @property
    def cost_text(self) -> str:
        if self.cost is None and self.priced_cost:
            return f"≥ {dollars(self.priced_cost)}"
        is_lower_bound = self.partial and not self.small_gaps
        sign = "" if self.cost is None else "≥ " if is_lower_bound else "≈ " if self.estimated else ""
        return sign + dollars(self.cost)

    @property
    def peak_text(self) -> str:
        return self._marked(short_count(self.peak))

    @property
    def hit_rate_text(self) -> str:
        return self._marked(f"{self.hit_rate:.0%}")

    @property
    def full_title(self) -> str:
        title = f"{self.title} (run {self.open_request.run})" if self.open_request.run > 1 else self.title
        return f"Synthetic: {title}" if self.synthetic else title

    def to_dict(self) -> dict[str, Any]:
        named = ("id", "title", "project", "agent", "model", "calls", "peak", "cost", "hit_rate", "estimated")
        return {
            **{name: getattr(self, name) for name in (*named, "partial", "copied_calls", "own_cost")},
            "date": datetime.fromtimestamp(self.started, UTC).isoformat(timespec="seconds"),
            "path": str(self.open_request.path),
            "run": self.open_request.run,
            "has_source": self.has_source,
            "synthetic": self.synthetic,
        }

    def _marked(self, figure: str) -> str:
        return f"≈ {figure}" if self.estimated else figure


class Totals(NamedTuple):
    """The sums over some sessions."""

    sessions: int
    calls: int = 0
    copied_calls: int = 0
    cost: float = 0
    unpriced_calls: int = 0
    estimated: bool = False
    partial: bool = False
    synthetic: int = 0  # sessions, which are in the sums only if there is no other

    @property
    def sentence(self) -> str:
        """The totals in one line."""
        parts = [counted(self.sessions, "session"), counted(self.calls, "call")]
        if self.calls > self.unpriced_calls:
            at_least = "at least " if self.partial or self.unpriced_calls else ""
            parts.append(
                f"{at_least}{'about ' if self.estimated else ''}{dollars(self.cost)} at API list prices"
            )
        if self.unpriced_calls:
            parts.append(f"{counted(self.unpriced_calls, 'call')} unpriced")
        if self.copied_calls:
            parts.append(f"{counted(self.copied_calls, 'copied call')} counted once")
        if self.synthetic:
            left_out = f"{counted(self.synthetic, 'synthetic session')} not counted"
            parts.append("all synthetic" if self.synthetic == self.sessions else left_out)
        return " · ".join(parts)


def list_sessions() -> list[ListedSession]:
    """Every session, the newest first. Listing makes no library."""

    if not library_file().exists():
        return []
    with opened() as db, db.atomic():
        sums = {row[0]: row[1:] for row in _priced(db, _BY_SESSION, {})}
        rows = list(db.table("sessions").rows_where(order_by="started DESC, id"))
        synthetic = _synthetic_ids(db)
    return [
        ListedSession(
            OpenRequest(Path(row["path"]), row["run"], assumptions_of(row), row["id"]),
            **{name: row[name] for name in ("id", "title", "project", "agent", "model", "started", "calls")},
            peak=row["peak"],
            cost=cost,
            priced_cost=priced_cost,
            hit_rate=row["hit_rate"],
            estimated=bool(row["estimated"]),
            partial=bool(row["partial"]),
            small_gaps=bool(row["small_gaps"]),
            curve=_curve(row),
            synthetic=row["id"] in synthetic,
            copied_calls=row["calls"] - own_calls,
            own_cost=own_cost,
            has_source=bool(row["is_current"]) and os.path.exists(row["path"]),  # noqa: PTH110
        )
        for row in rows
        for cost, priced_cost, own_calls, own_cost in [sums.get(row["id"], (None, 0.0, 0, 0.0))]
    ]


def totals(ids: Sequence[int]) -> Totals:
    """The sums over these sessions. A call that several of them hold counts once."""

    if not ids:
        return Totals(0)
    with opened() as db, db.atomic():
        synthetic = _synthetic_ids(db).intersection(ids)
        chosen = {"ids": msgspec.json.encode([each for each in ids if each not in synthetic] or ids).decode()}
        sums = _priced(db, _TOTALS, chosen).fetchone()
        estimated, partial = db.execute(_DOUBTS, chosen).fetchone()
    return Totals(len(ids), *sums)._replace(
        estimated=bool(estimated), partial=bool(partial), synthetic=len(synthetic)
    )


def _synthetic_ids(db: Database) -> set[int]:
    return {row[0] for row in db.execute(_SYNTHETIC)}


def _curve(row: Row) -> list[int]:
    with suppress(DamagedSession), reading_rows(row["id"]):  # one damaged row must not hide the others
        return msgspec.json.decode(row["curve"], type=list[int])
    return []


def _originals(db: Database) -> dict[int, int]:
    """What `original_fingerprints` gives for the library. Only a shared file can be redacted."""
    if not db.table("sessions").count_where("fixed_prices"):
        return {}
    rows = db.execute(
        "SELECT session_id, thread, fingerprint, time, prompt, output, cache_read, cache_write "
        "FROM calls ORDER BY session_id, thread, call"
    )
    return original_fingerprints(
        [
            BilledCall(fingerprint, time, "", Usage(*usage), None, thread=thread)
            for _, thread, fingerprint, time, *usage in calls
        ]
        for _, calls in groupby(rows, lambda row: row[0])
    )


def _priced(db: Database, query: str, values: dict[str, str]) -> sqlite3.Cursor:
    """Run a query on `priced`, in which a redacted copy of a call has the fingerprint of its original."""
    originals = _originals(db)
    per_token = {
        model: [rate / PER_MILLION for rate in own.rates(model)] for model, own in read_own_rates().items()
    }

    def own_cost(model: str, multiple: float, fees: float, *usage: int) -> float:
        return float(cost_of(billed_tokens(*usage), [multiple * rate for rate in per_token[model]], fees))

    db.conn.create_function("own_cost", -1, own_cost)
    db.conn.create_function("original", 1, lambda fingerprint: originals.get(fingerprint, fingerprint))
    own_models = msgspec.json.encode(list(per_token)).decode()
    return db.execute(_PRICED + query, values | {"own_models": own_models})
