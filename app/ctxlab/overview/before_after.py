"""Recorded calls before and after a date, on measures that depend little on the size of a task."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ctxlab.analysis.ledger import Ledger
from ctxlab.overview.intervals import Ratio, interval
from ctxlab.overview.spend import ALL_DAYS, By, DateRange, Spend
from ctxlab.session.arrays import Floats
from ctxlab.session.errors import InputError
from ctxlab.session.units import counted, dollars, named, short_count
from ctxlab.tuning.spread import FEWEST_FOR_INTERVAL

HEADINGS = ("Before", "After", "Change", "95% interval")
_ROUNDING = 1e-9
_SHIFT = 0.25  # of the calls, from one model, agent or project to another, that is worth a warning
_LONGER = 1.5  # the same for the number of calls in a session


class DayCost(NamedTuple):
    """One day's cost per call."""

    day: date
    per_call: float
    calls: int


class Side:
    """The calls on one side of the date, summed for each session."""

    def __init__(self, spend: Spend) -> None:
        self.spend = spend
        calls, agent = spend.calls, spend.calls["is_agent"]
        self.calls, self.window = self._summed(agent), self._summed(agent * calls["prompt"])
        self.compactions = self._summed(calls["compactions"])
        facts = [ledger.facts for ledger in spend.ledgers]
        has_counts = np.array([not (each.lacks_cache_counts or each.estimated) for each in facts], bool)
        self.prompt, self.cache_read = (has_counts * self._summed(calls[n]) for n in ("prompt", "cache_read"))
        main = calls["thread"] == 0
        turns = np.unique(np.column_stack([spend.session[main], calls["turn"][main]]), axis=0)
        self.turns = np.bincount(turns[:, 0], minlength=len(facts)).astype(float)
        self.priced = self._summed(agent & np.isnan(calls["cost"])) == 0
        # Some agents do not log their summarisers, so more compactions would look like a pure saving.
        each_summary = [
            ledger.facts.unlogged_cost / max(ledger.calls["compactions"].sum(), 1) for ledger in spend.ledgers
        ]
        self.unlogged = self.compactions * each_summary
        self._costs = (
            np.nan_to_num(calls["cost"]) + calls["compactions"] * np.array(each_summary)[spend.session]
        )
        self.cost = self._summed(self._costs)
        self.sessions = int(np.count_nonzero(self.calls))

    def shares(self, by: By) -> dict[str, float]:
        """The share of the calls that each model, agent or project has."""
        return {group.key: group.calls / len(self.spend.calls) for group in self.spend.groups(by)}

    def by_day(self) -> list[DayCost]:
        """The cost per call on each day, of the same sessions as the side's own."""
        spend = self.spend
        counts = self.priced[spend.session] & (self.calls[spend.session] > 0)
        days, place = np.unique(spend.day[counts], return_inverse=True)
        costs, calls = (np.bincount(place, each[counts]) for each in (self._costs, spend.calls["is_agent"]))
        return [
            DayCost(date.fromordinal(day), cost / count, int(count))
            for day, cost, count in zip(days.tolist(), costs.tolist(), calls.tolist(), strict=True)
            if count
        ]

    def _summed(self, values: Any) -> Floats:
        return np.bincount(self.spend.session, values, len(self.spend.ledgers)).astype(float)


@dataclass(frozen=True)
class Measure:
    """A ratio to compare. Its change is a share of the earlier value, unless it has a unit."""

    title: str
    of: Callable[[Side], Ratio]
    format: Callable[[float], str]
    difference: Callable[[float], str] | None = None
    higher_is_better: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        """It holds lambdas, so it goes to another process as its title."""
        return _measure, (self.title,)

    def signed(self, change: float) -> str:
        return (self.difference or "{:+,.0%}".format)(change).replace("-", "−")


