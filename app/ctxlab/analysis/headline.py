"""The few figures that sum up a comparison, worded for people."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ctxlab.analysis.coverage import Coverage
from ctxlab.analysis.loss import expected_loss_sentence
from ctxlab.analysis.realistic import Realistic, compactions_of
from ctxlab.analysis.trigger_floor import trigger_floor
from ctxlab.session.units import counted, dollars, short_count

if TYPE_CHECKING:
    from ctxlab.analysis.comparison import Comparison
SAME_ACTIONS = "A what-if assumes that the agent takes the same actions."
LIST_PRICES = "Dollars are API list prices of the day, unless you or the trace gave rates."


@dataclass(frozen=True)
class Figure:
    """One headline figure as text: its recorded value, its simulated value and the change."""

    title: str
    recorded: str
    simulated: str
    change: str = ""
    better: bool | None = None
    qualifiers: tuple[str, str] = ("", "")  # such as "at least ", for the record and the what-if
    note: str = ""


def headline(comparison: "Comparison", coverage: Coverage) -> list[Figure]:
    """The headline figures: cost, realistic cost, peak, tokens sent, hit rate, compactions and loss."""
    before, after = comparison.recorded, comparison.simulated
    about = "about " if coverage.estimated else ""
    return [
        _cost(comparison, coverage),
        _realistic_cost(comparison, coverage),
        _falling("Peak window", before.peak_prompt, after.peak_prompt, short_count, about),
        _falling("Tokens sent", before.total("prompt"), after.total("prompt"), short_count, about),
        _hit_rate(comparison, coverage, about),
        _compactions(comparison),
        _loss(comparison),
    ]


def _hit_rate(comparison: "Comparison", coverage: Coverage, about: str) -> Figure:
    before, after = comparison.recorded.hit_rate, comparison.simulated.hit_rate
    title, points = "Cache hit rate", round(100 * (after - before), 1)
    if coverage.without_cache_counts and not before:
        return Figure(title, "unknown", f"{after:.1%}" if after else "unknown")
    change, better = (_signed(f"{points:+.1f} pt"), points > 0) if points else ("", None)
    qualifier = "at least " if coverage.without_cache_counts else about
    return Figure(title, f"{before:.1%}", f"{after:.1%}", change, better, (qualifier, qualifier))


def _cost(comparison: "Comparison", coverage: Coverage) -> Figure:
    before, after = comparison.recorded, comparison.simulated
    change, better = "", None
    notes = [sentence] if (sentence := coverage.gaps_sentence(before)) else []
    if coverage.unpriced and before.cost is not None:
        notes.append("The dollars leave out the calls that have no price.")
    if before.cost is not None and after.cost is not None:
        # A simulated summariser is billed, so the record must answer for its unlogged ones too.
        change, better = _change(
            before.cost + (before.unlogged_cost or 0), after.cost + (after.unlogged_cost or 0)
        )
        if change and before.unlogged:
            still = f" ({dollars(after.unlogged_cost)} in the what-if)" if after.unlogged else ""
            notes.append(
                f"The change counts about {dollars(before.unlogged_cost)} of unlogged summarising{still}."
            )
    qualifiers = coverage.qualifier(before), coverage.qualifier(after)
    return Figure(
        "Cost", dollars(before.cost), dollars(after.cost), change, better, qualifiers, " ".join(notes)
    )


def _realistic_cost(comparison: "Comparison", coverage: Coverage) -> Figure:
    before, after = comparison.recorded_realistic.cost, comparison.realistic.cost
    change, better = ("", None) if before is None or after is None else _change(before, after)
    qualifier = "at least " if coverage.lacks_more_than_summarisers(comparison.recorded) else "about "
    about = ("" if before is None else qualifier, "" if after is None else qualifier)
    return Figure("Realistic cost", dollars(before), dollars(after), change, better, about)


def _compactions(comparison: "Comparison") -> Figure:
    before, after = comparison.recorded_realistic, comparison.realistic
    more = after.compactions - before.compactions
    note = loop_warning(comparison)
    if not note and after.compactions and (more or comparison.with_rereading is not comparison.simulated):
        note = f"The agent would wait about {_minutes(after)} for {counted(after.compactions, 'compaction')}"
        drawn = sum(len(compactions_of(thread)) for thread in comparison.simulated.threads)
        note += f" ({drawn:,} without re-reading)." if drawn != after.compactions else "."
    texts = (
        f"{each.compactions:,} ({_minutes(each)})" if each.compactions else "0" for each in (before, after)
    )
    recorded, simulated = texts
    change = _signed(f"{more:+,}") if more else ""
    return Figure("Compactions", recorded, simulated, change, more < 0 if more else None, note=note)


def loop_warning(comparison: "Comparison") -> str:
    """A sentence that says so if re-reading would make the agent compact at call after call."""
    if not comparison.realistic.loops:
        return ""
    floor = trigger_floor(comparison.session, comparison.simulated)
    return (
        "The window would be full again right after a compaction, so a real agent would loop and cost more "
        f"than shown. A trigger of {short_count(floor)} leaves it room to work."
    )


def _minutes(realistic: Realistic) -> str:
    return f"{realistic.minutes:,.0f} min" if realistic.minutes >= 1 else f"{60 * realistic.minutes:.0f} s"


def _loss(comparison: "Comparison") -> Figure:
    before, after = comparison.recorded_loss.total, comparison.loss
    change = _signed(f"{after.total - before:+,}") if after.total != before else ""
    note = expected_loss_sentence(after.total, after.expected) if after.left_to_summary else ""
    better = after.total < before if change else None
    return Figure("Needed after removal", f"{before:,}", f"{after.total:,}", change, better, note=note)


def _falling(title: str, before: int, after: int, formatter: Callable[[int], str], qualifier: str) -> Figure:
    return Figure(title, formatter(before), formatter(after), *_change(before, after), (qualifier, qualifier))


def _change(before: float, after: float) -> tuple[str, bool | None]:
    if not before or abs(after / before - 1) < 0.0005:
        return "", None
    ratio = after / before
    text = f"{ratio:.1f}×" if ratio >= 2 else f"{ratio - 1:+.{1 if abs(ratio - 1) < 0.1 else 0}%}"
    return _signed(text), after < before


def _signed(text: str) -> str:
    return text.replace("-", "−")
