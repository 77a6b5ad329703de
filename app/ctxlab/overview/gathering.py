"""The ledgers of the sessions in some files and folders, or else of the library's."""

import pickle
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ctxlab.analysis.ledger import Ledger
from ctxlab.overview.tasks import Keeper, Step, each_done
from ctxlab.replay.replayer import Replayer
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.errors import InputError
from ctxlab.storage.annotations import Annotations
from ctxlab.storage.library.ledgers import ledger_again, ledger_of, ledger_row, read_ledgers
from ctxlab.storage.library.recordings import content_digest
from ctxlab.storage.library.rows import call_rows, session_figures
from ctxlab.storage.load import load_trace
from ctxlab.storage.serialization.encode import encode_document, writable
from ctxlab.storage.unread import Unread

if TYPE_CHECKING:
    from ctxlab.storage.trace_files import TraceFile


@dataclass
class Gathered:
    """Some sessions' ledgers, and what could not be read."""

    ledgers: list[Ledger] = field(default_factory=list)
    unread: Unread = field(default_factory=Unread)
    # Each Session that is not the library's, pickled and compressed, so that its file is read only once.
    packed: dict[OpenRequest, bytes] = field(default_factory=dict)


def gather(
    paths: Sequence[Path], executor: Executor, progress: Callable[[Step], object] = lambda step: None
) -> Gathered:
    """The sessions that an import of `paths` would find, with nothing stored. Without any, the library's."""
    gathered = Gathered()
    for step in _read_files(paths, executor, gathered) if paths else read_library(executor, gathered):
        progress(step)
    return gathered


def read_library(executor: Executor, into: Gathered, stores: bool = True) -> Iterator[Step]:
    """Gather the library's ledgers. Any that are missing or out of date are worked out, and then stored."""
    into.ledgers, missing = read_ledgers()
    if not missing:
        return
    keeper, made = Keeper("ledgers"), {}
    for count, session_id, future in each_done(executor, ledger_again, {each: (each,) for each in missing}):
        try:
            made[session_id] = future.result()
        except InputError as error:
            into.unread.failures.append((f"Session {session_id}", error.reason))
        else:
            if stores:
                keeper.add(session_id, made[session_id])
        yield Step("Adding up sessions", count, len(missing))
    keeper.flush()
    into.ledgers, _ = read_ledgers(made)


def _read_files(paths: Sequence[Path], executor: Executor, into: Gathered) -> Iterator[Step]:
    # Late, since it loads the readers.
    from ctxlab.storage.trace_files import examine, find_trace_files, without_known_parts

    files = find_trace_files(paths, lambda files: executor.map(examine, files), into.unread)
    tasks = {place: (file,) for place, file in enumerate(files)}
    read: list[tuple[TraceFile, list[Ledger]]] = []
    packed: dict[OpenRequest, bytes] = {}
    for count, place, future in each_done(executor, _read_file, tasks):
        part = future.result()
        read.append((files[place], part.ledgers))
        packed |= part.packed
        into.unread.include(part.unread)
        yield Step("Reading files", count, len(files))
    for ledger in without_known_parts(read, lambda ledger: ledger.calls["fingerprint"].tolist()):
        into.ledgers.append(ledger)
        into.packed[ledger.source] = packed[ledger.source]
    into.ledgers.sort(key=lambda ledger: (ledger.ended, ledger.source.path, ledger.source.run))
    into.unread.failures.sort()


def _read_file(file: "TraceFile") -> Gathered:
    from ctxlab.storage.trace_files import each_run

    gathered = Gathered()
    for ledger, packed in each_run(file, partial(_read_run, file), gathered.unread):
        gathered.ledgers.append(ledger)
        gathered.packed[ledger.source] = packed
    return gathered


def _read_run(file: "TraceFile", number: int) -> tuple[tuple[Ledger, bytes], int]:
    """A run's ledger and its packed session, and the number of runs in the file."""
    source = OpenRequest(file.path, number)
    loaded = load_trace(source)
    trace, run = loaded.trace, Replayer(loaded.trace.session).recorded
    content = content_digest(encode_document(trace, Annotations()))
    session = session_figures(trace, run, source.path.stat().st_mtime) | {
        "project": trace.text.project or writable(file.project)
    }
    row = ledger_row(loaded, run, call_rows(trace, run), content)
    packed = zlib.compress(pickle.dumps(trace.session, pickle.HIGHEST_PROTOCOL), 1)
    return (ledger_of(source, session, row), packed), trace.session.runs
