"""What every reader offers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ctxlab.readers.source import Source
from ctxlab.session.companions import CompanionPattern
from ctxlab.session.errors import InputError
from ctxlab.session.transcript import Transcript
from ctxlab.session.units import counted

T = TypeVar("T")


@dataclass
class Runs:
    """The run that was asked for, and a name for each run in the file."""

    transcript: Transcript
    names: Sequence[str] = ("",)

    @staticmethod
    def pick(runs: Sequence[T], run: int) -> T:
        """Runs are numbered from 1."""
        if not 1 <= run <= len(runs):
            raise InputError(f"There is no run {run}: the trace holds {counted(len(runs), 'run')}.")
        return runs[run - 1]


@dataclass(frozen=True, eq=False)
class Reader:
    """One trace format: how to recognise it, how to read it, and which other files belong to it."""

    format: str  # the name in `report --json`
    title: str
    detect: Callable[[Source], bool]  # looks only at the head of the source
    read: Callable[[Source, int], Runs]
    # Every other file that `read` may open, so that a change to one of them is noticed.
    companions: Callable[[Source], tuple[CompanionPattern, ...]] = lambda source: ()
    # Whether the file is only a part of another file's trace, as a sub-agent's is.
    is_part: Callable[[Source], bool] = lambda source: False
    # A format that is not JSON. It is asked first, and its `detect` starts from `source.first_bytes`.
    is_binary: bool = False
