"""Every harness, and the one that a trace came from."""

from collections.abc import Iterable, Mapping

from ctxlab.providers.models import claude_version, gpt_version
from ctxlab.session.errors import InputError
from ctxlab.session.model import Session
from ctxlab.session.model_spec import ModelSpec
from ctxlab.tuning.harnesses.agents import AGENT_HARNESSES
from ctxlab.tuning.harnesses.apis import ANTHROPIC, OPENAI
from ctxlab.tuning.harnesses.frameworks import LANGCHAIN, OPENHANDS, SWE_AGENT
from ctxlab.tuning.harnesses.harness import Harness
from ctxlab.tuning.inputs import Profile

HARNESSES = {
    harness.key: harness
    for harness in (
        ANTHROPIC,
        OPENAI,
        *AGENT_HARNESSES,
        SWE_AGENT,
        OPENHANDS,
        LANGCHAIN,
    )
}


def harness_named(name: str) -> Harness:
    """The harness with this key. Raises InputError if there is none."""
    if name not in HARNESSES:
        raise InputError(f"There is no harness {name[:60]!r}. The harnesses are {', '.join(HARNESSES)}.")
    return HARNESSES[name]


def harness_of(trace_format: str, model: str) -> Harness:
    """The harness that a format names, or else the API of the model's provider, or else LangChain."""
    provider = ANTHROPIC if claude_version(model) else OPENAI if gpt_version(model) else LANGCHAIN
    return HARNESSES.get(trace_format, provider)


def main_model(session: Session) -> ModelSpec:
    """The spec of the model that the main agent ended on."""
    return session.models[session.threads[0].calls[-1].model]


def own_harness(session: Session) -> Harness:
    """The harness that a session ran on, or its stand-in."""
    return harness_of(session.format, main_model(session).name)


def usual_harness(profiles: Iterable[Profile]) -> Harness:
    """The harness that most of the money was spent on, or else that most sessions ran on."""
    costs: dict[Harness, list[float]] = {harness: [] for harness in HARNESSES.values()}
    for profile in profiles:
        costs[harness_of(profile.format, profile.model)].append(profile.cost)
    return max(costs, key=lambda harness: (sum(costs[harness]), len(costs[harness])))


def on_other_harnesses(harness: Harness, profiles: Mapping[int, Profile]) -> dict[int, str]:
    """The sessions that a harness's settings would not reach, each with a sentence that says so.

    If none ran on it, the question is what they would all cost there.
    """
    if any(each.format == harness.key for each in profiles.values()):
        others = [session for session, each in profiles.items() if each.format != harness.key]
    elif any(harness_of(each.format, each.model) is harness for each in profiles.values()):
        others = [session for session, each in profiles.items() if each.format in HARNESSES]
    else:
        others = []
    return dict.fromkeys(
        others, f"The advice is for {harness.title}. Tune other agents' sessions on their own."
    )
