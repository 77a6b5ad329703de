"""Keeping the replayers that were used last, since a search comes back to its sessions round after round."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from threading import Lock

from ctxlab.replay.replayer import Replayer

MOST_CALLS = 20_000  # in all their sessions together


class RecentReplayers:
    """Lends each replayer to one thread at a time, since a replay changes what it keeps."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Replayer] = {}
        self._lock = Lock()

    @contextmanager
    def borrowed(self, key: Hashable, make: Callable[[], Replayer]) -> Iterator[Replayer]:
        """The replayer that was kept under the key, or else a new one. A replay that fails keeps none."""
        with self._lock:
            replayer = self._kept.pop(key, None)
        yield (replayer := replayer or make())
        with self._lock:
            self._kept[key] = replayer
            calls = sum(each.recorded.calls for each in self._kept.values())
            while calls > MOST_CALLS:
                calls -= self._kept.pop(next(iter(self._kept))).recorded.calls
