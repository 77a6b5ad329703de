"""Whether the library has sessions, told quickly enough for a launch."""

import sqlite3
from contextlib import closing, suppress

from ctxlab.storage.home import library_file


def is_filled() -> bool:
    """A library that is busy or damaged counts as filled. Nothing is migrated, and nothing waits."""
    if not library_file().exists():
        return False
    with suppress(sqlite3.Error), closing(sqlite3.connect(library_file(), timeout=0)) as connection:
        return connection.execute("SELECT 1 FROM sessions").fetchone() is not None
    return True
