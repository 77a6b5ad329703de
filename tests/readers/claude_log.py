"""Small Claude Code logs. Each row follows the one before it, unless it is given a `parentUuid`."""

import json
from datetime import UTC, datetime

from ctxlab.readers.source import Source
from ctxlab.session.assumptions import OpenRequest
from ctxlab.storage.billing import priced
from ctxlab.storage.load import open_trace
from ctxlab.storage.trace_files import TraceFile
from ctxlab.storage.usage_runs import usage_run

MODEL = "claude-opus-4-5-20251101"


def text(words):
    return {"type": "text", "text": words}


def tool_use(tool_id, name="Bash", **arguments):
    return {"type": "tool_use", "id": tool_id, "name": name, "input": arguments}


def tool_result(tool_id, content, **fields):
    return [{"type": "tool_result", "tool_use_id": tool_id, "content": content, **fields}]


class Log:
    def __init__(self, prefix="row", second=0, **common):
        self.rows, self.last = [], None
        self._prefix, self._second = prefix, second
        self._common = {"sessionId": "session-1", "isSidechain": False, **common}

    def add(self, kind, **fields):
        """Returns the row's uuid."""
        self._second += 1
        uuid = f"{self._prefix}-{len(self.rows)}"
        time = datetime.fromtimestamp(1_770_000_000 + self._second, UTC).isoformat()
        links = {"uuid": uuid, "parentUuid": self.last, "timestamp": time}
        self.rows.append({"type": kind, **links, **self._common, **fields})
        self.last = uuid
        return uuid

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def reply(self, block, prompt=1000, output=6, id=None, model=MODEL, usage=None, **fields):
        message = {
            "id": id or f"msg-{self._prefix}-{len(self.rows)}",
            "role": "assistant",
            "model": model,
            "content": [text(block) if isinstance(block, str) else block],
            "usage": {"input_tokens": prompt, "output_tokens": output, **(usage or {})},
        }
        return self.add("assistant", message=message, **fields)

    def compact(self, summary, **metadata):
        links = {"parentUuid": None, "logicalParentUuid": self.last}
        self.add("system", subtype="compact_boundary", compactMetadata=metadata, **links)
        return self.user(summary, isCompactSummary=True)

    def write(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(row) + "\n" for row in self.rows), "utf-8")
        return path

    def open(self, folder):
        """Every log that a test opens must also give the same calls from its usage alone."""
        trace = open_trace(OpenRequest(path := self.write(folder / "session-1.jsonl")))
        billed = priced(usage_run(TraceFile.at(path, True), 1, Source(path, usage_only=True))[0], {})
        calls = [call for thread in trace.session.threads for call in thread.calls]
        assert [(each.time, each.usage) for each in billed.calls] == [(c.time, c.usage) for c in calls]
        return trace


def exchange(question="Hello", prompt=1000, **options):
    """A log of one question and its answer."""
    log = Log(**options)
    log.user(question)
    log.reply("Done.", prompt)
    return log
