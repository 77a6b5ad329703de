"""Array types and index arithmetic that measuring, replaying and analysis share."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """Each `range(start, start + size)`, end to end."""
    return np.asarray((starts - sizes.cumsum() + sizes).repeat(sizes) + np.arange(sizes.sum()))


def run_starts(values: Ints) -> Ints:
    """The places at which a value differs from the one before it, with the first."""
    is_start = np.ones(len(values), bool)
    is_start[1:] = values[1:] != values[:-1]
    return is_start.nonzero()[0]


def bytes_at(data: bytes, starts: Ints, size: int) -> NDArray[np.uint64]:
    """A row for each start, with the next `size` bytes as 64-bit numbers. Zeros follow the data's end."""
    windows = np.ndarray((len(data) + 1,), f"V{size}", data + bytes(size), strides=(1,))
    return windows[starts].view("<u8").reshape(-1, size // 8)
