"""The group of all commands, and how their errors become a message and an exit status."""

import errno
import io
import logging
import os
import sys
from contextlib import suppress
from typing import NoReturn

import click

from ctxlab.cli import lessons, library, tuning
from ctxlab.cli.attention import attention
from ctxlab.cli.budget import budget
from ctxlab.cli.check import check
from ctxlab.cli.compare import compare
from ctxlab.cli.overview import overview
from ctxlab.cli.price import price
from ctxlab.cli.record import record
from ctxlab.cli.reports import render, report, show
from ctxlab.cli.window import window
from ctxlab.export.terminal import escape_controls
from ctxlab.session.bugs import survive_bug
from ctxlab.session.collector import skip_collection_at_exit
from ctxlab.session.errors import InputError, InternalError
from ctxlab.storage.log_file import DEBUG, start_logging
from ctxlab.storage.saving import remove_abandoned_drafts

_BUG = 70  # EX_SOFTWARE of sysexits.h
_CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EPIPE, errno.EBADF)
_log = logging.getLogger(__name__)


class _WindowByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options, rest = (args[:1], args[1:]) if args[:1] == ["--debug"] else ([], args)
        own = rest and (rest[0] in self.commands or rest[0] in ("-h", "--help", "--version"))
        return super().parse_args(ctx, args if own else [*options, window.name or "", *rest])


@click.group(
    cls=_WindowByDefault,
    commands=[
        window,
        report,
        show,
        render,
        attention,
        budget,
        check,
        compare,
        record,
        overview,
        *tuning.COMMANDS,
        *library.COMMANDS,
        *lessons.COMMANDS,
        price,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
    subcommand_metavar="[TRACE] | COMMAND [ARGS]...",
)
@click.version_option(package_name="ctxlab")
@click.option("--debug", is_flag=True, help="Print tracebacks and the log on stderr.")
def cli(debug: bool) -> None:
    """Replay an LLM agent session under other pruning and compaction settings.

    Without a command, opens the window on TRACE, or else on your library or a bundled example.
    """
    if debug:
        os.environ[DEBUG] = "1"
    start_logging()
    remove_abandoned_drafts()


def run(args: list[str] | None) -> NoReturn:
    """Run the command that the arguments name, or else those of the process, and exit."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a terminal keeps the encoding that it can show
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    # Our matrices are small, and numpy's idle threads would keep a core busy as each process starts.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if args is None:
        skip_collection_at_exit()
    try:
        sys.exit(_run_to_the_last_byte(args))
    except (InputError, click.ClickException) as error:
        message = error.format_message() if isinstance(error, click.ClickException) else str(error)
        _log.debug("The command was refused.", exc_info=error)
        _fail(message, _BUG if isinstance(error, InternalError) else 2)
    except click.Abort:
        raise KeyboardInterrupt from None
    except Exception as error:
        survive_bug(error, "running a command")
        _fail(str(InternalError.caused_by(error, "running this command")), _BUG)


def _run_to_the_last_byte(args: list[str] | None) -> int | None:
    """Run a command and flush its output. click itself ends quietly if the output's reader has gone."""
    try:
        status: int | None = cli.main(args, "ctxlab", standalone_mode=False)
        click.echo(nl=False)
    except OSError as error:
        if error.errno not in _CANNOT_WRITE:
            raise
        with suppress(OSError):  # or the interpreter would try the same bytes again as it exits
            sys.stdout.close()
        if error.errno == errno.EPIPE:
            return 1
        raise InputError(f"Cannot write the output: {error.strerror}.") from error
    return status


def _fail(message: str, status: int) -> NoReturn:
    with suppress(OSError):  # the status is all that can be told if stderr is full too
        click.echo(f"ctxlab: {escape_controls(message)}", err=True)
    sys.exit(status)
