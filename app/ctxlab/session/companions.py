"""Companion files: the other files that a reader may open with a trace's main file."""

import os
from glob import has_magic
from pathlib import Path

from msgspec import Struct


class CompanionPattern(Struct, frozen=True, omit_defaults=True):
    """A glob for companion files, relative to the folder of the main file. The library stores it as JSON."""

    pattern: str
    containing: str = ""  # if given, only files whose first line has this, or that are compressed
    owned: bool = False  # they are parts of this trace, and of no other


def paths_matching(folder: Path, pattern: str) -> list[Path]:
    """What fits a glob, in order. A plain name at its start is looked up, so its folder is never listed."""
    while pattern.startswith("../"):
        folder, pattern = folder.absolute().parent, pattern.removeprefix("../")
    name, _, rest = pattern.partition("/")
    if rest and not has_magic(name):
        folder, pattern = folder / name, rest
    return sorted(folder.glob(pattern)) if os.path.isdir(folder) else []  # noqa: PTH112
