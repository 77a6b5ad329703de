"""Coding agents as harnesses. All that they offer and write comes from their descriptions."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product
from typing import Any

from ctxlab.agents.agent import Agent, AgentPolicy, switched_off_by
from ctxlab.agents.registry import AGENTS
from ctxlab.agents.settings_file import Values
from ctxlab.agents.setup import Setup
from ctxlab.levers.cap import Cap, limit_by_tool
from ctxlab.levers.compact import Compact
from ctxlab.levers.estimates import CHARS_PER_TOKEN
from ctxlab.levers.lever import Lever
from ctxlab.levers.policy import Policy, active_levers, dotted, function_of, levers_of, only_levers
from ctxlab.levers.switch_off import SwitchOff, settings_for
from ctxlab.providers.prices import PriceList
from ctxlab.session.errors import InputError
from ctxlab.tuning.grid import Grid, Settings, value_in
from ctxlab.tuning.harnesses.harness import IN_CHARACTERS, NO_LEVER, Config, Harness, differences

_CONVERTED = ("trigger", "share", "headroom", "tokens", "per_tool", "characters", "subagent_ttl", "enabled")


@dataclass(frozen=True, eq=False)
class AgentGrid(Grid):
    """A grid of an agent's own settings. `make` gives them under the agent's keys."""

    base: AgentPolicy

    @cached_property
    def values(self) -> list[Values]:
        """The varied settings of each point, under the agent's keys."""
        return [self.make(*values) for values in product(*self.axes)]

    @cached_property
    def policies(self) -> list[Policy]:
        return [self.base.with_settings(values) for values in self.values]

    @cached_property
    def settings(self) -> list[Settings]:
        """The same in the levers' keys: those in which each point differs from the base."""
        base = dict(dotted(self.base.to_dict()))
        return [
            {
                key: value
                for key, value in dotted(policy.to_dict())
                if value != base.get(key) and "enabled" not in key
            }
            for policy in self.policies
        ]


