"""What each part of a request weighs and costs, before any run. Every count is an estimate."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from ctxlab.measure.fit import SizeFit
from ctxlab.measure.labels import one_line
from ctxlab.measure.layers import assign_layer
from ctxlab.measure.pairing import pair_results
from ctxlab.providers.cache.rules import cache_rules
from ctxlab.providers.models import is_openai
from ctxlab.providers.prices import PriceList
from ctxlab.providers.tokenizer import count_batch
from ctxlab.providers.tool_prompt import definition_as_sent, tool_prompt_tokens
from ctxlab.readers.requests import Request
from ctxlab.readers.shapes import ollama
from ctxlab.readers.unsent import read_unsent
from ctxlab.session.assumptions import Assumptions
from ctxlab.session.blocks import Layer
from ctxlab.session.cost import PER_MILLION
from ctxlab.session.model_spec import ModelSpec, Rates
from ctxlab.session.transcript import Author, Piece
from ctxlab.session.units import counted, dollars
from ctxlab.storage.own_rates import read_own_rates
from ctxlab.tuning.budget_table import BudgetRow, BudgetTable

_PROVIDERS_PROMPT = "The provider's prompt for tool use"
_REPLY_SCHEMA = "The schema of the reply"
_MESSAGE_WRAPPING = 3  # tokens, which OpenAI does not put around a tool's definition
_CALLS_QUOTED = 1000


class Part(NamedTuple):
    """One tool definition, system prompt or message."""

    name: str
    layer: Layer
    tokens: int


@dataclass(frozen=True)
class Budget:
    """A request's parts, with its model's rates and window."""

    parts: tuple[Part, ...]
    model: ModelSpec
    output_limit: int
    on_ollama: bool = False

    @property
    def tokens(self) -> int:
        return sum(part.tokens for part in self.parts)

    @property
    def room(self) -> int | None:
        """The window less the request and its reply's limit. None if the window is unknown."""
        return self.model.window and self.model.window - self.tokens - self.output_limit

    def costs(self, tokens: int) -> tuple[float | None, float | None]:
        """What some of its tokens cost in one call: as plain input, and with the cache in use."""
        if not (rates := self._rates):
            return None, None
        cached = rates.cache_read if self._can_be_cached else rates.input
        return tokens * rates.input / PER_MILLION, tokens * cached / PER_MILLION

    def table(self) -> BudgetTable:
        """Each layer with its parts, the largest first, and then the total."""
        rows = []
        for layer in Layer:
            parts = sorted(
                (part for part in self.parts if part.layer is layer), key=lambda part: -part.tokens
            )
            if parts:
                title = layer.title + (f" ({len(parts):,})" if len(parts) > 1 else "")
                rows.append(BudgetRow(self._cells(title, sum(part.tokens for part in parts)), layer, True))
                rows += [BudgetRow(self._cells(part.name, part.tokens), layer, False) for part in parts]
        rows.append(BudgetRow(self._cells("Total", self.tokens), None, True))
        sentences = [self._room_sentence(), *self._cost_sentences()]
        return BudgetTable(self.model.name, rows, sentences, self.warnings())

    def warnings(self) -> list[str]:
        """What limits the figures."""
        name = self.model.name
        notes = ["Tokens are estimated from the text, because only the provider can count them exactly."]
        if not name:
            notes.append("The request names no model. Name one to get its costs and the room left.")
        elif self.on_ollama and not self.model.window:
            notes.append(
                "The request sets no options.num_ctx, so the server chooses the window. Its default is 4,096 "
                "tokens with under 24 GiB of video memory, and it drops old messages that do not fit."
            )
        if name and not self.model.priced:
            notes.append(f"No price is known for {name}. `ctxlab price` stores your own rates.")
        return notes

    def to_dict(self) -> dict[str, Any]:
        """What `ctxlab budget --json` gives."""
        cost, cached_cost = self.costs(self.tokens)
        return {
            "tokens": self.tokens,
            "blocks": [
                {"name": name, "layer": layer.key, "tokens": size} for name, layer, size in self.parts
            ],
            "cost": cost,
            "cached_cost": cached_cost,
            "room": self.room,
            "warnings": self.warnings(),
        }

    @property
    def _rates(self) -> Rates | None:
        return self.model.rates(self.tokens) if self.model.priced else None

    @property
    def _can_be_cached(self) -> bool:
        return self.tokens >= cache_rules(self.model.name).minimum

    def _cells(self, name: str, tokens: int) -> tuple[str, ...]:
        costs = ("" if cost is None else _small_dollars(cost) for cost in self.costs(tokens))
        return name, f"{tokens:,}", f"{tokens / max(self.tokens, 1):.0%}", *costs

    def _room_sentence(self) -> str:
        size = f"The request is about {counted(self.tokens, 'token')}"
        if self.room is None:
            return f"{size}. The model's window is unknown, so the room left is too."
        window = f"the {self.model.window:,}-token window of {self.model.name}"
        reply = f" and a reply of up to {self.output_limit:,}" if self.output_limit else ""
        if self.room < 0:
            return f"{size}. It{reply} would overflow {window} by about {-self.room:,}."
        return f"{size}. It{reply} would leave about {self.room:,} of {window}."

    def _cost_sentences(self) -> list[str]:
        if not (rates := self._rates):
            return []
        plain, cached = (dollars(cost) for cost in self.costs(self.tokens * _CALLS_QUOTED))
        many, rules = f"Sending it {_CALLS_QUOTED:,} times costs about {plain}", cache_rules(self.model.name)
        if not self._can_be_cached:
            return [f"{many}. The cache does not help until a prompt has {rules.minimum:,} tokens."]
        sentences = [f"{many}, or {cached} if it is read from the cache."]
        if rules.bills_writes:
            write = _small_dollars(self.tokens * rates.cache_write / PER_MILLION)
            sentences.append(f"Writing it to the cache costs {write}, at first and again after each expiry.")
        return sentences


