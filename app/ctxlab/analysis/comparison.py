"""A what-if beside the record."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar, cast
from weakref import WeakKeyDictionary

from ctxlab.analysis.loss import Loss, needed_after_removal, needed_in_record
from ctxlab.analysis.realistic import Realistic, compactions_of
from ctxlab.levers.compact import Compact
from ctxlab.levers.policy import Policy, active_levers
from ctxlab.replay.replayer import Replayer
from ctxlab.replay.run import Run
from ctxlab.session.model import Session

T = TypeVar("T")
_KNOWN: WeakKeyDictionary[Run, dict[Hashable, object]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Comparison:
    """A session's recorded run and its run under a policy."""

    replayer: Replayer
    policy: Policy
    simulated: Run  # the record itself when no lever is on

    @property
    def session(self) -> Session:
        return self.replayer.session

    @property
    def recorded(self) -> Run:
        return self.replayer.recorded

    @property
    def is_what_if(self) -> bool:
        return bool(active_levers(self.policy))

    @cached_property
    def loss(self) -> Loss:
        """The strings needed after removal in the simulated run."""
        if self.simulated is self.recorded:
            return self.recorded_loss
        return needed_after_removal(self.session, self.simulated)

    @property
    def recorded_loss(self) -> Loss:
        """The strings needed after removal in the recorded run."""
        return self.once("loss", lambda: needed_in_record(self.session, self.recorded))

    @cached_property
    def with_rereading(self) -> Run:
        """The simulated run if the agent re-reads after its compactions. Only then is it a second replay."""
        compacts = any(edit.simulated for thread in self.simulated.threads for edit in compactions_of(thread))
        return self.replayer.simulate(self.policy, rereads=True) if compacts else self.simulated

    @cached_property
    def realistic(self) -> Realistic:
        """What the simulated run would really cost."""
        return Realistic.of(self.simulated, self.with_rereading, self.loss, self.recorded_loss)

    @property
    def recorded_realistic(self) -> Realistic:
        """The same figures for the record, whose calls already hold any re-reading."""
        run, loss = self.recorded, self.recorded_loss
        return self.once("realistic", lambda: Realistic.of(run, run, loss, loss))

    def floor(self, lever: Compact, source: int) -> int:
        """The smallest prompt that a compaction can leave in a recorded thread."""
        lever = replace(lever, trigger=None, share=None, headroom=None)  # so that it holds through a drag
        return self.once(("floor", lever, source), lambda: lever.floor(self.session.threads[source]))

    def once(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """The result of `work_out`, cached by key for all what-ifs. It must depend only on the record."""
        known = _KNOWN.setdefault(self.recorded, {})
        if key not in known:
            known[key] = work_out()
        return cast(T, known[key])


def compare(replayer: Replayer, policy: Policy) -> Comparison:
    """Simulate a policy, and pair the result with the recorded run."""
    policy = replayer.adapted(policy)
    return Comparison(replayer, policy, replayer.simulate(policy))
