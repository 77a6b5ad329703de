"""The sessions behind a bar or an action."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from ctxlab.session.assumptions import OpenRequest
from ctxlab.storage.library.listing import ListedSession


@dataclass(frozen=True)
class Picked:
    """What the user pointed at, and each session's part of it."""

    name: str
    heading: str  # of the column that shows the parts
    dollars: Mapping[OpenRequest, float]

    def part_of(self, entry: ListedSession) -> float:
        return next((self._by_key[key] for key in _keys_of(entry) if key in self._by_key), 0)

    @cached_property
    def _by_key(self) -> dict[object, float]:
        return {_key(source): part for source, part in self.dollars.items()}


def among(entries: list[ListedSession], sources: Iterable[OpenRequest]) -> list[ListedSession]:
    """The sessions that `sources` name."""
    known = set(map(_key, sources))
    return [entry for entry in entries if not known.isdisjoint(_keys_of(entry))]


def _key(source: OpenRequest) -> object:
    """A session goes by its id, or by its file while it is still being imported."""
    return source.library_id or (source.path, source.run)


def _keys_of(entry: ListedSession) -> tuple[object, ...]:
    return entry.id, (entry.open_request.path, entry.open_request.run)
