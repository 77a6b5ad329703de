"""Finding the MCP servers, skills and memory files that agents list in their prompts.

The wording decides, and not the format, since a proxy's log holds the same prompts as the agent's own.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

from ctxlab.session.blocks import Layer
from ctxlab.session.items import Entry, ItemKind, owner_of, server_name
from ctxlab.session.transcript import Piece, Transcript

_INJECTED = re.compile(r"\s*(<[a-z_ -]+>|# AGENTS\.md instructions|This is the Gemini CLI)")
_SKILL_LINE = re.compile(r"^ *- (?P<name>[\w.@/-]+(?::[\w.@/-]+)*)(?::(?= |$)|$)", re.MULTILINE)
_SKILL_TAG = re.compile(r"^ *<skill>\s*<name>(?P<name>[^<\n]+)</name>", re.MULTILINE)
_CLAUDE_FILE = re.compile(r"^Contents of (?P<name>[^\n]{1,500}?\.md)(?: \([^\n]*\))?:\n", re.MULTILINE)
_GEMINI_FILE = re.compile(r"^--- Context from: (?P<name>[^\n]+) ---\n", re.MULTILINE)
_OPENCODE_FILE = re.compile(r"^Instructions from: (?P<name>[^\n]+)\n", re.MULTILINE)
_CODEX_FILE = re.compile(r"\s*(?:# AGENTS\.md instructions(?: for (?P<folder>[^\n]+))?|<user_instructions>)")
_CLAUDE_SERVER = re.compile(r"^## (?P<name>[^\n]+)\n", re.MULTILINE)
_GEMINI_SERVER = re.compile(
    r"^The following are instructions provided by the tool server '(?P<name>[^\n]+)':\n", re.MULTILINE
)
_OPENCODE_SERVER = re.compile(r'^ *<server name="(?P<name>[^"\n]+)">', re.MULTILINE)
_CODEX_SERVER = re.compile(r"^- mcp__(?P<name>[\w-]+?)(?:__[\w-]*)?(?::[^\n]*)?$", re.MULTILINE)
_TOOL_NAMES = re.compile(r"[^\n]*\n((?:[\w.-]+(?:\n|\Z))+)")
_REMINDER_END = "</system-reminder>"


def mark_listings(transcript: Transcript) -> None:
    """Give its entries to each piece that lists items, unless its reader has."""
    found: dict[str, tuple[Entry, ...]] = {}  # a request log repeats its prompts
    for piece in transcript.pieces:
        if piece.entries or not _may_list(piece):
            continue
        if piece.layer is Layer.TOOL_DEFINITIONS and piece.unlogged:  # what a tool search loaded
            piece.entries = tuple(tool_entry(name, name) for name in piece.text.split(", "))
        else:
            if piece.text not in found:
                found[piece.text] = tuple(_entries(piece.text))
            piece.entries = found[piece.text]


@lru_cache(maxsize=4096)  # a user's sessions list the same tools
def tool_entry(name: str, text: str) -> Entry:
    """The entry of a tool, which counts under its server if it has one."""
    kind, owner = owner_of(name)
    return Entry(kind, owner, text, name if kind is ItemKind.MCP_SERVER else "")


def server_entry(configured_name: str, text: str) -> Entry:
    """The entry of a server's instructions, under the name that its tools carry."""
    return Entry(ItemKind.MCP_SERVER, server_name(configured_name), text, configured_name=configured_name)


def skill_entries(listing: str, names: Iterable[str] = ()) -> list[Entry]:
    """The skills of a bulleted list. A description may have bullets too, so give the names if known."""
    known = "|".join(map(re.escape, sorted(filter(None, names), key=len, reverse=True)))
    starts = re.compile(rf"^- (?P<name>{known})(?=: |:?$| \()", re.MULTILINE) if known else _SKILL_LINE
    return [
        Entry(
            ItemKind.SKILL, name, text, shortened=text.strip() == f"- {name}" or text.rstrip().endswith("…")
        )
        for name, text in _divided(listing, starts)
    ]


