"""The single changes that an action may be: a setting that the session's own harness has, or a habit."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import product
from math import inf

from ctxlab.agents.agent import Agent
from ctxlab.agents.description import TRIGGERS
from ctxlab.agents.registry import AGENTS
from ctxlab.agents.setup import Setup
from ctxlab.analysis.breaks import ONLY_BY_HAND, calls_after_breaks, compacting_at, large_breaks
from ctxlab.analysis.dead_weight import SwitchAdvice, advice_for, as_configured
from ctxlab.analysis.inventory import Weight
from ctxlab.analysis.ledger import Ledger
from ctxlab.analysis.trigger_floor import Floor
from ctxlab.levers.policy import Policy, levers_of
from ctxlab.levers.switch_off import settings_for
from ctxlab.replay.replayer import Replayer
from ctxlab.storage.fingerprints import digest
from ctxlab.tuning.grid import Settings
from ctxlab.tuning.harnesses.harness import Harness
from ctxlab.tuning.harnesses.registry import HARNESSES, harness_of
from ctxlab.tuning.inputs import Profile
from ctxlab.tuning.search import setups_of
from ctxlab.tuning.triggers import trigger_of

_BREAK_SIZES = tuple(size for size in TRIGGERS if size >= 65_000)


class Kind(StrEnum):
    """What a change does. Two of one kind exclude each other."""

    COMPACT = "compact"
    CAP = "cap"
    CLEAR = "clear"
    CACHE = "cache"
    BREAKS = "breaks"  # the habit of compacting before a break
    SWITCH_OFF = "switch_off"  # unused servers and skills


@dataclass(frozen=True, eq=False)
class Change:
    """One thing to do differently."""

    kind: Kind
    settings: Settings = field(default_factory=dict)  # under an agent's own keys, or else the levers'
    trigger: float = inf  # the size above which it compacts
    unused: SwitchAdvice | None = None

    @cached_property
    def key(self) -> str:
        """What a session's results for it are kept under."""
        if self.kind is Kind.SWITCH_OFF:
            return f"switch off {digest(self.settings)}"
        return f"breaks above {self.trigger}" if self.kind is Kind.BREAKS else json.dumps(self.settings)


def switching_off(inventory: Sequence[Weight]) -> dict[str, Change]:
    """For each format of trace that has any, the change that switches off what no session used."""
    formats = dict.fromkeys(item.format for item in inventory)
    found = {each: advice_for(item for item in inventory if item.format == each) for each in formats}
    return {
        key: Change(Kind.SWITCH_OFF, dict(each.settings), unused=each) for key, each in found.items() if each
    }


def in_session(change: Change, ledger: Ledger) -> Change | None:
    """A switch with only what the session carries, so that its results last as other sessions come and go."""
    assert change.unused is not None
    carried = {(item.kind, item.name) for item in ledger.facts.inventory}
    names = sorted(as_configured(item) for item in change.unused.chosen if (item.kind, item.name) in carried)
    return Change(Kind.SWITCH_OFF, dict(settings_for(names))) if names else None


def harness_key(profile: Profile) -> str:
    """The harness whose settings a session's user can change.

    For a coding agent that ctxlab does not describe, it is the trace's format, which is no harness.
    """
    from ctxlab.readers.agents import READERS  # late: only a session's first trial needs the readers

    is_agent = any(reader.format == profile.format for reader in READERS)
    return profile.format if is_agent else harness_of(profile.format, profile.model).key


def changes_for(key: str, profiles: Collection[Profile]) -> list[Change]:
    """Every change worth trying on these sessions of one harness."""
    habits = [Change(Kind.BREAKS, trigger=size) for size in _BREAK_SIZES]
    if agent := AGENTS.get(key):
        return [*_agents_changes(agent, setups_of(key, profiles)), *habits]
    return [*(_offered_changes(HARNESSES[key], profiles) if key in HARNESSES else ()), *habits]


def policy_of(replayer: Replayer, setup: Setup, changes: Sequence[Change]) -> Policy | None:
    """The settings that a session ran under, with these changes. None if that is only its record."""
    policy, agent = Policy(), AGENTS.get(replayer.session.format)
    if agent:
        policy = agent.policy(agent.changed(agent.present(setup), setup), setup)
    settings = {key: value for change in changes for key, value in change.settings.items()}
    policy = policy.with_settings(settings)
    for habit in (change for change in changes if change.kind is Kind.BREAKS):
        # How large the window is at a break depends on the other changes.
        main = (replayer.simulate(policy) if settings else replayer.recorded).main
        if (breaks := calls_after_breaks(replayer.session, main)) and main.prompt.max() > habit.trigger:
            floor = Floor.of(replayer.session, replayer.recorded)
            if calls := large_breaks(main, breaks, floor, int(habit.trigger)):
                has_trigger = agent or "compact" in levers_of(policy)
                return compacting_at(policy if has_trigger else policy.with_settings(ONLY_BY_HAND), calls)
    return policy if settings else None


def _agents_changes(agent: Agent, setups: Sequence[Setup]) -> Iterator[Change]:
    usual = setups[0]
    switch = {key: on for setup in setups for key, on in agent.switched_on(agent.present(setup)).items()}
    for key, values in agent.candidates(usual).items():
        for value in values:
            if key == agent.trigger_key:
                settings = {key: value} | switch
                yield Change(Kind.COMPACT, settings, agent.trigger(settings, usual) or inf)
            elif key == agent.output_limit.key:
                yield Change(Kind.CAP, {key: value})
            else:
                yield Change(Kind.CLEAR if isinstance(value, bool) else Kind.CACHE, {key: value})


def _offered_changes(harness: Harness, profiles: Collection[Profile]) -> Iterator[Change]:
    models, window = {each.model for each in profiles}, max(each.window or 0 for each in profiles) or None
    # Where the log has no cache counts, caching may be on already.
    may_be_cached = any(profile.without_cache_counts for profile in profiles)
    for offer in harness.offers:
        if all(map(offer.suits, models)) and not (offer.turns_cache_on and may_be_cached):
            for values in product(*offer.axes):
                settings = offer.make(*values)
                kind = next(kind for kind in Kind if any(key.startswith(kind) for key in settings))
                trigger = trigger_of(Policy(settings), window) if kind is Kind.COMPACT else inf
                yield Change(kind, settings, trigger)
