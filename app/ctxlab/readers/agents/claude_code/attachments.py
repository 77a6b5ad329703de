"""Context that Claude Code injects. Older versions log its data, and newer ones its words as well."""

import re
from collections.abc import Iterator

from ctxlab.readers.listings import server_entry, skill_entries, tool_entry
from ctxlab.readers.values import Json, mapping, objects, required, string
from ctxlab.session.blocks import Layer
from ctxlab.session.items import Entry, ItemKind
from ctxlab.session.transcript import Author, Piece

# Shown to the user only: across the shared sessions, the prompt does not grow with them.
_NOT_SENT = frozenset(
    {"command_permissions", "hook_system_message", "hook_non_blocking_error", "hook_cancelled"}
    | {"deferred_tools_record", "structured_output"}
)
_HOOKS_THAT_ADD_CONTEXT = ("SessionStart", "UserPromptSubmit")
_AFTER_NAME = re.compile(r"[:\s]")
_LAYERS = {
    **dict.fromkeys(("file", "edited_text_file", "directory", "selected_lines_in_ide"), Layer.DOCUMENTS),
    **dict.fromkeys(
        ("instructions", "nested_memory", "relevant_memories", "plan_file_reference"), Layer.MEMORY
    ),
    **dict.fromkeys(("task_reminder", "todo", "todo_reminder"), Layer.MEMORY),
    **dict.fromkeys(("skill_listing", "deferred_tools_delta", "agent_listing_delta"), Layer.TOOL_DEFINITIONS),
    "mcp_instructions_delta": Layer.TOOL_DEFINITIONS,
}
_MEMORY_FILES = {"instructions": "files", "nested_memory": "content", "relevant_memories": "memories"}
# Where one of these is present, the other fields only repeat or describe it.
_BODY_KEYS = ("content", "snippet", "prompt", "addedLines", "addedBlocks", "files")


def attachment_pieces(record: Json) -> list[Piece]:
    """The text that an attachment adds to the prompt, if it adds any."""
    attachment = required(record, "attachment", dict)
    kind = string(attachment.get("type"))
    if rendered := objects(record.get("rendered")):
        body: object = [part.get("content") for part in rendered]
    elif (
        kind in _NOT_SENT
        or _is_empty(attachment)
        or (
            kind == "hook_success"
            and not (attachment.get("hookEvent") in _HOOKS_THAT_ADD_CONTEXT and attachment.get("content"))
        )
    ):
        return []
    elif kind == "task_reminder":
        # The log has each task whole, but the model is shown one line of it.
        tasks = objects(attachment.get("content"))
        body = [f"#{task.get('id')}. [{task.get('status')}] {task.get('subject')}" for task in tasks]
    else:
        body = next((attachment[key] for key in _BODY_KEYS if key in attachment), attachment)
    subject = string(
        attachment.get("displayPath") or attachment.get("filename") or attachment.get("hookName")
    )
    label = f"{kind.removesuffix('_delta').replace('_', ' ').capitalize()} {subject}".strip()
    layer, text = _LAYERS.get(kind, Layer.SYSTEM_PROMPT), "\n".join(_strings(body))
    entries = tuple(_entries(kind, attachment))
    return [Piece(layer, Author.HARNESS, text, label, verbatim=bool(rendered), entries=entries)]


def _entries(kind: str, attachment: Json) -> Iterator[Entry]:
    """The tools, servers, skills or memory files that an attachment lists."""
    names = list(_strings(attachment.get("addedNames")))
    if kind == "deferred_tools_delta":
        # A tool that comes back is among the names, but has no line.
        for line in _strings(attachment.get("addedLines", names)):
            if name := _AFTER_NAME.split(line, 1)[0]:
                yield tool_entry(name, f"{line}\n")
    elif kind == "mcp_instructions_delta":
        for name, text in zip(names, _strings(attachment.get("addedBlocks")), strict=False):
            yield server_entry(name, f"{text}\n\n")
    elif kind == "skill_listing":
        yield from skill_entries(string(attachment.get("content")), _strings(attachment.get("names")))
    elif kind in _MEMORY_FILES:
        files = attachment.get(_MEMORY_FILES[kind])
        for file in objects([files] if isinstance(files, dict) else files):
            if path := string(file.get("path")):
                yield Entry(ItemKind.MEMORY_FILE, path, f"{path}\n\n{string(file.get('content'))}\n\n")


def _is_empty(attachment: Json) -> bool:
    return attachment.get("type") == "session_context" and not attachment.get("context")


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    else:
        for key, item in sorted(mapping(value).items()):
            if key not in ("type", "base64", "data"):
                yield from _strings(item)
