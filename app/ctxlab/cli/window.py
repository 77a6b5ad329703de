"""Opening the window."""

import sys
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ctxlab.cli.desktop import check_qt
from ctxlab.cli.options import Command, takes_policy, takes_trace
from ctxlab.lessons.catalogue import is_lesson
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.collector import begin_launch
from ctxlab.session.errors import InputError
from ctxlab.storage.examples import MIGRATION

if TYPE_CHECKING:
    from ctxlab.levers.policy import Policy
    from ctxlab.worker.process import WorkerProcess


def _starts_reading(command: Command) -> Command:
    """Gives the command a `worker`, which reads the trace while the levers and Qt load."""

    @wraps(command)
    def with_worker(open_request: OpenRequest | None, **rest: Any) -> None:
        if open_request and not open_request.path.exists():
            raise InputError(
                f"{open_request.path} is neither a command nor a file or folder. See ctxlab --help."
            )
        begin_launch()  # until the window is built
        from ctxlab.worker.process import WorkerProcess  # late: the other commands have no use for it

        lesson = open_request.path if open_request and is_lesson(open_request.path) else None
        trace = OpenRequest(MIGRATION) if open_request is None or lesson else open_request
        worker, is_bare = WorkerProcess(trace), open_request is None
        command(open_request=trace, worker=worker, lesson=lesson, is_bare=is_bare, **rest)

    return with_worker


@click.command(hidden=True)
@takes_trace(required=False)
@_starts_reading
@takes_policy
def window(
    open_request: OpenRequest, worker: "WorkerProcess", lesson: Path | None, is_bare: bool, policy: "Policy"
) -> None:
    """Open the window on TRACE or a lesson, or else on your library or a bundled example."""
    check_qt(needs_display=True)
    from ctxlab_widgets.application import run_window  # late: no other command loads Qt

    sys.exit(run_window(open_request, policy, worker, lesson, is_bare))
