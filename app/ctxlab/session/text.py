"""The words of a session. No figure depends on them."""

from typing import NamedTuple

from msgspec import Struct

from ctxlab.session.model import Session


class TextStore(Struct, frozen=True):
    """A session's titles and texts. It is empty for a redacted session."""

    title: str = ""
    texts: tuple[str, ...] = ()  # by block id
    labels: tuple[str, ...] = ()  # by block id: a path, a command or a first line
    thread_names: tuple[str, ...] = ()
    run_names: tuple[str, ...] = ()
    strings: tuple[str, ...] = ()  # by their serial numbers in Session.reuse
    task: str = ""  # a benchmark's name for it, which all its trials share
    project: str = ""  # where a `.ctxlab` file or a reader gives it; else the first records do
    sandbox: tuple[tuple[str, str], ...] = ()  # the name and value of each slider that invented it

    def text(self, block_id: int) -> str:
        return self.texts[block_id] if 0 <= block_id < len(self.texts) else ""

    def label(self, block_id: int) -> str:
        return self.labels[block_id] if 0 <= block_id < len(self.labels) else ""

    def string(self, serial: int) -> str:
        return self.strings[serial] if serial < len(self.strings) else f"string {serial + 1}"

    def thread_name(self, thread: int) -> str:
        return self.thread_names[thread] if thread < len(self.thread_names) else ""


class Trace(Struct, frozen=True):
    """An opened trace: the measured session and its text."""

    session: Session
    text: TextStore = TextStore()


class WrittenText(NamedTuple):
    """The text that the user's function gave a block."""

    text: str
    strings: tuple[int, ...]  # the distinctive ones that it holds, by their serial numbers
    head: float  # the share of the block's own text that it starts with
    tail: float  # and ends with


WrittenTexts = dict[tuple[int, int], WrittenText]  # by the block's id and tokens
