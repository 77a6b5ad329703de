"""Which strings are distinctive: too particular for a model to write without having seen them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctxlab.measure.words import KEY_BYTES, unusual_words
from ctxlab.session.arrays import Ints, ranges, run_starts
from ctxlab.session.reuse import StringKind
from ctxlab_resources import RESOURCES

_RUNS = bytes.maketrans(b"./-", b"   ")

_COMMON = (RESOURCES / "evidence" / "common_names.txt").read_text(encoding="utf-8")
_LISTS = {
    name: frozenset(words.split())
    for name, words in re.findall(r"^\[(\w+)\]\n([^\[]*)", re.sub("#.*", "", _COMMON), flags=re.MULTILINE)
}
_EXTENSIONS, _LIBRARIES = _LISTS["extensions"], _LISTS["libraries"]
_WELL_KNOWN = _LISTS["names"] | _LISTS["options"]

_HOST = re.compile(r"(?:[a-z0-9-]+\.)+(?:com|org|net|io|dev|ai|app|edu|gov|co|example)")
_NUMBER = re.compile(r"[\d.-]+")
_ROUND = re.compile(r"(19|20)\d\d|\d{1,2}0+|0+\d{0,3}|1024|2048|4096|8192|8080|12345?6?|(\d)\2+")
_DATE_OR_VERSION = re.compile(r"\d{4}-\d\d-\d\d|v?\d+\.\d+\.\d+(\.\d+)?")
_HASH = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{7,}(-[0-9a-f]{4,})*")
_CODE = re.compile(r"(?=.*\d)(?=.*[A-Z])[A-Z0-9]{6,}|[A-Z]{2,}-\d{2,}|[A-Za-z_-]*[A-Za-z][_-]?\d{4,}\w*")
_COMPOUND = re.compile(r"[A-Za-z0-9]_+[A-Za-z0-9]|[a-z][a-z0-9][A-Z]|[A-Z]{2}[A-Z][a-z]{2}")
_PHRASE = re.compile(r"[A-Za-z]+-(?:and|as|at|by|for|in|of|on|or|over|the|then|to|with)-[A-Za-z]+")
_SHORTEST_NAME = 7
_SHORT_HASH = KEY_BYTES  # so that a long hash has the key of its short form
_KEPT_WORDS = 2**15  # a project's sessions use the same paths and names


class Found(NamedTuple):
    """Where strings occur: an entry for each string that each text holds, in order of text."""

    text: Ints
    name: Ints  # an index into Finder.names
    first: NDArray[np.float64]  # as a share of the text: its first offset
    edge: NDArray[np.float64]  # and its reach from an end


class Finder:
    """Looks for a fixed set of strings in many texts, judging each distinct word once."""

    def __init__(self, names: Iterable[str], by_file_name: bool = False) -> None:
        """With `by_file_name`, a file's name alone stands for its path, as it does in a summary."""
        self.names = list(names)
        self._names: defaultdict[str, list[int]] = defaultdict(list)
        for number, name in enumerate(self.names):
            self._names[name].append(number)
            if by_file_name and "/" in name and _is_file(file_name := name.rpartition("/")[2]):
                self._names[file_name].append(number)
        # A word can hold a name only if it has the same start in one of its runs of letters and digits.
        self._keys = {_key_run(name)[:KEY_BYTES] for name in self._names}

    def places(self, text: str) -> dict[str, tuple[float, float]]:
        """For each string in one text, its `first` and `edge` as `find` gives them."""
        _, names, first, edge = (column.tolist() for column in self.find([text]))
        return {
            self.names[name]: place for name, place in zip(names, zip(first, edge, strict=True), strict=True)
        }

    def find(self, texts: Sequence[str]) -> Found:
        """Which of the strings each text holds, and where."""
        words = unusual_words(texts, self._keys)
        held = [self._held(word) for word in words.spellings]
        counts = np.array([len(names) for names in held], np.int64)
        each = counts[words.word]
        name = np.array([n for names in held for n in names], np.int64)[
            ranges((counts.cumsum() - counts)[words.word], each)
        ]
        hit = np.repeat(np.arange(len(each)), each)  # the occurrence that gave each name
        keys = words.text[hit] * len(self.names) + name
        order = np.argsort(keys, kind="stable")
        hit, firsts = hit[order], run_starts(keys[order])
        ends = words.start + np.array([len(word) for word in words.spellings], np.int64)[words.word]
        edge = np.minimum.reduceat(np.minimum(ends, words.text_size - words.start)[hit], firsts)
        first = hit[firsts]
        size = words.text_size[first]
        return Found(words.text[first], name[order[firsts]], words.start[first] / size, edge / size)

    def _held(self, word: bytes) -> list[int]:
        return [name for each in _offered(word) if each in self._names for name in self._names[each]]


