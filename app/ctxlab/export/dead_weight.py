"""The inventory and the explanation of "Not recorded", as sections of a text or an HTML report."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType

from ctxlab.agents.registry import agent_of
from ctxlab.analysis.dead_weight import count_kinds, how_to_switch_off, unused_extensions
from ctxlab.analysis.inventory import REDACTED_NAMES, Weight, item_title, total_cost
from ctxlab.analysis.unrecorded import Unrecorded, explanations
from ctxlab.export.html_page import section, table, tag
from ctxlab.export.rich_parts import figure_table, plain
from ctxlab.session.items import ItemKind
from ctxlab.session.units import counted, dollars, named, short_count

TITLE = "Servers, skills, memory files and tools"
MEANINGS = (
    "Tokens and dollars are estimates, and a dash means that the log lacks the text. A memory file's uses "
    "are the replies that quote it, and a model can follow one without that."
)
_ROWS_PRINTED = 10
_NAME_CHARS = 44
_PROJECTS_NAMED = 8


def summary(weights: Sequence[Weight]) -> str:
    """What was carried and never used, in a sentence or two."""
    if not (dead := unused_extensions(weights)):
        return "The logs show no MCP server or skill that was carried and never used."
    known = [each for each in dead if each.name != REDACTED_NAMES]
    parts = [count_kinds(known)] if known else []
    if len(known) < len(dead):  # each such row stands for many
        parts.append(f"{'others' if known else 'servers or skills'} whose names were redacted")
    cost = total_cost(dead)
    return f"Never used: {', and '.join(parts)}." + (
        f" Carrying that cost about {dollars(cost)}." if cost else ""
    )


def figures(weight: Weight) -> list[str]:
    """An item's tokens, uses and cost."""
    known = weight.tokens > 0
    cost = dollars(weight.cost) if known and weight.cost is not None else "–"
    return [short_count(weight.tokens) if known else "–", f"{weight.uses:,}", cost]


def sessions_used(weight: Weight) -> str:
    """In how many of the sessions that name it an item was used. A row of redacted names cannot tell."""
    if weight.name == REDACTED_NAMES:
        return "–"
    return f"{weight.sessions_used:,} of {weight.sessions:,}"


def agent_title(weight: Weight) -> str:
    """The agent that loaded an item, or else the format of its traces."""
    return agent.title if (agent := agent_of(weight.format)) else weight.format


def about(weight: Weight) -> str:
    """An item's whole name, and how to switch it off."""
    tools = f", with {counted(weight.tools, 'tool')}" if weight.tools else ""
    where = f" It is in sessions of {named(weight.projects, _PROJECTS_NAMED)}." if weight.projects else ""
    return f"{weight.kind.label} {weight.name}{tools}.{where} {_advice(weight)}"


def dead_weight_text(
    weights: Sequence[Weight], unrecorded: Sequence[Unrecorded] = ()
) -> Iterator[RenderableType]:
    """The dearest items of one session or of many, and any large share that is not recorded."""
    if carried := [each for each in weights if each.tokens]:
        several, shown = _has_several_sessions(weights), carried[:_ROWS_PRINTED]
        yield figure_table(
            [TITLE, "Tokens", "Uses", "Cost", *(["Used in"] * several)],
            ([_short_title(each), *figures(each), *[sessions_used(each)] * several] for each in shown),
        )
        more = f" The table has the costliest of {len(weights):,} items, and --json has them all."
        yield plain(summary(weights) + more * (len(weights) > len(shown)))
        if any(each.kind is ItemKind.MEMORY_FILE for each in shown):
            yield plain(MEANINGS, "dim")
        yield plain("")
    yield from (plain(f"{each}\n") for each in explanations(unrecorded))


def dead_weight_html(weights: Sequence[Weight], unrecorded: Sequence[Unrecorded] = ()) -> Iterator[str]:
    """Every item with how to switch it off, and any large share that is not recorded."""
    if any(each.tokens for each in weights):
        first, rest = weights[:_ROWS_PRINTED], weights[_ROWS_PRINTED:]
        several = _has_several_sessions(weights)
        yield from (tag("h2", TITLE), tag("p", summary(weights)), _html_table(first, several))
        if rest:
            yield f"<details>{tag('summary', f'{len(rest):,} more')}{_html_table(rest, several)}</details>"
        yield tag("p", MEANINGS, "muted")
    yield from section("Not recorded", (tag("p", each) for each in explanations(unrecorded)))


def _advice(weight: Weight) -> str:
    """How to switch an item off, after a warning if it is in use."""
    how = how_to_switch_off(weight)
    if weight.stand_in or weight.kind is ItemKind.MEMORY_FILE:
        return how
    if weight.used_elsewhere:
        return f"Sessions outside these dates or filters used it. {how}"
    return f"It is in use, so the agent would miss it. {how}" if weight.uses else how


def _html_table(weights: Sequence[Weight], several: bool) -> str:
    headings = ["Name", "Tokens", "Uses", "Cost", *(["Used in"] * several), "How to switch it off"]
    rows = (
        [
            item_title(each.kind, each.name),
            *figures(each),
            *[sessions_used(each)] * several,
            _advice(each),
        ]
        for each in weights
    )
    return f'<div class="inventory">{table(headings, rows)}</div>'


def _has_several_sessions(weights: Sequence[Weight]) -> bool:
    return any(each.sessions > 1 for each in weights)


def _short_title(weight: Weight) -> str:
    title = item_title(weight.kind, weight.name)
    return title if len(title) <= _NAME_CHARS else f"{title[: _NAME_CHARS - 13]}…{title[-12:]}"
