"""Naming the project that a trace belongs to."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path, PureWindowsPath

from ctxlab.readers.source import Source
from ctxlab.readers.values import mapping, string
from ctxlab.session.folder_memory import remembered

# Where agents and their users keep git worktrees. The first that matches names the project.
_WORKTREE_LAYOUTS = tuple(
    re.compile(pattern)
    for pattern in (
        r"/\.codex/worktrees/[^/]+/([^/]+)",
        r"/(?:\.cursor/worktrees|\.claude-worktrees|conductor/workspaces)/([^/]+)/.",
        r"^(?:\w:)?/(?:root|(?:home|Users)/[^/]+)/\.?worktrees/([^/]+)",
        r"/([^/]+)/(?:\.[^/]+/|\.)?worktrees/.",
        r"/([^/]+?)[-._]worktrees/.",
    )
)
_GIT_LINK = re.compile(r"gitdir: (?:.*/)?([^/.][^/]*?)(?:/\.git|/\.bare|\.git)/worktrees/")


def project_of(source: Source) -> str:
    """The project of the folder that the agent worked in, or else the folder that holds the trace."""
    for item in source.head_items:
        for fields in (item, mapping(item.get("payload")), mapping(item.get("info"))):
            if folder := string(fields.get("cwd") or fields.get("directory")):
                return remembered((project_in, folder), partial(project_in, folder))
    folder_path = source.path.parent
    return (folder_path.parent if folder_path.name == "chats" else folder_path).name


def project_in(folder: str) -> str:
    """The name of a working folder, or of the repository if the folder is in one of its git worktrees."""
    path = PureWindowsPath(folder)  # it splits at either slash
    spelt = path.as_posix()
    named = (found[1] for layout in _WORKTREE_LAYOUTS if (found := layout.search(spelt[:4096])))
    # Looking into a network share would contact a host that the trace names.
    linked = "" if spelt.startswith("//") else _linked_repository(Path(folder))
    return linked or next(named, path.name or folder)


def _linked_repository(folder: Path) -> str:
    """A worktree that is still on this computer has a `.git` file that points into its repository."""
    with suppress(OSError, ValueError):
        for parent in (folder, *folder.parents) if folder.is_absolute() and folder.is_dir() else ():
            if (link := parent / ".git").is_file():
                with link.open(encoding="utf-8") as file:
                    found = _GIT_LINK.match(file.readline(4096).replace("\\", "/"))
                return found[1] if found else ""
            if link.exists():
                break
    return ""
