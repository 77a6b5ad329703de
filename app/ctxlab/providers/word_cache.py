"""Remembering the tokens of each word, since looking a word up in an array is far quicker than encoding it.

A word here is the text between two places where o200k_base always starts a new token, whatever surrounds
them. So the counts of a text's words add up to that of the text.
"""

from collections.abc import Callable, Sequence
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from ctxlab.session.arrays import Ints, bytes_at

_SLOT_BITS = 18
_KEY_BYTES = 16  # a word's bytes, and then its length
_TOO_LONG = _KEY_BYTES
# By a word's length: a mask for its own bytes, among those from its start on.
_KEPT = (np.tri(_TOO_LONG + 1, _KEY_BYTES, -1, np.uint8) * 0xFF).view("<u8")
_LENGTH_SHIFT = np.uint64(56)
_MIX = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing


class WordCache:
    """A table with one word in each slot. A new word takes the place of whichever had its slot."""

    def __init__(self, count_words: Callable[[list[bytes]], Ints], slot_bits: int = _SLOT_BITS) -> None:
        self._count_words, self._shift = count_words, np.uint64(64 - slot_bits)
        self._keys = np.zeros((2**slot_bits, 2), "<u8")
        self._counts = np.zeros(2**slot_bits, np.int8)
        self._claims = np.zeros(2**slot_bits, np.int32)
        self._lock = Lock()  # a program may load traces on several threads

    def count(self, texts: Sequence[bytes]) -> Ints:
        """The tokens in each text, which is UTF-8 and not empty."""
        data, bounds = b"".join(texts), np.cumsum([0, *map(len, texts)])
        is_edge = _sure_edges(np.frombuffer(data, np.uint8))
        is_edge[bounds[1:] - 1] = False  # it was judged by the next text's first byte
        is_edge[bounds] = True
        edges = is_edge.nonzero()[0]
        with self._lock:
            counts = self._of_words(data, edges[:-1], edges[1:])
        return np.add.reduceat(counts, edges.searchsorted(bounds[:-1]))

    def _of_words(self, data: bytes, starts: Ints, ends: Ints) -> Ints:
        lengths = np.minimum(ends - starts, _TOO_LONG)
        keys = bytes_at(data, starts, _KEY_BYTES) & _KEPT.take(lengths, axis=0)
        keys[:, 1] |= lengths.view(np.uint64) << _LENGTH_SHIFT
        slots = ((keys[:, 0] * _MIX ^ keys[:, 1]) * _MIX >> self._shift).view(np.int64)
        counts: Ints = self._counts.take(slots).astype(np.int64)
        is_long = lengths == _TOO_LONG
        missed = (_differ(self._keys.take(slots, axis=0), keys) | is_long).nonzero()[0]
        # One of the missed words gets each slot, and is counted for all its copies.
        self._claims[slots[missed]] = missed
        holders = self._claims[slots[missed]]
        is_copy = ~(_differ(keys[holders], keys[missed]) | is_long[missed] | is_long[holders])
        counted = missed[~is_copy | (holders == missed)]
        spans = zip(starts[counted].tolist(), ends[counted].tolist(), strict=True)
        counts[counted] = self._count_words([data[start:end] for start, end in spans])
        counts[missed[is_copy]] = counts[holders[is_copy]]
        new = missed[is_copy & (holders == missed)]
        self._keys[slots[new]], self._counts[slots[new]] = keys[new], counts[new]
        return counts


def _sure_edges(codes: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Whether a token must start before each byte. Only ASCII is judged, and there is a place for the end."""
    is_letter, is_digit, is_visible = (codes | 0x20) - ord("a") < 26, codes - ord("0") < 10, codes - 33 < 94
    following = codes[1:]
    letters_end = (is_letter[:-1] > is_letter[1:]) & (following != ord("'"))  # a contraction joins them
    edges = np.zeros(len(codes) + 1, bool)
    edges[1:-1] = (letters_end | (is_digit[:-1] > is_digit[1:])) & (following < 0x80)
    edges[1:-1] |= (codes[:-1] == ord("\n")) & is_visible[1:] & (following != ord("/"))
    edges[:-2] |= (codes[:-1] == ord(" ")) & is_visible[1:]
    return edges


def _differ(keys: NDArray[np.uint64], others: NDArray[np.uint64]) -> NDArray[np.bool_]:
    """By row. Both flags of a row are read as one number, since `any` is slow along so short an axis."""
    return np.asarray((keys != others).view(np.uint16)[:, 0] != 0)
