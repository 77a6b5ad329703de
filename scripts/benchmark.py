"""Measure speed and memory, each beside its baseline, and print the table of docs/performance.md.

REAL is a real Claude Code session of 381 calls. Exits 1 if a target is missed.
"""

import os
import platform
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks import bill, huge_log, peers, recommend, report
from benchmarks.long_log import write_long_log
from benchmarks.processes import Bench
from benchmarks.rows import Row

# A child's peak memory starts at its parent's, so the groups that load ctxlab into this process come last,
# and `_rows` imports them only when their turn comes.
GROUPS = (
    "cold",
    "imported",
    "growth",
    "huge",
    "peers",
    "bill",
    "real",
    "beside",
    "recommend",
    "sweep",
    "window",
    "conversation",
    "following",
)


@click.command(help=__doc__)
@click.argument("real", type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path))
@click.option("--only", type=click.Choice(GROUPS), multiple=True, help="Measure this group. May be repeated.")
@click.option("--rounds", type=click.IntRange(1), default=5, help="Runs of each process; the median counts.")
@click.option(
    "--earlier",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="A checkout of commit 26fec03, which `recommend` is timed against.",
)
@click.option(
    "--logs",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="A folder of real Claude Code logs, from which `real` cuts its sessions.",
)
def main(real: Path, only: tuple[str, ...], rounds: int, earlier: Path | None, logs: Path | None) -> None:
    """Measure the chosen groups, and print each row as it is ready."""
    groups, held = [group for group in GROUPS if group in only or not only], True
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["CTXLAB_HOME"] = str(folder / "home")  # the user's library and rates take no part
        bench = Bench(folder, rounds)
        if "peers" in groups:
            peers.check_installed(bench, "ccusage", "claude-code-log")
        if {"bill", "real"} & set(groups):
            peers.check_installed(bench, "ccusage")
        log = write_long_log(folder / "long" / "long.jsonl", 5000)
        bench.ctxlab("report", real, "--json")  # compiles the bytecode
        print(f"{_hardware()}\n\n| What | Ours | Baseline | Ratio | Target |\n|---|--:|---|--:|---|")
        for group in groups:
            for row in _rows(group, bench, real, log, earlier, logs):
                print(_line(row), flush=True)
                held &= row.holds
    sys.exit(0 if held else 1)


def _rows(
    group: str, bench: Bench, real: Path, log: Path, earlier: Path | None, logs: Path | None
) -> Iterator[Row]:
    match group:
        case "cold":
            yield from report.cold_rows(bench, log)
        case "imported":
            yield from report.imported_rows(bench, log)
        case "growth":
            yield from report.growth_rows(bench, log)
        case "huge":
            yield from huge_log.rows(bench)
        case "peers":
            yield from peers.rows(bench, log)
        case "bill":
            yield from bill.rows(bench)
        case "real" if logs:
            yield from bill.real_rows(bench, logs)
        case "beside":
            yield from bill.agents_beside_rows(bench)
        case "recommend":
            yield from recommend.rows(bench, earlier)
        case "sweep":
            from benchmarks.sweep import TARGET_PASSES, measure_sweep

            found = measure_sweep(real)
            what = (
                f"Sweep of {found['policies']:,} policies ({found['firing']:,} firing), 381 calls, one core"
            )
            name = f"{TARGET_PASSES} passes of `json.loads` over the file"
            yield Row(what, found["seconds"], TARGET_PASSES * found["json_seconds"], "s", name, 1)
        case "window":
            from benchmarks import window

            yield from window.rows(real, log)
        case "conversation":
            from benchmarks import conversation

            yield from conversation.rows(real, log)
        case "following":
            from benchmarks import following

            yield from following.rows(log, bench.folder)


def _line(row: Row) -> str:
    target = (
        "none" if row.most_ratio is None else f"≤ {row.most_ratio:g}×, {'met' if row.holds else 'MISSED'}"
    )
    ours, baseline = (_amount(value, row.unit) for value in (row.ours, row.baseline))
    return f"| {row.what} | {ours} | {baseline} ({row.baseline_name}) | {row.ratio:.2f}× | {target} |"


def _amount(value: float, unit: str) -> str:
    if unit == "$":
        return f"${value:,.2f}"
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def _hardware() -> str:
    details = Path("/proc/cpuinfo")
    named = details.exists() and re.search(r"model name\s*: (.+)", details.read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB, "
        f"{platform.system()}, Python {platform.python_version()}."
    )


if __name__ == "__main__":
    main()
