"""Indexing the distinctive strings that a session's calls went on to use."""

from collections.abc import Sequence

import numpy as np

from ctxlab.measure.copies import Row, flagged_blocks, packed
from ctxlab.measure.search import StringOccurrences
from ctxlab.session.arrays import Ints, ranges
from ctxlab.session.blocks import Block, Layer
from ctxlab.session.model import Thread
from ctxlab.session.reuse import IN_LABEL, NOT_IN_TEXT, ReuseIndex, StringKind, ThreadStrings


def index_strings(threads: Sequence[Thread], search: StringOccurrences) -> tuple[ReuseIndex, tuple[str, ...]]:
    """The index, and the spelling of each string in it."""
    indexer = _Indexer(search)
    tables = tuple(indexer.index(thread) if thread.kind.is_agent else ThreadStrings() for thread in threads)
    return ReuseIndex(tuple(indexer.kinds), tables), tuple(indexer.serials)


class _Indexer:
    def __init__(self, search: StringOccurrences) -> None:
        self._search = search
        self.serials: dict[str, int] = {}
        self.kinds: list[StringKind] = []
        self._places = {name: place for place, name in enumerate(search.names)}
        self._places_by_serial: list[int] = []

    def index(self, thread: Thread) -> ThreadStrings:
        search, blocks = self._search, flagged_blocks(thread)
        facts = [(block.id, block.step, block.tokens, int(block.layer), flags) for block, flags in blocks]
        table = np.array(facts, np.int64).reshape(-1, 5)
        starts = np.searchsorted(search.piece, table[:, 0])
        held = np.searchsorted(search.piece, table[:, 0], "right") - starts
        # From here on, an entry for each copy, in order of arrival.
        rows = ranges(starts, held)
        ids, steps, tokens, layers, flags = np.repeat(table, held, axis=0).T
        names, in_text = search.name[rows], search.in_text[rows]
        uses = self._uses(blocks, self._first_seen(names[in_text], steps[in_text], layers[in_text]))
        by_name = np.full(len(search.names), -1)  # the serial of each that this thread uses
        for _, string, _ in uses:
            by_name[self._places_by_serial[string]] = string
        strings = by_name[names]
        offsets = np.where(in_text, search.first[rows] * tokens, 0)
        edges = np.where(in_text, np.ceil(search.edge[rows] * tokens), NOT_IN_TEXT)
        flags += IN_LABEL * search.in_label[rows]
        copies = np.array([strings, ids, steps + 1, tokens, offsets, edges, flags], "<i4")
        used = (strings >= 0).nonzero()[0]
        return ThreadStrings(
            copies[:, used[np.argsort(strings[used], kind="stable")]].tobytes(), packed(uses)
        )

    def _first_seen(self, names: Ints, steps: Ints, layers: Ints) -> dict[str, int]:
        """The step of each string's first copy, unless a tool's definition holds it, as it does an option."""
        firsts = dict(zip(names[::-1].tolist(), steps[::-1].tolist(), strict=True))
        defined = set(names[layers == Layer.TOOL_DEFINITIONS.value].tolist())
        return {self._search.names[name]: step for name, step in firsts.items() if name not in defined}

    def _uses(self, blocks: list[tuple[Block, int]], first_seen: dict[str, int]) -> list[Row]:
        uses: dict[tuple[int, int], int] = {}
        for block, _ in blocks:
            for choices in self._search.asked.get(block.id, ()) if block.step >= 0 else ():
                for name, kind in choices:
                    if first_seen.get(name, block.step) < block.step:
                        uses[block.step, self._serial(name, kind)] = block.id
                        break
        return sorted((*use, block_id) for use, block_id in uses.items())

    def _serial(self, name: str, kind: StringKind) -> int:
        if name not in self.serials:
            self.serials[name] = len(self.kinds)
            self.kinds.append(kind)
            self._places_by_serial.append(self._places[name])
        return self.serials[name]
