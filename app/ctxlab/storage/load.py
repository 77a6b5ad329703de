"""The loader: the one way from a path to a priced trace.

A trace comes from the first of these that has it: the library, the measured copy of a bundled example, a
`.ctxlab` file, or a log that is read and measured. The user's own rates then go on top.

The library and the readers are imported late, because a load seldom needs both and each is slow to import.
"""

from pathlib import Path

from msgspec.structs import replace

from ctxlab.replay.replayer import Replayer
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.errors import IdleTrace, InputError, UnknownFormat, UnsentRequest
from ctxlab.session.model import Session, ThreadKind
from ctxlab.session.text import TextStore, Trace
from ctxlab.storage.example_attention import bundled_attention
from ctxlab.storage.home import library_file
from ctxlab.storage.load_result import LoadResult, Progress, assume_without_source, ignore_progress, relevant
from ctxlab.storage.measured_example import measured_copy
from ctxlab.storage.own_rates import read_own_rates
from ctxlab.storage.pricing import SessionPrices, with_own_rates
from ctxlab.storage.shared_file import SUFFIX, is_shared_file, read_shared_file


def load_trace(
    request: OpenRequest, progress: Progress = ignore_progress, needs_texts: bool = True
) -> LoadResult:
    """The trace with its settings, pins and notes.

    Without `needs_texts`, the library's copy comes with its labels only, which is quicker.
    """
    loaded = at_own_rates(_stored_or_read(request, progress, needs_texts))
    if bundled := bundled_attention(request.path):
        own = loaded.annotations.attention
        loaded = replace(
            loaded, annotations=replace(loaded.annotations, attention=bundled.joined(own or bundled))
        )
    return loaded


def open_trace(request: OpenRequest, progress: Progress = ignore_progress, needs_texts: bool = True) -> Trace:
    """Only the trace of what `load_trace` gives."""
    return load_trace(request, progress, needs_texts).trace


def replayer_for(session: Session, text: TextStore | None = None) -> Replayer:
    """A replayer that prices the models of a what-if as the loader priced the session's own.

    Only a policy with the user's own function needs `text`.
    """
    return Replayer(session, SessionPrices(session, read_own_rates()), text)


def read_source(request: OpenRequest, progress: Progress = ignore_progress) -> LoadResult:
    """The trace from the file itself, whatever the library holds, and before the user's own rates apply."""
    if trace := measured_copy(request):
        return LoadResult(trace)
    return _read_shared(request) if is_shared_file(request.path) else _read_log(request, progress)


def at_own_rates(loaded: LoadResult) -> LoadResult:
    """The same trace, priced at the rates that the user has given."""
    session = with_own_rates(loaded.trace.session, read_own_rates(), loaded.recorded_window)
    return replace(loaded, trace=Trace(session, loaded.trace.text))


def by_own_file(request: OpenRequest, run_names: tuple[str, ...]) -> OpenRequest:
    """The request with a folder's run named by its file, since runs change places as files are written."""
    name = run_names[request.run - 1] if len(run_names) > 1 else ""
    if name and request.path.is_dir() and (request.path / name).is_file():
        return OpenRequest(request.path / name, 1, request.assumptions)
    return OpenRequest(request.path, request.run, request.assumptions)


def _stored_or_read(request: OpenRequest, progress: Progress, needs_texts: bool) -> LoadResult:
    if request.library_id is None and not library_file().exists():
        return read_source(request, progress)
    from ctxlab.storage.library.lookup import look_up

    stored = look_up(request, needs_texts)
    if isinstance(stored, LoadResult):
        return stored
    loaded = read_source(request, progress)
    return stored.carried_into(loaded) if stored else loaded


def _read_shared(request: OpenRequest) -> LoadResult:
    if request.run != 1:
        raise InputError(f"There is no run {request.run}: a .ctxlab file holds one run.")
    trace, annotations = read_shared_file(request.path)
    lacks_model = any(not spec.name for spec in trace.session.models)
    loaded = LoadResult(trace, lacks_model=lacks_model, annotations=annotations)
    return assume_without_source(loaded, request.assumptions)


def _read_log(request: OpenRequest, progress: Progress) -> LoadResult:
    from ctxlab.measure.assemble import measure
    from ctxlab.readers.project import project_in
    from ctxlab.readers.registry import read_trace

    path = request.path
    try:
        reader, runs = read_trace(path, request.run, lambda done: progress("Reading", 0.3 * done))
    except (UnknownFormat, IdleTrace) as error:
        from ctxlab.readers.unsent import is_unsent

        if is_unsent(path):
            raise UnsentRequest(
                f"{path.name} is a request that holds no model call, so there is nothing to replay. "
                "`ctxlab budget` shows what its parts would cost."
            ) from error
        if isinstance(error, UnknownFormat) and path.suffix.lower() == SUFFIX and _has_no_records(path):
            raise InputError(f"{path.name} is no .ctxlab file, or its start is damaged.") from error
        raise
    transcript = runs.transcript
    lacks_model = any(log.calls and not any(call.model for call in log.calls) for log in transcript.threads)
    main = min(transcript.threads, key=lambda log: (not log.calls, log.kind is not ThreadKind.MAIN))
    progress("Counting tokens", 0.3, [call.usage.prompt for call in main.calls if call.usage])
    trace = measure(
        transcript,
        reader.format,
        request.assumptions,
        lambda done: progress("Counting tokens", 0.3 + 0.6 * done),
    )
    session = replace(trace.session, run=request.run, runs=len(runs.names))
    project = transcript.folder and project_in(transcript.folder)
    text = replace(trace.text, run_names=tuple(runs.names), project=project)
    assumed = relevant(request.assumptions, lacks_model)
    return LoadResult(Trace(session, text), assumed, lacks_model, transcript.context_window)


def _has_no_records(path: Path) -> bool:
    from ctxlab.readers.source import Source

    return path.is_file() and not Source(path).head
