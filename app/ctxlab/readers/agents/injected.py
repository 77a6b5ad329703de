"""Telling what an agent injects in the user's role from what the user typed, and naming it."""

import re

from ctxlab.session.blocks import Layer
from ctxlab.session.transcript import Author, Piece, Transcript

_OPENING_CHARS = 2000
# How a text starts, its name, and its layer. `\1` is what the pattern captured. The first match counts.
_REPORTS = (
    (r'<task-notification>.*?<summary>Agent "([^<]*)" \w+', r"Sub-agent report: \1"),
    (r"<task-notification>.*?<summary>([^<]*)", r"Notification: \1"),
    (r"<task-notification>", "Notification of a background task"),
    (r"<subagent_notification>", "Sub-agent report"),
    (r"Message Type: FINAL_ANSWER\n.*?Sender: ([^\n]*)", r"Sub-agent report: \1"),
    (r"Message Type: MESSAGE\n.*?Sender: ([^\n]*)", r"Message from \1"),
    (r'<(?:teammate|agent)-message[^>]*?(?:teammate_id|from)="([^"]*)"', r"Message from \1"),
    (r"<(?:teammate|agent)-message", "Message from another agent"),
    (r"<(?:local-command|bash)-std|<user_shell_command>", "Output of the user's command"),
    (r"Ran `([^\n]*)`\n", r"Output of the user's command: \1"),
)
_INSTRUCTIONS = (
    (r"Base directory for this skill: [^\n]*?([^/\\\n]+)[/\\]?\n", r"Skill: \1"),
    (r"<skill>\s*<name>([^<]*)", r"Skill: \1"),
    (r'<(?:skill|skill_content|activated_skill) name="([^"]*)"', r"Skill: \1"),
    (r"<local-command-caveat>|Caveat: The messages below were generated", "Note on the user's commands"),
    (r"\[Request interrupted|<turn_aborted>", "Note that the user interrupted"),
    (r"<(?:environment|session)_context>|This is the Gemini CLI\. We are setting up", "Environment"),
    (r"<ide_opened_file>", "File open in the editor"),
)
_DOCUMENTS = ((r"<ide_selection>", "Selection in the editor"),)
_KINDS = [
    (re.compile(rf"\s*(?:{pattern})", re.DOTALL), name, layer)
    for layer, kinds in (
        (Layer.TOOL_RESULTS, _REPORTS),
        (Layer.SYSTEM_PROMPT, _INSTRUCTIONS),
        (Layer.DOCUMENTS, _DOCUMENTS),
    )
    for pattern, name in kinds
]
_OTHER_TAG = re.compile(r"\s*<(system-reminder|recommended_plugins|[a-z_ ]+[_ ](?:context|instructions))>")


def name_injected(transcript: Transcript) -> None:
    """Move reports to the layer of tool results, and instructions to that of the system prompt.

    Neither is a result that a lever can clear, nor part of the prefix, so only the layer changes.
    """
    authors, layers = (Author.OTHER, Author.HARNESS), (Layer.USER, Layer.SYSTEM_PROMPT)
    for piece in transcript.pieces:
        if piece.author in authors and piece.layer in layers:
            _name(piece)


def as_injected(pieces: list[Piece], name: str = "") -> list[Piece]:
    """Mark pieces that the log itself says the user did not type."""
    for piece in pieces:
        piece.author = Author.OTHER
        if piece.layer is Layer.USER and piece.text:
            piece.layer, piece.label = Layer.SYSTEM_PROMPT, name
    return pieces


def _name(piece: Piece) -> None:
    opening = piece.text[:_OPENING_CHARS]
    for pattern, name, layer in _KINDS:
        if match := pattern.match(opening):
            piece.layer, piece.label = layer, match.expand(name)
            return
    # Words that follow the closing tag may be the user's own.
    if (tag := _OTHER_TAG.match(opening)) and piece.text.rstrip().endswith(">"):
        piece.layer = Layer.SYSTEM_PROMPT
        piece.label = piece.label or re.sub("[_-]", " ", tag[1]).capitalize()
