"""Recognising a `.ctxlab` file. It is apart from reading one, which loads the whole engine."""

import re
import zlib
from pathlib import Path

SUFFIX = ".ctxlab"
GZIP = b"\x1f\x8b"
BOM = b"\xef\xbb\xbf"
# An editor that sorts the keys puts "annotations" first, and "notes", "pins" or "policy" first within it.
_START = re.compile(rb'\s*\{\s*"(ctxlab"\s*:|annotations"\s*:\s*\{\s*"(notes|pins|policy)")')
_HEAD_BYTES = 4096


def is_shared_file(path: Path) -> bool:
    """Whether it is a `.ctxlab` file, by its content and whatever its name."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return starts_shared_file(file.read(_HEAD_BYTES))
    except OSError:
        return False


def starts_shared_file(head: bytes) -> bool:
    """Whether these are the first bytes of a `.ctxlab` file."""
    try:
        head = zlib.decompressobj(31).decompress(head, 64) if head.startswith(GZIP) else head
    except zlib.error:
        return False
    return bool(_START.match(head.removeprefix(BOM)))
