"""The jobs of the Library's overview."""

from collections.abc import Iterator
from concurrent.futures import Executor
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from ctxlab.analysis.ledger import Ledger
from ctxlab.export.overview_page import overview_page
from ctxlab.export.overview_report import OverviewReport
from ctxlab.overview.actions import find_actions
from ctxlab.overview.advice import Actions
from ctxlab.overview.before_after import BeforeAfter
from ctxlab.overview.gathering import Gathered, read_library
from ctxlab.overview.prediction import Prediction, predict
from ctxlab.overview.sharing import Exported, Redaction, export_sessions
from ctxlab.overview.spend import By
from ctxlab.overview.tasks import Step
from ctxlab.overview.view import ChangeView, Scope, View
from ctxlab.session.assumptions import OpenRequest
from ctxlab.storage.library.ledgers import read_ledgers
from ctxlab.storage.policies import read_config
from ctxlab.storage.saving import write_whole
from ctxlab.storage.unread import Unread

if TYPE_CHECKING:
    from ctxlab.worker.state import WorkerState


def view_job(worker: "WorkerState", scope: Scope, period: By | None, by: By, logged: list[Ledger]) -> View:
    """The figures and charts of the library, or of the `logged` usage that stands in for it at first."""
    ledgers, missing = (logged, []) if logged else read_ledgers()
    return View.of(scope, ledgers, period, by, len(missing))


def ledgers_job(pool: Executor) -> Iterator[Step | list[str]]:
    """Work out the ledgers that the library lacks. The last result says which could not be."""
    gathered = Gathered()
    yield from read_library(pool, gathered)
    yield gathered.unread.lines


def actions_job(pool: Executor, scope: Scope) -> Iterator[Step | Actions]:
    """The actions that would save most, after a step for each session that has to be simulated."""
    gathered = Gathered(read_ledgers()[0])
    yield from find_actions(gathered, scope.spend(gathered.ledgers), pool)


def page_job(
    worker: "WorkerState", path: Path, scope: Scope, period: By | None, by: By, actions: Actions
) -> Path:
    """Save the overview as one page. It has too few colours for the layers, so projects stand in for them."""
    report = OverviewReport(scope.spend(read_ledgers()[0]), period, actions, Unread(), filter=scope.filter)
    write_whole(path, overview_page(report, By.PROJECT if by is By.LAYER else by))
    return path


def before_after_job(worker: "WorkerState", scope: Scope, day: date | None) -> ChangeView:
    """The library's calls before a day, beside those from it on."""
    return ChangeView.of(scope, read_ledgers()[0], day)


def prediction_job(
    pool: Executor, scope: Scope, day: date, config: Path | None
) -> Iterator[Step | Prediction]:
    """What the calls before a day predict for a settings file, or else for the overview's actions."""
    policy, gathered = read_config(config) if config else None, Gathered(read_ledgers()[0])
    earlier = BeforeAfter(scope.held(gathered.ledgers), day, scope.days).before.spend
    yield from predict(gathered, earlier, policy, pool)


def export_job(
    pool: Executor, projects: dict[OpenRequest, str], folder: Path, redaction: Redaction
) -> Iterator[Step | Exported]:
    """Save a `.ctxlab` file of each session."""
    yield from export_sessions(pool, projects, folder, redaction)
