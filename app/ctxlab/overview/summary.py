"""The overview's figures: totals and what limits them, spend in its parts, and what was carried."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from ctxlab.analysis.inventory import Weight
from ctxlab.analysis.money import NO_MISS
from ctxlab.analysis.own_total import MATERIAL
from ctxlab.analysis.unrecorded import Unrecorded
from ctxlab.overview.spend import NO_MODEL, By, Group, Spend
from ctxlab.session.arrays import Floats
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.units import counted, dollars

OTHERS = "Others"
MOST_SERIES = 7  # that a chart tells apart by colour
_MOST_DAYS, _MOST_WEEKS = 92, 80  # before a chart takes the next longer period
_MOST_BARS = 1200
_MOST_MODELS_NAMED = 5


class Bar(NamedTuple):
    """One period of a timeline."""

    start: date
    calls: int
    sessions: dict[int, float]  # each one's part of the bar, by its place in `Overview.sources`


class Timeline(NamedTuple):
    """Spend by period, with the dearest keys of a division apart and the rest together."""

    period: By
    bars: list[Bar]  # with the periods that have no call
    keys: list[str]
    costs: Floats  # by key (rows) and bar (columns)

    def label(self, bar: int) -> str:
        """A bar's date on an axis."""
        return self.period.label(str(self.bars[bar].start))


@dataclass(frozen=True)
class Overview:
    """Some sessions' totals, with what they carried and what limits the figures."""

    sources: list[OpenRequest]  # of the sessions that groups and bars refer to
    sessions: list[OpenRequest]  # those with a call in the date range
    distinct_sessions: int  # of those, without any that is only a copy
    days: tuple[date, date] | None  # of the first and the last call
    cost: float  # of the calls that have a price
    qualifier: str  # such as "at least "
    calls: int
    unpriced_calls: int
    inventory: list[Weight]
    unrecorded: list[Unrecorded]
    notes: list[str]
    is_synthetic: bool = False
    synthetic_left_out: int = 0

    @classmethod
    def of(cls, spend: Spend) -> "Overview":
        facts = [ledger.facts for ledger in spend.sessions]
        too_low = spend.unpriced_calls or any(each.is_lower_bound for each in facts)
        uncached = np.array([each.facts.lacks_cache_counts for each in spend.ledgers], bool)[spend.session]
        if np.nansum(spend.calls["cost"][uncached]) > MATERIAL * spend.cost:  # then it may be too high
            qualifier = "about "
        else:
            qualifier = "at least " * bool(too_low) + "about " * any(each.estimated for each in facts)
        return cls(
            [ledger.source for ledger in spend.ledgers],
            [ledger.source for ledger in spend.sessions],
            len(spend.counting),
            (date.fromordinal(spend.day.min()), date.fromordinal(spend.day.max())) if facts else None,
            spend.cost,
            qualifier,
            len(spend.calls),
            spend.unpriced_calls,
            spend.inventory,
            spend.unrecorded,
            list(notes_on(spend)),
            spend.is_synthetic,
            spend.synthetic_left_out,
        )

    @property
    def amount(self) -> str:
        """The total with its qualifier, such as "At least $12.50"."""
        text = self.qualifier + dollars(self.cost) if self.calls > self.unpriced_calls else dollars(None)
        return text[0].upper() + text[1:]

    @property
    def extent(self) -> str:
        """What the total covers."""
        if not self.days:
            return "No session has a call on these days." if self.sources else "No session matches."
        first, last = self.days
        when = f"on {first}" if first == last else f"from {first} to {last}"
        noun = "synthetic session" if self.is_synthetic else "session"
        left_out = f" ({self.synthetic_left_out:,} synthetic left out)" if self.synthetic_left_out else ""
        return f"{counted(self.calls, 'call')} in {counted(self.distinct_sessions, noun)}{left_out}, {when}"


def usual_period(spend: Spend) -> By:
    """The shortest period that keeps a chart's bars wide enough to point at."""
    days = int(np.ptp(spend.day)) + 1 if len(spend.day) else 0
    return By.DAY if days <= _MOST_DAYS else By.WEEK if days <= 7 * _MOST_WEEKS else By.MONTH


