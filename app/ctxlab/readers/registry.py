"""Finding the reader for a file or folder. The content decides, never the name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from stat import S_ISREG

from msgspec.structs import replace

from ctxlab.readers import agents
from ctxlab.readers.agents.injected import name_injected
from ctxlab.readers.json_records import GZIP, ZSTANDARD
from ctxlab.readers.listings import mark_listings
from ctxlab.readers.notices import NoticeCollector, because_of_bug
from ctxlab.readers.reader import Reader, Runs
from ctxlab.readers.source import Progress, Source
from ctxlab.readers.values import SHAPE_ERRORS
from ctxlab.session.bugs import survive_bug
from ctxlab.session.collector import collector_paused
from ctxlab.session.errors import IdleTrace, InputError, InternalError, UnknownFormat
from ctxlab.session.notices import NoticeKind
from ctxlab.session.transcript import SYNTHETIC_KEY, Author, Transcript

_AGENT_LOGS = tuple(reader for reader in agents.READERS if not reader.is_binary)
# It stands alone, since somebody who has only the installed app has no docs folder.
_HOW_TO_LOG = (
    'To log your own agent, write a line of JSON for each model call: {"request": ..., "response": ...}, '
    "with the bodies that the provider's API took and returned. docs/log-your-own.md in ctxlab's source has "
    "code for that. For a coding agent, use “Find my sessions” in the window."
)
_MADE_UP_NAME = re.compile(
    r"(^|[-_])[0-9a-f]{8,}([-_.]|$)|^(base_state|trajectory|session|export|(event[-_])?\d+)$"
)
_TITLE_CHARS = 80


@collector_paused()
def read_trace(path: Path, run: int = 1, progress: Progress | None = None) -> tuple[Reader, Runs]:
    """One run of the trace. Its transcript holds the notices from reading it."""
    with _faults_explained(path):
        if path.is_dir():
            return _read_folder(path, run, progress)
        return _read_file(Source(path, progress=progress), run)


def read_file(source: Source, run: int) -> tuple[Reader, Runs]:
    """The same for a file that has been looked at already."""
    with _faults_explained(source.path):
        return _read_file(source, run)


@contextmanager
def _faults_explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (InputError, MemoryError):
        raise
    except Exception as error:
        survive_bug(error, "reading a trace")
        raise InternalError.caused_by(error, f"reading {path.name}") from error


def _read_folder(folder: Path, run: int, progress: Progress | None) -> tuple[Reader, Runs]:
    """A folder with one trace is that trace. One with several has a run for each."""
    from ctxlab.readers.folders import find_traces  # late, as in `_candidates`

    notices = NoticeCollector(folder)
    traces = find_traces(folder, reader_for, notices, progress and (lambda done: progress(done / 2)))
    paths = list(traces)
    if not paths:
        _raise_if_bugs(folder, notices)
        reasons = [f"The folder {folder} holds no trace.", *(notice.text for notice in notices.collected())]
        raise UnknownFormat(" ".join(reasons), _HOW_TO_LOG)
    several = len(paths) > 1
    path = Runs.pick(paths, run) if several else paths[0]
    reading = progress and (lambda done: progress((1 + done) / 2))
    reader, runs = _read_file(Source(path, None, reading, traces[path]), 1 if several else run)
    if several:
        if len(runs.names) > 1:
            notices.add(f"{path.name} holds {len(runs.names)} runs. Open the file itself to choose another.")
        notices.add(
            f"The folder holds {len(paths):,} sessions, and these figures cover only one of them: "
            f"{path.relative_to(folder).as_posix()} (run {run} of {len(paths):,}).",
            NoticeKind.ONE_OF_SEVERAL,
        )
        runs.names = [found.relative_to(folder).as_posix() for found in paths]
    runs.transcript.notices += notices.collected()
    return reader, runs


def _read_file(source: Source, run: int) -> tuple[Reader, Runs]:
    path = source.path
    if not S_ISREG(path.stat().st_mode):
        raise InputError(f"{path} is a pipe or a device. Save the trace to a file first.")
    return read_from(source, run)


def read_from(source: Source, run: int) -> tuple[Reader, Runs]:
    """One run of a file, by whichever reader recognises it."""
    path, reader = source.path, reader_for(source)
    if reader is None:
        _raise_if_bugs(path, source.notices)
        raise UnknownFormat(f"{path.name} {_describe(source)}.", _HOW_TO_LOG)
    is_synthetic = not reader.is_binary and any(
        each.get(SYNTHETIC_KEY) is True for each in source.head_items[:1]
    )
    try:
        runs = reader.read(source, run)
    except InputError:
        raise
    except SHAPE_ERRORS as error:
        raise InputError(f"{path.name} looks like {reader.title}, but its structure is damaged.") from error
    Runs.pick(runs.names, run)
    if not any(thread.calls for thread in runs.transcript.threads):
        _raise_if_bugs(path, source.notices)
        problems = "".join(f" {notice.text}" for notice in source.notices.collected()[:3])
        fault = InputError if problems else IdleTrace
        raise fault(f"{path.name} looks like {reader.title}, but holds no model call.{problems}")
    if _is_blank(runs.transcript):
        _raise_if_bugs(path, source.notices)
        raise InputError(
            f"{path.name} looks like {reader.title}, but neither its messages nor its usage are where that "
            "format keeps them. It may come from another program."
        )
    _settle_usage(runs.transcript)
    runs.transcript.synthetic = is_synthetic
    if source.usage_only:
        return reader, runs
    if reader in agents.READERS:
        name_injected(runs.transcript)
    mark_listings(runs.transcript)
    runs.transcript.title = runs.transcript.title or _title(source, runs.transcript)
    runs.transcript.notices[:0] = source.notices.collected()
    return reader, runs


def _is_blank(transcript: Transcript) -> bool:
    """Whether every figure would be zero, as when another program's log shares only a format's outline."""
    has_content = any(piece.text or piece.images or piece.opaque_chars for piece in transcript.pieces)
    return not (has_content or any(call.usage for call in transcript.calls()))


def _raise_if_bugs(path: Path, notices: NoticeCollector) -> None:
    """Nothing was found to read. After a bug, that says nothing about the file."""
    if bugs := notices.bugs():
        raise InternalError(f"ctxlab failed to read {path.name}. {bugs[0].text}")


def _title(source: Source, transcript: Transcript) -> str:
    """The file's name, or the first prompt where a program chose a name that says nothing."""
    prompts = (piece.label or piece.text for piece in transcript.pieces if piece.author is Author.HUMAN)
    return (_MADE_UP_NAME.search(source.stem) and next(prompts, "")[:_TITLE_CHARS]) or source.stem