PER_CALL = Measure("Cost per call", lambda side: Ratio.of(side.cost, side.calls * side.priced), dollars)
MEASURES = (
    PER_CALL,
    Measure("Cost per user turn", lambda side: Ratio.of(side.cost, side.turns * side.priced), dollars),
    Measure("Mean window", lambda side: Ratio.of(side.window, side.calls), short_count),
    Measure(
        "Cache hit rate",
        lambda side: Ratio.of(side.cache_read, side.prompt),
        "{:.1%}".format,
        lambda change: f"{100 * change:+.1f} pt",
        higher_is_better=True,
    ),
    Measure(
        "Compactions per 100 calls",
        lambda side: Ratio.of(100 * side.compactions, side.calls),
        "{:.2f}".format,
        "{:+.2f}".format,
    ),
)


def _measure(title: str) -> Measure:
    return next(each for each in MEASURES if each.title == title)


class Change(NamedTuple):
    """One measure on both sides of the date. Whatever the data cannot tell is None."""

    measure: Measure
    before: float | None
    after: float | None
    change: float | None
    interval: tuple[float, float] | None

    @classmethod
    def of(cls, measure: Measure, sides: Sequence[Side]) -> "Change":
        first, second = ratios = [measure.of(side) for side in sides]
        before, after, relative = first.value, second.value, measure.difference is None
        if before is None or after is None or (relative and not (before and after)):
            return cls(measure, before, after, None, None)
        is_enough = min(len(each.counts) for each in ratios) >= FEWEST_FOR_INTERVAL
        change = after / before - 1 if relative else after - before
        return cls(measure, before, after, change, interval(first, second, relative) if is_enough else None)

    @property
    def is_better(self) -> bool | None:
        """None unless the whole interval is on one side of zero."""
        if not self.interval or (self.interval[0] <= _ROUNDING and self.interval[1] >= -_ROUNDING):
            return None
        return (self.interval[0] > 0) == self.measure.higher_is_better

    def span(self) -> str:
        """The interval in words."""
        return " to ".join(map(self.measure.signed, self.interval or ()))

    def cells(self) -> list[str]:
        """A table's row: the title, and then a cell for each of HEADINGS."""
        measure = self.measure
        values = ("unknown" if each is None else measure.format(each) for each in (self.before, self.after))
        if self.change is None:
            return [measure.title, *values, "", ""]
        return [measure.title, *values, measure.signed(self.change), self.span() or "too little data"]

    def to_dict(self) -> dict[str, Any]:
        values = [self.before, self.after]
        return {
            "title": self.measure.title,
            "values": values,
            "change": self.change,
            "interval": self.interval,
        }


def with_timestamps(ledgers: Sequence[Ledger]) -> list[Ledger]:
    """The sessions that can be placed before or after a date."""
    return [ledger for ledger in ledgers if not np.isnan(ledger.calls["time"]).all()]


