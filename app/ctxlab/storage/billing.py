"""What the sessions in any files and folders were billed for, by their usage. Nothing is stored."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ctxlab.measure.call_models import CallModels, billed_logs, tool_fees
from ctxlab.providers.prices import OwnRates
from ctxlab.readers import agents
from ctxlab.readers.project import project_in
from ctxlab.readers.registry import read_file, read_trace
from ctxlab.readers.source import Source
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.billed import (
    BilledCall,
    BilledSession,
    conversation_fingerprint,
    dated_fingerprint,
    placed_fingerprint,
    undated_fingerprints,
)
from ctxlab.session.blocks import REPLY_LAYERS
from ctxlab.session.cost import usage_cost
from ctxlab.session.model import Usage
from ctxlab.session.transcript import Transcript
from ctxlab.storage.file_workers import FileWorkers
from ctxlab.storage.own_rates import read_own_rates
from ctxlab.storage.trace_files import TraceFile, each_run, examine, find_trace_files, without_known_parts
from ctxlab.storage.unread import Unread

POOL_FROM_BYTES = 30_000_000


class _Billed(NamedTuple):
    """What one file gave."""

    sessions: list[BilledSession]
    unread: Unread


def billed_sessions(
    paths: Iterable[Path], unread: Unread | None = None, jobs: int | None = None
) -> Iterator[BilledSession]:
    """Every session that an import would store. Copies of a call are all there, with one fingerprint.

    No text is tokenised, but for a session in which some call has no recorded usage.
    """
    unread, own = Unread() if unread is None else unread, read_own_rates()
    billed: dict[Path, _Billed] = {}
    with FileWorkers(POOL_FROM_BYTES, jobs) as workers:

        def examine_all(files: list[TraceFile]) -> Iterator[TraceFile | None]:
            for batch in workers.each(partial(_examined_and_billed, own), files, [f.size for f in files]):
                billed.update((file.path, found) for file, found in batch if file and found)
                yield from (file for file, _ in batch)

        files = sorted(find_trace_files(paths, examine_all, unread), key=lambda f: (f.is_part, f.path))
        rest = [file for file in files if file.path not in billed]
        batches = workers.each(partial(_billed_file, own), rest, [file.size for file in rest])
        billed.update(zip([file.path for file in rest], (each for b in batches for each in b), strict=True))
    for file in files:
        unread.include(billed[file.path].unread)
    sessions = without_known_parts(
        ((file, billed[file.path].sessions) for file in files),
        lambda session: (call.fingerprint for call in session.calls),
    )
    return _as_originals(list(sessions))


def billed_run(
    file: TraceFile, run: int, own: Mapping[str, OwnRates], source: Source
) -> tuple[BilledSession, int]:
    """One run of a file, and the number of its runs. `source` is the file's, and may be for usage only."""
    if file.is_shared:
        return _measured(file, run)
    reader, runs = read_trace(file.path, run) if file.is_folder else read_file(source, run)
    calls = runs.transcript.calls()
    if not all(call.usage and not call.estimated for call in calls):
        return _measured(file, run)
    times = [call.time for call in calls if call.time is not None]
    if len(times) < len(calls) and reader in agents.READERS:
        reader, runs = read_trace(file.path, run)  # a call without a time is known by all of its run's text
    started, ended = min(times, default=file.modified), max(times, default=file.modified)
    billed = tuple(_billed_calls(runs.transcript, run, own, is_dated=len(times) == len(calls)))
    project = project_in(folder) if (folder := runs.transcript.folder) else file.project
    session = BilledSession(str(file.path), run, reader.format, project, started, ended, billed)
    return replace(session, synthetic=runs.transcript.synthetic), len(runs.names)


def _examined_and_billed(
    own: Mapping[str, OwnRates], file: TraceFile
) -> tuple[TraceFile | None, _Billed | None]:
    """Reading goes straight on from the records that were examined, unless the file may be another's."""
    source = Source(file.path, usage_only=True)
    if (found := examine(file, source)) is None or found.is_part or found.is_lone_call:
        return found, None
    return found, _billed_file(own, found, source)


def _billed_file(own: Mapping[str, OwnRates], file: TraceFile, source: Source | None = None) -> _Billed:
    unread = Unread()
    read = partial(billed_run, file, own=own, source=source or Source(file.path, usage_only=True))
    return _Billed(list(each_run(file, read, unread)), unread)


def _billed_calls(
    transcript: Transcript, run: int, own: Mapping[str, OwnRates], is_dated: bool
) -> Iterator[BilledCall]:
    logs, pieces = billed_logs(transcript, ""), transcript.pieces
    models = CallModels(transcript, logs)
    specs = [
        replace(spec, tiers=own[spec.name].tiers(spec)) if spec.name in own else spec
        for spec in models.priced()
    ]
    usages = (call.usage for log in logs for call in log.calls if call.usage)
    conversation = 0 if is_dated else conversation_fingerprint(run, (piece.text for piece in pieces), usages)
    for thread, log in enumerate(logs):
        for index, (call, number) in enumerate(zip(log.calls, models.numbers[log], strict=True)):
            assert call.usage is not None
            spec, usage = (
                specs[number],
                call.usage if type(call.usage) is Usage else Usage(*call.usage.counts),
            )
            if call.time is None:
                fingerprint = placed_fingerprint(spec.name, conversation, thread, index)
            else:
                reply = [pieces[i].text for i in call.reply if pieces[i].layer in REPLY_LAYERS]
                fingerprint = dated_fingerprint(spec.name, call.time, reply, usage)
            cost = usage_cost(usage, spec.rates(usage.prompt)) + tool_fees(call) if spec.priced else None
            yield BilledCall(fingerprint, call.time, spec.name, usage, cost, False, thread)


def _measured(file: TraceFile, run: int) -> tuple[BilledSession, int]:
    """Its imports are late, since they are slow and an agent's log seldom needs them."""
    from ctxlab.replay.replayer import Replayer
    from ctxlab.storage.library.rows import call_rows, session_figures
    from ctxlab.storage.load import at_own_rates, read_source
    from ctxlab.storage.pricing import is_redacted

    loaded = at_own_rates(read_source(OpenRequest(file.path, run)))
    trace, session = loaded.trace, loaded.trace.session
    recorded = Replayer(session).recorded
    figures = session_figures(trace, recorded, file.modified)
    logged = [call for thread in session.threads for call in thread.calls]
    calls = tuple(
        BilledCall(
            row["fingerprint"],
            call.time,
            row["model"],
            Usage(*(row[name] for name in Usage.__struct_fields__)),
            row["cost"],
            call.estimated,
            row["thread"] - 1,
        )
        for call, row in zip(logged, call_rows(trace, recorded), strict=True)
    )
    place = str(file.path), run, session.format, trace.text.project or file.project
    return BilledSession(
        *place, figures["started"], figures["ended"], calls, is_redacted(session), session.synthetic
    ), session.runs


def _as_originals(sessions: list[BilledSession]) -> Iterator[BilledSession]:
    """A redacted call takes the fingerprint of its original, if that is here too."""
    originals: dict[int, int] = {}
    for session in sessions if any(each.redacted for each in sessions) else ():
        for _, thread in groupby(() if session.redacted else session.calls, lambda call: call.thread):
            calls = list(thread)
            originals.update(
                zip(undated_fingerprints(calls), [call.fingerprint for call in calls], strict=True)
            )
    for session in sessions:
        if session.redacted:
            known = (
                replace(c, fingerprint=originals.get(c.fingerprint, c.fingerprint)) for c in session.calls
            )
            session = replace(session, calls=tuple(known))
        yield session
