import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from ctxlab.analysis.money import divide_cost
from ctxlab.overview.gathering import gather
from ctxlab.overview.spend import By, DateRange, Spend
from ctxlab.overview.summary import folded, timeline
from ctxlab.replay.replayer import Replayer
from ctxlab.session.errors import InputError
from ctxlab.storage.examples import MIGRATION
from ctxlab.storage.home import library_file
from ctxlab.storage.importing import import_paths
from ctxlab.storage.library.listing import list_sessions, totals
from ctxlab.storage.own_rates import save_own_rates
from tests.storage.helpers import ask, chat, example, fill_home


def gathered(*paths):
    with ThreadPoolExecutor(1) as executor:
        return gather(paths, executor)


def spend_of(*paths, **days):
    return Spend(gathered(*paths).ledgers, DateRange(**days))


def costs(spend, by):
    return {group.key: group.cost for group in spend.groups(by)}


def run_sql(statement):
    connection = sqlite3.connect(library_file())
    with connection:
        rows = connection.execute(statement).fetchall()
    connection.close()
    return rows


@pytest.fixture
def zone(monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("The time zone cannot be changed here.")

    def choose(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield choose
    monkeypatch.undo()
    time.tzset()


def test_layers_and_misses_are_those_of_the_sessions_own_report():
    session = example().session
    money, spend = divide_cost(Replayer(session).recorded, session), spend_of(MIGRATION)
    for by, rows in ((By.LAYER, money.by_layer), (By.MISS, money.by_miss)):
        assert costs(spend, by) == pytest.approx({row.title: row.dollars for row in rows}, rel=1e-5)
    assert not library_file().exists()


def test_every_grouping_adds_up_to_the_total_of_the_list(private_home):
    fill_home(private_home)
    folders = [path for path in private_home.iterdir() if path.name.startswith(".")]
    from_files = spend_of(*folders)
    import_paths(folders)
    spend, listed = spend_of(), totals([entry.id for entry in list_sessions()])
    assert (len(spend.calls), spend.unpriced_calls) == (listed.calls, listed.unpriced_calls)
    for by in By:
        assert sum(costs(spend, by).values()) == pytest.approx(listed.cost)
        assert costs(from_files, by) == pytest.approx(costs(spend, by))


def test_a_copied_call_counts_once_and_the_longest_holder_stands_for_it(tmp_path):
    chat("One", "Two").write(tmp_path / "first.jsonl")
    ask(chat("One", "Two"), "Three").write(tmp_path / "resumed.jsonl")
    spend = spend_of(tmp_path)
    assert (len(spend.calls), spend.copied_calls) == (6, 4)
    assert spend.cost == pytest.approx(spend_of(tmp_path / "resumed.jsonl").cost)
    assert spend.session.tolist() == [0, 0, 0, 0, 1, 1]
    assert spend.weights == {spend.ledgers[1]: 1}


def test_each_call_counts_on_its_own_local_day(tmp_path, zone):
    log = chat("One", "Two")
    for row, moment in zip(log.rows, ["18:10"] * 4 + ["18:20"] * 4, strict=True):
        row["timestamp"] = f"2026-03-01T{moment}:00.000Z"
    log.write(tmp_path / "a.jsonl")
    zone("UTC")
    assert [(each.key, each.calls) for each in spend_of(tmp_path).groups(By.DAY)] == [("2026-03-01", 4)]
    zone("NPT-5:45")  # its midnight is at 18:15
    spend, monday = spend_of(tmp_path), spend_of(tmp_path, since=date(2026, 3, 2))
    assert [(each.key, each.calls) for each in spend.groups(By.DAY)] == [("2026-03-01", 2), ("2026-03-02", 2)]
    assert [each.key for each in spend.groups(By.WEEK)] == ["2026-02-23", "2026-03-02"]
    assert monday.cost == pytest.approx(costs(spend, By.DAY)["2026-03-02"])
    assert list(monday.weights.values()) == pytest.approx([monday.cost / spend.cost])
    assert spend_of(tmp_path, until=date(2026, 2, 28)).groups(By.PROJECT) == []


def test_a_range_that_ends_before_it_starts_is_refused():
    with pytest.raises(InputError, match="before it starts"):
        DateRange(date(2026, 3, 2), date(2026, 3, 1))


def test_no_sessions_cost_nothing():
    spend = spend_of()
    assert (spend.cost, spend.sessions, spend.weights) == (0, [], {})
    assert all(spend.groups(by) == [] for by in By)


def test_a_kept_ledger_follows_the_session_and_the_users_rates(tmp_path):
    chat("One").write(tmp_path / "a.jsonl")
    import_paths([tmp_path])
    assert len(spend_of().calls) == 2
    chat("One", "Two").write(tmp_path / "a.jsonl")
    import_paths([tmp_path])
    before = spend_of()
    assert len(before.calls) == 4
    save_own_rates(before.groups(By.MODEL)[0].key, {"input": 100, "output": 100})
    assert spend_of().cost == pytest.approx(totals([1]).cost)
    assert spend_of().cost > 2 * before.cost


@pytest.mark.parametrize("damage", ["DELETE FROM ledgers", "UPDATE ledgers SET calls = x'00', facts = '{'"])
def test_a_lost_or_damaged_ledger_is_made_again_without_the_log(tmp_path, damage):
    chat("One").write(tmp_path / "a.jsonl")
    import_paths([tmp_path])
    cost, kept = spend_of().cost, run_sql("SELECT * FROM ledgers")
    (tmp_path / "a.jsonl").unlink()
    run_sql(damage)
    assert spend_of().cost == cost
    assert run_sql("SELECT * FROM ledgers") == kept


def test_a_damaged_session_is_named_and_the_others_count(tmp_path):
    chat("One").write(tmp_path / "a.jsonl")
    chat("Two", prefix="other", second=100).write(tmp_path / "b.jsonl")
    import_paths([tmp_path])
    run_sql("DELETE FROM ledgers")
    run_sql("UPDATE recordings SET document = x'00' WHERE session_id = 1")
    found = gathered()
    assert [ledger.source.library_id for ledger in found.ledgers] == [2]
    assert [place for place, _ in found.unread.failures] == ["Session 1"]


@pytest.mark.parametrize("by", [By.LAYER, By.MISS, By.MODEL])
def test_the_sessions_of_a_bar_add_up_to_it(tmp_path, by):
    chat("One").write(tmp_path / "a.jsonl")
    spend = Spend(gathered(MIGRATION, tmp_path).ledgers, with_synthetic=True)
    spent, groups = timeline(spend, By.MONTH, by), folded(spend.groups(by), 2)
    assert [sum(bar.sessions.values()) for bar in spent.bars] == pytest.approx(spent.costs.sum(axis=0))
    assert [sum(each.sessions.values()) for each in groups] == pytest.approx([each.cost for each in groups])
    assert spent.costs.any()
