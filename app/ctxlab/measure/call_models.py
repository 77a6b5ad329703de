"""The prices and the window that each call was made under."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from ctxlab.measure.recorded_rates import Billed, at_recorded_rates, at_total_cost
from ctxlab.providers.prices import PriceList, Quote, fit_window, peak_prompts, tool_fee
from ctxlab.session.model import Thread, Usage, total_usage
from ctxlab.session.model_spec import ModelSpec, Tiers, Variant
from ctxlab.session.notices import Notice, NoticeKind
from ctxlab.session.transcript import LoggedCall, ModelTotal, ThreadLog, Transcript
from ctxlab.session.units import counted

_LIST_PRICES = PriceList({})


class CallModels:
    """Numbers each distinct model spec. `numbers` has one for each call of each log."""

    def __init__(self, transcript: Transcript, logs: list[ThreadLog]) -> None:
        self._recorded_window, self._model_windows = transcript.context_window, transcript.model_windows
        self._listed: dict[ModelSpec, int] = {}
        self.numbers: dict[ThreadLog, list[int]] = {log: [] for log in logs}
        self._recorded_tiers: dict[tuple[str, Variant], Tiers] = {}
        self.notices: list[Notice] = []
        billed: dict[tuple[str, Variant], list[Billed]] = defaultdict(list)
        quotes: dict[int, tuple[Quote, int]] = {}  # by identity, since hashing one for each call is slow
        date, with_fees = transcript.date, list[LoggedCall]()
        for log in logs:
            for call in log.calls:
                date = date if call.time is None else call.time  # the best guess for a call without one
                quote = _LIST_PRICES.quote(call.model, date, call.price_variant, call.host)
                if id(quote) not in quotes:
                    quotes[id(quote)] = quote, self._listed.setdefault(quote.spec, len(self._listed))
                self.numbers[log].append(quotes[id(quote)][1])
                if call.tool_uses:
                    with_fees.append(call)
                elif call.usage and call.cost:  # a logger may or may not add the fees
                    billed[call.model, quote.spec.variant].append((quote.spec, call.usage, call.cost))
        for spec in {(spec.name, spec.variant): spec for spec in self._listed}.values():
            self._use_own_costs(spec, billed[spec.name, spec.variant], transcript.model_totals)
        for quote, _ in quotes.values():
            if quote.spec.priced and (quote.spec.name, quote.spec.variant) not in self._recorded_tiers:
                self.notices += [Notice(NoticeKind.OTHER, text) for text in quote.warnings()]
        if with_fees:
            priced = {spec.name for spec in self._listed if spec.priced}
            priced |= {name for name, _ in self._recorded_tiers}
            self.notices += _unknown_fees(call for call in with_fees if call.model in priced)
        self.notices = list(dict.fromkeys(self.notices))

    def _use_own_costs(self, spec: ModelSpec, calls: list[Billed], totals: list[ModelTotal]) -> None:
        """The calls' own costs may fix the rates. Failing that, an unlisted model's are fitted to a total."""
        found = at_recorded_rates(calls) if calls else None
        if spec.name and not (found or spec.priced):  # without a name, the user is asked for one
            costs = _stated_costs(spec.name, totals) or [(usage, cost) for _, usage, cost in calls]
            usage = total_usage(usage for usage, _ in costs)
            found = at_total_cost(spec.name, usage, sum(cost for _, cost in costs))
        if found:
            self._recorded_tiers[spec.name, spec.variant], warning = found
            self.notices.append(Notice(NoticeKind.RECORDED_RATES, warning, model=spec.name))

    def priced(self) -> list[ModelSpec]:
        """The model specs by number. A window or rates that the trace records override the price list."""
        return [
            replace(
                spec,
                window=self._recorded_window or self._model_windows.get(spec.name, spec.window),
                tiers=self._recorded_tiers.get((spec.name, spec.variant), spec.tiers),
            )
            for spec in self._listed
        ]

    def specs(self, threads: Sequence[Thread]) -> tuple[ModelSpec, ...]:
        """The same, each with a window that holds its largest prompt."""
        peaks = peak_prompts(threads)
        return tuple(fit_window(spec, peaks[number]) for number, spec in enumerate(self.priced()))


def tool_fees(call: LoggedCall) -> float:
    """The dollars that a call paid for tools that the provider ran, as far as their fees are known."""
    if not (tools := call.tool_uses):
        return 0
    return sum(uses * (tool_fee(call.model, call.time, tool) or 0) for tool, uses in tools.items())


def _unknown_fees(calls: Iterable[LoggedCall]) -> list[Notice]:
    unknown = Counter[str]()
    for call in calls:
        for tool, uses in call.tool_uses.items():
            unknown[tool.replace("_", " ")] += uses if tool_fee(call.model, call.time, tool) is None else 0
    text = "No fee is known for the provider's {} tool, so the cost leaves out {} of it."
    return [
        Notice(NoticeKind.OTHER, text.format(tool, counted(uses, "use"))) for tool, uses in (+unknown).items()
    ]


def _stated_costs(model: str, totals: list[ModelTotal]) -> list[tuple[Usage, float]]:
    """What the trace says that a model's tokens cost in all, less its searches."""
    search = tool_fee(model, None, "web_search") or 0
    return [
        (each.usage, each.cost - each.web_searches * search)
        for each in totals
        if each.cost and each.model.removesuffix("[1m]") == model.removesuffix("[1m]")
    ]
