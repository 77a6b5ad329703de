"""From the stored form to the classes in memory. A name that the format lacks raises KeyError."""

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict

from ctxlab.analysis.pins import Pin
from ctxlab.levers.policy import Policy
from ctxlab.session.assumptions import Assumptions
from ctxlab.session.attention import CallAttention, MeasuredAttention
from ctxlab.session.blocks import Block, Edit
from ctxlab.session.features import BlockFeatures
from ctxlab.session.items import Item
from ctxlab.session.model import Call, Gap, Session, StatedTotal, Thread, Usage
from ctxlab.session.model_spec import ModelSpec, Rates
from ctxlab.session.notices import Notice
from ctxlab.session.reuse import Copies, ReuseIndex, ThreadStrings, Uses
from ctxlab.session.text import TextStore, Trace
from ctxlab.storage.annotations import Annotations, Note
from ctxlab.storage.pricing import SharedSession
from ctxlab.storage.serialization import schema
from ctxlab.storage.serialization.upgrade import upgraded


def decode_trace(document: schema.Document) -> Trace:
    """The trace of a stored document of any version."""
    return Trace(_session(upgraded(document).session), TextStore(**asdict(document.text)))


def decode_annotations(stored: schema.Annotations) -> Annotations:
    """A stored policy, pins and notes."""
    return Annotations(
        Policy(stored.policy),
        tuple(map(decode_pin, stored.pins)),
        stored.shown_pin,
        tuple(Note(note.text, note.thread, note.call) for note in stored.notes),
        decode_attention(stored.attention) if stored.attention else None,
    )


def decode_attention(stored: schema.MeasuredAttention) -> MeasuredAttention:
    """Stored attention. Raises ValueError if its columns do not fit together."""
    calls = tuple(CallAttention(**asdict(call)) for call in stored.calls)
    return MeasuredAttention(stored.model, stored.revision, stored.limit, calls)


def decode_pin(stored: schema.Pin) -> Pin:
    """A stored pin."""
    return Pin(stored.name, stored.thread, _strings(stored.links), stored.whole_block, stored.block_number)


def decode_assumptions(stored: schema.Assumptions) -> Assumptions:
    """The assumptions that a stored session was measured under."""
    return Assumptions(
        stored.model,
        tuple((tool, schema.LAYERS[layer]) for tool, layer in stored.tool_layers),
        tuple((schema.LAYERS[layer], tokens) for layer, tokens in stored.hidden_prefix),
    )


def _session(stored: schema.Session) -> Session:
    session = Session(
        format=stored.format,
        threads=tuple(map(_thread, stored.threads)),
        models=tuple(map(_model, stored.models)),
        notices=tuple(
            Notice(schema.NOTICE_KINDS[each.kind], each.text, each.line, each.model)
            for each in stored.notices
        ),
        missing_subagents=stored.missing_subagents,
        output_reserve=stored.output_reserve,
        run=stored.run,
        runs=stored.runs,
        outcome=stored.outcome,
        synthetic=stored.synthetic,
        features=_features(stored.marks),
        agent_version=stored.agent_version,
        provider_id=stored.provider_id,
        gaps=tuple(Gap(schema.GAP_KINDS[gap.kind], gap.count, _usage(gap.usage)) for gap in stored.gaps),
        stated=StatedTotal(_usage(stored.stated_usage), stored.stated_cost, stored.stated_complete),
        items=tuple(map(_item, stored.items)),
        reuse=ReuseIndex(
            tuple(schema.STRING_KINDS[kind] for kind in stored.string_kinds),
            tuple(map(_strings, stored.links)),
        ),
    )
    if stored.quotes is None:
        return session
    quotes = tuple(map(_model, stored.quotes))
    return SharedSession(
        **asdict(session), quotes=quotes, redacted=stored.redacted, source_run=stored.source_run
    )


def _item(stored: schema.Item) -> Item:
    kind, configured = schema.ITEM_KINDS[stored.kind], stored.configured_name
    return Item(
        kind,
        stored.item,
        stored.parts,
        stored.uses,
        stored.tools,
        configured,
        stored.stand_in,
        stored.shortened,
    )


def _usage(stored: schema.Usage | None) -> Usage | None:
    if stored is None:
        return None
    return Usage(stored.prompt, stored.output, stored.cache_read, stored.cache_write, stored.cache_write_1h)


def _thread(stored: schema.Thread) -> Thread:
    calls, ending = tuple(map(_call, stored.calls)), tuple(map(_change, stored.ending))
    return Thread(calls, schema.THREAD_KINDS[stored.kind], stored.parent, ending)


def _call(stored: schema.Call) -> Call:
    return Call(
        changes=tuple(map(_change, stored.changes)),
        usage=Usage(
            stored.prompt, stored.output, stored.cache_read, stored.cache_write, stored.cache_write_1h
        ),
        model=stored.model,
        time=stored.time,
        turn=stored.turn,
        estimated=stored.estimated,
        output_missing=stored.output_missing,
        resumed=stored.resumed,
        reported_miss=schema.MISSES[stored.reported_miss],
        fees=stored.fees,
        cache_unknown=stored.cache_unknown,
    )


def _change(stored: schema.Block | schema.Edit) -> Block | Edit:
    if isinstance(stored, schema.Block):
        return _block(stored)
    return Edit(
        kind=schema.EDIT_KINDS[stored.kind],
        rewind_to=stored.rewind_to,
        keep_only=None if stored.keep_only is None else frozenset(stored.keep_only),
        removed=stored.removed,
        replaced=tuple((_block(old), _block(new)) for old, new in stored.replaced),
        inserted=tuple(map(_block, stored.inserted)),
        automatic=stored.automatic,
        time=stored.time,
        summariser=stored.summariser,
    )


def _block(stored: schema.Block) -> Block:
    return Block(
        id=stored.id,
        layer=schema.LAYERS[stored.layer],
        tokens=stored.tokens,
        rank=stored.rank,
        step=stored.step,
        form=schema.FORMS[stored.form],
        tool=stored.tool,
        is_result=stored.is_result,
        answers=stored.answers,
        envelope=stored.envelope,
        injected=stored.injected,
        name=stored.name,
    )


def _model(stored: schema.Model) -> ModelSpec:
    tiers = tuple(
        (tier.above, Rates(tier.input, tier.cache_read, tier.cache_write, tier.cache_write_1h, tier.output))
        for tier in stored.tiers
    )
    return ModelSpec(
        stored.name,
        stored.provider,
        stored.window,
        stored.window_guessed,
        tiers,
        stored.variant,
        stored.multiple,
    )


def _features(stored: schema.BlockFeatures) -> BlockFeatures:
    return BlockFeatures(
        chars=stored.chars,
        json_bytes=stored.json_bytes,
        lines=stored.lines,
        content=stored.content,
        request=stored.request,
        file=stored.file,
        reads=frozenset(stored.reads),
        failed=frozenset(stored.failed),
        partial=frozenset(stored.partial),
        writes=frozenset(stored.writes),
        missing=frozenset(stored.missing),
        lookups=frozenset(stored.lookups),
        alike=stored.alike,
    )


def _strings(links: schema.Links) -> ThreadStrings:
    return ThreadStrings(_packed(links.copies, Copies._fields), _packed(links.uses, Uses._fields))


def _packed(table: Struct, columns: tuple[str, ...]) -> bytes:
    """Columns of unequal length raise ValueError."""
    return np.stack([np.fromiter(getattr(table, name), "<i4") for name in columns]).tobytes()
