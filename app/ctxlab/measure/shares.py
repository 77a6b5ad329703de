"""Dividing recorded tokens among blocks. Usage is the truth, and text only says whose it is."""

from collections.abc import Iterable, Mapping, Sequence
from math import inf

from msgspec.structs import replace

from ctxlab.measure.fit import REASONING_STEP, Estimate
from ctxlab.session.blocks import Block, Form, Layer
from ctxlab.session.shares import apportion

_LEAST_SCALE = 0.6
_LEAST_TOLERANCE = 40  # tokens


def tolerance(estimates: Iterable[Estimate]) -> float:
    """How far growth may stray from the estimate and still be put down to the tokenizer."""
    return _LEAST_TOLERANCE + sum(
        [estimate.tokens * (0.02 if estimate.firm else 0.25) for estimate in estimates]
    )


def share_growth(growth: int, estimates: Mapping[int, Estimate], doubtful: Iterable[int]) -> dict[int, int]:
    """Sizes that sum to `growth`. Doubtful blocks, which may not have been sent, give way first."""
    sizes = {block_id: estimate.tokens for block_id, estimate in estimates.items()}
    soft = [block_id for block_id, estimate in estimates.items() if not estimate.firm]
    excess = sum(sizes.values()) - growth
    too_large = excess > _LEAST_TOLERANCE and excess > tolerance(estimates.values())
    # A reply can come back shorter than it was billed, and that must not squeeze a result to nothing.
    for group, least_scale in ((list(doubtful) if too_large else [], 0), (soft, _LEAST_SCALE)):
        if (held := sum(map(sizes.__getitem__, group))) > 0:
            scale = max(least_scale, 1 + (growth - sum(sizes.values())) / held)
            for block_id in group:
                sizes[block_id] *= scale
    return dict(zip(sizes, apportion(growth, list(sizes.values())), strict=True))


def _shed_uncounted_thinking(fall: int, blocks: Sequence[Block], sizes: dict[int, int]) -> int:
    """Counts of reasoning are rounded and omit its wrapping. That little is in the replies, and goes too."""
    thinking = [block for block in blocks if block.layer is Layer.THINKING and block.tokens]
    since = min((block.step for block in thinking), default=inf)
    replies = [b for b in blocks if b.in_reply and b.layer is not Layer.THINKING and b.step >= since]
    rest, weights = fall - sum(block.tokens for block in thinking), [block.tokens for block in replies]
    if not 0 < rest <= min(REASONING_STEP * len({block.step for block in replies}), sum(weights) // 2):
        return 0
    for block, taken in zip(replies, apportion(rest, weights), strict=True):
        sizes[block.id] -= taken
    return rest


def infer_fall(
    fall: int, blocks: Sequence[Block], new: Mapping[int, object], thinking_left: bool, counted: bool
) -> list[tuple[Block, Block]]:
    """The blocks that an unexplained fall in the prompt shrinks, as pairs of old and new.

    The tokens come from thinking, the oldest results, what is not recorded, and then all blocks.
    `counted` says that the log gave the size of the thinking.
    """
    sizes = {block.id: block.tokens for block in blocks}
    if thinking_left and counted:
        fall -= _shed_uncounted_thinking(fall, blocks, sizes)
    unrecorded = [block for block in reversed(blocks) if block.form in (Form.HIDDEN_PREFIX, Form.UNEXPLAINED)]
    likeliest = [
        *(block for block in blocks if thinking_left and block.layer is Layer.THINKING),
        *(
            block
            for block in blocks
            if block.is_result and block.id not in new and block.form is not Form.CLEARED
        ),
        *unrecorded,
    ]
    for block in likeliest:
        if fall <= 0:
            break
        taken = min(fall, sizes[block.id] - (min(block.envelope, block.tokens) if block.is_result else 0))
        sizes[block.id] -= taken
        fall -= taken
    if fall > 0:
        for block_id, taken in zip(sizes, apportion(fall, list(sizes.values())), strict=True):
            sizes[block_id] -= taken
    return [
        (
            block,
            replace(
                block, tokens=sizes[block.id], form=Form.SHRUNK if block.form is Form.WHOLE else block.form
            ),
        )
        for block in blocks
        if sizes[block.id] < block.tokens
    ]
