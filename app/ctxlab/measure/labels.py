"""What a block, a thread or a session is called in a list."""

import re

_LABEL_CHARS = 160
_LEADING_TAGS = re.compile(r"(\s*<[\w-]+>)+\s*")


def one_line(text: str) -> str:
    """The start of a text, on one line and past any opening tags."""
    start = text[: 4 * _LABEL_CHARS]
    if tags := _LEADING_TAGS.match(start):
        start = start[tags.end() :] or start
    return " ".join(start.split())[:_LABEL_CHARS]
