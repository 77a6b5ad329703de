"""Each session's scores under the changes that have been tried on it. The library keeps them."""

import pickle
import zlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version

import msgspec
import numpy as np
from numpy.typing import NDArray

from ctxlab.analysis.attention.recall import RecallOptions
from ctxlab.analysis.comparison import Comparison, compare
from ctxlab.analysis.ledger import Ledger
from ctxlab.levers.policy import Policy
from ctxlab.overview.changes import Change, changes_for, harness_key, policy_of
from ctxlab.overview.partial_scores import partial_scores
from ctxlab.overview.tasks import Keeper, Step, each_done
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.bugs import survive_bug
from ctxlab.session.collector import collector_paused
from ctxlab.session.errors import InputError, InternalError
from ctxlab.session.model import Session
from ctxlab.session.text import Trace
from ctxlab.storage.fingerprints import digest
from ctxlab.storage.library.ledgers import read_trials, stored_session
from ctxlab.storage.load import replayer_for
from ctxlab.storage.own_rates import read_own_rates
from ctxlab.storage.pricing import with_unpriced_left_out
from ctxlab.tuning.inputs import Profile
from ctxlab.tuning.scores import Score, score
from ctxlab.tuning.tasks import profile_of

Work = dict[Ledger, list[list[Change]]]  # for each session, the sets of changes to try together
_WHOLE = ""  # the key of a session's trials when all its calls count
_MOST_PARTS = 3  # kept for one session, such as those for a date range and for the days before a change


class Trials(msgspec.Struct):
    """One session's results, over those of its calls that count."""

    profile: Profile
    harness: str  # as `harness_key` gives it
    record: list[float] | None  # its scores as it ran; None if it is unpriced
    tried: dict[str, list[float] | None] = {}  # by `key_of`; None where the changes make no difference

    def scores(self, changes: Sequence[Change]) -> list[float] | None:
        """The scores under some changes together. None until they have been tried."""
        if not (acting := self.acting(changes)):
            return self.record
        return (self.tried[key] or self.record) if (key := key_of(acting)) in self.tried else None

    def acting(self, changes: Sequence[Change]) -> list[Change]:
        """Without those that do nothing here on their own, which spares short sessions most trials."""
        return [change for change in changes if self.tried.get(change.key, ()) is not None]


def key_of(changes: Sequence[Change]) -> str:
    """What the results of these changes together are kept under."""
    return " and ".join(sorted(change.key for change in changes))


class TrialBook:
    """The trials of many sessions. It reads those of library sessions from the library, and keeps them."""

    def __init__(
        self, counting: Mapping[Ledger, NDArray[np.bool_]], packed: Mapping[OpenRequest, bytes]
    ) -> None:
        """`counting` is as `Spend` gives it."""
        self.trials: dict[Ledger, Trials] = {}
        self.problems: dict[Ledger, str] = {}
        self._counting, self._packed = counting, packed
        self._kept: dict[Ledger, dict[str, Trials]] = {}  # by `_part`
        # A what-if may price a model that the session never used, such as a summariser.
        self._prices = digest(version("genai-prices"), read_own_rates())
        stored = read_trials() if any(ledger.source.library_id for ledger in counting) else {}
        for ledger in counting:
            if (row := stored.get(ledger.source.library_id or 0)) and row["stamp"] == self._stamp(ledger):
                with suppress(ValueError, TypeError, KeyError):  # what is damaged or absent is made again
                    self._kept[ledger] = msgspec.json.decode(row["results"], type=dict[str, Trials])
                    self.trials[ledger] = self._kept[ledger][self._part(ledger)]

    def run(self, work: Work, executor: Executor, stage: str) -> Iterator[Step]:
        """Do the work. A session that has had no trial also tries each setting and habit on its own."""
        tasks = {
            ledger: (
                self._packed.get(ledger.source) or ledger.source.library_id,
                self._counting[ledger],
                self.trials.get(ledger),
                sets,
            )
            for ledger, sets in work.items()
        }
        keeper = Keeper("trials")
        try:
            for count, ledger, future in each_done(executor, try_changes, tasks):
                try:
                    self.trials[ledger] = trials = future.result()
                except InputError as error:
                    self.problems[ledger] = error.reason
                    self.trials.pop(ledger, None)
                else:
                    if session_id := ledger.source.library_id:
                        results = msgspec.json.encode(self._kept_with(ledger, trials)).decode()
                        keeper.add(session_id, {"stamp": self._stamp(ledger), "results": results})
                yield Step(stage, count, len(tasks))
        finally:
            keeper.flush()

    def _part(self, ledger: Ledger) -> str:
        flags = self._counting[ledger]
        return _WHOLE if flags.all() else digest(flags.tobytes())

    def _kept_with(self, ledger: Ledger, trials: Trials) -> dict[str, Trials]:
        """The session's trials as a whole, and those for the latest few parts of it."""
        kept = self._kept.get(ledger, {}) | {self._part(ledger): trials}
        dropped = [part for part in kept if part != _WHOLE][:-_MOST_PARTS]
        return {part: each for part, each in kept.items() if part not in dropped}

    def _stamp(self, ledger: Ledger) -> str:
        return digest(ledger.stamp, self._prices)


def session_from(source: bytes | int) -> Session:
    """A packed session, or the library's session with this id, ready to be simulated."""
    session = pickle.loads(zlib.decompress(source)) if isinstance(source, bytes) else stored_session(source)
    return with_unpriced_left_out(session)


def try_changes(
    source: bytes | int, counting: NDArray[np.bool_], known: Trials | None, sets: list[list[Change]]
) -> Trials:
    """Add to the trials of a packed session, or of the library's session with this id."""
    try:
        return _tried(session_from(source), counting, known, sets)
    except InputError:
        raise
    except Exception as error:  # one odd session among hundreds must not end the overview
        survive_bug(error, "simulating a session for the overview")
        raise InternalError.caused_by(error, "simulating it") from error


@collector_paused()
def _tried(
    session: Session, counting: NDArray[np.bool_], trials: Trials | None, sets: list[list[Change]]
) -> Trials:
    replayer = replayer_for(session)
    if trials is None:
        profile = replace(profile_of(Trace(session), replayer.recorded), title="", signature=b"")
        record = _scores(Comparison(replayer, Policy(), replayer.recorded), counting)
        trials = Trials(profile, harness_key(profile), record)
        sets = [*([change] for change in changes_for(trials.harness, [profile])), *sets] if record else []
    for changes in sets:
        policy = policy_of(replayer, trials.profile.setup, changes)
        comparison = policy and compare(replayer, policy)
        row = _scores(comparison, counting) if comparison and comparison.is_what_if else None
        is_same = row is None or np.allclose(row, trials.record or 0, rtol=1e-9)
        trials.tried[key_of(changes)] = None if is_same else row
    return trials


def _scores(comparison: Comparison, counting: NDArray[np.bool_]) -> list[float] | None:
    """None if a call is unpriced. Compacting without end counts as an overflow, which rules a change out."""
    row = score(comparison, RecallOptions()) if counting.all() else partial_scores(comparison, counting)
    row[Score.OVERFLOWS] += comparison.realistic.loops
    return (
        None
        if comparison.realistic.cost is None or np.isnan(row[Score.FULL_COST])
        else np.nan_to_num(row).tolist()
    )
