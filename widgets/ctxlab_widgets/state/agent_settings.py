"""The policy being edited, seen as the settings of the agent that recorded the trace."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from PySide6.QtCore import QObject, Signal

from ctxlab.agents.agent import Agent, AgentPolicy
from ctxlab.agents.registry import agent_of
from ctxlab.agents.settings_file import Values
from ctxlab.agents.setup import Setup
from ctxlab.levers.policy import Policy, levers_of
from ctxlab.session.errors import InputError
from ctxlab.session.model import Session
from ctxlab_widgets.state.policy_history import PolicyHistory


class AgentSettings(QObject):
    """A view of a `PolicyHistory` under an agent's own keys. Every change is a step of that history."""

    changed = Signal()

    def __init__(self, history: PolicyHistory) -> None:
        super().__init__()
        self._history = history
        self.agent: Agent | None = None
        self.setup = Setup()
        self.own: AgentPolicy | None = None  # the history's policy, unless it is one of general levers
        self.shown = False  # the user sees these settings, and not the general levers
        self._preferred = True
        self._is_behind = False  # the policy is to be looked at once a drag has ended
        history.changed.connect(self._follow)
        history.settled.connect(lambda: self._follow() if self._is_behind else None)

    def use(self, session: Session, setup: Setup) -> None:
        """Follow the agent that recorded a session, if it is a known one."""
        self.agent, self.setup = agent_of(session.format), setup
        self._follow()

    def show(self, shown: bool) -> None:
        """Choose between these settings and the general levers."""
        self._preferred, self.shown = shown, shown and self.agent is not None
        self._announce()

    def present(self) -> AgentPolicy:
        """The agent under the settings that the log shows."""
        assert self.agent is not None
        return self._policy_for(self.agent.present(self.setup))

    def policy(self) -> AgentPolicy:
        """The agent under the values on screen."""
        return self.own or self.present()

    def values(self) -> dict[str, Any]:
        """The value of every setting."""
        policy = self.policy()
        return policy.agent.defaults(self.setup) | dict(policy.values)

    def trigger(self) -> int | None:
        """The size at which the agent compacts under the values on screen."""
        policy = self.policy()
        return policy.agent.trigger(policy.values, self.setup)

    def change(self, values: Values, settle: bool = True) -> None:
        """Set some values. Raises InputError for one that the agent does not take."""
        if not settle:
            self._history.change(values, settle)
            return
        changed = self.policy().with_settings(values)
        self._use(changed.values, changed.on_top)

    def replace_lever(self, key: str, settings: Mapping[str, object]) -> None:
        """Give a general lever these settings, on top of the agent's own. With none, it is taken off."""
        policy = self.policy()
        others = {name: value for name, value in policy.on_top.items() if not name.startswith(f"{key}.")}
        self._use(policy.values, {**others, **settings})

    def _use(self, values: Values, on_top: Mapping[str, object]) -> None:
        policy = self._policy_for(values).with_settings(on_top)
        self._history.replace(Policy() if policy == self.present() else policy)

    def _policy_for(self, values: Values) -> AgentPolicy:
        assert self.agent is not None
        return self.agent.policy(self.agent.changed(values, self.setup), self.setup)

    def _follow(self) -> None:
        """Show whichever view can hold the policy, and otherwise the one that the user chose."""
        policy, before, self.own = self._history.policy, self.own, None
        # A general lever's card must not give way to the agent's settings under the hand that drags it.
        is_dragged = self._history.drag is not None and self._history.in_gesture
        self._is_behind = is_dragged and not isinstance(policy, AgentPolicy)
        if self.agent and not self._is_behind:
            with suppress(InputError):  # a policy that it has no values for
                self.own = self.agent.recognise(policy, self.setup) if levers_of(policy) else self.present()
        if self.own is None or not levers_of(policy):
            self.shown = self.own is not None and self._preferred
        elif before is None or before.values != self.own.values:
            self.shown = True
        self._announce()

    def _announce(self) -> None:
        self._history.agent_policy = self.policy() if self.shown else None
        self.changed.emit()
