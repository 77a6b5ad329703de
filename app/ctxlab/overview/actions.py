"""The three actions that would save most over some sessions.

They are chosen one after another, and each is simulated together with those before it. So an action's saving
is what it adds, and the savings can be summed.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Executor

from ctxlab.analysis.ledger import Ledger
from ctxlab.overview.advice import LEAST_SHARE, Action, Actions, action_of, caveats, passed_over, too_small
from ctxlab.overview.changes import in_session, switching_off
from ctxlab.overview.cohort import Cohort, Pick
from ctxlab.overview.gathering import Gathered
from ctxlab.overview.spend import Spend
from ctxlab.overview.tasks import Step
from ctxlab.overview.trials import TrialBook

MOST_ACTIONS = 3


def actions_for(
    gathered: Gathered,
    spend: Spend,
    executor: Executor,
    progress: Callable[[Step], object] = lambda step: None,
) -> Actions:
    """The actions for the sessions and days of `spend`. Only what the library does not hold is simulated."""
    for found in find_actions(gathered, spend, executor):
        if isinstance(found, Actions):
            return found
        progress(found)
    raise AssertionError("find_actions ends with the actions")


def find_actions(gathered: Gathered, spend: Spend, executor: Executor) -> Iterator[Step | Actions]:
    """The same, after a step for each session that had to be simulated."""
    counting, switches = spend.counting, switching_off(spend.inventory)
    book = TrialBook(counting, gathered.packed)
    new = sorted((each for each in counting if each not in book.trials), key=lambda each: -len(each.calls))
    own = {each: in_session(switches[each.agent], each) for each in new if each.agent in switches}
    first_trials = {each: [[switch]] if (switch := own.get(each)) else [] for each in new}
    yield from book.run(first_trials, executor, "Simulating sessions")
    by_harness: defaultdict[str, list[Ledger]] = defaultdict(list)
    for ledger in counting:
        if (trials := book.trials.get(ledger)) and trials.record:
            by_harness[trials.harness].append(ledger)
    every = [
        Cohort(harness, sessions, book, switches.get(max(sessions, key=lambda each: len(each.calls)).agent))
        for harness, sessions in by_harness.items()
    ]
    cost = sum(cohort.recorded_cost for cohort in every)
    cohorts = [cohort for cohort in every if cohort.recorded_cost >= LEAST_SHARE * cost]
    picks: dict[Cohort, Pick] = {}
    actions: list[Action] = []
    changed = cohorts
    while changed and len(actions) < MOST_ACTIONS:
        for cohort in changed:
            stage = "Simulating actions together" if cohort.chosen else "Simulating sessions"
            yield from book.run(cohort.missing(), executor, stage)
            if pick := cohort.best():
                picks[cohort] = pick
        if not picks:
            break
        first = max(picks, key=lambda cohort: picks[cohort].saves)
        pick, changed = picks.pop(first), [first]  # the picks of other harnesses still hold
        first.choose(pick.change)
        actions.append(action_of(first, pick, spend))
    limits = [*caveats(spend, book, actions), *too_small([each for each in every if each not in cohorts])]
    yield Actions(actions, cost, limits, list(passed_over(cohorts)))
