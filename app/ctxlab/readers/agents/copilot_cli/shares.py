"""Sharing a total among calls, for the versions of Copilot CLI that log input only when they exit."""

from collections.abc import Iterable
from dataclasses import dataclass

from ctxlab.readers.agents.history import Checkpoint
from ctxlab.session.model import Usage
from ctxlab.session.shares import apportion
from ctxlab.session.transcript import LoggedCall, Piece, ThreadLog

_FACTORS = (0.7, 1.6)  # the least and most tokens of a model for one of ours
_CHARS_PER_TOKEN = 4


@dataclass(eq=False)
class Uncounted:
    """A call whose prompt is not logged, with the list that it was sent."""

    call: LoggedCall
    thread: ThreadLog
    sent: Checkpoint
    output: int  # 0 if that is not logged either
    has_system_prompt: bool
    in_total: bool = False


class Sharer:
    """Gives calls estimates that add up to their total."""

    def __init__(self, pieces: list[Piece], counts_text: bool) -> None:
        """Without `counts_text`, lengths stand in for tokens, which changes no total."""
        self._pieces, self._counts_text = pieces, counts_text
        self._sizes: dict[Checkpoint | None, int] = {None: 0}

    def share(self, calls: list[Uncounted], total: Usage, tools: int, system: int) -> None:
        """For one model's calls, in order. Those that are in no total follow the pattern of the others.

        `tools` and `system` are the agent's own counts of those, or 0.
        """
        texts = {each: self._size(each.sent) + (0 if each.has_system_prompt else system) for each in calls}
        inside = [each for each in calls if each.in_total]
        factor, hidden = _fit(total.prompt, sum(texts[each] for each in inside), len(inside), tools)
        prompts = {each: max(round(hidden + factor * texts[each]), 1) for each in calls}
        prompts |= zip(inside, apportion(total.prompt, [prompts[each] for each in inside]), strict=True)
        seen = _seen_before(prompts, round(hidden))
        for each in calls:
            read = seen[each] if total.cached else 0
            write, output = prompts[each] - read if total.cache_write else 0, self._tokens(each.call.reply)
            _estimate(each, Usage(prompts[each], each.output or output, read, write))

        reads = _fill(total.cache_read, [seen[each] for each in inside])
        rest = [prompts[each] - read for each, read in zip(inside, reads, strict=True)]
        writes = _fill(total.cache_write, rest)
        # Reads beyond what a thread had sent are of a prefix that another session had cached.
        more = _fill(total.cache_read - sum(reads), [a - b for a, b in zip(rest, writes, strict=True)])
        unlogged = [0 if each.output else self._tokens(each.call.reply) + 1 for each in inside]
        outputs = apportion(max(total.output - sum(each.output for each in inside), 0), unlogged)
        for each, output, read, extra, write in zip(inside, outputs, reads, more, writes, strict=True):
            _estimate(each, Usage(prompts[each], each.output + output, read + extra, write))

    def _size(self, sent: Checkpoint) -> int:
        unsized = []
        mark: Checkpoint | None = sent
        while mark and mark not in self._sizes:
            unsized.append(mark)
            mark = mark.previous
        for mark in reversed(unsized):
            self._sizes[mark] = self._sizes[mark.previous] + self._tokens(mark.added)
        return self._sizes[sent]

    def _tokens(self, ids: Iterable[int]) -> int:
        texts = (self._pieces[i].text for i in ids)
        if not self._counts_text:
            return sum(map(len, texts)) // _CHARS_PER_TOKEN
        from ctxlab.providers.tokenizer import count_tokens  # late, or every reading would load numpy

        return sum(map(count_tokens, texts))


def _fit(total: int, text: int, calls: int, tools: int) -> tuple[float, float]:
    """The model's tokens for one of ours, and the tokens of each prompt that are not logged."""
    if not (calls and text):
        return 1, tools
    factor = (total - calls * tools) / text if tools else 1
    factor = min(max(factor, _FACTORS[0]), _FACTORS[1], total / text)
    return factor, max(total - factor * text, 0) / calls


def _seen_before(prompts: dict[Uncounted, int], hidden: int) -> dict[Uncounted, int]:
    """How much of each prompt its thread's call before had sent."""
    seen, latest = {}, dict[ThreadLog, int]()
    for each, prompt in prompts.items():
        last = latest.get(each.thread, 0)
        seen[each], latest[each.thread] = last if last <= prompt else min(hidden, prompt), prompt
    return seen


def _fill(tokens: int, room: list[int]) -> list[int]:
    """The tokens in proportion to the room for them, and no more than that."""
    return list(map(min, apportion(min(tokens, sum(room)), room), room))


def _estimate(each: Uncounted, usage: Usage) -> None:
    each.call.usage, each.call.estimated = usage if usage.prompt else None, True
