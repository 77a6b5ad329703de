"""Where each distinctive string stands in a session. Strings are serial numbers here."""

from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from msgspec import Struct

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Int32s: TypeAlias = "NDArray[np.int32]"
NOT_IN_TEXT = 2**31 - 1  # the `edge` of a string that is only in its block's label

# Bits of Copies.flags
IN_LABEL = 1  # the block's path or command holds the string
IS_RESULT = 2
FROM_COMPACTION = 4  # the block came with a recorded compaction, so a what-if may never have it


class StringKind(IntEnum):
    """What a distinctive string looks like."""

    NAME = 0  # a compound identifier
    PATH = 1
    URL = 2
    ID = 3  # a hash, a UUID or a code of letters and digits
    NUMBER = 4


class Copies(NamedTuple):
    """One entry for each block that holds a string, ordered by string and then by arrival."""

    string: Int32s
    block: Int32s
    arrival: Int32s  # the first call that could have sent the block
    size: Int32s  # the block's tokens as recorded
    offset: Int32s  # tokens from the start of the block to the first occurrence
    edge: Int32s  # the tokens that must be kept at each end of the block for an occurrence to survive
    flags: Int32s


class Uses(NamedTuple):
    """One entry for each string that a call's output shares with an earlier block, ordered by call."""

    call: Int32s
    string: Int32s
    block: Int32s  # the part of the output that holds it


class ThreadStrings(Struct, frozen=True):
    """Tables of 32-bit integers, packed so that a session compares and pickles cheaply."""

    packed_copies: bytes = b""
    packed_uses: bytes = b""

    @property
    def copies(self) -> Copies:
        return Copies(*_columns(self.packed_copies, len(Copies._fields)))

    @property
    def uses(self) -> Uses:
        return Uses(*_columns(self.packed_uses, len(Uses._fields)))


class ReuseIndex(Struct, frozen=True):
    """Holds only the strings that some call went on to use."""

    kinds: tuple[StringKind, ...] = ()  # by string
    threads: tuple[ThreadStrings, ...] = ()

    def of_thread(self, thread: int) -> ThreadStrings:
        return self.threads[thread] if thread < len(self.threads) else ThreadStrings()


def _columns(packed: bytes, count: int) -> Int32s:
    import numpy as np  # late, since a worker that only reads usage has no use for it

    return np.frombuffer(packed, "<i4").reshape(count, -1)
