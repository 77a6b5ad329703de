"""Fitting a model's tokenizer to the trace: a robust regression of recorded growth on text counts."""

from collections import defaultdict
from enum import IntEnum
from itertools import chain

import numpy as np
from msgspec import Struct

from ctxlab.providers.models import claude_version, image_tokens, tokenizer_factor
from ctxlab.session.arrays import Floats
from ctxlab.session.blocks import Layer
from ctxlab.session.transcript import Author, LoggedCall, LoggedEdit, Piece, ThreadLog

_Observed = dict[str, list[tuple[list[int], float]]]  # by model: some pieces, and their recorded tokens


class _Term(IntEnum):
    """Tokens are a sum of these: counts of text by kind, then counts of blocks."""

    INPUT_TEXT = 0
    WRITTEN_TEXT = 1
    THINKING_TEXT = 2
    INJECTED_TEXT = 3
    OPAQUE_CHARS = 4
    TOOL_CALL = 5
    TOOL_RESULT = 6
    INJECTED_BLOCK = 7
    OTHER_BLOCK = 8


_LOWEST = np.array([0.3, 0.3, 0, 0, 0, 0, 0, 0, 0])
_HIGHEST = np.array([4, 4, 6, 4, 1, 100, 100, 200, 50])
_PRIOR_SPREAD = np.array([0.3, 0.3, 0.6, 0.3, 0.2, 20, 10, 30, 5])
_TYPICAL_ERROR = 0.05
_ROUNDS = 25
_LEAST_THINKING_SHARE = 0.1
REASONING_STEP = 64  # some OpenAI models report reasoning rounded down to a multiple of this


class Estimate(Struct, frozen=True, gc=False):
    """The estimated size of a piece. `envelope` is the part of its tokens that wraps the text."""

    tokens: float
    envelope: int
    firm: bool = False  # it comes from a recorded output count


class SizeFit:
    """Estimates the size of pieces, with one set of coefficients for each model."""

    def __init__(self, pieces: list[Piece], counts: list[int], threads: list[ThreadLog]) -> None:
        self._pieces, self._counts = pieces, counts
        self._terms = np.zeros((len(pieces), len(_Term)))
        rows = np.arange(len(pieces))
        terms = bytes(chain.from_iterable(map(_terms_of, pieces)))  # numpy is slow to read enums
        text_terms, self._block_terms = np.frombuffer(terms, np.uint8).reshape(-1, 2).T
        self._terms[rows, text_terms], self._terms[rows, self._block_terms] = counts, 1
        # A signature stands in for text only where the text is missing.
        self._terms[:, _Term.OPAQUE_CHARS] = np.where(counts, 0, [piece.opaque_chars for piece in pieces])
        self._thinking = {i for i, piece in enumerate(pieces) if piece.layer is Layer.THINKING}
        self._prior_sizes: dict[str, list[float]] = {}
        observed: _Observed = defaultdict(list)
        for thread in threads:
            self._observe(thread, observed)
        self._coefficients = {model: self._fitted(model, seen) for model, seen in observed.items()}
        self._estimates: dict[str, list[Estimate]] = {}

    def of_text(self, count: int, model: str) -> int:
        """The model's tokens for input text that the bundled tokenizer counts as `count`."""
        return round(count * float(self._for(model)[_Term.INPUT_TEXT]))

    def of_piece(self, piece_id: int, model: str) -> Estimate:
        """The estimated size of a piece in a model's tokens, with its images."""
        if model not in self._estimates:
            coefficients = self._for(model)
            envelopes = coefficients[self._block_terms].round().astype(int)
            self._estimates[model] = list(
                map(Estimate, (self._terms @ coefficients).tolist(), envelopes.tolist())
            )
        estimate = self._estimates[model][piece_id]
        if images := self._pieces[piece_id].images:
            return Estimate(
                estimate.tokens + sum(image_tokens(model, size) for size in images), estimate.envelope
            )
        return estimate

    def of_reply(self, call: LoggedCall) -> dict[int, Estimate]:
        """The estimated size of each piece of a call's reply.

        A believable output count fixes their total. Thinking is as counted, or else what the text lacks.
        """
        estimates = {piece_id: self.of_piece(piece_id, call.model) for piece_id in call.reply}
        if call.usage is None or not self._output_is_believable(call):
            return estimates
        thinking = [i for i in call.reply if i in self._thinking]
        visible = sum(estimate.tokens for i, estimate in estimates.items() if i not in thinking)
        guessed = sum(estimates[i].tokens for i in thinking)
        # Where the visible text seems to use up the count, it was overestimated: thinking is never free.
        least = call.usage.output * min(guessed / max(guessed + visible, 1), _LEAST_THINKING_SHARE)
        hidden = max(call.usage.output - visible, least) if thinking else 0
        if call.reasoning:
            rounding = REASONING_STEP - 1 if call.reasoning % REASONING_STEP == 0 else 0
            hidden = min(max(hidden, call.reasoning), call.reasoning + rounding)
        scale = (call.usage.output - hidden) / max(visible, 1e-9)
        return {
            i: Estimate(hidden / len(thinking) if i in thinking else each.tokens * scale, each.envelope, True)
            for i, each in estimates.items()
        }

    def output_is_missing(self, call: LoggedCall) -> bool:
        """Whether the recorded output count is far too small for the reply's text.

        Some clients log the count from the start of the stream, a fraction of the real one.
        """
        written = sum([self._counts[i] for i in call.reply if i not in self._thinking])
        return call.usage is not None and call.usage.output < written / 2 - 5

    def _for(self, model: str) -> Floats:
        if model not in self._coefficients:
            self._coefficients[model] = _prior(model)
        return self._coefficients[model]

    def _output_is_believable(self, call: LoggedCall) -> bool:
        """False too where reasoning was billed but not logged, since it may not stay in the prompt."""
        assert call.usage is not None
        if call.model not in self._prior_sizes:
            self._prior_sizes[call.model] = (self._terms @ _prior(call.model)).tolist()
        sizes = self._prior_sizes[call.model]
        visible = [sizes[i] for i in call.reply if i not in self._thinking]
        expected = sum(visible)
        thought = len(visible) < len(call.reply)
        written = call.usage.output - call.reasoning
        return 0.7 * expected <= call.usage.output and (
            thought or 0.7 * expected <= written <= 2 * expected + 50
        )

    def _fitted(self, model: str, seen: list[tuple[list[int], float]]) -> Floats:
        starts = np.cumsum([0, *(len(pieces) for pieces, _ in seen[:-1])])
        terms = np.add.reduceat(self._terms[[i for pieces, _ in seen for i in pieces]], starts)
        return _regress(terms, np.array([tokens for _, tokens in seen], dtype=float), _prior(model))

    def _observe(self, thread: ThreadLog, observed: _Observed) -> None:
        """One row for each reply of known size, and one for each stretch between recorded prompts."""
        start: LoggedCall | None = None
        arrived: list[int] = []
        known, known_tokens = set[int](), 0
        for step in thread.steps:
            if isinstance(step, LoggedEdit):
                start = None
            elif isinstance(step, int):
                arrived.append(step)
            elif step.usage is not None:
                pieces = [i for i in arrived if i not in known]
                if start and start.usage and start.model == step.model:
                    growth = step.usage.prompt - start.usage.prompt - known_tokens
                    unseen = any(self._pieces[i].images or self._pieces[i].unlogged for i in pieces)
                    if growth > 0 and pieces and not unseen:
                        observed[step.model].append((pieces, growth))
                start, arrived, known, known_tokens = step, [], set(), 0
                thought = not self._thinking.isdisjoint(step.reply)
                if step.reply and not thought and self._output_is_believable(step):
                    known, known_tokens = set(step.reply), step.usage.output - step.reasoning
                    observed[step.model].append((step.reply, known_tokens))
                elif thought and step.reasoning and self._output_is_believable(step):
                    known, known_tokens = set(step.reply), step.usage.output


