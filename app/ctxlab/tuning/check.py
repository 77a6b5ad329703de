"""A gate for CI: limits on each session's cost, peak and hit rate, and on growth over a baseline."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import NamedTuple

from ctxlab.analysis.comparison import compare
from ctxlab.analysis.coverage import Coverage
from ctxlab.levers.policy import Policy
from ctxlab.readers.folders import MOST_DEPTH
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.errors import IdleTrace, InputError
from ctxlab.session.folder_memory import remembering_folders
from ctxlab.session.notices import NoticeKind
from ctxlab.session.units import counted, dollars
from ctxlab.storage.load import by_own_file, open_trace, replayer_for
from ctxlab.storage.trace_files import damaged_files, traces_below
from ctxlab.tuning.discovery import discover
from ctxlab.tuning.inputs import SweepInput, named

_ROUNDING = 1e-9
_MOST_NAMED = 3


@dataclass(frozen=True)
class Measured:
    """The figures of one session that a limit can be set on."""

    name: str
    cost: float | None
    qualifier: str  # what goes before the cost, such as "at least "
    missing_cost: float  # an estimate of what was paid for and not logged
    realistic_cost: float | None  # of a what-if
    unpriced: str  # a sentence that says why, if it is
    peak: int
    hit_rate: float
    has_cache_counts: bool
    overflows: int  # of a what-if, beyond the record's
    notes: tuple[str, ...]


class Breach(NamedTuple):
    """A limit that does not hold, or that cannot be judged."""

    text: str
    judged: bool = True


@dataclass(frozen=True)
class Gate:
    """The limits. Those that are None are not checked. Rates and increases are shares of one."""

    max_cost: float | None = None
    max_peak: int | None = None
    min_hit_rate: float | None = None
    max_increase: float | None = None

    def breaches(self, sessions: Sequence[Measured], baseline: Sequence[Measured]) -> list[Breach]:
        """Each limit that a session breaks, and then any growth over the baseline."""
        found = [
            Breach(f"{session.name}: {text}", judged)
            for session in sessions
            for text, judged in self._of_session(session)
        ]
        return [*found, *self._growth(sessions, baseline)]

    def summary(self, sessions: Sequence[Measured], baseline: Sequence[Measured]) -> list[str]:
        """For each limit, the session that comes nearest to it. Only for a gate that is passed."""
        lines = []
        if self.max_cost is not None:
            top = max(sessions, key=lambda each: each.cost or 0)
            lines.append(f"The highest cost is {_cost(top)}, and the limit is {dollars(self.max_cost)}.")
        if self.max_peak is not None:
            peak = max(each.peak for each in sessions)
            lines.append(f"The highest peak is {peak:,} tokens, and the limit is {self.max_peak:,}.")
        if self.min_hit_rate is not None:
            rate = min(each.hit_rate for each in sessions)
            lines.append(f"The lowest hit rate is {rate:.1%}, and the limit is {self.min_hit_rate:.1%}.")
        if self.max_increase is not None:
            lines.append(f"{_change(sessions, baseline)}, and the limit is {self.max_increase:+.1%}.")
        return lines

    def notes(self, sessions: Sequence[Measured]) -> Iterator[str]:
        """What limits the figures of each session."""
        for each in sessions:
            yield from (f"{each.name}: {note}" for note in each.notes)
            if self.max_cost is not None and (each.cost or 0) <= self.max_cost < (each.realistic_cost or 0):
                yield (
                    f"{each.name}: With what the agent would fetch again, the what-if costs about "
                    f"{dollars(each.realistic_cost)}, which is over the limit."
                )

    def _of_session(self, session: Measured) -> Iterator[Breach]:
        if self.max_cost is not None:
            limit = f"--max-cost {dollars(self.max_cost)}"
            if session.cost is None:
                yield Breach(f"{limit} cannot be judged. {session.unpriced}", False)
            elif session.cost > self.max_cost + _ROUNDING:
                looks_equal = dollars(session.cost) == dollars(self.max_cost)
                over = f"{dollars(session.cost - self.max_cost)} over" if looks_equal else "over"
                yield Breach(f"The cost is {_cost(session)}, {over} {limit}.")
            elif session.cost + session.missing_cost > self.max_cost + _ROUNDING:
                yield Breach(
                    f"{limit} cannot be judged. The logged cost is {dollars(session.cost)}, and the log "
                    f"leaves out about {dollars(session.missing_cost)} more.",
                    False,
                )
        if self.max_peak is not None and session.peak > self.max_peak:
            yield Breach(f"The peak prompt is {session.peak:,} tokens, over --max-peak {self.max_peak:,}.")
        if self.min_hit_rate:
            limit = f"--min-hit-rate {self.min_hit_rate:.1%}"
            if not session.has_cache_counts:
                yield Breach(f"{limit} cannot be judged, because the log has no cache counts.", False)
            elif session.hit_rate < self.min_hit_rate - _ROUNDING:
                yield Breach(f"The cache hit rate is {session.hit_rate:.1%}, under {limit}.")
        if session.overflows:
            yield Breach(
                f"Under these settings, {counted(session.overflows, 'call')} would overflow and fail."
            )

    def _growth(self, sessions: Sequence[Measured], baseline: Sequence[Measured]) -> Iterator[Breach]:
        if self.max_increase is None:
            return
        limit = f"--max-increase {self.max_increase:.1%}"
        if unpriced := next((each for each in (*sessions, *baseline) if each.cost is None), None):
            yield Breach(f"{unpriced.name}: {limit} cannot be judged. {unpriced.unpriced}", False)
            return
        most = 1 + self.max_increase
        before, after = _mean_cost(baseline), _mean_cost(sessions)
        gap_before, gap_after = (fmean(each.missing_cost for each in side) for side in (baseline, sessions))
        if after > before * most + _ROUNDING:
            yield Breach(f"{_change(sessions, baseline)}, over {limit}. {_most_grown(sessions, baseline)}")
        elif after + gap_after > (before + gap_before) * most + _ROUNDING:
            yield Breach(
                f"{limit} cannot be judged. {_change(sessions, baseline)}, but the logs leave out about "
                f"{dollars(gap_after)} more a session, against {dollars(gap_before)} in the baseline.",
                False,
            )


def measure_all(open_requests: Sequence[OpenRequest], policy: Policy, executor: Executor) -> list[Measured]:
    """Every run of every trace in these files and folders."""
    measure = remembering_folders(partial(_measure, policy, {each.path for each in open_requests}))
    if not (pairs := list(filter(None, executor.map(measure, named(_every_run(open_requests)))))):
        raise InputError(f"No session in {open_requests[0].path} holds a model call.")
    # Named only now, so that a session has the same name in the baseline, whatever lies beside it.
    folders = [each.path for each in open_requests if each.path.is_dir()]
    measured: dict[object, Measured] = dict(pairs)
    sessions = named((source for source, _ in pairs), folders)
    return [replace(measured[each.source], name=each.name) for each in sessions]


def _every_run(open_requests: Sequence[OpenRequest]) -> list[OpenRequest]:
    """Raises InputError where a sweep would pass over a session, since a gate must not."""
    for given in open_requests:
        if damaged := next(damaged_files(given.path), None):
            raise InputError(f"{damaged} is damaged: it is not valid JSON, so it cannot be checked.")
        if deep := next(traces_below(given.path, MOST_DEPTH), None):
            raise InputError(f"{deep} lies over {MOST_DEPTH} folders down. Give a folder nearer to it.")
    found, left_out = discover(open_requests, every_run=True)
    if left_out:
        raise InputError(f"Not every session can be checked. {left_out[0]}")
    return found


def _measure(policy: Policy, given: set[object], session: SweepInput) -> tuple[OpenRequest, Measured] | None:
    """A session's own file and its figures. None if it was found in a folder and never called a model."""
    assert isinstance(session.source, OpenRequest)
    try:
        trace = open_trace(session.source)
    except IdleTrace:
        if session.source.path in given:
            raise
        return None
    opened = trace.session
    comparison = compare(replayer_for(opened, trace.text), policy)
    run, coverage = comparison.simulated, Coverage.of(opened, comparison.recorded)
    notes = [notice.text for notice in opened.notices if notice.kind is not NoticeKind.ONE_OF_SEVERAL]
    notes += ["It is synthetic: a script made it."] if opened.synthetic else []
    notes += [coverage.gaps_sentence(run)] if coverage.is_lower_bound(run) else []
    notes += [f"Sizes are estimated for {counted(coverage.estimated, 'call')}."] if coverage.estimated else []
    return by_own_file(session.source, trace.text.run_names), Measured(
        session.name,
        run.cost,
        coverage.qualifier(run),
        coverage.known_missing_cost(run),
        comparison.realistic.cost if comparison.is_what_if else None,
        coverage.unpriced_sentence() or "The what-if's model has no price.",
        run.peak_prompt,
        run.hit_rate,
        coverage.estimated + coverage.without_cache_counts < coverage.calls,
        max(run.overflows - comparison.recorded.overflows, 0),
        tuple(notes),
    )


def _cost(session: Measured) -> str:
    return session.qualifier + dollars(session.cost)


def _mean_cost(sessions: Sequence[Measured]) -> float:
    return fmean(each.cost or 0 for each in sessions)


def _change(sessions: Sequence[Measured], baseline: Sequence[Measured]) -> str:
    before, after = _mean_cost(baseline), _mean_cost(sessions)
    share = f" ({after / before - 1:+.1%})" if before else ""
    return f"The mean cost of a session is {dollars(after)}, against {dollars(before)} in the baseline{share}"


def _most_grown(sessions: Sequence[Measured], baseline: Sequence[Measured]) -> str:
    """A session is set against its namesake in the baseline, or else against the baseline's mean."""
    before, mean = {each.name: each.cost or 0 for each in baseline}, _mean_cost(baseline)
    rises = sorted(((each.cost or 0) - before.get(each.name, mean), each.name) for each in sessions)
    largest = (f"{name} (+{dollars(rise)})" for rise, name in rises[::-1][:_MOST_NAMED] if rise > 0)
    return f"It rose most in {', '.join(largest) or 'no one session'}."
