"""What the sessions in any files and folders were billed for, by their usage. Nothing is stored."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from ctxlab.measure.call_models import CallModels, tool_fees
from ctxlab.providers.prices import OwnRates
from ctxlab.session.billed import BilledCall, BilledSession, original_fingerprints
from ctxlab.session.cost import usage_cost
from ctxlab.session.model import Usage
from ctxlab.storage.billing_workers import billing_workers
from ctxlab.storage.file_workers import FileWorkers
from ctxlab.storage.own_rates import read_own_rates
from ctxlab.storage.trace_files import TraceFile, find_trace_files, without_known_parts
from ctxlab.storage.unread import Unread
from ctxlab.storage.usage_runs import UsageFile, UsageRun, examine_and_read, read_usage


def billed_sessions(
    paths: Sequence[Path], unread: Unread | None = None, workers: FileWorkers | None = None
) -> Iterator[BilledSession]:
    """Every session that an import would store. Copies of a call are all there, with one fingerprint.

    No text is tokenised, but for a session in which some call has no recorded usage. The workers are ended.
    """
    unread, own = Unread() if unread is None else unread, read_own_rates()
    billed: dict[Path, tuple[list[BilledSession], Unread]] = {}

    def take(file: TraceFile, found: UsageFile) -> None:
        billed[file.path] = [priced(run, own) for run in found.runs], found.unread

    with workers or billing_workers(paths) as pool:

        def examine_all(files: list[TraceFile]) -> Iterator[TraceFile | None]:
            for batch in pool.each(examine_and_read, files, [file.size for file in files]):
                for file, found in batch:
                    if file and found:
                        take(file, found)
                    yield file

        files = sorted(find_trace_files(paths, examine_all, unread), key=lambda file: file.order)
        rest = [file for file in files if file.path not in billed]
        batches = pool.each(read_usage, rest, [file.size for file in rest])
        for file, found in zip(rest, (each for batch in batches for each in batch), strict=True):
            take(file, found)
    for file in files:
        unread.include(billed[file.path][1])
    sessions = without_known_parts(
        ((file, billed[file.path][0]) for file in files),
        lambda session: [call.fingerprint for call in session.calls],
    )
    return _as_originals(list(sessions))


def priced(run: UsageRun, own: Mapping[str, OwnRates]) -> BilledSession:
    """A run with its calls, at the user's own rates."""
    if (transcript := run.unpriced) is None:
        return run.session
    models = CallModels(transcript, transcript.threads)
    specs = [
        replace(spec, tiers=own[spec.name].tiers(spec)) if spec.name in own else spec
        for spec in models.priced()
    ]
    calls, fingerprints = [], iter(run.fingerprints)
    for thread, log in enumerate(transcript.threads):
        for call, number in zip(log.calls, models.numbers[log], strict=True):
            assert call.usage is not None
            spec = specs[number]
            usage = call.usage if type(call.usage) is Usage else Usage(*call.usage.counts)
            cost = usage_cost(usage, spec.rates(usage.prompt)) + tool_fees(call) if spec.priced else None
            calls.append(BilledCall(next(fingerprints), call.time, spec.name, usage, cost, False, thread))
    return replace(run.session, calls=tuple(calls))


def _as_originals(sessions: list[BilledSession]) -> Iterator[BilledSession]:
    """A redacted call takes the fingerprint of its original, if that is here too."""
    originals = original_fingerprints(
        (each.calls for each in sessions if each.redacted),
        (each.calls for each in sessions if not each.redacted),
    )
    for session in sessions:
        if session.redacted:
            known = (
                replace(c, fingerprint=originals.get(c.fingerprint, c.fingerprint)) for c in session.calls
            )
            session = replace(session, calls=tuple(known))
        yield session
