"""A month's bill over 1,000 sessions: totals, import and overview, beside ccusage on the same logs."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from shutil import rmtree

import click

from benchmarks.corpus import write_corpus, write_with_agents_beside
from benchmarks.excerpts import write_excerpts
from benchmarks.peers import CCUSAGE, named
from benchmarks.processes import Bench, Measured
from benchmarks.rows import Row

_MOST_MEGABYTES = 500


def rows(bench: Bench) -> Iterator[Row]:
    """The rows for the totals from raw logs, for their import, and for the overview of the library."""
    config, home = bench.folder / "month", bench.folder / "month's library"
    logs, peer = write_corpus(config), named("ccusage")
    ccusage = partial(bench.run, *CCUSAGE, CLAUDE_CONFIG_DIR=config)
    totals = partial(bench.ctxlab, "overview", logs, "--totals", "--json")
    overview = partial(bench.ctxlab, "overview", "--json", CTXLAB_HOME=home)
    ccusage()
    daily = {day["date"]: day["totalCost"] for day in json.loads(bench.output.read_bytes())["daily"]}
    totals()
    yield Row("Total cost, 1,000 sessions", _checked_cost(bench, daily), sum(daily.values()), "$", peer, None)

    usage, theirs = bench.in_turns(totals, ccusage)
    yield Row("`overview --totals`, 1,000 raw logs", usage.seconds, theirs.seconds, "s", peer, 3)
    imported, theirs = bench.in_turns(partial(_first_import, bench, logs, home), ccusage)
    yield Row("`import`, 1,000 sessions", imported.seconds, theirs.seconds, "s", peer, 15)
    first = overview()
    _checked_cost(bench, daily)
    kept, theirs = bench.in_turns(overview, ccusage)
    what = "`overview`, 1,000 imported sessions"
    yield Row(f"{what}: simulating its actions, once", first.seconds, theirs.seconds, "s", peer, None)
    yield Row(f"{what}: with its actions kept", kept.seconds, theirs.seconds, "s", peer, 3)
    for command, run in (("overview --totals", usage), ("import", imported), ("overview", first)):
        what = f"`{command}`, 1,000 sessions: memory of its largest process"
        yield Row(what, run.megabytes, _MOST_MEGABYTES, "MB", "the limit", 1)


def real_rows(bench: Bench, real: Path) -> Iterator[Row]:
    """The rows for the totals and for the import of sessions that are cut from real logs."""
    config, home = bench.folder / "real", bench.folder / "real library"
    logs, peer = write_excerpts(config, real), named("ccusage")
    ccusage = partial(bench.run, *CCUSAGE, CLAUDE_CONFIG_DIR=config)
    for command, run, target in (
        ("overview --totals", partial(bench.ctxlab, "overview", logs, "--totals", "--json"), 3),
        ("import", partial(_first_import, bench, logs, home), 15),
    ):
        ours, theirs = bench.in_turns(run, ccusage)
        yield Row(
            f"`{command}`, 1,000 sessions cut from real logs", ours.seconds, theirs.seconds, "s", peer, target
        )


def agents_beside_rows(bench: Bench) -> Iterator[Row]:
    """The row for importing ten times the sessions, where each has a sub-agent's file in the same folder."""
    folders = [write_with_agents_beside(bench.folder / f"{count} beside", count) for count in (1000, 100)]
    home = bench.folder / "library beside"
    many, few = bench.in_turns(*(partial(_first_import, bench, logs, home) for logs in folders))
    what = "`import`, 1,000 sessions with `agent-*.jsonl` beside them"
    yield Row(what, many.seconds, few.seconds, "s", "100 sessions", 12)


def _first_import(bench: Bench, logs: Path, home: Path) -> Measured:
    rmtree(home, ignore_errors=True)
    return bench.ctxlab("import", logs, CTXLAB_HOME=home)


def _checked_cost(bench: Bench, daily: dict[str, float]) -> float:
    """The cost in the last overview, which must have ccusage's for each day."""
    overview = json.loads(bench.output.read_bytes())
    ours = {day["key"]: day["cost"] for day in overview["groups"]}
    if differing := [day for day in ours | daily if abs(ours.get(day, 0) - daily.get(day, 0)) > 1e-6]:
        raise click.ClickException(f"Our cost differs from ccusage's on {', '.join(differing)}.")
    return float(overview["cost"])
