"""Lever triggers as lines that can be dragged."""

from itertools import accumulate
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter

from ctxlab.agents.agent import AgentPolicy
from ctxlab.levers.lever import Lever
from ctxlab.levers.policy import Policy, active_levers, levers_of
from ctxlab.session.units import round_step, short_count
from ctxlab_widgets.kit import theme
from ctxlab_widgets.kit.theme import pen
from ctxlab_widgets.state.drag import Step
from ctxlab_widgets.state.policy_history import PolicyHistory
from ctxlab_widgets.tracks.drawing import draw_level
from ctxlab_widgets.tracks.ruler import Ruler

_REACH = 5  # pixels either side of a line
_OFFERED = ("clear", "compact")  # levers whose trigger has a handle even while they are off
_POINTER = 7  # pixels between the plot and a handle


class Threshold(NamedTuple):
    """A lever's setting that stands at a number of tokens on the window track."""

    lever: Lever
    name: str  # of the setting
    tokens: int
    window: int | None
    own: AgentPolicy | None = None  # set where it stands for an agent's own setting

    @property
    def key(self) -> str:
        return f"{self.lever.key}.{self.name}"

    @property
    def active(self) -> bool:
        return self.lever.enabled

    @property
    def label(self) -> str:
        return f"↕ {self.lever.key} {short_count(self.tokens)}"

    @property
    def colour(self) -> str:
        colours = theme.current()
        return {"clear": colours.warning, "compact": colours.compact}.get(self.lever.key, colours.good)

    def moved_to(self, tokens: int) -> Step:
        if self.own:
            return self.own.agent.with_trigger(tokens, self.own.setup)
        return {self.key: self.lever.value_at(self.name, tokens, self.window)}

    def steps(self, top: float) -> tuple[list[Step], int]:
        """The places that a drag snaps to, up to well above the axis, and the index of the nearest."""
        places = range(step := _hand_step(top), round(2 * top), step)
        return list(map(self.moved_to, places)), places.index(round_for_hand(min(self.tokens, top), top))


def thresholds(history: PolicyHistory, window: int | None, offer_idle: bool) -> list[Threshold]:
    """The lines to draw. With `offer_idle`, clearing and compaction have one even while off.

    While an agent's own settings are all that is on, the only line is its trigger.
    """
    own = history.agent_policy
    if own and not own.other_levers and _stands_for(history.policy, own):
        trigger = own.agent.trigger(own.values, own.setup)
        lever = history.lever("compact")
        return [Threshold(lever, "trigger", trigger, window, own)] if trigger else []
    found = []
    for lever in active_levers(history.policy):
        found += [Threshold(lever, name, tokens, window) for name, tokens in lever.thresholds(window).items()]
    for lever in map(history.lever, _OFFERED if offer_idle else ()):
        if not lever.enabled and (tokens := lever.thresholds(window).get("trigger")):
            found.append(Threshold(lever, "trigger", tokens, window))
    return found


def _stands_for(policy: Policy, own: AgentPolicy) -> bool:
    """Whether the policy on the replay is the agent's own settings, and not one of general levers."""
    if isinstance(policy, AgentPolicy):
        return policy.agent == own.agent
    return levers_of(policy) in ({}, levers_of(own))


def round_for_hand(tokens: float, top: float) -> int:
    """The nearest place that a drag snaps to, on an axis that ends at `top`."""
    step = _hand_step(top)
    return max(round(tokens / step), 1) * step


def _hand_step(top: float) -> int:
    """A round number near 1% of `top`. A drag then has few enough frames to make ahead and keep."""
    return int(round_step(max(top / 150, 1)))


class Handles:
    """Draws the thresholds with their handles, and finds the one under the pointer."""

    def __init__(self) -> None:
        self.hovered = ""
        self._drawn: list[tuple[Threshold, QRectF, float]] = []

    def draw(self, painter: QPainter, ruler: Ruler, lines: list[Threshold]) -> list[QRectF]:
        """Each handle stands right of the plot and points at its value. Returns the room that they take."""
        colours, lines = theme.current(), sorted(lines, key=lambda line: -line.tokens)
        metrics, levels = painter.fontMetrics(), [max(ruler.y(line.tokens), 0) for line in lines]
        height, left = metrics.height() + 1, ruler.width + _POINTER
        self._drawn = [
            (
                line,
                QRectF(left, middle - height / 2, metrics.horizontalAdvance(_text(line, ruler)) + 7, height),
                y,
            )
            for line, middle, y in zip(lines, _spread(levels, height + 1, ruler.height), levels, strict=True)
        ]
        for line in lines:
            hovered = line.key == self.hovered
            if (line.active or hovered) and line.tokens <= ruler.top:
                draw_level(painter, ruler, line.tokens, pen(line.colour, 2 if hovered else 1))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for line, box, y in self._drawn:
            painter.setPen(pen(line.colour))
            painter.drawLine(QPointF(ruler.width, y), QPointF(left, box.center().y()))
            painter.setPen(pen(line.colour, 1, Qt.PenStyle.SolidLine if line.active else Qt.PenStyle.DotLine))
            painter.setBrush(QColor(line.colour if line.active else colours.window))
            painter.drawRoundedRect(box, 5, 5)
            painter.setPen(QColor(colours.window if line.active else line.colour))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, _text(line, ruler))
        return list(self.boxes.values())

    @property
    def boxes(self) -> dict[str, QRectF]:
        """Where each handle was drawn, by the key of its setting."""
        return {line.key: box for line, box, _ in self._drawn}

    def at(self, point: QPointF) -> Threshold | None:
        on_pill = (line for line, box, _ in self._drawn if box.contains(point))
        on_line = (
            line for line, _, y in self._drawn if line.active and abs(y - point.y()) <= theme.scaled(_REACH)
        )
        return next(on_pill, None) or next(on_line, None)


def _spread(levels: list[float], apart: float, lowest: float) -> list[float]:
    """Rising pixel rows, moved until they are `apart` from each other and none is below `lowest`."""
    spread = list(accumulate(levels, lambda above, level: max(level, above + apart)))
    return [min(level, lowest - apart * (len(spread) - 1 - index)) for index, level in enumerate(spread)]


def _text(line: Threshold, ruler: Ruler) -> str:
    return f"{line.label} ↑" if line.tokens > ruler.top else line.label
