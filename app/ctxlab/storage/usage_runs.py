"""Reading a file's runs for their usage alone. They come unpriced, so no worker need load the price list."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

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
)
from ctxlab.session.blocks import REPLY_LAYERS
from ctxlab.session.model import Usage
from ctxlab.session.transcript import ThreadLog, Transcript, billed_logs
from ctxlab.storage.trace_files import TraceFile, each_run, examine
from ctxlab.storage.unread import Unread


class UsageRun(NamedTuple):
    """One run. Either it was measured and its session has its calls, or they wait in `unpriced`."""

    session: BilledSession
    fingerprints: list[int]  # of each call
    unpriced: Transcript | None = None  # with nothing but the calls, and what bears on their prices


class UsageFile(NamedTuple):
    """What one file gave."""

    runs: list[UsageRun]
    unread: Unread


def examine_and_read(file: TraceFile) -> tuple[TraceFile | None, UsageFile | None]:
    """What `examine` gives, and then `read_usage` unless the file may be another's."""
    source = Source(file.path, usage_only=True)
    if (found := examine(file, source)) is None or found.is_part or found.is_lone_call:
        return found, None
    return found, read_usage(found, source)


def read_usage(file: TraceFile, source: Source | None = None) -> UsageFile:
    """Every run of a file."""
    unread = Unread()
    read = partial(usage_run, file, source=source or Source(file.path, usage_only=True))
    return UsageFile(list(each_run(file, read, unread)), unread)


def usage_run(file: TraceFile, run: int, source: Source) -> tuple[UsageRun, int]:
    """One run of a file, and the number of its runs. `source` is the file's, and may be for usage only."""
    if file.is_shared:
        return _measured(file, run)
    reader, runs = read_trace(file.path, run) if file.is_folder else read_file(source, run)
    calls = runs.transcript.calls()
    if any(call.estimated or not call.usage for call in calls):
        return _measured(file, run)
    times = [call.time for call in calls if call.time is not None]
    if len(times) < len(calls) and reader in agents.READERS:
        reader, runs = read_trace(file.path, run)  # a call without a time is known by all of its run's text
    transcript, logs = runs.transcript, billed_logs(runs.transcript, "")
    started, ended = min(times, default=file.modified), max(times, default=file.modified)
    project = project_in(transcript.folder) if transcript.folder else file.project
    session = BilledSession(
        str(file.path), run, reader.format, project, started, ended, (), synthetic=transcript.synthetic
    )
    fingerprints = list(_fingerprints(transcript, logs, run, is_dated=len(times) == len(calls)))
    return UsageRun(session, fingerprints, _bare(transcript, logs)), len(runs.names)


def _fingerprints(transcript: Transcript, logs: list[ThreadLog], run: int, is_dated: bool) -> Iterator[int]:
    pieces, usages = transcript.pieces, (call.usage for log in logs for call in log.calls if call.usage)
    conversation = 0 if is_dated else conversation_fingerprint(run, (piece.text for piece in pieces), usages)
    for thread, log in enumerate(logs):
        for index, call in enumerate(log.calls):
            if call.time is None:
                yield placed_fingerprint(call.model, conversation, thread, index)
            else:
                reply = [pieces[i].text for i in call.reply if pieces[i].layer in REPLY_LAYERS]
                yield dated_fingerprint(call.model, call.time, reply, call.usage)


def _bare(transcript: Transcript, logs: list[ThreadLog]) -> Transcript:
    bare = Transcript(date=transcript.date, model_totals=transcript.model_totals)
    for log in logs:
        bare.thread().calls = log.calls
    return bare


def _measured(file: TraceFile, run: int) -> tuple[UsageRun, int]:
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
    times = figures["started"], figures["ended"]
    billed = BilledSession(*place, *times, calls, is_redacted(session), session.synthetic)
    return UsageRun(billed, [call.fingerprint for call in calls]), session.runs
