"""What a trace leaves out, and how far its figures can be trusted."""

from dataclasses import dataclass, field

from ctxlab.analysis.omissions import Omission, omissions_of
from ctxlab.analysis.own_total import MATERIAL, OwnTotal
from ctxlab.replay.run import Run
from ctxlab.session.model import SANDBOX_FORMAT, Session
from ctxlab.session.units import counted, dollars

_GOOD_MATCH = 0.9
_MATCH_TOLERANCE = 0.01  # of the prompt


@dataclass(frozen=True)
class Coverage:
    """Counts of what a trace lacks, and of how well the cache model matches its recorded reads."""

    calls: int
    estimated: int  # calls without usage
    without_output: int
    without_time: int
    missing_subagents: int
    unpriced: tuple[str, ...]  # model names; an empty one where the trace gives none
    checked: int  # calls whose cache read the model could be checked against
    matched: int
    omissions: tuple[Omission, ...] = ()  # all gaps but the summarisers, which depend on the run
    own_total: OwnTotal = field(default_factory=OwnTotal)
    without_cache_counts: int = 0
    is_invented: bool = False  # so the cache model made its usage, and cannot be checked against it

    @classmethod
    def of(cls, session: Session, recorded: Run) -> "Coverage":
        """The coverage of a session, given its recorded run."""
        calls = [call for thread in session.threads for call in thread.calls]
        checks = [
            abs(bill.predicted_read - bill.cache_read) <= _MATCH_TOLERANCE * bill.prompt
            for thread, run in zip(session.threads, recorded.threads, strict=True)
            for call, bill in zip(thread.calls, run.bills, strict=True)
            if not call.estimated
        ]
        if not any(call.usage.cached for call in calls):
            checks = []
        own_total = OwnTotal.of(session, recorded)
        return cls(
            len(calls),
            sum(call.estimated for call in calls),
            sum(call.output_missing for call in calls),
            sum(call.time is None for call in calls),
            session.missing_subagents,
            tuple(dict.fromkeys(spec.name for spec in session.models if not spec.priced)),
            len(checks),
            sum(checks),
            omissions_of(session, own_total.unseen),
            own_total,
            sum(call.cache_unknown for call in calls),
            session.format == SANDBOX_FORMAT,
        )

    def gaps(self, run: Run) -> list[str]:
        """What was paid for, but is not in the run's total."""
        return [omission.text for omission in self._omissions(run)]

    def missing_cost(self, run: Run) -> float | None:
        """About how many dollars the gaps come to. None if one of them has no known size."""
        if self.own_total.unseen_cost is not None:
            return self.own_total.unseen_cost
        costs = [omission.cost for omission in self._omissions(run)]
        return None if None in costs else sum(cost or 0 for cost in costs)

    def known_missing_cost(self, run: Run) -> float:
        """About how many dollars the gaps of known size come to."""
        missing = self.missing_cost(run)
        return sum(omission.cost or 0 for omission in self._omissions(run)) if missing is None else missing

    def is_lower_bound(self, run: Run) -> bool:
        """Whether the gaps are large enough to matter, or may be."""
        missing = self.missing_cost(run)
        return bool(self.gaps(run)) and (missing is None or missing > MATERIAL * (run.cost or 0))

    def lacks_more_than_summarisers(self, run: Run) -> bool:
        """Whether the gaps that the realistic cost does not fill are large enough to matter, or may be."""
        missing, filled = self.missing_cost(run), run.unlogged_cost or 0
        return bool(self.omissions) and (missing is None or missing - filled > MATERIAL * (run.cost or 0))

    def gaps_sentence(self, run: Run) -> str:
        """A sentence that names the gaps and gives their size. Empty if there are none."""
        omissions = self._omissions(run)
        if not omissions:
            return ""
        if (missing := self.missing_cost(run)) is not None:
            return f"Not in the log: {', '.join(self.gaps(run))}. That is about {dollars(missing)} more."
        sized = (text if cost is None else f"{text} (about {dollars(cost)})" for text, cost in omissions)
        return f"Not in the log: {', '.join(sized)}."

    def _omissions(self, run: Run) -> list[Omission]:
        summarisers = Omission(counted(len(run.unlogged), "summariser call"), run.unlogged_cost)
        found = list(self.omissions)
        if run.unlogged:
            found.insert(bool(self.missing_subagents), summarisers)
        return found

    def qualifier(self, run: Run) -> str:
        """The words that go before a run's cost, such as "at least ". Empty if it is exact, or nearly."""
        if run.cost is None:
            return ""
        # A total that exists in spite of unpriced calls leaves them out.
        too_low = self.is_lower_bound(run) or bool(self.unpriced)
        if self.without_cache_counts:
            return "about " if too_low or self.estimated else "at most "
        if too_low:
            return "at least about " if self.estimated else "at least "
        return "about " if self.estimated else ""

    @property
    def match_is_poor(self) -> bool:
        return self.matched < _GOOD_MATCH * self.checked

    def match_sentence(self) -> str:
        """A sentence on how many recorded cache reads the cache model predicts."""
        if self.is_invented:
            return "This session is invented, and its usage is worked out from the provider's cache rules."
        if not self.checked:
            return "The trace has no cache figures to check the cache model against."
        calls = counted(self.checked, "recorded call")
        share = f"{self.matched:,} of {calls} ({self.matched / self.checked:.1%})"
        if self.match_is_poor:
            return f"The cache model fits this session poorly: it matched {share}. Simulated costs are rough."
        return f"The cache model matched {share}."

    def assumptions(self) -> list[str]:
        """Sentences on what is assumed where calls lack usage or timestamps, and on the log's own total."""
        notes = [sentence] if (sentence := self.own_total.sentence()) else []
        if self.estimated == self.calls:
            notes.append(
                "No call records its usage. Sizes are estimated from text, and caching is assumed to be on."
            )
        elif self.estimated:
            notes.append(f"Sizes are estimated for {counted(self.estimated, 'call')} without usage.")
        if self.without_time:
            which = "The calls have" if self.without_time == self.calls else "Some calls have"
            notes.append(f"{which} no timestamps, so we assume that no cache entry expires.")
        return notes

    def unpriced_sentence(self) -> str:
        """A sentence that names the models without a price. Empty if all have one."""
        if not self.unpriced:
            return ""
        named = ", ".join(name for name in self.unpriced if name)
        return f"No price is known for {named}." if named else "The trace names no model, so it is unpriced."
