"""Importing files and folders on all cores, the newest first. Stopping at any point loses nothing.

Workers read, measure and replay. This process alone writes, a few sessions to a transaction.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from sqlite_utils import Database

from ctxlab.readers.source import Source
from ctxlab.session.assumptions import Assumptions, OpenRequest
from ctxlab.session.errors import InputError
from ctxlab.storage.file_workers import FileWorkers
from ctxlab.storage.fingerprints import Fingerprinter
from ctxlab.storage.home import library_file
from ctxlab.storage.library.database import opened, writing
from ctxlab.storage.library.moves import follow_move, paths_gone, renumber
from ctxlab.storage.library.preparing import Earlier, PreparedSession, Provenance, earlier_reading, prepare
from ctxlab.storage.library.sessions import assumptions_of, companions_of, current_run, is_sound
from ctxlab.storage.library.storing import are_known, is_outdated, store, storing
from ctxlab.storage.library.summary import ImportSummary
from ctxlab.storage.load import read_source
from ctxlab.storage.load_result import ignore_progress, relevant
from ctxlab.storage.serialization.encode import writable
from ctxlab.storage.trace_files import TraceFile, count_runs, examine, find_trace_files
from ctxlab.storage.unread import Unread
from ctxlab.storage.usage_runs import usage_run

POOL_FROM_BYTES = 8_000_000
COMMIT_SECONDS = 1
_EXAMINED_BYTES = 200_000  # about as much of a file as is read to recognise it

Progress = Callable[[str, float], None]


def import_paths(
    paths: Iterable[Path], progress: Progress = ignore_progress, jobs: int | None = None
) -> ImportSummary:
    """Store every session in these files and folders. `progress` hears of each once it is in the library.

    Raises InputError only if the library itself fails, or a worker process dies.
    """
    with opened() as db, FileWorkers(POOL_FROM_BYTES, jobs) as workers:
        importer = _Importer(db, workers, progress)
        importer.run([Path(os.path.realpath(path)) for path in paths])
    return importer.summary


def import_run(open_request: OpenRequest) -> int:
    """Store the one run that the window shows, under its assumptions. Returns its id."""
    with opened() as db, FileWorkers(POOL_FROM_BYTES) as workers:
        importer = _Importer(db, workers, ignore_progress)
        for file in filter(
            None, importer.examine_all([TraceFile.at(Path(os.path.realpath(open_request.path)), True)])
        ):
            importer.take([importer.task(file, open_request.run, open_request.assumptions)])
    if importer.summary.failures:
        raise InputError(importer.summary.failures[0][1])
    return importer.summary.sessions[0]


def imported_paths() -> list[Path]:
    """What to look through again: the folders that were imported, and the files outside them."""
    if not library_file().exists():
        return []
    with opened() as db:
        folders = [Path(row["path"]) for row in db["folders"].rows]
        files = {Path(row["path"]) for row in db.table("sessions").rows_where("is_current", select="path")}
    apart = sorted(path for path in files if not any(map(path.is_relative_to, folders)))
    return [path for path in folders + apart if path.exists()]


class _Task(NamedTuple):
    """One run to import."""

    file: TraceFile
    fingerprint: str
    run: int
    assumptions: Assumptions
    is_in_library: bool
    unchanged: tuple[int, int] | None = None  # if the library has it as it is: its id, and its file's runs
    unless_known: bool = False  # it is left out if other sessions hold all its calls


class _Done(NamedTuple):
    """What a worker made of a task."""

    task: _Task
    session: PreparedSession | None
    runs: int  # in the file
    unread: Unread


class _Importer:
    def __init__(self, db: Database, workers: FileWorkers, progress: Progress) -> None:
        self._db, self._workers, self._progress = db, workers, progress
        self._fingerprinter = Fingerprinter()
        self._done = self._total = 0  # runs, as far as they are known
        self._share = 0.0
        self.summary = ImportSummary()

    @cached_property
    def _gone(self) -> dict[str, list[str]]:
        """It looks for every session's file, so only a run that the library lacks asks for it."""
        return paths_gone(self._db)

    def run(self, paths: list[Path]) -> None:
        self._progress("Looking for sessions", 0)
        files = find_trace_files(paths, self.examine_all, self.summary)
        files.sort(key=lambda file: (-file.modified, file.path))
        # Every fingerprint is taken now, before any folder is searched for a session's other files.
        tasks = [self.task(file, 1) for file in files]
        self._total = len(tasks)
        # First, so that a refresh finishes what is cut short.
        self._remember(paths, [file.path for file in files])
        self._take_files([task for task in tasks if not task.file.is_part])
        # Parts go last, when it is known whether their parents have brought them in.
        parts = sorted((task for task in tasks if task.file.is_part), key=lambda task: task.file.path)
        self._take_files(self._unknown(parts))

    def examine_all(self, files: list[TraceFile]) -> Iterator[TraceFile | None]:
        """Each file with its project and companions filled in, or None if it is no trace."""
        new = [file for file in files if not self._recall(file)]
        batches = self._workers.each(examine, new, [min(file.size, _EXAMINED_BYTES) for file in new])
        found: dict[Path, TraceFile | None] = {}
        for file, examined in zip(new, (each for batch in batches for each in batch), strict=True):
            self._progress(f"Looking at {file.path.name}", 0)
            found[file.path] = examined
        return (found.get(file.path, file) for file in files)

    def task(self, file: TraceFile, run: int, assumptions: Assumptions | None = None) -> _Task:
        """The task for a run, under these assumptions or else those that it was stored under."""
        fingerprint = self._fingerprinter.fingerprint(file.path, file.companions)
        if (row := current_run(self._db, file.path, run)) is None:
            may_have_moved = file.path.name in self._gone  # then its calls are known from its own copy
            unless_known = file.is_part and assumptions is None and not may_have_moved
            return _Task(file, fingerprint, run, assumptions or Assumptions(), False, None, unless_known)
        assumed = assumptions_of(row)
        same = assumptions is None or relevant(assumptions, row["lacks_model"]) == assumed
        is_unchanged = same and row["stamp"] == fingerprint and is_sound(self._db, row)
        unchanged = (row["id"], row["runs"]) if is_unchanged else None
        return _Task(file, fingerprint, run, assumptions or assumed, True, unchanged)

    def take(self, tasks: list[_Task]) -> list[tuple[TraceFile, int]]:
        """Store these runs, in order. Returns each one's file, with the number of runs in it."""
        runs, changed = [], [task for task in tasks if not task.unchanged]
        for task in tasks:
            if task.unchanged:
                self.summary.unchanged.append(task.unchanged[0])
                runs.append((task.file, task.unchanged[1]))
                self._done += 1
        if changed:
            self._report("Importing", changed[0])
        batches = self._workers.each(_prepared, changed, [task.file.size for task in changed])
        for batch in _joined(batches, len(changed)):
            with storing(self._db):
                for done in batch:
                    self._store(done)
            for done in batch:
                runs.append((done.task.file, done.runs))
                self._done += 1
                self._report("Imported", done.task)
        return runs

    def _take_files(self, first_runs: list[_Task]) -> None:
        later = [self.task(file, run) for file, runs in self.take(first_runs) for run in range(2, runs + 1)]
        self._total += len(later)
        self.take(later)

    def _unknown(self, parts: list[_Task]) -> list[_Task]:
        """Without those whose calls are all in the library, which their usage shows with no measuring."""
        new = [task.file for task in parts if task.unless_known]
        batches = self._workers.each(_fingerprints, new, [file.size for file in new])
        calls = zip(new, (each for batch in batches for each in batch), strict=True)
        known = {
            file.path for file, fingerprints in calls if fingerprints and are_known(self._db, fingerprints)
        }
        self._total -= len(known)
        return [task for task in parts if task.file.path not in known]

    def _store(self, done: _Done) -> None:
        db, task = self._db, done.task
        if done.session:
            if not task.is_in_library:
                follow_move(db, done.session, self._gone.get(task.file.path.name, ()))
            renumber(db, done.session)
        if done.session and is_outdated(db, done.session):
            done = _prepared(task, earlier_reading(db, task.file.path, task.run))
        self.summary.include(done.unread)
        if (session := done.session) is None:
            return
        is_spare = task.unless_known and not session.earlier_state
        if not (is_spare and are_known(db, (call["fingerprint"] for call in session.calls))):
            outcome, session_id = store(db, session)
            getattr(self.summary, outcome.value).append(session_id)

    def _recall(self, file: TraceFile) -> bool:
        """Fill in what the library knows of a file that is as it was. Returns whether it is."""
        row = None if file.is_folder else current_run(self._db, file.path, 1)
        if not row or row["calls"] < 2:
            return False
        if is_as_it_was := row["stamp"] == self._fingerprinter.fingerprint(file.path, companions_of(row)):
            file.project, file.companions = row["project"], companions_of(row)
        return bool(is_as_it_was)

    def _report(self, verb: str, task: _Task) -> None:
        total = max(self._total, self._done, 1)
        self._share = max(self._share, self._done / total)
        number = self._done + (verb == "Importing")
        self._progress(f"{verb} {number:,} of {total:,}: {task.file.path.name}", self._share)

    def _remember(self, paths: list[Path], traces: list[Path]) -> None:
        known = {row["path"] for row in self._db["folders"].rows}
        holders = {
            folder for parent in {path.parent for path in traces} for folder in (parent, *parent.parents)
        }
        for folder in filter(os.path.isdir, paths):
            if (name := writable(str(folder))) not in known and (folder in holders or folder in traces):
                with writing(self._db):
                    self._db.table("folders").insert({"path": name}, ignore=True)


