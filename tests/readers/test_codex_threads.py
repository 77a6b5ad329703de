"""A Codex thread whose counters interleave, or that goes on in a second file."""

import pytest

from ctxlab.session.assumptions import OpenRequest
from ctxlab.storage.load import open_trace
from tests.readers import test_codex as codex
from tests.readers.agent_logs import edit_kinds, opened, prompts, windows, write
from tests.readers.test_gaps_and_totals import Covered


def limited(snapshot, limit):
    return {**snapshot, "payload": {**snapshot["payload"], "rate_limits": {"limit_id": limit}}}


@pytest.mark.parametrize("totals", [(900, 70_000, 1900), (900, 1850, 2850)], ids=["apart", "shared"])
def test_codex_counters_that_interleave_count_each_call_once(tmp_path, totals):
    records, snapshots = [*codex.OPENING], []
    for prompt, total, limit in zip((900, 950, 1000), totals, "aba", strict=True):
        snapshots.append(limited(codex.tokens(prompt, total), limit))
        records += [codex.say("user", "Go"), codex.say("assistant", "Done"), *reversed(snapshots[-2:])]
    trace = opened(tmp_path, records)

    assert (prompts(trace), Covered(trace).gaps) == ([900, 950, 1000], [])


def numbered(records, start=0):
    return [{**record, "ordinal": ordinal} for ordinal, record in enumerate(records, start)]


def thread_in_two_files(folder, end):
    first = [
        *codex.OPENING,
        *codex.turn("a", "b", 900, 900),
        codex.context(),
        *codex.turn("c", "d", 920, 1820),
    ]
    base = {"thread_id": codex.PARENT, "end_ordinal_exclusive": end}
    second = [codex.meta(history_base=base), codex.context(), *codex.turn("e", "f", 940, 2760)]
    return write(folder / "z.jsonl", numbered(first)), write(folder / "a.jsonl", numbered(second, end))


@pytest.mark.parametrize("opening", range(3), ids=["first file", "second file", "folder"])
@pytest.mark.parametrize(("end", "sent"), [(9, "abcde"), (5, "abe")], ids=["resumed", "reverted"])
def test_a_codex_thread_in_two_files_is_one_run(tmp_path, opening, end, sent):
    trace = open_trace(OpenRequest([*thread_in_two_files(tmp_path, end), tmp_path][opening]))

    assert (prompts(trace), windows(trace)[-1]) == ([900, 920, 940], list(sent))
    assert (trace.session.runs, Covered(trace).gaps, len(edit_kinds(trace))) == (1, [], end < 9)


def test_a_codex_thread_without_its_first_file_has_a_gap(tmp_path):
    first, second = thread_in_two_files(tmp_path, 9)
    first.unlink()

    assert Covered(open_trace(OpenRequest(second))).gaps == ["the calls before this trace begins"]
