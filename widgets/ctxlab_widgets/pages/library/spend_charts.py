"""The overview's charts: spend over time, and its dearest parts. A click on a bar leads to its sessions."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSizePolicy

from ctxlab.export.terminal import escape_controls
from ctxlab.overview.spend import By
from ctxlab.overview.summary import OTHERS
from ctxlab.overview.view import View
from ctxlab.session.blocks import Layer
from ctxlab.session.units import counted, dollars, shortened
from ctxlab_widgets.charts.axes import Axis, dollars_tick
from ctxlab_widgets.charts.chart import SERIES_COLOURS, Chart
from ctxlab_widgets.charts.legend import Key
from ctxlab_widgets.kit import theme
from ctxlab_widgets.pages.library.model import OverviewModel
from ctxlab_widgets.pages.library.picked import Picked

_LAYERS = {layer.title: layer for layer in Layer}
_CLICK = "Click to list them."
_FEWEST_SLOTS = 7  # so that a lone bar does not fill the chart
_ROOM_FOR_LABELS = 1.3
_MOST_PARTS_TOLD = 5


class _SpendChart(Chart):
    """A chart of the model's view, whose bars stand for sessions."""

    sessions_picked = Signal(Picked)

    def __init__(self, model: OverviewModel, title: str) -> None:
        super().__init__(title)
        self._model = model
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.picked.connect(self._emit_sessions)
        model.view_changed.connect(self.refresh)

    def draw(self) -> None:
        view = self._model.view
        if view is None or not view.overview.days:
            self.message = " "
        elif view.timeline.keys:
            self._draw(view)
        elif self._model.logged and view.by in (By.LAYER, By.MISS):
            self.message = "This follows once the import is done."
        else:
            self.message = "No miss has a cost." if view.overview.cost else "None of these calls has a price."

    def _draw(self, view: View) -> None:
        raise NotImplementedError

    def _bar(self, view: View, place: int) -> tuple[str, dict[int, float]]:
        """What a bar is, and each session's part of it."""
        raise NotImplementedError

    def _emit_sessions(self, place: int) -> None:
        if view := self._model.view:
            name, sessions = self._bar(view, place)
            costs = {view.overview.sources[each]: cost for each, cost in sessions.items()}
            self.sessions_picked.emit(Picked(name, "In this bar", costs))


class TimeChart(_SpendChart):
    """A stacked bar for each day, week or month."""

    def __init__(self, model: OverviewModel) -> None:
        super().__init__(model, "Over time")

    def _draw(self, view: View) -> None:
        spent = view.timeline
        labels = [spent.label(place) for place in range(len(spent.bars))]
        self.set_axes(
            Axis(categories=labels + [""] * (_FEWEST_SLOTS - len(labels))),
            Axis(format=dollars_tick, limits=(0, float(spent.costs.sum(axis=0).max()))),
        )
        colours = [_colour(view, key) for key in spent.keys]
        targets = self.add_bars(spent.costs, colours)
        self.set_targets(
            (each for each in targets if spent.bars[each.value].sessions), lambda at: self._describe(view, at)
        )
        names = (shortened(escape_controls(key), 28) for key in spent.keys)
        self.legend.show_keys([Key(name, "box", (each,)) for name, each in zip(names, colours, strict=True)])

    def _bar(self, view: View, place: int) -> tuple[str, dict[int, float]]:
        spent = view.timeline
        return f"{'Week from ' * (spent.period is By.WEEK)}{spent.label(place)}", spent.bars[place].sessions

    def _describe(self, view: View, place: int) -> str:
        spent, (name, sessions) = view.timeline, self._bar(view, place)
        costs = spent.costs[:, place]
        dearest = [at for at in np.argsort(-costs)[:_MOST_PARTS_TOLD] if costs[at] > 0]
        parts = (f"{dollars(costs[at])}  {shortened(escape_controls(spent.keys[at]), 40)}" for at in dearest)
        extent = f"{counted(spent.bars[place].calls, 'call')} in {counted(len(sessions), 'session')}."
        return "\n".join([f"{name}: {dollars(costs.sum())}", *parts, f"{extent} {_CLICK}"])


class RankingChart(_SpendChart):
    """A bar for each project, model, agent, layer or cause of miss, the dearest on top."""

    def __init__(self, model: OverviewModel) -> None:
        super().__init__(model, "In all")

    def _draw(self, view: View) -> None:
        spare = max(_FEWEST_SLOTS - len(view.ranking), 0)
        groups = view.ranking[::-1]
        names = [escape_controls(each.key.rpartition("/")[2] or each.key) for each in groups]
        costs = np.array([0.0] * spare + [each.cost for each in groups])
        self.set_axes(
            Axis(format=lambda cost: "", limits=(0, _ROOM_FOR_LABELS * costs.max())),
            Axis(categories=[""] * spare + names),
        )
        colours = [theme.current().window] * spare + [_colour(view, each.key) for each in groups]
        targets = self.add_bars(np.diag(costs), colours)[spare:]
        self.set_targets(
            (each._replace(value=len(costs) - 1 - each.value) for each in targets),
            lambda at: self._describe(view, at),
        )
        for target, group in zip(targets[::-1], view.ranking, strict=True):
            self.add_label(group.cost_text, target.x, target.y, theme.current().text, level=True)

    def _bar(self, view: View, place: int) -> tuple[str, dict[int, float]]:
        group = view.ranking[place]
        return f"{view.by.capitalize()}: {escape_controls(group.key)}", group.sessions

    def _describe(self, view: View, place: int) -> str:
        group = view.ranking[place]
        share = f", {group.cost / view.overview.cost:.1%} of the total" if group.cost else ""
        extent = f"{counted(group.calls, 'call')} in {counted(len(group.sessions), 'session')}."
        return f"{shortened(escape_controls(group.key), 60)}\n{group.cost_text}{share}\n{extent} {_CLICK}"


def _colour(view: View, key: str) -> str:
    """A layer has its colour of the replay. What the timeline does not tell apart is grey."""
    if view.by is By.LAYER:
        return theme.layer_colour(_LAYERS[key]) if key in _LAYERS else theme.current().plain_input
    keys = view.timeline.keys
    return SERIES_COLOURS[keys.index(key)] if key in keys and key != OTHERS else theme.current().muted
