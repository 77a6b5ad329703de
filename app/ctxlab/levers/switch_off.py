"""Leave chosen MCP servers, skills, memory files and tools out of the prompt."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import takewhile

from msgspec.structs import replace

from ctxlab.levers.lever import Lever
from ctxlab.levers.plan import Change, Plan, PlannedThread, with_changes
from ctxlab.levers.settings import Unit, setting
from ctxlab.session.blocks import Block, EditKind
from ctxlab.session.inventory import items_of
from ctxlab.session.items import Item, ItemKind, server_name
from ctxlab.session.model import Session
from ctxlab.session.units import counted, named

# The setting that lists each kind.
LISTS = {
    ItemKind.MCP_SERVER: "servers",
    ItemKind.SKILL: "skills",
    ItemKind.MEMORY_FILE: "memory_files",
    ItemKind.TOOL: "tools",
}
_WHOLE_SKILL_TOKENS = 100  # about the mean in a real listing of 76 that had room for every description


def _names(label: str, what: str) -> tuple[str, ...]:
    return setting((), label, Unit.NAMES, f"{what} Use * as a wildcard.", advanced=True)


@dataclass(frozen=True)
class SwitchOff(Lever):
    """The lever that drops what the agent loads before it is needed."""

    key = "switch_off"
    title = "Switch off"
    help = (
        "Leaves MCP servers, skills, memory files or tools out of every prompt. A server, skill or tool "
        "that the session used stays, because the agent needed it."
    )

    servers: tuple[str, ...] = _names("Servers", "MCP servers, with their tools and instructions.")
    skills: tuple[str, ...] = _names("Skills", "Skills to leave out of the list of skills.")
    memory_files: tuple[str, ...] = _names("Memory files", "Files such as CLAUDE.md, by path or by name.")
    tools: tuple[str, ...] = _names("Tools", "Tools that belong to no MCP server.")

    def names(self, kind: ItemKind) -> tuple[str, ...]:
        """The names that are set for one kind."""
        names: tuple[str, ...] = getattr(self, LISTS[kind])
        return names

    def chooses(self, kind: ItemKind, name: str) -> bool:
        """Whether one of its names matches this item."""
        return any(matches(kind, pattern, name) for pattern in self.names(kind))

    def unmatched(self, items: Sequence[tuple[ItemKind, str]]) -> list[tuple[ItemKind, str]]:
        """Those of its names that match none of these items, each with its kind."""
        return [
            (kind, name)
            for kind in ItemKind
            for name in self.names(kind)
            if not matches_any(kind, name, items)
        ]

    def plan(self, plan: Plan) -> None:
        items = items_of(plan.session)
        changes = self._changes(items, plan.session)
        if not (cuts := _cuts(changes)):
            return
        plan.threads = [_lightened(planned, cuts) for planned in plan.threads]
        plan.items = []
        for number, item in enumerate(items):
            parts = tuple(
                (block_id, (share + changes.get((number, block_id), 0)) / (1 - cuts.get(block_id, 0)))
                for block_id, share in item.parts
                if cuts.get(block_id, 0) < 1
            )
            plan.items.append(replace(item, parts=parts))

    def why_not_applicable(self, session: Session) -> str:
        if not any(map(self.names, LISTS)):
            return "Nothing is chosen."
        return "" if self._chosen(items_of(session)) else "This trace names none of those that are chosen."

    def cautions(self, session: Session) -> list[str]:
        items = items_of(session)
        chosen, cautions = self._chosen(items), []
        if unknown := [name for _, name in self.unmatched([(item.kind, item.name) for item in items])]:
            cautions.append(f"This trace has nothing called {named(unknown)}, so that saves nothing here.")
        if used := [item.name for item in chosen if _must_stay(item)]:
            cautions.append(
                f"The session used {named(used)}. What was used stays in the what-if and saves nothing "
                "here, since the agent would have had to do without it."
            )
        if files := [item for item in chosen if item.kind is ItemKind.MEMORY_FILE]:
            replies = len({use for item in files for use in item.uses})
            quoted = f" Strings of theirs are in {counted(replies, 'model response')}." if replies else ""
            cautions.append(f"The what-if cannot show how the agent would work without memory files.{quoted}")
        skills = [item for item in items if item.kind is ItemKind.SKILL]
        if any(map(self._drops, skills)) and any(each.shortened and not self._drops(each) for each in skills):
            cautions.append(
                "The agent shortened its list of skills to fit a budget, so the skills that stay take up "
                f"the room. The what-if lets each grow to {_WHOLE_SKILL_TOKENS} tokens."
            )
        return cautions

    def freed_tokens(self, session: Session) -> int:
        """What it takes out of the main agent's prompt, by the time of the first compaction."""
        cuts = _cuts(self._changes(items_of(session), session))
        early = takewhile(
            lambda each: isinstance(each, Block) or each.kind is not EditKind.COMPACT,
            session.threads[0].changes(),
        )
        return round(sum(each.tokens * cuts.get(each.id, 0) for each in early if isinstance(each, Block)))

    def _chosen(self, items: Iterable[Item]) -> list[Item]:
        return [item for item in items if self.chooses(item.kind, item.name)]

    def _drops(self, item: Item) -> bool:
        return not _must_stay(item) and self.chooses(item.kind, item.name)

    def _changes(self, items: Sequence[Item], session: Session) -> dict[tuple[int, int], float]:
        """By an item's number and a block's id: how the item's share of that block changes."""
        changes: dict[tuple[int, int], float] = {}
        room: defaultdict[int, float] = defaultdict(float)  # that skills leave in each listing
        shortened: defaultdict[int, dict[int, float]] = defaultdict(dict)
        for number, item in enumerate(items):
            drops = self._drops(item)
            for block_id, share in item.parts:
                if drops:
                    changes[number, block_id] = -share
                    room[block_id] += share * (item.kind is ItemKind.SKILL)
                elif item.shortened:
                    shortened[block_id][number] = share
        for block in session.agent_blocks() if shortened else ():
            whole = _WHOLE_SKILL_TOKENS / max(block.tokens, 1)
            wanted = {number: max(whole - share, 0) for number, share in shortened.get(block.id, {}).items()}
            if total := sum(wanted.values()):
                granted = min(room[block.id] / total, 1)
                changes |= {(number, block.id): granted * share for number, share in wanted.items()}
        return changes