def _terms_of(piece: Piece) -> tuple[_Term, _Term]:
    if piece.layer is Layer.THINKING:
        return _Term.THINKING_TEXT, _Term.OTHER_BLOCK
    if piece.author is Author.MODEL:
        return _Term.WRITTEN_TEXT, _Term.TOOL_CALL if piece.layer is Layer.TOOL_CALLS else _Term.OTHER_BLOCK
    if piece.author is Author.HARNESS and not piece.verbatim:
        return _Term.INJECTED_TEXT, _Term.INJECTED_BLOCK
    return _Term.INPUT_TEXT, _Term.TOOL_RESULT if piece.author is Author.TOOL else _Term.OTHER_BLOCK


def _prior(model: str) -> Floats:
    factor = tokenizer_factor(model)
    envelopes = (40, 15, 30, 4) if claude_version(model) else (10, 6, 4, 3)
    return np.array([factor, factor, factor, factor, 0.25, *envelopes], dtype=float)


def _regress(terms: Floats, targets: Floats, prior: Floats) -> Floats:
    """Least absolute relative error by reweighting, held to the prior where the data say nothing."""
    # The larger of the two, so that neither a silent drop nor hidden growth dominates.
    scale = np.maximum(targets, terms @ prior) + 30
    terms, targets = terms / scale[:, None], targets / scale
    pull = 1 / _PRIOR_SPREAD**2
    coefficients, held = prior, _held_to(prior, pull)
    by_term, with_targets = terms.T / _TYPICAL_ERROR, np.column_stack([terms, targets])
    for _ in range(_ROUNDS):
        errors = np.maximum(abs(terms.dot(coefficients) - targets), 0.002)
        equations = (by_term / errors).dot(with_targets) + held
        solved = np.linalg.solve(equations[:, :-1], equations[:, -1])
        # A coefficient that leaves its range is pinned there, so that the others fit without it.
        coefficients = np.minimum(np.maximum(solved, _LOWEST), _HIGHEST)
        if np.count_nonzero(outside := solved != coefficients):
            pull, prior = np.where(outside, 1e9, pull), np.where(outside, coefficients, prior)
            held = _held_to(prior, pull)
    return coefficients


def _held_to(prior: Floats, pull: Floats) -> Floats:
    """What the prior adds to the normal equations, with their right side as the last column."""
    return np.column_stack([np.diag(pull), pull * prior])
