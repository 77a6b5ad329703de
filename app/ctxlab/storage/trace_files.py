"""Finding the files that are sessions, among any number of files and folders."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from stat import S_ISDIR
from typing import TypeVar

from ctxlab.readers import agents
from ctxlab.readers.project import project_of
from ctxlab.readers.reader import Reader
from ctxlab.readers.registry import reader_for
from ctxlab.readers.source import Source
from ctxlab.readers.values import SHAPE_ERRORS
from ctxlab.session.companions import CompanionPattern
from ctxlab.storage.fingerprints import matching, whole_folder
from ctxlab.storage.shared_file_start import SUFFIX, starts_shared_file
from ctxlab.storage.unread import Unread

T = TypeVar("T")

_TRACE_SUFFIXES = {".json", ".jsonl", ".ndjson", ".traj", ".eval", SUFFIX}
_NEVER_SESSIONS = ("node_modules", "__pycache__", "tool-results")  # the last holds Claude Code's long outputs


@dataclass
class TraceFile:
    """A file that may hold sessions, or a folder that is one. `examine` fills in all from `project` on."""

    path: Path
    named: bool  # the user gave this very file
    size: int = 0
    modified: float = 0
    is_folder: bool = False
    project: str = ""
    companions: tuple[CompanionPattern, ...] = ()
    is_part: bool = False
    is_lone_call: bool = False  # a folder of these is one session
    is_shared: bool = False  # a `.ctxlab` file

    @property
    def order(self) -> tuple[bool, tuple[str, ...]]:
        """By path, with the parts of other traces last."""
        return self.is_part, self.path.parts

    @classmethod
    def at(cls, path: Path, named: bool) -> "TraceFile":
        """The file with its size and date. If those cannot be had, reading it will say why."""
        try:
            status = path.stat()
        except (OSError, ValueError):
            return cls(path, named)
        return cls(path, named, status.st_size, status.st_mtime, S_ISDIR(status.st_mode))


def find_trace_files(
    paths: Iterable[Path],
    examine_all: Callable[[list[TraceFile]], Iterable[TraceFile | None]],
    unread: Unread,
) -> list[TraceFile]:
    """The traces in these files and folders, without the files that belong to one of them.

    `examine_all` does for each file what `examine` does, and keeps their order.
    """
    paths = [Path(os.path.realpath(path)) for path in paths]
    found = {path: TraceFile.at(path, False) for folder in paths for path in _walk(folder, unread)}
    found |= {path: TraceFile.at(path, True) for path in paths if not os.path.isdir(path)}  # noqa: PTH112
    files: list[TraceFile] = []
    owned: set[Path] = set()
    # Level by level, since a trace's own files lie beside or below it, and need no look.
    for _, level in groupby(sorted(found.values(), key=_depth), _depth):
        unowned = [file for file in level if file.path not in owned]
        for asked, file in zip(unowned, examine_all(unowned), strict=True):
            if asked.path in owned:
                continue
            if file is None:
                unread.skipped += 1
                continue
            files.append(file)
            for companion in file.companions:
                if companion.owned:
                    owned.update(path for path in matching(file.path.parent, companion) if path != file.path)
    return _joined([file for file in files if file.path not in owned])


def examine(file: TraceFile, source: Source | None = None) -> TraceFile | None:
    """The file with its project and companions filled in, or None if it is no trace."""
    if file.is_folder:
        file.project, file.companions = file.path.parent.name, whole_folder(file.path)
    elif not _recognise(file, source or Source(file.path)) and not (file.named or _looks_damaged(file.path)):
        return None
    return file


def each_run(file: TraceFile, read: Callable[[int], tuple[T, int]], unread: Unread) -> Iterator[T]:
    """What `read` makes of each run that can be read. It also gives the number of runs in the file."""
    run, runs = 0, 1
    while (run := run + 1) <= runs:
        try:
            made, runs = read(run)
        except Exception as error:
            unread.add(file.path, run, error, file.named)
            runs = (count_runs(file.path) or 1) if run == 1 else runs
        else:
            yield made


def without_known_parts(
    read: Iterable[tuple[TraceFile, Iterable[T]]], fingerprints_of: Callable[[T], Iterable[int]]
) -> Iterator[T]:
    """The sessions of these files, without a part whose calls its parent has brought in."""
    known: set[int] = set()
    for file, sessions in sorted(read, key=lambda each: each[0].order):
        for session in sessions:
            fingerprints = set(fingerprints_of(session))
            if not (file.is_part and fingerprints <= known):
                known |= fingerprints
                yield session


def count_runs(path: Path) -> int | None:
    """The runs in a file whose first cannot be read, which may be the only one that is empty."""
    try:
        source = Source(path)
        reader = reader_for(source) if path.is_file() else None
        return len(reader.read(source, 1).names) if reader else None
    except (OSError, *SHAPE_ERRORS):
        return None


def damaged_files(folder: Path) -> Iterator[Path]:
    """The files in a folder that look like traces, but of which nothing can be read."""
    suspects = filter(_looks_damaged, _walk(folder, Unread()))
    return (path for path in suspects if not _recognise(TraceFile(path, False), Source(path)))


def traces_below(folder: Path, depth: int) -> Iterator[Path]:
    """The traces that lie more than `depth` folders down, but for parts of other traces."""
    deep = (path for path in _walk(folder, Unread()) if len(path.parts) - len(folder.parts) > depth + 1)
    files = (TraceFile(path, False) for path in deep)
    return (f.path for f in files if _recognise(f, Source(f.path)) and not (f.is_part or f.is_shared))


def shared_files(folder: Path) -> list[Path]:
    """The `.ctxlab` files in a folder and below it."""
    return [path for path in _walk(folder, Unread()) if path.suffix.lower() == SUFFIX]


def _depth(file: TraceFile) -> int:
    return len(file.path.parts)


def _walk(folder: Path, unread: Unread) -> Iterator[Path]:
    """Links are not followed: what they lead to is outside, or is found in its place."""

    def fail(error: OSError) -> None:
        unread.failures.append((error.filename, f"Cannot read this folder: {error.strerror}."))

    for parent, folders, names in os.walk(folder, onerror=fail) if os.path.isdir(folder) else ():  # noqa: PTH112
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NEVER_SESSIONS)
        holder = Path(parent)
        paths = (holder / name for name in sorted(names) if name[0] != ".")
        yield from (path for path in paths if not os.path.islink(path))  # noqa: PTH114


def _recognise(file: TraceFile, source: Source) -> bool:
    """Whether it is a `.ctxlab` file or some reader knows it. A fault is left for the reading to report."""
    try:
        if not file.path.is_file():
            return False
        if starts_shared_file(source.first_bytes):
            file.project, file.is_shared = file.path.parent.name, True
            return True
        if (reader := reader_for(source)) is None:
            return False
        file.project, file.companions = project_of(source), reader.companions(source)
        file.is_part = reader.is_part(source)
        file.is_lone_call = reader not in agents.READERS and _is_lone_call(reader, source)
    except (OSError, *SHAPE_ERRORS):
        return False
    return True


def _is_lone_call(reader: Reader, source: Source) -> bool:
    from ctxlab.readers.telemetry.api_log import API_LOG, lone_call_time  # late: agents' logs have no need

    return reader is API_LOG and lone_call_time(source) is not None


def _looks_damaged(path: Path) -> bool:
    """It is named as a trace is, and holds something, yet not one record can be read."""
    try:
        named = bool(_TRACE_SUFFIXES & {suffix.lower() for suffix in path.suffixes[-2:]})
        return named and path.is_file() and path.stat().st_size > 0 and not Source(path).head
    except (OSError, *SHAPE_ERRORS):
        return named


def _joined(files: list[TraceFile]) -> list[TraceFile]:
    """A folder that holds nothing but files of one call each is one session."""
    lone = Counter(file.path.parent for file in files if file.is_lone_call and not file.named)
    mixed = {folder for file in files if lone for folder in file.path.parents[file.is_lone_call :]}
    folders = {folder for folder, count in lone.items() if count > 1 and folder not in mixed}
    joined = filter(None, [examine(TraceFile.at(folder, False)) for folder in sorted(folders)])
    return [*(file for file in files if file.path.parent not in folders), *joined]
