"""The order of a chain's rows, and the time of a request among them. Both ways of reading go by these."""

from typing import Protocol, TypeVar

_LONGEST_WAIT_SECONDS = 120


class _Linked(Protocol):
    @property
    def uuid(self) -> str: ...
    @property
    def parent(self) -> str: ...


Linked = TypeVar("Linked", bound=_Linked)


def parents_first(rows: list[Linked]) -> list[Linked]:
    """File order, except that a row written just before its parent follows it."""
    unplaced = {row.uuid for row in rows if row.uuid}
    waiting: dict[str, list[Linked]] = {}
    ordered: list[Linked] = []
    for row in rows:
        if row.parent in unplaced:
            waiting.setdefault(row.parent, []).append(row)
            continue
        if not waiting:
            ordered.append(row)
            unplaced.discard(row.uuid)
            continue
        ready = [row]
        while ready:
            ordered.append(placed := ready.pop())
            unplaced.discard(placed.uuid)
            ready += reversed(waiting.pop(placed.uuid, []))
    return rows if waiting else ordered  # if the links make a loop, only the file's order is left


def request_time(answered: float, last_input: float) -> float:
    """The log has no request time. The last input stands in, unless the answer came much later."""
    earliest = answered - _LONGEST_WAIT_SECONDS
    return earliest if last_input < earliest else answered if last_input > answered else last_input
