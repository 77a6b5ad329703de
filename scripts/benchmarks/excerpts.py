"""A seeded month of sessions, each the opening of a real Claude Code log under new ids."""

import random
import re
import uuid
from pathlib import Path

_SESSION_ID = re.compile(rb'("sessionId": ?")[^"]*')
_CALL_ID = re.compile(rb'"(msg|req)_')
_MILLISECONDS = re.compile(rb'("timestamp": ?"[^".]*\.)\d{3}')
_MEDIAN_BYTES, _SPREAD = 150_000, 1.2  # the spread is that of the generated sessions' lengths


def write_excerpts(config: Path, real: Path, sessions: int = 1000) -> Path:
    """Write sessions under `config/projects`, and return that folder. 1,000 make about 300 MB.

    `real` has a folder for each project. No call is a copy of another, since each session has its own times.
    """
    rng = random.Random(4)
    logs = {path: log for path in sorted(real.glob("*/*.jsonl")) if b'"usage"' in (log := path.read_bytes())}
    longest = max(map(len, logs.values()))
    for number in range(sessions):
        size = min(round(_MEDIAN_BYTES * rng.lognormvariate(0, _SPREAD)), longest)
        source = rng.choice([path for path, log in logs.items() if len(log) >= size])
        log, session_id = logs[source] + b"\n", str(uuid.UUID(int=rng.getrandbits(128), version=4))
        opening = log[: log.index(b"\n", max(size, log.index(b'"usage"'))) + 1]
        opening = _SESSION_ID.sub(rb"\g<1>" + session_id.encode(), opening)
        opening = _MILLISECONDS.sub(
            rb"\g<1>%03d" % (number % 1000), _CALL_ID.sub(rb"\g<0>%d" % number, opening)
        )
        (folder := config / "projects" / source.parent.name).mkdir(parents=True, exist_ok=True)
        (folder / f"{session_id}.jsonl").write_bytes(opening)
    return config / "projects"
