"""Actions in words: what to do, what it saves, the evidence, and what it takes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ctxlab.agents.registry import AGENTS
from ctxlab.analysis.dead_weight import as_configured, unused_extensions
from ctxlab.analysis.findings.finding import Config
from ctxlab.analysis.inventory import total_cost
from ctxlab.analysis.ledger import Ledger
from ctxlab.analysis.trigger_floor import CALLS_BETWEEN
from ctxlab.levers.policy import Policy
from ctxlab.overview.changes import Change, Kind
from ctxlab.overview.cohort import Cohort, Pick
from ctxlab.overview.evidence import breadth, symptom, unseen_uses
from ctxlab.overview.spend import Spend
from ctxlab.overview.trials import TrialBook
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.errors import InputError
from ctxlab.session.units import counted, dollars, named, short_count, shortened
from ctxlab.tuning.choice import LEAST_GAIN
from ctxlab.tuning.harnesses.harness import Config as HarnessConfig
from ctxlab.tuning.harnesses.registry import HARNESSES
from ctxlab.tuning.inputs import name_some
from ctxlab.tuning.scores import summed
from ctxlab.tuning.search import setups_of
from ctxlab.tuning.spread import Saving
from ctxlab.tuning.triggers import extrapolation, lowest_seen
from ctxlab.tuning.verdict import LOST_FACT, drawbacks_line, list_values, percent

LEAST_SHARE = 0.01  # of the whole cost, that an agent's sessions must have to get an action
_LIFETIMES = {"5m": "five minutes", "1h": "an hour"}


@dataclass(frozen=True)
class Action:
    """One thing to do. Its figures are realistic ones, and on top of the actions before it."""

    title: str
    how: str  # the setting or the habit, as a sentence
    saves: float  # dollars
    evidence: str
    drawbacks: str
    config: Config | None  # with the earlier actions' settings for the same file; None for a habit
    sessions: dict[OpenRequest, float]  # those whose cost it changes, with the dollars saved in each

    def to_dict(self) -> dict[str, Any]:
        """The action as `ctxlab overview --json` gives it."""
        config = self.config and self.config._asdict()
        return {"title": f"{self.title}. {self.how}", "saves": self.saves, "config": config}


@dataclass(frozen=True)
class Actions:
    """The actions, in the order in which they were chosen."""

    actions: list[Action]
    cost: float  # the realistic cost, before any of them, of the sessions that could be simulated
    limits: list[str]  # of the figures
    passed_over: list[str]  # savings that the rules do not advise

    @property
    def caveats(self) -> list[str]:
        """What to say in the notes. Without any action, the sentence tells what was passed over."""
        return [*self.limits, *(self.passed_over if self.actions else ())]

    @property
    def saves(self) -> float:
        """Of all of them together."""
        return sum(action.saves for action in self.actions)

    @property
    def sentence(self) -> str:
        """What they save together, or why there are none."""
        if not self.cost:
            return "No action can be ranked, since no session has a price."
        if not self.actions:
            enough = f"would save {LEAST_GAIN:.0%} of any agent's cost"
            if self.passed_over:
                return " ".join([f"Nothing that ctxlab advises {enough}.", *self.passed_over])
            return f"Change nothing. No setting or habit {enough}."
        saving = f"about {dollars(self.saves)}, or {percent(self.saves / self.cost)}"
        if len(self.actions) == 1:
            return (
                f"This would have saved {saving}. No other advice adds {LEAST_GAIN:.0%} of an agent's cost."
            )
        return f"Together these would have saved {saving}. Each figure is on top of those before it."


def action_of(cohort: Cohort, pick: Pick, spend: Spend) -> Action:
    """The action for a pick, which is the last that the cohort has chosen."""
    change, ledgers = pick.change, cohort.ledgers
    savings = [
        Saving.of(each.title, *rows) for each, *rows in zip(ledgers, pick.before, pick.after, strict=True)
    ]
    changed = [at for at, each in enumerate(savings) if each.change]
    config, how = _config(cohort)
    drawbacks = [drawbacks_line(summed(pick.before), summed(pick.after))]
    if change.kind is Kind.COMPACT and change.trigger < (lowest := lowest_seen(cohort.harness)):
        drawbacks.append(extrapolation(lowest))
    if change.unused:
        drawbacks += [change.unused.caution, *unseen_uses(change.unused.chosen, ledgers, spend)]
    if config and any(each.kind is not Kind.BREAKS for each in cohort.chosen[:-1]):
        drawbacks.append("Its config also holds the earlier actions' settings for this file.")
    evidence = [symptom(pick, ledgers, spend), *breadth(savings, [savings[at] for at in changed])]
    return Action(
        f"{_what(change)} in {_title(cohort)}",
        how,
        pick.saves,
        " ".join(filter(None, evidence)),
        " ".join(drawbacks),
        config,
        {ledgers[at].source: savings[at].dollars for at in changed},
    )


def caveats(spend: Spend, book: TrialBook, actions: Sequence[Action]) -> Iterator[str]:
    """What limits the actions' figures."""
    if actions:
        yield LOST_FACT
    for ledger, reason in book.problems.items():
        yield f"The actions leave out “{_name(ledger)}”. {reason}"
    if parts := sum(not flags.all() for flags in spend.counting.values()):
        yield (
            f"Only some calls of {counted(parts, 'session')} count, because of the dates or of copies. "
            "A change is simulated from the session's start, and only those calls' saving is taken."
        )
    hidden = total_cost(each for each in unused_extensions(spend.inventory) if each.stand_in)
    if hidden and hidden >= LEAST_GAIN * spend.cost:
        yield (
            f"Carrying servers and skills that a redacted session never used cost about {dollars(hidden)}. "
            "No action can name them, so ask whoever has the logs to run `ctxlab overview` on those."
        )
    if rough := [each for each, trials in book.trials.items() if trials.record and trials.profile.poor_fit]:
        titles = [_name(each) for each in sorted(rough, key=lambda each: -len(each.calls))]
        yield f"The cache model fits {name_some(titles)} poorly, so savings there are rough."


