"""The price formula. It takes the numbers of one call, or arrays with a value for each call."""

from collections.abc import Iterable
from operator import mul
from typing import Any, TypeVar

from ctxlab.session.arrays import Ints
from ctxlab.session.model import Usage
from ctxlab.session.model_spec import Rates

Tokens = TypeVar("Tokens", int, Ints)

PER_MILLION = 1e6  # rates are quoted for this many tokens


def billed_tokens(
    prompt: Tokens, cache_read: Tokens, cache_write: Tokens, cache_write_1h: Tokens, output: Tokens
) -> tuple[Tokens, ...]:
    """The tokens billed at each rate, in the order of the fields of Rates."""
    return prompt - cache_read - cache_write, cache_read, cache_write - cache_write_1h, cache_write_1h, output


def cost_of(billed: Iterable[Any], per_token: Iterable[Any], fees: Any = 0) -> Any:
    """Dollars, from what `billed_tokens` gives, the matching dollars per token, and any fees for tools."""
    return sum(map(mul, billed, per_token)) + fees


def usage_cost(usage: Usage, rates: Rates) -> float:
    """The dollars for one call's tokens."""
    billed = billed_tokens(
        usage.prompt, usage.cache_read, usage.cache_write, usage.cache_write_1h, usage.output
    )
    return float(cost_of(billed, rates)) / PER_MILLION
