"""Whose prices apply. A session is stored at list prices, and the user's rates go on top when it opens."""

from collections.abc import Mapping

from msgspec.structs import asdict, replace

from ctxlab.levers.compact import Compact
from ctxlab.levers.model import Model
from ctxlab.levers.policy import Policy, levers_of
from ctxlab.providers.prices import OwnRates, PriceList, fit_window, peak_prompts
from ctxlab.providers.variants import place_of
from ctxlab.session.model import Session
from ctxlab.session.model_spec import LeftOutModel, ModelSpec, Variant
from ctxlab.session.notices import Notice, NoticeKind


class SharedSession(Session, frozen=True):
    """A session of a `.ctxlab` file. Its prices are fixed, so its figures are the same anywhere."""

    quotes: tuple[ModelSpec, ...] = ()  # for the models that a what-if may switch to
    redacted: bool = False
    source_run: int = 1  # which run of its log it was


class SessionPrices(PriceList):
    """Prices the models that levers name."""

    def __init__(self, session: Session, own: Mapping[str, OwnRates]) -> None:
        super().__init__(own)
        self._quotes = {(quote.name, quote.variant): quote for quote in getattr(session, "quotes", ())}
        self._dated = not is_redacted(session)

    def spec(self, model: str, time: float | None, variant: Variant = ()) -> ModelSpec:
        quoted: ModelSpec | None = self._quotes.get((model, variant))
        return quoted or super().spec(model, time if self._dated else None, variant)


def is_redacted(session: Session) -> bool:
    """Whether the session comes from a redacted `.ctxlab` file."""
    return isinstance(session, SharedSession) and session.redacted


def source_run(session: Session) -> int:
    """Which run of its log a session is, also once it stands alone in a `.ctxlab` file."""
    return session.source_run if isinstance(session, SharedSession) else session.run


def with_fixed_prices(session: Session, policy: Policy, own: Mapping[str, OwnRates]) -> SharedSession:
    """Quotes the session's own models, those that the policy names, and those that it was quoted before."""
    levers = levers_of(policy).values()
    names = [spec.name for spec in (*session.models, *getattr(session, "quotes", ()))]
    names += [lever.name for lever in levers if isinstance(lever, Model) and lever.name]
    names += [lever.summariser for lever in levers if isinstance(lever, Compact) and lever.summariser]
    prices, date = SessionPrices(session, own), session.threads[0].calls[0].time
    # A what-if asks under the conditions of the calls that it moves, or for their region alone.
    used = [variant for spec in session.models for variant in (spec.variant, place_of(spec.variant))]
    quotes = (
        replace(prices.spec(name, date, variant), variant=variant)
        for name in dict.fromkeys(names)
        for variant in dict.fromkeys([(), *used])
    )
    return replace(SharedSession(**asdict(session)), quotes=tuple(spec for spec in quotes if spec.priced))


def with_unpriced_left_out(session: Session) -> Session:
    """The session with the calls of unpriced models as free, if the main agent made none of them.

    Its totals are then lower bounds. It is for replaying and showing, and is never stored.
    """
    models = session.models
    if all(spec.priced for spec in models) or not all(
        models[c.model].priced for c in session.threads[0].calls
    ):
        return session
    left_out = (
        spec if spec.priced else LeftOutModel(spec.name, spec.provider, spec.window, spec.window_guessed)
        for spec in models
    )
    return replace(session, models=tuple(left_out))


def with_own_rates(session: Session, own: Mapping[str, OwnRates], recorded_window: int | None) -> Session:
    """A shared session takes them only for models that it has no price for."""
    models, notices = list(session.models), list(session.notices)
    for number, spec in enumerate(session.models):
        if (given := own.get(spec.name)) is None:
            continue
        tiers = given.tiers(spec)
        if isinstance(session, SharedSession) and spec.priced:
            if spec.tiers != tiers:
                unused = f"The file carries its prices, so your rates for {spec.name} are not used."
                notices.append(Notice(NoticeKind.OTHER, unused))
            continue
        models[number] = replace(spec, tiers=tiers)
        notices = [
            each for each in notices if (each.kind, each.model) != (NoticeKind.RECORDED_RATES, spec.name)
        ]
        if not spec.priced:  # until now, no doubt about its rates mattered
            doubts = PriceList({}).quote(spec.name, None, spec.variant).warnings() if spec.variant else []
            notices += [Notice(NoticeKind.OTHER, text, model=spec.name) for text in doubts]
        if given.window and not recorded_window:
            sized = replace(models[number], window=given.window, window_guessed=False)
            models[number] = fit_window(sized, peak_prompts(session.threads)[number])
    return replace(session, models=tuple(models), notices=tuple(dict.fromkeys(notices)))
