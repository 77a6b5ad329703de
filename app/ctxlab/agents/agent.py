"""An agent under some settings, as a policy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import inf
from typing import Any

from ctxlab.agents.description import Description
from ctxlab.agents.settings_file import SettingsFile, Values
from ctxlab.agents.setup import (
    Setup,
)
from ctxlab.agents.switches import Named
from ctxlab.levers.model import Model
from ctxlab.levers.policy import VERSION, Policy, dotted, levers_of
from ctxlab.levers.switch_off import SwitchOff, matches_any, settings_for
from ctxlab.session.errors import InputError
from ctxlab.session.inventory import items_of
from ctxlab.session.items import ItemKind
from ctxlab.session.model import Session
from ctxlab.session.toml_text import check_version
from ctxlab.session.units import named

# A simulated compaction differs a little from a recorded one, and that would swamp so small a saving.
_TOO_LITTLE_TO_MOVE_EDITS = 0.05  # of the compaction trigger


class Agent(Description):
    """A coding agent that ctxlab describes, and can replay a session under."""

    def policy(self, values: Values, setup: Setup | None = None) -> "AgentPolicy":
        """The agent under these values. Its levers are those for `setup`, until it meets a session."""
        parsed = {
            key: self.settings[key].parse(key, value) for key, value in values.items() if value is not None
        }
        return AgentPolicy(self, SettingsFile(parsed), setup or Setup())

    def unswitchable(self, policy: Policy) -> str:
        """What a policy switches off that the settings file cannot, in words. Empty if there is nothing."""
        if not (left := [each for each in switched_off_by(policy) if not self.switches.table(*each)]):
            return ""
        names = named([name for _, name in left])
        return (
            f"The config cannot switch off {names}, so by itself it saves less than the what-if. "
            f"For {left[0][1]}: {self.switches.by_hand(*left[0])}"
        )

    def recognise(self, policy: Policy, setup: Setup) -> "AgentPolicy | None":
        """The agent under the values that give exactly this policy's levers, if there are any."""
        if isinstance(policy, AgentPolicy):
            return policy.for_setup(setup) if policy.agent == self else None
        if not levers_of(policy):
            return None
        # A lever that is off, because the record stands, still holds the values.
        described = policy.with_settings({f"{key}.enabled": True for key in levers_of(policy)})
        present = self.present(setup)
        try:
            values = present | self.values_for(described, setup)
        except InputError:
            return None
        for usual in (present, self.defaults(setup)):
            if self.trigger(values, setup) == self.trigger(
                values | {self.trigger_key: usual[self.trigger_key]}, setup
            ):
                values[self.trigger_key] = usual[self.trigger_key]
                break
        own = self.policy(self.changed(values, setup), setup).with_settings(
            settings_for(switched_off_by(policy))
        )
        return own if levers_of(own) == levers_of(policy) else None


