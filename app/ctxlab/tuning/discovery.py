"""From the files and folders that the user names to the sessions in them."""

import os
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from ctxlab.session.assumptions import OpenRequest
from ctxlab.session.errors import InputError
from ctxlab.session.folder_memory import remembering_folders

# These join files that only a search of the whole folder finds, so they open as one of its runs.
_SCATTERED_FORMATS = ("api-log", "codex", "opencode")


def discover(open_requests: Sequence[OpenRequest], every_run: bool) -> tuple[list[OpenRequest], list[str]]:
    """A request for each session in these files and folders, and any notes on the search.

    A folder stands for all the traces in it. With `every_run`, a file stands for all its runs.
    """
    found: list[OpenRequest] = []
    notes: list[str] = []
    search, runs_of = remembering_folders(_search), remembering_folders(_runs)
    for open_request in open_requests:
        is_folder = open_request.run == 1 and os.path.isdir(open_request.path)  # noqa: PTH112 (it never raises)
        files, folder_runs = search(open_request, notes) if is_folder else ([open_request], [])
        found += [run for file in files for run in (runs_of(file) if every_run else [file])] + folder_runs
    return found, notes


def _search(folder: OpenRequest, notes: list[str]) -> tuple[list[OpenRequest], list[OpenRequest]]:
    """The traces that open by themselves, and those that must open through the folder."""
    # Late, since the window has no use for the readers.
    from ctxlab.readers.folders import MOST_FILES, MOST_TRACES, find_traces
    from ctxlab.readers.notices import NoticeCollector
    from ctxlab.readers.registry import reader_for
    from ctxlab.readers.source import Source
    from ctxlab.storage.trace_files import shared_files

    notices = NoticeCollector(folder.path)
    traces = find_traces(folder.path, reader_for, notices, None, MOST_FILES)
    shared = shared_files(folder.path)
    if len(traces) < 2 and not shared:
        return [folder], []
    notes += [notice.text for notice in notices.collected()]
    files, runs = shared, []
    for run, (path, companions) in enumerate(traces.items(), 1):
        is_offered = run <= MOST_TRACES  # later ones open alone, without their scattered parts
        if (
            is_offered
            and companions
            and (reader := reader_for(Source(path)))
            and reader.format in _SCATTERED_FORMATS
        ):
            runs.append(replace(folder, run=run))
        else:
            files.append(path)
    return [replace(folder, path=path) for path in sorted(files)], runs


def _runs(file: OpenRequest) -> list[OpenRequest]:
    from ctxlab.readers.registry import read_trace

    with suppress(InputError):  # opening it will say why
        return [replace(file, run=run) for run, _ in enumerate(read_trace(file.path)[1].names, 1)]
    return [file]
