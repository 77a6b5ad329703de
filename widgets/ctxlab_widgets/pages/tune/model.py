"""What the Tune page is asked, and the answers so far. Every part of the page observes it."""

from contextlib import suppress

from PySide6.QtCore import QObject, Signal

from ctxlab.agents.agent import AgentPolicy
from ctxlab.agents.registry import AGENTS
from ctxlab.agents.setup import Setup
from ctxlab.levers.policy import Policy, for_session, levers_of
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.errors import InputError
from ctxlab.session.units import counted
from ctxlab.tuning.ablation import ablation_policies
from ctxlab.tuning.advice import Advice
from ctxlab.tuning.choice import Limits, Preference
from ctxlab.tuning.grid import Axis, Grid
from ctxlab.tuning.harnesses.harness import Harness
from ctxlab.tuning.harnesses.registry import (
    HARNESSES,
    main_model,
    on_other_harnesses,
    own_harness,
    usual_harness,
)
from ctxlab.tuning.inputs import Profile, SweepInput
from ctxlab.tuning.landscape import Landscape, PolicyPoint, places, preset_policies
from ctxlab.tuning.scores import Score, summed
from ctxlab.tuning.search import SearchSpace, circumstances, sets_levers, setups_of
from ctxlab.tuning.study import Sweep
from ctxlab.tuning.table import RECORD, ScoreView
from ctxlab.worker.tuning_jobs import advice_job
from ctxlab_widgets.pages.page import Shell
from ctxlab_widgets.pages.tune.sessions import Sessions
from ctxlab_widgets.state.job_runner import Job, JobRunner


