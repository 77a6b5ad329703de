"""Files that earlier releases wrote. If one of these fails, change the code: never the files."""

import gzip
import json
import re
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest
from msgspec import Struct

from ctxlab.levers import policy
from ctxlab.overview.gathering import gather
from ctxlab.overview.spend import Spend
from ctxlab.overview.summary import notes_on
from ctxlab.session.assumptions import OpenRequest
from ctxlab.storage.home import library_file
from ctxlab.storage.importing import import_paths
from ctxlab.storage.library import database
from ctxlab.storage.library.listing import list_sessions
from ctxlab.storage.library.search import search_library
from ctxlab.storage.load import load_trace
from ctxlab.storage.policies import read_policy
from ctxlab.storage.serialization import schema
from ctxlab.storage.serialization.decode import decode_annotations, decode_trace
from ctxlab.storage.serialization.encode import encode_document
from ctxlab.storage.serialization.upgrade import upgraded
from tests.frozen.facts import facts
from tests.storage.helpers import chat, figures

FOLDERS = sorted(Path(__file__).parent.glob("version-*"))
every_version = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def expected(folder, name):
    return json.loads((folder / "expected.json").read_text("utf-8"))[name]


def install_library(folder):
    library_file().parent.mkdir()
    library_file().write_bytes(gzip.decompress((folder / "library.db.gz").read_bytes()))


@every_version
def test_a_policy_keeps_every_value(folder):
    saved = tomllib.loads((folder / "policy.toml").read_text("utf-8"))
    read = read_policy(folder / "policy.toml").to_dict()
    del saved["version"]
    assert {lever: {name: read[lever][name] for name in table} for lever, table in saved.items()} == saved


@every_version
def test_shared_files_open_whole_and_agree(folder):
    readings = {name: load_trace(OpenRequest(folder / name)) for name in ("whole.ctxlab", "redacted.ctxlab")}
    saved = read_policy(folder / "policy.toml")
    for name, loaded in readings.items():
        assert (facts(loaded), loaded.annotations.policy) == (expected(folder, name), saved)
    whole, redacted = (figures(loaded.trace, saved) for loaded in readings.values())
    assert whole == redacted and whole[1]["totals"]["prompt"] < whole[0]["totals"]["prompt"]


@every_version
def test_a_library_opens_whole_and_still_takes_sessions(folder, tmp_path):
    install_library(folder)
    (entry,) = list_sessions()
    loaded = load_trace(entry.open_request)
    assert facts(loaded) == expected(folder, "library")
    assert loaded.annotations.policy == read_policy(folder / "policy.toml")
    assert search_library("loyalty", [entry.id])
    assert len(import_paths([chat("New").write(tmp_path / "log.jsonl")]).added) == 1


@every_version
def test_every_field_and_name_is_still_read(folder):
    stored = msgspec.convert(expected(folder, "every field"), schema.Document)
    again = encode_document(decode_trace(stored), decode_annotations(stored.annotations))
    assert set(stored.session.warnings) <= {notice.text for notice in again.session.notices}
    assert (again.session, again.text, again.annotations.pins) == (
        upgraded(stored).session,
        stored.text,
        stored.annotations.pins,
    )
    for table, names in expected(folder, "names").items():
        assert set(names) <= set(getattr(schema, table))


def test_todays_versions_and_schema_are_frozen():
    def tables():
        with database.opened() as db:
            return db.schema, db.execute("PRAGMA user_version").fetchone()[0]

    todays = tables()
    library_file().unlink()
    library_file().parent.rmdir()
    install_library(FOLDERS[-1])
    assert library_file().read_bytes()[60:64] == database.VERSION.to_bytes(4)  # SQLite's user_version
    assert sorted(tables()[0].split(";")) == sorted(todays[0].split(";"))
    assert (
        json.loads(gzip.decompress((FOLDERS[-1] / "whole.ctxlab").read_bytes()))["ctxlab"] == schema.VERSION
    )
    assert tomllib.loads((FOLDERS[-1] / "policy.toml").read_text("utf-8"))["version"] == policy.VERSION


def test_every_column_and_stored_field_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "file-formats.md").read_text("utf-8")
    with database.opened() as db:
        tables = [table for table in db.tables if not re.match("_|sqlite_|blocks_fts", table.name)]
        names = {name for table in tables for name in (table.name, *table.columns_dict)}
    stored = (each for each in vars(schema).values() if isinstance(each, type) and issubclass(each, Struct))
    names |= {name for each in stored if each is not Struct for name in each.__struct_fields__}
    assert names - set(re.findall(r"`(\w+)`", page)) == set()


def test_the_documented_queries_run():
    install_library(FOLDERS[-1])
    page = (Path(__file__).parents[2] / "docs" / "file-formats.md").read_text("utf-8")
    by_month, by_tool = re.findall(r"^SELECT .*?;", page, re.MULTILINE | re.DOTALL)
    with database.opened() as db:
        dollars = sum(row["dollars"] for row in db.query(by_month))
        assert dollars == pytest.approx(expected(FOLDERS[-1], "library")["totals"]["cost"], abs=0.02)
        assert db.execute(by_tool).fetchone()[0] == "Read"


@every_version
def test_the_overview_says_when_an_earlier_release_read_the_logs(folder):
    install_library(folder)
    with ThreadPoolExecutor(1) as executor:
        notes = " ".join(notes_on(Spend(gather([], executor).ledgers)))
    assert ("An earlier release of ctxlab imported 1 session." in notes) == (folder != FOLDERS[-1])
