"""Counting the tokens of a trace's texts, so that a file that has grown costs only its new text."""

from collections.abc import Callable, Sequence

from ctxlab.providers import tokenizer
from ctxlab.providers.batches import batches

_Key = tuple[int, int]  # a text's length and hash, which keep no text alive


class TokenCounts:
    """Counts each distinct text once, and keeps its last counts."""

    def __init__(self) -> None:
        self._last: dict[_Key, int] = {}

    def of(self, texts: Sequence[str], progress: Callable[[float], None] | None = None) -> list[int]:
        """The tokens in each text. The counts of all other texts are forgotten."""
        keys, last = [(len(text), hash(text)) for text in texts], self._last
        known = {key: last[key] for key in keys if key in last}
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in known}
        counts: list[int] = []
        for batch in batches(list(new.values())):
            counts += tokenizer.count_batch(batch)
            if progress:
                progress(len(counts) / len(new))
        self._last = known = known | dict(zip(new, counts, strict=True))
        return [known[key] for key in keys]
