from xml.etree import ElementTree

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QFontMetrics, QImage
from PySide6.QtTest import QTest
from shiboken6 import delete

from ctxlab.session.units import round_step
from ctxlab_widgets.charts.axes import Axis, Scale, dollars_tick, percent_tick, tokens_tick
from ctxlab_widgets.charts.chart import Chart
from ctxlab_widgets.charts.heat_grid import HeatGrid
from ctxlab_widgets.charts.legend import Key
from ctxlab_widgets.kit import theme
from tests.widgets.driving import LEFT

RED, BLUE = "#ff0000", "#0000ff"
DAYS = ["Mon", "<b>Tue</b>", "Wed"]


@pytest.fixture
def chart_of(qapp):
    theme.apply_theme(qapp, "Dark")
    made = []

    def make(draw):
        made.append(chart := type("Drawn", (Chart,), {"draw": draw})("Spend"))
        chart.resize(500, 300)
        chart.show()
        chart.refresh()
        qapp.processEvents()
        chart.grab()
        return chart

    yield make
    for chart in made:
        delete(chart)


def bars(chart, upright=True):
    axes = Axis(categories=DAYS), Axis("Cost", dollars_tick)
    chart.set_axes(*(axes if upright else axes[::-1]))
    chart.set_targets(chart.add_bars([[1, 2, 3], [4, 4, 0]], [RED, BLUE]), DAYS.__getitem__)
    chart.legend.show_keys([Key("Opus", "box", (RED,))])


def pixel_of(chart, x, y):
    return chart.plotItem.vb.mapViewToScene(QPointF(x, y)).toPoint()


def ticks(chart, side):
    axis = chart.plotItem.getAxis(side)
    [(step, values)] = axis.tickValues(*axis.range, axis.height() if side == "left" else axis.width())
    return axis.tickStrings(values, 1, step)


@pytest.mark.parametrize("upright", [True, False])
def test_bars_are_stacked_and_a_click_picks_one(chart_of, upright):
    chart, picked = chart_of(lambda chart: bars(chart, upright)), []
    low, high = (pixel_of(chart, *((1, value) if upright else (value, 1))) for value in (1.5, 5.5))
    image = chart.grab().toImage()
    assert [image.pixelColor(at).name() for at in (low, high)] == [RED, BLUE]
    chart.picked.connect(picked.append)
    QTest.mouseClick(chart.viewport(), LEFT, pos=low)
    QTest.keyClick(chart, Qt.Key.Key_Right)
    QTest.keyClick(chart, Qt.Key.Key_Return)
    assert picked == [1, 2]
    assert chart.accessibleDescription() == "Wed"


def test_uneven_scales_have_round_ticks_in_their_own_units(chart_of):
    def draw(chart):
        chart.set_axes(Axis("", tokens_tick, Scale.LOG), Axis(scale=Scale.SQRT, limits=(0, 100), whole=True))
        chart.add_line([0, 1000, 20_000], [0, 10, 100], RED)

    chart = chart_of(draw)
    assert ticks(chart, "bottom") == ["1k", "2k", "5k", "10k", "20k"]
    assert ticks(chart, "left") == ["0", "5", "20", "50", "100"]


def test_ticks_are_written_without_needless_digits():
    assert list(map(dollars_tick, (0, 0.005, 0.5, 1200, -2))) == ["$0", "$0.005", "$0.50", "$1,200", "−$2"]
    assert list(map(percent_tick, (0.07, 0.125))) == ["7%", "12.5%"]
    assert list(map(round_step, (0, 0.0003, 1, 1.01, 5000, 5001))) == [1, 0.0005, 1, 2, 5000, 10_000]


def test_a_heat_grid_is_brightest_at_its_best_and_follows_the_theme(chart_of, qapp):
    def draw(chart):
        chart.set_axes(Axis(categories="ab"), Axis(categories="cd"))
        chart.add_heat_grid(HeatGrid(np.array([[1, np.nan], [9, 5]]), dollars_tick, dollars_tick))

    chart = chart_of(draw)
    theme.apply_theme(qapp, "Light")
    image = chart.grab().toImage()
    cells = [image.pixelColor(pixel_of(chart, x + 0.3, y)).name() for x, y in ((0, 0), (1, 0), (0, 1))]
    assert cells == ["#fde725", "#440154", theme.LIGHT.window]


def test_a_chart_is_saved_with_its_legend(chart_of, tmp_path):
    def draw(chart):
        bars(chart)
        chart.add_points([2], [5], "#00ff00", size=12)

    chart = chart_of(draw)
    chart.save(tmp_path / "chart.png")
    chart.save(tmp_path / "chart.svg")

    dot = pixel_of(chart, 2, 5)
    image = QImage(str(tmp_path / "chart.png"))
    assert image.pixelColor(2 * dot.x(), 2 * (dot.y() + chart.legend.height())).name() == "#00ff00"
    texts = {each.text for each in ElementTree.parse(tmp_path / "chart.svg").findall(".//{*}text")}
    assert {"Spend", "Opus", "$2", *DAYS} <= texts


@pytest.mark.parametrize("count", range(20, 27))
def test_no_label_of_a_category_runs_over_the_right_edge(chart_of, count):
    days = [f"2026-03-{day:02}" for day in range(1, count + 1)]
    chart = chart_of(lambda chart: chart.set_axes(Axis(categories=days), Axis(limits=(0, 1))))
    last = ticks(chart, "bottom")[-1]
    width = QFontMetrics(chart.plotItem.getAxis("bottom").style["tickFont"]).horizontalAdvance(last)
    assert pixel_of(chart, days.index(last), 0).x() + width / 2 <= chart.viewport().width()
