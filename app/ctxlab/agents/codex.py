"""Codex CLI."""

from dataclasses import replace
from typing import Any

from ctxlab.agents.agent import Agent
from ctxlab.agents.description import TRIGGERS, Levers, OutputLimit
from ctxlab.agents.settings_file import SettingsFile, Table, Values, value_at
from ctxlab.agents.setup import Setup
from ctxlab.agents.switches import CodexSwitches
from ctxlab.levers.settings import Setting, Unit

_LIMIT, _WINDOW, _OUTPUT = "model_auto_compact_token_limit", "model_context_window", "tool_output_token_limit"
_COMPACTS_AT = 0.9  # of the window
_LOGGED_SHARE = 0.95  # of the window, which is what its logs call the window
_SHELL_CHARS = 40_000  # unless the model asks for more


class Codex(Agent):
    """Codex CLI, under `config.toml`."""

    key = "codex"
    title = "Codex CLI"
    about = (
        "Cuts the middle out of tool output above 48,000 characters. Compacts at 90% of the context window, "
        "and keeps the opening context and 20k tokens of the newest user messages."
    )
    file = "~/.codex/config.toml"
    syntax = "toml"
    switches = CodexSwitches()
    finding_out = (
        "`codex debug prompt-input` prints the instructions that Codex sends. Version 0.177.3 logs the tools "
        "of its default model, so from that version on ctxlab can divide it."
    )
    measured = (0, 177, 3)
    trigger_key = _LIMIT
    counts = "estimated"
    output_limit = OutputLimit(_OUTPUT, ("*",), chars_per_unit=4.8)
    lowest_trigger = 88_000
    lever_keys = ("compact.trigger", "compact.share", "compact.headroom", "cap.tokens", "cap.characters")
    settings = {  # noqa: RUF012
        _LIMIT: Setting(
            _LIMIT,
            Unit.TOKENS,
            "Compaction starts at this size, or at 90% of the context window if that is lower.",
            None,
            low=1,
            unset="auto",
        ),
        _OUTPUT: Setting(
            _OUTPUT,
            Unit.TOKENS,
            "A tool result is cut to 4.8 characters for each of these tokens. Shell output never goes much "
            f"over {_SHELL_CHARS:,} characters.",
            10_000,
            low=1,
            high=20_000,
        ),
        _WINDOW: Setting(
            _WINDOW,
            Unit.TOKENS,
            "The context window that Codex assumes for the model.",
            None,
            low=1000,
            high=1_000_000,
            unset="auto",
            advanced=True,
        ),
    }
    unmodelled = {  # noqa: RUF012
        "model_auto_compact_token_limit_scope": "changes what the compaction limit counts",
        "model_post_turn_compact_threshold_percent": "compacts at the end of a turn",
        "model_async_compact_threshold_percent": "compacts in the background",
        "compact_prompt": "changes the summary",
        "experimental_compact_prompt_file": "changes the summary",
        "model_instructions_file": "replaces the system prompt",
        "developer_instructions": "adds to the system prompt",
        "project_doc_max_bytes": "limits how much of AGENTS.md is sent",
        "model_reasoning_effort": "changes how much the model thinks",
        "model_catalog_json": "may change the model's window and limits",
    }
    other_keys = ("model", "model_provider", "approval_policy", "sandbox_mode", "mcp_servers", "projects")

    def trigger(self, values: Values, setup: Setup) -> int | None:
        highest: int | None
        if window := values.get(_WINDOW):
            highest = int(_COMPACTS_AT * window)
        else:
            highest = setup.window and self._older_trigger(round(self._share(setup) * setup.window), setup)
        return min(filter(None, (values.get(_LIMIT), highest)), default=None)

    def with_trigger(self, tokens: int, setup: Setup) -> Values:
        return {_LIMIT: self.clamped(_LIMIT, tokens)}

    def candidates(self, setup: Setup) -> dict[str, tuple[Any, ...]]:
        highest = self.trigger({}, setup) or TRIGGERS[-1]
        return {_LIMIT: tuple(each for each in TRIGGERS if each <= highest), _OUTPUT: (2000, 4000, 6000)}

    def _levers(self, values: Values, setup: Setup) -> Levers:
        trigger, share = self.trigger(values, setup), self._share(setup)
        return {
            "cap": {"tokens": None, "characters": self.output_limit.items(values[_OUTPUT]), "notice": 10},
            "compact": {
                "trigger": None if setup.window and trigger == round(share * setup.window) else trigger,
                "share": None if values[_WINDOW] else share,
                "counts": self.counts,
                "keep_prompts": 20_000,
                "keep_context": True,
                "instruction": 90,
                "preamble": 80,
            },
        }

    def _share(self, setup: Setup) -> float:
        """Of the window as the session has it. A logged one is no round number of tokens."""
        logged = setup.own and setup.window and round(setup.window / _LOGGED_SHARE) % 1000 == 0
        return round(_COMPACTS_AT / _LOGGED_SHARE, 6) if logged else _COMPACTS_AT

    def _file(self, table: Table) -> SettingsFile:
        """The profile that the file selects wins over its top level."""
        profiles, chosen = table.get("profiles"), table.get("profile")
        profile = profiles.get(chosen) if isinstance(profiles, dict) and isinstance(chosen, str) else None
        file = super()._file(table | profile if isinstance(profile, dict) else table)
        misplaced = [
            f"{key} stands under [{name[:60]}], where Codex does not read it. Move it above the first table."
            for name, inner in _tables(table)
            for key in self.settings
            if value_at(inner, key) is not None and not name.startswith("profiles.")
        ]
        return replace(file, warnings=tuple(misplaced))


def _tables(table: Table, path: str = "") -> list[tuple[str, Table]]:
    inner = [(f"{path}{name}", each) for name, each in table.items() if isinstance(each, dict)]
    return [*inner, *(found for name, each in inner for found in _tables(each, f"{name}."))]
