"""Reading a session again each time that its files change.

While a long log only grows, just its end is read. The whole is read once it rests.
"""

from contextlib import suppress
from functools import cached_property, partial
from math import inf
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.companions import CompanionPattern
from ctxlab.session.errors import InputError
from ctxlab.session.notices import NoticeKind
from ctxlab.session.text import Trace
from ctxlab.storage.extending import CannotExtend, NoOverlap, extended
from ctxlab.storage.fingerprints import Fingerprinter, matching, whole_folder
from ctxlab.storage.load import at_own_rates, by_own_file, read_source
from ctxlab.storage.load_result import LoadResult

if TYPE_CHECKING:
    from ctxlab.providers.token_counts import TokenCounts

_LONG_BYTES = 2_000_000  # a shorter log is read whole in about the time that it takes to show it
_OVERLAPS = (2**16, 2**19, 2**22)  # bytes that were read before, tried in turn until they hold two calls
_COMPARED_BYTES = 1024
# In multiples of what the last whole reading took, so that the worker is mostly free.
_SHORTEST_WAIT, _REST, _LONGEST_WAIT = 2, 5, 50


class Extension(NamedTuple):
    """A reading of a log's end, and the trace that it makes of the one before."""

    end: Trace
    trace: Trace


class _FileMark(NamedTuple):
    """Enough of a file to tell later that it has only grown."""

    size: int
    modified: int
    ends: bytes  # its first and last bytes


class Follower:
    """Watches the files of one open trace."""

    def __init__(self, open_request: OpenRequest, trace: Trace) -> None:
        self.open_request = by_own_file(open_request, trace.text.run_names)
        self._companions: tuple[CompanionPattern, ...] = ()
        self._fingerprint = ""
        self._marks: dict[Path, _FileMark] = {}  # of the files as last read; none if that failed
        self._reading_seconds, self._may_read_at = 0.0, -inf
        self._needs_whole = False  # the end did not do, so it is not tried again meanwhile
        self._rested_at = self._overdue_at = inf  # when a whole reading is due, after one of the end

    @property
    def is_provisional(self) -> bool:
        """Whether only the end was read of the latest change."""
        return self._rested_at < inf

    def poll(self, shown: Trace | None = None) -> LoadResult | Extension | None:
        """What is new, if anything. A bad file raises once for each change.

        Given the trace that the last answer led to, it may read only the end. Without it, the answer is that
        of opening the file now.
        """
        path, now = self.open_request.path.absolute(), monotonic()
        fingerprint = Fingerprinter().fingerprint(path, self._companions)
        if fingerprint == self._fingerprint:
            if not self.is_provisional or (shown and now < min(self._rested_at, self._overdue_at)):
                return None
        elif shown and now < self._overdue_at and not self._needs_whole:
            with suppress(CannotExtend, OSError):  # a whole reading says what is wrong
                extension = self._read_end(path, shown)
                self._fingerprint, self._rested_at = fingerprint, now + _REST * self._reading_seconds
                self._overdue_at = min(self._overdue_at, now + _LONGEST_WAIT * self._reading_seconds)
                return extension
            self._needs_whole = True
        return None if shown and now < self._may_read_at else self._read_whole(path)

    def _read_whole(self, path: Path) -> LoadResult:
        start, marks = monotonic(), {}
        self._marks, self._rested_at, self._overdue_at, self._needs_whole = {}, inf, inf, False
        with suppress(InputError):  # the reading reports it
            self._companions = _companions(path)
        # Before reading, so that no write is missed.
        self._fingerprint = Fingerprinter().fingerprint(path, self._companions)
        with suppress(OSError):
            marks = self._marked(path)
        loaded = at_own_rates(read_source(self.open_request))
        self._marks, self._reading_seconds = marks, monotonic() - start
        self._may_read_at = monotonic() + _SHORTEST_WAIT * self._reading_seconds
        return replace(loaded, trace=_forgiving_last_line(loaded.trace, path))

    def _read_end(self, path: Path, shown: Trace) -> Extension:
        from ctxlab.measure.assemble import measure  # late, as in the loader
        from ctxlab.readers.log_end import LogEnd
        from ctxlab.readers.registry import read_from

        before, marks = self._marks, self._marked(path)
        is_long = sum(mark.size for mark in before.values()) >= _LONG_BYTES
        if not is_long or marks.keys() != before.keys() or shown.session.runs > 1:
            raise CannotExtend
        changed = [file for file in marks if marks[file] != before[file]]
        if not changed or not all(_has_grown(file, before[file], marks[file]) for file in changed):
            raise CannotExtend
        known = {file: before[file].size for file in (path.resolve(), *changed)}
        for overlap in _OVERLAPS:
            with suppress(InputError, NoOverlap):  # a short end may hold no call at all
                reader, runs = read_from(LogEnd(path, known, overlap), 1)
                if len(runs.names) > 1:
                    break
                end = measure(
                    runs.transcript, reader.format, self.open_request.assumptions, None, self._tokens
                )
                extension, self._marks = Extension(end, extended(shown, end, len(known))), marks
                return extension
        raise CannotExtend

    @cached_property
    def _tokens(self) -> "TokenCounts":
        """The loader's own must keep the counts of the whole log."""
        from ctxlab.providers.token_counts import TokenCounts

        return TokenCounts()

    def _marked(self, path: Path) -> dict[Path, _FileMark]:
        marks = {}
        others = (file for companion in self._companions for file in matching(path.parent, companion))
        for file in map(Path.resolve, (path, *others)) if path.is_file() else ():
            status, known = file.stat(), self._marks.get(file)
            size, modified = status.st_size, status.st_mtime_ns
            is_same = known and (known.size, known.modified) == (size, modified)
            marks[file] = known if known and is_same else _FileMark(size, modified, _ends(file, size))
        return marks


def _has_grown(path: Path, before: _FileMark, now: _FileMark) -> bool:
    return now.size > before.size and _ends(path, before.size) == before.ends


def _ends(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        first = file.read(min(size, _COMPARED_BYTES))
        file.seek(size - len(first))
        return first + file.read(len(first))


def _companions(path: Path) -> tuple[CompanionPattern, ...]:
    from ctxlab.readers.registry import reader_for  # late, as in the loader
    from ctxlab.readers.source import Source

    if not path.is_file():
        return whole_folder(path)
    reader = reader_for(source := Source(path))
    return reader.companions(source) if reader else ()


def _forgiving_last_line(trace: Trace, path: Path) -> Trace:
    """A line that is still being written is no damage."""
    notices = tuple(
        notice
        for notice in trace.session.notices
        if not (notice.kind is NoticeKind.DAMAGED_RECORD and notice.line and _is_unended(path, notice.line))
    )
    return replace(trace, session=replace(trace.session, notices=notices))


def _is_unended(path: Path, line: int) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return sum(chunk.count(b"\n") for chunk in iter(partial(file.read, 2**20), b"")) < line
    return False
