"""What `ctxlab overview` gives, whether as JSON, as text or as a page."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from ctxlab.overview.spend import By, Group, Spend
from ctxlab.overview.summary import Overview, folded, notes_on, usual_period
from ctxlab.storage.unread import Unread

if TYPE_CHECKING:
    from ctxlab.overview.advice import Actions

_OF_USAGE = (By.PROJECT, By.MODEL, By.AGENT)
_MOST_GROUPS = 12
_USAGE_ONLY = (
    "This counts the calls that the logs hold. Without --totals, ctxlab also looks for what was paid for and "
    "not logged."
)
LONG_CONFIG = 16  # lines, above which a config would bury the figures


class Division(NamedTuple):
    """One table of the spend."""

    by: By
    groups: list[Group]

    @property
    def headings(self) -> list[str]:
        return ["Week from" if self.by is By.WEEK else self.by.capitalize(), "Cost", "Share", "Calls"]

    def rows(self, total: float) -> Iterator[list[str]]:
        """The cells of each group, with its share of `total`."""
        for group in self.groups:
            share = f"{group.cost / total:.1%}" if group.cost else ""
            yield [self.by.label(group.key), group.cost_text, share, f"{group.calls:,}"]


@dataclass(frozen=True, eq=False)
class OverviewReport:
    """Some sessions' spend, with the actions unless only totals were asked for."""

    spend: Spend
    by: By | None  # the grouping that the user chose
    actions: "Actions | None"
    unread: Unread
    usage_only: bool = False  # the logs were read for nothing but their usage
    filter: str = ""  # a sentence on which sessions were chosen, if not all

    @cached_property
    def period(self) -> By:
        """The period by which spend over time is shown."""
        return self.by if self.by and self.by.is_time else usual_period(self.spend)

    @cached_property
    def overview(self) -> Overview:
        return Overview.of(self.spend)

    @property
    def notes(self) -> list[str]:
        """What limits the figures."""
        unread = [f"Not counted: {line}" for line in self.unread.lines]
        caveats = self.actions.caveats if self.actions else [_USAGE_ONLY] * self.usage_only
        return [*notes_on(self.spend), *caveats, *unread]

    def divisions(self) -> Iterator[Division]:
        """The grouping that the user chose in full, and then the dearest parts of the others."""
        first = self.by or self.period
        yield Division(first, self.spend.groups(first))
        for by in (*_OF_USAGE, *((By.LAYER, By.MISS) if self.actions else ())):
            if by is not first and (groups := self.spend.groups(by)):
                yield Division(by, folded(groups, _MOST_GROUPS) if by in _OF_USAGE else groups)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        spend = self.spend
        groups = [
            {name: getattr(group, name) for name in ("key", "cost", "calls", "unpriced_calls")}
            for group in spend.groups(self.by or By.DAY)
        ]
        totals = {"cost": spend.cost, "calls": len(spend.calls), "unpriced_calls": spend.unpriced_calls}
        if self.actions is None:
            return totals | {"groups": groups}
        return totals | {
            "groups": groups,
            "actions": [action.to_dict() for action in self.actions.actions],
            "inventory": [item.to_dict() for item in spend.inventory],
        }
