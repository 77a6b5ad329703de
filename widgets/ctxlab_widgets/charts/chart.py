"""A themed pyqtgraph plot with lines, points, bars or a heat grid, which can be pointed at and saved."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QBrush, QColor, QFocusEvent, QKeyEvent, QMouseEvent, QPainter, QPen, QWheelEvent

from ctxlab_widgets.charts.axes import Axis
from ctxlab_widgets.charts.axis_item import AxisItem
from ctxlab_widgets.charts.heat_grid import HeatGrid, colour_bar
from ctxlab_widgets.charts.labels import Labeller
from ctxlab_widgets.charts.legend import Legend
from ctxlab_widgets.charts.picking import Picker, Target
from ctxlab_widgets.charts.saving import save_widgets
from ctxlab_widgets.kit import theme
from ctxlab_widgets.kit.controls import by_keyboard
from ctxlab_widgets.kit.theme import small_font

Symbol = Literal["dot", "diamond", "cross", "star", "ring"]
SERIES_COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#d55e00", "#0072b2", "#999933")
_SYMBOLS = {"dot": ("o", 5), "diamond": ("d", 11), "cross": ("x", 8), "star": ("star", 19), "ring": ("o", 14)}
_BAR_WIDTH = 0.8
_PADDING = 0.025  # of an axis, beyond its limits, so that a symbol at a limit stays whole
_KEY = Qt.Key
_ARROWS: dict[int, tuple[int, int]] = {
    _KEY.Key_Right: (1, 0),
    _KEY.Key_Left: (-1, 0),
    _KEY.Key_Up: (0, 1),
    _KEY.Key_Down: (0, -1),
}


class Chart(pg.PlotWidget):  # type: ignore[misc]
    """A chart. A subclass fills it in `draw`, which runs on `refresh` and when the theme changes.

    `draw` starts with `set_axes`, or sets `message`. The owner places `legend` above the chart.
    """

    picked = Signal(object)  # a target's value

    def __init__(self, title: str) -> None:
        self._is_drawn = False
        super().__init__(axisItems={side: AxisItem(side) for side in ("left", "bottom")}, enableMenu=False)
        self.legend = Legend(title)
        self.picker = Picker(self.plotItem.vb)
        self.message = ""  # shown in place of the chart
        self._x, self._y = Axis(), Axis()
        self._labels: list[tuple[str, QPointF, str, bool]] = []
        self._grid: HeatGrid | None = None
        # Kept once made: it owns widgets, and deleting one while Qt applies a theme crashes.
        self._colour_bar: pg.ColorBarItem | None = None
        by_keyboard(self, title)
        self.setAcceptDrops(False)
        self.viewport().setAcceptDrops(False)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)  # the labels move together
        self.plotItem.hideButtons()
        self.plotItem.setMouseEnabled(False, False)
        self.plotItem.layout.setContentsMargins(2, 10, 12, 4)
        self.plotItem.getAxis("left").setZValue(-1000)  # the grid lies under the data

    def minimumSizeHint(self) -> QSize:
        """A hint, since presenter mode would enlarge a set minimum, and a page then has no room for it."""
        return QSize(240, 170)

    def draw(self) -> None:
        """Add the axes, the marks and the legend's keys."""
        raise NotImplementedError

    def refresh(self) -> None:
        """Draw the chart afresh."""
        self.plotItem.clear()
        self.message, self._labels, self._grid, self.picker.targets = "", [], None, ()
        self.setBackground(theme.current().window)
        self.draw()
        self._is_drawn = True
        if self._colour_bar:
            self._colour_bar.setVisible(self._grid is not None)
        self.plotItem.setVisible(not self.message)
        if self.message:
            self.legend.show_keys([])
        self.viewport().update()

    def set_axes(self, x: Axis, y: Axis) -> None:
        self._x, self._y, view = x, y, self.plotItem.vb
        for side, axis, name in (("bottom", x, "x"), ("left", y, "y")):
            self.plotItem.getAxis(side).show_axis(axis, small_font(self))
            if axis.categories:
                view.setRange(**{f"{name}Range": (-0.5, len(axis.categories) - 0.5)}, padding=0)
            elif axis.limits:
                view.setRange(**{f"{name}Range": axis.scale.position(axis.limits).tolist()}, padding=_PADDING)
            else:
                view.enableAutoRange(name)
        self.plotItem.getAxis("left").setGrid(False if y.categories else 255)

    def add_line(
        self, xs: ArrayLike, ys: ArrayLike, colour: str, width: float = 2, dashed: bool = False
    ) -> None:
        """A line through the points that are known."""
        across, up = self._x.scale.position(xs), self._y.scale.position(ys)
        known = ~np.isnan(across + up)
        style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
        line = pg.mkPen(colour, width=width * theme.scale(), style=style)
        curve = pg.PlotCurveItem(across[known], up[known], pen=line, antialias=True)
        self.plotItem.addItem(curve)

    def add_points(
        self, xs: ArrayLike, ys: ArrayLike, colour: str | QColor, symbol: Symbol = "dot", size: float = 0
    ) -> None:
        """A symbol at each point that is known. Stars and rings are edged, to show on any ground."""
        (shape, usual_size), ground = _SYMBOLS[symbol], theme.current().window
        styles: list[tuple[QPen | None, str | QColor | None]] = [
            (pg.mkPen(ground) if symbol == "star" else None, colour)
        ]
        if symbol == "ring":
            styles = [
                (pg.mkPen(ground, width=theme.scaled(4)), None),
                (pg.mkPen(colour, width=theme.scaled(2)), None),
            ]
        across, up = self._x.scale.position(xs), self._y.scale.position(ys)
        known = ~np.isnan(across + up)
        for outline, fill in styles:
            # Without the cache of pixmaps, the symbols stay shapes in a saved picture.
            points = pg.ScatterPlotItem(
                symbol=shape, size=(size or usual_size) * theme.scale(), useCache=False, antialias=True
            )
            points.setData(across[known], up[known], pen=outline, brush=fill)
            self.plotItem.addItem(points)

    def add_bars(self, stack: ArrayLike, colours: Sequence[str]) -> list[Target]:
        """Stacked bars on the axis that has categories, from a row of values for each colour.

        Returns a target for each whole bar, whose value is the category's index.
        """
        sizes = np.nan_to_num(np.atleast_2d(np.asarray(stack, float)))
        ends, places, upright = sizes.cumsum(axis=0), np.arange(sizes.shape[1]), not self._y.categories
        for size, end, colour in zip(sizes, ends, colours, strict=True):
            shape = {"x": places, "width": _BAR_WIDTH, "y0": end - size, "y1": end}
            if not upright:
                shape = {"y": places, "height": _BAR_WIDTH, "x0": end - size, "x1": end}
            self.plotItem.addItem(pg.BarGraphItem(**shape, brush=colour, pen=pg.mkPen(None)))
        return [
            Target(index, end, index, (1, np.inf)) if upright else Target(end, index, index, (np.inf, 1))
            for index, end in enumerate(ends[-1].tolist())
        ]

    def add_heat_grid(self, grid: HeatGrid) -> None:
        """Cells on two axes of categories."""
        colours, self._grid = theme.current(), grid
        self._colour_bar = self._colour_bar or colour_bar(self.plotItem)
        grid.label(self._colour_bar, small_font(self))
        self.plotItem.addItem(grid.image())
        if grid.hatched is not None:
            xs, ys = np.nonzero(grid.hatched)
            self.add_boxes(xs, ys, (1, 1), QBrush(theme.faded(colours.window, 0.75)))
            self.add_boxes(xs, ys, (1, 1), hatching())
        xs, ys = np.indices(grid.values.shape).reshape(2, -1)
        self.add_boxes(xs, ys, (1, 1), outline=(colours.window, 1))

    def add_boxes(
        self,
        xs: ArrayLike,
        ys: ArrayLike,
        size: tuple[ArrayLike, ArrayLike],
        fill: QBrush | None = None,
        outline: tuple[str, float] | None = None,
    ) -> None:
        """Rectangles around points, on linear axes. An outline is a colour and a width."""
        if np.size(xs):
            line = pg.mkPen(outline[0], width=outline[1] * theme.scale()) if outline else pg.mkPen(None)
            boxes = pg.BarGraphItem(
                x=xs, y=ys, width=size[0], height=size[1], brush=fill or QBrush(), pen=line
            )
            self.plotItem.addItem(boxes, ignoreBounds=True)

    def add_rule(self, colour: str, *, x: float | None = None, y: float | None = None) -> None:
        """A dotted line across the whole chart, at one value of `x` or of `y`."""
        position = self._y.scale.position(y) if y is not None else self._x.scale.position(x or 0)
        line = pg.mkPen(colour, width=theme.scaled(1), style=Qt.PenStyle.DotLine)
        self.plotItem.addItem(pg.InfiniteLine(float(position), angle=90 if y is None else 0, pen=line))

    def add_label(self, text: str, x: float, y: float, colour: str, level: bool = False) -> None:
        """Plain text beside a point, and a little above it unless `level`.

        Where there is no room for all labels, the earlier ones are written.
        """
        self._labels.append((text, self._position(x, y), colour, level))

    def set_targets(self, targets: Iterable[Target], describe: Callable[[Any], str], rows: int = 1) -> None:
        """What can be pointed at and picked, in the order of the arrow keys: by column, if there are rows."""
        placed = ((target, self._position(target.x, target.y)) for target in targets)
        self.picker.targets = [target._replace(x=at.x(), y=at.y()) for target, at in placed]
        self.picker.describe, self.picker.rows = describe, rows

    @property
    def spots(self) -> list[tuple[QPointF, Any]]:
        """Each target's pixel and value."""
        return [(self.picker.pixel(target), target.value) for target in self.picker.targets]

    def area(self) -> QRectF:
        """The pixels between the axes."""
        return QRectF(self.plotItem.vb.mapRectToScene(self.plotItem.vb.rect()))

    def save(self, path: Path) -> None:
        """Save the chart under its legend as a PNG, or as an SVG if the name says so."""
        self._point_at(None)
        self.clearFocus()
        self.legend.resize(self.width(), self.legend.heightForWidth(self.width()))
        save_widgets([self.legend, self], path)

    def drawForeground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        colours, bounds = theme.current(), QRectF(self.viewport().rect())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(small_font(self))
        if self.message:
            painter.setPen(QColor(colours.muted))
            painter.drawText(bounds, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.message)
        if self._grid:
            self._grid.write_values(painter, self.area())
        pixels = [self.plotItem.vb.mapViewToScene(at) for _, at, _, _ in self._labels]
        labeller = Labeller(painter, self.area(), [QRectF(at.x() - 4, at.y() - 4, 8, 8) for at in pixels])
        for (text, _, colour, level), at in zip(self._labels, pixels, strict=True):
            labeller.write_beside(text, at, colour, rise=0 if level else 4)
        self.picker.paint(painter, bounds)
        if self.hasFocus():
            painter.setPen(theme.pen(colours.accent))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(bounds.adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange) and self._is_drawn:
            self.refresh()

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self.viewport().update()  # for the ring

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.viewport().update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._point_at(self.picker.index_at(event.position()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
        if event.button() is Qt.MouseButton.LeftButton:
            self._pick()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # a page that holds the chart may scroll

    def leaveEvent(self, event: QEvent) -> None:
        self._point_at(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (_KEY.Key_Return, _KEY.Key_Enter, _KEY.Key_Space) and self.picker.current:
            self._pick()
        elif step := _ARROWS.get(event.key()):
            self._point_at(self.picker.index_after(*step))
        else:
            event.ignore()

    def _position(self, x: float, y: float) -> QPointF:
        return QPointF(float(self._x.scale.position(x)), float(self._y.scale.position(y)))

    def _pick(self) -> None:
        if target := self.picker.current:
            self.picked.emit(target.value)

    def _point_at(self, index: int | None) -> None:
        if index == self.picker.index:
            return
        self.picker.index = index
        target = self.picker.current
        self.setAccessibleDescription(self.picker.describe(target.value) if target else "")
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor if target else Qt.CursorShape.ArrowCursor)
        self.viewport().update()


def hatching() -> QBrush:
    """The fill for what would fail."""
    return QBrush(theme.faded(theme.current().bad, 0.7), Qt.BrushStyle.BDiagPattern)
