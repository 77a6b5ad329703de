"""Reading each block's text once, for what levers and findings need to know of it."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import count

from msgspec.json import encode

from ctxlab.measure.tool_calls import describe
from ctxlab.session.blocks import Layer
from ctxlab.session.features import BlockFeatures
from ctxlab.session.model import Thread
from ctxlab.session.transcript import Author, Piece

_HEAD_CHARS = 400  # an error says so at once; further down, the same words are just content
_ERROR = re.compile(
    r"\A\W{0,3}(error\b|tool_use_error>|traceback \(most)|<returncode>-?[1-9]"
    r"|^(exit code:?|process exited with code) -?[1-9]|\"exit_code\": ?-?[1-9]",
    re.IGNORECASE | re.MULTILINE,
)
_ERROR_WORDS = ("error", "traceback", "returncode", "exit")  # far quicker to rule out
_ABSENT = re.compile(
    r"no such (file|directory|table|key)|does(n't| not) exist|(?<!command )not found|ENOENT", re.IGNORECASE
)
# What harnesses add to a result, and that differs between two runs with the same output.
_PASSING = re.compile(r'Chunk ID: \w+|Wall time:? [\d.]+|"duration_seconds": ?[\d.]+')
_PASSING_WORDS = ("Chunk ID", "Wall time", "duration_seconds")  # far quicker to rule out
_WORD = re.compile(r"[^\W_]+")
_SCHEMA_WORDS = frozenset(
    {"type", "function", "name", "description", "parameters", "input", "schema", "properties", "required"}
    | {"object", "string", "additionalproperties", "false", "true", "the", "a", "of", "to"}
)
_ALIKE = 0.8  # the share of their words that two definitions have in common
_NEIGHBOURS = 200  # keeps the comparison linear in a session with thousands of definitions


def block_features(pieces: list[Piece], pairs: dict[int, int], threads: Sequence[Thread]) -> BlockFeatures:
    """The features of every block, given the sized threads."""
    asked = {i: describe(p.tool, p.text) for i, p in enumerate(pieces) if p.layer is Layer.TOOL_CALLS}
    answers = _whole_answers(threads)
    answered = {result: asked[call] for result, call in answers.items()}
    requests = asked | answered
    failed = frozenset(
        i
        for i in pairs.keys() & answers.keys()
        if pieces[i].failed or _says_error(pieces[i].text[:_HEAD_CHARS])
    )
    reads = frozenset(i for i, request in answered.items() if request.reads and i not in failed)
    ids = range(len(pieces))
    return BlockFeatures(
        chars=tuple(len(piece.text) for piece in pieces),
        json_bytes=tuple(_json_bytes(piece.text) for piece in pieces),
        lines=tuple(piece.text.count("\n") + 1 for piece in pieces),
        # Two images, or two encrypted thoughts, differ even when their text does not.
        content=_serials([None if p.images or p.opaque_chars else _steady(p) for p in pieces]),
        request=_serials([(pieces[i].tool, requests[i].key) if i in requests else None for i in ids]),
        file=_serials([requests[i].file if i in requests else _memory_file(pieces[i]) for i in ids]),
        reads=reads,
        failed=failed | {i for i in ids if pieces[i].failed},
        partial=frozenset(i for i in reads if answered[i].partial),
        writes=frozenset(i for i, request in asked.items() if request.writes) - {answers[i] for i in failed},
        missing=frozenset(i for i in failed if _ABSENT.search(pieces[i].text[:_HEAD_CHARS])),
        lookups=frozenset(
            i for i, request in requests.items() if request.lookup or (request.reads and request.file)
        ),
        alike=_alike_definitions(pieces),
    )


def _whole_answers(threads: Sequence[Thread]) -> dict[int, int]:
    """The call that each result answers. Where several name one call, none of them is its whole answer."""
    results = {
        b.id: (b.answers, b.step) for thread in threads for b in thread.blocks() if b.answers is not None
    }
    claims = Counter(results.values())
    return {result: claim[0] for result, claim in results.items() if claims[claim] == 1}


def _json_bytes(text: str) -> int:
    try:
        return len(encode(text))
    except UnicodeEncodeError:  # half of a surrogate pair
        return len(text)


def _says_error(head: str) -> bool:
    lowered = head.lower()
    return any(map(lowered.__contains__, _ERROR_WORDS)) and bool(_ERROR.search(head))


def _steady(piece: Piece) -> str:
    if piece.author is not Author.TOOL:
        return piece.text
    text = piece.text.partition("\n<system-reminder>")[0]
    return _PASSING.sub("", text) if any(map(text.__contains__, _PASSING_WORDS)) else text


def _memory_file(piece: Piece) -> str:
    """A harness labels the memory that it injects with its path."""
    return piece.label.replace("\\", "/") if piece.layer is Layer.MEMORY else ""


def _serials(values: list[Hashable]) -> tuple[int, ...]:
    numbers: defaultdict[Hashable, int] = defaultdict(count(1).__next__)
    return tuple(numbers[value] if value else 0 for value in values)


def _alike_definitions(pieces: list[Piece]) -> tuple[tuple[int, int], ...]:
    first_of_each: dict[str, int] = {}
    for index, piece in enumerate(pieces):
        if piece.layer is Layer.TOOL_DEFINITIONS and piece.tool:
            first_of_each.setdefault(piece.tool, index)
    words = {i: set(_WORD.findall(pieces[i].text.lower())) - _SCHEMA_WORDS for i in first_of_each.values()}
    by_size = sorted(words, key=lambda i: len(words[i]))
    return tuple(
        sorted(
            (min(one, other), max(one, other))
            for place, one in enumerate(by_size)
            for other in by_size[place + 1 : place + _NEIGHBOURS]
            if words[one] and len(words[one] & words[other]) >= _ALIKE * len(words[one] | words[other])
        )
    )
