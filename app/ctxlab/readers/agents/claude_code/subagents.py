"""Matching the sub-agents that a session started with their transcripts, and noting those that have none."""

import re
from itertools import chain

import msgspec

from ctxlab.readers.agents.claude_code.rows import Row
from ctxlab.readers.values import mapping, string
from ctxlab.session.blocks import Layer
from ctxlab.session.model import Gap, GapKind, ThreadKind, Usage
from ctxlab.session.transcript import Author, Piece, ThreadLog, Transcript

_STARTING_TOOLS = ("Task", "Agent", "Workflow")
_TASK_ID = re.compile(r"<task-notification>\s*<task-id>([^<]*)")
_TASK_SIZE = re.compile(r"<usage><\w+_tokens>(\d{1,9})</\w+><tool_uses>(\d{1,5})<")
_OUTPUT_PER_TOOL_CALL = 200


def link_subagents(
    transcript: Transcript, chains: dict[str, list[Row]], threads: dict[str, ThreadLog], workflows: set[str]
) -> None:
    """Give each sub-agent its parent and name. `workflows` names those whose agents' files were found."""
    unlinked = {key: thread for key, thread in threads.items() if thread.kind is ThreadKind.SUBAGENT}
    seen: set[str] = set()
    for key, rows in chains.items():
        sizes = _notified_sizes(rows)
        for call, result, row in _tool_calls(rows):
            refused = result is not None and result.failed and "interrupted" not in result.text
            agent = row.spawned_agent if row else ""
            if call.tool == "Workflow":
                if not refused and not (agent in workflows if agent else workflows):
                    transcript.gaps.append(Gap(GapKind.WORKFLOWS))
                continue
            if agent in seen:
                continue  # resumed
            prompt = _prompt(call)
            by_prompt = (other for other, thread in unlinked.items() if prompt and prompt in thread.name)
            candidates = (other for other in chain([agent, call.tool_id], by_prompt) if other != key)
            child = next((other for other in candidates if other in unlinked), None)
            if child is not None:
                thread = unlinked.pop(child)
                thread.parent, thread.name = threads[key], call.label or thread.name
            elif not refused:
                transcript.missing_subagents += 1
                if size := (row and row.spawned_size) or sizes.get(agent):
                    transcript.gaps.append(Gap(GapKind.SUBAGENTS, 1, _likely_usage(*size)))
            seen.update(filter(None, [agent]))


def _tool_calls(rows: list[Row]) -> list[tuple[Piece, Piece | None, Row | None]]:
    """The calls that start agents, each with the next result under its id, and that result's row."""
    found: list[tuple[Piece, Piece | None, Row | None]] = []
    waiting: dict[str, int] = {}
    for row in rows:
        for piece in row.pieces:
            if piece.tool in _STARTING_TOOLS and row.response and piece.layer is Layer.TOOL_CALLS:
                waiting[piece.tool_id] = len(found)
                found.append((piece, None, None))
            elif piece.tool_id in waiting and piece.author is Author.TOOL:
                place = waiting.pop(piece.tool_id)
                found[place] = found[place][0], piece, row
    return found


def _notified_sizes(rows: list[Row]) -> dict[str, tuple[int, int]]:
    """A sub-agent that ran in the background reports its size in its notification."""
    return {
        task[1]: (int(size[1]), int(size[2]))
        for row in rows
        for piece in row.pieces
        if (task := _TASK_ID.match(piece.text)) and (size := _TASK_SIZE.search(piece.text))
    }


def _likely_usage(last_window: int, tool_calls: int) -> Usage:
    """It wrote its last window once, and read about half of that for each tool call."""
    read = last_window * tool_calls // 2
    return Usage(last_window + read, _OUTPUT_PER_TOOL_CALL * (tool_calls + 1), read, last_window)


def _prompt(call: Piece) -> str:
    try:
        return string(mapping(msgspec.json.decode(call.text)).get("prompt")).strip()
    except msgspec.DecodeError:
        return ""
