"""Running a search to its end, for the command line and for Python."""

import shlex
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ctxlab.agents.agent import AgentPolicy
from ctxlab.levers.policy import Policy, declared_setting, function_of
from ctxlab.session.arrays import Floats
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.errors import InputError
from ctxlab.session.model import Session
from ctxlab.session.text import Trace
from ctxlab.session.units import counted, known
from ctxlab.tuning.advice import Advice, advise
from ctxlab.tuning.boundary import with_both_answers
from ctxlab.tuning.choice import Limits, Preference
from ctxlab.tuning.discovery import discover
from ctxlab.tuning.grid import Settings, format_settings, whole_settings
from ctxlab.tuning.harnesses.harness import Harness
from ctxlab.tuning.harnesses.registry import on_other_harnesses, usual_harness
from ctxlab.tuning.inputs import SweepInput, name_some, named
from ctxlab.tuning.metrics import HIT_RATE, RECALL
from ctxlab.tuning.race import MissingScore, Race, is_worth_racing
from ctxlab.tuning.scheduler import Work
from ctxlab.tuning.scores import Score, summed
from ctxlab.tuning.search import SearchSpace
from ctxlab.tuning.spread import Saving, total_of
from ctxlab.tuning.table import RECORD, ScoreTable, ScoreView


@dataclass(frozen=True, eq=False)
class Sweep:
    """A finished search, with its scores and its advice."""

    search: SearchSpace
    view: ScoreView
    harness: Harness
    advice: Advice
    warnings: list[str]

    @property
    def notes(self) -> list[str]:
        """The warnings, and the sessions that were skipped."""
        return [*self.warnings, *self.view.skipped_sentences()]

    @property
    def savings(self) -> list[Saving]:
        """The rows of the advice's table: all sessions together and then each, if there are several."""
        if self.advice.point is None or len(self.view.names) < 2:
            return []
        return [total_of(*self.view.scores[[1, 2 + self.advice.point]]), *self.advice.savings]

    def how_to_replay(self) -> str:
        """The options that give the advice's figures in `report` and `ablate`. Empty without advice."""
        if self.advice.point is None:
            return ""
        policy = self.search.points[self.advice.point]
        own = [f"--function {shlex.quote(each.source.label)}" for each in filter(None, [function_of(policy)])]
        if not isinstance(policy, AgentPolicy):
            return f"To replay it: {' '.join([*own, *_set_options(whole_settings(policy))])}"
        file = "your file" if self.search.is_sweep else "a file of these settings"
        return f"To replay it, with {file}: {' '.join(['--config FILE', *own, *_set_options(policy.on_top)])}"

    def to_dict(self) -> dict[str, Any]:
        """What `ctxlab sweep --json` and `ctxlab recommend --json` give."""
        search, advice, harness = self.search, self.advice, self.harness
        record, _, *totals = summed(self.view.scores)
        settings = [
            whole_settings(policy) if isinstance(policy, AgentPolicy) and not search.is_sweep else varied
            for policy, varied in zip(search.points, search.settings, strict=True)
        ]
        points = [_point(*each) for each in zip(settings, totals, strict=True)]
        config = advice.config and {"harness": harness.key, "file": harness.place, "text": advice.config.text}
        return {
            "points": points,
            "recommended": None if advice.point is None else points[advice.point],
            **({} if search.is_sweep else {"config": config}),
            "recorded": _point({}, record),
            "explanation": " ".join([*advice.verdict, *advice.basis]),
            "held_out": advice.held_out and advice.held_out.to_dict(),
            "sessions": [saving.to_dict() for saving in advice.savings],
            "skipped": [{"name": name, "reason": reason} for name, reason in self.view.skipped],
            "warnings": self.warnings,
        }


