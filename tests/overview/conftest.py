import json

import pytest

from ctxlab.cli import options
from tests.cli.conftest import ctxlab  # noqa: F401


@pytest.fixture
def overview(ctxlab, monkeypatch):  # noqa: F811
    """The command's JSON, from one process."""
    monkeypatch.setattr("ctxlab.cli.overview.running_on", lambda jobs: options.running_on(1))

    def run(*args):
        result = ctxlab("overview", *args, "--json")
        assert result.status == 0, result.err
        return json.loads(result.out)

    return run