@lru_cache(_KEPT_WORDS)
def _key_run(name: str) -> bytes:
    runs = name.encode().translate(_RUNS).split()
    # A version may follow a "v", and a date may run into a time.
    return runs[1] if _DATE_OR_VERSION.fullmatch(name) else max(runs, key=len, default=b"")


@lru_cache(_KEPT_WORDS)
def _offered(raw: bytes) -> list[str]:
    """The strings that a word makes available, down to the parts of a path and the short form of a hash."""
    if not (parts := _parts(raw)):
        return []
    if len(parts) == 1 and parts[0].isidentifier() and not _HASH.fullmatch(parts[0]):
        return parts  # the commonest case by far
    found = [f"{one}/{other}" for one, other in pairwise(parts)]
    for part in parts:
        names = part.split(".")
        found += {part, *names, *(piece for name in names for piece in name.split("-") if "-" in name)}
        if len(part) > _SHORT_HASH and _HASH.fullmatch(part):
            found.append(part[:_SHORT_HASH])
        elif date := _DATE_OR_VERSION.match(part):
            found.append(date[0].removeprefix("v"))
    return list(set(found))


@lru_cache(_KEPT_WORDS)
def wanted(raw: bytes) -> list[list[tuple[str, StringKind]]]:
    """The distinctive strings in a word of a model's output, each as alternatives, most exact first."""
    if not (parts := _parts(raw)) or (parts[-1] in _WELL_KNOWN and len(parts) == 1):
        return []
    if len(parts) == 1 and parts[0].isidentifier():  # the commonest case by far
        return [[each]] if (each := _name(parts[0])) else []
    last, tail = parts[-1], "/".join(parts[-2:])
    # Code quoted in a command holds escapes such as \t\t, which would pass for folders.
    if tail in _WELL_KNOWN or len(tail) < 4 or tail.startswith(("t/t", "n/t", "n/n")):
        return []
    # Plain words between slashes are usually prose, as in "running/done/failed".
    is_folder = raw.count(b"/") > 1 and not "".join(parts).isalpha()
    is_path = _is_file(last) or is_folder or raw.startswith((b"/", b"./")) or raw.endswith(b"/")
    if len(parts) > 1 and is_path and not _NUMBER.fullmatch("".join(parts)):
        kind = StringKind.URL if _HOST.fullmatch(parts[0]) else StringKind.PATH
        alone = _is_file(last) and last not in _WELL_KNOWN
        return [[(tail, kind), (last, kind)] if alone else [(tail, kind)]]
    return [[found] for part in parts for found in _in_part(part)]


def _parts(raw: bytes) -> list[str]:
    return [part for piece in raw.decode().split("/") if (part := piece.rstrip(".-").lstrip("-"))]


def _is_file(part: str) -> bool:
    stem, _, extension = part.rpartition(".")
    return extension in _EXTENSIONS and len(stem) > 1 and stem not in _LIBRARIES


def _in_part(part: str) -> list[tuple[str, StringKind]]:
    if part in _WELL_KNOWN:
        return []
    if _is_file(part):
        return [(part, StringKind.PATH)]
    if _HOST.fullmatch(part) and part.count(".") > 1:
        return [(part, StringKind.URL)]
    if dated := _DATE_OR_VERSION.match(part):
        return [] if dated[0] in _WELL_KNOWN else [(dated[0].removeprefix("v"), StringKind.NUMBER)]
    if _NUMBER.fullmatch(part):
        plain = (
            "-" not in part and sum(map(str.isdigit, part.strip("0."))) >= 4 and not _ROUND.fullmatch(part)
        )
        return [(part, StringKind.NUMBER)] if plain else []
    names = part.split(".")
    if names[0] in _LIBRARIES and len(names) > 1:
        return []
    return [each for name in names if (each := _name(name))]


def _name(name: str) -> tuple[str, StringKind] | None:
    if name in _WELL_KNOWN:
        return None
    if _HASH.fullmatch(name):
        return name if "-" in name else name[:_SHORT_HASH], StringKind.ID
    if _CODE.fullmatch(name):
        return name, StringKind.ID
    # Two words and a hyphen are usually prose, as in "read-only", and so is "source-to-target".
    compound = name.count("-") > 1 and not _PHRASE.fullmatch(name) if "-" in name else _COMPOUND.search(name)
    return (name, StringKind.NAME) if compound and len(name) >= _SHORTEST_NAME else None
