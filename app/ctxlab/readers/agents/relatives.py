"""Finding the files of sub-agents, which name their parent in their first records."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from glob import escape
from pathlib import Path

from ctxlab.readers.source import Source
from ctxlab.readers.values import Json, mapping
from ctxlab.session.companions import paths_matching
from ctxlab.session.errors import InputError
from ctxlab.session.folder_memory import remembered

KeysOf = Callable[[Source], Iterable[Hashable]]


class Relatives:
    """The other files that match a glob in a trace's folder, by keys that each gives, such as its parent."""

    def __init__(
        self, source: Source, pattern: str, keys_of: KeysOf, possible_parts: Iterable[Path] = ()
    ) -> None:
        """`possible_parts` are files elsewhere, which come after those that match."""
        self._source, self._pattern, self._keys_of = source, pattern, keys_of
        self._possible_parts = set(possible_parts)

    def under(self, *keys: Hashable) -> list[Source]:
        """The files that give any of these keys, in the order of their paths."""
        source, folder = self._source, self._source.path.parent
        if not any(self._indexes):
            return []
        near, far = (sorted({path for key in keys for path in index.get(key, ())}) for index in self._indexes)
        beside = (source.beside(path.relative_to(folder)) for path in near if path != source.path)
        return [*filter(None, beside), *(Source(path, source.notices) for path in far)]

    @cached_property
    def _indexes(self) -> tuple[dict[Hashable, list[Path]], dict[Hashable, list[Path]]]:
        folder = self._source.path.parent
        matches = partial(paths_matching, folder, self._pattern)
        near = remembered((folder, self._pattern, self._keys_of), lambda: self._index(matches(), folder))
        return near, self._index(self._possible_parts and self._possible_parts - set(matches()), None)

    def _index(self, paths: Iterable[Path], inside: Path | None) -> dict[Hashable, list[Path]]:
        index = defaultdict(list)
        for path in paths:
            if inside is None or self._source.beside(path.relative_to(inside)):
                with suppress(InputError):  # it may be any file, so its faults are not this trace's
                    for key in self._keys_of(Source(path)):
                        index[key].append(path)
        return index


def first_record(source: Source) -> Json:
    """The file's first object, without reading on and without a notice of anything before it."""
    return mapping(next(Source(source.path).records(), (0, None))[1])


def neighbours(source: Source, pattern: str) -> Iterator[tuple[Source, Json]]:
    """The other files that match below the trace's folder, with their first records."""
    folder = source.path.parent
    for path in paths_matching(folder, pattern):
        if path != source.path and (other := source.beside(path.relative_to(folder))):
            with suppress(InputError):
                yield other, first_record(other)


def names_in(folder: Path) -> frozenset[str]:
    """The names of what a folder holds. None, if it cannot be listed."""
    with suppress(OSError):
        return remembered(folder, lambda: frozenset(os.listdir(folder)))  # noqa: PTH208
    return frozenset()


def session_ids(source: Source) -> set[str]:
    """The ids that the file's first records give their session."""
    return {name for item in source.head_items if isinstance(name := item.get("sessionId"), str) and name}


def session_folders(source: Source) -> list[str]:
    """The folders that may hold a session's sub-agents: its id or file name, escaped for a glob."""
    names = sorted(session_ids(source) | {source.stem})
    return [escape(name) for name in names if name == os.path.basename(name) and name.strip(".")]  # noqa: PTH119


@contextmanager
def optional_subagent(source: Source) -> Iterator[None]:
    """Let a sub-agent that cannot be read cost only itself."""
    try:
        yield
    except InputError as error:
        source.notices.add(f"Skipped a sub-agent: {error}")
