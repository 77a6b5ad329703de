from datetime import UTC, datetime

import pytest
from genai_prices.data_snapshot import get_snapshot

from ctxlab.providers.prices import OwnRates, PriceList, fit_window, tool_fee
from ctxlab.replay.replayer import Replayer
from ctxlab.session.model_spec import Rates
from tests.sessions import Script


def quote(model, day="2026-12-01", **variant):
    time = datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()
    return PriceList({}).quote(model, time, tuple(variant.items()))


def spec(model, day="2026-12-01", **variant):
    return quote(model, day, **variant).spec


@pytest.mark.parametrize("model", ["", "our-gateway", "claude-opus-9", "claude-sonnet-4-9", "gpt-5.9"])
def test_an_unknown_model_is_unpriced_and_so_is_the_total(model):
    assert not spec(model).priced
    assert Replayer(Script(spec=spec(model)).user(100).call().session()).recorded.cost is None


@pytest.mark.parametrize(
    "model",
    [
        "claude-sonnet-4-5-20250929",
        "litellm_proxy/anthropic/claude-sonnet-4-5",
        "litellm_proxy/anthropic.claude-sonnet-4-5-20250929-v1:0",
        "global.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "claude-sonnet-4-5@20250929",
        "claude-sonnet-4-5[1m]",
    ],
)
def test_every_spelling_has_the_same_rates(model):
    assert spec(model).rates(1000) == Rates(3, 0.3, 3.75, 6, 15)


def test_a_tier_starts_above_its_threshold():
    sonnet = spec("claude-sonnet-4-5")

    assert (sonnet.rates(200_000).input, sonnet.rates(200_001)) == (3, Rates(6, 0.6, 7.5, 12, 22.5))


@pytest.mark.parametrize(
    ("model", "day", "rate"),
    [
        ("claude-opus-4-6", "2026-03-12", 10),
        ("claude-opus-4-6", "2026-03-14", 5),
        ("deepseek-chat", "2025-06-01T12:00", 0.27),
        ("deepseek-chat", "2025-09-10", 0.56),
        ("deepseek-chat", "2026-04-10", 0.28),
    ],
)
def test_prices_are_those_of_the_day(model, day, rate):
    assert spec(model, day).rates(300_000).input == rate


def test_reads_are_not_always_a_tenth():
    assert spec("claude-opus-5-5").rates(1000)[:2] == (4, 0.2)


@pytest.mark.parametrize(
    ("model", "window"),
    [
        ("gpt-5", 272_000),
        ("gpt-5.6-sol", 922_000),
        ("gpt-4o", 128_000),
        ("gemini-3-pro-preview", 1_048_576),
        ("claude-sonnet-4-5", 200_000),
        ("claude-sonnet-4-5[1m]", 1_000_000),
        ("our-gateway", None),
    ],
)
def test_the_window_is_the_input_limit(model, window):
    assert spec(model).window == window


def test_a_prompt_above_the_listed_window_makes_it_a_guess():
    fitted = fit_window(spec("claude-sonnet-4-5"), 250_000)

    assert (fitted.window, fitted.window_guessed) == (1_000_000, True)


def test_own_rates_price_an_unknown_model():
    own = PriceList({"claude-opus-9": OwnRates(input=4, output=20, window=500_000)})

    found = own.spec("claude-opus-9", None)

    assert (found.rates(1), found.window) == (Rates(4, 0.4, 5, 8, 20), 500_000)


@pytest.mark.parametrize(
    ("model", "rates"),
    [
        ("claude-opus-5-6", (4, 0.2, 5, 8, 20)),  # the defaults of Claude Code
        ("claude-sonnet-5-6", (2, 0.1, 2.5, 4, 10)),
        ("gpt-6.3-astra", (8, 0.4, 10, 20, 40)),  # of Codex; a 12-hour write is 2.5 times the input
        ("gemini-3.1-pro-preview-customtools", (2, 0.2, 2, 2, 12)),  # of Gemini CLI
        ("claude-mythos-5-1", (10, 0.25, 12.5, 20, 50)),  # only in the supplement
        ("global.anthropic.claude-mythos-5-v1:0", (10, 1, 12.5, 20, 50)),
    ],
)
def test_the_newest_models_are_priced(model, rates):
    assert spec(model, "2026-12-28").rates(1000) == rates


