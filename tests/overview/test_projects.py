import json

import pytest

from ctxlab.readers.project import project_in
from ctxlab.storage.billing import billed_sessions
from ctxlab.storage.importing import import_paths
from ctxlab.storage.library.database import opened
from ctxlab.storage.library.listing import list_sessions
from ctxlab.storage.library.projects import join_worktrees
from tests.readers.test_injected import gemini
from tests.storage.helpers import chat


@pytest.mark.parametrize(
    "folder",
    [
        "/Users/dev/code/shop",
        "/Users/dev/code/shop/.claude/worktrees/113",
        "/Users/dev/code/shop/.claude/worktrees/268/.build/scenario/cwd",
        "C:\\code\\shop\\.claude\\worktrees\\fix",
        "/srv/shop/.worktrees/fix",
        "/srv/shop/worktrees/fix",
        "/home/dev/shop-worktrees/shop-4te",
        "/home/dev/shop.worktrees/fix/src",
        "/home/dev/.codex/worktrees/1a2b/shop",
        "/home/dev/.cursor/worktrees/shop/xyz",
        "/home/dev/.claude-worktrees/shop/brave-newton",
        "/home/dev/worktrees/shop/fix",
        "/Users/dev/conductor/workspaces/shop/lisbon",
    ],
)
def test_a_worktree_goes_with_its_project(folder):
    assert project_in(folder) == "shop"


def test_a_worktree_of_any_name_is_known_by_its_link(tmp_path):
    (source := tmp_path / "shop-fix" / "src").mkdir(parents=True)
    link = source.parent / ".git"
    link.write_text("gitdir: /code/shop/.git/worktrees/shop-fix\n")
    assert project_in(str(source)) == "shop"
    link.write_text("gitdir: ../.git/modules/shop-fix\n")  # a submodule
    assert project_in(str(source.parent)) == "shop-fix"


@pytest.mark.parametrize("log_is_gone", [False, True])
def test_a_stored_sessions_project_is_mended(tmp_path, log_is_gone):
    folder = "/code/shop/.claude/worktrees/113"
    chat(f"Read {folder}/a.py" if log_is_gone else "Hello", cwd=folder).write(tmp_path / "a.jsonl")
    import_paths([tmp_path])
    if log_is_gone:
        (tmp_path / "a.jsonl").unlink()
    with opened() as db:
        db.execute("UPDATE sessions SET project = '113'")
        join_worktrees(db)
    assert list_sessions()[0].project == "shop"


@pytest.mark.parametrize(
    "opening",
    [
        "<session_context>\n- **Workspace Directories:**\n  - /code/shop/.claude/worktrees/113\n  - /other\n",
        "This is the Gemini CLI. We are setting up the context.\nI am working in the directory: C:\\shop\n",
        "<session_context>I'm currently working in the following directories:\n  - /code/shop\n  - /other\n",
    ],
)
def test_gemini_cli_names_its_folder_only_to_the_model(tmp_path, opening):
    (path := tmp_path / "session.json").write_text(json.dumps(gemini(opening)[0]), "utf-8")
    import_paths([path])
    assert [each.project for each in (*billed_sessions([path]), *list_sessions())] == ["shop", "shop"]
