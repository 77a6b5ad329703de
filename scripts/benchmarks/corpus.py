"""A seeded month of Claude Code sessions, laid out as the agent's own folder is.

Its proportions follow those of real logs, as docs/performance.md sets out. 1,000 sessions make about 300 MB.
"""

import base64
import os
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.long_log import Agent, Record, Writer, write_records

_FIRST_DAY, _DAYS = datetime(2026, 3, 2, tzinfo=UTC), 30
_PROJECTS = {"billing": 8, "storefront": 5, "search": 3, "mobile": 2, "infra": 1, "docs": 1}
_MODELS = {"claude-sonnet-4-5-20250929": 6, "claude-opus-4-5-20251101": 3, "claude-haiku-4-5-20251001": 1}
_MOST_CALLS = 600
_WITH_SUBAGENT, _RESUMED = 0.1, 0.03  # shares of the sessions


def write_corpus(config: Path, sessions: int = 1000) -> Path:
    """Write sessions under `config/projects`, and return that folder. `config` suits CLAUDE_CONFIG_DIR.

    Half have under 12 calls and a few have hundreds. Some have a sub-agent, and some go on in a second file,
    which repeats the first.
    """
    rng = random.Random(2)
    writer, written = Writer(rng), 0
    while written < sessions:
        agent = _new_agent(rng, writer, *rng.choices(list(_PROJECTS), list(_PROJECTS.values())))
        folder = config / "projects" / f"-home-dev-{agent.project}"
        records = list(agent.session(_calls(rng)))
        agent.write(folder / f"{agent.session_id}.jsonl", records)
        written += 1
        if rng.random() < _WITH_SUBAGENT:
            agent.write_subagent(folder / agent.session_id / "subagents", rng.randint(3, 30))
        elif rng.random() < _RESUMED and written < sessions:
            agent.resume()
            agent.write(folder / f"{agent.session_id}.jsonl", [*records, *agent.session(_calls(rng))])
            written += 1
    return config / "projects"


def write_with_agents_beside(config: Path, sessions: int) -> Path:
    """Write short sessions into one folder, each with an `agent-*.jsonl` beside it, as version 2.0 did."""
    rng = random.Random(3)
    writer, folder = Writer(rng), config / "projects" / "-home-dev-billing"
    for _ in range(sessions):
        agent = _new_agent(rng, writer, "billing")
        agent.write(folder / f"{agent.session_id}.jsonl", list(agent.session(5)))
        agent.write_subagent(folder, 3)
    return config / "projects"


def _calls(rng: random.Random) -> int:
    return min(_MOST_CALLS, 1 + int(rng.lognormvariate(2.4, 1.2)))


def _new_agent(rng: random.Random, writer: Writer, project: str) -> "_EverydayAgent":
    start = _FIRST_DAY + timedelta(days=rng.randrange(_DAYS), hours=rng.uniform(7, 19))
    agent = _EverydayAgent(rng, writer, start)
    agent.project, (agent.model,) = project, rng.choices(list(_MODELS), list(_MODELS.values()))
    return agent


class _EverydayAgent(Agent):
    """Adds what real logs hold besides the conversation: signatures, hooks and copies of files."""

    project = ""
    _agent_id = ""
    _result_lines = 3.5

    def resume(self) -> None:
        """Go on under a new id."""
        self.session_id = self._new_id()

    def write(self, path: Path, records: list[Record]) -> None:
        """Write a file that is dated at its last record."""
        os.utime(write_records(path, iter(records)), (self._now.timestamp(), self._now.timestamp()))

    def write_subagent(self, folder: Path, calls: int) -> None:
        """Write the file of a sub-agent of this session."""
        child = _EverydayAgent(self.random, self._writer, self._last_call)
        child.project, child.session_id, child.model = self.project, self.session_id, list(_MODELS)[-1]
        child._agent_id = f"a{self.random.getrandbits(64):016x}"
        child.write(folder / f"agent-{child._agent_id}.jsonl", list(child._turn(calls)))

    def _call(self, uses_tool: bool) -> Iterator[Record]:
        yield from super()._call(uses_tool)
        if self.random.random() < 0.5:
            reminder = {"type": "hook_success", "hookName": "PostToolUse", "content": self._writer.text(4)}
            self._window += 60
            yield self._row("attachment", attachment=reminder)
        for _ in range(self.random.randint(0, 2)):
            hook = {"type": "hook_progress", "hookEvent": "PreToolUse", "command": self._writer.text(2)}
            yield self._row("progress", data=hook, toolUseID=f"toolu_{self._new_id()}")
        if self.random.random() < 0.25:
            yield self._row("system", subtype="turn_duration", durationMs=self.random.randint(900, 90_000))
        if self.random.random() < 0.5:
            backup = {"backupFileName": self._new_id(), "version": 1}
            files = dict.fromkeys(self.random.sample(self._writer.paths, 3), backup)
            yield {"type": "file-history-snapshot", "snapshot": {"trackedFileBackups": files}}

    def _opening(self, said: str) -> list[Record]:
        if self.random.random() < 0.5:
            return super()._opening(said)
        signature = base64.b64encode(self.random.randbytes(1800)).decode()
        return [{"type": "thinking", "thinking": said, "signature": signature}]

    def _result(self, use: Record) -> Record:
        row = super()._result(use)
        if use["name"] == "Edit":
            row["toolUseResult"] = {"originalFile": self._writer.text(130)}
        return row

    def _usage(self, output: int) -> Record:
        counts = super()._usage(output)
        written = counts["cache_creation_input_tokens"]
        counts["cache_creation"] = {"ephemeral_5m_input_tokens": written, "ephemeral_1h_input_tokens": 0}
        return counts | {
            "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
            "service_tier": "standard",
            "inference_geo": "",
            "iterations": [counts | {"type": "message"}],
            "speed": "standard",
        }

    def _row(self, kind: str, **fields: object) -> Record:
        row = super()._row(kind, **fields)
        row |= {"cwd": f"/home/dev/{self.project}", "entrypoint": "cli", "gitBranch": "main"}
        return row | {"isSidechain": True, "agentId": self._agent_id} if self._agent_id else row
