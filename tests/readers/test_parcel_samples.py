"""One conversation, as each framework and API saves it, gives the same figures."""

import shutil

import pytest

from ctxlab.readers.every_reader import READERS
from ctxlab.readers.messages import MESSAGES
from ctxlab.readers.source import Source
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.blocks import Layer
from ctxlab.storage.importing import import_paths
from ctxlab.storage.load import open_trace
from tests.readers.logged import usages
from tests.readers.parcels import QUESTION, RESULT, SAMPLES, USAGES, pieces_of, sample
from tests.readers.sent import sent, sent_texts

COUNTED = [
    "api-log--bedrock.jsonl",
    "api-log--vercel-steps.json",
    "google-adk--session.json",
    "inspect--log.json",
    "langsmith--runs.jsonl",
    "messages--bedrock.json",
    "messages--strands-snapshot.json",
    "pydantic-ai--messages.json",
]
ALL = [*COUNTED, "api-log--ollama.jsonl", "messages--vercel-model.json", "messages--vercel-ui.json"]


@pytest.mark.parametrize("name", COUNTED)
def test_the_prompt_includes_cached_tokens_once(name):
    assert usages(open_trace(OpenRequest(SAMPLES / name))) == USAGES


@pytest.mark.parametrize("name", ALL)
def test_the_last_call_is_sent_the_question_the_tool_call_and_its_result(name):
    trace = open_trace(OpenRequest(SAMPLES / name))
    (thread,) = trace.session.threads
    history = [block for block in sent(trace) if block.id >= 0][-3:]

    assert (len(thread.calls), list(thread.edits()), trace.session.gaps) == (2, [], ())
    assert [block.layer for block in history] == [Layer.USER, Layer.TOOL_CALLS, Layer.TOOL_RESULTS]
    assert sent_texts(trace)[-3:] == [QUESTION, '{"query": "parcel 7"}', RESULT]
    assert trace.text.label(history[-1].id) == "parcel 7"  # so the result found its call


@pytest.mark.parametrize(
    "name", ["api-log--bedrock.jsonl", "api-log--ollama.jsonl", "inspect--log.json", "langsmith--runs.jsonl"]
)
def test_tool_definitions_are_read(name, tmp_path):
    records = sample(name) if name.endswith("l") else [sample(name)]

    assert [p.tool for p in pieces_of(tmp_path, *records) if p.layer is Layer.TOOL_DEFINITIONS] == ["track"]


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*--*.*")), ids=lambda path: path.name)
def test_no_format_is_taken_for_another(path):
    source = Source(path)
    formats = {reader.format for reader in READERS if reader is not MESSAGES and reader.detect(source)}

    assert formats - {"messages"} <= {path.name.split("--")[0]}


def test_importing_a_folder_finds_each(tmp_path):
    (folder := tmp_path / "logs").mkdir()
    for name in ALL:
        shutil.copy(SAMPLES / name, folder)
    summary = import_paths([folder])

    assert (len(summary.sessions), summary.failures, summary.skipped) == (len(ALL), [], 0)