def _may_list(piece: Piece) -> bool:
    if piece.tool or piece.tool_id:
        return False
    if piece.layer in (Layer.USER, Layer.MEMORY):
        return bool(_INJECTED.match(piece.text))
    return piece.layer in (Layer.SYSTEM_PROMPT, Layer.TOOL_DEFINITIONS)


def _entries(text: str) -> Iterator[Entry]:
    if match := _CODEX_FILE.match(text):
        folder = match["folder"] or ""
        slash = "\\" if "\\" in folder else "/" if folder else ""
        yield Entry(ItemKind.MEMORY_FILE, f"{folder.rstrip(slash)}{slash}AGENTS.md", text)
        return
    sections = sorted(
        (start, number)
        for number, (opening, _, _) in enumerate(_SECTIONS)
        if (start := text.find(opening)) >= 0
    )
    # A section ends where the next one starts, so no text is in two.
    for (start, number), (end, _) in pairwise([*sections, (len(text), 0)]):
        _, closing, entries = _SECTIONS[number]
        yield from entries(re.split(closing, text[start:end], maxsplit=1)[0])


def _divided(text: str, starts: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """Each name, with the text from there up to the next."""
    return _between(text, list(starts.finditer(text)))


def _between(text: str, starts: list[re.Match[str]]) -> Iterator[tuple[str, str]]:
    for match, following in pairwise([*starts, None]):
        assert match
        yield match["name"], text[match.start() : following.start() if following else None]


_Entries = Callable[[str], Iterable[Entry]]


def _files(starts: re.Pattern[str]) -> _Entries:
    return lambda section: (Entry(ItemKind.MEMORY_FILE, *each) for each in _divided(section, starts))


def _servers(starts: re.Pattern[str]) -> _Entries:
    return lambda section: (server_entry(*each) for each in _divided(section, starts))


def _skills(section: str) -> list[Entry]:
    tagged = [Entry(ItemKind.SKILL, *each) for each in _divided(section, _SKILL_TAG)]
    return tagged or skill_entries(section)


def _deferred_tools(section: str) -> list[Entry]:
    match = _TOOL_NAMES.match(section)
    return [tool_entry(line.strip(), line) for line in match[1].splitlines(keepends=True)] if match else []


def _deferred_servers(section: str) -> list[Entry]:
    return [server_entry(match["name"], f"{match[0]}\n") for match in _CODEX_SERVER.finditer(section)]


def _claude_servers(section: str) -> list[Entry]:
    """A server's own instructions may have headings, which start with a capital or hold a space."""
    headings = _CLAUDE_SERVER.finditer(section)
    starts = [
        match
        for number, match in enumerate(headings)
        if not number or re.fullmatch(r"claude\.ai .+|[a-z][\w.:-]*", match["name"])
    ]
    return [server_entry(*each) for each in _between(section, starts)]


# The words that open a section, a pattern for those that close it, and its entries.
_SECTIONS: tuple[tuple[str, str, _Entries], ...] = (
    ("The following skills are available for use with the Skill tool", _REMINDER_END, _skills),
    ("The following deferred tools are now available", _REMINDER_END, _deferred_tools),
    ("# MCP Server Instructions\n", rf"{_REMINDER_END}|\ngitStatus:", _claude_servers),
    ("Codebase and user instructions are shown below", _REMINDER_END, _files(_CLAUDE_FILE)),
    ("\n### Available skills\n", r"\n### (?!Available)|</skills_instructions>", _skills),
    ("Deferred tool namespaces:\n", "</tools>", _deferred_servers),
    ("<available_skills>\n", "</available_skills>", _skills),
    (
        "--- Context from: ",
        r"</(?:project|loaded)_context>(?![\s\S]*--- Context from: )",
        _files(_GEMINI_FILE),
    ),
    (
        "The following are instructions provided by the tool server",
        r"</\w+_context>",
        _servers(_GEMINI_SERVER),
    ),
    ("Instructions from: ", "Skills provide specialized instructions", _files(_OPENCODE_FILE)),
    ("<mcp_instructions>\n", "</mcp_instructions>", _servers(_OPENCODE_SERVER)),
)
