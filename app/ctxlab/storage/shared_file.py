"""The `.ctxlab` file: one session with its prices, policy, pins and notes, as gzipped JSON."""

import gzip
import zlib
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from ctxlab.analysis.pins import Pin, pin_again
from ctxlab.levers.policy import Policy
from ctxlab.session.bugs import survive_bug
from ctxlab.session.errors import InputError, InternalError
from ctxlab.session.notices import Notice, NoticeKind
from ctxlab.session.text import Trace
from ctxlab.session.units import counted
from ctxlab.storage.annotations import Annotations
from ctxlab.storage.own_rates import read_own_rates
from ctxlab.storage.pricing import SharedSession, is_redacted, source_run, with_fixed_prices
from ctxlab.storage.redaction import has_dates, redact
from ctxlab.storage.serialization import schema
from ctxlab.storage.serialization.checks import check, fits
from ctxlab.storage.serialization.decode import decode_annotations, decode_trace
from ctxlab.storage.serialization.encode import encode_document
from ctxlab.storage.shared_file_start import BOM, GZIP
from ctxlab.storage.shared_file_start import SUFFIX as SUFFIX
from ctxlab.storage.shared_file_start import is_shared_file as is_shared_file

MOST_BYTES = 2**30  # of JSON
MOST_EXPANSION = 200  # times the size of the file, once past FREE_BYTES
FREE_BYTES = 2**26
REDACTED = (
    "This session was redacted: its text, paths, titles and dates are gone. "
    "A model that a what-if names, and that the file has no price for, is priced as of today."
)

T = TypeVar("T")


class _Head(msgspec.Struct):
    ctxlab: int
    annotations: dict[str, Any] = {}


def shared_document(
    trace: Trace, annotations: Annotations, redacted: bool = False, keeps_dates: bool = False
) -> schema.Document:
    """What a `.ctxlab` file of this session holds."""
    session = with_fixed_prices(trace.session, annotations.policy, read_own_rates())
    notices = tuple(notice for notice in session.notices if notice.kind is not NoticeKind.REDACTED)
    session = replace(session, run=1, runs=1, source_run=source_run(trace.session), notices=notices)
    annotations = _fitting(trace, annotations.pinned_again(trace))
    if redacted or session.redacted:
        bare, cleaned = redact(session, trace.text, annotations, keeps_dates)
        # Notes on a session that came redacted are the user's own, and stay unless they ask.
        return encode_document(bare, cleaned if redacted else annotations)
    return encode_document(Trace(session, replace(trace.text, run_names=())), annotations)


def redacted_copy(trace: Trace, annotations: Annotations) -> tuple[Trace, Annotations]:
    """What someone who opens the redacted file sees."""
    document = shared_document(trace, annotations, True)
    return _labelled(decode_trace(document)), decode_annotations(document.annotations)


def shared_bytes(trace: Trace, annotations: Annotations, redacted: bool = False) -> bytes:
    """The content of a `.ctxlab` file. It is checked as if opened. The same input gives the same bytes."""
    return document_bytes(shared_document(trace, annotations, redacted))


def document_bytes(document: schema.Document) -> bytes:
    """The same, from what `shared_document` gave."""
    content = msgspec.json.encode(document)
    if len(content) > MOST_BYTES:
        raise InputError(f"The session is past the limit of {MOST_BYTES >> 30} GiB for a file. Redact it.")
    try:
        _contents(Path("The file"), content)
    except InputError as error:
        survive_bug(error, "checking a file before saving it")
        raise InternalError(f"Nothing was saved, because of a bug in ctxlab. {error}") from error
    packed = gzip.compress(content, 6, mtime=0)
    return packed if len(content) <= _allowed(len(packed)) else gzip.compress(content, 0, mtime=0)


def read_shared_file(path: Path) -> tuple[Trace, Annotations]:
    """The checked contents of a `.ctxlab` file."""
    trace, stored = _contents(path, _content(path))
    annotations = _fitting(trace, stored)
    if broken := len(stored.pins) - len(annotations.pins):
        left_out = Notice(
            NoticeKind.OTHER, f"{counted(broken, 'pin')} pointed at no block and had to be left out."
        )
        trace = replace(trace, session=replace(trace.session, notices=(*trace.session.notices, left_out)))
    return _labelled(trace), annotations


def _fitting(trace: Trace, annotations: Annotations) -> Annotations:
    """Version 1 could save a pin of an earlier reading. Such a pin is found again, or else left out."""

    def mended(pin: Pin) -> Pin | None:
        if fits(trace.session, pin):
            return pin
        return pin_again(trace, pin) if trace.text.texts else None

    return annotations.with_pins(mended)


def _contents(path: Path, content: bytes) -> tuple[Trace, Annotations]:
    _head(path, content)
    document = _parsed(path, content, schema.Document)
    try:
        trace, annotations = decode_trace(document), decode_annotations(document.annotations)
        check(trace, annotations)
    except KeyError as error:
        raise _damaged(path, f"it uses the unknown name {str(error)[:40]}") from error
    except ValueError as error:
        raise _damaged(path, error) from error
    if not isinstance(trace.session, SharedSession) or (trace.session.run, trace.session.runs) != (1, 1):
        raise _damaged(path, "it must hold one run, with its prices")
    return trace, annotations


def read_shared_policy(path: Path) -> Policy:
    """Only the policy of a `.ctxlab` file."""
    stored = _head(path, _content(path)).annotations.get("policy", {})
    try:
        return Policy(msgspec.convert(stored, dict[str, Any]))
    except ValueError as error:
        raise _damaged(path, error) from error


def _labelled(trace: Trace) -> Trace:
    if not is_redacted(trace.session):
        return trace
    words = REDACTED.replace(", titles and dates", " and titles") if has_dates(trace.session) else REDACTED
    session = replace(trace.session, notices=(Notice(NoticeKind.REDACTED, words), *trace.session.notices))
    return Trace(session, replace(trace.text, title="Redacted session"))


def _head(path: Path, content: bytes) -> _Head:
    head = _parsed(path, content, _Head)
    if not 1 <= head.ctxlab <= schema.VERSION:
        raise InputError(
            f"{path.name} has version {head.ctxlab} of the .ctxlab format, and this ctxlab reads up to "
            f"version {schema.VERSION}. Upgrade ctxlab to open it."
        )
    return head


def _parsed(path: Path, content: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(content, type=kind)
    except (ValueError, RecursionError) as error:
        raise _damaged(path, error) from error


def _content(path: Path) -> bytes:
    try:
        allowed = _allowed(path.stat().st_size)
        with path.open("rb") as file:
            content = (gzip.GzipFile(fileobj=file) if file.peek().startswith(GZIP) else file).read(
                allowed + 1
            )
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise _damaged(path, "it is cut off, or was changed on its way") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    if len(content) > allowed:
        limit = f"{MOST_EXPANSION} times its size or {MOST_BYTES >> 30} GiB"
        raise InputError(f"{path.name} expands past the limit of {limit}.")
    return content.removeprefix(BOM)


def _allowed(size: int) -> int:
    return min(MOST_BYTES, max(FREE_BYTES, MOST_EXPANSION * size))


def _damaged(path: Path, fault: object) -> InputError:
    return InputError(f"{path.name} is a damaged .ctxlab file: {str(fault)[:200].rstrip('.')}.")
