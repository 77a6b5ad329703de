"""From the bytes of a file to JSON values with their line numbers, within the limits on size."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import zstandard

from ctxlab.session.errors import InputError
from ctxlab.session.notices import NoticeKind

MOST_FILE_BYTES = 8 * 2**30  # on disk, or after decompression
MOST_DOCUMENT_CHARS = 2**30  # a file that is one JSON document
MOST_LINE_CHARS = 2**28
MOST_EXPANSION = 500  # times the compressed size, once past FREE_EXPANSION_BYTES
FREE_EXPANSION_BYTES = 2**28
_LEAST_LINE_CHARS = 128  # what a line counts for, so that a flood of short ones also ends soon
_MOST_LEADING_JUNK = 1000  # lines without one record, after which the file is something else
MOST_JUNK_LINES = 100_000
_SHORTEST_RECORD = 64  # characters; no trace has a flood of shorter lines
_MOST_BANNER_LINES = 5
_BUFFER_BYTES = 2**15
_LINES_BEFORE_LOOKING_AHEAD = 20_000
STREAM_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile, zstandard.ZstdError)

GZIP, ZSTANDARD = b"\x1f\x8b", zstandard.FRAME_HEADER
_DECODER = json.JSONDecoder(strict=False)
_NOT_SPACE = re.compile(r"\S")
_INDENTED_JSON = re.compile(r'\s+["{]')
_UNDECODED = re.compile("[\udc80-\udcff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_CUT_OFF = "the file is cut off or damaged from here on"
_NO_RECORD, _TOO_DEEP = "Expecting an object or array", "Nested too deeply"
_LINE_PROBLEMS = {
    _NO_RECORD: "skipped text that is not JSON",
    _TOO_DEEP: "skipped a record nested too deeply",
}

Progress = Callable[[float], None]
Warn = Callable[[int, str, NoticeKind], None]
Numbered = tuple[int, Any]


class _Parsed(NamedTuple):
    values: list[Numbered]  # each with the number of line ends before it
    error: json.JSONDecodeError | None = None


def read_records(path: Path, warn: Warn, progress: Progress | None) -> Iterator[Numbered] | list[Numbered]:
    """JSON Lines come as a stream. A document has to be parsed whole, and comes as a list."""
    if path.stat().st_size > MOST_FILE_BYTES:
        raise InputError(f"{path.name} is larger than the limit of {MOST_FILE_BYTES >> 30} GiB.")
    clean = _clean_records(path, progress)
    if first := next(clean, None):
        return _clean_and_then_any(path, chain([first], clean), warn, progress)
    lines = _lines(path, warn, progress)
    opening = _without_banner(list(islice(lines, _MOST_BANNER_LINES + 2)), warn)
    if _is_document([text for _, text in opening[:2]]):
        return _document(path, chain(opening, lines), warn)
    return _json_lines(path, chain(opening, lines), warn)


def _clean_records(path: Path, progress: Progress | None) -> Iterator[Numbered | None]:
    """Records straight from their bytes, which is twice as fast. None ends them at a line that needs care."""
    size, number = path.stat().st_size, 0
    with io.BufferedReader(io.FileIO(path), _BUFFER_BYTES) as file:
        while line := file.readline(MOST_LINE_CHARS):
            number, value = number + 1, None
            # A document may be one long line, and is not to be parsed twice.
            is_lone = number == 1 and not file.peek().strip()
            if (
                _SHORTEST_RECORD <= len(line) < MOST_LINE_CHARS
                and line.find(b"\r", 0, -2) < 0
                and not is_lone
            ):
                try:  # noqa: SIM105, as `suppress` would cost a tenth more
                    value = msgspec.json.decode(line)
                except (ValueError, RecursionError):
                    pass
            if not isinstance(value, dict):
                break
            if progress and number % 256 == 0:
                progress(min(1, file.tell() / size))
            yield number, value
        else:
            return
    yield None  # with the file closed, since nobody resumes this


def _clean_and_then_any(
    path: Path, clean: Iterator[Numbered | None], warn: Warn, progress: Progress | None
) -> Iterator[Numbered]:
    done = 0
    for record in clean:
        if record is None:
            rest = _lines(path, warn, progress, done)
            yield from _json_lines(path, rest, warn, found=True)
        else:
            done = record[0]
            yield record


def _lines(path: Path, warn: Warn, progress: Progress | None, done: int = 0) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers, after the first `done`."""
    size = path.stat().st_size
    number = chars = 0
    with io.BufferedReader(io.FileIO(path), _BUFFER_BYTES) as file:
        try:
            text = _as_text(file)
            while line := text.readline(MOST_LINE_CHARS + 1):
                number, chars = number + 1, chars + max(len(line), _LEAST_LINE_CHARS)
                if number <= done:
                    continue
                if len(line) > MOST_LINE_CHARS:
                    limit = f"{MOST_LINE_CHARS >> 20} MiB"
                    raise InputError(f"{path.name}, line {number}, is longer than the limit of {limit}.")
                if chars > FREE_EXPANSION_BYTES:
                    check_expansion(path, chars, file.tell())
                if number == _LINES_BEFORE_LOOKING_AHEAD:
                    _look_ahead(path)
                if progress and number % 256 == 0:
                    progress(min(1, file.tell() / size))
                if not line.isascii() and _UNDECODED.search(line):
                    warn(number, "replaced characters that are not UTF-8", NoticeKind.OTHER)
                    line = _UNDECODED.sub("\ufffd", line)
                if not line.isspace():
                    yield number, line
        except (*STREAM_ERRORS, UnicodeError):
            warn(number + 1, _CUT_OFF, NoticeKind.OTHER)


