"""Sums over the library's calls, at the user's own rates. A call that several sessions hold counts once."""

import sqlite3
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import msgspec
from sqlite_utils import Database

from ctxlab.session.billed import BilledCall, original_fingerprints
from ctxlab.session.cost import PER_MILLION, billed_tokens, cost_of
from ctxlab.session.model import Usage
from ctxlab.storage.own_rates import read_own_rates

# A redacted session comes from a shared file, and has no text.
_REDACTED = """
SELECT id FROM sessions WHERE fixed_prices
AND NOT EXISTS (SELECT 1 FROM blocks WHERE session_id = sessions.id)
"""
# The sessions that may hold an original. Fingerprinting all the others would slow every selection.
_ALIKE = f"""
SELECT session_id FROM calls WHERE session_id NOT IN ({_REDACTED})
AND (prompt, output) IN (SELECT prompt, output FROM calls WHERE session_id IN ({_REDACTED}))
"""
# Each call's cost, and whether it is its session's own. As in the overview, a copied call goes to the session
# that ended first, and calls of one session are never copies of each other.
_CALLS = f"""
WITH priced AS (
    SELECT c.session_id, s.ended, s.id IN ({_REDACTED}) AS is_redacted,
        iif(s.fixed_prices, original(c.fingerprint), c.fingerprint) AS fingerprint,
        iif(
            c.model IN (SELECT value FROM json_each(:own_models))
                AND NOT (s.fixed_prices AND c.cost IS NOT NULL),
            own_cost(c.model, c.multiple, c.fees,
                c.prompt, c.cache_read, c.cache_write, c.cache_write_1h, c.output),
            c.cost
        ) AS cost
    FROM calls AS c JOIN sessions AS s ON s.id = c.session_id
    WHERE s.id IN (SELECT value FROM json_each(:ids))
), numbered AS (
    SELECT *, row_number() OVER (PARTITION BY fingerprint, session_id) AS occurrence FROM priced
)
SELECT session_id, cost, 1 = row_number()
    OVER (PARTITION BY fingerprint, occurrence ORDER BY ended, is_redacted, session_id) AS is_own
FROM numbered
"""
_BY_SESSION = f"""
SELECT session_id, count(*), total(cost), count(*) - count(cost),
    sum(is_own), total(cost * is_own), sum(is_own AND cost IS NULL)
FROM ({_CALLS}) GROUP BY 1
"""


class CallSum(NamedTuple):
    """Some calls, and what those that have a price cost."""

    calls: int = 0
    priced_cost: float = 0.0
    unpriced_calls: int = 0

    @property
    def cost(self) -> float | None:
        return None if self.unpriced_calls else self.priced_cost


def call_sums(db: Database, ids: Sequence[int]) -> dict[int, tuple[CallSum, CallSum]]:
    """By session: all its calls, and those that are no copy of a call in another of these sessions."""
    return {row[0]: (CallSum(*row[1:4]), CallSum(*row[4:])) for row in _query(db, ids)}


def _query(db: Database, ids: Sequence[int]) -> sqlite3.Cursor:
    originals = original_fingerprints(_calls_of(db, _REDACTED), _calls_of(db, _ALIKE))
    per_token = {
        model: [rate / PER_MILLION for rate in own.rates(model)] for model, own in read_own_rates().items()
    }

    def own_cost(model: str, multiple: float, fees: float, *usage: int) -> float:
        return float(cost_of(billed_tokens(*usage), [multiple * rate for rate in per_token[model]], fees))

    db.conn.create_function("own_cost", -1, own_cost)
    db.conn.create_function("original", 1, lambda fingerprint: originals.get(fingerprint, fingerprint))
    values = {"own_models": list(per_token), "ids": list(ids)}
    return db.execute(
        _BY_SESSION, {name: msgspec.json.encode(each).decode() for name, each in values.items()}
    )


def _calls_of(db: Database, sessions: str) -> Iterator[list[BilledCall]]:
    """What a fingerprint needs of the calls of each session that a query names."""
    rows = db.execute(
        "SELECT session_id, thread, fingerprint, time, prompt, output, cache_read, cache_write FROM calls "
        f"WHERE session_id IN ({sessions}) ORDER BY session_id, thread, call"
    )
    for _, calls in groupby(rows, lambda row: row[0]):
        yield [
            BilledCall(fingerprint, time, "", Usage(*usage), None, thread=thread)
            for _, thread, fingerprint, time, *usage in calls
        ]
