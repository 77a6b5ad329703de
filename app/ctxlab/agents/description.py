"""What is known of an agent: its settings, what they do, and how a log and a file show them."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar

import tomli_w

from ctxlab.agents.settings_file import SettingsFile, Table, Values, found_at, nested, parse_table, value_at
from ctxlab.agents.setup import (
    Setup,
    TestedCall,
    cut_length,
    result_lengths,
    roundest,
    tested_calls,
    version_numbers,
)
from ctxlab.agents.switches import Named, Switches, merged
from ctxlab.levers.cap import Cap, limit_by_tool
from ctxlab.levers.compact import Compact
from ctxlab.levers.estimates import CHARS_PER_TOKEN
from ctxlab.levers.plan import Summariser
from ctxlab.levers.policy import Policy, levers_of
from ctxlab.levers.settings import Setting, Unit
from ctxlab.session.errors import InputError
from ctxlab.session.model import Session

Levers = dict[str, dict[str, Any]]  # the settings of each lever, as a policy file holds them
TRIGGERS = tuple(1000 * each for each in (40, 50, 65, 80, 100, 125, 150, 175, 200, 250, 350, 500))
_OLDER_TRIGGERS = 0.8  # older versions fire down to this share of today's default
_SLACK = 1.05  # by which our count of a size may exceed the agent's
_NOTICE_CHARS = 400  # at most this much is added to a result that was cut


@dataclass(frozen=True)
class OutputLimit:
    """The setting that limits tool output, and what it applies to."""

    key: str
    tools: tuple[str, ...]  # names may hold *
    exempt: tuple[str, ...] = ()
    chars_per_unit: float = 1

    def items(self, value: int) -> list[str]:
        """The limit as `cap.characters` takes it."""
        limit = round(value * self.chars_per_unit)
        return [*(f"{tool}=off" for tool in self.exempt), *(f"{tool}={limit}" for tool in self.tools)]


class Description(ABC):
    """A coding agent: its settings under their real names, their defaults, and what they do.

    Methods take `values` as a settings file holds them, so a key that is left out has its default.
    """

    key: ClassVar[str]  # also the format of its traces, and the name of its preset
    title: ClassVar[str]
    about: ClassVar[str]  # what its preset does
    file: ClassVar[str]  # where its settings go
    syntax: ClassVar[str]  # as `parse_table` takes it
    measured: ClassVar[tuple[int, ...]]  # the version whose behaviour is described
    settings: ClassVar[Mapping[str, Setting]]
    trigger_key: ClassVar[str]  # the setting that moves the compaction trigger
    switch_key: ClassVar[str] = ""  # the one that turns automatic compaction off, if any
    counts: ClassVar[str]  # what its trigger tests, as a choice of `compact.counts`
    output_limit: ClassVar[OutputLimit]
    switches: ClassVar[Switches]
    finding_out: ClassVar[str]  # how to see the part of its prompt that its log lacks
    lowest_trigger: ClassVar[int | None] = None  # of the automatic compactions seen in public logs
    lever_keys: ClassVar[tuple[str, ...]]  # the general settings that it has a setting for
    unmodelled: ClassVar[Mapping[str, str]]  # keys that affect the context, with what each does
    other_keys: ClassVar[tuple[str, ...]]  # unrelated keys that tell its file from another agent's

    def __reduce__(self) -> tuple[type["Description"], tuple[()]]:
        return type(self), ()

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self)

    def __hash__(self) -> int:
        return hash(self.key)

    @abstractmethod
    def trigger(self, values: Values, setup: Setup) -> int | None:
        """The size at which it compacts. None if it never does, or if that rests on an unknown window."""

    @abstractmethod
    def with_trigger(self, tokens: int, setup: Setup) -> Values:
        """The values that make it compact at this size, or as near to it as it allows."""

    @abstractmethod
    def candidates(self, setup: Setup) -> dict[str, tuple[Any, ...]]:
        """The values worth searching, for each setting that can lower the cost."""

    @abstractmethod
    def _levers(self, values: Values, setup: Setup) -> Levers:
        """Its whole behaviour. `values` has every key."""

    def defaults(self, setup: Setup) -> dict[str, Any]:
        """The value of each setting where no file sets it."""
        return {key: declared.default for key, declared in self.settings.items()}

    def present(self, setup: Setup) -> dict[str, Any]:
        """The value of each setting in a session, as far as its log shows."""
        return self.defaults(setup) | dict(setup.shown)

    def changed(self, values: Values, setup: Setup) -> dict[str, Any]:
        """The values that a settings file must hold, which are those that are not defaults."""
        defaults = self.defaults(setup)
        return {key: value for key, value in values.items() if value is not None and value != defaults[key]}

    def switched_on(self, values: Values) -> dict[str, Any]:
        """What must change in these values before a trigger has any effect."""
        return {self.switch_key: True} if values.get(self.switch_key) is False else {}

    def hides_trigger(self, values: Values, setup: Setup) -> bool:
        """Whether a session that shows no setting would have gone just the same under this other trigger."""
        is_other = self.trigger(values, setup) != self.trigger({}, setup)
        return is_other and not setup.shown and self._fits_record(values, setup)

    def values_for(self, policy: Policy, setup: Setup) -> dict[str, Any]:
        """The values that come nearest to a policy of general levers. Empty if it can set none of it."""
        values: dict[str, Any] = {}
        compact, cap = (levers_of(policy).get(key) for key in ("compact", "cap"))
        if isinstance(compact, Compact) and compact.enabled:
            if thresholds := compact.thresholds(setup.window):
                values |= self.with_trigger(min(thresholds.values()), setup)
            elif compact.thresholds(1):
                raise InputError("This conversion needs the model's window. Set model.window.")
            elif self.switch_key and not (compact.at or compact.events):
                values[self.switch_key] = False
        if isinstance(cap, Cap) and cap.enabled:
            limit, tool = self.output_limit, self.output_limit.tools[0]
            tokens, chars = limit_by_tool(cap.per_tool, cap.tokens)(tool), limit_by_tool(cap.characters)(tool)
            if (chars := min(chars, tokens * CHARS_PER_TOKEN)) < float("inf"):
                values[limit.key] = self.clamped(limit.key, round(chars / limit.chars_per_unit))
        return values

    def clamped(self, key: str, value: int) -> int:
        """The nearest value that a setting accepts."""
        return int(min(max(value, self.settings[key].low), self.settings[key].most))

    def setup(self, session: Session) -> Setup:
        """What a session's log shows."""
        setup = Setup.of_model(session)
        if session.format != self.key:
            return setup
        setup = self._with_habits(
            replace(setup, own=True, version=version_numbers(session.agent_version)), session
        )
        setup = self._with_compactions(setup, list(tested_calls(session, self.counts)))
        lengths = result_lengths(session, self.output_limit.items(1))
        shown = {**dict(setup.shown), **self._shown_trigger(setup), **self._shown_limit(lengths, setup)}
        longest = *setup.longest, (self.output_limit.key, max(lengths, default=0))
        return replace(setup, shown=tuple(shown.items()), longest=longest)

    def write(self, values: Values, setups: Sequence[Setup] = (), switched_off: Iterable[Named] = ()) -> str:
        """The text of a settings file that holds these values, for sessions like `setups`."""
        table = self._table({key: value for key, value in values.items() if value is not None}, setups)
        table = merged(table, self.switches.whole_table(switched_off))
        return tomli_w.dumps(table) if self.syntax == "toml" else json.dumps(table, indent=2)

    def read(self, text: str) -> SettingsFile:
        """The values in a settings file. Raises InputError for one that the agent would not take."""
        table = parse_table(text, self.syntax)
        file = self._file(table)
        warnings = (
            f"{key[:80]} {effect}, which ctxlab does not model."
            for pattern, effect in self.unmodelled.items()
            for key, _ in found_at(table, pattern)
        )
        model = value_at(table, "model.name") or value_at(table, "model")
        return replace(
            file,
            warnings=(*file.warnings, *warnings, *self.switches.warnings(table)),
            model=model if isinstance(model, str) else "",
            switched_off=tuple(self.switches.read(table)),
        )

    def names_model(self, name: str, setup: Setup) -> bool:
        """Whether a name in `SettingsFile.by_model` is the session's model, dated or routed or not."""
        _, found, rest = setup.model.lower().partition(name.lower() or "/")
        return bool(found) and (not rest or rest[0] in "[@" or rest[1:3] in ("20", "v1", "v2"))

    def unlogged_summariser(self, model: str) -> Summariser | None:
        """Who writes a summary that the log has no usage for. None if it is the agent, over its cache."""
        return None

    def settable(self, values: Values, setup: Setup) -> tuple[Values, list[str]]:
        """The values as a file can hold them for this setup, with a note on any that had to change."""
        return values, []

    def behaviour(self, values: Values, setup: Setup) -> Levers:
        """The levers that do all that the agent does under some values."""
        return self._levers(self.defaults(setup) | dict(values), setup)

    def levers(self, values: Values, setup: Setup, others_act: bool = False) -> Levers:
        """The levers for some values. Where nothing moves a recorded edit, its lever is off."""
        values, present = self.defaults(setup) | dict(values), self.present(setup)
        levers = self._levers(values, setup)
        if not setup.own:
            return levers
        before = self._present_levers(setup)
        levers["cap"]["enabled"] = self._cuts_more(values, present, setup)
        moved = others_act or levers["cap"]["enabled"] or levers.get("clear") != before.get("clear")
        moved = moved or not self._fits_record(values, setup)
        moved = moved or _without_trigger(levers["compact"]) != _without_trigger(before["compact"])
        for key in levers.keys() & {"clear", "compact"}:
            levers[key]["enabled"] = moved and levers[key].get("enabled", True)
        return levers

    def cautions(self, values: Values, setup: Setup) -> list[str]:
        """What a what-if on one session cannot show about these values."""
        key, present = self.output_limit.key, self.present(setup)
        if setup.own and values.get(key, self.defaults(setup)[key]) > present[key] > 0:
            return [f"The trace holds only what {key} let through, so the what-if cannot raise it."]
        return []

    @lru_cache(maxsize=8)  # noqa: B019 (there is one of each agent, and a search asks for one setup many times)
    def _present_levers(self, setup: Setup) -> Levers:
        return self._levers(self.present(setup), setup)

    def _file(self, table: Table) -> SettingsFile:
        given = {key: value for key in self.settings if (value := value_at(table, key)) is not None}
        return SettingsFile({key: self._parsed(key, value) for key, value in given.items()})

    def _parsed(self, key: str, given: object) -> Any:
        """A file must spell a value as the agent reads it, so "100k" is no number there."""
        declared = self.settings[key]
        if isinstance(given, str) and declared.unit is not Unit.CHOICE and not key.startswith("env."):
            wanted = "true or false" if declared.unit is Unit.FLAG else "a number"
            raise InputError(f"{key} must be {wanted}, with no quotes, not {given[:60]!r}.")
        return declared.parse(key, given)

    def _table(self, values: Values, setups: Sequence[Setup]) -> Table:
        return nested(values)

    def _with_habits(self, setup: Setup, session: Session) -> Setup:
        return setup

    def _with_compactions(self, setup: Setup, calls: list[TestedCall]) -> Setup:
        fired = min(
            (call.size for call in calls if call.compaction and call.compaction.automatic), default=None
        )
        unfired = max((call.size for call in calls if not call.compaction), default=0)
        return replace(setup, fired=fired, unfired=unfired)

    def _shown_trigger(self, setup: Setup) -> Values:
        if (default := self.trigger({}, setup)) is None:
            return {}
        if setup.fired is None:
            return {self.switch_key: False} if self.switch_key and setup.unfired > _SLACK * default else {}
        if setup.fired >= default * (_OLDER_TRIGGERS if setup.is_before(*self.measured) else 1 / _SLACK):
            return {}
        low = setup.unfired if setup.unfired < setup.fired else setup.fired / _SLACK
        return self.changed(self._roundest_trigger(low, setup.fired, setup), setup)

    def _roundest_trigger(self, low: float, high: int, setup: Setup) -> Values:
        return self.with_trigger(roundest(low, high), setup)

    def _older_trigger(self, default: int, setup: Setup) -> int:
        """The default trigger of the session's own version, which its compactions show."""
        if setup.fired and setup.is_before(*self.measured) and setup.fired >= _OLDER_TRIGGERS * default:
            return min(default, max(setup.fired - 1, setup.unfired))
        return default

    def _shown_limit(self, lengths: list[int], setup: Setup) -> Values:
        limit = self.output_limit
        default = self.defaults(setup)[limit.key] * limit.chars_per_unit
        cut = cut_length(lengths)
        if cut and self.settings[limit.key].low + _NOTICE_CHARS < cut < 0.8 * default:
            low, high = (cut - _NOTICE_CHARS) / limit.chars_per_unit, round(cut / limit.chars_per_unit)
            # Alike results can be this close by chance, but seldom just above a round number.
            if (value := roundest(low, high)) % 1000 == 0 and cut > 10 * _NOTICE_CHARS:
                return {limit.key: value}
        return {}

    def _cuts_more(self, values: Values, present: Values, setup: Setup) -> bool:
        limit = self.output_limit
        value = values[limit.key]
        return bool(
            0 < value < present[limit.key] and value * limit.chars_per_unit < dict(setup.longest)[limit.key]
        )

    def _fits_record(self, values: Values, setup: Setup) -> bool:
        """Whether the agent would have compacted just where it did."""
        trigger = self.trigger(values, setup)
        if trigger == self.trigger(self.present(setup), setup):
            return True
        if trigger is None:
            return setup.fired is None
        return setup.unfired < trigger and (setup.fired is None or trigger <= setup.fired)


def _without_trigger(compact: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in compact.items() if name not in ("trigger", "share", "headroom")}
