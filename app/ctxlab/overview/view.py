"""What the Library page shows of the sessions and days that the user has chosen."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from ctxlab.analysis.ledger import Ledger
from ctxlab.analysis.money import NO_MISS
from ctxlab.overview.before_after import BeforeAfter, Change, DayCost, Side, with_timestamps
from ctxlab.overview.spend import ALL_DAYS, By, DateRange, Group, Spend
from ctxlab.overview.summary import Overview, Timeline, folded, timeline, usual_period

_MOST_RANKED = 10


class Scope(NamedTuple):
    """Some of the library's sessions, on some days."""

    ids: frozenset[int] | None = None  # None is all of them
    days: DateRange = ALL_DAYS
    filter: str = ""  # a sentence on how the ids were chosen

    def held(self, ledgers: Sequence[Ledger]) -> list[Ledger]:
        """Those of the ledgers that pass its filters, whatever their days."""
        return [each for each in ledgers if self.ids is None or each.source.library_id in self.ids]

    def spend(self, ledgers: Sequence[Ledger]) -> Spend:
        return Spend(self.held(ledgers), self.days, others=ledgers)


class View(NamedTuple):
    """The overview's figures, with its two charts."""

    overview: Overview
    by: By
    timeline: Timeline
    ranking: list[Group]  # the dearest parts of the spend
    basis: int  # equal for as long as the same actions hold
    missing: int  # sessions whose ledger has yet to be worked out, and that are in no figure

    @classmethod
    def of(cls, scope: Scope, ledgers: Sequence[Ledger], period: By | None, by: By, missing: int) -> "View":
        """Without a period, it takes one that suits the dates."""
        spend = scope.spend(ledgers)
        groups = [each for each in spend.groups(by) if by is not By.MISS or each.key != NO_MISS]
        return cls(
            Overview.of(spend),
            by,
            timeline(spend, period or usual_period(spend), by),
            groups if by is By.LAYER else folded(groups, _MOST_RANKED),
            hash((scope, missing, *((each.source.library_id, each.stamp) for each in spend.ledgers))),
            missing,
        )


class ChangeView(NamedTuple):
    """The comparison around a day. Until a day is chosen, it has only the chart's figures."""

    days: list[DayCost]
    day: date | None = None
    verdict: str = ""
    changes: Sequence[Change] = ()
    rows: Sequence[list[str]] = ()  # the changes' cells, and then the counts'
    warnings: Sequence[str] = ()

    @classmethod
    def of(cls, scope: Scope, ledgers: Sequence[Ledger], day: date | None) -> "ChangeView":
        if day is None:
            return cls(Side(scope.spend(with_timestamps(ledgers))).by_day())
        sides = BeforeAfter(scope.held(ledgers), day, scope.days)
        days = [*sides.before.by_day(), *sides.after.by_day()]
        return cls(days, day, sides.verdict(), sides.changes, sides.rows(), sides.warnings())
