"""The command for the whole bill. Imports are late, so that `--totals` pays only for what it uses."""

import json
import sys
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ctxlab.cli.options import ANY_PATH, running_on
from ctxlab.cli.tuning import _check_page as check_page
from ctxlab.export.terminal import escape_controls
from ctxlab.session.collector import collector_stopped
from ctxlab.session.errors import InputError

if TYPE_CHECKING:
    from ctxlab.analysis.ledger import Ledger
    from ctxlab.export.overview_report import OverviewReport
    from ctxlab.levers.policy import Policy
    from ctxlab.overview.spend import By, DateRange
    from ctxlab.overview.tasks import Step
    from ctxlab.storage.file_workers import FileWorkers
    from ctxlab.storage.unread import Unread

EMPTY_LIBRARY = "The library is empty. Fill it with `ctxlab import PATH`, or give a PATH here."


def local_date(text: str) -> date:
    """The type of an option that takes a day."""
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ValueError(f"{text[:40]!r} is no date. Write it as {date.today()}.") from None


SINCE_OPTION = click.option(
    "--since", type=local_date, metavar="DATE", help="The first local day to count, as YYYY-MM-DD."
)
UNTIL_OPTION = click.option("--until", type=local_date, metavar="DATE", help="The last one.")


@click.command()
@click.argument("paths", type=ANY_PATH, nargs=-1, metavar="[PATH]...")
@SINCE_OPTION
@UNTIL_OPTION
@click.option(
    "--by",
    type=click.Choice(["day", "week", "project", "model", "agent"]),
    help="The grouping to list in full; by default the day, or in text a period that suits the dates.",
)
@click.option("--totals", is_flag=True, help="Only the spend, from the logs' usage. It is much quicker.")
@click.option("--json", "as_json", is_flag=True, help="The figures as JSON.")
@click.option(
    "-o", "--output", "page", type=ANY_PATH, callback=check_page, metavar="FILE.html", help="Write a page."
)
def overview(
    paths: tuple[Path, ...],
    since: date | None,
    until: date | None,
    by: str | None,
    totals: bool,
    as_json: bool,
    page: Path | None,
) -> None:
    """Show where the money went, and what would save most.

    It works on the library, or on the logs in PATH, which it does not import.
    """
    from ctxlab.storage.billing_workers import billing_workers

    if as_json and page:
        raise InputError("Choose either --json or -o.")
    with billing_workers(paths if totals else ()) as workers:
        with collector_stopped():
            from ctxlab.overview.spend import By, DateRange

        view = DateRange(since, until), By(by) if by else None
        report = _totals(paths, *view, workers) if totals else _whole(paths, *view)
    if as_json:
        click.echo(json.dumps(report.to_dict(), separators=(",", ":")))
        is_empty = not (report.spend.ledgers or report.notes)
        for note in [EMPTY_LIBRARY] if is_empty else report.notes:
            click.echo(f"Note: {escape_controls(note)}", err=True)
    elif not report.spend.ledgers:
        raise InputError(" ".join(report.notes) or EMPTY_LIBRARY)
    elif page:
        from ctxlab.export.overview_page import overview_page
        from ctxlab.storage.saving import write_whole

        write_whole(page, overview_page(report))
        click.echo(escape_controls(f"Saved {page}."))
    else:
        from ctxlab.export.overview_text import print_overview

        print_overview(report)


def export_folder(
    paths: Sequence[Path],
    folder: Path,
    policy: "Policy",
    redact: bool,
    redact_text: bool,
    since: date | None,
    until: date | None,
) -> None:
    """Save a `.ctxlab` file of each session with a call on these days, in the paths or the library."""
    from ctxlab.overview.gathering import gather
    from ctxlab.overview.sharing import Exported, Redaction, export_sessions
    from ctxlab.overview.spend import DateRange, Spend

    days = DateRange(since, until)
    redaction = Redaction.of(redact, redact_text)
    with running_on(None) as (executor, _):
        gathered = gather(paths, executor, show_step)
        check_found(paths, gathered.ledgers, gathered.unread)
        spend = Spend(gathered.ledgers, days, with_synthetic=True)
        if spend.outdated_note:
            click.echo(f"Note: {spend.outdated_note}", err=True)
        if not (projects := {each.source: each.project for each in spend.sessions}):
            raise InputError("No session has a call on these days." if gathered.ledgers else EMPTY_LIBRARY)
        for found in export_sessions(executor, projects, folder, redaction, policy):
            if isinstance(found, Exported):
                failures = [*gathered.unread.lines, *found.failures]
                if not found.files:
                    raise InputError("\n".join(failures))
                click.echo(escape_controls(f"{found.sentence} {redaction.sentence}"))
                for failure in failures:
                    click.echo(escape_controls(failure), err=True)
            else:
                show_step(found)


def show_step(step: "Step") -> None:
    """Show on a terminal how far the work has come."""
    if sys.stderr.isatty():
        click.echo(f"\r\x1b[K{step.sentence if step.done < step.total else ''}", nl=False, err=True)


def check_found(paths: Sequence[Path], ledgers: Sequence["Ledger"], unread: "Unread") -> None:
    """Raises InputError if paths were given, and hold no session."""
    if paths and not ledgers:
        raise InputError("\n".join(unread.lines) or f"Found no session in {', '.join(map(str, paths))}.")


def _whole(paths: Sequence[Path], days: "DateRange", by: "By | None") -> "OverviewReport":
    from ctxlab.export.overview_report import OverviewReport
    from ctxlab.overview.actions import actions_for
    from ctxlab.overview.gathering import gather
    from ctxlab.overview.spend import Spend

    with running_on(None) as (executor, _):
        gathered = gather(paths, executor, show_step)
        check_found(paths, gathered.ledgers, gathered.unread)
        spend = Spend(gathered.ledgers, days)
        return OverviewReport(spend, by, actions_for(gathered, spend, executor, show_step), gathered.unread)


def _totals(
    paths: Sequence[Path], days: "DateRange", by: "By | None", workers: "FileWorkers"
) -> "OverviewReport":
    from ctxlab.export.overview_report import OverviewReport
    from ctxlab.overview.spend import Spend

    ledgers, unread = _logged_usage(paths, workers) if paths else _stored_usage()
    check_found(paths, ledgers, unread)
    return OverviewReport(Spend(ledgers, days), by, None, unread, usage_only=bool(paths))


@collector_stopped()
def _logged_usage(paths: Sequence[Path], workers: "FileWorkers") -> tuple[list["Ledger"], "Unread"]:
    from ctxlab.overview.usage import usage_ledgers
    from ctxlab.storage.billing import billed_sessions
    from ctxlab.storage.unread import Unread

    unread = Unread()
    return usage_ledgers(billed_sessions(paths, unread, workers)), unread


def _stored_usage() -> tuple[list["Ledger"], "Unread"]:
    from ctxlab.overview.gathering import Gathered, read_library

    gathered = Gathered()
    with running_on(None) as (executor, _):
        for step in read_library(executor, gathered, stores=False):
            show_step(step)
    return gathered.ledgers, gathered.unread
