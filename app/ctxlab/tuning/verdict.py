"""The sentences of a recommendation that say what to set, what it saves, and what it takes."""

from collections.abc import Sequence

from ctxlab.agents.agent import AgentPolicy
from ctxlab.levers.policy import Policy
from ctxlab.session.arrays import Floats
from ctxlab.session.units import counted, dollars
from ctxlab.tuning.grid import Settings, format_settings, whole_settings
from ctxlab.tuning.scores import Score
from ctxlab.tuning.spread import Saving, saving_interval

LOST_FACT = (
    "A lost fact is a path, name or number that the agent went on to use, and that would probably have left "
    "its window by then."
)


def setting_line(varied: Settings, policy: Policy) -> str:
    """What to set under the levers' keys: the varied settings, and then all the rest of the policy."""
    given = policy.on_top if isinstance(policy, AgentPolicy) else whole_settings(policy)
    rest = format_settings({key: value for key, value in given.items() if key not in varied})
    if isinstance(policy, AgentPolicy):
        own = f" ({list_values(policy.values)})" if policy.values else ""
        rest.append(f"{policy.agent.title}'s settings{own}")
    return f"Set {', '.join(format_settings(varied))}" + (f", on top of {', '.join(rest)}." if rest else ".")


def list_values(values: Settings) -> str:
    """A harness's own settings, spelt as in its file."""
    return ", ".join(f"{key} = {str(value).lower()}" for key, value in values.items() if value is not None)


def saving_line(total: Saving, sessions: Sequence[Saving]) -> str:
    """The one saving to expect, with how far it can be trusted."""
    verb = f"save {percent(total.share)}" if total.share >= 0 else f"pay {percent(-total.share)} more"
    expected = f"Expect to {verb}, from {dollars(total.before)} to {dollars(total.after)}"
    if interval := saving_interval(sessions):
        low, high = map(percent, interval)
        return f"{expected}. Over {len(sessions):,} sessions, the saving's 95% interval is {low} to {high}."
    if len(sessions) == 1:
        return f"{expected}. One session is too few for an interval, so try it on more."
    low, high = (percent(end(each.share for each in sessions)) for end in (min, max))
    return f"{expected}. {len(sessions)} sessions are too few for an interval; they save {low} to {high}."


def drawbacks_line(before: Floats, after: Floats) -> str:
    """The change in compactions, waiting and lost facts between two rows of summed scores."""
    was, now = (round(side[Score.COMPACTIONS]) for side in (before, after))
    minutes, facts = (round(after[score] - before[score]) for score in (Score.MINUTES, Score.LOST))
    compactions = _difference(now - was, "compaction") + (
        f" ({now:,} instead of {was:,})" if now != was else ""
    )
    waiting = f"about {_difference(minutes, 'minute')} of waiting" if minutes else "no extra waiting"
    lost = f"about {_difference(facts, 'lost fact')}" if facts else "no extra lost facts"
    return f"It means {compactions}, {waiting} and {lost}."


def percent(share: float) -> str:
    """A share in whole percent."""
    return f"{round(100 * share)}%".replace("-", "−")


def _difference(change: int, noun: str) -> str:
    return (
        counted(abs(change), f"{'more' if change > 0 else 'fewer'} {noun}") if change else f"no extra {noun}s"
    )
