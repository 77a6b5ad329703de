"""The sessions to tune on, and what is known of each once it has been opened."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from os.path import commonpath, realpath
from pathlib import Path

from msgspec.structs import replace

from ctxlab.agents.setup import Setup
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.model import Session
from ctxlab.session.text import TextStore
from ctxlab.session.units import shortened

_MOST_NAMED = 3


@dataclass(frozen=True, eq=False)
class SweepInput:
    """A named session to tune on: either loaded already, or a request to open it."""

    name: str
    source: OpenRequest | Session
    leave_out_unpriced: bool = False  # count an unpriced helper as free, where the costs go to no program
    text: TextStore = field(default_factory=TextStore)  # of a loaded session, for the user's own function

    @property
    def key(self) -> str:
        """An identifier that is the same for one session, however its path was spelt."""
        if isinstance(self.source, Session):
            return str(id(self.source))
        return f"{realpath(self.source.path)}#{self.source.run}"


@dataclass(frozen=True)
class Profile:
    """The facts about an opened session that no policy changes."""

    title: str
    format: str
    model: str  # the main agent's last
    window: int | None
    runs: int
    calls: int
    output: int
    outcome: float | None
    task: str  # equal for trials of one task; empty if unknown
    unpriced: str  # a sentence that says why, if it is
    estimated: bool
    incomplete: bool  # something was paid for that the log leaves out
    partly_priced: bool  # its costs leave out the calls of an unpriced model
    without_cache_counts: bool
    poor_fit: bool  # of the cache model
    damaged: bool
    synthetic: bool
    floor: int  # the lowest compaction trigger worth advising
    setup: Setup  # of the agent that recorded it
    cost: float = 0  # as recorded; 0 if unpriced
    # The model, sizes and times of the main agent's calls. A copy's is the start of its holder's.
    signature: bytes = b""


def named(open_requests: Iterable[OpenRequest], within: Iterable[Path] = ()) -> list[SweepInput]:
    """Each session once, named by as much of its path as tells it from the others.

    A name keeps all of the path that lies `within` these folders, whatever else they hold.
    """
    unique = list({replace(each, path=Path(realpath(each.path))): each for each in open_requests}.values())
    paths = [Path(realpath(open_request.path)) for open_request in unique]
    folders = [*(path.parent for path in paths), *(Path(realpath(folder)) for folder in within)]
    one_drive = len({folder.anchor for folder in folders}) == 1
    shared = len(Path(commonpath(folders)).parts) if one_drive else 0
    of_several = {path for path, open_request in zip(paths, unique, strict=True) if open_request.run > 1}
    return [
        SweepInput(
            "/".join(path.parts[shared:]) + (f", run {open_request.run}" if path in of_several else ""),
            open_request,
        )
        for path, open_request in zip(paths, unique, strict=True)
    ]


def name_some(titles: Sequence[str]) -> str:
    """The first few sessions by title, and how many more there are."""
    shown = titles if len(titles) <= _MOST_NAMED + 1 else titles[:_MOST_NAMED]
    *first, last = [f"“{title}”" for title in shown]
    if more := len(titles) - len(shown):
        first, last = [*first, last], f"{more:,} more"
    return f"{', '.join(first)} and {last}" if first else last


def titled(name: str, profile: Profile) -> str:
    """A session's name with its title in front, since agents name their logs by id."""
    title = shortened(profile.title, 60)
    return name if profile.title in name else f"{title} · {name}"
