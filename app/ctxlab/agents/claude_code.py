"""Claude Code."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ctxlab.agents.agent import Agent
from ctxlab.agents.description import Levers, OutputLimit
from ctxlab.agents.settings_file import SettingsFile, Table, Values, nested, subtables, value_at
from ctxlab.agents.setup import Setup, TestedCall, roundest
from ctxlab.agents.switches import ClaudeCodeSwitches
from ctxlab.levers.cache import Cache
from ctxlab.levers.cap import Cap, limit_by_tool
from ctxlab.levers.policy import Policy, levers_of
from ctxlab.levers.settings import Setting, Unit
from ctxlab.providers.cache.rules import FIVE_MINUTES
from ctxlab.session.blocks import EditKind
from ctxlab.session.model import Session, ThreadKind

_WINDOW, _ON, _IDLE = "autoCompactWindow", "autoCompactEnabled", "idleCompaction"
_PERCENT = "env.CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"
_SHELL, _MCP = "bashOutputMaxChars", "env.MAX_MCP_OUTPUT_TOKENS"
_TTL, _SUBAGENT_TTL = "promptCacheTtl", "subagentPromptCacheTtl"

_OUTPUT_RESERVE = 20_000
_HEADROOM = _OUTPUT_RESERVE + 13_000
_WINDOWS = tuple(1000 * each for each in (100, 115, 130, 150, 175, 200, 250, 300, 400, 500, 700, 1000))
# Public logs of 2.1.149 keep no call and reload files, and 2.1.358 does the opposite. The line is a guess.
_KEEPS_LAST_CALL_FROM = (2, 1, 200)
_RELOADS, _KEEPS_LAST_CALL = "reloads files", "keeps the last call"
_LIFETIMES = ("5m", "1h")


class ClaudeCode(Agent):
    """Claude Code, under `settings.json`."""

    key = "claude-code"
    title = "Claude Code"
    about = (
        "Replaces long shell and MCP output with a preview. Compacts 33k tokens below the context window, "
        "and keeps the last call. Older versions reload five files instead."
    )
    file = ".claude/settings.json"
    syntax = "json"
    switches = ClaudeCodeSwitches()
    finding_out = (
        "Run /context in Claude Code to see the prefix divided. Version 2.1.358 logs its system prompt and "
        "tools, so from that version on ctxlab can divide it."
    )
    measured = (2, 1, 358)
    trigger_key = _WINDOW
    switch_key = _ON
    counts = "estimated"
    output_limit = OutputLimit(_SHELL, ("Bash", "PowerShell"))
    lowest_trigger = 139_000
    lever_keys = (
        *("compact.trigger", "compact.share", "compact.headroom"),
        *("cap.tokens", "cap.per_tool", "cap.characters", "cache.ttl", "cache.subagent_ttl"),
    )
    settings = {  # noqa: RUF012
        _WINDOW: Setting(
            _WINDOW,
            Unit.TOKENS,
            "Compaction starts 33k tokens below this. Auto is the model's context window.",
            None,
            low=_WINDOWS[0],
            high=_WINDOWS[-1],
            most=_WINDOWS[-1],
            unset="auto",
        ),
        _SHELL: Setting(
            _SHELL,
            Unit.COUNT,
            "Shell output with more characters than this is saved to a file. The model gets its path and a "
            "preview of 2,000 characters.",
            30_000,
            low=4000,
            high=128_000,
            most=128_000,
        ),
        _TTL: Setting(
            _TTL,
            Unit.CHOICE,
            "The cache lifetime (TTL) of the main conversation. Auto is 1h on a subscription and 5m with an "
            "API key.",
            None,
            choices=_LIFETIMES,
            unset="auto",
        ),
        _SUBAGENT_TTL: Setting(
            _SUBAGENT_TTL,
            Unit.CHOICE,
            "The cache lifetime of sub-agents and helpers. Auto is 5m.",
            None,
            choices=_LIFETIMES,
            unset="auto",
            advanced=True,
        ),
        _ON: Setting(_ON, Unit.FLAG, "Turns automatic compaction on or off.", True, advanced=True),
        _IDLE: Setting(
            _IDLE,
            Unit.FLAG,
            "Allows a long conversation to be compacted during a break. The what-if keeps or undoes the "
            "idle compactions in the log, and adds none.",
            True,
            advanced=True,
        ),
        _MCP: Setting(
            "MAX_MCP_OUTPUT_TOKENS",
            Unit.TOKENS,
            "An MCP result longer than this is saved to a file. ctxlab assumes the same preview as for "
            "shell output.",
            25_000,
            low=1,
            high=50_000,
            advanced=True,
        ),
        _PERCENT: Setting(
            "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE",
            Unit.COUNT,
            "Compaction starts at this percentage of (context window − 20k), if that is sooner.",
            None,
            low=1,
            high=100,
            most=100,
            unset="off",
            advanced=True,
        ),
    }
    unmodelled = {  # noqa: RUF012
        "precomputeCompactionEnabled": "lets a summary be written ahead of its compaction",
        "skillListingBudgetFraction": "sizes the list of skills in the prompt",
        "skillListingMaxDescChars": "sizes the list of skills in the prompt",
        "autoMemoryEnabled": "adds or removes memory in the prompt",
        "includeGitInstructions": "changes the system prompt",
        "outputStyle": "changes the system prompt",
        "alwaysThinkingEnabled": "changes how much the model thinks",
        "effortLevel": "changes how much the model thinks",
        "env.MAX_THINKING_TOKENS": "changes how much the model thinks",
        "env.ENABLE_TOOL_SEARCH": "changes which tool definitions are sent",
        "env.CLAUDE_CODE_MAX_OUTPUT_TOKENS": "moves the compaction trigger when it is under 20,000",
        "env.CLAUDE_CODE_MAX_CONTEXT_TOKENS": "changes the window",
        "env.CLAUDE_CODE_FILE_READ_MAX_OUTPUT_TOKENS": "limits what Read returns",
        "env.CLAUDE_CODE_IDLE_COMPACT_MIN_TOKENS": "decides when a break brings a compaction",
        "env.DISABLE_PROMPT_CACHING": "turns the cache off, as cache.mode=off does here, but as a key",
        "env.DISABLE_MICROCOMPACT": "stops the clearing of old results",
    }
    other_keys = ("permissions", "statusLine", "enabledPlugins", "env", "modelSettings", "hooks.PreToolUse")

    def defaults(self, setup: Setup) -> dict[str, Any]:
        """An unset lifetime depends on the account, so it is the one that the log shows."""
        seen = {
            key: ttl for key in (_TTL, _SUBAGENT_TTL) for ttl in _LIFETIMES if f"{key} {ttl}" in setup.habits
        }
        return super().defaults(setup) | seen

    def trigger(self, values: Values, setup: Setup) -> int | None:
        window = min(filter(None, (values.get(_WINDOW), setup.window)), default=None)
        if window is None or values.get(_ON) is False:
            return None
        trigger = max(window - _HEADROOM, 0)
        if window == setup.window:
            trigger = self._older_trigger(trigger, setup)
        if percent := values.get(_PERCENT):
            return int(min(trigger, (window - _OUTPUT_RESERVE) * percent // 100))
        return int(trigger)

    def with_trigger(self, tokens: int, setup: Setup) -> Values:
        return {_ON: True, _WINDOW: self.clamped(_WINDOW, tokens + _HEADROOM)}

    def candidates(self, setup: Setup) -> dict[str, tuple[Any, ...]]:
        return {
            _WINDOW: tuple(each for each in _WINDOWS if each <= (setup.window or each)),
            _SHELL: (8000, 16_000, 24_000),
            _TTL: _LIFETIMES,
        }

    def values_for(self, policy: Policy, setup: Setup) -> dict[str, Any]:
        values = super().values_for(policy, setup)
        cap, cache = (levers_of(policy).get(key) for key in ("cap", "cache"))
        if isinstance(cap, Cap) and cap.enabled:
            tokens = limit_by_tool(cap.per_tool, cap.tokens)("mcp__*")
            values |= {_MCP: int(tokens)} if tokens < float("inf") else {}
        if isinstance(cache, Cache) and cache.enabled and cache.mode != "off":
            others = cache.ttl if cache.subagent_ttl == "same" else cache.subagent_ttl
            values |= {
                key: ttl for key, ttl in ((_TTL, cache.ttl), (_SUBAGENT_TTL, others)) if ttl in _LIFETIMES
            }
        return values

    def _levers(self, values: Values, setup: Setup) -> Levers:
        defaults, older = self.defaults(setup), _RELOADS in setup.habits
        ttl, subagent_ttl = (
            "recorded" if values[key] in (None, defaults[key]) else values[key]
            for key in (_TTL, _SUBAGENT_TTL)
        )
        trigger = self.trigger(values, setup)
        return {
            "cap": {
                "tokens": None,
                "per_tool": [f"mcp__*={values[_MCP]}"],
                "characters": self.output_limit.items(values[_SHELL]),
                "preview": 2000,
                "notice": 70,
            },
            "compact": {
                "trigger": None if setup.window and trigger == setup.window - _HEADROOM else trigger,
                "headroom": _HEADROOM if values[_ON] else None,
                "counts": self.counts,
                "keep_recent": int(_KEEPS_LAST_CALL in setup.habits or not setup.own),
                "reload_files": 5 if older else 0,
                "cache": "trimmed",
                "instruction": 1250,
                "preamble": 200,
                "keep_recorded_at": setup.idle_compactions if values[_IDLE] and values[_ON] else (),
            },
            "cache": {
                "enabled": {ttl, subagent_ttl} != {"recorded"},
                "ttl": ttl,
                "subagent_ttl": subagent_ttl,
            },
        }

    def _cuts_more(self, values: Values, present: Values, setup: Setup) -> bool:
        mcp = values[_MCP] < min(present[_MCP], dict(setup.longest)[_MCP])
        return mcp or super()._cuts_more(values, present, setup)

    def _with_habits(self, setup: Setup, session: Session) -> Setup:
        own = [
            edit for edit in session.threads[0].edits() if edit.kind is EditKind.COMPACT and edit.automatic
        ]
        older = setup.is_before(*_KEEPS_LAST_CALL_FROM)
        habits = {_KEEPS_LAST_CALL} if (any(edit.keep_only for edit in own) if own else not older) else set()
        # The trace's own compactions show what comes back, reloaded files among it.
        habits |= {_RELOADS} if older and not own else set()
        for key, kind in ((_TTL, ThreadKind.MAIN), (_SUBAGENT_TTL, ThreadKind.SUBAGENT)):
            usages = [
                call.usage for thread in session.threads if thread.kind is kind for call in thread.calls
            ]
            long = sum(usage.cache_write_1h for usage in usages)
            short = sum(usage.cache_write for usage in usages) - long
            if bool(long) != bool(short):
                habits.add(f"{key} {'1h' if long else '5m'}")
        mcp = (
            block.tokens
            for block in session.agent_blocks()
            if block.is_result and block.tool.startswith("mcp__")
        )
        return replace(setup, habits=frozenset(habits), longest=((_MCP, max(mcp, default=0)),))

    def _with_compactions(self, setup: Setup, calls: list[TestedCall]) -> Setup:
        """One that follows a break, and that no trigger explains, is an idle compaction."""
        after_break = [
            call
            for call in calls
            if call.compaction and call.compaction.automatic and call.idle > FIVE_MINUTES
        ]
        rest = super()._with_compactions(setup, [call for call in calls if call not in after_break])
        trigger = rest.fired or self.trigger({}, rest) or 0
        idle = [call for call in after_break if call.size < max(0.9 * trigger, rest.unfired)]
        setup = super()._with_compactions(setup, [call for call in calls if call not in idle])
        return replace(setup, idle_compactions=tuple(call.number for call in idle))

    def _roundest_trigger(self, low: float, high: int, setup: Setup) -> Values:
        window = roundest(low + _HEADROOM, high + _HEADROOM)
        if window >= _WINDOWS[0]:
            return {_WINDOW: self.clamped(_WINDOW, window)}
        percent = 100 * high // ((setup.window or _WINDOWS[0]) - _OUTPUT_RESERVE)
        return {_PERCENT: self.clamped(_PERCENT, percent)}

    def _shown_limit(self, lengths: list[int], setup: Setup) -> Values:
        """A lower limit leaves only previews, which do not tell it. A higher one lets longer results in."""
        default, longest = self.settings[_SHELL].default, max(lengths, default=0)
        if longest > 1.1 * default and not setup.is_before(*self.measured):
            return {_SHELL: self.clamped(_SHELL, -(-longest // 10_000) * 10_000)}
        return {}

    def _table(self, values: Values, setups: Sequence[Setup]) -> Table:
        return nested({key: str(value) if key.startswith("env.") else value for key, value in values.items()})

    def _file(self, table: Table) -> SettingsFile:
        """A variable in `env` wins over the key that means the same."""
        table, warnings = dict(table), []

        def variable(name: str) -> Any:
            return value_at(table, f"env.{name}")

        def is_set(*names: str) -> bool:
            return any(str(variable(name)).lower() in ("1", "true", "yes", "on") for name in names)

        if type(chars := table.get(_SHELL)) is int:
            table[_SHELL] = self.clamped(_SHELL, chars)
        if type(window := table.get(_WINDOW)) is int and window != self.clamped(_WINDOW, window):
            warnings.append(
                f"Claude Code ignores an {_WINDOW} outside 100,000 to 1,000,000, and so does ctxlab."
            )
            del table[_WINDOW]
        values = dict(super()._file(table).values)
        if _SHELL not in values and (length := variable("BASH_MAX_OUTPUT_LENGTH")) is not None:
            declared = replace(self.settings[_SHELL], low=1, most=10**9)
            values[_SHELL] = min(declared.parse("env.BASH_MAX_OUTPUT_LENGTH", length), declared.default)
            if int(declared.parse("", length)) > declared.default:
                warnings.append(f"BASH_MAX_OUTPUT_LENGTH above 30,000 raises nothing. Set {_SHELL}.")
        if is_set("DISABLE_AUTO_COMPACT", "DISABLE_COMPACT"):
            values[_ON] = False
        if is_set("ENABLE_PROMPT_CACHING_1H"):
            values = {_TTL: "1h", _SUBAGENT_TTL: "1h"} | values
        for key, name in ((_TTL, "PROMPT_CACHE_TTL"), (_SUBAGENT_TTL, "SUBAGENT_PROMPT_CACHE_TTL")):
            if ttl := variable(f"CLAUDE_CODE_{name}"):
                values[key] = self.settings[key].parse(f"env.CLAUDE_CODE_{name}", ttl)
        if is_set("FORCE_PROMPT_CACHING_5M"):
            values |= {_TTL: "5m", _SUBAGENT_TTL: "5m"}
        by_model = {
            model: {
                _WINDOW: self.settings[_WINDOW].parse(f"modelSettings.{model[:60]}.{_WINDOW}", own[_WINDOW])
            }
            for model, own in subtables(table, "modelSettings")
            if _WINDOW in own
        }
        if (window := variable("CLAUDE_CODE_AUTO_COMPACT_WINDOW")) is not None:
            declared = replace(self.settings[_WINDOW], low=1, most=10**9, unset="")
            values[_WINDOW] = self.clamped(
                _WINDOW, declared.parse("env.CLAUDE_CODE_AUTO_COMPACT_WINDOW", window)
            )
            by_model = {}
        if is_set("CLAUDE_CODE_DISABLE_1M_CONTEXT"):
            values[_WINDOW] = min(values.get(_WINDOW) or 200_000, 200_000)
        return SettingsFile(values, by_model, tuple(warnings))