class Study:
    """Some sessions, and the executor that replays them."""

    def __init__(
        self,
        sources: Sequence[OpenRequest | Session | Trace],
        executor: Executor,
        jobs: int,
        every_run: bool = False,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        self._executor, self._jobs, self._progress = executor, jobs, progress
        given = [source for source in sources if isinstance(source, OpenRequest)]
        open_requests, self._notes = discover(given, every_run)
        inputs = named(open_requests)
        if repeats := len(open_requests) - len(inputs):
            self._notes.append(f"Left out {counted(repeats, 'repeat')} of a session that was already named.")
        self._first_runs_only = not every_run and all(open_request.run == 1 for open_request in given)
        for number, source in enumerate(sources, 1):
            if isinstance(trace := Trace(source) if isinstance(source, Session) else source, Trace):
                inputs.append(SweepInput(f"Trace {number}", trace.session, text=trace.text))
        self.table = ScoreTable(inputs)
        self._left_out: dict[int, str] = {}  # of a recommendation

    def view(self, policies: Sequence[Policy], keep_unpriced: bool = False) -> ScoreView:
        self._do(self.table.missing(policies, set(range(len(self.table.inputs))) - self._left_out.keys()))
        view = self.table.view(policies, keep_unpriced, self._left_out)
        if not view.sessions:
            first = view.skipped[0][1] if view.skipped else "Name at least one trace."
            count = len(view.skipped)
            raise InputError(f"None of the {count} traces can be used. {first}" if count > 1 else first)
        return view

    def recommend(
        self,
        policy: Policy,
        limits: Limits,
        harness: Harness | None = None,
        preference: Preference = Preference.MILDEST,
    ) -> Sweep:
        """Search all that a harness offers. By default it is the one whose sessions cost most."""
        profiles = self.view([RECORD], keep_unpriced=True).profiles
        harness = harness or usual_harness(profiles)
        self._left_out = on_other_harnesses(harness, self.table.profiles)
        search = SearchSpace.of_harness(harness, policy, self.view([RECORD], keep_unpriced=True).profiles)
        if is_worth_racing(present := self.view([RECORD, policy]), limits, preference):
            with suppress(MissingScore):  # the whole search says which sessions it must leave out
                finalists, advice = Race(search, present, harness, self._scores).run()
                search = search.only(finalists)
                return self._finished(search, self.view(search.policies), advice, limits, harness)
        return self.sweep(search, limits, harness, preference)

    def sweep(
        self,
        search: SearchSpace,
        limits: Limits,
        harness: Harness | None = None,
        preference: Preference = Preference.CHEAPEST,
    ) -> Sweep:
        """Score every point of a search, and choose among them."""
        view = self.view(search.policies)
        harness = harness or usual_harness(view.profiles)
        return self._finished(
            search, view, advise(search, view, limits, harness, preference), limits, harness
        )

    def _finished(
        self, search: SearchSpace, view: ScoreView, advice: Advice, limits: Limits, harness: Harness
    ) -> Sweep:
        advice = with_both_answers(advice, search, view, limits, self.table, self._executor, self._jobs)
        return Sweep(search, view, harness, advice, [*advice.warnings, *self.warnings(view)])

    def warnings(self, view: ScoreView, simulated: bool = True) -> list[str]:
        """What was left out of the sessions, and what limits their figures."""
        several = [
            title
            for session, title, profile in zip(view.sessions, view.titles, view.profiles, strict=True)
            if self._first_runs_only and profile.runs > 1 and not _is_folder(self.table.inputs[session])
        ]
        runs = [f"Only the first run is used of {name_some(several)}."] if several else []
        return [*self._notes, *runs, *view.doubts(simulated)]

    def _scores(self, policies: Sequence[Policy], sessions: Sequence[int]) -> Floats:
        self._do(self.table.missing(policies, set(sessions)))
        return self.table.scores(policies)[:, sessions]

    def _do(self, work: Work) -> None:
        done, total = 0, sum(map(len, work.values()))
        for batch in self.table.batches(work, self._executor, self._jobs):
            self.table.take(batch)
            done += len(batch.policies)
            self._progress(done, total)


def _set_options(settings: Settings) -> list[str]:
    return [f"--set {shlex.quote(each)}" for each in format_settings(settings)]


def _is_folder(sweep_input: SweepInput) -> bool:
    return isinstance(sweep_input.source, OpenRequest) and sweep_input.source.path.is_dir()


def _point(settings: Settings, totals: Floats) -> dict[str, Any]:
    return {
        "settings": {key: declared_setting(key).to_toml(value) for key, value in settings.items()},
        "cost": known(totals[Score.COST]),
        "peak_prompt": int(totals[Score.PEAK]),
        "needed_after_removal": int(totals[Score.NEEDED]),
        "overflows": int(totals[Score.OVERFLOWS]),
        "cost_with_refetches": known(totals[Score.FULL_COST]),
        "compactions": int(totals[Score.COMPACTIONS]),
        "hit_rate": float(HIT_RATE.of(totals)),
        "recall": float(RECALL.of(totals)),
    }
