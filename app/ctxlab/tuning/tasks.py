"""What runs on an executor. No task relies on an earlier one, so any thread, process or machine will do."""

import pickle
from collections.abc import Sequence
from functools import partial
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from ctxlab.agents.registry import setup_of
from ctxlab.analysis.attention.recall import RecallOptions
from ctxlab.analysis.comparison import Comparison, compare
from ctxlab.analysis.coverage import Coverage
from ctxlab.analysis.trigger_floor import trigger_floor
from ctxlab.levers.policy import Policy, runs_function
from ctxlab.replay.replayer import Replayer
from ctxlab.replay.run import Run
from ctxlab.session.arrays import Floats
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.bugs import survive_bug
from ctxlab.session.collector import collector_paused
from ctxlab.session.errors import InputError, InternalError
from ctxlab.session.model import Session
from ctxlab.session.notices import NoticeKind
from ctxlab.session.text import TextStore, Trace
from ctxlab.storage.connections import one_connection
from ctxlab.storage.load import replayer_for
from ctxlab.storage.own_rates import read_own_rates
from ctxlab.storage.pricing import with_unpriced_left_out
from ctxlab.tuning.equivalent_policies import EquivalentPolicies
from ctxlab.tuning.harnesses.registry import main_model
from ctxlab.tuning.inputs import Profile
from ctxlab.tuning.recent_replayers import RecentReplayers
from ctxlab.tuning.scores import score

_RECENT = RecentReplayers()


class Prepared(NamedTuple):
    """A session that has been opened for a sweep."""

    profile: Profile
    record: list[float]  # its scores as it was recorded
    packed: bytes  # the session itself, which the caller only passes on


ToPrepare = tuple[OpenRequest | Session, bool, TextStore | None]  # the arguments of `prepare` that vary


@one_connection()
def prepare_all(sessions: Sequence[ToPrepare], recall: RecallOptions) -> list[Prepared | str]:
    """What `prepare` gives for each session, or else why it cannot be used."""
    results: list[Prepared | str] = []
    for source, leave_out_unpriced, text in sessions:
        try:
            results.append(prepare(source, recall, leave_out_unpriced, text))
        except InputError as error:
            results.append(str(error))
    return results


@collector_paused()
def prepare(
    source: OpenRequest | Session,
    recall: RecallOptions,
    leave_out_unpriced: bool = False,
    text: TextStore | None = None,
) -> Prepared:
    """Open a session, describe it and score its record.

    With `text`, which is that of a loaded session or else empty, it is packed for the user's own function.
    """
    from ctxlab.levers.function.pruning import check_text
    from ctxlab.storage.load import open_trace  # late: the window has no use for it

    try:
        trace = Trace(source) if isinstance(source, Session) else open_trace(source)
        if leave_out_unpriced:
            trace = Trace(with_unpriced_left_out(trace.session), trace.text)
        packed: Session | Trace = trace.session
        if text is not None:
            packed = Trace(trace.session, text) if isinstance(source, Session) else trace
            check_text(packed.text)
        replayer = replayer_for(trace.session)
        record = score(Comparison(replayer, Policy(), replayer.recorded), recall)
        return Prepared(
            profile_of(trace, replayer.recorded), record, pickle.dumps(packed, pickle.HIGHEST_PROTOCOL)
        )
    except InputError:
        raise
    except Exception as error:  # one odd file among hundreds must not end the sweep
        survive_bug(error, "preparing a session for a sweep")
        raise InternalError.caused_by(error, "preparing it for a sweep") from error


def score_policies(packed: bytes, policies: Sequence[Policy], recall: RecallOptions) -> Floats:
    """A row of scores for each policy, on a session that `prepare` packed."""
    if any(map(runs_function, policies)):  # its text is too large to keep
        return _rows(_unpacked(packed), policies, recall)
    with _RECENT.borrowed((packed, *read_own_rates().items()), partial(_unpacked, packed)) as replayer:
        return _rows(replayer, policies, recall)


def _unpacked(packed: bytes) -> Replayer:
    opened = pickle.loads(packed)
    return replayer_for(opened.session, opened.text) if isinstance(opened, Trace) else replayer_for(opened)


def _rows(replayer: Replayer, policies: Sequence[Policy], recall: RecallOptions) -> Floats:
    equivalent = EquivalentPolicies()
    adapted = map(replayer.adapted, policies)
    return np.array(
        [equivalent.find(each) or _scored(replayer, each, recall, equivalent) for each in adapted]
    )


@collector_paused()  # until the runs are freed, so that it never searches them
def _scored(
    replayer: Replayer, policy: Policy, recall: RecallOptions, known: EquivalentPolicies
) -> list[float]:
    comparison = compare(replayer, policy)
    row = score(comparison, recall)
    known.add(policy, {comparison.simulated, comparison.with_rereading}, row)
    return row


def profile_of(trace: Trace, recorded: Run | None = None) -> Profile:
    """What a sweep needs to know of a session, besides its scores. `recorded` saves replaying it."""
    session = trace.session
    recorded = recorded or replayer_for(session).recorded
    coverage = Coverage.of(session, recorded)
    spec = main_model(session)
    return Profile(
        title=trace.text.title,
        format=session.format,
        model=spec.name,
        window=spec.window,
        runs=session.runs,
        calls=recorded.calls,
        output=recorded.total("output"),
        outcome=session.outcome,
        task=_task(trace),
        unpriced=coverage.unpriced_sentence(),
        estimated=bool(coverage.estimated),
        incomplete=coverage.is_lower_bound(recorded),
        partly_priced=bool(coverage.unpriced) and recorded.cost is not None,
        without_cache_counts=bool(coverage.without_cache_counts),
        poor_fit=coverage.match_is_poor,
        damaged=any(notice.kind is not NoticeKind.ONE_OF_SEVERAL for notice in session.notices),
        synthetic=session.synthetic,
        floor=trigger_floor(session, recorded),
        setup=setup_of(session),
        cost=recorded.cost or 0,
        signature=_signature(session),
    )


def _signature(session: Session) -> bytes:
    """Times count from the first call, as in a redacted copy. One call is too little to know a copy by."""
    first, *later = calls = session.threads[0].calls
    rows = [(each.usage.prompt, each.usage.output, (each.time or 0) - (first.time or 0)) for each in calls]
    model = ascii(session.models[first.model].name).encode()
    return model + np.array(rows, np.float32).tobytes() if later else b""


def _task(trace: Trace) -> str:
    """A benchmark's name for the task, or else a digest of the first prompt."""
    session, text = trace.session, trace.text
    if text.task:
        return text.task
    prompt = text.text(min(session.threads[0].prompts(), default=-1))
    return prompt and sha256(prompt.encode(errors="replace")).hexdigest()
