"""Saving many sessions at once as `.ctxlab` files, for someone else to add up."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from enum import Enum, auto
from hashlib import blake2b
from pathlib import Path

from msgspec.structs import replace

from ctxlab.levers.policy import Policy
from ctxlab.overview.tasks import Step, each_done
from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.errors import InputError
from ctxlab.session.text import Trace
from ctxlab.session.units import counted
from ctxlab.storage.annotations import Annotations
from ctxlab.storage.library.database import opened
from ctxlab.storage.library.sessions import by_id
from ctxlab.storage.load import by_own_file, load_trace
from ctxlab.storage.saving import write_whole
from ctxlab.storage.serialization.encode import writable
from ctxlab.storage.serialization.schema import Document
from ctxlab.storage.shared_file import SUFFIX, document_bytes, shared_document
from ctxlab.storage.unread import Unread


class Redaction(Enum):
    """How much of each session is left out."""

    NONE = auto()
    TEXT = auto()  # its dates and its project's name stay
    ALL = auto()

    @classmethod
    def of(cls, everything: bool, text: bool = False) -> "Redaction":
        """From what the user asked to leave out."""
        return cls.ALL if everything else cls.TEXT if text else cls.NONE

    @property
    def sentence(self) -> str:
        """What the files hold."""
        if self is Redaction.NONE:
            return "They hold all their text, with any secret that the agent saw."
        kept = "They hold sizes, usage, prices and the names of tools and models, and no text, path or title."
        if self is Redaction.TEXT:
            return f"{kept} They keep their dates and their projects' names."
        return f"{kept} Without dates and projects, each counts under its file's date and folder."


@dataclass
class Exported:
    """The files that an export wrote, and the sessions that it could not."""

    folder: Path
    files: set[Path] = field(default_factory=set)
    failures: list[str] = field(default_factory=list)

    @property
    def sentence(self) -> str:
        failed = f" {counted(len(self.failures), 'session')} could not be saved." if self.failures else ""
        return f"Saved {counted(len(self.files), 'file')} in {self.folder}.{failed}"


def export_sessions(
    executor: Executor,
    projects: Mapping[OpenRequest, str],
    folder: Path,
    redaction: Redaction,
    policy: Policy | None = None,
) -> Iterator[Step | Exported]:
    """Write a file for each session, which `projects` lists with its project. The last result sums it up.

    A file is named by its content, so that the files of several people can share a folder.
    """
    exported = Exported(folder)
    tasks = {source: (source, project, redaction, policy) for source, project in projects.items()}
    for count, source, future in each_done(executor, _file_content, tasks):
        try:
            content = future.result()
        except InputError as error:
            exported.failures.append(f"{source.path}: {error.reason}")
        else:
            path = folder / f"session-{blake2b(content, digest_size=6).hexdigest()}{SUFFIX}"
            write_whole(path, content, make_folder=True)
            exported.files.add(path)
        yield Step("Saving sessions", count, len(tasks))
    yield exported


def session_document(trace: Trace, annotations: Annotations, project: str, redaction: Redaction) -> Document:
    """What a session's `.ctxlab` file holds. It names the project, unless everything is redacted."""
    named = redaction is not Redaction.ALL
    document = shared_document(trace, annotations, redaction is not Redaction.NONE, keeps_dates=named)
    return replace(document, text=replace(document.text, project=writable(project) * named))


def project_of_session(source: OpenRequest, trace: Trace) -> str:
    """The project that the overview counts a session under."""
    from ctxlab.storage.trace_files import examine, find_trace_files  # late: it loads the readers

    if source.library_id is not None:
        with opened() as db:
            if row := by_id(db, source.library_id):
                return str(row["project"])
    path = by_own_file(source, trace.text.run_names).path  # still a folder, if that holds one session
    files = find_trace_files([path], lambda files: map(examine, files), Unread())
    return trace.text.project or (min(files, key=lambda file: file.order).project if files else "")


def _file_content(source: OpenRequest, project: str, redaction: Redaction, policy: Policy | None) -> bytes:
    loaded = load_trace(source)
    annotations = loaded.annotations if policy is None else replace(loaded.annotations, policy=policy)
    return document_bytes(session_document(loaded.trace, annotations, project, redaction))