class Tuning(QObject):
    """The Tune page's state: its sessions, axes and limits, and the scores and advice for them."""

    changed = Signal()
    peak_found = Signal()  # the sessions' size is known, so ranges can be suggested

    def __init__(self, shell: Shell, runner: JobRunner) -> None:
        super().__init__(runner)
        self._state, self.history = shell.state, shell.state.history
        self._runner = runner
        self.sessions = Sessions(shell, runner)
        self.axes: list[Axis] = []
        self.limits = Limits()
        self.preference = Preference.MILDEST
        self.chosen_harness: Harness | None = None
        self.peak = 0
        self.landscape: Landscape | None = None
        self.advice: Advice | None = None
        self.result: Sweep | None = None  # the advice, with the scores that it is from
        self.advised: SearchSpace | None = None  # the search that the advice is from
        self.searched: list[PolicyPoint] = []  # by Recommend
        self._shown = False
        self._knows_sessions = False  # what to search depends on their agent, models and settings
        self._recommending: bool | None = None  # None until the user chooses
        self._sweep: SearchSpace | None = None
        self._search: SearchSpace | None = None
        self._searched_for: tuple[Harness, Policy] | None = None
        self._question: object = None  # what the latest advice job was asked
        self._answer: Advice | None = None
        self._advising: Job | None = None
        self.current = self.sessions.table.view(ablation_policies(self.policy))
        self.sessions.replaced.connect(self._start_afresh)
        self.sessions.filled.connect(self._read)
        self.sessions.finished.connect(self._find_peak)
        self.history.settled.connect(self.ask)
        self._state.trace_changed.connect(self._follow)
        self._state.trace_grew.connect(self._follow)
        self._follow()

    @property
    def policy(self) -> Policy:
        return self.history.policy

    @property
    def follows_replay(self) -> bool:
        return not self.sessions.open_requests

    @property
    def harness(self) -> Harness:
        return self.chosen_harness or self.own_harness

    @property
    def own_harness(self) -> Harness:
        if self.follows_replay and self._state.is_open:
            return own_harness(self._state.session)
        return usual_harness(self.sessions.table.profiles.values())

    @property
    def window(self) -> int | None:
        if self.follows_replay and self._state.is_open:
            return main_model(self._state.session).window
        return self.current.window

    @property
    def setups(self) -> list[Setup]:
        """Those of the sessions that have been opened, the usual one first."""
        return setups_of(self.harness.key, self.sessions.table.profiles.values())

    @property
    def recommending(self) -> bool:
        """Whether the advice is from the harness's own settings, as it is at first for a known agent."""
        return self.harness.key in AGENTS if self._recommending is None else self._recommending

    @property
    def doubts(self) -> list[str]:
        """The warnings on the advice and on the sessions."""
        doubts = [
            *(self.advice.warnings if self.advice else ()),
            *self.sessions.notes,
            *self.current.doubts(),
        ]
        if self._search and (others := on_other_harnesses(self.harness, self.sessions.table.profiles)):
            count = counted(len(others), "session")
            doubts.insert(0, f"The advice leaves out {count} of other agents, which the sweep includes.")
        return doubts

    @property
    def advised_policy(self) -> Policy | None:
        point = self.advice.point if self.advice else None
        return self.advised.points[point] if self.advised and point is not None else None

    @property
    def is_complete(self) -> bool:
        if not self.current.sessions:
            return self.current.complete
        swept = self.landscape is not None and self.landscape.view.complete
        return swept and self.current.complete and self.advice is not None

    def current_place(self) -> PolicyPoint | None:
        """The replay's settings, if they have been summed over the same sessions as the charts."""
        if self.landscape and self.current.sessions == self.landscape.view.sessions:
            return PolicyPoint("Now", self.policy, summed(self.current.scores)[1])
        return None

    def use(self, open_requests: list[OpenRequest]) -> None:
        """With none, the session that is open on the Replay page."""
        if open_requests:
            self.sessions.use(open_requests)
        else:
            state = self._state
            self.sessions.use_loaded(
                [SweepInput(state.opened.trace.text.title, state.session, text=state.opened.trace.text)]
                if state.is_open
                else []
            )

    def set_shown(self, shown: bool) -> None:
        """A hidden page starts nothing, so that it never slows a drag on the Replay page."""
        self._shown = shown
        if shown:
            self.sessions.set_recall(self._state.recall)
            self.ask()

    def vary(self, axes: list[Axis]) -> None:
        self.axes = axes
        self.ask()

    def set_limits(self, limits: Limits) -> None:
        self.limits = limits
        self._read()

    def set_preference(self, preference: Preference) -> None:
        self.preference = preference
        self._read()

    def apply(self, policy: Policy) -> None:
        """Put a policy on the replay, as the agent's own settings if they can say the same."""
        if isinstance(policy, AgentPolicy) and sets_levers(policy):
            with suppress(InputError):
                config = HARNESSES[policy.agent.key].config(policy, self.window, self.setups)
                policy = config.policy if policy.on_top.keys() == {"compact.trigger"} else policy
        self.history.replace(for_session(policy, self._state.session) if self._state.is_open else policy)

    def set_harness(self, harness: Harness | None) -> None:
        self.chosen_harness = harness
        self.ask()

    def recommend(self, wanted: bool = True) -> None:
        self._recommending = wanted
        self.ask()

    def ask(self) -> None:
        """Start on whatever the page lacks."""
        if not self._shown:
            return
        base = circumstances(self.policy)
        wanted = [*ablation_policies(self.policy), *preset_policies(base).values()]
        opened = self.sessions.table.view([RECORD], keep_unpriced=True)
        profiles = opened.profiles if opened.complete else []
        self._knows_sessions = opened.complete
        start = self._sweep_base(profiles)
        self._sweep = SearchSpace.of_grid(Grid.over(start, self.axes)) if self.axes and profiles else None
        if not (self.recommending and profiles):
            self._search = self._searched_for = None
        elif self._searched_for != (asked := (self.harness, base)):
            own = self._reached([RECORD], keep_unpriced=True).profiles
            self._search, self._searched_for = SearchSpace.of_harness(*asked, own), asked
        searches = filter(None, (self._sweep, self._search))
        self.sessions.need([*wanted, *(policy for search in searches for policy in search.policies)])
        self._read()

    def _reached(self, policies: list[Policy], keep_unpriced: bool = False) -> ScoreView:
        """The scores of the sessions that the harness's settings would reach."""
        table = self.sessions.table
        return table.view(policies, keep_unpriced, on_other_harnesses(self.harness, table.profiles))

    def _sweep_base(self, profiles: list[Profile]) -> Policy:
        """The replay's settings. With no lever on, sessions of one known agent behave as that agent does."""
        agent = AGENTS.get(self.harness.key)
        if levers_of(self.policy) or agent is None or {profile.format for profile in profiles} != {agent.key}:
            return self.policy
        setup = setups_of(agent.key, profiles)[0]
        return agent.policy(agent.changed(agent.present(setup), setup), setup)

    def _follow(self) -> None:
        if self.follows_replay:
            self.use([])

    def _start_afresh(self) -> None:
        self._sweep = self._search = self._searched_for = None
        self.peak = (
            self._state.opened.recorded.peak_prompt if self.follows_replay and self._state.is_open else 0
        )
        if self.peak:
            self.peak_found.emit()
        self.ask()

    def _find_peak(self) -> None:
        if not self.peak and (view := self.sessions.table.view([RECORD])).sessions:
            self.peak = int(summed(view.scores)[0, Score.PEAK])
            self.peak_found.emit()
            self.ask()
        elif not self._knows_sessions and self.sessions.table.profiles:
            self.ask()

    def _read(self) -> None:
        if not self._shown:
            return
        table = self.sessions.table
        self.current = table.view(ablation_policies(self.policy))
        self.landscape = Landscape.of(table, self._sweep) if self._sweep else None
        self.advice, self.result, self.searched = None, None, []
        self.advised = self._search if self.recommending else self._sweep
        view = (
            self._reached(self._search.policies) if self._search else self.landscape and self.landscape.view
        )
        if self.advised and view and view.complete and view.sessions:
            self.advice = self._advice_for(self.advised, view)
            if self.advice:
                self.result = Sweep(self.advised, view, self.harness, self.advice, self.doubts)
            if self._search and self.landscape and self.landscape.view.sessions == view.sessions:
                self.searched = places(self._search, summed(view.scores))
        self.changed.emit()

    def _advice_for(self, search: SearchSpace, view: ScoreView) -> Advice | None:
        """The advice on a finished search, or None while a worker is still working it out."""
        table, asked = self.sessions.table, (self.limits, self.harness, self.preference)
        question = table, search.policies, search.values, asked
        if question != self._question or (self._answer is None and self._advising not in self._runner.jobs):
            self._question, self._answer = question, None
            self._advising = self._runner.request(self._take_advice, advice_job, search, view, table, *asked)
        return self._answer

    def _take_advice(self, advice: Advice) -> None:
        self._answer = advice
        self._read()
