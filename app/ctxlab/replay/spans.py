"""Each block's stay in the window, in columns. Any call's window can be rebuilt from them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

import numpy as np

from ctxlab.session.arrays import Floats, Ints
from ctxlab.session.blocks import Block, Form, Layer
from ctxlab.session.text import WrittenText, WrittenTexts
from ctxlab.session.window import Journal


class Columns(NamedTuple):
    """Blocks as arrays."""

    table: Ints  # a row each for id, layer, form and tokens
    rank: Floats

    @classmethod
    def of(cls, blocks: Sequence[Block]) -> "Columns":
        count = len(blocks)
        table = np.empty((4, count), np.int64)
        table[0] = np.fromiter([block.id for block in blocks], np.int64, count)
        # numpy is slow to read enums, and `bytes` is not.
        table[1] = np.frombuffer(bytes([block.layer for block in blocks]), np.uint8)
        table[2] = np.frombuffer(bytes([block.form for block in blocks]), np.uint8)
        table[3] = np.fromiter([block.tokens for block in blocks], np.int64, count)
        return cls(table, np.fromiter([block.rank for block in blocks], float, count))


class SkippedBlocks(NamedTuple):
    """The blocks that entered a window during a fast-forward. Their columns are known beforehand."""

    known: Columns
    rows: Ints  # of each in `known`
    places: Ints  # in the journal
    first_call: Ints


_NONE = np.zeros(0, np.int64)
NONE_SKIPPED = SkippedBlocks(Columns.of(()), _NONE, _NONE, _NONE)


@dataclass(frozen=True, eq=False)
class Spans:
    """Rows are in window order. A block that shrinks has one row for each of its forms."""

    id: Ints
    layer: Ints
    form: Ints
    tokens: Ints
    first_call: Ints  # the first call that sent it
    end_call: Ints  # the first call that did not
    rank: Floats
    names: dict[int, str]  # of the blocks that levers made, by id
    written: WrittenTexts = field(default_factory=dict)  # by the user's own function

    @classmethod
    def of(cls, journal: Journal, skipped_blocks: SkippedBlocks) -> "Spans":
        count = len(journal.ids)
        starts, calls = np.array(journal.sends).T
        call = calls.repeat(np.concatenate([starts[1:], [count]]) - starts)
        call[skipped_blocks.places] = skipped_blocks.first_call
        pairs = np.fromiter(journal.ids, np.int64, count).argsort(kind="stable")
        leaves_at, known_as = np.full((2, count), -1)
        leaves_at[pairs[::2]], known_as[skipped_blocks.places] = pairs[1::2], skipped_blocks.rows
        entered = np.flatnonzero((leaves_at >= 0) & (call < call[leaves_at]))  # and were sent
        left, rows = leaves_at[entered], known_as[entered]

        def blocks(stays: Ints) -> list[Block]:
            return cast(list[Block], [journal.left[place] for place in left[stays].tolist()])

        others = np.flatnonzero(rows < 0)
        rows[others] = len(skipped_blocks.known.rank) + np.arange(len(others))
        both = zip(skipped_blocks.known, Columns.of(blocks(others)), strict=True)
        table, rank = (np.concatenate(each, axis=-1) for each in both)
        made = blocks(np.flatnonzero(table[2][rows] == Form.SIMULATED.value))
        order = rank[rows].argsort(kind="stable")
        ids, layer, form, tokens = table.take(rows[order], axis=1)
        first_call, end_call = call[entered[order]], call[left[order]]
        return cls(ids, layer, form, tokens, first_call, end_call, rank[rows[order]], _names(made))

    @classmethod
    def constant(cls, blocks: Sequence[Block], calls: int, replies: int = 0) -> "Spans":
        """The same blocks in every call, except that the last few `replies` join one to a call."""
        blocks = sorted(blocks, key=lambda block: block.rank)
        (ids, layer, form, tokens), rank = Columns.of(blocks)
        first_call = np.maximum(np.arange(len(ids)) + replies + 1 - len(ids), 0)
        return cls(ids, layer, form, tokens, first_call, np.full_like(ids, calls), rank, _names(blocks))

    def with_texts(self, written: WrittenTexts) -> "Spans":
        return replace(self, written=written) if written else self

    def written_text(self, row: int) -> WrittenText | None:
        """The text of a row, if the user's own function wrote it."""
        is_new = self.form[row] in (Form.REWRITTEN, Form.SIMULATED)
        return self.written.get((int(self.id[row]), int(self.tokens[row]))) if is_new else None

    def at(self, call: int) -> Ints:
        """The rows of the window that a call sent, in order."""
        return np.flatnonzero((self.first_call <= call) & (call < self.end_call))

    def during(self, rows: Ints, start: int, stop: int) -> "Spans":
        """Some rows, as if the thread held only the calls from `start` up to `stop`."""
        first_call, end_call = (
            np.clip(column[rows], start, stop) - start for column in (self.first_call, self.end_call)
        )
        ids, layer, form, tokens = (column[rows] for column in (self.id, self.layer, self.form, self.tokens))
        return Spans(
            ids, layer, form, tokens, first_call, end_call, self.rank[rows], self.names, self.written
        )

    def totals(self, groups: Ints, calls: int, group_count: int = len(Layer)) -> Ints:
        """Tokens by group (rows) and call (columns), given each row's group."""
        size, start = group_count * (calls + 1), groups * (calls + 1)
        steps = np.bincount(start + self.first_call, self.tokens, size) - np.bincount(
            start + self.end_call, self.tokens, size
        )
        return steps.reshape(group_count, calls + 1).cumsum(axis=1)[:, :calls].astype(np.int64)


def _names(blocks: Sequence[Block]) -> dict[int, str]:
    return {block.id: block.name for block in blocks if block.form is Form.SIMULATED}
