"""What some sessions cost, in all and by day, project, model, agent, layer or cause of miss."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ctxlab.analysis.inventory import Weight, add_up
from ctxlab.analysis.ledger import CALL, COST_PARTS, Calls, Ledger
from ctxlab.analysis.money import NO_MISS
from ctxlab.analysis.unrecorded import Unrecorded, by_agent
from ctxlab.replay.bills import MISSES
from ctxlab.session.arrays import Floats, Ints
from ctxlab.session.blocks import Layer
from ctxlab.session.errors import InputError
from ctxlab.session.units import counted, dollars

NO_MODEL = "no model named"
_CARRIED = [Layer.SYSTEM_PROMPT, Layer.TOOL_DEFINITIONS, Layer.MEMORY]  # the layers of the inventory
_QUARTER_HOUR = 900  # every time zone's day starts on one


class By(StrEnum):
    """A way of dividing spend."""

    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    PROJECT = "project"
    MODEL = "model"
    AGENT = "agent"
    LAYER = "layer"
    MISS = "cause of miss"

    @property
    def is_time(self) -> bool:
        return self in (By.DAY, By.WEEK, By.MONTH)

    def label(self, key: str) -> str:
        """A group's key as it is shown. A month needs no day."""
        return key[:7] if self is By.MONTH else key

    def start_of(self, day: date) -> date:
        """The first day of the period that holds a day. A week starts on Monday."""
        if self is By.MONTH:
            return day.replace(day=1)
        return day - timedelta(day.weekday()) if self is By.WEEK else day


@dataclass(frozen=True)
class DateRange:
    """Local days, with both ends. None leaves an end open."""

    since: date | None = None
    until: date | None = None

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise InputError(f"The range ends on {self.until}, before it starts on {self.since}.")

    def holds(self, days: Ints) -> NDArray[np.bool_]:
        """Whether each day, given as an ordinal, is in the range."""
        return (days >= (self.since or date.min).toordinal()) & (days <= (self.until or date.max).toordinal())


ALL_DAYS = DateRange()


class Group(NamedTuple):
    """One part of the spend."""

    key: str  # a period is named by its first day
    cost: float  # of the calls that have a price
    calls: int
    unpriced_calls: int
    sessions: dict[int, float]  # each one's part of the cost, by its place in `Spend.ledgers`

    @property
    def cost_text(self) -> str:
        if self.unpriced_calls == self.calls:
            return dollars(None)
        return "≥ " * bool(self.unpriced_calls) + dollars(self.cost)


class Shares(NamedTuple):
    """The calls' costs under some keys, as columns. By layer or cause of miss, a call has several rows."""

    keys: Sequence[str]
    key: Ints
    call: Ints
    cost: Floats