@pytest.mark.parametrize(
    "model",
    [
        *("ollama/deepseek-r1", "ollama_chat/gpt-oss-20b", "ollama:deepseek-r1", "lm_studio/gpt-4o"),
        *("hosted_vllm/deepseek-chat", "litellm_proxy/ollama/claude-sonnet-4-5", "openai/gpt-oss-120b"),
        *("deepseek-ai/DeepSeek-R1", "/models/deepseek-r1", "our-cluster/kimi-k2.5", "deepseek-r1:14b"),
        *("deepseek-r1-distill-llama-8b", "claude-opus-4-6-turbo", "claude-opus-4-10", "gpt-5-nano-ours"),
        *("claude-sonnet-4-6-fast", "gemini-2.5-pro-tuned", "not-claude-sonnet-4-6", "deepseek-chat:free"),
    ],
)
def test_a_suffixed_or_self_hosted_name_never_takes_another_price(model):
    assert not spec(model).priced


@pytest.mark.parametrize(
    ("model", "variant", "times"),
    [
        ("claude-opus-4-6", {"speed": "fast"}, 6),
        ("claude-opus-4-7", {"speed": "fast"}, 6),
        ("claude-opus-5-5", {"speed": "fast"}, 2),
        ("claude-opus-5-5", {"speed": "fast", "inference_geo": "us"}, 2.2),
        ("claude-opus-5-5", {"processing": "batch", "inference_geo": "us"}, 0.55),
        ("claude-sonnet-4-0", {"processing": "batch"}, 0.5),
        ("claude-opus-5-5", {"speed": "standard", "inference_geo": "not_available"}, 1),
        ("gpt-6.2-sol", {"service_tier": "priority"}, 2),
        ("gpt-5", {"service_tier": "auto"}, 1),
    ],
)
def test_a_variant_multiplies_every_rate_of_every_tier(model, variant, times):
    varied, standard = quote(model, **variant), spec(model)

    assert (varied.unknown, varied.backdated, varied.spec.multiple) == ((), (), times)
    assert varied.spec.tiers == tuple((start, rates.times(times)) for start, rates in standard.tiers)


@pytest.mark.parametrize(
    ("model", "rate"),
    [
        ("claude-opus-4-6-fast", 30),
        ("openrouter/anthropic/claude-opus-4.7-fast", 30),
        ("us.anthropic.claude-sonnet-4-6", 3.3),
        ("bedrock/converse/eu.anthropic.claude-haiku-4-5-20251001-v1:0", 1.1),
        ("us.anthropic.claude-sonnet-4-20250514-v1:0", 3),  # the premium began with the 4.5 models
        ("projects/p/locations/europe-west1/publishers/anthropic/models/claude-opus-4-6", 5.5),
        ("projects/p/locations/global/publishers/anthropic/models/claude-opus-4-6", 5),
        ("us.openai.gpt-6.2-sol", 2.2),
    ],
)
def test_a_name_can_say_the_speed_or_the_region(model, rate):
    assert spec(model).rates(1000).input == rate


def test_a_speed_that_both_the_name_and_the_log_show_counts_once():
    assert spec("claude-opus-4-6-fast", speed="fast").rates(1000).input == 30


def test_an_unknown_variant_is_priced_as_standard_and_keeps_none_of_the_logs_text():
    found = quote("gpt-5", service_tier="acme-contract")

    assert (found.spec.tiers, found.unknown) == (spec("gpt-5").tiers, (("service_tier", "other"),))


def test_a_tier_that_is_listed_only_from_a_later_day_has_that_days_multiple():
    found = quote("gpt-5", "2026-03-01", service_tier="flex")

    assert (found.spec.rates(1).input, found.backdated) == (1.25 / 2, (("service_tier", "flex"),))


def test_own_rates_are_the_standard_ones_for_the_name_as_it_is_spelt():
    names = "claude-opus-4-6", "claude-opus-4-6-fast"
    own = PriceList(dict.fromkeys(names, OwnRates(input=1, output=2)))

    rates = [own.spec(name, None, (("speed", "fast"),)).rates(1).input for name in names]

    assert rates == [6, 1]


def test_fees_of_server_tools():
    assert tool_fee("claude-mythos-5", None, "web_search") == 0.01
    assert tool_fee("gpt-6.2-sol", None, "file_search") == 0.0025
    assert tool_fee("gpt-6.2-sol", None, "code_interpreter") is None


def test_every_listed_price_starts_and_ends_on_a_half_hour():
    """A quote is reused within each half hour."""
    times = [
        getattr(price.constraint, name)
        for provider in get_snapshot().providers
        for model in provider.models
        for price in [
            *(model.prices if isinstance(model.prices, list) else ()),
            *(model.price_variants or ()),
        ]
        for name in ("start_time", "end_time")
        if hasattr(price.constraint, name)
    ]
    assert {(each.minute % 30, each.second, each.utcoffset().seconds % 1800) for each in times} == {(0, 0, 0)}
