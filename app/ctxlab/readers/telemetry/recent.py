"""Decoding each message once, although every later request sends it again."""

from collections import defaultdict, deque
from operator import attrgetter

from ctxlab.readers.telemetry import any_message
from ctxlab.session.transcript import Piece

_CONVERSATIONS = 4  # that may take turns in a log
_VALUES = attrgetter(*Piece.__struct_fields__)


class RecentMessages:
    """Remembers the last few messages that stood at each place in a request."""

    def __init__(self) -> None:
        self._seen: dict[int, deque[tuple[object, list[Piece]]]] = defaultdict(
            lambda: deque(maxlen=_CONVERSATIONS)
        )

    def pieces(self, place: int, message: object) -> list[Piece]:
        """Copies, since threading a request may change them."""
        seen = self._seen[place]
        for earlier, pieces in seen:
            if earlier == message:
                return [Piece(*_VALUES(piece)) for piece in pieces]
        seen.appendleft((message, pieces := any_message.pieces(message)))
        return [Piece(*_VALUES(piece)) for piece in pieces]
