"""The library's sessions as a table, and their totals."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from sqlite_utils import Database

from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.units import counted, dollars, short_count
from ctxlab.storage.home import library_file
from ctxlab.storage.library.call_sums import CallSum, call_sums
from ctxlab.storage.library.database import opened
from ctxlab.storage.library.recordings import DamagedSession, reading_rows
from ctxlab.storage.library.rows import Row
from ctxlab.storage.library.sessions import assumptions_of

_DOUBTS = """
SELECT max(estimated), max(partial AND NOT small_gaps) FROM sessions
WHERE id IN (SELECT value FROM json_each(:ids))
"""
_SYNTHETIC = "SELECT session_id FROM ledgers WHERE json_valid(facts) AND json_extract(facts, '$.synthetic')"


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
        rows = list(db.table("sessions").rows_where(order_by="started DESC, id"))
        sums = call_sums(db, [row["id"] for row in rows])
        synthetic = _synthetic_ids(db)
    return [
        ListedSession(
            OpenRequest(Path(row["path"]), row["run"], assumptions_of(row), row["id"]),
            **{name: row[name] for name in ("id", "title", "project", "agent", "model", "started", "calls")},
            peak=row["peak"],
            cost=whole.cost if whole.calls else None,
            priced_cost=whole.priced_cost,
            hit_rate=row["hit_rate"],
            estimated=bool(row["estimated"]),
            partial=bool(row["partial"]),
            small_gaps=bool(row["small_gaps"]),
            curve=_curve(row),
            synthetic=row["id"] in synthetic,
            copied_calls=row["calls"] - own.calls,
            own_cost=own.cost,
            has_source=bool(row["is_current"]) and os.path.exists(row["path"]),  # noqa: PTH110
        )
        for row in rows
        for whole, own in [sums.get(row["id"], (CallSum(), CallSum()))]
    ]


def totals(ids: Sequence[int]) -> Totals:
    """The sums over these sessions. A call that several of them hold counts once."""

    if not ids:
        return Totals(0)
    with opened() as db, db.atomic():
        synthetic = _synthetic_ids(db).intersection(ids)
        chosen = [each for each in ids if each not in synthetic] or ids
        sums = call_sums(db, chosen).values()
        estimated, partial = db.execute(_DOUBTS, {"ids": msgspec.json.encode(chosen).decode()}).fetchone()
    return Totals(
        len(ids),
        sum(own.calls for _, own in sums),
        sum(whole.calls - own.calls for whole, own in sums),
        sum(own.priced_cost for _, own in sums),
        sum(own.unpriced_calls for _, own in sums),
        bool(estimated),
        bool(partial),
        len(synthetic),
    )


def _synthetic_ids(db: Database) -> set[int]:
    return {row[0] for row in db.execute(_SYNTHETIC)}


def _curve(row: Row) -> list[int]:
    with suppress(DamagedSession), reading_rows(row["id"]):  # one damaged row must not hide the others
        return msgspec.json.decode(row["curve"], type=list[int])
    return []
