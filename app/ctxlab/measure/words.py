"""Splitting many texts into words at once, and leaving out the plain ones, which are nearly all."""

import re
import string
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxlab.providers.batches import batches
from ctxlab.session.arrays import Ints, bytes_at, run_starts

KEY_BYTES = 7
_WORD_BYTES = (string.ascii_letters + string.digits + "_./-").encode()
_GAP, _STOP = b"\0."
_GAPPED = bytes(byte if byte in _WORD_BYTES else _GAP for byte in range(256))
_JOINERS = b"-./"  # they have consecutive codes
_WINDOWS_PATH = re.compile(rb":\\(?<=\b[A-Z]:\\)[\w\\.-]+")  # from the colon, which is quick to find
_ESCAPE = re.compile(rb"\\(?:[nrt]|u[0-9a-fA-F]{4})")
_SHORTEST_WORD, _LONGEST_WORD = 4, 300  # anything longer is encoded data


class Words(NamedTuple):
    """The words found in some texts. The arrays have an entry for each occurrence, in order.

    Offsets and sizes count bytes.
    """

    spellings: list[bytes]
    word: Ints  # an index into `spellings`
    text: Ints
    start: Ints
    text_size: Ints


def unusual_words(texts: Sequence[str], keys: Collection[bytes] | None = None) -> Words:
    """The words that are more than letters, an opening capital and a full stop.

    With `keys`, only those with a run of letters, digits and underscores whose first KEY_BYTES are a key.
    """
    numbers: defaultdict[bytes, int] = defaultdict(count().__next__)
    tables, done = [np.zeros((4, 0), np.int64)], 0
    known = np.array([*sorted(int.from_bytes(key, "little") for key in keys or ()), 2**63], np.uint64)
    for batch in batches(texts):
        parts = [_encoded(text) for text in batch]
        data = b" ".join([b"", *parts, b""]).translate(_GAPPED)
        starts, ends = _unusual_spans(data)
        if keys is not None:
            starts, ends = _with_keys(data, starts, ends, known)
        words = [numbers[data[start:end]] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
        sizes = np.array(list(map(len, parts)))
        openings = (sizes + 1).cumsum() - sizes
        text = openings.searchsorted(starts, "right") - 1
        tables.append(np.array([words, done + text, starts - openings[text], sizes[text]], np.int64))
        done += len(batch)
    return Words(list(numbers), *np.concatenate(tables, axis=1))


def _encoded(text: str) -> bytes:
    data = text.encode("utf-8", "replace")
    if "\\" not in text:
        return data
    if ":\\" in text:
        data = _WINDOWS_PATH.sub(lambda path: path[0].replace(b"\\", b"/"), data)
    return _ESCAPE.sub(b"  ", data)


def _unusual_spans(data: bytes) -> tuple[Ints, Ints]:
    """`data` starts and ends with a gap, and has one for every byte that no word holds."""
    codes = np.frombuffer(data, np.uint8)
    gap = codes == _GAP
    plain = gap | (codes >= ord("a"))
    plain[:-1] |= (codes[:-1] == _STOP) & gap[1:]
    plain[1:] |= (codes[1:] - ord("A") < 26) & gap[:-1]
    edges = (gap[:-1] != gap[1:]).nonzero()[0]  # just before each word, and at its last byte
    places = edges.searchsorted((plain[:-1] < plain[1:]).nonzero()[0])  # by the end of each unusual stretch
    places = places[run_starts(places)]
    starts, ends = edges[places - 1] + 1, edges[places] + 1
    fits = (ends - starts >= _SHORTEST_WORD) & (ends - starts <= _LONGEST_WORD)
    return starts[fits], ends[fits]


def _with_keys(data: bytes, starts: Ints, ends: Ints, known: NDArray[np.uint64]) -> tuple[Ints, Ints]:
    """`known` has the keys as numbers in rising order, and then one that is above any."""
    runs = np.concatenate([starts, _is_joiner(np.frombuffer(data, np.uint8)).nonzero()[0] + 1])
    openings = bytes_at(data, runs, 8)[:, 0]
    codes = openings.view(np.uint8)
    # Read as a number, its lowest bit stands at the first byte past the key.
    past_key = ((codes == _GAP) | _is_joiner(codes)).view("<u8") | np.uint64(1 << 8 * KEY_BYTES)
    openings &= (past_key - 1) & ~past_key
    runs = runs[known[known.searchsorted(openings)] == openings]
    runs.sort()
    has_key = runs.searchsorted(starts) < runs.searchsorted(ends)
    return starts[has_key], ends[has_key]


def _is_joiner(codes: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return codes - _JOINERS[0] < len(_JOINERS)