def check_expansion(path: Path, expanded: int, compressed: int) -> None:
    """Refuse a compressed file once it has given more than any trace would."""
    if expanded > max(FREE_EXPANSION_BYTES, min(MOST_FILE_BYTES, MOST_EXPANSION * compressed)):
        limit = f"{MOST_EXPANSION} times its size or {MOST_FILE_BYTES >> 30} GiB"
        raise InputError(f"{path.name} expands past the limit of {limit}.")


def _look_ahead(path: Path) -> None:
    """Expanding alone finds a bomb of many lines far sooner than parsing them would."""
    with io.BufferedReader(io.FileIO(path)) as file, suppress(*STREAM_ERRORS):
        stream, expanded = decompressed(file), 0
        while stream is not file and expanded <= FREE_EXPANSION_BYTES and (piece := stream.read(2**20)):
            expanded += len(piece)
        check_expansion(path, expanded, file.tell())


def decompressed(file: "io.BufferedReader[io.FileIO]") -> Any:
    """The stream of a file's content, whether that is plain, gzip or zstd."""
    if file.peek().startswith(GZIP):
        return gzip.GzipFile(fileobj=file)
    if file.peek().startswith(ZSTANDARD):
        return io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True))
    return file


def _as_text(file: "io.BufferedReader[io.FileIO]") -> io.TextIOWrapper:
    stream = decompressed(file)
    return io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), errors="surrogateescape")


def _without_banner(opening: list[tuple[int, str]], warn: Warn) -> list[tuple[int, str]]:
    """A command may print a few words before an indented document, even on the line that opens it."""
    for index, ((number, line), (_, following)) in enumerate(pairwise(opening)):
        words, bracket = line.rstrip()[:-1], line.rstrip()[-1]
        if "{" in words or words.lstrip().startswith("["):
            break
        if bracket in "[{":
            if not (index or words.strip()) or not _INDENTED_JSON.match(following):
                break
            warn(opening[0][0], _LINE_PROBLEMS[_NO_RECORD], NoticeKind.SKIPPED_RECORD)
            return [(number, bracket + "\n"), *opening[index + 1 :]]
    return opening


