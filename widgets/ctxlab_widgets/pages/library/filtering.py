"""The filter of the sessions table: words, and limits on its columns of figures."""

import re
from collections.abc import Callable

from ctxlab.storage.library.listing import ListedSession
from ctxlab_widgets.pages.library.table import COLUMNS

HINT = (
    "Words match the title, project, agent, model and date. "
    "Limits match the figures: cost>5, calls<20, peak>200k, hit<80%."
)
_WORDED = COLUMNS[:5]
_FIGURES: dict[str, Callable[[ListedSession], float]] = {
    "calls": lambda entry: entry.calls,
    "peak": lambda entry: entry.peak,
    "cost": lambda entry: entry.priced_cost,
    "hit": lambda entry: 100 * entry.hit_rate,
}
_LIMIT = re.compile(
    rf"\b({'|'.join(_FIGURES)})(?: rate)? *([<>])(=?) *\$?(\d[\d,]*\.?\d*|\.\d+)([km]?)%?(?!\S)"
)
_SCALES = {"": 1, "k": 1e3, "m": 1e6}


def filtered(entries: list[ListedSession], typed: str) -> list[ListedSession]:
    """The sessions that hold every word and keep within every limit."""
    limits, words = _LIMIT.findall(typed.casefold()), _LIMIT.sub(" ", typed.casefold()).split()
    return [
        each for each in entries if all(_within(each, *limit) for limit in limits) and _holds(each, words)
    ]


def _within(entry: ListedSession, name: str, sign: str, or_equal: str, number: str, unit: str) -> bool:
    figure, limit = _FIGURES[name](entry), float(number.replace(",", "")) * _SCALES[unit]
    return bool(or_equal) if figure == limit else (figure > limit) == (sign == ">")


def _holds(entry: ListedSession, words: list[str]) -> bool:
    text = " ".join(each.text(entry) for each in _WORDED).casefold() if words else ""
    return all(word in text for word in words)
