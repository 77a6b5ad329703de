"""A recommendation, with its reasons and what to doubt."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ctxlab.agents.agent import AgentPolicy
from ctxlab.levers.function.lever import Function
from ctxlab.levers.policy import active_levers, function_of, with_function
from ctxlab.session.errors import InputError
from ctxlab.session.units import counted, dollars, short_count
from ctxlab.tuning.choice import LEAST_GAIN, NEAR_BEST, Candidates, Limits, Preference, split
from ctxlab.tuning.grid import Settings, format_settings
from ctxlab.tuning.harnesses.harness import Config, Harness
from ctxlab.tuning.harnesses.registry import HARNESSES, harness_of
from ctxlab.tuning.inputs import name_some
from ctxlab.tuning.scores import Score, summed
from ctxlab.tuning.search import SearchSpace, setups_of
from ctxlab.tuning.spread import Saving, by_session
from ctxlab.tuning.table import RECORD, ScoreView
from ctxlab.tuning.triggers import Triggers
from ctxlab.tuning.verdict import drawbacks_line, list_values, percent, saving_line, setting_line

CHANGE_NOTHING, NO_RECOMMENDATION = "Change nothing.", "No recommendation."
_NOT_ALONE = "The figures include your other settings, so part of the change may be theirs."


@dataclass(frozen=True)
class Advice:
    """A recommended policy, or the advice to change nothing, with reasons and warnings."""

    # What to set, what it saves and what it takes. Without a recommendation: that, and why.
    verdict: Sequence[str]
    basis: Sequence[str] = ()  # how it was chosen, and what its totals hold
    warnings: Sequence[str] = ()
    point: int | None = None  # in SearchSpace.points; None where nothing is recommended
    config: Config | None = None  # None also where the harness cannot set it
    savings: Sequence[Saving] = ()  # by session
    held_out: Saving | None = None

    @property
    def title(self) -> str:
        """The verdict's first line."""
        return self.verdict[0]


def advise(
    search: SearchSpace, view: ScoreView, limits: Limits, harness: Harness, preference: Preference
) -> Advice:
    """Recommend one of a search's points. `view` must be complete, and start with `search.policies`."""
    if np.isnan(view.scores[1 : 2 + len(search.points), :, Score.FULL_COST]).any():
        return Advice([NO_RECOMMENDATION, "Without prices, no setting can be ranked by cost."])
    return Adviser(search, view, limits, harness, preference).advice()


