"""How near an agent's simulated compactions and clearings come to those that it recorded."""

import pytest

from ctxlab.agents.registry import agent_of
from ctxlab.analysis.comparison import compare
from ctxlab.storage.load import replayer_for
from tests.shared_traces import needs_shared, shared_trace


@needs_shared
@pytest.mark.parametrize(
    "name",
    [
        "claude-code/code-insights-replayed",
        "claude-code/entire-cli-microcompact",
        "codex/entire-graph",
        "codex/git-sync-parent",
        "opencode/nimbus-pruned",
    ],
)
def test_simulating_them_again_changes_the_cost_by_under_three_percent(name):
    session = shared_trace(name).session
    agent, replayer = agent_of(session.format), replayer_for(session)
    setup = agent.setup(session)
    present = agent.policy(agent.changed(agent.present(setup), setup), setup)
    # Any general setting on top has the edits simulated, even one that changes nothing.
    again = compare(replayer, present.with_settings({"notes.enabled": False}))
    assert any(edit.simulated for edit in again.simulated.main.edits)
    assert again.realistic.cost == pytest.approx(again.recorded_realistic.cost, rel=0.03)
