"""`recommend` over a month of sessions, beside an earlier checkout and beside the search of every policy."""

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.corpus import write_corpus
from benchmarks.processes import Bench, Measured
from benchmarks.rows import Row

_NO_REAL_LIMIT = ("--max-needed", "1000000000")  # any limit has every policy replayed on every session


def rows(bench: Bench, earlier: Path | None, sessions: int = 1000) -> Iterator[Row]:
    """The benchmark's rows for `recommend`. Those for time need the earlier checkout."""
    logs, what = write_corpus(bench.folder / "recommend", sessions), f"`recommend` over {sessions:,} sessions"
    recommend = partial(_recommend, bench, logs)
    our_home, their_home = bench.folder / "our library", bench.folder / "their library"
    from_logs, saving = recommend(), _saving(bench)
    yield Row(f"{what}: memory", from_logs.megabytes, 500, "MB", "the limit", 1)
    bench.ctxlab("import", logs, CTXLAB_HOME=our_home)
    recommend(*_NO_REAL_LIMIT, CTXLAB_HOME=our_home)
    name = f"the limit; the full search saves {(full := _saving(bench)):.1f}%"
    yield Row(
        f"{what}: its saving's distance from the full search's", abs(saving - full), 1, "points", name, 1
    )
    if earlier is None:
        return
    sources = os.pathsep.join(str(earlier / folder) for folder in ("app", "widgets", "resources"))
    bench.ctxlab("import", logs, CTXLAB_HOME=their_home, PYTHONPATH=sources)  # also compiles its bytecode
    theirs = recommend(PYTHONPATH=sources)
    yield Row(f"{what}, from their logs", from_logs.seconds, theirs.seconds, "s", "commit 26fec03", 0.2)
    ours, theirs = bench.in_turns(
        partial(recommend, CTXLAB_HOME=our_home),
        partial(recommend, CTXLAB_HOME=their_home, PYTHONPATH=sources),
    )
    yield Row(f"{what}, imported before", ours.seconds, theirs.seconds, "s", "commit 26fec03", 0.2)


def _recommend(bench: Bench, logs: Path, *options: str, **variables: str | Path) -> Measured:
    """With one job all the work is in one process, so its processor time is the whole of it."""
    before = os.times()
    measured = bench.ctxlab("recommend", logs, "--json", "--jobs", "1", *options, **variables)
    after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return replace(measured, seconds=seconds)


def _saving(bench: Bench) -> float:
    """In percent, of the last command."""
    sessions = json.loads(bench.output.read_bytes())["sessions"]
    before, after = (sum(each[key] for each in sessions) for key in ("before", "after"))
    return 100 * (1 - after / before) if before else 0
