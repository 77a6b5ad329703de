"""Ledgers from the usage in raw logs alone. They come quickly, and lack layers, misses and inventory."""

import os
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path

import numpy as np

from ctxlab.analysis.ledger import CALL, Calls, Facts, Ledger
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.billed import BilledSession


def usage_ledgers(sessions: Iterable[BilledSession]) -> list[Ledger]:
    """Ledgers with each call's time, model and cost, in the same order however the sessions came."""
    ordered = sorted(sessions, key=lambda session: (session.path.split(os.sep), session.run))  # noqa: PTH206
    billed = [call for session in ordered for call in session.calls]
    models = [list(dict.fromkeys([call.model for call in session.calls])) for session in ordered]
    sizes = [len(session.calls) for session in ordered]
    calls = np.zeros(len(billed), CALL)
    calls["fingerprint"] = [call.fingerprint for call in billed]
    calls["model"] = [
        names.index(call.model)
        for session, names in zip(ordered, models, strict=True)
        for call in session.calls
    ]
    calls["cost"] = np.array([call.cost for call in billed], float)
    times = np.array([call.time for call in billed], float)
    started = np.repeat([session.started for session in ordered], sizes)
    calls["time"] = np.where(times >= started, times, np.nan)  # a redacted file's times are no dates
    ends = accumulate(sizes)
    return [
        _ledger(session, names, calls[end - size : end])
        for session, names, size, end in zip(ordered, models, sizes, ends, strict=True)
    ]


def _ledger(billed: BilledSession, models: list[str], calls: Calls) -> Ledger:
    facts = Facts(tuple(models), any(call.estimated for call in billed.calls), synthetic=billed.synthetic)
    source = OpenRequest(Path(billed.path), billed.run)
    return Ledger(source, "", billed.project, billed.agent, billed.started, billed.ended, facts, calls)
