"""A session's ledger: its recorded calls as one array, which is small enough to keep and quick to sum."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ctxlab.analysis.inventory import Weight
from ctxlab.analysis.money import SERVER_TOOLS
from ctxlab.analysis.unrecorded import Unrecorded
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.blocks import Layer

COST_PARTS = (*(layer.title for layer in Layer), "Output", SERVER_TOOLS)
# The library stores these bytes, so a change needs a new LEDGER_VERSION.
CALL = np.dtype(
    [
        ("fingerprint", "<i8"),  # equal for copies of a call
        ("undated_fingerprint", "<i8"),  # equal also for a redacted copy; 0 if there is none
        ("time", "<f8"),  # seconds since 1970; NaN if unknown
        ("thread", "<i4"),  # 0 is the main agent
        ("is_agent", "?"),  # a call of the main agent or a sub-agent, and no summariser or helper
        ("turn", "<i4"),  # how many user prompts its thread has had
        ("compactions", "<i2"),  # made just before it, or after it if it is its thread's last
        ("model", "<i2"),  # an index into the session's models
        ("prompt", "<i8"),
        ("cache_read", "<i8"),
        ("output", "<i8"),
        ("cost", "<f8"),  # NaN if unpriced
        ("miss", "i1"),  # an index into MISSES
        ("miss_cost", "<f8"),  # the part of `cost` that a hit would have saved; 0 if unpriced
        ("parts", "<f4", len(COST_PARTS)),  # `cost` by layer; 0 if unpriced
    ]
)
Calls = NDArray[np.void]


class Facts(Struct, frozen=True):
    """What a ledger holds besides its calls."""

    models: tuple[str, ...]
    estimated: bool = False  # some calls have no recorded usage
    is_lower_bound: bool = False  # the log may lack over 2% of what was paid for
    lacks_cache_counts: bool = False
    redacted: bool = False
    unlogged_cost: float = 0  # of the summariser calls that the log leaves out; in no total
    inventory: tuple[Weight, ...] = ()
    unrecorded: Unrecorded = Unrecorded()
    synthetic: bool = False
    missing_cost: float = 0  # of all that the log leaves out, as far as that has a known size; in no total
    missing_subagents: int = 0
    is_outdated: bool = False  # an earlier release read its log


@dataclass(frozen=True, eq=False)
class Ledger:
    """A session's calls and their costs at the user's rates, with what it takes to group them."""

    source: OpenRequest  # with its id, if it is the library's
    title: str
    project: str
    agent: str  # the trace's format
    started: float  # its file's date, if its calls have none
    ended: float
    facts: Facts
    calls: Calls
    stamp: str = ""  # changes with the session, with its prices and with ctxlab's version