@dataclass(frozen=True, eq=False)
class AgentHarness(Harness):
    """The harness of an agent that ctxlab describes."""

    agent: Agent

    def grids(self, base: Policy, models: Collection[str], setup: Setup | None = None) -> list[Grid]:
        """A grid for each choice of settings to change. The others stay as `setup` has them."""
        agent, setup = self.agent, setup or Setup(next(iter(models), ""))
        if isinstance(base, AgentPolicy):
            start = base.for_setup(setup)
        else:
            start = agent.policy(agent.changed(agent.present(setup), setup), setup).with_settings(
                base.to_dict()
            )
            start = start.with_settings({own.key: own}) if (own := function_of(base)) else start
        offered = {key: values for key, values in agent.candidates(setup).items() if values}
        chosen = (keys for size in range(len(offered)) for keys in combinations(offered, size + 1))
        return [_grid(start, {key: offered[key] for key in keys}) for keys in chosen]

    def tuned(self, settings: Settings) -> Settings:
        return {key: value for key, value in settings.items() if key in self.sets} or settings

    def config(self, policy: Policy, window: int | None, setups: Sequence[Setup] = ()) -> Config:
        """`setups` are those of the sessions that it is for, where they are known."""
        agent = self.agent
        setup = setups[0] if setups else policy.setup if isinstance(policy, AgentPolicy) else Setup()
        if model := value_in(policy, "model.name"):
            setup, setups = Setup(model, window or PriceList({}).spec(model, None).window), ()
        setup = replace(setup, window=value_in(policy, "model.window") or setup.window or window)
        own = policy.for_setup(setup) if isinstance(policy, AgentPolicy) and policy.agent == agent else None
        values, wanted = (dict(own.values), _set_on_top(own)) if own else ({}, policy)
        if not (own or active_levers(policy)):
            raise InputError(NO_LEVER)
        converted = agent.values_for(wanted, setup)
        switches = own.switched_off if own else switched_off_by(policy)
        switches = [each for each in switches if agent.switches.table(*each)]
        if not (own or converted or switches):
            raise InputError(f"{self.title} can set none of this. It offers {', '.join(agent.settings)}.")
        self._check_trigger(wanted, converted, setup)
        values |= agent.changed(converted, setup) if own else converted
        settable, notes = agent.settable(values, setup)
        written = {key: settable[key] for key in agent.settings if key in settable}  # in a fixed order
        scene = {"model": policy.to_dict()["model"]} if "model" in levers_of(policy) else {}
        does = agent.policy(written, setup).with_settings(scene | settings_for(switches))
        gaps = list(self._agent_gaps(wanted, does))
        return Config(
            agent.write(written, setups or [setup], switches),
            gaps,
            [*notes, *([] if own else self._notes(wanted, does))],
            does,
            written,
        )

    def _check_trigger(self, wanted: Policy, values: Values, setup: Setup) -> None:
        compact = levers_of(wanted).get("compact")
        if not (isinstance(compact, Compact) and compact.enabled and compact.thresholds(setup.window)):
            return
        asked, unbounded = min(compact.thresholds(setup.window).values()), replace(setup, window=None)
        real = self.agent.trigger(values, unbounded) or self.agent.trigger(values, setup)
        if real is not None and real != asked:
            raise InputError(
                f"{self.title} cannot compact at {asked:,}. The nearest trigger that "
                f"{self.agent.trigger_key} allows is {real:,}."
            )

    def _agent_gaps(self, wanted: Policy, does: AgentPolicy) -> Iterator[str]:
        """The agent's own way of compacting or cutting is no gap, unless the policy asked for another."""
        real = levers_of(Policy(self.agent.behaviour(does.values, does.setup)))
        for lever in active_levers(wanted):
            if isinstance(lever, SwitchOff):
                yield from filter(None, [self.agent.unswitchable(wanted)])
                continue
            if lever.key == "model" or lever == real.get(lever.key):
                continue
            alone = only_levers(wanted, [lever.key])
            if lever.key not in real or not self.agent.values_for(alone, does.setup):
                yield f"The config cannot express “{lever.title}” as it is set."
                continue
            asked = (name for name, each in lever.settings().items() if getattr(lever, name) != each.default)
            yield from differences(lever, real[lever.key], [name for name in asked if name not in _CONVERTED])
            yield from self._uncapped(lever, real[lever.key])

    def _uncapped(self, wanted: Lever, real: Lever) -> Iterator[str]:
        if not (isinstance(wanted, Cap) and isinstance(real, Cap)):
            return
        named = [item.rpartition("=")[0] for item in (*wanted.per_tool, *wanted.characters)]
        for tool in [*named, *(["read"] if wanted.tokens and "read" not in map(str.lower, named) else [])]:
            ours, theirs = (_limit_in_characters(cap, tool) for cap in (wanted, real))
            if ours != theirs and abs(ours - theirs) > CHARS_PER_TOKEN:
                which = "other tools" if tool == "*" else tool if tool in named else "reading files"
                yield f"{self.title} has no setting that gives {which} the limit that the what-if has."

    def _notes(self, wanted: Policy, does: AgentPolicy) -> Iterator[str]:
        cap = levers_of(wanted).get("cap")
        if isinstance(cap, Cap) and cap.enabled and cap.tokens and self.agent.output_limit.key in does.values:
            yield IN_CHARACTERS
        if levers_of(wanted).keys() & {"cap", "compact"}:
            yield f"{self.title} cuts and compacts in its own way. To see that, replay with --config."


def _set_on_top(policy: AgentPolicy) -> Policy:
    """The levers that were changed on top of an agent's settings."""
    return only_levers(policy, {key.partition(".")[0] for key in policy.on_top})


def _limit_in_characters(cap: Cap, tool: str) -> float:
    tokens = limit_by_tool(cap.per_tool, cap.tokens)(tool)
    return min(limit_by_tool(cap.characters)(tool), CHARS_PER_TOKEN * tokens)


def _grid(start: AgentPolicy, axes: dict[str, tuple[Any, ...]]) -> Grid:
    needed = start.agent.switched_on(start.values) if start.agent.trigger_key in axes else {}
    return AgentGrid(
        start, tuple(axes.values()), lambda *values: dict(zip(axes, values, strict=True)) | needed
    )


AGENT_HARNESSES = tuple(
    AgentHarness(agent.key, agent.title, agent.file, agent.lever_keys, (), None, agent)
    for agent in AGENTS.values()
)
