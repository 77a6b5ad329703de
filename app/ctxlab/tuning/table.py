"""Scores by policy and session. The table fills in as results arrive, and never replays a pair twice."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, pairwise

import numpy as np

from ctxlab.analysis.attention.recall import RecallOptions
from ctxlab.levers.policy import Policy
from ctxlab.session.arrays import Floats
from ctxlab.session.units import counted, dollars, known, shortened
from ctxlab.tuning.equivalent_policies import in_rising_order
from ctxlab.tuning.inputs import Profile, SweepInput, name_some, titled
from ctxlab.tuning.scheduler import Batch, Scheduler, Work
from ctxlab.tuning.scores import Score
from ctxlab.tuning.tasks import Prepared

RECORD = Policy()
_MOST_SKIPPED = 3
_MOST_KEPT_BYTES = 100_000_000  # of opened sessions, which take about a twentieth of their logs' size
_DOUBTS = {
    "estimated": "Sizes are estimated, for lack of usage, in {}.",
    "incomplete": "The log leaves out some of what was paid for in {}.",
    "partly_priced": "Costs leave out the calls that have no price in {}.",
    "without_cache_counts": "There are no cache counts in {}, so costs and savings may be far too high.",
    "poor_fit": "The cache model fits {} poorly, so simulated costs are rough.",
    "damaged": "Reading gave warnings for {}.",
    "synthetic": "A script made {}.",
}


@dataclass(frozen=True, eq=False)
class ScoreView:
    """Some policies on the sessions that can be compared under all of them."""

    sessions: list[int]
    names: list[str]
    profiles: list[Profile]
    scores: Floats  # policy, session, Score; NaN where not yet replayed
    skipped: list[tuple[str, str]]  # name and reason
    complete: bool
    skipped_titles: Mapping[str, str] = field(default_factory=dict)  # by name, with the name at the end

    @cached_property
    def window(self) -> int | None:
        """The largest of the main agents' windows."""
        return max((profile.window or 0 for profile in self.profiles), default=0) or None

    @cached_property
    def titles(self) -> list[str]:
        """A short title for each session. One that is not alone in it gets the end of its name too."""
        titles = [
            shortened(each.title or name, 40) for name, each in zip(self.names, self.profiles, strict=True)
        ]
        counts = Counter(titles)
        return [
            title if counts[title] == 1 else f"{shortened(title, 24)} · {name[-20:]}"
            for title, name in zip(titles, self.names, strict=True)
        ]

    @cached_property
    def copies(self) -> set[int]:
        """The places of the sessions that another repeats or carries on, as a resumed session does."""
        known = (at for at, each in enumerate(self.profiles) if each.signature)
        # Of two alike, the one with more sub-agents' calls stays, or else the first.
        ordered = sorted((self.profiles[at].signature, self.profiles[at].calls, -at) for at in known)
        return {-at for (start, _, at), (longer, _, _) in pairwise(ordered) if longer.startswith(start)}

    def skipped_sentences(self) -> list[str]:
        """Each session that was left out, and why. Many with one reason are only counted."""
        by_reason: defaultdict[str, list[str]] = defaultdict(list)
        for name, reason in self.skipped:
            by_reason[reason].append(self.skipped_titles.get(name, name))
        return [
            f"Skipped {which}: {reason}"
            for reason, titles in by_reason.items()
            for which in (titles if len(titles) <= _MOST_SKIPPED else [counted(len(titles), "session")])
        ]

    def doubts(self, simulated: bool = True) -> list[str]:
        """What limits the figures, with the sessions that it applies to, the dearest first."""
        order = np.argsort(-np.nan_to_num(self.scores[0, :, Score.COST]), kind="stable").tolist()
        found = {
            name: [self.titles[at] for at in order if getattr(self.profiles[at], name)] for name in _DOUBTS
        }
        doubts = [
            _DOUBTS[name].format(name_some(titles) if len(self.names) > 1 else "this session")
            for name, titles in found.items()
            if titles and (simulated or name != "poor_fit")
        ]
        if copies := [at for at in order if at in self.copies]:
            twice = dollars(known(float(self.scores[0, copies, Score.COST].sum())))
            which = name_some([self.titles[at] for at in copies])
            doubts.append(
                f"Another session repeats or carries on {which}, so the totals count those calls twice "
                f"({twice}). `ctxlab overview` counts them once."
            )
        return doubts