def _is_document(opening: list[str]) -> bool:
    """Its first line is all there is, or leaves a value open that the second line carries on."""
    if len(opening) < 2:
        return any(line.lstrip()[0] in "[{" for line in opening)
    first, second = opening
    values, error = _parse(first)
    left_open = not values and error is not None and error.pos >= len(first.rstrip())
    half_written = first.lstrip()[0] == second[0] == "{" and _parse(second).error is None
    return left_open and not half_written


def _json_lines(
    path: Path, lines: Iterable[tuple[int, str]], warn: Warn, found: bool = False
) -> Iterator[Numbered]:
    junk = 0
    for index, (number, line) in enumerate(lines):
        values, error = _parse_line(line)
        if (junk := junk + (not values or len(line) < _SHORTEST_RECORD)) > MOST_JUNK_LINES:
            raise InputError(f"{path.name} is past the limit of {MOST_JUNK_LINES:,} damaged or tiny lines.")
        if error:
            if problem := _LINE_PROBLEMS.get(error.msg):
                warn(number, problem, NoticeKind.SKIPPED_RECORD)
            else:
                warn(number, "skipped a damaged or half-written record", NoticeKind.DAMAGED_RECORD)
        if not (found := found or bool(values)) and index >= _MOST_LEADING_JUNK:
            return
        for _, value in values:
            yield number, value


def _document(path: Path, lines: Iterable[tuple[int, str]], warn: Warn) -> list[Numbered]:
    parts, chars, previous = [], 0, 0
    for number, line in lines:
        parts.append("\n" * (number - previous - 1) + line)
        previous, chars = number, chars + len(parts[-1])
        if chars > MOST_DOCUMENT_CHARS:
            limit = f"{MOST_DOCUMENT_CHARS >> 30} GiB"
            raise InputError(f"{path.name} is one JSON document past the limit of {limit}.")
    values, error = _parse("".join(parts))
    if error and not values:
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{path.name} cannot be read as JSON at {where}: {error.msg.removesuffix(' at')}.")
    if error:
        warn(error.lineno, _CUT_OFF, NoticeKind.OTHER)
    return [(line_ends + 1, value) for line_ends, value in values]


def parse_document(text: str, name: str) -> Any:
    """The JSON value that is all of a text, such as an entry of an archive. `name` says which."""
    values, error = _parse(text)
    if error or not values:
        raise InputError(f"{name} cannot be read as JSON.")
    return values[0][1]


def parse_object(text: str) -> dict[str, object] | None:
    """The object in a text that is not a file's own, such as a database's column. None if it is not one."""
    values, error = _parse_line(text)
    return values[0][1] if len(values) == 1 and not error and isinstance(values[0][1], dict) else None


def _parse_line(line: str) -> _Parsed:
    """msgspec is twice as fast, and refuses all that needs the care of `_parse`."""
    try:
        value = msgspec.json.decode(line)
    except (ValueError, RecursionError):
        return _parse(line)
    return _Parsed([(0, value)]) if isinstance(value, dict) else _parse(line)


def _parse(text: str) -> _Parsed:
    """The objects and arrays in the text, up to the first fault. Writers sometimes glue two together."""
    values: list[Numbered] = []
    start = end = line_ends = 0
    while found := _NOT_SPACE.search(text, end):
        line_ends, start = line_ends + text.count("\n", start, found.start()), found.start()
        try:
            if found[0] not in "[{":
                raise json.JSONDecodeError(_NO_RECORD, text, start)
            value, end = _DECODER.raw_decode(text, start)
            if _ESCAPED_SURROGATE.search(text, start, end):
                # JavaScript cuts text in the middle of an emoji, and half of one cannot be encoded.
                value = _DECODER.decode(
                    json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
                )
        except json.JSONDecodeError as error:
            # A copy, since the traceback would keep the file open until the collector runs.
            return _Parsed(values, json.JSONDecodeError(error.msg, text, error.pos))
        except RecursionError:
            return _Parsed(values, json.JSONDecodeError(_TOO_DEEP, text, start))
        except ValueError:
            return _Parsed(values, json.JSONDecodeError("A number is too long", text, start))
        values.append((line_ends, value))
    return _Parsed(values)
