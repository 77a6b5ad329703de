"""Keeping the library open through a run of lookups. Opening it takes as long as loading a short session."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar

_kept: ContextVar[list[sqlite3.Connection] | None] = ContextVar("kept_connection", default=None)


@contextmanager
def one_connection() -> Iterator[None]:
    """All that uses the library in here shares the first connection that is made."""
    kept: list[sqlite3.Connection] = []
    token = _kept.set(kept)
    try:
        yield
    finally:
        _kept.reset(token)
        for connection in kept:
            connection.close()


@contextmanager
def connected(connect: Callable[[], sqlite3.Connection]) -> Iterator[sqlite3.Connection]:
    """The shared connection, or else a new one that is closed afterwards."""
    if (kept := _kept.get()) is None:
        with closing(connect()) as connection:
            yield connection
    else:
        if not kept:
            kept.append(connect())
        yield kept[0]
