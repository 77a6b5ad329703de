"""List prices and window sizes on the day of a call, from genai-prices, our supplement or the user."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import replace

from ctxlab.providers import supplement, variants
from ctxlab.providers.model_names import Listing, listing, listing_at
from ctxlab.providers.models import claude_version, gpt_version
from ctxlab.session.model import Thread
from ctxlab.session.model_spec import ModelSpec, Rates, Tiers, Variant, rates_at

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

MOST_RATE = 100_000
Rate = Annotated[float, Meta(ge=0, le=MOST_RATE)]
_PRICE_FIELDS = ("input_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok", "output_mtok")
_FEE_FIELDS = {"web_search": "web_searches_kcount", "file_search": "storage_searches_kcount"}
_PRICES_HOLD_SECONDS = 1800  # every listed price starts and ends on the hour or the half hour
_LONG_WINDOW = 1_000_000
_GPT_INPUT_LIMITS = {400_000: 272_000, 1_050_000: 922_000}  # the listed windows include 128k of output


class OwnRates(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Rates that the user gives for a model, in dollars per million tokens."""

    input: Rate
    output: Rate
    cache_read: Rate | None = None
    cache_write: Rate | None = None
    cache_write_1h: Rate | None = None
    window: Annotated[int, Meta(ge=1000, le=100_000_000)] | None = None

    def rates(self, model: str) -> Rates:
        """Cache rates left out follow Anthropic's usual multiples for Claude, else the input rate."""
        multiples = (0.1, 1.25, 2.0) if claude_version(model) else (1.0, 1.0, 1.0)
        given = (self.cache_read, self.cache_write, self.cache_write_1h)
        read, write, write_1h = (
            self.input * multiple if rate is None else rate
            for rate, multiple in zip(given, multiples, strict=True)
        )
        return Rates(self.input, read, write, write_1h, self.output)

    def tiers(self, spec: ModelSpec) -> Tiers:
        """These as a model's standard rates, with the premium or discount of the spec's calls on top."""
        return ((0, self.rates(spec.name).times(spec.multiple)),)


class Quote(NamedTuple):
    """A model's prices, and the conditions whose effect on them is not certain."""

    spec: ModelSpec
    unknown: Variant = ()  # priced as standard
    backdated: Variant = ()  # listed only from a later day, whose multiples are used

    def warnings(self) -> list[str]:
        """A sentence for each doubt."""
        if not (self.unknown or self.backdated):
            return []
        name = self.spec.name or "the model"
        unknown = "No rate is known for {} on {}, so those calls are priced as standard ones."
        backdated = "The price list has {} on {} only from a later date. Its multiples of that date are used."
        return [
            text.format(variants.described(condition), name)
            for text, conditions in ((unknown, self.unknown), (backdated, self.backdated))
            for condition in conditions
        ]


class PriceList:
    """Quotes models. It works out each model's rates once for each price period and variant."""

    def __init__(self, own: Mapping[str, OwnRates]) -> None:
        self._own = own
        self._quoted: dict[tuple[object, ...], Quote] = {}
        self._recent: dict[tuple[str, float, Variant, str], Quote] = {}

    def spec(self, model: str, time: float | None, variant: Variant = ()) -> ModelSpec:
        """The model's rates and window for a call at that time, or today, under those conditions."""
        return self.quote(model, time, variant).spec

    def quote(self, model: str, time: float | None, variant: Variant = (), host: str = "") -> Quote:
        """What `spec` gives, with its doubts. `host` is who served the call, where the log says."""
        if time is None:
            return self._quote_on(model, _moment(time), variant, host)
        key = model, time // _PRICES_HOLD_SECONDS, variant, host
        if (quote := self._recent.get(key)) is None:
            quote = self._recent[key] = self._quote_on(model, _moment(time), variant, host)
        return quote

    def _quote_on(self, model: str, when: datetime, variant: Variant, host: str) -> Quote:
        found = listing_at(host, model)
        period = id(found.info.get_prices(when)) if found and found.info else None
        key = (
            model,
            host,
            period,
            when.date(),
            found and supplement.deepseek_rates(found.family, when),
            variant,
        )
        if key not in self._quoted:
            quote = _listed_quote(model, found, when, variant)
            if own := self._own.get(model):
                spec = replace(
                    quote.spec, window=own.window or quote.spec.window, tiers=own.tiers(quote.spec)
                )
                quote = quote._replace(spec=spec)
            self._quoted[key] = quote
        return self._quoted[key]


def tool_fee(model: str, time: float | None, tool: str) -> float | None:
    """Dollars for one use of a tool that the provider runs, such as "web_search". None if unknown."""
    found, fee = listing(model), None
    if found and found.info and tool in _FEE_FIELDS:
        fee = _rate_from(getattr(found.info.get_prices(_moment(time)), _FEE_FIELDS[tool], None), 0)
    if fee is None and tool == "web_search" and claude_version(model):
        fee = supplement.CLAUDE_WEB_SEARCH
    return None if fee is None else fee / 1000


