"""A Gemini CLI session, as one document or as operations, with its sub-agents in `<session id>/`."""

import re

from ctxlab.readers.agents.gemini_cli.changes import ChangeLogger
from ctxlab.readers.agents.gemini_cli.recording import Recording
from ctxlab.readers.agents.relatives import neighbours, optional_subagent, session_folders
from ctxlab.readers.reader import Reader, Runs
from ctxlab.readers.source import Source
from ctxlab.readers.values import mapping, objects, string
from ctxlab.session.companions import CompanionPattern
from ctxlab.session.model import ThreadKind
from ctxlab.session.transcript import Author, Transcript

_FOLDER_NAME = re.compile(r"[\w-]{1,200}", re.ASCII)
_WORKING_FOLDER = re.compile(
    r"(?:working in the directory: |(?:following directories:|Workspace Directories:\*\*)\n +- )(.+)"
)
_OPENING_PIECES = 3


def _detect(source: Source) -> bool:
    return any(
        {"sessionId", "projectHash"} <= item.keys()
        or any(
            each.get("type") == "gemini" and "id" in each for each in [item, *objects(item.get("messages"))]
        )
        for item in source.head_items
    )


def _companions(source: Source) -> tuple[CompanionPattern, ...]:
    own = (CompanionPattern(f"{name}/*.json*", owned=True) for name in session_folders(source))
    return *own, CompanionPattern("*/*.json*")


def _is_part(source: Source) -> bool:
    return mapping(source.first).get("kind") == "subagent"


def _read(source: Source, run: int) -> Runs:
    main = Recording(source)
    transcript = Transcript(main.title)
    queue = [(main, transcript.thread())]
    seen = set(main.session_ids)
    started: set[str] = set()
    for recording, thread in queue:
        logger = ChangeLogger(recording, thread)
        logger.log()
        started.update(logger.agents)
        for folder in sorted(filter(_FOLDER_NAME.fullmatch, recording.session_ids)):
            # Resuming a .json leaves a longer .jsonl twin, which sorts after it.
            files = {
                string(first.get("sessionId")): file
                for file, first in neighbours(source, f"{folder}/*.json*")
            }
            for agent, file in files.items():
                if agent and agent not in seen:
                    seen.add(agent)
                    with optional_subagent(source):
                        child = Recording(file)
                        name = logger.agents.get(agent) or child.title
                        queue.append((child, transcript.thread(ThreadKind.SUBAGENT, thread, name)))
    transcript.missing_subagents = len(started - seen)
    transcript.folder = _working_folder(transcript)
    return Runs(transcript)


def _working_folder(transcript: Transcript) -> str:
    """The log has only a hash of it, but the context that opens the chat names it for the model."""
    injected = (piece.text for piece in transcript.pieces[:_OPENING_PIECES] if piece.author is Author.OTHER)
    return next((found[1].strip() for text in injected if (found := _WORKING_FOLDER.search(text))), "")


GEMINI_CLI = Reader("gemini-cli", "Gemini CLI sessions", _detect, _read, _companions, _is_part)
