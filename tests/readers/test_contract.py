"""What holds for every reader. A file in samples/, named <format>--<variant>, joins in by being there."""

import gzip
import json
from contextlib import suppress
from functools import cache, reduce
from operator import getitem
from pathlib import Path

import msgspec
import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ctxlab.readers import registry
from ctxlab.readers.agents.cline.reader import CLINE
from ctxlab.readers.every_reader import READERS
from ctxlab.readers.source import Source
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.errors import InputError
from ctxlab.storage.load import open_trace
from tests.readers.sent import assert_blocks_sum_to_prompts

SAMPLES = sorted(path for path in (Path(__file__).parent / "samples").iterdir() if path.is_file())
every_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
# Each example overwrites the same scratch file.
damaging = settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])


@cache
def clean(sample):
    return open_trace(OpenRequest(sample)).session


def opened(folder, content):
    path = folder / "日誌 (1) é.txt"
    path.write_bytes(content)
    return open_trace(OpenRequest(path))


def records(content, **options):
    try:
        return [json.loads(content, **options)]
    except json.JSONDecodeError:
        return [json.loads(line, **options) for line in content.splitlines()]


def as_lines(values, **options):
    return "\n".join(json.dumps(value, **options) for value in values).encode()


SAVED_OTHERWISE = {
    "renamed": lambda content: content,
    "BOM": lambda content: b"\xef\xbb\xbf" + content,
    "CRLF": lambda content: content.replace(b"\n", b"\r\n"),
    "UTF-16": lambda content: content.decode().encode("utf-16"),
    "blank lines": lambda content: b"\n" + content.replace(b"\n", b"\n \n\n"),
    "keys sorted": lambda content: as_lines(records(content), sort_keys=True),
    "keys reversed": lambda content: as_lines(records(content, object_pairs_hook=lambda p: dict(p[::-1]))),
    "indented": lambda content: as_lines(records(content), indent=2),
    "gzip": gzip.compress,
    "zstandard": zstandard.compress,
}


def test_every_reader_has_a_sample():
    detected = {registry.reader_for(Source(sample)) for sample in SAMPLES}
    detected.add(CLINE)  # a task is two files, which test_cline.py damages

    assert [reader.title for reader in READERS if reader not in detected and not reader.is_binary] == []


@every_sample
def test_opens_with_no_warning_and_blocks_sum_to_the_prompt(sample):
    session = clean(sample)

    assert (session.format, session.warnings) == (sample.name.split("--")[0], ())
    assert sum(len(thread.calls) for thread in session.threads) >= 2
    assert_blocks_sum_to_prompts(session)


@every_sample
def test_every_run_opens_and_no_other(sample):
    runs = clean(sample).runs

    assert [open_trace(OpenRequest(sample, run)).session.run for run in range(1, runs + 1)] == [
        *range(1, runs + 1)
    ]
    for run in (0, runs + 1):
        with pytest.raises(InputError, match=f"There is no run {run}"):
            open_trace(OpenRequest(sample, run))


@every_sample
@pytest.mark.parametrize("way", SAVED_OTHERWISE)
def test_how_the_file_was_saved_changes_nothing(sample, way, tmp_path):
    assert opened(tmp_path, SAVED_OTHERWISE[way](sample.read_bytes())).session == clean(sample)


@every_sample
def test_opens_from_its_folder_which_is_left_untouched(sample, tmp_path):
    path = tmp_path / sample.name
    path.write_bytes(sample.read_bytes())
    modified = path.stat().st_mtime_ns

    assert open_trace(OpenRequest(tmp_path)).session == clean(sample)
    assert list(tmp_path.iterdir()) == [path]
    assert (path.read_bytes(), path.stat().st_mtime_ns) == (sample.read_bytes(), modified)


@every_sample
def test_a_half_written_last_line_costs_only_itself(sample, tmp_path):
    content = sample.read_bytes().rstrip()
    session = opened(tmp_path, content + b'\n{"type": "mess').session

    assert session.threads == clean(sample).threads
    assert [warning.split(":")[0] for warning in session.warnings] == [
        f"Line {len(content.splitlines()) + 1}"
    ]


def assert_opens_or_is_refused(folder, content):
    with suppress(InputError):
        trace = opened(folder, content)
        assert_blocks_sum_to_prompts(trace.session)
        # A value of the wrong type that slipped through would fail later, far from its cause.
        msgspec.msgpack.decode(msgspec.msgpack.encode(trace.text), type=type(trace.text))
        for call in (call for thread in trace.session.threads for call in thread.calls):
            assert 0 <= call.usage.cache_write_1h <= call.usage.cached <= call.usage.prompt
            assert call.usage.output >= 0


@every_sample
@damaging
@given(random=st.randoms(use_true_random=True))
def test_damaged_bytes_give_a_result_or_a_message(sample, tmp_path, random):
    content = sample.read_bytes()
    content = bytearray(gzip.compress(content, mtime=0) if random.random() < 0.15 else content)
    for _ in range(random.randint(1, 3)):
        start = random.randint(0, len(content))
        length = random.choice([0, 1, 1, 20, 300, len(content)])
        content[start : start + length] = random.choice(
            [b"", b"\n", b'"', b"}", b"9" * 12, random.randbytes(3)]
        )

    assert_opens_or_is_refused(tmp_path, content)


WRONG_VALUES = [None, True, -1, 0, 1.5, 10**30, float("nan"), "", "x", "\ud83d", "../x", [], [None], [[]], {}]


def places(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


@every_sample
@damaging
@given(random=st.randoms(use_true_random=True))
def test_damaged_structure_gives_a_result_or_a_message(sample, tmp_path, random):
    values = records(sample.read_bytes())
    for _ in range(random.randint(1, 4)):
        if not (found := list(places(values))):
            break
        *path, key = random.choice(found)
        holder = reduce(getitem, path, values)
        # A value from the same key elsewhere makes repeated ids, loops and records out of order.
        twin = reduce(getitem, random.choice([place for place in found if place[-1] == key]), values)
        if random.random() < 0.25:
            del holder[key]
        else:
            holder[key] = json.loads(
                json.dumps(twin if random.random() < 0.4 else random.choice(WRONG_VALUES))
            )

    assert_opens_or_is_refused(tmp_path, as_lines(values))