def peak_prompts(threads: Iterable[Thread]) -> Counter[int]:
    """The largest recorded prompt of each model, by its number."""
    peaks: Counter[int] = Counter()
    for call in (call for thread in threads for call in thread.calls if not call.estimated):
        peaks[call.model] = max(peaks[call.model], call.usage.prompt)
    return peaks


def fit_window(spec: ModelSpec, peak_prompt: int) -> ModelSpec:
    """A prompt above the listed window shows that a long-context option was on."""
    if spec.window is None or peak_prompt <= spec.window:
        return spec
    return replace(spec, window=_LONG_WINDOW if peak_prompt <= _LONG_WINDOW else None, window_guessed=True)


def _moment(time: float | None) -> datetime:
    return datetime.now(UTC) if time is None else datetime.fromtimestamp(time, UTC)


def _listed_quote(model: str, found: Listing | None, when: datetime, logged: Variant) -> Quote:
    named = found.variant if found else ()
    variant = variants.merged(logged, named)
    provider = "anthropic" if claude_version(model) else found.provider if found else ""
    tiers, window = _standard(found, when) if found else ((), None)
    unknown, backdated, multiple = [], [], 1.0
    for condition in variant:
        ratios, is_early = _ratios(model, found.info if found else None, when, condition)
        if ratios:
            tiers = tiers and _combined(tiers, ratios, lambda rate, ratio: round(rate * ratio, 10))
            multiple *= 1 if condition in named else ratios[0][1].input
            backdated += [condition] * is_early
        elif condition == ("speed", "fast") and condition in named:
            tiers = ()  # a suffixed name never takes the standard model's price
        else:
            unknown.append(condition)
    window = _LONG_WINDOW if model.lower().endswith("[1m]") else window
    spec = ModelSpec(model, provider, window, tiers=tiers, variant=variant, multiple=round(multiple, 10))
    return Quote(spec, tuple(unknown), tuple(backdated))


def _standard(found: Listing, when: datetime) -> tuple[Tiers, int | None]:
    """A model's standard rates, and the largest prompt that it takes."""
    if (info := found.info) is None:
        return ((0, supplement.MODELS[found.family]),), supplement.WINDOWS.get(found.family)
    if found.provider == "deepseek" and (rates := supplement.deepseek_rates(found.family, when)):
        return ((0, rates),), supplement.DEEPSEEK_WINDOW
    window = info.context_window
    if gpt_version(info.id) and window in _GPT_INPUT_LIMITS:
        window = _GPT_INPUT_LIMITS[window]
    if window is None and "gemini" in info.id:
        window = 1_048_576  # the list has none for the Pro models
    return _tiers(info.id, info.get_prices(when)), window


def _ratios(
    model: str, info: "ModelInfo | None", when: datetime, condition: tuple[str, str]
) -> tuple[Tiers, bool]:
    """Each rate under a condition over the standard one, and whether those are of a later day."""
    listed = [each for each in (info and info.price_variants) or () if each.when == dict([condition])]
    is_listed = any(each.constraint is None or each.constraint.active(when) for each in listed)
    if not is_listed and (factor := supplement.multiple(model, condition)):
        return ((0, Rates(1, 1, 1, 1, 1).times(factor)),), False
    if not is_listed:
        starts = [day for each in listed if (day := getattr(each.constraint, "start_date", None))]
        if not starts:
            return (), False
        when = datetime.fromordinal(min(starts).toordinal()).replace(tzinfo=UTC)
    assert info is not None
    varied, usual = (_tiers(info.id, info.get_prices(when, context)) for context in (dict([condition]), None))
    return varied and usual and _combined(varied, usual, lambda a, b: a / b if b else 1), not is_listed


def _combined(left: Tiers, right: Tiers, operation: Callable[[float, float], float]) -> Tiers:
    """Rate by rate, with a tier wherever either side starts one."""
    return tuple(
        (start, Rates(*map(operation, rates_at(left, start + 1), rates_at(right, start + 1))))
        for start in sorted({start for start, _ in (*left, *right)})
    )


def _tiers(model: str, prices: object) -> Tiers:
    fields: list[Any] = [getattr(prices, name, None) for name in _PRICE_FIELDS]
    if fields[0] is None or fields[-1] is None:
        return ()
    starts = sorted({0, *(tier.start for price in fields for tier in getattr(price, "tiers", ()))})
    tiers, long_multiple = [], supplement.long_write_multiple(model)
    for start in starts:
        plain, read, write, long_write, output = (_rate_from(price, start) for price in fields)
        assert plain is not None and output is not None
        write = plain if write is None else write
        long_write = long_write or (plain * long_multiple if long_multiple else write)
        tiers.append((start, Rates(plain, plain if read is None else read, write, long_write, output)))
    return tuple(tiers)


def _rate_from(price: Any, start: int) -> float | None:
    if not hasattr(price, "tiers"):
        return None if price is None else float(price)
    return float([price.base, *(tier.price for tier in price.tiers if tier.start <= start)][-1])
