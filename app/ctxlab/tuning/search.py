"""The policies that a sweep or a recommendation scores."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from ctxlab.agents.agent import AgentPolicy
from ctxlab.agents.registry import AGENTS
from ctxlab.agents.setup import Setup
from ctxlab.levers.function.lever import Function
from ctxlab.levers.policy import Policy, without_lever
from ctxlab.tuning.grid import Grid, Settings, value_in
from ctxlab.tuning.harnesses.agents import AgentGrid
from ctxlab.tuning.harnesses.harness import Harness
from ctxlab.tuning.inputs import Profile
from ctxlab.tuning.table import RECORD


@dataclass(frozen=True, eq=False)
class SearchSpace:
    """The policies to score: the record, what "change nothing" means, and then every point."""

    unchanged: Policy
    grids: Sequence[Grid]
    is_sweep: bool  # the user chose the points; otherwise they are all that a harness offers

    @classmethod
    def of_harness(cls, harness: Harness, given: Policy, profiles: Collection[Profile]) -> "SearchSpace":
        """The settings that a harness offers for these sessions.

        `given` holds the circumstances, and may be the settings file to start from.
        """
        model = value_in(given, "model.name")
        models = [model] if model else {profile.model for profile in profiles}
        if any(profile.without_cache_counts for profile in profiles):
            # Caching may be on already, so turning it on promises nothing.
            harness = replace(
                harness, offers=tuple(each for each in harness.offers if not each.turns_cache_on)
            )
        grids = harness.grids(given, models, next(iter(setups_of(harness.key, profiles)), None))
        if grids and isinstance(first := grids[0], AgentGrid):
            # With nothing changed, so that no setting is credited with what the rest of the file does.
            grids.insert(0, AgentGrid(first.base, (), dict))
        return cls(given, grids, False)

    @classmethod
    def of_grid(cls, grid: Grid) -> "SearchSpace":
        """The points of one grid."""
        return cls(circumstances(grid.base), [grid], True)

    def only(self, points: Sequence[int]) -> "SearchSpace":
        """The search of just these points, each as a grid of its own."""
        places = [(grid, values) for grid in self.grids for values in product(*grid.axes)]
        picked = (places[point] for point in points)
        return replace(self, grids=[replace(grid, axes=tuple(zip(values))) for grid, values in picked])

    @cached_property
    def settings(self) -> list[Settings]:
        """The varied settings of each point, through all the grids, under the levers' keys."""
        return [settings for grid in self.grids for settings in grid.settings]

    @cached_property
    def values(self) -> list[Settings]:
        """The same, under an agent's own keys where the search is of an agent's settings."""
        return [values for grid in self.grids for values in grid.values]

    @cached_property
    def points(self) -> list[Policy]:
        """The whole policy of each point, in the same order."""
        return [policy for grid in self.grids for policy in grid.policies]

    @property
    def policies(self) -> list[Policy]:
        """The record, the unchanged policy, and then the points."""
        return [RECORD, self.unchanged, *self.points]


def circumstances(policy: Policy) -> Policy:
    """The part of a policy that is given and not tuned: the model, having no cache, or how it behaves."""
    keys = ("model.name", "model.window", "model.reserve", "cache.boundary")
    settings = {key: value for key in keys if (value := value_in(policy, key)) not in (None, False)}
    return Policy(settings | ({"cache.mode": "off"} if value_in(policy, "cache.mode") == "off" else {}))


def sets_levers(policy: Policy) -> bool:
    """Whether a policy holds more than circumstances, an agent's settings file and the user's function."""
    general = without_lever(
        Policy(policy.on_top) if isinstance(policy, AgentPolicy) else policy, Function.key
    )
    return general != circumstances(general)


def setups_of(harness: str, profiles: Collection[Profile]) -> list[Setup]:
    """The setups of a harness's sessions. The first has the usual settings, and then the largest window.

    A session that is too short to show its trigger counts for every trigger that it may have had. Without
    any session of its own, it gets the others' models, since their settings mean nothing to it.
    """
    own = [profile for profile in profiles if profile.setup.own and profile.format == harness]
    counts = Counter(profile.setup.shown for profile in own)
    for shown in counts:
        counts[shown] += sum(AGENTS[harness].hides_trigger(dict(shown), each.setup) for each in own)

    def rank(profile: Profile) -> tuple[int, ...]:
        return counts[profile.setup.shown], profile.setup.window or 0, profile.calls

    setups = (profile.setup for profile in sorted(own or profiles, key=rank, reverse=True))
    return list(
        dict.fromkeys(each if own else Setup(each.model, each.window, each.provider) for each in setups)
    )
