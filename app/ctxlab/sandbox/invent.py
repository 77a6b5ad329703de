"""From a design to a trace that every lever, view and export takes like a recorded one."""

from datetime import UTC, datetime

from msgspec.structs import replace

from ctxlab.measure.features import block_features
from ctxlab.measure.labels import one_line
from ctxlab.measure.pairing import pair_results
from ctxlab.measure.placement import Catalogue, Placement
from ctxlab.measure.search import StringOccurrences
from ctxlab.measure.strings import index_strings
from ctxlab.providers.prices import PriceList
from ctxlab.replay.replayer import Replayer
from ctxlab.replay.run import ThreadRun
from ctxlab.sandbox.design import Design
from ctxlab.sandbox.script import Script
from ctxlab.session.blocks import Block, Edit
from ctxlab.session.collector import collector_paused
from ctxlab.session.errors import InputError
from ctxlab.session.model import SANDBOX_FORMAT, Call, Session, Thread, Usage
from ctxlab.session.notices import Notice, NoticeKind
from ctxlab.session.text import TextStore, Trace
from ctxlab.session.transcript import Author, LoggedCall, LoggedEdit
from ctxlab.session.units import counted, dollars, short_count
from ctxlab.session.window import Window


@collector_paused()
def invent(design: Design, prices: PriceList) -> Trace:
    """The session at today's prices. Raises InputError if it is too large, or its model has no price."""
    start = datetime.now(UTC).replace(minute=0, second=0, microsecond=0).timestamp()
    spec = prices.spec(design.model, start)
    if not spec.priced:
        raise InputError(f"No price is known for {design.model[:60]!r}. Choose a model from the list.")
    script = Script(design, start)
    pieces, pairs = script.transcript.pieces, pair_results(script.transcript.pieces)
    thread = _unbilled(script, pairs)
    reuse, strings = index_strings([thread], StringOccurrences(script.transcript))
    # Every definition has the same filler, which says nothing of how alike real ones are.
    features = replace(block_features(pieces, pairs, [thread]), alike=())
    session = Session(
        SANDBOX_FORMAT,
        (thread,),
        (spec,),
        synthetic=True,
        features=features,
        reuse=reuse,
        items=tuple(script.items),
    )
    # A replay gives calls without usage the reads and writes of the provider's cache.
    run = Replayer(session).recorded.main
    calls = (
        replace(
            call,
            usage=Usage(bill.prompt, bill.output, bill.cache_read, bill.cache_write, bill.cache_write_1h),
            estimated=False,
        )
        for call, bill in zip(thread.calls, run.bills, strict=True)
    )
    session = replace(session, threads=(replace(thread, calls=tuple(calls)),), notices=_overflow(run))
    labels = tuple(one_line(piece.label or piece.text) for piece in pieces)
    texts = tuple(piece.text for piece in pieces)
    return Trace(session, TextStore("Sandbox", texts, labels, strings=strings, sandbox=design.to_pairs()))


def _unbilled(script: Script, pairs: dict[int, int]) -> Thread:
    """The calls with their blocks, and with no cache counts yet."""
    pieces, sizes = script.transcript.pieces, {i: (tokens, 0) for i, tokens in enumerate(script.sizes)}
    placement = Placement(Catalogue(pieces, [piece.layer for piece in pieces], pairs, {}), Window(()))
    calls, changes, turn = [], list[Block | Edit](), None
    for step in script.log.steps:
        if isinstance(step, LoggedCall):
            usage = Usage(placement.window.tokens, sum(script.sizes[i] for i in step.reply))
            calls.append(Call(tuple(changes), usage, time=step.time, turn=turn, estimated=True))
            changes = []
            placement.window.send()
        elif isinstance(step, LoggedEdit):
            changes.append(placement.edit(step, sizes, len))
        else:
            changes.append(placement.arrive(step, sizes))
            turn = step if pieces[step].author is Author.HUMAN else turn
    return Thread(tuple(calls), ending=tuple(changes))


def _overflow(run: ThreadRun) -> tuple[Notice, ...]:
    if not run.overflows.any():
        return ()
    first = int(run.overflows.argmax())
    spent = dollars(run.cost[:first].sum())
    text = (
        f"Without levers, call {first + 1} outgrows the {short_count(int(run.limit[first]))} window. "
        f"The provider would refuse it, so the session would stop there at {spent}. "
        f"The figures bill the last {counted(len(run) - first, 'call')} as if everything fitted."
    )
    return (Notice(NoticeKind.OTHER, text),)