def matches(kind: ItemKind, pattern: str, name: str) -> bool:
    """Whether a name in a setting means an item. A server may go by its configured name."""
    if kind is ItemKind.MCP_SERVER:
        pattern = "*".join(map(server_name, pattern.split("*")))
    elif kind is ItemKind.MEMORY_FILE:
        pattern, name = pattern.replace("\\", "/"), name.replace("\\", "/")
        if "/" not in pattern:
            name = name.rpartition("/")[2]
    return pattern == name or ("*" in pattern and fnmatchcase(name, pattern))


def matches_any(kind: ItemKind, pattern: str, items: Iterable[tuple[ItemKind, str]]) -> bool:
    """Whether a name in a setting means any of these items."""
    return any(its_kind is kind and matches(kind, pattern, name) for its_kind, name in items)


def settings_for(names: Iterable[tuple[ItemKind, str]]) -> dict[str, list[str]]:
    """The settings that switch off these items. A kind that has none is left out."""
    settings: defaultdict[str, list[str]] = defaultdict(list)
    for kind, name in dict.fromkeys(names):
        settings[f"{SwitchOff.key}.{LISTS[kind]}"].append(name)
    return dict(settings)


def whole_settings(names: Iterable[tuple[ItemKind, str]]) -> dict[str, list[str]]:
    """The settings that switch off these items and no others."""
    return {f"{SwitchOff.key}.{name}": [] for name in LISTS.values()} | settings_for(names)


def _must_stay(item: Item) -> bool:
    return bool(item.uses) and item.kind is not ItemKind.MEMORY_FILE


def _cuts(changes: Mapping[tuple[int, int], float]) -> dict[int, float]:
    """The share that each block loses."""
    cuts: defaultdict[int, float] = defaultdict(float)
    for (_, block_id), change in changes.items():
        cuts[block_id] -= change
    return dict(cuts)


def _lightened(planned: PlannedThread, cuts: Mapping[int, float]) -> PlannedThread:
    if cuts.keys().isdisjoint(planned.blocks):
        return planned

    def block(old: Block) -> Block | None:
        if old.id not in cuts:
            return old
        tokens = round(old.tokens * (1 - cuts[old.id]))
        return replace(old, tokens=tokens, envelope=min(old.envelope, tokens)) if cuts[old.id] < 1 else None

    def change(old: Change) -> Change | None:
        if isinstance(old, Block):
            return block(old)
        pairs = ((block(before), block(after)) for before, after in old.replaced)
        return replace(
            old,
            replaced=tuple((before, after) for before, after in pairs if before and after),
            inserted=tuple(filter(None, map(block, old.inserted))),
        )

    return dataclasses.replace(planned, thread=with_changes(planned.thread, change))
