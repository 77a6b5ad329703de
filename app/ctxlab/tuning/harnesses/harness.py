"""What a harness is: the settings worth searching, and a writer for its config."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice
from typing import Any, TypeVar

from ctxlab.agents.presets import presets
from ctxlab.agents.setup import Setup
from ctxlab.levers.compact import Compact
from ctxlab.levers.estimates import CHARS_PER_TOKEN as CHARS_PER_TOKEN
from ctxlab.levers.lever import Lever
from ctxlab.levers.policy import Policy, active_levers, levers_of
from ctxlab.session.errors import InputError
from ctxlab.tuning.grid import Grid, Settings, value_in

L = TypeVar("L", bound=Lever)
NO_LEVER = "No lever is on, so there is nothing to set."
IN_CHARACTERS = f"The cap is in characters, taken as {CHARS_PER_TOKEN} to a token."
TRIGGERS = tuple(1000 * each for each in (10, 15, 20, 30, 40, 50, 65, 80, 100, 125, 150, 200, 250, 350, 500))
CAPS = (2000, 4000, 7000)
# These describe the simulation, and no harness has a setting for them.
_ASSUMPTIONS = ("summary_tokens", "reinjected", "keep_recorded", "event_tokens", "warm", "boundary")


@dataclass(frozen=True)
class Offer:
    """One lever that the harness really has. `make` turns a value of each axis into settings."""

    make: Callable[..., Settings]
    axes: tuple[tuple[Any, ...], ...]
    suits: Callable[[str], bool] = lambda model: True
    turns_cache_on: bool = False


LIFETIMES = Offer(lambda ttl: {"cache.ttl": ttl}, (("5m", "1h"),))
OUTPUT_CAPS = Offer(lambda tokens: {"cap.tokens": tokens}, (CAPS,))


@dataclass
class Draft:
    """A config being written. `does` gathers the settings that would simulate it."""

    policy: Policy
    window: int | None
    does: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)  # what the config sets, under the harness's names

    def lever(self, kind: type[L]) -> L | None:
        """The policy's active lever of this kind, if any."""
        return next((each for each in active_levers(self.policy) if isinstance(each, kind)), None)

    def value(self, key: str) -> Any:
        """The policy's value for a dotted key, or None if it is off."""
        return value_in(self.policy, key)

    def compact_trigger(self) -> int | None:
        """The compaction trigger in tokens, however the policy gives it."""
        compact = self.lever(Compact)
        if compact and compact.trigger is None and (compact.share or compact.headroom is not None):
            self.known_window()
        return min(compact.thresholds(self.window).values(), default=None) if compact else None

    def known_window(self) -> int:
        """The model's window. Raises InputError if it is unknown."""
        if self.window is None:
            raise InputError("This conversion needs the model's window. Set model.window.")
        return self.window

    def lifetime(self) -> str | None:
        """The cache lifetime that the policy sets, if any. It is also noted in `does`."""
        if (ttl := self.value("cache.ttl")) in (None, "recorded") or self.value("cache.mode") == "off":
            return None
        self.does |= {"cache.ttl": ttl, "cache.mode": self.value("cache.mode")}
        return str(ttl)


@dataclass(frozen=True)
class Config:
    """A harness's config for a policy, and how the two differ."""

    text: str
    gaps: list[str]  # where it differs from the policy
    notes: list[str]
    policy: Policy  # what the config really does
    values: Settings = field(default_factory=dict)  # what it sets, under the harness's own names