class AgentPolicy(Policy):
    """An agent's whole behaviour under a settings file, with any general settings on top.

    Its levers depend on the session's model and on the agent's version, so it adapts to each session.
    """

    def __init__(
        self,
        agent: Agent,
        file: SettingsFile,
        setup: Setup,
        on_top: Mapping[str, Any] | None = None,
        frees_little: bool = False,
    ) -> None:
        """With `frees_little`, what is switched off leaves the recorded compactions where they are."""
        self.agent, self.file, self.setup, self.on_top = agent, file, setup, dict(on_top or {})
        harmless = ("cache.", f"{SwitchOff.key}.") if frees_little else ("cache.",)
        others_act = any(not key.startswith(harmless) for key in self.on_top)
        model = Model.settings()["name"].parse("model.name", self.on_top.get("model.name"))
        self._running = replace(setup, model=model) if model else setup
        super().__init__(agent.levers(self.values, self._running, others_act))
        self._levers = super().with_settings(self.on_top)._levers

    @cached_property
    def values(self) -> Values:
        """The file's values for the session's model."""
        own = [
            each for name, each in self.file.by_model.items() if self.agent.names_model(name, self._running)
        ]
        return {**self.file.values, **(own[-1] if own else {})}

    @property
    def switched_off(self) -> list[Named]:
        """What its file switches off, and what is switched off on top."""
        return list(dict.fromkeys([*self.file.switched_off, *switched_off_by(self)]))

    @property
    def other_levers(self) -> list[str]:
        """The keys of the general levers on top. Switching off counts as one of the agent's own settings."""
        keys = dict.fromkeys(key.partition(".")[0] for key in self.on_top)
        return [key for key in keys if key != SwitchOff.key]

    @property
    def beyond_file(self) -> list[str]:
        """The settings on top that the agent's settings file cannot hold."""
        in_file = all(self.agent.switches.table(*each) for each in switched_off_by(self))
        return [key for key in self.on_top if not (in_file and key.startswith(f"{SwitchOff.key}."))]

    def config_text(self, setups: Sequence[Setup] = ()) -> str:
        """The settings file for its values and switches. `setups` are those of the sessions, if several."""
        return self.agent.write(self.values, setups or [self.setup], self.switched_off)

    def with_settings(self, settings: Mapping[str, Any]) -> "AgentPolicy":
        """A copy with these settings on top. Their keys may be the levers' or the agent's own."""
        check_version(settings.get("version", VERSION), VERSION, "policy")
        given = dict(dotted(settings))
        own = {
            key: self.agent.settings[key].parse(key, given.pop(key))
            for key in given.keys() & self.agent.settings
        }
        values = {key: value for key, value in {**self.file.values, **own}.items() if value is not None}
        by_model = {
            model: {key: value for key, value in each.items() if key not in own}
            for model, each in self.file.by_model.items()
        }
        # As in any policy, a setting turns its lever on again.
        on_top = {
            key: value
            for key, value in self.on_top.items()
            if not (
                key.endswith(".enabled") and any(new.startswith(key.removesuffix("enabled")) for new in given)
            )
        }
        on_top |= {f"{key.partition('.')[0]}.enabled": True for key in self.on_top.keys() - on_top.keys()}
        return self._with(replace(self.file, values=values, by_model=by_model), self.setup, on_top | given)

    def for_setup(self, setup: Setup) -> "AgentPolicy":
        """The same settings in another session."""
        return self if setup == self.setup else self._with(self.file, setup, self.on_top)

    def is_idle_in(self, setup: Setup) -> bool:
        """Whether it is sure to turn no lever on in a session. Adapting it would take far longer."""
        if self.on_top or self.file.by_model or self.file.switched_off:
            return False
        return not any(each.get("enabled", True) for each in self.agent.levers(self.values, setup).values())

    def _with(self, file: SettingsFile, setup: Setup, on_top: Mapping[str, Any]) -> "AgentPolicy":
        return AgentPolicy(self.agent, file, setup, on_top)

    def _for_session(self, session: Session, learnt: dict[str, Any]) -> Policy:
        if self.agent.key not in learnt:
            learnt[self.agent.key] = self.agent.setup(session)
        adapted = self.for_setup(learnt[self.agent.key])._with_switches_on_top(session)
        lever = levers_of(adapted).get(SwitchOff.key)
        if not isinstance(lever, SwitchOff):
            return adapted
        trigger = self.agent.trigger(adapted.values, adapted.setup) or inf
        frees_little = not lever.enabled or lever.freed_tokens(session) < _TOO_LITTLE_TO_MOVE_EDITS * trigger
        return AgentPolicy(self.agent, adapted.file, adapted.setup, adapted.on_top, frees_little)

    def _with_switches_on_top(self, session: Session) -> "AgentPolicy":
        if not self.file.switched_off:
            return self
        # What the session never had was off already, and must not count as a change.
        items = [(item.kind, item.name) for item in items_of(session)]
        found = [each for each in self.file.switched_off if matches_any(*each, items)]
        return self._with(replace(self.file, switched_off=()), self.setup, settings_for(found) | self.on_top)

    def _notes(self) -> tuple[str, ...]:
        notes = [*self.file.warnings, *self.agent.cautions(self.values, self.setup)]
        selected, recorded = self.file.model, self.setup.model
        bare = selected.lower().rpartition("/")[2].removesuffix("[1m]")
        is_routed = bare.startswith(("auto", "default"))
        if recorded and bare not in recorded.lower() and not is_routed and "model.name" not in self.on_top:
            notes.append(
                f"The settings select the model {selected[:60]}, and the what-if stays on the trace's "
                f"{recorded}. Set model.name to change that."
            )
        return tuple(notes)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, AgentPolicy)
            and (self.agent, self.file, self.on_top.keys()) == (other.agent, other.file, other.on_top.keys())
            and self._levers == other._levers
        )

    def __hash__(self) -> int:
        return hash((super().__hash__(), *sorted(self.file.values.items())))


def switched_off_by(policy: Policy) -> list[Named]:
    """The kind and name of everything that a policy's lever switches off."""
    lever = levers_of(policy).get(SwitchOff.key)
    if not (isinstance(lever, SwitchOff) and lever.enabled):
        return []
    return [(kind, name) for kind in ItemKind for name in lever.names(kind)]