def read_budget(path: Path, model: str = "") -> Budget:
    """The budget of the request in a file, on `model` or else on the one that it names."""
    request, output_limit, window, reply_schema = read_unsent(path)
    prices = PriceList(read_own_rates())
    # Another model that has a list price is not on the request's own server.
    is_elsewhere = model not in ("", request.model) and prices.spec(model, None).priced
    host = "" if is_elsewhere else request.host
    spec = prices.quote(model or request.model, None, host=host).spec
    if host and window:
        spec = structs.replace(spec, window=window)
    if reply_schema:
        request.system.append(Piece(Layer.SYSTEM_PROMPT, Author.HARNESS, reply_schema, label=_REPLY_SCHEMA))
    return Budget(parts_of(request, spec.name), spec, output_limit, host == ollama.HOST)


def parts_of(request: Request, model: str) -> tuple[Part, ...]:
    """The request's parts, sized for a model, with what its provider adds."""
    tools = [structs.replace(tool, text=definition_as_sent(model, tool.text)) for tool in request.tools]
    pieces = [*request.system, *tools, *request.messages]
    pair_results(pieces)  # gives each result its tool's name
    fit = SizeFit(pieces, count_batch([piece.text for piece in pieces]), [])
    parts = []
    for number, piece in enumerate(pieces):
        tokens = round(fit.of_piece(number, model).tokens)
        tokens -= _MESSAGE_WRAPPING if is_openai(model) and piece.layer is Layer.TOOL_DEFINITIONS else 0
        parts.append(Part(_name(piece), assign_layer(piece, Assumptions()), tokens))
    if tools and (added := tool_prompt_tokens(model)):
        parts.append(Part(_PROVIDERS_PROMPT, Layer.SYSTEM_PROMPT, added))
    return tuple(parts)


def _name(piece: Piece) -> str:
    if piece.layer is Layer.TOOL_DEFINITIONS:
        return piece.tool
    return f"{piece.tool} {one_line(piece.label or piece.text)}".strip()


def _small_dollars(amount: float) -> str:
    """One call costs so little that `dollars` would round its parts away."""
    return f"${amount:,.6f}"
