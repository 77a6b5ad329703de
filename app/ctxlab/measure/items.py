"""Dividing listings among the items that they name, and finding the uses that only text shows."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache

import numpy as np

from ctxlab.measure.tool_calls import parse_arguments
from ctxlab.providers.tokenizer import count_batch
from ctxlab.session.blocks import Layer
from ctxlab.session.inventory import is_inherited
from ctxlab.session.items import Entry, Item, ItemKind, mcp_server, owner_of, server_name
from ctxlab.session.model import Thread
from ctxlab.session.reuse import ReuseIndex
from ctxlab.session.transcript import Author, Piece

Key = tuple[ItemKind, str]

_SKILL_TOOLS = frozenset({"Skill", "SlashCommand", "skill", "activate_skill", "skill_view", "invoke_skill"})
_RESOURCE_TOOLS = frozenset({"ReadMcpResourceTool", "read_mcp_resource"})
_SKILL_FILE = re.compile(r"[/\\]([\w.-]+)[/\\]+SKILL\.md")
_SCRIPTED_CALL = re.compile(r"\btools\.(\w+)\(")  # Codex calls its tools from a script
_COMMAND = re.compile(r"<command-name>/?([^<\n]+)</command-name>")
_LOADED_SKILL = re.compile(r'\s*<skill(?:>\s*<name>| name=")([^<"\n]+)')
_OPENING_CHARS = 500


@dataclass
class _Found:
    parts: dict[int, float] = field(default_factory=dict)
    uses: dict[int, None] = field(default_factory=dict)
    tools: set[str] = field(default_factory=set)
    configured_name: str = ""
    shortened: bool = False
    has_path: bool = False  # a skill's listing gives its file, for the model to read

    def add(self, entry: Entry) -> None:
        if entry.tool:
            self.tools.add(entry.tool)
        self.configured_name = entry.configured_name or self.configured_name
        self.shortened |= entry.shortened
        self.has_path |= "SKILL.md" in entry.text

    def item(self, kind: ItemKind, name: str) -> Item:
        parts, uses = tuple(self.parts.items()), tuple(self.uses)
        return Item(kind, name, parts, uses, len(self.tools), self.configured_name, shortened=self.shortened)


def listed_items(
    pieces: Sequence[Piece], threads: Sequence[Thread], reuse: ReuseIndex, strings: Sequence[str]
) -> tuple[Item, ...]:
    """The items that the text of the threads' blocks names. `strings` spells those of `reuse`."""
    found: defaultdict[Key, _Found] = defaultdict(_Found)
    acts: list[int] = []
    definitions: list[int] = []
    for number, thread in enumerate(threads):
        for block in (each for each in thread.blocks() if each.id >= 0):
            piece = pieces[block.id]
            may_use = piece.layer is Layer.TOOL_CALLS or piece.author is Author.HUMAN
            if (may_use or piece.text.startswith("<skill")) and not is_inherited(block, number):
                acts.append(block.id)
            if piece.layer is Layer.TOOL_DEFINITIONS and piece.tool:
                definitions.append(block.id)
            if not piece.entries:
                continue
            for key, share in _shares("" if piece.unlogged else piece.text, piece.entries).items():
                found[key].parts[block.id] = share
            for entry in piece.entries:
                item = found[entry.kind, entry.name]
                item.add(entry)
                if entry.kind is ItemKind.MEMORY_FILE:
                    item.uses |= dict.fromkeys(_quoting(entry.text, block.id, reuse, number, strings))
    skills = {name: item.has_path for (kind, name), item in found.items() if kind is ItemKind.SKILL}
    server_of = _server_finder([name for kind, name in found if kind is ItemKind.MCP_SERVER])
    for block_id in definitions:
        if server := server_of(pieces[block_id].tool):
            found[server].parts[block_id] = 1
            found[server].tools.add(pieces[block_id].tool)
    for block_id in acts:
        for key in filter(None, [*_used(pieces[block_id], skills), server_of(pieces[block_id].tool)]):
            found[key].uses[block_id] = None
    return tuple(each.item(*key) for key, each in found.items())


