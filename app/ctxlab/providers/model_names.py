"""Which listed model a name stands for, whatever route, region or date a log wraps it in."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ctxlab.providers import supplement
from ctxlab.providers.models import claude_version
from ctxlab.session.collector import collector_stopped
from ctxlab.session.model_spec import Variant

if TYPE_CHECKING:
    from genai_prices.data_snapshot import DataSnapshot
    from genai_prices.types import ModelInfo

_LONGEST_NAME = 500
_SELF_HOSTED = re.compile(
    r"ollama|vllm|sglang|lm[-_ ]?studio|llama[-_.]?(cpp|file)|^mlx|triton|xinference|oobabooga"
    r"|self[-_]?hosted|^(local(ai|host)?|tgi|oss|hf\.co)$"
)
_PATH = re.compile(r"^[/~.]|^[a-z]:/|\\|//")
# Only their makers serve these, so a gateway of any name passes them on. Open weights have a price per host.
_CLOSED_WEIGHTS = re.compile(
    r"claude|gemini|grok|gpt-(?!oss)|chatgpt|codex|o[134]\b|ft:|deepseek-(chat|reasoner)$"
)
_PROXIES = frozenset({"litellm", "litellm_proxy"})
_PROVIDER_AND_COLON = re.compile(r"^(?!ft:|arn:)([a-z][a-z_-]+):(?=[a-z])")  # as in "openai:gpt-5"
_BEDROCK = re.compile(r"(?:(?P<region>[a-z-]+)\.)?(?P<maker>anthropic|openai|amazon|meta|mistral|deepseek)\.")
_VERTEX_REGION = re.compile(r"/locations/(?!global/)")
_FINE_TUNE = re.compile(r"^(ft:[^:]+):.*|(\.ft-).*")  # what follows names the customer
_CLAUDE_REVISION = re.compile(r"-v\d(?::\d)?(?=@|$)|@(?:default|latest)$")
# Endings that name a release of the same model. Any other ending may be another model, at another price.
_RELEASE = re.compile(
    r"(?:-(?:20\d\d-?[01]\d-?[0-3]\d|[01]\d-?[0-3]\d|[01]\d-20\d\d|00\d|latest|preview|customtools|v\d(?::\d)?))*"
    r"[-@]?$"
)


class Listing(NamedTuple):
    """A model that genai-prices or the supplement knows."""

    public_name: str
    provider: str
    info: "ModelInfo | None"  # None if only the supplement has it
    family: str  # the name without its release, as the supplement spells it
    variant: Variant  # what the name itself says about the price, such as a region


def public_model_name(model: str) -> str | None:
    """The model's name with no route, account, path or fine-tune's id. None unless it is publicly listed."""
    found = listing(model)
    return found.public_name if found else None


def listing_at(host: str, model: str) -> Listing | None:
    """The listing of a model whose log names its host apart, such as "ollama" or "groq"."""
    if not host:
        return listing(model)
    return None if _SELF_HOSTED.search(host.lower()) else listing(f"{host}/{model}") or listing(model)


@cache
def listing(model: str) -> Listing | None:
    """What the name stands for. None for a self-hosted model, or one that only resembles a listed one."""
    full = _PROVIDER_AND_COLON.sub(r"\1/", model.strip().lower().removesuffix("[1m]"))
    *routes, name = full.split("/")
    routes = [route for route in routes if route not in _PROXIES]
    if len(full) > _LONGEST_NAME or _PATH.search(full) or any(map(_SELF_HOSTED.search, routes)):
        return None
    name, bedrock = _FINE_TUNE.sub(r"\1\2", name), _BEDROCK.match(name)
    if bedrock and bedrock["maker"] != "anthropic":
        return _listed(name, "aws") or _listed(name[bedrock.start("maker") :], "aws")
    found = None
    if claude_version(name):
        found = _claude(name[bedrock.end() :] if bedrock else name)
        region = bedrock["region"] if bedrock else "vertex" if _VERTEX_REGION.search(full) else None
        if found and region:
            kind = region if region in ("global", "us-gov") else "regional"
            found = found._replace(variant=(*found.variant, ("region", kind)))
    elif _CLOSED_WEIGHTS.match(name) or not routes:
        found = _listed(name, "openai" if name.startswith("ft:") else None)
    return found or _on_route(routes, name)


def _claude(name: str) -> Listing | None:
    standard = _CLAUDE_REVISION.sub("", name).replace("@", "-").removesuffix("-fast")
    found = _listed(standard, "anthropic")
    if found is None and (family := _family(standard)) in supplement.MODELS:
        found = Listing(standard, "anthropic", None, family, ())
    if found and name.endswith("-fast"):
        return found._replace(public_name=f"{standard}-fast", variant=(("speed", "fast"),))
    return found


def _on_route(routes: list[str], name: str) -> Listing | None:
    """The model in the list of the host that its route names, as in `groq/openai/gpt-oss-120b`."""
    if not routes:
        return None
    hosted = "/".join([*routes[1:], name])
    found = _listed(hosted, routes[0].removesuffix("_ai"))
    if found and (found.provider != "openai" or _CLOSED_WEIGHTS.match(name)):  # "openai/" is any such server
        return found._replace(public_name=f"{found.provider}/{hosted}")
    return _listed("/".join([*routes, name]), None) if routes[0] in ("accounts", "@cf") else None


def _listed(name: str, provider_id: str | None) -> Listing | None:
    try:
        provider, info = _price_list().find_provider_model(name, None, provider_id, None)
    except LookupError:
        return None
    # The list matches many names by a part, which would give `…-distill-8b` or a new version this price.
    matched_by_part = info.is_match(f"{name}~") or info.is_match(f"~{name}")
    if matched_by_part and _family(name) not in map(_family, (info.id.lower(), *_spellings(info.match))):
        return None
    return Listing(name, provider.id, info, _family(info.id.lower()), ())


@cache
@collector_stopped()
def _price_list() -> "DataSnapshot":
    # Imported here because it takes 0.3 s, and the window's own process never needs it.
    from genai_prices.data_snapshot import get_snapshot

    return get_snapshot()


def _family(name: str) -> str:
    return _RELEASE.sub("", name, count=1)


def _spellings(clause: object) -> Iterator[str]:
    """The names, and parts of names, in one of the list's rules for matching."""
    for value in vars(clause).values():
        if isinstance(value, str):
            yield value.lower()
        else:
            yield from (spelling for inner in value for spelling in _spellings(inner))