def passed_over(cohorts: Iterable[Cohort]) -> Iterator[str]:
    """Where only a trigger below the floor would have saved."""
    for cohort in cohorts:
        if floor := cohort.untried_floor:
            yield (
                f"In {_title(cohort)}, compacting below {short_count(floor)} would cost less, but would "
                f"leave fewer than about {CALLS_BETWEEN} calls between compactions. "
                "`ctxlab recommend --prefer cheapest` tries such triggers."
            )


def too_small(cohorts: Sequence[Cohort]) -> Iterator[str]:
    """Which agents were left out for their small share."""
    if titles := [_title(cohort) for cohort in cohorts]:
        yield f"The actions leave out agents with under {LEAST_SHARE:.0%} of the cost: {named(titles)}."


def _name(ledger: Ledger) -> str:
    """Redacted sessions all have one title."""
    title = f"{ledger.title} of {ledger.project}" if ledger.facts.redacted else ledger.title
    return shortened(title, 40)


def _title(cohort: Cohort) -> str:
    return harness.title if (harness := HARNESSES.get(cohort.harness)) else cohort.harness


def _what(change: Change) -> str:
    size, values = short_count(min(change.trigger, 1e12)), list(change.settings.values())
    match change.kind:
        case Kind.COMPACT:
            return f"Compact at {size}" if np.isfinite(change.trigger) else "Compact at another point"
        case Kind.BREAKS:
            return "Compact before a break"
        case Kind.SWITCH_OFF:
            return "Switch off what is never used"
        case Kind.CAP:
            return "Cap long tool output"
        case Kind.CLEAR:
            return "Stop clearing tool results" if values == [False] else "Clear old tool results"
        case Kind.CACHE:
            return f"Cache for {_LIFETIMES[values[0]]}"


def _config(cohort: Cohort) -> tuple[Config | None, str]:
    """The settings file up to the last change that was chosen, and a sentence on how to make that change."""
    change = cohort.chosen[-1]
    if change.kind is Kind.BREAKS:
        size = short_count(change.trigger)
        return None, f"When the window is above {size}, compact or start a new session before you step away."
    if change.unused and not change.unused.has_config:
        return None, f"{change.unused.action}."
    harness, agent = HARNESSES[cohort.harness], AGENTS.get(cohort.harness)
    setups = setups_of(cohort.harness, cohort.profiles)
    window = max(profile.window or 0 for profile in cohort.profiles) or None

    def written(changes: list[Change]) -> HarnessConfig:
        settings = {key: value for each in changes if not each.unused for key, value in each.settings.items()}
        return harness.config(
            agent.policy(settings, setups[0]) if agent else Policy(settings), window, setups
        )

    try:
        whole = written(cohort.chosen)
        own = {} if change.unused else written([change]).values
    except InputError as refusal:
        return None, f"Set {list_values(change.settings)}. {refusal}"
    advised = (each.unused for each in cohort.chosen if each.unused and each.unused.has_config)
    switches = [as_configured(item) for unused in advised for item in unused.chosen]
    text = agent.write(whole.values, setups, switches) if agent else whole.text
    how = change.unused.action if change.unused else f"Set {list_values(own)} in {harness.place}"
    projects = {ledger.project for ledger in cohort.ledgers}
    if change.unused:
        projects = {project for item in change.unused.chosen for project in item.projects}
    if agent and len(projects) > 1 and not agent.file.startswith("~"):
        how += f", in each of {len(projects):,} projects or in your user settings"
    if agent and np.isfinite(change.trigger) and change.trigger not in own.values():
        how += f". {agent.title} then compacts at {short_count(change.trigger)}"
    return Config(harness.key, harness.place, text), f"{how}."
