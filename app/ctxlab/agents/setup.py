"""What a session's log shows of the agent that made it, and of the settings that it ran under."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import inf
from typing import Any, NamedTuple

from ctxlab.levers.cap import limit_by_tool
from ctxlab.levers.estimates import TextSizes, counted_prompt, new_input
from ctxlab.levers.plan import PlannedThread
from ctxlab.session.blocks import Block, Edit, EditKind
from ctxlab.session.model import Call, Session

_SAME_LENGTH = 0.01  # results that were cut to one limit are this close
_FEWEST_CUT = 3


@dataclass(frozen=True)
class Setup:
    """The facts about a session that an agent's defaults depend on. Without any, they are today's."""

    model: str = ""
    window: int | None = None
    provider: str = ""  # as the agent names it
    own: bool = False  # this agent recorded the session, so the facts below are about it
    version: tuple[int, ...] = ()
    shown: tuple[tuple[str, Any], ...] = ()  # settings that the log shows to differ from their defaults
    habits: frozenset[str] = frozenset()  # behaviour that varies by version, under the agent's own words
    unfired: int = 0  # the largest size at which it did not compact
    fired: int | None = None  # the smallest at which it did, unasked
    idle_compactions: tuple[int, ...] = ()  # the calls that follow one made during a break
    longest: tuple[tuple[str, int], ...] = ()  # the longest result that each limit applies to

    @classmethod
    def of_model(cls, session: Session) -> "Setup":
        """Only the model that the main agent ended on, as for a session of another agent."""
        spec = session.models[session.threads[0].calls[-1].model]
        return cls(spec.name, spec.window, session.provider_id)

    def is_before(self, *version: int) -> bool:
        """Whether the log names an older version of the agent."""
        return bool(self.version) and self.version < version


class TestedCall(NamedTuple):
    """A call of the main agent, with the size that the agent tested before it."""

    number: int  # counted from 1
    size: int
    compaction: Edit | None
    idle: float  # seconds since the previous call


def version_numbers(version: str) -> tuple[int, ...]:
    """(2, 1, 358) for "2.1.358". Empty if it holds no number."""
    return tuple(map(int, re.findall(r"\d{1,9}", version[:40])[:3]))


def tested_calls(session: Session, counts: str) -> Iterator[TestedCall]:
    """The calls whose size before any edit is known. `counts` is a choice of `compact.counts`."""
    main = session.threads[0]
    sizes = TextSizes(session.features, PlannedThread(main, 0, []))
    for number, (before, call) in enumerate(pairwise(main.calls), 2):
        arrived, edits = 0, []
        for change in call.changes:
            if isinstance(change, Block):
                arrived += change.tokens
            else:
                edits.append(change)
        compaction = next((e for e in edits if e.kind is EditKind.COMPACT), None) if edits else None
        if (edits and not compaction) or before.estimated:
            continue
        model = session.models[call.model].name
        size = counted_prompt(counts, before.usage.prompt + arrived, new_input(call), sizes, model)
        yield TestedCall(number, round(size), compaction, _idle_seconds(before, call))


def result_lengths(session: Session, limits: list[str]) -> list[int]:
    """The characters of each distinct result of the tools that these limits cover, longest first."""
    limit, features = limit_by_tool(limits), session.features
    results = (block for block in session.agent_blocks() if block.is_result and limit(block.tool) < inf)
    distinct = {
        features.content[b.id]: features.chars[b.id] for b in results if 0 <= b.id < len(features.chars)
    }
    return sorted(distinct.values(), reverse=True)


def cut_length(lengths: list[int]) -> int | None:
    """The length that the longest results share, which shows that they were cut to it."""
    top = lengths[:_FEWEST_CUT]
    return top[0] if len(top) == _FEWEST_CUT and top[-1] >= (1 - _SAME_LENGTH) * top[0] else None


def roundest(low: float, high: int) -> int:
    """The whole number with the most zeros that is above `low` and at most `high`; else `high`."""
    steps = (step * 10**power for power in range(6, -1, -1) for step in (5, 1))
    return next((high // step * step for step in steps if high // step * step > max(low, 0)), high)


def _idle_seconds(before: Call, call: Call) -> float:
    return 0 if before.time is None or call.time is None else call.time - before.time
