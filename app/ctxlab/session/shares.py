"""Dividing a whole number in proportion."""

from collections.abc import Sequence
from itertools import accumulate
from operator import sub


def apportion(total: int, weights: Sequence[float]) -> list[int]:
    """Whole shares of `total` in proportion to the weights, or equal ones where all are zero."""
    if max(weights, default=0) <= 0:
        weights = [1] * len(weights)
    running = list(accumulate(weights))
    ends = [int(total * so_far / running[-1] + 0.5) for so_far in running]
    return list(map(sub, ends, [0, *ends]))
