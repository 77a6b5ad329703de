"""The evidence for an action: what the recorded calls show, and how widely it saves."""

from collections.abc import Iterator, Sequence

import numpy as np

from ctxlab.analysis.dead_weight import unused_extensions
from ctxlab.analysis.inventory import Weight, total_cost
from ctxlab.analysis.ledger import Ledger
from ctxlab.overview.changes import Kind
from ctxlab.overview.cohort import Pick
from ctxlab.overview.spend import Spend
from ctxlab.replay.bills import MISSES
from ctxlab.session.model import Miss
from ctxlab.session.units import counted, dollars, short_count
from ctxlab.tuning.spread import Saving, saving_interval
from ctxlab.tuning.verdict import percent

_BEYOND = 1.05  # times the cost that a change goes after, above which its saving needs explaining


def symptom(pick: Pick, ledgers: list[Ledger], spend: Spend) -> str:
    """What the recorded calls show of the cost that a change goes after."""
    change = pick.change
    if change.unused:
        return _carrying(change.unused.chosen, pick.saves, spend)
    calls = np.concatenate([each.calls[spend.counting[each]] for each in ledgers])
    if change.kind is Kind.COMPACT and (large := calls[calls["prompt"] > change.trigger]).size:
        cost = dollars(np.nansum(large["cost"]))
        return (
            f"{counted(len(large), 'call')} sent over {short_count(change.trigger)} tokens, and cost {cost}."
        )
    expired = calls[(calls["miss"] == MISSES.index(Miss.EXPIRED)) & (calls["miss_cost"] > 0)]
    if change.kind in (Kind.BREAKS, Kind.CACHE) and expired.size:
        cost = dollars(missed := expired["miss_cost"].sum())
        is_more = change.kind is Kind.BREAKS and pick.saves > _BEYOND * missed
        rest = " The rest of the saving comes from the smaller window afterwards." if is_more else ""
        only = "Only " if "5m" in change.settings.values() else ""
        return f"{only}{counted(len(expired), 'call')} found the cache expired, which cost {cost}.{rest}"
    return ""


def _carrying(chosen: Sequence[Weight], saves: float, spend: Spend) -> str:
    carried, agent = total_cost(chosen), chosen[0].format
    sentences = [f"These logs show no use of them, and carrying them cost {dollars(carried)}."]
    if saves > _BEYOND * (carried or 0):
        sentences.append("The rest of the saving comes from the room that they free.")
    unused = [
        each for each in unused_extensions(spend.inventory) if each.format == agent and not each.stand_in
    ]
    if others := len(unused) - len(chosen):
        sentences.append(f"This action cannot switch off {counted(others, 'other unused one')}.")
    return " ".join(sentences)


def unseen_uses(chosen: Sequence[Weight], ledgers: Sequence[Ledger], spend: Spend) -> Iterator[str]:
    """Where what is to be switched off may have been used, without the logs showing it."""
    projects = {project for each in chosen for project in each.projects}
    if missing := sum(ledger.facts.missing_subagents for ledger in ledgers if ledger.project in projects):
        yield f"The logs lack {counted(missing, 'sub-agent')}, which may have used some."
    kinds = {(each.format, each.kind) for each in chosen}
    used = [
        each for each in spend.inventory if each.stand_in and each.uses and (each.format, each.kind) in kinds
    ]
    if used:
        nouns = " and ".join(f"{each.kind.noun}s" for each in used)
        yield f"Redacted sessions used {nouns} whose names are hidden, so ask their owners first."


def breadth(savings: list[Saving], changed: list[Saving]) -> Iterator[str]:
    """How the saving is spread over the sessions."""
    if len(savings) > 1 and changed:
        worse = sum(each.is_worse for each in changed)
        yield (
            f"It saves in {len(changed) - worse:,} of {len(savings):,} sessions"
            + (f" and costs more in {worse:,}." if worse else ".")
        )
    if interval := saving_interval(savings):
        low, high = map(percent, interval)
        yield f"The saving's 95% interval is {low} to {high} of the cost of all {len(savings):,}."
    else:
        yield "That is too few sessions for an interval." if len(savings) > 1 else "It rests on one session."
