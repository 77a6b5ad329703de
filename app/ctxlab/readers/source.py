"""A trace file as a stream of JSON records, whether it is JSON Lines or one document."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ctxlab.readers.json_records import Numbered, Warn, read_records
from ctxlab.readers.json_records import Progress as Progress
from ctxlab.readers.notices import NoticeCollector, because_of_bug
from ctxlab.readers.values import SHAPE_ERRORS, Json, ShapeError, mapping
from ctxlab.session.bugs import survive_bug
from ctxlab.session.errors import InputError
from ctxlab.session.folder_memory import remembered
from ctxlab.session.notices import NoticeKind

_HEAD_RECORDS = 200
_FIRST_BYTES = 4096
_MESSAGE_OR_USAGE = re.compile(
    r"messages?|content|text|parts|summary|input|output|arguments|.*(usage|tokens|cost|costusd)", re.I
)

_log = logging.getLogger(__name__)


class Source:
    """One file of a trace. Readers look at `head` to recognise it, then take `records()` or `items()`."""

    def __init__(
        self,
        path: Path,
        notices: NoticeCollector | None = None,
        progress: Progress | None = None,
        possible_parts: Sequence[Path] = (),
        usage_only: bool = False,
    ) -> None:
        self.usage_only = usage_only  # a reader may then leave out all but the calls and their replies
        self.path = path
        self.possible_parts = possible_parts  # other files of the folder that the user opened
        self.notices = NoticeCollector(path) if notices is None else notices
        self._progress = progress
        self._document: list[Numbered] = []
        self._begun: Iterator[Numbered] | None = None  # all records, from the reading that gave the head

    @cached_property
    def first_bytes(self) -> bytes:
        """The start of the file as it is on disk, by which a binary format is recognised."""
        try:
            with self.path.open("rb", buffering=0) as file:
                return file.read(_FIRST_BYTES)
        except OSError as error:
            raise _unreadable(self.path, error) from error

    @cached_property
    def head(self) -> list[Any]:
        """The first records. A file that is one document has one."""
        problems = _HeldBack(partial(self.notices.at, self.path))
        records = self._read(problems.warn, self._progress)
        head, stem = [], self.stem
        for record in islice(records, _HEAD_RECORDS):
            head.append(record)
            if _is_own_turn(record[1], stem):
                break
        if self._document:  # it is parsed only this once
            problems.release()
        elif not problems.held:  # or else the lines are read again, if the file belongs to the trace
            problems.release()
            self._begun = chain(head, records)
        return [value for _, value in head]

    @property
    def first(self) -> Any:
        return self.head[0] if self.head else None

    @cached_property
    def head_items(self) -> list[Json]:
        """The first objects, whether they stand one to a line or in an array."""
        if set(map(type, self.head)) == {dict}:
            return self.head
        values = (item for value in self.head for item in (value if isinstance(value, list) else [value]))
        return [item for item in islice(values, _HEAD_RECORDS) if isinstance(item, dict)]

    @cached_property
    def stem(self) -> str:
        """The file's name without its endings."""
        name = self.path.name.removesuffix(".gz").removesuffix(".zst")
        return name.removesuffix(".jsonl").removesuffix(".json")

    def records(self) -> Iterator[tuple[int, Any]]:
        """Each top-level value with its line. Damaged lines are skipped with a warning."""
        begun, self._begun = self._begun, None
        return begun or self._read(self.warn, self._progress)

    def items(self) -> Iterator[tuple[int, Json]]:
        """Each object with its line, whether they stand one to a line or in an array."""
        for line, value in self.records():
            if isinstance(value, dict):
                yield line, value
                continue
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, dict):
                    yield line, item
                else:
                    self.warn(line, "skipped a value that is not a record")

    def warn(self, line: int, problem: str, kind: NoticeKind = NoticeKind.SKIPPED_RECORD) -> None:
        """Note a problem with one line. `problem` completes "Line 3: "."""
        self.notices.at(self.path, line, problem, kind)

    def unknown_type(self, line: int, kind: object, record: Json | None = None) -> None:
        """Note that a record of an unknown type was skipped, unless `record` shows it to be harmless."""
        if record is None or _could_matter(record):
            self.warn(line, f"skipped a record of unknown type {str(kind)[:40]!r}")

    @contextmanager
    def guard(self, line: int) -> Iterator[None]:
        """Skip a record that is malformed or trips a bug in the reader, with a notice of which it was."""
        try:
            yield
        except Exception as error:
            self.skipped(line, error)

    def skipped(self, line: int, error: Exception) -> None:
        """What `guard` does with an error, for a loop that cannot spare its time."""
        if isinstance(error, InputError | OSError | MemoryError):
            raise error
        if isinstance(error, SHAPE_ERRORS):
            reason = error if isinstance(error, ShapeError) else type(error).__name__  # others may quote it
            _log.debug("Skipped a malformed record on line %d: %s.", line, reason)
            self.warn(line, "skipped a record with missing or malformed fields")
        else:
            survive_bug(error, "reading a record")
            self.warn(line, f"skipped a record {because_of_bug(error)}", NoticeKind.READER_BUG)

    def beside(self, name: str | Path) -> "Source | None":
        """Another file of this trace, by its path from this file's folder, which it may not leave."""
        try:
            folder = remembered((self.path.parent, "resolved"), self.path.parent.resolve)
            path = (folder / name).resolve()
            if path.is_relative_to(folder) and path.is_file():
                return Source(path, self.notices, usage_only=self.usage_only)
        except (OSError, ValueError, RuntimeError):
            pass  # a name that the system cannot even look up is no file of the trace
        return None

    def _read(self, warn: Warn, progress: Progress | None) -> Iterator[Numbered]:
        try:
            records = self._document or read_records(self.path, warn, progress)
        except OSError as error:
            raise _unreadable(self.path, error) from error
        if isinstance(records, list):
            self._document = records
        return _streamed(self.path, records)


class _HeldBack:
    """The warnings about a file that may turn out to be no part of the trace."""

    def __init__(self, warn: Warn) -> None:
        self._warn, self._is_released = warn, False
        self.held: list[tuple[int, str, NoticeKind]] = []

    def warn(self, line: int, problem: str, kind: NoticeKind) -> None:
        if self._is_released:
            self._warn(line, problem, kind)
        else:
            self.held.append((line, problem, kind))

    def release(self) -> None:
        self._is_released = True
        for problem in self.held:
            self._warn(*problem)


def _streamed(path: Path, records: Iterable[Numbered]) -> Iterator[Numbered]:
    """It holds no Source, so a file that was only begun is closed as soon as its Source is dropped."""
    try:
        yield from records
    except OSError as error:
        raise _unreadable(path, error) from error


def _is_own_turn(record: object, session_id: str) -> bool:
    """A message of a Claude Code session in its own file says all that a head is read for.

    People have thousands of these files, and most are shorter than a whole head.
    """
    return (
        isinstance(record, dict)
        and record.get("sessionId") == session_id
        and record.get("isSidechain") is False
        and {"cwd", "parentUuid", "type"} <= record.keys()
        and "content" in mapping(record.get("message"))
    )


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot read {path}: {error.strerror or error}.")


def _could_matter(value: object, depth: int = 4) -> bool:
    """Whether it holds something like a message or usage. Agents keep adding records that hold neither."""
    if isinstance(value, list):
        return depth > 0 and any(_could_matter(item, depth - 1) for item in value)
    return depth > 0 and any(
        item and (_MESSAGE_OR_USAGE.fullmatch(key[-40:]) or _could_matter(item, depth - 1))
        for key, item in mapping(value).items()
    )
