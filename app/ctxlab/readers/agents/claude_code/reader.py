"""A Claude Code session with its sub-agents: inline, beside the file, or in `<session>/subagents/`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ctxlab.readers.agents.claude_code.chain import Billed, ChainLogger
from ctxlab.readers.agents.claude_code.plain_calls import log_plain_calls
from ctxlab.readers.agents.claude_code.plain_records import NotPlain, PlainFile, read_plain
from ctxlab.readers.agents.claude_code.rows import Row, read_rows
from ctxlab.readers.agents.claude_code.side_calls import SIDE_CALLS, log_side_calls
from ctxlab.readers.agents.claude_code.subagents import link_subagents
from ctxlab.readers.agents.claude_code.totals import use_statements
from ctxlab.readers.agents.claude_code.windows import model_windows
from ctxlab.readers.agents.relatives import (
    Relatives,
    names_in,
    optional_subagent,
    session_folders,
    session_ids,
)
from ctxlab.readers.notices import NoticeCollector
from ctxlab.readers.reader import Reader, Runs
from ctxlab.readers.source import Source
from ctxlab.readers.totals import usage_of
from ctxlab.readers.values import SHAPE_ERRORS, mapping
from ctxlab.session.blocks import EditKind, Layer
from ctxlab.session.companions import CompanionPattern
from ctxlab.session.model import ThreadKind
from ctxlab.session.transcript import Author, LoggedEdit, ThreadLog, Transcript

_KEPT_FREE = 33_000  # Claude Code compacts this far below the window


def _detect(source: Source) -> bool:
    if any("parts" in mapping(item.get("message")) for item in source.head_items):
        return False  # Qwen Code links its rows in the same way, but its messages are Gemini's
    return any(
        ("parentUuid" in item and "type" in item)
        or (item.get("type") in ("user", "assistant") and "role" in mapping(item.get("message")))
        or (
            item.get("type") in ("summary", "file-history-snapshot")
            and {"leafUuid", "snapshot"} & item.keys()
        )
        for item in source.head_items
    )


def _companions(source: Source) -> tuple[CompanionPattern, ...]:
    own = (
        CompanionPattern(f"{name}/{files}", owned=True)
        for name in session_folders(source)
        for files in ("subagents/**/agent-*", SIDE_CALLS)
    )
    return *own, CompanionPattern("agent-*.jsonl*")


def _is_part(source: Source) -> bool:
    return {item["isSidechain"] is True for item in source.head_items if "isSidechain" in item} == {True}


def _read(source: Source, run: int) -> Runs:
    if source.usage_only:
        with suppress(NotPlain, *SHAPE_ERRORS):
            return Runs(_read_plain(source))
    log = read_rows(source)
    chains = dict(sorted(log.chains.items(), key=lambda item: item[0] != ""))
    is_session = any(row.response for row in chains.get("", ()))
    workflows: set[str] = set()
    for side_file in _subagent_files(source, log.session_ids) if is_session else ():
        with optional_subagent(source):
            for key, rows in read_rows(side_file).chains.items():
                chains.setdefault(key or side_file.stem.removeprefix("agent-"), rows)
            if side_file.path.parent.parent.name == "workflows":
                workflows.add(side_file.path.parent.name)
    transcript = Transcript(log.title, output_reserve=_KEPT_FREE, agent_version=log.version)
    threads: dict[str, ThreadLog] = {}
    billed: Billed = {}
    calls_so_far: dict[Row | None, int] = {}  # at each row of a reply
    ordered = list(chains.items())
    for key, rows in ordered[:1] + sorted(ordered[1:], key=lambda item: item[1][0].time or 0):
        main = next(iter(threads.values()), None)
        kind, name = _role(key, rows) if main else (ThreadKind.MAIN, "")
        threads[key] = transcript.thread(kind, main, name)
        logger = ChainLogger(rows, threads[key], billed, log.logs_attachments)
        logger.log_calls() if source.usage_only else logger.log()
        calls_so_far |= {row: number for number, reply in enumerate(logger.replies, 1) for row in reply}
    if is_session:
        _log_side_calls(source, log.session_ids, threads[""])
        statements = [replace(each, replies=calls_so_far.get(reply, 0)) for each, reply in log.statements]
        use_statements(transcript, statements, source.notices)
    if not source.usage_only:
        _link_summarisers(transcript.threads)
        link_subagents(transcript, chains, threads, workflows)
        transcript.model_windows = model_windows(log, transcript)
    return Runs(transcript)


def _read_plain(source: Source) -> Transcript:
    """Only the calls of a session whose files are all plain."""
    own, transcript, billed = read_plain(source), Transcript(), Billed()
    numbers = log_plain_calls(own.records, main := transcript.thread(), billed)
    if not main.calls:
        raise NotPlain
    if own.agent_id:
        return transcript
    files: dict[str, PlainFile] = {}
    for side_file in _subagent_files(source, own.session_ids):
        file = read_plain(side_file)
        files.setdefault(file.agent_id or side_file.stem.removeprefix("agent-"), file)
    for file in sorted(files.values(), key=lambda file: file.started):
        log_plain_calls(file.records, transcript.thread(ThreadKind.SUBAGENT, main), billed)
    _log_side_calls(source, own.session_ids, main)
    if own.statements:
        logged = usage_of(transcript.calls())
        statements = [replace(each, replies=numbers.get(before, 0)) for each, before in own.statements]
        use_statements(transcript, statements, NoticeCollector(source.path))
        if usage_of(transcript.calls()) != logged:
            raise NotPlain  # the output that the calls lack is shared by the lengths of their whole replies
    return transcript


def _log_side_calls(source: Source, ids: set[str], main: ThreadLog) -> None:
    for folder in _own_folders(source, ids):
        if side_calls := source.beside(f"{folder.name}/{SIDE_CALLS}"):
            with optional_subagent(source):
                log_side_calls(side_calls, main)


def _role(agent_id: str, rows: list[Row]) -> tuple[ThreadKind, str]:
    """Claude Code logs its own side calls as it does sub-agents."""
    if agent_id.startswith("acompact"):
        return ThreadKind.SUMMARISER, "Compaction"
    if agent_id.startswith("aprompt_suggestion"):
        return ThreadKind.HELPER, "Prompt suggestion"
    brief = _brief(rows)
    return ThreadKind.HELPER if brief == "Warmup" else ThreadKind.SUBAGENT, brief


def _brief(rows: list[Row]) -> str:
    pieces = [piece for row in rows for piece in row.pieces if piece.author is not Author.HARNESS]
    return next(
        (piece.text for piece in pieces if piece.layer is Layer.USER), pieces[0].text if pieces else ""
    )


def _own_folders(source: Source, ids: set[str]) -> list[Path]:
    """An id is only compared with the names of real folders, so it cannot lead anywhere else."""
    folder = source.path.parent
    return [folder / name for name in sorted({source.stem, *ids} & names_in(folder))]


def _subagent_files(source: Source, ids: set[str]) -> Iterator[Source]:
    for own_folder in _own_folders(source, ids):
        for path in sorted(own_folder.glob("subagents/**/agent-*.jsonl*")):
            if side_file := source.beside(path.relative_to(source.path.parent)):
                yield side_file
    yield from Relatives(source, "agent-*.jsonl*", session_ids).under(*ids)


def _link_summarisers(threads: list[ThreadLog]) -> None:
    """A summariser wrote the first compaction that follows it."""
    compactions = [
        step
        for thread in threads
        for step in thread.steps
        if isinstance(step, LoggedEdit) and step.kind is EditKind.COMPACT
    ]
    for thread in reversed(threads):
        if thread.kind is ThreadKind.SUMMARISER and thread.calls:
            started = thread.calls[0].time or 0
            later = [
                edit for edit in compactions if (edit.time or started) >= started and not edit.summariser
            ]
            if later:
                min(later, key=lambda edit: edit.time or 0).summariser = thread


CLAUDE_CODE = Reader("claude-code", "Claude Code sessions", _detect, _read, _companions, _is_part)
