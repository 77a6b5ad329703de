"""The command that holds sessions to limits, for CI."""

from math import inf, nan
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ctxlab.cli.options import ANY_PATH, JOBS_OPTION, MODEL_OPTION, running_on, takes_policy
from ctxlab.export.terminal import escape_controls
from ctxlab.session.assumptions import Assumptions, OpenRequest
from ctxlab.session.errors import InputError
from ctxlab.session.units import counted, parse_count

if TYPE_CHECKING:
    from ctxlab.levers.policy import Policy


def _number(typed: str) -> float:
    try:
        return float(typed)
    except ValueError:
        return nan


def _dollars(context: click.Context, option: click.Parameter, typed: str | None) -> float | None:
    if typed is None:
        return None
    if not 0 <= (amount := _number(typed.strip().removeprefix("$"))) < inf:
        raise InputError(f"--max-cost must be an amount in dollars, such as 2.50, not {typed[:60]!r}.")
    return amount


def _tokens(context: click.Context, option: click.Parameter, typed: str | None) -> int | None:
    if typed is not None and parse_count(typed) is None:
        raise InputError(f"--max-peak must be a number of tokens, such as 150k, not {typed[:60]!r}.")
    return parse_count(typed or "")


def _share(context: click.Context, option: click.Parameter, typed: str | None) -> float | None:
    """A bare number is a share up to 1, and a percentage above that."""
    if typed is None:
        return None
    number = _number(typed.strip().removesuffix("%"))
    share, is_rate = number / 100 if "%" in typed or number > 1 else number, option.name == "min_hit_rate"
    if not (0 <= share <= 1 if is_rate else -1 < share < inf):
        example = "80%" if is_rate else "10%"
        raise InputError(f"{option.opts[0]} must be a percentage, such as {example}, not {typed[:60]!r}.")
    if number == 1 == share and not is_rate:
        raise InputError("--max-increase 1 could mean 1% or 100%. Write one of those.")
    return share


@click.command()
@click.argument("traces", type=ANY_PATH, nargs=-1, required=True, metavar="TRACE...")
@takes_policy
@click.option("--max-cost", callback=_dollars, metavar="DOLLARS", help="The most that a session may cost.")
@click.option("--max-peak", callback=_tokens, metavar="TOKENS", help="The largest prompt to allow.")
@click.option("--min-hit-rate", callback=_share, metavar="P", help="The lowest cache hit rate, such as 80%.")
@click.option("--baseline", type=ANY_PATH, metavar="PATH", help="Earlier sessions, for --max-increase.")
@click.option(
    "--max-increase", callback=_share, metavar="P", help="How far the mean cost may rise, such as 10%."
)
@MODEL_OPTION
@JOBS_OPTION
def check(
    traces: tuple[Path, ...],
    policy: "Policy",
    max_cost: float | None,
    max_peak: int | None,
    min_hit_rate: float | None,
    baseline: Path | None,
    max_increase: float | None,
    model: str,
    jobs: int | None,
) -> None:
    """Hold every session to some limits, and exit with 1 if one is broken or cannot be judged."""
    from ctxlab.levers.policy import Policy
    from ctxlab.tuning.check import Gate, measure_all

    if (baseline is None) != (max_increase is None):
        raise InputError("--baseline and --max-increase go together. Give both, or neither.")
    if (gate := Gate(max_cost, max_peak, min_hit_rate, max_increase)) == Gate():
        raise InputError(
            "Give a limit: --max-cost, --max-peak, --min-hit-rate, or --baseline with --max-increase."
        )
    with running_on(1 if len(traces) == 1 and not traces[0].is_dir() else jobs) as (executor, _):
        given = [OpenRequest(path, 1, Assumptions(model)) for path in traces]
        sessions = measure_all(given, policy, executor)
        earlier = [OpenRequest(baseline, 1, Assumptions(model))] if baseline else []
        before = measure_all(earlier, Policy(), executor) if earlier else []
    for note in (*gate.notes(sessions), *(f"In the baseline, {note}" for note in gate.notes(before))):
        click.echo(f"Note: {escape_controls(note)}", err=True)
    if breaches := gate.breaches(sessions, before):
        for breach in breaches:
            click.echo(escape_controls(f"{'FAILED' if breach.judged else 'UNKNOWN'} {breach.text}"))
        click.echo(
            f"The check of {counted(len(sessions), 'session')} found {counted(len(breaches), 'problem')}."
        )
        raise click.exceptions.Exit(1)
    click.echo(f"Every limit holds for {counted(len(sessions), 'session')}.")
    click.echo("\n".join(gate.summary(sessions, before)))
