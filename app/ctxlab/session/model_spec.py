"""What a model cost and allowed when a call was made."""

from typing import NamedTuple

from msgspec import Struct

# The conditions of a call that change its rates, in genai-prices' words, such as (("speed", "fast"),).
Variant = tuple[tuple[str, str], ...]


class Rates(NamedTuple):
    """Dollars per million tokens, for each way that a token is billed."""

    input: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    output: float

    def times(self, factor: float) -> "Rates":
        """Every rate multiplied by the factor."""
        return Rates(*(round(rate * factor, 10) for rate in self))


# (prompt size above which the rates apply, rates), rising. A tier reprices the whole call.
Tiers = tuple[tuple[int, Rates], ...]


class ModelSpec(Struct, frozen=True):
    """A model's window and rates, under the conditions of the calls that it prices."""

    """A model's name, window and prices."""

    name: str  # as the trace spells it; empty when it names none
    provider: str = ""
    window: int | None = None
    window_guessed: bool = False
    tiers: Tiers = ()
    variant: Variant = ()  # already in `tiers`
    multiple: float = 1  # of the input rate, for the part of `variant` that the name does not spell out

    @property
    def priced(self) -> bool:
        return bool(self.tiers)

    def rates(self, prompt: int) -> Rates:
        """The rates of a call with a prompt of this size."""
        return rates_at(self.tiers, prompt)


class LeftOutModel(ModelSpec, frozen=True):
    """A model without a price whose calls count as free, so that they do not hide the other dollars."""

    tiers: Tiers = ((0, Rates(0, 0, 0, 0, 0)),)

    @property
    def priced(self) -> bool:
        return False


def rates_at(tiers: Tiers, prompt: int) -> Rates:
    """The rates of the tier that a prompt of this size falls in."""
    for start, rates in reversed(tiers):
        if prompt > start:
            return rates
    return tiers[0][1]
