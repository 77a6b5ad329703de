"""Dead weight: what each MCP server, skill, memory file and tool cost to carry, and whether it was used."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from ctxlab.analysis.block_costs import span_costs
from ctxlab.replay.run import Run, ThreadRun
from ctxlab.session.inventory import items_of
from ctxlab.session.items import Item, ItemKind
from ctxlab.session.model import Session

REDACTED_NAMES = "(redacted names)"


class Weight(Struct, frozen=True, omit_defaults=True):
    """One item in one session, or added up over several. Tokens and dollars are estimates."""

    kind: ItemKind
    name: str
    tokens: int  # the most that one prompt held of it; 0 if the log does not record its text
    uses: int  # calls and commands; for a memory file, the replies that quote it
    cost: float | None  # of carrying it; None if no session is priced
    format: str = ""  # of the traces, which is also their agent's key
    sessions: int = 1
    sessions_used: int = 0
    tools: int = 0  # that a server offers
    configured_name: str = ""
    stand_in: bool = False  # its name was redacted
    projects: tuple[str, ...] = ()  # whose sessions name it; only the overview knows them
    used_elsewhere: bool = False  # only in sessions that the overview's dates or filters leave out

    @property
    def is_dead(self) -> bool:
        """Whether it was carried and never used. A model can follow a memory file without quoting it."""
        is_used = self.uses or self.used_elsewhere
        return self.tokens > 0 and not is_used and self.kind is not ItemKind.MEMORY_FILE

    def to_dict(self) -> dict[str, Any]:
        """The item as JSON output gives it."""
        fields = ("name", "tokens", "uses", "cost", "sessions")
        return {"kind": self.kind.value, **{name: getattr(self, name) for name in fields}}


def inventory(session: Session, run: Run) -> list[Weight]:
    """Every item that the session names, as the record or a what-if carried it. The dearest comes first."""
    return weigh(items_in(session, run), session.format, run)


def items_in(session: Session, run: Run) -> list[Item]:
    """The session's items, with their shares of the blocks as this run has them."""
    return items_of(session) if run.items is None else run.items


def weigh(items: Sequence[Item], trace_format: str, run: Run) -> list[Weight]:
    """The inventory of these items."""
    parts: defaultdict[int, list[tuple[int, float]]] = defaultdict(list)
    for number, item in enumerate(items):
        for block_id, share in item.parts:
            parts[block_id].append((number, share))
    tokens, costs = np.zeros((2, len(items)))
    for thread in run.threads if parts else ():
        for number, most, cost in _carried(thread, parts):
            tokens[number] = max(tokens[number], most)
            costs[number] += cost
    priced = run.cost is not None
    return _ranked(
        _weight(item, round(most), cost if priced else None, trace_format)
        for item, most, cost in zip(items, tokens.tolist(), costs.tolist(), strict=True)
    )


def add_up(weights: Iterable[Weight]) -> list[Weight]:
    """The inventories of many sessions as one, with a row for each agent, kind and name.

    Its tokens are the mean over the sessions that record them. A stand-in's name means nothing outside its
    session, so those of a kind share two rows, for the used and the unused.
    """
    groups: defaultdict[tuple[str, ItemKind, str, bool], list[Weight]] = defaultdict(list)
    for each in weights:
        name = REDACTED_NAMES if each.stand_in else each.name
        groups[each.format, each.kind, name, each.stand_in and each.uses > 0].append(each)
    return _ranked(_total(name, group) for (_, _, name, _), group in groups.items())


def total_cost(weights: Iterable[Weight]) -> float | None:
    """What carrying them all cost. None if none is priced."""
    costs = [each.cost for each in weights if each.cost is not None]
    return sum(costs) if costs else None


def item_title(kind: ItemKind, name: str) -> str:
    """An item among those of other kinds. A file goes by the end of its path."""
    if name == REDACTED_NAMES:
        return f"{kind.label}s {name}"
    if kind is ItemKind.MEMORY_FILE:
        return "/".join(name.replace("\\", "/").split("/")[-2:])
    return {ItemKind.MCP_SERVER: "MCP ", ItemKind.SKILL: "Skill "}.get(kind, "") + name


def _carried(thread: ThreadRun, parts: dict[int, list[tuple[int, float]]]) -> list[tuple[int, float, float]]:
    """For each item in the thread: its number, the most tokens that it had in a prompt, and its cost."""
    spans = thread.spans
    rows = np.flatnonzero(np.isin(spans.id, list(parts)))
    if not len(rows):
        return []
    held = [(row, *part) for row in rows.tolist() for part in parts[int(spans.id[row])]]
    row, number, share = (np.array(column) for column in zip(*held, strict=True))
    numbers, item = np.unique(number, return_inverse=True)
    # Its size changes only at the few calls where one of these blocks comes or goes.
    calls, place = np.unique([spans.first_call[row], spans.end_call[row]], return_inverse=True)
    first, end = place.reshape(2, -1)
    steps = np.zeros((len(numbers), len(calls)))
    np.add.at(steps, (item, first), share * spans.tokens[row])
    np.add.at(steps, (item, end), -share * spans.tokens[row])
    costs = np.bincount(item, share * span_costs(thread)[row])
    return list(zip(numbers.tolist(), steps.cumsum(axis=1).max(axis=1).tolist(), costs.tolist(), strict=True))


def _weight(item: Item, tokens: int, cost: float | None, trace_format: str) -> Weight:
    uses = len(set(item.uses))
    return Weight(
        item.kind,
        item.name,
        tokens,
        uses,
        cost,
        trace_format,
        sessions_used=int(uses > 0),
        tools=item.tools,
        configured_name=item.configured_name,
        stand_in=item.stand_in,
    )


def _total(name: str, group: list[Weight]) -> Weight:
    sized = [each for each in group if each.tokens]
    tokens = sum(each.tokens * each.sessions for each in sized) / max(sum(each.sessions for each in sized), 1)
    return Weight(
        group[0].kind,
        name,
        round(tokens),
        sum(each.uses for each in group),
        total_cost(group),
        group[0].format,
        sum(each.sessions for each in group),
        sum(each.sessions_used for each in group),
        max(each.tools for each in group),
        next((each.configured_name for each in group if each.configured_name), ""),
        group[0].stand_in,
        tuple(sorted({project for each in group for project in each.projects})),
    )


def _ranked(weights: Iterable[Weight]) -> list[Weight]:
    return sorted(weights, key=lambda each: (-(each.cost or 0), -each.tokens, -each.uses, each.name))
