"""Counting tokens with the bundled o200k_base vocabulary."""

from binascii import a2b_base64
from collections.abc import Sequence
from functools import cache
from itertools import chain, count, islice
from uuid import uuid4

import tiktoken

from ctxlab.providers.word_cache import WordCache
from ctxlab.session.arrays import Ints
from ctxlab.session.collector import keep_until_exit
from ctxlab_resources import RESOURCES

VOCABULARY = RESOURCES / "vocabulary" / "o200k_base.tiktoken"

# The pre-tokenizer is part of the encoding's definition (tiktoken, MIT; notice beside the vocabulary).
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
# The outer group changes no match. It lets one search try five branches, which saves a third of the time.
_SPLIT = (
    f"(?:{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+)|\s+(?!\S)|\s+"
)
# tiktoken panics on very long runs of one character, so it sees text in pieces.
_PIECE_CHARS = 32_768
# A special token that parts the texts of a batch. It is random, so that no text holds it.
_BREAK = f"\x1e{uuid4().hex[:16]}"
_BREAK_TOKEN = 2**30


@cache
def encoding() -> tiktoken.Encoding:
    """The o200k_base encoding, built once from the bundled vocabulary."""
    ranks = dict(zip(map(a2b_base64, VOCABULARY.read_bytes().split()[::2]), count()))
    special = {_BREAK: _BREAK_TOKEN}
    made = tiktoken.Encoding("o200k_base", pat_str=_SPLIT, mergeable_ranks=ranks, special_tokens=special)
    keep_until_exit(made)
    return made


def count_tokens(text: str) -> int:
    """The o200k_base tokens in a text."""
    encode = encoding().encode_ordinary
    return sum(len(encode(piece)) for piece in _pieces(text))


def count_batch(texts: Sequence[str]) -> list[int]:
    """The same for each text. Only the words that have not been seen lately are encoded."""
    pieces = [_pieces(text) for text in texts]
    try:
        encoded = list(map(str.encode, chain.from_iterable(pieces)))
    except UnicodeEncodeError:
        return [count_tokens(text) for text in texts]  # only that way mends half of a surrogate pair
    counts = iter(_WORDS.count(encoded).tolist())
    return [sum(islice(counts, len(each))) for each in pieces]


def count_words(words: list[bytes]) -> Ints:
    """The tokens in each of many short texts, in one call of tiktoken."""
    tokens = encoding().encode_to_numpy(
        _BREAK.encode().join([b"", *words, b""]).decode(), allowed_special="all"
    )
    breaks: Ints = (tokens == _BREAK_TOKEN).nonzero()[0]
    return breaks[1:] - breaks[:-1] - 1


def _pieces(text: str) -> list[str]:
    return [text[start : start + _PIECE_CHARS] for start in range(0, len(text), _PIECE_CHARS)]


_WORDS = WordCache(count_words)
