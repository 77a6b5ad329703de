"""What the record shows of the cache, in a form that carries over to another window."""

from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import Struct

from ctxlab.replay.cached_prefix import CachedPrefixShares
from ctxlab.session.model import Miss
from ctxlab.session.window import Window


class Boundary(NamedTuple):
    """Where a cache read ended, as a place among the blocks."""

    block_id: int
    rank: float
    share: float

    @classmethod
    def at(cls, window: Window, position: int) -> "Boundary":
        """Walks in from both ends: a hit ends near the last block, and a miss near the first."""
        if position and position == window.prefix_tokens():
            return cls(0, -1e-9, 1)  # the end of the prefix, whatever a lever adds to it
        start, end, blocks = 0, window.tokens, window.blocks.values()
        if position := min(position, end):
            for first, last in zip(blocks, reversed(blocks), strict=True):
                end -= last.tokens
                if end < position:
                    return cls(last.id, last.rank, (position - end) / last.tokens)
                if start + first.tokens >= position:
                    return cls(first.id, first.rank, (position - start) / first.tokens)
                start += first.tokens
        return cls(0, float("-inf"), 0)

    def position(self, window: Window) -> int:
        if not self.share:
            return 0
        block = window.blocks.get(self.block_id)
        inside = round(self.share * block.tokens) if block and block.rank == self.rank else 0
        return window.tokens_before(self.rank) + inside


class ObservedCall(Struct, frozen=True, gc=False):
    """How one recorded call used the cache, beside what the cache model expected."""

    model: str
    cached: bool  # whether the request used the cache at all
    expected: Miss = Miss.NONE  # what the cache model makes of it
    miss: Miss = Miss.NONE
    boundary: Boundary | None = None  # None where the model was exactly right
    miss_persists: bool = False  # a miss for a reason that no lever touches
    hit_after_expiry: bool = False  # a hit on an entry that should have expired
    uncached_tail: int = 0  # tokens after the last breakpoint
    last_breakpoint: Boundary | None = None  # instead, where it was well short of the end
    long_lifetime: bool = False
    long_write: int = 0  # one-hour tokens ahead of a five-minute write
    exact_hit: bool = False  # a hit, just as the model had it


@dataclass
class ObservedThread:
    """What one recorded thread showed of the cache, for its what-ifs to start from."""

    calls: list[ObservedCall] = field(default_factory=list)
    cached_prefixes: dict[str, CachedPrefixShares] = field(default_factory=dict)  # by model
