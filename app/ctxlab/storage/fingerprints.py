"""Telling that a trace's files are as they were, without reading them."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from glob import escape
from hashlib import blake2b
from pathlib import Path

from ctxlab.session.companions import CompanionPattern, paths_matching
from ctxlab.storage.change_time import change_time

# Raise this when a change to reading, measuring or our own prices gives another session from the same file.
# The library then reads its sessions' files again.
READERS_VERSION = 2

_FIRST_LINE_BYTES = 2**18


class Fingerprinter:
    """Digests the sizes and dates of traces' files. It looks at each pattern once, as sessions share them."""

    def __init__(self) -> None:
        self._seen: dict[tuple[Path, CompanionPattern], str] = {}

    def fingerprint(self, path: Path, companions: tuple[CompanionPattern, ...]) -> str:
        """A digest that changes when the file or any of its companions does."""
        for companion in companions:
            if (path.parent, companion) not in self._seen:
                self._seen[path.parent, companion] = digest(*map(_state, matching(path.parent, companion)))
        return digest(
            _versions(), _state(path), *(self._seen[path.parent, companion] for companion in companions)
        )


def matching(folder: Path, companion: CompanionPattern) -> Iterator[Path]:
    """The files in or below the folder that fit the pattern."""
    with suppress(OSError, ValueError):
        for path in paths_matching(folder, companion.pattern):
            if path.is_file() and (not companion.containing or _may_hold(path, companion.containing)):
                yield path


def whole_folder(folder: Path) -> tuple[CompanionPattern, ...]:
    """The companions of a trace that is a folder: every file in it."""
    return (CompanionPattern(f"{escape(folder.name)}/**/*"),)


def digest(*parts: object) -> str:
    """A short hash of any values."""
    return blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


def _state(path: Path) -> tuple[object, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return path.name, status.st_size, status.st_mtime_ns, change_time(path, status)


def _may_hold(path: Path, words: str) -> bool:
    with suppress(OSError), path.open("rb") as file:
        line = file.readline(_FIRST_LINE_BYTES)
        return words.encode() in line or not line.startswith(b'{"')
    return True


@cache
def _versions() -> tuple[int, str]:
    """Other readers or prices would give another session from the same file."""
    from importlib.metadata import version  # late, since finding a trace's files has no use for it

    return READERS_VERSION, version("genai-prices")
