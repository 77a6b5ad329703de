"""The saving that the sessions before a change predict, to set beside the one that was seen."""

from collections.abc import Iterator
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxlab.analysis.comparison import Comparison, compare
from ctxlab.levers.policy import Policy
from ctxlab.overview.actions import find_actions
from ctxlab.overview.advice import Actions
from ctxlab.overview.before_after import Change
from ctxlab.overview.gathering import Gathered
from ctxlab.overview.partial_scores import partial_scores
from ctxlab.overview.spend import Spend
from ctxlab.overview.tasks import Step, each_done
from ctxlab.overview.trials import session_from
from ctxlab.session.errors import InputError
from ctxlab.storage.load import replayer_for
from ctxlab.tuning.scores import Score


class Prediction(NamedTuple):
    """The change in realistic cost that was predicted, as a share. It is None if there is no prediction."""

    change: float | None
    basis: str  # what was simulated, or why nothing was

    def beside(self, seen: Change) -> str:
        """The prediction, and how the change in the cost per call compares with it."""
        if self.change is None:
            return self.basis
        signed = seen.measure.signed
        said = f"{self.basis} The earlier sessions predict {signed(self.change)} in cost"
        if seen.change is None:
            return f"{said}."
        said += f", and the cost per call changed by {signed(seen.change)}."
        if seen.interval is None:
            return said
        if seen.interval[0] <= self.change <= seen.interval[1]:
            too = ", but so does no change at all" if seen.is_better is None else ""
            return f"{said} The prediction lies within the interval{too}."
        return f"{said} That is {'better' if seen.change < self.change else 'worse'} than predicted."


def predict(
    gathered: Gathered, earlier: Spend, policy: Policy | None, executor: Executor
) -> Iterator[Step | Prediction]:
    """Steps of the work, and then the prediction for a policy, or else for the overview's own actions."""
    if not len(earlier.calls):
        yield Prediction(None, "There is no earlier session to predict a saving from.")
    elif policy is None:
        spend = Spend(earlier.ledgers, earlier.days, others=gathered.ledgers)
        for found in find_actions(gathered, spend, executor):
            yield _of_actions(found) if isinstance(found, Actions) else found
    else:
        yield from _of_policy(gathered, earlier, policy, executor)


def _of_actions(found: Actions) -> Prediction:
    if not found.actions:
        return Prediction(None, "On the earlier sessions ctxlab would have advised no change.")
    titles = "; ".join(action.title for action in found.actions)
    return Prediction(
        -found.saves / found.cost,
        f"This assumes that you took ctxlab's advice for the days before: {titles}.",
    )


def _of_policy(
    gathered: Gathered, earlier: Spend, policy: Policy, executor: Executor
) -> Iterator[Step | Prediction]:
    tasks = {
        each: (gathered.packed.get(each.source) or each.source.library_id, counting, policy)
        for each, counting in earlier.counting.items()
    }
    before = after = 0.0
    refusals: list[str] = []
    for count, _, future in each_done(executor, _costs, tasks):
        recorded, simulated, refusal = future.result()
        before, after = before + recorded, after + simulated
        refusals += filter(None, [refusal])
        yield Step("Simulating the earlier sessions", count, len(tasks))
    if len(refusals) == len(tasks) or not before:
        yield Prediction(None, f"No saving can be predicted. {min(refusals, default='Nothing has a price.')}")
        return
    unchanged = (
        f" {len(refusals):,} of {len(tasks):,} cannot take them, and count as unchanged." if refusals else ""
    )
    yield Prediction(
        float(after / before - 1), f"Your settings were simulated on the earlier sessions.{unchanged}"
    )


def _costs(source: bytes | int, counting: NDArray[np.bool_], policy: Policy) -> tuple[float, float, str]:
    """The realistic cost of the calls that count, as recorded and under the policy, and any refusal of it."""

    def cost(comparison: Comparison) -> float | None:
        is_priced = comparison.realistic.cost is not None
        return partial_scores(comparison, counting)[Score.FULL_COST] if is_priced else None

    recorded = 0.0
    try:
        replayer = replayer_for(session_from(source))
        recorded = cost(compare(replayer, Policy())) or 0
        simulated = cost(compare(replayer, policy))
    except InputError as error:
        return recorded, recorded, error.reason
    if simulated is None or not recorded:
        return recorded, recorded, "A model has no price."
    return recorded, simulated, ""
