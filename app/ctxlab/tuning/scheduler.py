"""Dividing a sweep's replays into tasks, and keeping an executor busy with them."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from itertools import compress, islice, takewhile
from operator import not_
from typing import Any, NamedTuple

import numpy as np

from ctxlab.agents.agent import AgentPolicy
from ctxlab.analysis.attention.recall import RecallOptions
from ctxlab.levers.function.errors import FunctionError
from ctxlab.levers.policy import Policy, active_levers, runs_function
from ctxlab.session.arrays import Floats
from ctxlab.session.folder_memory import remembering_folders
from ctxlab.tuning.inputs import Profile, SweepInput
from ctxlab.tuning.tasks import Prepared, ToPrepare, prepare_all, score_policies

# A task replays the record before its policies, so a tiny one is wasteful. A huge one hides progress.
_SMALLEST_TASK, _LARGEST_TASK, _TASKS_FOR_EACH_JOB = 12, 250, 6
# Sessions are opened in groups once there are many, so that they share a connection to the library.
_SESSIONS_FOR_EACH_MORE, _LARGEST_GROUP = 30, 16

Work = dict[int, list[Policy]]  # by session


class Batch(NamedTuple):
    """The result of one task: a session as it was opened, its scores under some policies, or its problem."""

    session: int
    policies: Sequence[Policy]
    result: Prepared | Floats | str  # text says why the session cannot be used


class Scheduler:
    """One pass over some work. `kept` has the sessions that are open already.

    The executor holds one task more than it has workers. That bounds the sessions being replayed, and leaves
    nothing to cancel when the caller stops listening.
    """

    def __init__(
        self, inputs: Sequence[SweepInput], kept: Mapping[int, Prepared], recall: RecallOptions, work: Work
    ) -> None:
        self._inputs, self._kept, self._recall, self._work = inputs, kept, recall, work
        self._unopened = deque(work)
        self._ready: deque[tuple[int, bytes, list[Policy]]] = deque()
        self._scoring: dict[Future[Any], tuple[int, list[Policy]]] = {}
        self._opening: dict[Future[Any], list[int]] = {}

    def run(self, executor: Executor, jobs: int) -> Iterator[Batch]:
        """Each task's result as it arrives."""
        work, unopened, ready = self._work, self._unopened, self._ready
        open_all = remembering_folders(prepare_all)
        group_size = min(1 + len(work) // (jobs * _SESSIONS_FOR_EACH_MORE), _LARGEST_GROUP)
        task_size = sum(map(len, work.values())) // (jobs * _TASKS_FOR_EACH_JOB)
        task_size = min(max(task_size, _SMALLEST_TASK), _LARGEST_TASK)
        while unopened or ready or self._scoring or self._opening:
            while (ready or unopened) and len(self._scoring) + len(self._opening) <= jobs:
                if ready:
                    session, packed, policies = ready.popleft()
                    task = executor.submit(score_policies, packed, policies, self._recall)
                    self._scoring[task] = session, policies
                elif self._must_open(unopened[0]):
                    group = list(takewhile(self._must_open, islice(unopened, group_size)))
                    requests = [self._request(unopened.popleft()) for _ in group]
                    self._opening[executor.submit(open_all, requests, self._recall)] = group
                else:
                    yield from self._queue(session := unopened.popleft(), self._kept[session], task_size)
            for future in wait([*self._scoring, *self._opening], return_when=FIRST_COMPLETED).done:
                if future in self._scoring:
                    yield self._scored(future)
                else:
                    yield from self._opened(future, task_size)

    def _needs_text(self, session: int) -> bool:
        return any(map(runs_function, self._work[session]))

    def _must_open(self, session: int) -> bool:
        return session not in self._kept or self._needs_text(session)

    def _request(self, session: int) -> ToPrepare:
        given = self._inputs[session]
        return given.source, given.leave_out_unpriced, given.text if self._needs_text(session) else None

    def _opened(self, future: Future[list[Prepared | str]], task_size: int) -> Iterator[Batch]:
        for session, result in zip(self._opening.pop(future), future.result(), strict=True):
            if isinstance(result, str):
                yield Batch(session, self._work[session], result)
            else:
                yield Batch(session, (), result)
                yield from self._queue(session, result, task_size)

    def _queue(self, session: int, prepared: Prepared, task_size: int) -> Iterator[Batch]:
        """Queue an open session's replays. Policies that turn no lever on get the record's scores at once."""
        policies = self._work[session]
        is_idle = [_is_idle(policy, prepared.profile) for policy in policies]
        wanted = list(compress(policies, map(not_, is_idle)))
        self._ready.extend(
            (session, prepared.packed, wanted[at : at + task_size]) for at in range(0, len(wanted), task_size)
        )
        if idle := list(compress(policies, is_idle)):
            yield Batch(session, idle, np.array([prepared.record] * len(idle), float))

    def _scored(self, future: Future[Floats]) -> Batch:
        session, policies = self._scoring.pop(future)
        if isinstance(error := future.exception(), FunctionError) and len(self._inputs) > 1:
            raise FunctionError(f"{self._inputs[session].name}: {error}")
        return Batch(session, policies, future.result())


def _is_idle(policy: Policy, profile: Profile) -> bool:
    """Whether it turns no lever on. The profile has the setup only of the agent that recorded the session."""
    if isinstance(policy, AgentPolicy):
        return policy.agent.key == profile.format and policy.is_idle_in(profile.setup)
    return not active_levers(policy)