class ScoreTable:
    """The scores of some sessions under every policy that has been replayed so far."""

    def __init__(self, inputs: Sequence[SweepInput], recall: RecallOptions | None = None) -> None:
        self.inputs, self.recall = inputs, recall or RecallOptions()
        self.profiles: dict[int, Profile] = {}
        self.problems: dict[int, str] = {}
        self._scores: dict[Policy, Floats] = {}
        self._kept: dict[int, Prepared] = {}  # so that later policies need not open the sessions again
        self._kept_bytes = 0

    @property
    def models(self) -> set[str]:
        return {profile.model for profile in self.profiles.values()}

    def part(self, sessions: Sequence[int]) -> "ScoreTable":
        """An empty table of some sessions, which shares those that are open."""
        table = ScoreTable([self.inputs[session] for session in sessions], self.recall)
        for place, session in enumerate(sessions):
            if session in self._kept:
                table.take(Batch(place, (), self._kept[session]))
        return table

    def missing(self, policies: Iterable[Policy], sessions: Container[int] | None = None) -> Work:
        """The replays that the table lacks for these policies, on some sessions or on all."""
        wanted = list(dict.fromkeys(policies))
        lacking = np.isnan(self.scores(wanted)[..., Score.PEAK]).any(axis=1)
        wanted = in_rising_order(list(compress(wanted, lacking.flat)))
        absent = np.isnan(self.scores(wanted)[..., Score.PEAK])
        return {
            session: [wanted[place] for place in np.flatnonzero(column).tolist()]
            for session, column in enumerate(absent.T)
            if column.any() and session not in self.problems and (sessions is None or session in sessions)
        }

    def batches(self, work: Work, executor: Executor, jobs: int) -> Iterator[Batch]:
        """Does the work without changing the table."""
        return Scheduler(self.inputs, self._kept, self.recall, work).run(executor, jobs)

    def take(self, batch: Batch) -> None:
        if isinstance(batch.result, str):
            self.problems[batch.session] = batch.result
        elif isinstance(batch.result, Prepared):
            self.profiles[batch.session] = batch.result.profile
            if self._kept_bytes + len(batch.result.packed) <= _MOST_KEPT_BYTES:
                self._kept[batch.session] = batch.result
                self._kept_bytes += len(batch.result.packed)
        else:
            for policy, row in zip(batch.policies, batch.result, strict=True):
                if policy not in self._scores:
                    self._scores[policy] = self._blank()
                self._scores[policy][batch.session] = row

    def view(
        self, policies: Sequence[Policy], keep_unpriced: bool = False, left_out: Mapping[int, str] = {}
    ) -> ScoreView:
        """Over the sessions that are finished, or else over the one that is furthest on.

        Unpriced sessions are skipped, unless there are no others. So are those `left_out`, for those reasons.
        """
        scores, problems = self.scores(policies), {**left_out, **self.problems}
        replayed = ~np.isnan(scores[..., Score.PEAK])
        replayed[:, list(problems)] = False
        finished = replayed.all(axis=0)
        costless = np.isnan(scores[..., Score.COST]) & replayed
        # A policy that names a model prices a session whose record has no price.
        what_ifs = [policy != RECORD for policy in policies]
        unpriced = (costless[what_ifs] if any(what_ifs) else costless).any(axis=0)
        if keep_unpriced or not (finished & ~unpriced).any():
            unpriced = np.zeros_like(finished)
        sessions = np.flatnonzero(finished & ~unpriced).tolist()
        if not sessions and replayed.any():
            sessions = [int(replayed.sum(axis=0).argmax())]
        reasons = problems | {
            session: self.profiles[session].unpriced or "The what-if's model has no price."
            for session in np.flatnonzero(unpriced).tolist()
        }
        return ScoreView(
            sessions,
            [self.inputs[session].name for session in sessions],
            [self.profiles[session] for session in sessions],
            scores[:, sessions],
            [(self.inputs[session].name, reasons[session]) for session in sorted(reasons)],
            int(finished.sum()) + len(problems) == len(self.inputs),
            {
                self.inputs[session].name: titled(self.inputs[session].name, self.profiles[session])
                for session in reasons.keys() & self.profiles.keys()
            },
        )

    def scores(self, policies: Sequence[Policy]) -> Floats:
        """By policy, session and Score. NaN where not yet replayed."""
        blank = self._blank()
        rows = [self._scores.get(policy, blank) for policy in policies]
        return np.array(rows).reshape(len(rows), *blank.shape)

    def _blank(self) -> Floats:
        return np.full((len(self.inputs), len(Score)), np.nan)
