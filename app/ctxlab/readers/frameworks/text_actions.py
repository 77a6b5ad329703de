"""Agents without function calling write a command in their reply, and get its output as a user message."""

from msgspec.structs import replace

from ctxlab.session.blocks import Layer
from ctxlab.session.transcript import Author, Piece

_FENCE = "```"
_TOOL_ID = "text-action"  # a result pairs with the latest call of its id


def with_action(reply: list[Piece], command: str, tool: str) -> list[Piece]:
    """Split the command, with its fence, off the reply's text as a tool call."""
    if not reply or reply[-1].layer is not Layer.ASSISTANT or not command:
        return reply
    text = reply[-1].text
    if (start := text.rfind(command)) < 0:
        return reply
    if text.count(_FENCE, 0, start) % 2:
        start = text.rfind(_FENCE, 0, start)
    thought = [replace(reply[-1], text=text[:start])] if text[:start].strip() else []
    return [
        *reply[:-1],
        *thought,
        Piece(Layer.TOOL_CALLS, Author.MODEL, text[start:], command, tool, _TOOL_ID),
    ]


def fenced_command(text: str) -> str:
    """The body of the last code block."""
    parts = text.rsplit(_FENCE, 2)
    return parts[1].partition("\n")[2].strip() if len(parts) == 3 else ""


def as_result(message: list[Piece]) -> list[Piece]:
    """A message in the user's role, as the result of the action before it."""
    text = "".join(piece.text for piece in message)
    images = tuple(size for piece in message for size in piece.images)
    return [Piece(Layer.TOOL_RESULTS, Author.TOOL, text, tool_id=_TOOL_ID, images=images)]


def not_from_user(message: list[Piece]) -> list[Piece]:
    """Text in the user's role that opens no user turn."""
    return [
        replace(piece, author=Author.OTHER) if piece.author is Author.HUMAN else piece for piece in message
    ]
