"""The sessions of one harness, and the changes that have been chosen for them so far."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ctxlab.analysis.ledger import Ledger
from ctxlab.analysis.trigger_floor import CALLS_BETWEEN
from ctxlab.levers.policy import Policy
from ctxlab.overview.changes import Change, Kind, changes_for, in_session
from ctxlab.overview.trials import TrialBook, Trials, Work
from ctxlab.session.arrays import Floats
from ctxlab.tuning.choice import LEAST_GAIN, Candidates, Preference
from ctxlab.tuning.grid import Grid
from ctxlab.tuning.inputs import Profile
from ctxlab.tuning.scores import Score, summed
from ctxlab.tuning.triggers import median_floor


class Pick(NamedTuple):
    """A change that is worth making on top of those chosen, with each session's scores around it."""

    change: Change
    before: Floats
    after: Floats

    @property
    def saves(self) -> float:
        return float((self.before - self.after)[:, Score.FULL_COST].sum())


class Cohort:
    """Sessions that one settings file would apply to."""

    def __init__(self, harness: str, ledgers: list[Ledger], book: TrialBook, switch: Change | None) -> None:
        self.harness, self._ledgers, self._book = harness, ledgers, book
        self.chosen: list[Change] = []
        self._changes = [*changes_for(harness, self.profiles), *filter(None, [switch])]
        self._switches = {ledger: switch and in_session(switch, ledger) for ledger in ledgers}
        self._floor = median_floor(self.profiles, self._scores([])[:, Score.FULL_COST])

    @property
    def ledgers(self) -> list[Ledger]:
        """Those that could be simulated."""
        return [ledger for ledger in self._ledgers if ledger in self._book.trials]

    @property
    def profiles(self) -> list[Profile]:
        return [trials.profile for trials in self._trials.values()]

    def missing(self) -> Work:
        """The trials that `best` still needs."""
        work: Work = {}
        sets = [[*self.chosen, change] for change in self._open]
        for ledger, trials in self._trials.items():
            own = (self._own(changes, ledger) for changes in sets)
            if untried := [trials.acting(each) for each in own if trials.scores(each) is None]:
                work[ledger] = untried
        return work

    def best(self) -> Pick | None:
        """Of the mildest worthwhile change of each kind, the one that saves most."""
        if not self.ledgers:
            return None
        picks = (self._mildest([each for each in self._open if each.kind is kind]) for kind in Kind)
        return max(filter(None, picks), key=lambda pick: pick.saves, default=None)

    @property
    def untried_floor(self) -> int | None:
        """The floor, if no trigger was chosen although one below it would have saved enough on its own."""
        if not self.ledgers or any(change.kind is Kind.COMPACT for change in self.chosen):
            return None
        for change in self._changes:
            if change.kind is Kind.COMPACT and change.trigger < self._floor:
                rows = (trials.scores([change]) or trials.record for trials in self._trials.values())
                cost = sum(row[Score.FULL_COST] for row in rows if row)
                if cost < (1 - LEAST_GAIN) * self.recorded_cost:
                    return self._floor
        return None

    def choose(self, change: Change) -> None:
        self.chosen.append(change)

    @property
    def _trials(self) -> dict[Ledger, Trials]:
        return {ledger: self._book.trials[ledger] for ledger in self.ledgers}

    @property
    def _open(self) -> list[Change]:
        """The changes that may still be chosen."""
        taken = {change.kind for change in self.chosen}
        return [each for each in self._changes if each.kind not in taken and each.trigger >= self._floor]

    @cached_property
    def recorded_cost(self) -> float:
        return float(self._scores([])[:, Score.FULL_COST].sum())

    def _own(self, changes: Sequence[Change], ledger: Ledger) -> list[Change]:
        """The changes as they apply to one session."""
        return [own for each in changes if (own := self._switches[ledger] if each.unused else each)]

    def _scores(self, changes: Sequence[Change]) -> Floats:
        rows = [trials.scores(self._own(changes, ledger)) for ledger, trials in self._trials.items()]
        return np.array(rows)

    def _mildest(self, changes: list[Change]) -> Pick | None:
        """By the rule of `recommend`, whose shares are of what the sessions cost before any change."""
        if not changes:
            return None
        before = self._scores(self.chosen)
        after = np.array([self._scores([*self.chosen, change]) for change in changes])
        totals = summed(after)
        totals[:, Score.FULL_COST] += self.recorded_cost - before[:, Score.FULL_COST].sum()
        # A trigger in events has no size, so it is judged by how often it fires.
        hasty = totals[:, Score.COMPACTIONS] * CALLS_BETWEEN > totals[:, Score.AGENT_CALLS]
        candidates = Candidates(
            [Grid(Policy(), (tuple(range(len(changes))),), lambda place: {"change": place})],
            allowed=np.asarray((after[..., Score.OVERFLOWS] <= before[:, Score.OVERFLOWS]).all(axis=1)),
            triggers=np.array([change.trigger for change in changes]),
            below_floor=hasty & ["compact.events" in change.settings for change in changes],
            may_stay=True,
        )
        place = candidates.choose(Preference.MILDEST, totals, self.recorded_cost)
        return None if place is None else Pick(changes[place], before, after[place])