@dataclass(frozen=True, eq=False)
class Harness:
    """An agent, API or framework: the settings that it offers, and how to write its config."""

    key: str
    title: str
    place: str  # where the config goes
    sets: tuple[str, ...]  # the settings that its user can change
    offers: Sequence[Offer]
    # It raises InputError for a value that the harness would reject. An agent's description writes for it.
    write: Callable[[Draft], str] | None

    def grids(self, base: Policy, models: Collection[str], setup: Setup | None = None) -> list[Grid]:
        """A grid for each choice of levers to change. The others stay as recorded."""
        offers = [offer for offer in self.offers if all(map(offer.suits, models))]
        return [_grid(base, some) for size in range(len(offers)) for some in combinations(offers, size + 1)]

    def tuned(self, settings: Settings) -> Settings:
        """The settings without those that only imitate what the harness does anyway."""
        imitating = {key for offer in self.offers for key in offer.make(*(axis[0] for axis in offer.axes))}
        own = {key: value for key, value in settings.items() if key in self.sets or key not in imitating}
        return {key: value for key, value in own.items() if value is not None} or settings

    def config(self, policy: Policy, window: int | None, setups: Sequence[Setup] = ()) -> Config:
        """The config for a policy. Raises InputError if the harness can set none of it, or rejects it."""
        draft = Draft(policy, value_in(policy, "model.window") or window)
        if not active_levers(policy):
            raise InputError(NO_LEVER)
        assert self.write is not None
        text, does = self.write(draft), Policy(draft.does)
        if not draft.does:
            raise InputError(f"{self.title} can set none of this. It offers {', '.join(self.sets)}.")
        gaps = list(self._gaps(_in_tokens(policy, draft.window), _in_tokens(does, draft.window)))
        scene = {"model": policy.to_dict()["model"]} if "model" in levers_of(policy) else {}
        return Config(text, gaps, draft.notes, does.with_settings(scene), draft.values)

    def _gaps(self, wanted: Policy, does: Policy) -> Iterator[str]:
        built_in = levers_of(presets()[self.key].policy) if self.key in presets() else {}
        for lever in active_levers(wanted):
            if (real := levers_of(does).get(lever.key)) is None:
                if lever != built_in.get(lever.key):
                    yield f"The config cannot express “{lever.title}” as it is set."
                continue
            yield from differences(lever, real, lever.settings())


def differences(lever: Lever, real: Lever, names: Iterable[str]) -> Iterator[str]:
    """A sentence for each of these settings in which a lever differs from what a config really does."""
    for name in names:
        declared = lever.settings()[name]
        ours, theirs = (declared.to_text(getattr(each, name)) or "none" for each in (lever, real))
        if ours != theirs and name not in _ASSUMPTIONS:
            yield f"{lever.key}.{name} is {ours} in the what-if, but the harness would use {theirs}."
        elif ours != theirs and getattr(lever, name) != declared.default:
            yield f"{lever.key}.{name} is an assumption of the what-if, which no config can hold."


def imitation(preset: str, key: str, **changes: Any) -> dict[str, Any]:
    """A lever as a preset has it, with changes, and without the values that are defaults anyway."""
    lever = levers_of(presets()[preset].policy)[key]
    own = {name: getattr(lever, name) for name in lever.settings()}
    unusual = {name: value for name, value in own.items() if value != lever.settings()[name].default}
    return {f"{key}.{name}": value for name, value in (unusual | changes).items()}


def at_least(value: int, least: int, what: str) -> int:
    """The value itself. Raises InputError if it is below `least`."""
    if value < least:
        raise InputError(f"{what} must be at least {least:,}, and this one would be {value:,}.")
    return value


def exact_names(names: Sequence[str]) -> list[str]:
    """The tool names that hold no wildcard."""
    return [name for name in names if not set(name) & set("*?[")]


def _grid(base: Policy, offers: Sequence[Offer]) -> Grid:
    def make(*values: Any) -> Settings:
        left = iter(values)
        parts = [offer.make(*islice(left, len(offer.axes))) for offer in offers]
        return {key: value for part in parts for key, value in part.items()}

    return Grid(base, tuple(axis for offer in offers for axis in offer.axes), make)


def _in_tokens(policy: Policy, window: int | None) -> Policy:
    """With compaction's thresholds as one trigger, so that two ways of saying it compare equal."""
    compact = levers_of(policy).get("compact")
    if not (window and compact and compact.enabled):
        return policy
    trigger = min(compact.thresholds(window).values(), default=None)
    return policy.with_settings({"compact": {"trigger": trigger, "share": None, "headroom": None}})
