"""What a search over many sessions saves itself, without changing a score."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from ctxlab.agents.registry import AGENTS, setup_of
from ctxlab.analysis.attention.recall import RecallOptions
from ctxlab.analysis.comparison import compare
from ctxlab.levers.policy import Policy, active_levers
from ctxlab.replay.replayer import Replayer
from ctxlab.session.assumptions import OpenRequest
from ctxlab.storage.importing import import_paths
from ctxlab.storage.own_rates import save_own_rates
from ctxlab.tuning import recent_replayers, tasks
from ctxlab.tuning.inputs import named
from ctxlab.tuning.recent_replayers import RecentReplayers
from ctxlab.tuning.scores import Score, score
from ctxlab.tuning.table import RECORD, ScoreTable
from tests.overview.test_overview_command import long_log
from tests.readers.claude_log import exchange


def test_many_sessions_share_connections_and_a_bad_one_costs_only_itself(tmp_path, monkeypatch):
    paths = [exchange(prompt=1000 + n).write(tmp_path / f"{n:02}.jsonl") for n in range(60)]
    import_paths(paths, jobs=1)
    paths[31].write_text("Not a log")
    made, connect = [], sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda *given, **named: made.append(1) or connect(*given, **named)
    )
    table = ScoreTable(named(map(OpenRequest, paths)))
    with ThreadPoolExecutor(1) as executor:
        for batch in table.batches(table.missing([RECORD]), executor, 1):
            table.take(batch)
    view = table.view([RECORD])
    assert view.scores[0, :, Score.PEAK].tolist() == [1000 + n for n in range(60) if n != 31]
    assert ([name for name, _ in view.skipped], len(made)) == (["31.jsonl"], 20)


def test_settings_are_idle_only_where_they_turn_no_lever_on(tmp_path):
    session, agent = long_log(40).open(tmp_path).session, AGENTS["claude-code"]
    setup = setup_of(session)
    policies = [
        agent.policy({key: each}) for key, values in agent.candidates(setup).items() for each in values
    ]
    idle = [policy.is_idle_in(setup) for policy in policies]
    assert idle == [not active_levers(policy.for_setup(setup)) for policy in policies]
    assert set(idle) == {True, False}
    assert not policies[idle.index(True)].with_settings({"cap.tokens": 100}).is_idle_in(setup)


def test_a_kept_replayer_gives_a_new_ones_scores_and_follows_new_rates(tmp_path):
    session, recall = long_log(20).open(tmp_path).session, RecallOptions()
    packed = tasks.prepare(session, recall).packed
    for policy in (
        Policy({"cap.tokens": 100}),
        Policy({"compact.trigger": "30k"}),
        Policy({"cap.tokens": 900}),
    ):
        (row,) = tasks.score_policies(packed, [policy], recall)
        assert row.tolist() == score(compare(Replayer(session), policy), recall)
    other, costs = Policy({"model.name": "my-model"}), []
    for rate in (1, 2):
        save_own_rates("my-model", {"input": rate, "output": rate})
        costs.append(tasks.score_policies(packed, [other], recall)[0, Score.COST])
    assert costs[1] == pytest.approx(2 * costs[0])


def test_the_replayers_that_were_used_longest_ago_go_first(tmp_path, monkeypatch):
    monkeypatch.setattr(recent_replayers, "MOST_CALLS", 2)
    session, recent, made = exchange().open(tmp_path).session, RecentReplayers(), []
    for key in "abacab":
        with recent.borrowed(key, lambda key=key: made.append(key) or Replayer(session)):
            pass
    assert "".join(made) == "abcb"