def _joined(batches: Iterable[list[_Done]], left: int) -> Iterator[list[_Done]]:
    """The first batch, and then those of about a second together, since each commit waits for the disk.

    Near the end of the `left` tasks they get smaller, since the workers stand idle during the last.
    """
    held: list[_Done] = []
    due = 0.0
    for batch in batches:
        held += batch
        if (left := left - len(batch)) <= len(held) or monotonic() >= due:
            yield held
            held, due = [], monotonic() + COMMIT_SECONDS


def _prepared(task: _Task, earlier: Earlier | None = None) -> _Done:
    """A fault of the file is told in the result. One of the library is raised."""
    file, unread = task.file, Unread()
    if earlier is None and task.is_in_library:
        with opened() as db, db.atomic():
            earlier = earlier_reading(db, file.path, task.run)
    try:
        loaded = read_source(OpenRequest(file.path, task.run, task.assumptions))
        source = Provenance(file.path, file.project, file.companions, task.fingerprint, file.modified)
        return _Done(task, prepare(loaded, source, earlier or Earlier()), loaded.trace.session.runs, unread)
    except Exception as error:
        unread.add(file.path, task.run, error, file.named)
        return _Done(task, None, (task.run == 1 and count_runs(file.path)) or 1, unread)


def _fingerprints(file: TraceFile) -> list[int]:
    """Those of the calls in a file of one run. None if it has more, or a fault for the import to tell."""
    with suppress(InputError):
        run, runs = usage_run(file, 1, Source(file.path, usage_only=True))
        return run.fingerprints if runs == 1 else []
    return []
