"""What a policy saves over many sessions, and on which it does not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ctxlab.session.arrays import Floats
from ctxlab.session.units import counted, dollars, known
from ctxlab.tuning.scores import Score, summed

FEWEST_FOR_INTERVAL = 5  # sessions
_RESAMPLES = 2000
_NOISE = 0.0005  # a change that the headline would not show


@dataclass(frozen=True)
class Saving:
    """The realistic cost and the loss, before and after a change."""

    name: str
    before: float
    after: float
    lost: tuple[int, int]  # the facts expected to be lost, before and after
    overflows: int
    compactions: tuple[int, int]  # before and after
    title: str  # what people see in place of the name

    @classmethod
    def of(cls, name: str, before: Floats, after: Floats, title: str = "") -> "Saving":
        """The saving between two rows of scores."""
        costs = float(before[Score.FULL_COST]), float(after[Score.FULL_COST])
        lost = round(before[Score.LOST]), round(after[Score.LOST])
        compactions = int(before[Score.COMPACTIONS]), int(after[Score.COMPACTIONS])
        return cls(name, *costs, lost, int(after[Score.OVERFLOWS]), compactions, title or name)

    @property
    def share(self) -> float:
        """The share of the cost that is saved. It is negative if the cost rises."""
        return 1 - self.after / self.before if self.before else 0

    @property
    def dollars(self) -> float:
        """The amount that is saved. It is negative if the cost rises."""
        return self.before - self.after

    @property
    def is_worse(self) -> bool:
        return self.share < -_NOISE

    @property
    def change(self) -> str:
        """The change in cost as a signed percentage. Empty if it is negligible."""
        return percent_change(self.share)

    def cells(self) -> list[str]:
        """A table's row: the title, and then a cell for each of HEADINGS."""
        return [
            self.title,
            dollars(known(self.before)),
            dollars(known(self.after)),
            self.change,
            "{:,} → {:,}".format(*self.compactions),
            "{:,} → {:,}".format(*self.lost),
            f"{self.overflows:,}" if self.overflows else "",
        ]

    def to_dict(self) -> dict[str, object]:
        return {"name": self.name, "before": known(self.before), "after": known(self.after)}


HEADINGS = ("Before", "After", "Change", "Compactions", "Lost facts", "Overflows")


def percent_change(saved: float) -> str:
    """A saved share as a change in cost: 0.25 gives "−25.0%". Empty if it is negligible."""
    return f"{-saved:+.1%}".replace("-", "−") if abs(saved) >= _NOISE else ""


def by_session(titles: Sequence[str], names: Sequence[str], before: Floats, after: Floats) -> list[Saving]:
    """The saving on each session, with any that overflow first, and then the largest changes in dollars."""
    savings = [Saving.of(*each) for each in zip(names, before, after, titles, strict=True)]
    return sorted(savings, key=lambda saving: (not saving.overflows, -abs(known(saving.dollars) or 0)))


def total_of(before: Floats, after: Floats) -> Saving:
    """The saving on all the sessions together."""
    return Saving.of(f"All {len(before):,} sessions", summed(before), summed(after))


def saving_interval(savings: Sequence[Saving]) -> tuple[float, float] | None:
    """A 95% bootstrap interval over sessions for the share of their total cost that is saved.

    None for too few sessions.
    """
    costs = np.array(sorted((saving.before, saving.after) for saving in savings if saving.before > 0))
    if len(costs) < FEWEST_FOR_INTERVAL:
        return None
    counts = np.random.default_rng(0).multinomial(len(costs), [1 / len(costs)] * len(costs), _RESAMPLES)
    before, after = (counts @ costs).T
    low, high = np.percentile(1 - after / before, (2.5, 97.5))
    return float(low), float(high)


def spread_sentence(savings: Sequence[Saving]) -> str:
    """How many sessions would cost more, and the range of changes. Empty for fewer than two."""
    shares = [saving.share for saving in savings if not np.isnan(saving.share)]
    if len(shares) < 2:
        return ""
    worst, middle, best = (percent_change(share) or "0%" for share in np.percentile(shares, (0, 50, 100)))
    worse = sum(saving.is_worse for saving in savings)
    return (
        f"{worse or 'None'} of {counted(len(savings), 'session')} would cost more. "
        f"Changes run from {best} to {worst}; the median is {middle}."
    )