def timeline(spend: Spend, period: By, by: By) -> Timeline:
    """Spend over time in the parts of one division. By cause of miss, it has only what the misses cost."""
    periods, shares = spend.shares(period), spend.shares(by)
    groups = {date.fromisoformat(group.key): group for group in spend.groups(period)}
    starts = _every_period(period, list(groups))
    places = {str(start): place for place, start in enumerate(starts)}
    bar = np.array([places[key] for key in periods.keys], np.int64)[periods.key[shares.call]]
    totals = np.bincount(shares.key, shares.cost, len(shares.keys))
    ranked = [at for at in np.argsort(-totals, kind="stable").tolist() if totals[at] > 0]
    ranked = [at for at in ranked if by is not By.MISS or shares.keys[at] != NO_MISS]
    shown = ranked if len(ranked) <= MOST_SERIES or by is By.LAYER else ranked[: MOST_SERIES - 1]
    keys = [shares.keys[at] for at in shown] + [OTHERS] * (len(ranked) > len(shown))
    row = np.full(len(shares.keys), len(keys))  # a row that is dropped
    row[ranked], row[shown] = len(keys) - 1, np.arange(len(shown))
    costs = np.zeros((len(keys) + 1, len(starts)))
    np.add.at(costs, (row[shares.key], bar), shares.cost)
    drawn = (row[shares.key] < len(keys)) | (by is not By.MISS)
    sessions = spend.sessions_by(bar[drawn], shares.call[drawn], shares.cost[drawn])
    bars = [
        Bar(start, groups[start].calls if start in groups else 0, sessions.get(place, {}))
        for place, start in enumerate(starts)
    ]
    return Timeline(period, bars, keys, costs[:-1])


def folded(groups: Sequence[Group], most: int) -> list[Group]:
    """At most so many groups, with the last standing for all that are left out."""
    if len(groups) <= most:
        return list(groups)
    rest = groups[most - 1 :]
    sessions: defaultdict[int, float] = defaultdict(float)
    for group in rest:
        for session, cost in group.sessions.items():
            sessions[session] += cost
    others = Group(
        f"{len(rest):,} others",
        sum(group.cost for group in rest),
        sum(group.calls for group in rest),
        sum(group.unpriced_calls for group in rest),
        dict(sessions),
    )
    return [*groups[: most - 1], others]


def _every_period(period: By, starts: list[date]) -> list[date]:
    """With those between, unless a stray date would make thousands."""
    span = range((starts[-1] - starts[0]).days + 1) if starts else ()
    every = sorted({period.start_of(starts[0] + timedelta(days)) for days in span})
    return every if len(every) <= _MOST_BARS else starts


def notes_on(spend: Spend) -> Iterator[str]:
    """What limits the total."""

    def having(fact: str) -> int:
        return sum(getattr(ledger.facts, fact) and ledger in spend.counting for ledger in spend.sessions)

    yield from filter(None, (spend.outdated_note, spend.synthetic_note))
    if spend.unpriced_calls:
        models = [group.key for group in spend.groups(By.MODEL) if group.unpriced_calls]
        in_logs = {name for each in spend.sessions if not each.facts.redacted for name in each.facts.models}
        named = [model for model in models if model in in_logs]
        hidden = set(models) - {NO_MODEL, *named}
        listed = ", ".join(named[:_MOST_MODELS_NAMED])
        more = " and others" if len(named) > _MOST_MODELS_NAMED else ""
        yield (
            f"The total leaves out {counted(spend.unpriced_calls, 'call')} without a price."
            + (f" Give rates for {listed}{more} with `ctxlab price`." if named else "")
            + (" Some name no model." if NO_MODEL in models else "")
            + (" Some are in redacted files, which may hide the model's name." if hidden else "")
        )
    if count := having("is_lower_bound"):
        missing = sum(share * ledger.facts.missing_cost for ledger, share in spend.weights.items())
        yield (
            f"The cost of {counted(count, 'session')} is a lower bound, since the log leaves out some of "
            "what was paid for, such as a sub-agent's calls."
            + (f" The gaps of known size add about {dollars(missing)}." if missing else "")
        )
    if count := having("estimated"):
        yield f"In {counted(count, 'session')}, sizes are estimated for calls that have no recorded usage."
    if count := having("lacks_cache_counts"):
        yield f"In {counted(count, 'session')}, calls lack cache counts, and may be priced far too high."
    if undated := int(np.isnan(spend.calls["time"]).sum()):
        yield f"{counted(undated, 'call')} without a date went to the day of the session, or of its file."
    if spend.copied_calls:
        yield f"Left out {counted(spend.copied_calls, 'copy', 'copies')} of calls that another session holds."