def reader_for(source: Source) -> Reader | None:
    """The first reader that recognises the file. One that has a bug is passed over, with a notice."""
    for reader in _candidates(source):
        if not (reader.is_binary or source.head):
            return None
        try:
            if reader.detect(source):
                return reader
        except (InputError, OSError, MemoryError):
            raise
        except SHAPE_ERRORS:
            continue
        except Exception as error:
            survive_bug(error, f"checking for the format {reader.format}")
            text = f"{source.path.name} was not checked for {reader.title}, {because_of_bug(error)}."
            source.notices.add(text, NoticeKind.READER_BUG)
    return None


def _candidates(source: Source) -> Iterator[Reader]:
    """The binary formats come first, unless the file starts as JSON. An agent's log loads no other reader."""
    asked = _AGENT_LOGS if source.first_bytes.startswith(b'{"') else ()
    yield from asked
    from ctxlab.readers.every_reader import READERS

    yield from sorted((each for each in READERS if each not in asked), key=lambda each: not each.is_binary)


def _settle_usage(transcript: Transcript) -> None:
    """Some LiteLLM versions leave cache writes out of the prompt. One such call gives the file away."""
    counted = [(call, call.usage) for call in transcript.calls() if call.usage]
    if not (too_small := [usage for _, usage in counted if usage.prompt < usage.cached]):
        return
    writes_left_out = any(usage.cache_read <= usage.prompt for usage in too_small)
    for call, usage in counted:
        prompt = usage.prompt + usage.cache_write if writes_left_out else usage.prompt
        if (prompt := max(prompt, usage.cached)) != usage.prompt:
            call.usage = replace(usage, prompt=prompt)


def _describe(source: Source) -> str:
    first = source.first
    if isinstance(first, list):
        if not source.head_items:
            return "is a JSON array without records"
        return f"is a JSON array of objects with {_keys(source.head_items[0])}, which is no known trace"
    if isinstance(first, dict):
        return f"is JSON with {_keys(first)}, which is no known trace"
    start = source.first_bytes
    if not start.strip(b" \t\r\n\xef\xbb\xbf"):
        return "is empty"
    if start.startswith((GZIP, ZSTANDARD)):
        return "is compressed, and holds no JSON or is damaged"
    return "is a binary file" if b"\0" in start else "is text that does not start as JSON"


def _keys(record: dict[str, object]) -> str:
    return f"the keys {', '.join(repr(key[:30]) for key in sorted(record)[:6])}" if record else "no keys"
