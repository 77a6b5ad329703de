"""The synthetic sessions that ship with ctxlab."""

from pathlib import Path

from ctxlab_resources import RESOURCES

_FOLDER = RESOURCES / "examples"
MIGRATION = _FOLDER / "migration.jsonl.gz"
EXAMPLES: dict[str, Path] = {  # by title
    "Migration agent": MIGRATION,
    "Migration agent, with a handbook": _FOLDER / "migration-handbook.jsonl.gz",
    "Legal research, all up front": _FOLDER / "legal.jsonl.gz",
    "Legal research, with an index": _FOLDER / "legal-index.jsonl.gz",
    "Support agent, before": _FOLDER / "support-before.jsonl.gz",
    "Support agent, after": _FOLDER / "support-after.jsonl.gz",
    "Support runs, before": _FOLDER / "support-runs-before.jsonl.gz",
    "Support runs, after": _FOLDER / "support-runs-after.jsonl.gz",
    "Support runs, repeated": _FOLDER / "support-runs-repeated.jsonl.gz",
    "Research agent": _FOLDER / "research.jsonl.gz",
}


def is_example(path: Path) -> bool:
    """Whether the path is that of a bundled example. The name comes first, since resolving is slow."""
    return path.name.endswith(".gz") and path.resolve().parent == _FOLDER.resolve()
