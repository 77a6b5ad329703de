"""What logs add to a call's token counts: how much was reasoning, what it cost, and what else was billed."""

from functools import lru_cache
from typing import Any

from msgspec.structs import asdict

from ctxlab.readers.values import Json, count, first, mapping, string
from ctxlab.session.model import Usage
from ctxlab.session.model_spec import Variant
from ctxlab.session.transcript import ItemisedUsage

_MOST_DOLLARS = 1e6


def itemised(
    usage: Usage | None,
    reasoning: object = None,
    cost: object = None,
    *,
    web_searches: object = None,
    cache_unknown: bool = False,
) -> Usage | None:
    """The usage with these details added. `cost` is a number, or an object with a `total`."""
    if not (usage and (reasoning or cost or web_searches or cache_unknown)):
        return usage
    dollars = mapping(cost).get("total", cost)
    is_cost = isinstance(dollars, int | float) and 0 < dollars < _MOST_DOLLARS
    details: dict[str, Any] = {
        "reasoning": count(reasoning or None),
        "cost": dollars if is_cost else 0,
        "web_searches": count(web_searches or None),
        "cache_unknown": cache_unknown,
    }
    added = {name: value for name, value in details.items() if value}
    return ItemisedUsage(**asdict(usage) | added) if added else usage


def web_searches(usage: Json) -> object:
    """The count of searches that the server ran, in Anthropic's usage or in a gateway's copy of it."""
    return mapping(usage.get("server_tool_use")).get("web_search_requests")


def long_writes(details: Json) -> int:
    """The tokens that OpenAI wrote to its 12-hour cache, from the details of a prompt's count."""
    return count(mapping(details.get("cache_write_tokens_details")).get("ttl_12h_tokens"))


def price_variant(response: Json) -> Variant:
    """The speed, service tier and region that a response names, in the price list's words."""
    usage = mapping(first(response, "usage", "usageMetadata", "usage_metadata"))
    tier = first(response, "service_tier", "serviceTier") or first(
        usage, "service_tier", "serviceTier", "trafficType", "traffic_type"
    )
    tier = tier.get("type") if isinstance(tier, dict) else tier  # Bedrock wraps it in an object
    return named_variant(string(tier), string(usage.get("speed")), string(usage.get("inference_geo")))


@lru_cache
def named_variant(tier: str, speed: str, region: str) -> Variant:
    """The same from the three names, each of which may be empty."""
    tier = tier.lower().removeprefix("on_demand_")  # Vertex writes ON_DEMAND_FLEX
    named = {
        "processing" if tier == "batch" else "service_tier": tier,
        "speed": speed,
        "inference_geo": region,
    }
    return tuple((key, value) for key, value in named.items() if value)
