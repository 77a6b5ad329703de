"""Searching a transcript for the distinctive strings of its replies. It needs no sizes."""

import re
from collections import defaultdict

import numpy as np

from ctxlab.measure.distinctive import Finder, Found, wanted
from ctxlab.measure.words import unusual_words
from ctxlab.session.arrays import run_starts
from ctxlab.session.blocks import Layer
from ctxlab.session.reuse import StringKind
from ctxlab.session.transcript import Piece, Transcript

_ARGUMENT_NAME = re.compile(r'"[\w-]+": ?')
_LABEL_CHARS = 300


class StringOccurrences:
    """Where the distinctive strings of a transcript's replies occur in its pieces.

    The arrays have an entry for each of `names` that each piece holds, in order of piece.
    """

    def __init__(self, transcript: Transcript) -> None:
        pieces = transcript.pieces
        self.asked = _asked(transcript)
        names = {name for asked in self.asked.values() for choices in asked for name, _ in choices}
        self.names = list(names - {piece.tool for piece in pieces})
        found = _in_texts_and_labels(pieces, self.names)
        keys, is_label = found.text // 2 * len(self.names) + found.name, found.text % 2 == 1
        order = np.lexsort((is_label, keys))
        firsts = run_starts(keys[order])
        rows = order[firsts]
        self.piece, self.name = found.text[rows] // 2, found.name[rows]
        self.first, self.edge = found.first[rows], found.edge[rows]
        self.in_text, self.in_label = ~is_label[rows], np.logical_or.reduceat(is_label[order], firsts)


def _asked(transcript: Transcript) -> dict[int, list[list[tuple[str, StringKind]]]]:
    """By piece of a reply: what `wanted` makes of each of its words."""
    replies = sorted({i for log in transcript.threads for call in log.calls for i in call.reply})
    words = unusual_words([_own_words(transcript.pieces[i]) for i in replies])
    judged, asked = [wanted(word) for word in words.spellings], defaultdict(list)
    for reply, word in dict.fromkeys(zip(words.text.tolist(), words.word.tolist(), strict=True)):
        asked[replies[reply]].extend(judged[word])
    return asked


def _in_texts_and_labels(pieces: list[Piece], names: list[str]) -> Found:
    """Piece n is text 2n, and its label the next. Only in a summary does a file's name stand for its path."""
    texts = [text for piece in pieces for text in (piece.text, piece.label[:_LABEL_CHARS])]
    in_summary = np.array([piece.layer for piece in pieces], int).repeat(2) == Layer.SUMMARY.value
    if not in_summary.any():
        return Finder(names).find(texts)
    parts = []
    for by_file_name in (False, True):
        chosen = np.flatnonzero(in_summary == by_file_name)
        found = Finder(names, by_file_name).find([texts[i] for i in chosen.tolist()])
        parts.append(found._replace(text=chosen[found.text]))
    return Found(*map(np.concatenate, zip(*parts, strict=True)))


def _own_words(piece: Piece) -> str:
    return _ARGUMENT_NAME.sub(" ", piece.text) if piece.layer is Layer.TOOL_CALLS else piece.text
