"""From a reader's transcript to a measured session and its text."""

from collections.abc import Callable

from ctxlab.measure.call_models import CallModels
from ctxlab.measure.features import block_features
from ctxlab.measure.fit import SizeFit
from ctxlab.measure.gaps import gaps_of, stated_total
from ctxlab.measure.items import listed_items
from ctxlab.measure.labels import one_line
from ctxlab.measure.layers import assign_layer
from ctxlab.measure.pairing import pair_results
from ctxlab.measure.placement import Catalogue
from ctxlab.measure.run_totals import meet_totals
from ctxlab.measure.search import StringOccurrences
from ctxlab.measure.sizing import ThreadSizer
from ctxlab.measure.strings import index_strings
from ctxlab.providers.token_counts import TokenCounts
from ctxlab.session.assumptions import Assumptions
from ctxlab.session.blocks import EditKind, Layer
from ctxlab.session.collector import collector_paused
from ctxlab.session.model import Session, Thread, ThreadKind
from ctxlab.session.notices import Notice, NoticeKind
from ctxlab.session.text import TextStore, Trace
from ctxlab.session.transcript import Author, LoggedEdit, Piece, ThreadLog, Transcript, billed_logs

# It outlives one call, so that reading a grown log again counts only the new text.
_TOKENS = TokenCounts()


@collector_paused()
def measure(
    transcript: Transcript,
    trace_format: str,
    assumptions: Assumptions,
    progress: Callable[[float], None] | None = None,
    tokens: TokenCounts = _TOKENS,
) -> Trace:
    """At list prices, or at those that the trace's own costs imply. `progress` follows the counting."""
    logs = billed_logs(transcript, assumptions.model)
    for log in logs:
        _supply_summaries(log)
    pieces = transcript.pieces
    texts = tuple(piece.text for piece in pieces)
    counts = tokens.of(texts, progress)
    pairs, numbers = pair_results(pieces), {log: number for number, log in enumerate(logs)}
    catalogue = Catalogue(pieces, [assign_layer(piece, assumptions) for piece in pieces], pairs, numbers)
    labels = tuple(one_line(piece.label or piece.text) for piece in pieces)
    models, fit = CallModels(transcript, logs), SizeFit(pieces, counts, logs)
    threads: list[Thread] = []
    for number, log in enumerate(logs):
        sizer = ThreadSizer(
            log, catalogue, fit, models.numbers[log], () if number else assumptions.hidden_prefix
        )
        sizer.run()
        kind, parent = (log.kind, numbers.get(log.parent or log, 0)) if number else (ThreadKind.MAIN, None)
        threads.append(
            Thread(tuple(sizer.calls), kind, 0 if parent == number else parent, tuple(sizer.changes))
        )
    threads, strays = meet_totals(threads, transcript.stated.usage)
    reuse, strings = index_strings(threads, StringOccurrences(transcript))
    session = Session(
        trace_format,
        tuple(threads),
        models.specs(threads),
        (*transcript.notices, *(Notice(NoticeKind.OTHER, text) for text in strays), *models.notices),
        missing_subagents=transcript.missing_subagents,
        output_reserve=transcript.output_reserve,
        outcome=transcript.outcome,
        synthetic=transcript.synthetic,
        features=block_features(pieces, pairs, threads),
        reuse=reuse,
        agent_version=transcript.agent_version,
        provider_id=transcript.provider_id,
        gaps=gaps_of(transcript, logs[0]),
        stated=stated_total(transcript),
        items=listed_items(pieces, threads, reuse, strings),
    )
    thread_names = tuple(one_line(log.name) for log in logs)
    return Trace(
        session,
        TextStore(
            one_line(transcript.title), texts, labels, thread_names, strings=strings, task=transcript.task
        ),
    )


def _supply_summaries(log: ThreadLog) -> None:
    """Every compaction leaves a summary, logged or not."""
    for step in log.steps:
        if isinstance(step, LoggedEdit) and step.kind is EditKind.COMPACT and not step.inserted:
            piece = Piece(Layer.SUMMARY, Author.OTHER, label="Summary that the log leaves out", unlogged=True)
            step.inserted = log.transcript.store([piece])
