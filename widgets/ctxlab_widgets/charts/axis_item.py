"""An `Axis`, as pyqtgraph draws it."""

from html import escape
from math import ceil

import pyqtgraph as pg
from PySide6.QtGui import QFont, QFontMetrics

from ctxlab.session.units import round_step, shortened
from ctxlab_widgets.charts.axes import Axis, Scale
from ctxlab_widgets.kit import theme

_LONGEST_CATEGORY = 28
_TICK_PIXELS = 38  # the least room between ticks on a scale that is not linear


class AxisItem(pg.AxisItem):  # type: ignore[misc]
    """pyqtgraph's axis in the theme's colours, with one level of ticks that are written as an `Axis` says."""

    def __init__(self, side: str) -> None:
        self.axis = Axis()
        super().__init__(side, maxTickLength=0)
        self.enableAutoSIPrefix(False)
        self.setStyle(maxTickLevel=0, maxTextLevel=0, tickAlpha=255, hideOverlappingLabels=False)
        self.setTickDensity(1.5 if side == "left" else 1.2)

    def show_axis(self, axis: Axis, font: QFont) -> None:
        self.axis, colours = axis, theme.current()
        self.setPen(None)
        self.setTickPen(colours.grid)
        self.setTextPen(colours.muted)
        self.setTickFont(font)
        self.label.setFont(font)
        self.setLabel(escape(axis.title), color=colours.muted)  # pyqtgraph takes a title as HTML

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        if self.axis.categories:
            return [(1, self._category_ticks(size / (high - low)))]
        if self.axis.scale is not Scale.LINEAR:
            return [(1, self._uneven_ticks(low, high, size))]
        ticks: list[tuple[float, list[float]]] = super().tickValues(low, high, size)
        if self.axis.whole:
            return [(step, [each for each in values if round(each, 6) % 1 == 0]) for step, values in ticks]
        return ticks

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        axis = self.axis
        if axis.categories:
            return [shortened(axis.categories[round(index)], _LONGEST_CATEGORY) for index in values]
        return [axis.format(round(axis.scale.value_at(position), 9) + 0.0) for position in values]

    def _category_ticks(self, pixels_each: float) -> list[float]:
        metrics, indexes = (
            QFontMetrics(self.style["tickFont"]),
            [*map(float, range(len(self.axis.categories)))],
        )
        widest = max(map(metrics.horizontalAdvance, self.tickStrings(indexes, 1, 1)))
        needed = metrics.height() if self.orientation == "left" else widest + 12
        step = ceil(needed / max(pixels_each, 0.01))
        # A label that is wider than its bar would be cut off at the right edge.
        overhang = (step - 1) // 2 if self.orientation == "bottom" else 0
        return indexes[: max(len(indexes) - overhang, 1) : step]

    def _uneven_ticks(self, low: float, high: float, size: float) -> list[float]:
        """At 1, 2 and 5 times the powers of ten, as far as there is room."""
        scale, room = self.axis.scale, _TICK_PIXELS * (high - low) / max(size, 1)
        ticks, position = [], max(low, 0) if scale is Scale.SQRT else low
        while position <= high:
            least = scale.value_at(position)
            value = round_step(max(least, 1) if self.axis.whole else least) if least else 0
            ticks.append(float(scale.position(value)))
            position = ticks[-1] + room
        return [tick for tick in ticks if tick <= high]
