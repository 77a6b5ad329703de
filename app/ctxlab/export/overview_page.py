"""The overview as one self-contained page."""

from collections.abc import Iterator
from datetime import date
from math import ceil
from typing import TYPE_CHECKING

from ctxlab.analysis.headline import LIST_PRICES, SAME_ACTIONS
from ctxlab.analysis.realistic import REALISTIC_COST
from ctxlab.export.dead_weight import dead_weight_html
from ctxlab.export.html_page import page_bytes, section, table, tag
from ctxlab.export.html_scatter import Scale, svg_text
from ctxlab.export.overview_report import LONG_CONFIG, OverviewReport
from ctxlab.overview.spend import By, Spend
from ctxlab.overview.summary import Timeline, timeline
from ctxlab.session.units import counted, dollars, shortened
from ctxlab.tuning.metrics import COST

if TYPE_CHECKING:
    from ctxlab.overview.advice import Action

_LEFT, _TOP, _WIDTH, _HEIGHT = 56, 8, 900, 200
_WIDEST_BAR, _MOST_DATES = 48, 9
_MOST_SESSIONS = 12


def overview_page(report: OverviewReport, by: By = By.PROJECT) -> bytes:
    """The total, the actions, a chart, the spend in its parts and the dead weight, as HTML in UTF-8.

    `by` divides the chart's bars, unless the report's own grouping does.
    """
    overview = report.overview
    title = f"{overview.amount} at API list prices" if overview.days else "Overview"
    return page_bytes(title, _body(report, report.by if report.by and not report.by.is_time else by))


def _body(report: OverviewReport, by: By) -> Iterator[str]:
    overview, actions = report.overview, report.actions
    yield tag("p", overview.extent, "muted")
    if report.filter:
        yield tag("p", report.filter)
    if overview.days:
        if actions:
            cards = f'<div class="actions">{"".join(map(_card, actions.actions))}</div>'
            yield from section("What would save most", [tag("p", actions.sentence, "muted"), cards])
        spent = timeline(report.spend, report.period, by)
        yield _chart(spent, by)
        yield from _sessions_of_bars(report.spend, spent)
        divisions = sorted(report.divisions(), key=lambda division: division.by.is_time)
        tables = (table(each.headings, each.rows(overview.cost)) for each in divisions)
        yield from section("Where it went", [f'<div class="tables">{"".join(tables)}</div>'])
        if actions:
            yield from dead_weight_html(overview.inventory, overview.unrecorded)
    basis = [*report.notes, LIST_PRICES, *((REALISTIC_COST, SAME_ACTIONS) if actions else ())]
    yield from section("Assumptions and limits", (tag("p", line, "muted") for line in basis))


def _card(action: "Action") -> str:
    lines = action.config.text.splitlines() if action.config else []
    config = f"<pre>{'<br>'.join(tag('code', line) for line in lines)}</pre>" if lines else ""
    if len(lines) > LONG_CONFIG:
        config = f"<details>{tag('summary', f'The config, in {len(lines):,} lines')}{config}</details>"
    return (
        f"<div>{tag('b', f'Saves about {dollars(action.saves)}', 'good')}{tag('h3', action.title)}"
        f"{tag('p', action.how)}{config}{tag('p', action.evidence, 'muted')}"
        f"{tag('p', action.drawbacks, 'muted')}</div>"
    )


def _chart(spent: Timeline, by: By) -> str:
    """Stacked bars, each with a hint and a link to its sessions. Empty if nothing has a price."""
    if not spent.keys:
        return ""
    tops, each = spent.costs.cumsum(axis=0), _WIDTH / len(spent.bars)
    up, width = Scale.over("", COST.tick, [0, float(tops.max())]), min(0.8 * each, _WIDEST_BAR)

    def y(cost: float) -> float:
        return _TOP + _HEIGHT * (1 - up.share(cost))

    marks = [f'<path class="grid" d="M{_LEFT} {y(tick):.1f}h{_WIDTH}"/>' for tick in up.ticks]
    marks += [svg_text(_LEFT - 8, y(tick) + 4, up.format(tick), "end") for tick in up.ticks]
    for place, bar in enumerate(spent.bars):
        middle = _LEFT + each * (place + 0.5)
        if place % ceil(len(spent.bars) / _MOST_DATES) == 0:
            marks.append(svg_text(middle, _TOP + _HEIGHT + 18, spent.label(place), "middle"))
        for row, (key, cost, top) in enumerate(
            zip(spent.keys, spent.costs[:, place], tops[:, place], strict=True)
        ):
            if cost > 0:
                marks.append(
                    f'<a href="#{_anchor(bar.start)}"><rect x="{middle - width / 2:.1f}" y="{y(top):.1f}" '
                    f'width="{width:.1f}" height="{y(0) - y(cost):.1f}" fill="var(--series-{row})">'
                    f"{tag('title', f'{bar.start}, {key}: {dollars(cost)}')}</rect></a>"
                )
    keys = "".join(
        f'<span><i style="background:var(--series-{row})"></i>{tag("bdi", key)}</span>'
        for row, key in enumerate(spent.keys)
    )
    return (
        f'<figure>{tag("h2", f"Spend by {spent.period} and {by}")}<p class="keys">{keys}</p>'
        f'<svg viewBox="0 0 {_LEFT + _WIDTH + 24} {_TOP + _HEIGHT + 26}" role="img">{"".join(marks)}</svg>'
        f"{tag('figcaption', 'Click a bar to list its sessions.', 'muted')}</figure>"
    )


def _sessions_of_bars(spend: Spend, spent: Timeline) -> Iterator[str]:
    """A table for each bar, which the style shows only once its link has been followed."""
    period = "in the week from" if spent.period is By.WEEK else "in" if spent.period is By.MONTH else "on"
    for start, _, sessions in (bar for bar in spent.bars if any(bar.sessions.values())):
        paid = ((spend.ledgers[place], cost) for place, cost in sessions.items() if cost)
        costs = sorted(paid, key=lambda each: -each[1])
        rows = [
            [shortened(each.title or each.source.path.name, 80), each.project, each.agent, dollars(cost)]
            for each, cost in costs[:_MOST_SESSIONS]
        ]
        if rest := costs[_MOST_SESSIONS:]:
            rows.append([counted(len(rest), "other"), "", "", dollars(sum(cost for _, cost in rest))])
        heading = tag("h3", f"Sessions {period} {spent.period.label(str(start))}")
        listing = table(["Session", "Project", "Agent", "Cost"], rows)
        yield f'<div class="of-bar" id="{_anchor(start)}">{heading}{listing}</div>'


def _anchor(start: date) -> str:
    return f"sessions-{start}"
