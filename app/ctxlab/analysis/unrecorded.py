"""Explaining the tokens that were billed and whose text the log lacks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from ctxlab.analysis.block_costs import span_costs
from ctxlab.replay.run import Run
from ctxlab.session.arrays import Floats
from ctxlab.session.blocks import Form, Layer
from ctxlab.session.model import Session
from ctxlab.session.units import dollars, short_count

if TYPE_CHECKING:
    from ctxlab.agents.agent import Agent

_LARGE = 0.05  # of the cost
_WHOLE_REQUESTS = "A log of whole requests, as a proxy writes it, holds all the text."


class Unrecorded(Struct, frozen=True):
    """What the layer "Not recorded" cost in a session, or in several of one agent."""

    format: str = ""
    prefix: float = 0  # dollars for what every call starts with
    growth: float = 0  # dollars for what came later
    total: float = 0  # the whole cost of the sessions
    prefix_tokens: int = 0  # the main agent's; over several sessions, the mean of those that have any

    @property
    def share(self) -> float:
        return (self.prefix + self.growth) / self.total if self.total else 0

    @property
    def is_large(self) -> bool:
        """Whether it deserves an explanation that nobody asked for."""
        return self.share >= _LARGE

    def lead(self) -> str:
        """What it is and its share, in one sentence."""
        return f"Not recorded is {self._share_in_words}: billed tokens whose text the log lacks."

    def brief(self) -> str:
        """Its figures and how to see more, for after another agent's whole explanation."""
        agent = self._agent
        size = f" of about {short_count(self.prefix_tokens)} tokens" if self.prefix_tokens else ""
        parts = {f"a fixed prefix{size}": self.prefix, "later growth": self.growth}
        divided = ", and ".join(f"{dollars(cost)} for {part}" for part, cost in parts.items() if cost)
        return f"It is {self._share_in_words}: {divided}." + (f" {agent.finding_out}" if agent else "")

    @property
    def _agent(self) -> "Agent | None":
        from ctxlab.agents.registry import agent_of  # late, since the totals need no agent and no lever

        return agent_of(self.format)

    @property
    def _share_in_words(self) -> str:
        agent = self._agent
        whose = f"{agent.title} cost" if agent else f"cost in {self.format} traces"
        return f"{self.share:.0%} of the {whose}"

    def explanation(self) -> str:
        """What it is, how it divides, and how to see more of it in this agent."""
        agent, sentences = self._agent, [self.lead()]
        size = f" of about {short_count(self.prefix_tokens)} tokens" if self.prefix_tokens else ""
        if self.prefix:
            sentences.append(
                f"{dollars(self.prefix)} is a fixed prefix{size} that every call starts with, usually the "
                "system prompt and tool definitions. Any servers, skills and memory files in it cannot be "
                "priced one by one."
            )
        if self.growth:
            sentences.append(
                f"{dollars(self.growth)} is later growth that no logged text explains, such as reminders "
                "that the agent adds."
            )
        return " ".join([*sentences, *([agent.finding_out] if agent else []), _WHOLE_REQUESTS])


def unrecorded(session: Session, run: Run, costs: Sequence[Floats] = ()) -> Unrecorded:
    """What the run paid for text that its log lacks. All zeros if it is unpriced.

    `costs` has each thread's `span_costs`, where they are at hand.
    """
    if not run.cost:
        return Unrecorded(session.format)
    prefix = growth = 0.0
    for thread, paid in zip(run.threads, costs or map(span_costs, run.threads), strict=True):
        in_layer, in_prefix = (
            thread.spans.layer == Layer.NOT_RECORDED.value,
            thread.spans.form == Form.HIDDEN_PREFIX.value,
        )
        prefix += float(paid[in_layer & in_prefix].sum())
        growth += float(paid[in_layer & ~in_prefix].sum())
    spans = run.main.spans
    hidden = (spans.layer == Layer.NOT_RECORDED.value) & (spans.form == Form.HIDDEN_PREFIX.value)
    return Unrecorded(session.format, prefix, growth, run.cost, int(spans.tokens[hidden].max(initial=0)))


def explanations(agents: Iterable[Unrecorded]) -> list[str]:
    """A paragraph for each agent with a large share. Only the first says what the layer is."""
    large = [each for each in agents if each.is_large]
    return [each.brief() if place else each.explanation() for place, each in enumerate(large)]


def by_agent(sessions: Iterable[Unrecorded]) -> list[Unrecorded]:
    """The sums for each agent, the dearest first."""
    groups: defaultdict[str, list[Unrecorded]] = defaultdict(list)
    for each in sessions:
        groups[each.format].append(each)
    sums = []
    for trace_format, group in groups.items():
        sizes = [each.prefix_tokens for each in group if each.prefix_tokens]
        amounts = (sum(getattr(each, name) for each in group) for name in ("prefix", "growth", "total"))
        prefix, growth, total = amounts
        sums.append(Unrecorded(trace_format, prefix, growth, total, sum(sizes) // max(len(sizes), 1)))
    return sorted(sums, key=lambda each: -each.prefix - each.growth)