class Spend:
    """The calls that some sessions made on some days. A call that several of them hold counts once."""

    def __init__(
        self,
        ledgers: Sequence[Ledger],
        days: DateRange = ALL_DAYS,
        with_synthetic: bool = False,
        others: Sequence[Ledger] = (),
    ) -> None:
        """A copied call goes to the session that ended first.

        Nobody paid for a synthetic session, so those count only if there is no other, or if asked for.
        `others`, such as those that a filter leaves out, only show which servers and skills are in use.
        """
        self._known = {*ledgers, *others}
        real = [each for each in ledgers if with_synthetic or not each.facts.synthetic] or ledgers
        self.synthetic_left_out, ledgers = len(ledgers) - len(real), real
        self.ledgers = sorted(ledgers, key=lambda ledger: (ledger.ended, ledger.facts.redacted))
        self.days = days
        self._all = calls = np.frombuffer(b"".join([each.calls.tobytes() for each in self.ledgers]), CALL)
        self._owner = np.repeat(np.arange(len(self.ledgers)), [len(each.calls) for each in self.ledgers])
        started = np.array([each.started for each in self.ledgers])[self._owner]
        day = _local_days(np.where(np.isnan(calls["time"]), started, calls["time"]))
        self._redacted = np.array([each.facts.redacted for each in self.ledgers], bool)[self._owner]
        self._identity = _identities(_fingerprints(calls, self._redacted), self._owner)
        # A redacted copy may have no date, so it never stands in for a call that has one.
        order = np.argsort(np.isnan(calls["time"]), kind="stable")
        self._original = order[np.unique(self._identity[order], return_index=True)[1]][self._identity]
        self._in_range = days.holds(day[self._original])
        counts = self._in_range & (self._original == np.arange(len(calls)))
        self.calls: Calls = calls[counts]
        self.session: Ints = self._owner[counts]  # of each call, as a place in `ledgers`
        self.day: Ints = day[counts]  # of each call, as an ordinal
        self.copied_calls = int(self._in_range.sum()) - len(self.calls)

    @property
    def is_synthetic(self) -> bool:
        return bool(self.ledgers) and all(each.facts.synthetic for each in self.ledgers)

    @property
    def synthetic_note(self) -> str:
        """What became of any synthetic sessions."""
        if self.is_synthetic:
            return "These sessions are synthetic: a script made them, and nobody paid for them."
        if self.synthetic_left_out:
            return f"Left out {counted(self.synthetic_left_out, 'synthetic session')}, which nobody paid for."
        return ""

    @property
    def outdated_note(self) -> str:
        """What to do about any sessions that an earlier release imported."""
        if not (count := sum(each.facts.is_outdated for each in self.sessions)):
            return ""
        return (
            f"An earlier release of ctxlab imported {counted(count, 'session')}. It missed some charges, "
            "and did not list servers and skills. Import any of those logs that still exist again, with "
            "`ctxlab import PATH` or the Library's Refresh."
        )

    @property
    def cost(self) -> float:
        """Of the calls that have a price."""
        return float(np.nansum(self.calls["cost"]))

    @property
    def unpriced_calls(self) -> int:
        return int(np.isnan(self.calls["cost"]).sum())

    @cached_property
    def sessions(self) -> list[Ledger]:
        """Those with a call in the range, be it only a copy."""
        return [self.ledgers[place] for place in sorted(set(self._owner[self._in_range].tolist()))]

    @cached_property
    def counting(self) -> dict[Ledger, NDArray[np.bool_]]:
        """The sessions to simulate, each with a flag for each call that says whether it counts."""
        sizes = [len(each.calls) for each in self.ledgers]
        by_session = np.split(self._counts_for_holder, np.cumsum(sizes))
        return {each: flags for each, flags in zip(self.ledgers, by_session, strict=False) if flags.any()}

    @cached_property
    def _counts_for_holder(self) -> NDArray[np.bool_]:
        """Here a copied call goes to the longest session that holds it, which has the whole history.

        Of two as long, it goes to one that is not redacted, which names its servers and skills.
        """
        order = np.lexsort((self._redacted, -np.bincount(self._owner)[self._owner]))
        counts = np.zeros(len(self._all), bool)
        counts[order[np.unique(self._identity[order], return_index=True)[1]]] = True
        return counts & self._in_range

    @cached_property
    def weights(self) -> dict[Ledger, float]:
        """For each session with a call that counts, the share of its cost that does."""
        return self._shares_of(np.nan_to_num(self._all["cost"]))

    @cached_property
    def inventory(self) -> list[Weight]:
        """What the sessions carried. One that counts in part adds that part's cost of carrying it."""
        carried = add_up(
            replace(item, cost=item.cost and share * item.cost, projects=(ledger.project,))
            for ledger, share in self._shares_of(self._all["parts"][:, _CARRIED].sum(axis=1)).items()
            for item in ledger.facts.inventory
        )
        items = (item for ledger in self._known for item in ledger.facts.inventory)
        used = {(item.format, item.kind, item.name) for item in items if item.uses}
        return [
            replace(item, used_elsewhere=not item.uses and (item.format, item.kind, item.name) in used)
            for item in carried
        ]

    @property
    def unrecorded(self) -> list[Unrecorded]:
        """What each agent's sessions paid for text that their logs lack."""
        shares = self._shares_of(self._all["parts"][:, Layer.NOT_RECORDED])
        parts = ((ledger.facts.unrecorded, share, self.weights[ledger]) for ledger, share in shares.items())
        return by_agent(
            replace(each, prefix=share * each.prefix, growth=share * each.growth, total=weight * each.total)
            for each, share, weight in parts
        )

    def _shares_of(self, amounts: Floats) -> dict[Ledger, float]:
        """For figures that only whole sessions have: the share of each one's `amounts` that counts."""
        size = len(self.ledgers)
        # A session that has none goes by its calls.
        amounts = np.where(np.bincount(self._owner, amounts, size)[self._owner] > 0, amounts, 1)
        counting, whole = (
            np.bincount(self._owner, each, size) for each in (amounts * self._counts_for_holder, amounts)
        )
        shares = zip(self.ledgers, (counting / whole).tolist(), strict=True)
        return {ledger: share for ledger, share in shares if ledger in self.counting}

    def groups(self, by: By) -> list[Group]:
        """The parts that have a call: periods in their order, and others with the dearest first."""
        keys, key, call, cost = self.shares(by)
        unpriced = np.isnan(self.calls["cost"][call])
        costs, calls, unpriced_calls = (np.bincount(key, each, len(keys)) for each in (cost, None, unpriced))
        sessions = self.sessions_by(key, call, cost)
        found = [
            Group(keys[at], float(costs[at]), int(calls[at]), int(unpriced_calls[at]), sessions[at])
            for at in np.flatnonzero(calls).tolist()
        ]
        return found if by.is_time else sorted(found, key=lambda each: (each.key == NO_MISS, -each.cost))

    def sessions_by(self, key: Ints, call: Ints, cost: Floats) -> dict[int, dict[int, float]]:
        """From columns as in `Shares`: for each key, its cost in each session."""
        pairs, place = np.unique(key * len(self.ledgers) + self.session[call], return_inverse=True)
        found: dict[int, dict[int, float]] = {}
        for pair, total in zip(pairs.tolist(), np.bincount(place, cost).tolist(), strict=True):
            found.setdefault(pair // len(self.ledgers), {})[pair % len(self.ledgers)] = total
        return found

    def shares(self, by: By) -> Shares:
        """Each call's cost, under the keys of one way of dividing it."""
        calls, every = self.calls, np.arange(len(self.calls))
        cost = np.nan_to_num(calls["cost"])
        if by is By.LAYER:
            call, key = np.nonzero(calls["parts"])
            return Shares(COST_PARTS, key, call, calls["parts"][call, key].astype(float))
        if by is By.MISS:
            missed, priced = np.flatnonzero(calls["miss_cost"]), np.flatnonzero(cost)
            return Shares(
                [miss.capitalize() or NO_MISS for miss in MISSES],
                np.append(calls["miss"][missed], np.zeros_like(priced)),
                np.append(missed, priced),
                np.append(calls["miss_cost"][missed], (cost - calls["miss_cost"])[priced]),
            )
        names, place = self._names(by)
        keys = sorted(set(names))
        number = {key: at for at, key in enumerate(keys)}
        return Shares(keys, np.array([number[name] for name in names], np.int64)[place], every, cost)

    def _names(self, by: By) -> tuple[list[str], Ints]:
        """Some names, which may repeat, and the place of each call's among them."""
        if by.is_time:
            days, place = np.unique(self.day, return_inverse=True)
            return [str(by.start_of(date.fromordinal(day))) for day in days.tolist()], place
        if by is By.MODEL:
            starts = np.cumsum([0, *(len(each.facts.models) for each in self.ledgers)])
            names = [name or NO_MODEL for each in self.ledgers for name in each.facts.models]
            return names, starts[self.session] + self.calls["model"]
        return [each.project if by is By.PROJECT else each.agent for each in self.ledgers], self.session


def _local_days(times: Floats) -> Ints:
    quarters, place = np.unique(times // _QUARTER_HOUR, return_inverse=True)
    days = [date.fromtimestamp(quarter * _QUARTER_HOUR).toordinal() for quarter in quarters.tolist()]
    return np.array(days, np.int64)[place]


def _fingerprints(calls: Calls, redacted: NDArray[np.bool_]) -> Ints:
    """A redacted call takes the fingerprint of its original, if that is here too."""
    fingerprints: Ints = calls["fingerprint"].copy()
    if redacted.any():
        whole = calls[~redacted]
        known = dict(zip(whole["undated_fingerprint"].tolist(), whole["fingerprint"].tolist(), strict=True))
        known.pop(0, None)
        copies = zip(
            calls["undated_fingerprint"][redacted].tolist(), fingerprints[redacted].tolist(), strict=True
        )
        fingerprints[redacted] = [known.get(undated, own) for undated, own in copies]
    return fingerprints


def _identities(fingerprints: Ints, owners: Ints) -> Ints:
    """A number from 0 up that is equal for copies. Calls of one session are never copies of each other."""
    order, places = np.argsort(fingerprints, kind="stable"), np.arange(len(fingerprints))
    is_new = np.diff(fingerprints[order], prepend=-1) != 0
    first_of_owner = np.maximum.accumulate(places * (is_new | (np.diff(owners[order], prepend=-1) != 0)))
    numbers = np.empty_like(places)
    numbers[order] = np.maximum.accumulate(places * is_new) + places - first_of_owner
    return np.unique(numbers, return_inverse=True)[1]