class Adviser:
    """Makes the choice among a priced search's points, and puts it into words."""

    def __init__(
        self, search: SearchSpace, view: ScoreView, limits: Limits, harness: Harness, preference: Preference
    ) -> None:
        self._search, self._view, self._limits = search, view, limits
        self._harness, self._preference = harness, preference
        self._before, self._points = view.scores[1], view.scores[2 : 2 + len(search.points)]
        self._triggers = triggers = Triggers.of(search, view, harness)
        self.candidates = Candidates(
            search.grids,
            limits.allow(summed(self._points)),
            triggers.tokens,
            triggers.below_floor,
            bool(limits.allow(summed(self._before))),
        )
        self._everyone = list(range(len(view.names)))
        self._tried = counted(len(search.points), "policy", "policies")

    def advice(self, exact: Container[int] | None = None) -> Advice:
        """The recommendation. If only some points have `exact` scores, it must be one of those, or none."""
        if (point := self._choose(self._everyone, self._preference)) is None:
            title = CHANGE_NOTHING if self.candidates.may_stay else NO_RECOMMENDATION
            return Advice([title, self._why_not(exact)], warnings=list(self._breadth()))
        before, after, view = self._before, self._points[point], self._view
        savings = by_session(view.titles, view.names, before, after)
        config, refusal = self._config(point)
        held_out = self._held_out(exact)
        copies = {view.names[at] for at in view.copies}  # they are no further evidence
        verdict = [
            " ".join([self._what_to_set(point, config), *self._triggers.remarks(point)]),
            saving_line(
                self._saving(point, self._everyone), [each for each in savings if each.name not in copies]
            ),
            drawbacks_line(summed(before), summed(after)),
        ]
        warnings = [*self._doubts(point, held_out), *refusal, *self._breadth()]
        basis = [self._why(), *self._kept_in_words(point, config), *self._totals()]
        return Advice(verdict, basis, warnings, point, config, savings, held_out)

    def _choose(
        self, sessions: list[int], preference: Preference, among: Container[int] | None = None
    ) -> int | None:
        present = float(self._before[sessions, Score.FULL_COST].sum())
        return self.candidates.choose(preference, summed(self._points[:, sessions]), present, among)

    def _saving(self, point: int | None, sessions: list[int]) -> Saving:
        after = self._before if point is None else self._points[point]
        return Saving.of(
            counted(len(sessions), "session"), summed(self._before[sessions]), summed(after[sessions])
        )

    def _halves(self) -> list[list[int]]:
        """Without copies, or a session could be on both sides."""
        own = np.array([at for at in self._everyone if at not in self._view.copies])
        return [own[half].tolist() for half in split(self._before[own, Score.FULL_COST])]

    def _held_out(self, among: Container[int] | None) -> Saving | None:
        """What the same rule saves on half of the sessions, when it chooses on the other half."""
        chosen_on, others = self._halves()
        return self._saving(self._choose(chosen_on, self._preference, among), others) if others else None

    @property
    def _varies_only_function(self) -> bool:
        """Then the advice is for the user's own code, and no harness has a part in it."""
        levers = {key.partition(".")[0] for settings in self._search.settings for key in settings}
        return levers == {Function.key}

    def _config(self, point: int) -> tuple[Config | None, list[str]]:
        """The harness's config, or else why it cannot be set."""
        harness, search, profiles = self._harness, self._search, self._view.profiles
        varied = harness.tuned(search.settings[point]) if search.is_sweep else {}
        if self._varies_only_function:
            return None, []
        if fixed := [key for key in varied if key not in harness.sets]:
            return None, [f"{harness.title} cannot set {', '.join(fixed)}."]
        try:
            return harness.config(
                search.points[point], self._view.window, setups_of(harness.key, profiles)
            ), []
        except InputError as refusal:
            return None, [str(refusal)]

    def _what_to_set(self, point: int, config: Config | None) -> str:
        search, policy = self._search, self._search.points[point]
        if search.is_sweep or config is None:
            return setting_line(search.values[point], policy)
        kept, trigger = self._kept(point, config), self._triggers.tokens[point]
        own = {key: value for key, value in config.values.items() if key not in kept}
        moves = isinstance(policy, AgentPolicy) and trigger < np.inf and trigger not in own.values()
        effect = f", so that it compacts at {short_count(trigger)}" if moves else ""
        return f"In {self._harness.title}, set {list_values(own)}{effect}."

    def _kept(self, point: int, config: Config | None) -> Settings:
        """The settings in an agent's config that are there only because they are set now."""
        policy, varied = self._search.points[point], self._search.values[point]
        if config is None or self._search.is_sweep or not isinstance(policy, AgentPolicy):
            return {}
        present = policy.values.keys() - varied.keys()
        return {key: value for key, value in config.values.items() if key in present}

    def _kept_in_words(self, point: int, config: Config | None) -> Iterator[str]:
        if kept := self._kept(point, config):
            is_given = isinstance(self._search.unchanged, AgentPolicy)
            source = "from your file" if is_given else "which the logs suggest that you have set"
            yield f"The config also keeps {list_values(kept)}, {source}."

    def _why(self) -> str:
        limits = f" within the limits ({self._limits})" if self._limits != Limits() else ""
        opening = "Of" if self.candidates.may_stay else "The present settings break the limits. Of"
        if self._preference is Preference.CHEAPEST:
            return f"{opening} {self._tried} tried, this is the cheapest{limits}, lucky dips aside."
        rule = (
            f"{opening} {self._tried} tried{limits}, this is the mildest that comes within "
            f"{100 * NEAR_BEST:.0f} points of the best saving."
        )
        if not self._search.is_sweep:
            rule += f" Settings that add under {LEAST_GAIN:.0%} are left out."
        if self._triggers.below_floor.any():
            rule += f" No trigger is taken below {self._triggers.floor_in_words}."
        return rule

    def _totals(self) -> Iterator[str]:
        """Why the cost that the saving starts from is not the recorded cost."""
        record, before = summed(self._view.scores[:2])
        if dollars(before[Score.FULL_COST]) == dollars(logged := record[Score.COST]) or np.isnan(logged):
            return
        if self._search.unchanged == RECORD:
            reason = "adds an estimate for summariser calls that are not logged"
        else:
            reason = "is simulated under the settings that you gave"
        yield f"The logged calls cost {dollars(logged)}, and {dollars(before[Score.FULL_COST])} {reason}."

    def _why_not(self, exact: Container[int] | None) -> str:
        if not self.candidates.allowed.any():
            present = (
                "The present settings do." if self.candidates.may_stay else "Nor do the present settings."
            )
            return f"None of the {self._tried} tried keeps within the limits: {self._limits}. {present}"
        least = percent(self._preference.least_saving)
        totals, present_cost = summed(self._points), float(self._before[:, Score.FULL_COST].sum())
        if (point := self.candidates.passed_over(self._preference, totals, present_cost, exact)) is None:
            return f"Once re-reading is counted, no setting in the {self._tried} tried saves {least}."
        would_save = f"would save {percent(1 - totals[point, Score.FULL_COST] / present_cost)}"
        change = f"{self._change(point)} {would_save}"
        if not self.candidates.allowed[point]:
            return f"Every policy that saves {least} breaks the limits: {self._limits}. {change}."
        if self._triggers.below_floor[point]:
            return (
                f"{change}, but its trigger is below {self._triggers.floor_in_words}. "
                "Ask for the cheapest (--prefer cheapest) to get such a setting."
            )
        return f"{change}, but it has a setting that adds under {least} of its own."

    def _change(self, point: int) -> str:
        """What a point changes, as the subject of a sentence."""
        search, values = self._search, self._search.values[point]
        if isinstance(search.points[point], AgentPolicy) and not search.is_sweep:
            return f"Setting {list_values(values)}"
        return f"Setting {', '.join(format_settings(values))}"

    def _doubts(self, point: int, held_out: Saving | None) -> Iterator[str]:
        search, view = self._search, self._view
        if self._triggers.below_floor[point]:
            yield f"This trigger is below {self._triggers.floor_in_words}."
        if held_out and held_out.is_worse:
            others = self._halves()[1]
            yield (
                "The saving may not carry over: what is chosen without "
                f"{name_some([view.titles[each] for each in others])} costs more there."
            )
        function = function_of(search.points[point])
        varies_it = function and any(key.startswith(f"{function.key}.") for key in search.settings[point])
        start = with_function(search.unchanged, function) if function and varies_it else search.unchanged
        alone = start.with_settings(search.settings[point])
        if search.is_sweep and active_levers(search.points[point]) != active_levers(alone):
            yield _NOT_ALONE

    def _breadth(self) -> Iterator[str]:
        view, harness = self._view, self._harness
        others = [
            title
            for title, profile in zip(view.titles, view.profiles, strict=True)
            if harness_of(profile.format, profile.model).key != harness.key
        ]
        if 0 < len(others) < len(view.names):
            yield f"{name_some(others)} did not run on {harness.title}."
        elif not (
            others or self._varies_only_function or any(each.format in HARNESSES for each in view.profiles)
        ):
            yield f"The trace names no harness that ctxlab knows, so {harness.title} stands in for it."