def _server_finder(servers: Sequence[str]) -> Callable[[str], Key | None]:
    """The listed server that a tool belongs to, where its name alone points elsewhere.

    OpenCode calls a tool drive_find, and Gemini CLI's mcp_my_drive_find could be that of a server "my".
    """
    longest_first = sorted(servers, key=len, reverse=True)

    @cache
    def server_of(tool: str) -> Key | None:
        for name in longest_first:
            if tool.startswith((f"{name}_", f"mcp_{name}_", f"mcp__{name}__")):
                return None if name == mcp_server(tool) else (ItemKind.MCP_SERVER, name)
        return None

    return server_of


@lru_cache(maxsize=64)  # every sub-agent, and most sessions of one user, repeat the same listings
def _shares(text: str, entries: tuple[Entry, ...]) -> dict[Key, float]:
    """Each item's share of the tokens of a text. Rounded down, so that they never exceed the whole."""
    texts: defaultdict[Key, list[str]] = defaultdict(list)
    for entry in entries:
        texts[entry.kind, entry.name].append(entry.text)
    whole, *counts = count_batch([text, *map("".join, texts.values())])
    whole = max(whole, sum(counts), 1)
    return {key: count * 10**6 // whole / 10**6 for key, count in zip(texts, counts, strict=True)}


def _quoting(text: str, block_id: int, reuse: ReuseIndex, thread: int, strings: Sequence[str]) -> list[int]:
    """One block of each reply that uses a distinctive string of this part of a block."""
    links = reuse.of_thread(thread)
    copies, uses = links.copies, links.uses
    held = [each for each in copies.string[copies.block == block_id].tolist() if strings[each] in text]
    arrival = copies.arrival[copies.block == block_id].min(initial=2**31 - 1)
    quotes = np.isin(uses.string, held) & (uses.call >= arrival)
    firsts = np.unique(uses.call[quotes], return_index=True)[1]
    found: list[int] = uses.block[quotes][firsts].tolist()
    return found


def _used(piece: Piece, skills: Mapping[str, bool]) -> Iterator[Key]:
    """What a tool call or a prompt uses, other than the tool that it names."""
    if piece.layer is not Layer.TOOL_CALLS:
        opening = piece.text[:_OPENING_CHARS]
        if loaded := _LOADED_SKILL.match(opening):
            yield from _skills_named(loaded[1], skills) or [(ItemKind.SKILL, loaded[1])]
        elif command := _COMMAND.search(opening):
            owner = owner_of(command[1])
            # Claude Code logs its own commands, such as /compact, with the name before the message.
            unlisted = [(ItemKind.SKILL, command[1])] if opening.startswith("<command-message>") else []
            is_servers = owner[0] is ItemKind.MCP_SERVER
            yield from [owner] if is_servers else _skills_named(command[1], skills) or unlisted
        return
    if piece.tool in _SKILL_TOOLS:
        arguments = parse_arguments(piece.text)
        given = arguments.get("skill") or arguments.get("name") or arguments.get("command")
        if isinstance(given, str) and (name := given.strip().lstrip("/").partition(" ")[0]):
            yield from _skills_named(given, skills) or _skills_named(name, skills) or [(ItemKind.SKILL, name)]
    elif piece.tool in _RESOURCE_TOOLS:
        if isinstance(server := parse_arguments(piece.text).get("server"), str) and server:
            yield ItemKind.MCP_SERVER, server_name(server)
    elif piece.tool == "exec":
        yield from map(owner_of, _SCRIPTED_CALL.findall(piece.text))
    if skills and "SKILL.md" in piece.text:
        for folder in _SKILL_FILE.findall(piece.text):
            yield from (key for key in _skills_named(folder, skills) if skills[key[1]])


def _skills_named(name: str, skills: Mapping[str, bool]) -> list[Key]:
    """The listed skill of this name, or else those that have it after their plugin's."""
    names = [name] if name in skills else sorted(each for each in skills if each.endswith(f":{name}"))
    return [(ItemKind.SKILL, each) for each in names]