class BeforeAfter:
    """The calls before a local day, beside those of that day and later."""

    def __init__(self, ledgers: Sequence[Ledger], day: date, days: DateRange = ALL_DAYS) -> None:
        """`days` limits both sides, unless it would empty one. A session without timestamps is on neither."""
        dated = with_timestamps(ledgers)
        self.day, self._undated = day, len(ledgers) - len(dated)
        if day == date.min:
            raise InputError(f"No day comes before {day}.")
        eve = day - timedelta(1)
        self._ignores_range = not days.holds(np.array([eve.toordinal(), day.toordinal()])).all()
        self._days = days = ALL_DAYS if self._ignores_range else days
        self.before = Side(Spend(dated, DateRange(days.since, eve)))
        self.after = Side(Spend(dated, DateRange(day, days.until)))

    @cached_property
    def changes(self) -> list[Change]:
        return [Change.of(measure, (self.before, self.after)) for measure in MEASURES]

    def counts(self) -> list[tuple[str, int, int]]:
        """How much each side holds."""
        sides = self.before, self.after
        rows = {
            "Sessions": [side.sessions for side in sides],
            "User turns": [int(side.turns.sum()) for side in sides],
            "Calls of agents": [int(side.calls.sum()) for side in sides],
        }
        return [(title, first, second) for title, (first, second) in rows.items()]

    def rows(self) -> list[list[str]]:
        """A table's rows: the measures, and then the counts."""
        counts = ([title, f"{first:,}", f"{second:,}", "", ""] for title, first, second in self.counts())
        return [*(change.cells() for change in self.changes), *counts]

    def verdict(self) -> str:
        """What happened to the cost per call, and how sure that is."""
        cost, sessions = self.changes[0], (self.before.sessions, self.after.sessions)
        if self._undated and not self.before.spend.ledgers:
            return "Nothing can be compared, because no session has timestamps. `--redact` removes them."
        if not all(sessions):
            side, end = ("on or after", self._days.until) if sessions[0] else ("before", self._days.since)
            within = " within the date range" if end else ""
            return f"There is too little data: no call was made {side} {self.day}{within}."
        if cost.change is None:
            return "Costs cannot be compared, because the calls on one side have no price."
        moved = f"{'fell' if cost.change < 0 else 'rose'} {abs(cost.change):.0%}"
        if cost.interval is None:
            return (
                f"There is too little data to tell. The cost per call {moved}, but an interval needs "
                f"{FEWEST_FOR_INTERVAL} priced sessions on each side, and there are "
                + " and ".join(str(len(PER_CALL.of(side).counts)) for side in (self.before, self.after))
                + "."
            )
        if cost.is_better is None:
            return (
                f"No clear change in the cost per call. It {moved}, but chance could explain that: the 95% "
                f"interval is {cost.span()}. {self._clear_changes() or 'More sessions will narrow it.'}"
            )
        return f"The cost per call {moved}. The 95% interval is {cost.span()}."

    def _clear_changes(self) -> str:
        clear = [
            f"{each.measure.title.lower()} ({each.measure.signed(each.change)})"
            for each in self.changes
            if each.change is not None and each.is_better is not None
        ]
        return f"There is a clear change in {named(clear, len(clear))}." if clear else ""

    def warnings(self) -> list[str]:
        """What was left out, and what else changed at the same time."""
        before, after = self.before, self.after
        notes = list(self._other_changes()) if before.sessions and after.sessions else []
        if self._ignores_range:
            notes.insert(0, f"The date range is ignored, because it does not span the change on {self.day}.")
        if spanning := int(np.count_nonzero(before.calls * after.calls)):
            notes.append(
                f"{counted(spanning, 'session')} ran on both sides of the date. Each call counts on its own "
                "day, though a running agent may have kept its old settings."
            )
        whole = Spend(before.spend.ledgers, self._days)
        notes += filter(None, (whole.outdated_note, before.spend.synthetic_note))
        if self._undated:
            notes.append(f"Left out {counted(self._undated, 'session')} without timestamps.")
        if unpriced := int((~(before.priced & after.priced)).sum()):
            notes.append(f"Costs leave out {counted(unpriced, 'unpriced session')}.")
        if before.unlogged.any() or after.unlogged.any():
            first, second = (dollars(float(side.unlogged.sum())) for side in (before, after))
            notes.append(
                f"Costs include an estimate of the summariser calls that the logs leave out: {first} before "
                f"and {second} after."
            )
        doubts = Counter(
            doubt
            for ledger in whole.counting
            for doubt, holds in (
                ("have calls without usage, whose sizes are estimated", ledger.facts.estimated),
                ("have no cache counts, so their costs may be too high", ledger.facts.lacks_cache_counts),
            )
            if holds
        )
        total = counted(len(whole.counting), "session")
        return [*notes, *(f"{count:,} of {total} {doubt}." for doubt, count in doubts.items())]

    def _other_changes(self) -> Iterator[str]:
        for by in (By.MODEL, By.AGENT, By.PROJECT):
            first, second = self.before.shares(by), self.after.shares(by)
            shifts = {key: second.get(key, 0) - first.get(key, 0) for key in first | second}
            if sum(max(shift, 0) for shift in shifts.values()) >= _SHIFT:
                key = max(shifts, key=lambda each: abs(shifts[each]))
                yield (
                    f"The mix of {by}s changed too: {key} went from {first.get(key, 0):.0%} of the calls to "
                    f"{second.get(key, 0):.0%}. That may explain part of the change."
                )
        earlier, later = (side.calls.sum() / side.sessions for side in (self.before, self.after))
        if not 1 / _LONGER < later / earlier < _LONGER:
            yield (
                f"Sessions went from {earlier:,.0f} calls to {later:,.0f} on average. A longer session has a "
                "larger window, so that may explain part of the change."
            )
