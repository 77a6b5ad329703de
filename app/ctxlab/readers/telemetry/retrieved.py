"""Finding retrieved documents in the prompts that followed, since only some of them are sent."""

from collections import deque
from copy import copy

from msgspec.structs import replace

from ctxlab.session.blocks import Layer
from ctxlab.session.transcript import Author, Piece

_RECENT_DOCUMENTS = 200
_SHORTEST_DOCUMENT = 20  # characters; shorter text could be there by chance
_QUOTE_CHARS = 80


class Retrieved:
    """The documents that retrievers returned lately, so that they can be found again in prompts."""

    def __init__(self) -> None:
        self._documents: deque[tuple[str, str]] = deque(maxlen=_RECENT_DOCUMENTS)
        # A message must divide the same way each time it is sent, whatever was retrieved since.
        self._divided: dict[tuple[Layer, str, str], list[Piece] | None] = {}

    def add(self, documents: list[tuple[str, str]]) -> None:
        stripped = ((text.strip(), source) for text, source in documents)
        self._documents.extend(each for each in stripped if len(each[0]) >= _SHORTEST_DOCUMENT)

    def marked(self, pieces: list[Piece]) -> list[Piece]:
        found = []
        for piece in pieces:
            key = piece.layer, piece.text, piece.tool_id
            if key not in self._divided:
                self._divided[key] = self._divide(piece)
            parts = self._divided[key]
            found += [piece] if parts is None else list(map(copy, parts))
        return found

    def _divide(self, piece: Piece) -> list[Piece] | None:
        if piece.layer is Layer.TOOL_RESULTS:
            # A result stays one block. It may show the documents as JSON, so look for one line of each.
            lines = (max(text.splitlines(), key=len)[:_QUOTE_CHARS] for text, _ in self._documents)
            quoted = any(len(line) >= _SHORTEST_DOCUMENT and line in piece.text for line in lines)
            return [replace(piece, layer=Layer.DOCUMENTS)] if quoted else None
        if piece.layer not in (Layer.USER, Layer.SYSTEM_PROMPT):
            return None
        parts, done = [], 0
        for start, text, source in sorted(self._places(piece.text), key=lambda at: (at[0], -len(at[1]))):
            if start < done:
                continue
            if piece.text[done:start].strip():
                parts.append(replace(piece, text=piece.text[done:start]))
                done = start
            parts.append(Piece(Layer.DOCUMENTS, Author.OTHER, piece.text[done : start + len(text)], source))
            done = start + len(text)
        if parts and piece.text[done:].strip():
            parts.append(replace(piece, text=piece.text[done:]))
        return parts or None

    def _places(self, prompt: str) -> list[tuple[int, str, str]]:
        places = []
        for text, source in dict(self._documents).items():
            start = prompt.find(text)
            while start >= 0:
                places.append((start, text, source))
                start = prompt.find(text, start + len(text))
        return places
