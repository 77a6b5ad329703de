"""From the classes in memory to the stored form."""

from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import asdict

from ctxlab.session.assumptions import Assumptions
from ctxlab.session.attention import MeasuredAttention
from ctxlab.session.blocks import Block, Edit
from ctxlab.session.features import BlockFeatures
from ctxlab.session.items import Item
from ctxlab.session.model import Call, Session, Thread, Usage
from ctxlab.session.model_spec import ModelSpec
from ctxlab.session.reuse import ThreadStrings
from ctxlab.session.text import TextStore, Trace
from ctxlab.storage.annotations import Annotations
from ctxlab.storage.pricing import SharedSession, is_redacted
from ctxlab.storage.serialization import schema

T = TypeVar("T")


def _names(table: Mapping[str, T]) -> dict[T, str]:
    return {member: name for name, member in table.items()}


LAYER_NAMES, _FORMS, _EDIT_KINDS = _names(schema.LAYERS), _names(schema.FORMS), _names(schema.EDIT_KINDS)
_MISSES, _THREAD_KINDS = _names(schema.MISSES), _names(schema.THREAD_KINDS)
_GAP_KINDS, _ITEM_KINDS = _names(schema.GAP_KINDS), _names(schema.ITEM_KINDS)
_STRING_KINDS, _NOTICE_KINDS = _names(schema.STRING_KINDS), _names(schema.NOTICE_KINDS)


def encode_document(trace: Trace, annotations: Annotations) -> schema.Document:
    """The stored form of a trace and its annotations."""
    return schema.Document(
        schema.VERSION, encode_annotations(annotations), _session(trace.session), _text(trace.text)
    )


def encode_annotations(annotations: Annotations) -> schema.Annotations:
    """The stored form of a policy, pins and notes."""
    return schema.Annotations(
        annotations.policy.to_dict(),
        tuple(
            schema.Pin(writable(pin.name), pin.thread, pin.whole_block, _links(pin.strings), pin.block_number)
            for pin in annotations.pins
        ),
        annotations.shown_pin,
        tuple(schema.Note(writable(note.text), note.thread, note.call) for note in annotations.notes),
        encode_attention(annotations.attention) if annotations.attention else None,
    )


def encode_attention(measured: MeasuredAttention) -> schema.MeasuredAttention:
    """The stored form of measured attention."""
    calls = tuple(schema.CallAttention(**asdict(call)) for call in measured.calls)
    return schema.MeasuredAttention(writable(measured.model), measured.revision, measured.limit, calls)


def encode_assumptions(assumed: Assumptions) -> schema.Assumptions:
    """The stored form of assumptions."""
    return schema.Assumptions(
        assumed.model,
        tuple((tool, LAYER_NAMES[layer]) for tool, layer in assumed.tool_layers),
        tuple((LAYER_NAMES[layer], tokens) for layer, tokens in assumed.hidden_prefix),
    )


def writable(text: str) -> str:
    """A file's name, and so a title or a warning, may hold bytes that are not UTF-8."""
    return text.encode(errors="replace").decode()


def _text(text: TextStore) -> schema.Text:
    return schema.Text(
        writable(text.title),
        text.texts,
        text.labels,
        text.thread_names,
        tuple(map(writable, text.run_names)),
        text.strings,
        writable(text.task),
        writable(text.project),
        text.sandbox,
    )


def _session(session: Session) -> schema.Session:
    return schema.Session(
        format=session.format,
        threads=tuple(map(_thread, session.threads)),
        models=tuple(map(_model, session.models)),
        notices=tuple(
            schema.Notice(_NOTICE_KINDS[each.kind], writable(each.text), each.line, each.model)
            for each in session.notices
        ),
        missing_subagents=session.missing_subagents,
        output_reserve=session.output_reserve,
        run=session.run,
        runs=session.runs,
        outcome=session.outcome,
        synthetic=session.synthetic,
        marks=_features(session.features),
        string_kinds=tuple(_STRING_KINDS[kind] for kind in session.reuse.kinds),
        links=tuple(map(_links, session.reuse.threads)),
        quotes=tuple(map(_model, session.quotes)) if isinstance(session, SharedSession) else None,
        redacted=is_redacted(session),
        source_run=session.source_run if isinstance(session, SharedSession) else 1,
        agent_version=session.agent_version,
        provider_id=session.provider_id,
        gaps=tuple(schema.Gap(_GAP_KINDS[gap.kind], gap.count, _usage(gap.usage)) for gap in session.gaps),
        stated_usage=_usage(session.stated.usage),
        stated_cost=session.stated.cost,
        stated_complete=session.stated.complete,
        items=tuple(map(_item, session.items)),
    )


def _item(item: Item) -> schema.Item:
    name, configured = writable(item.name), writable(item.configured_name)
    return schema.Item(
        _ITEM_KINDS[item.kind],
        name,
        item.parts,
        item.uses,
        item.tools,
        configured,
        item.stand_in,
        item.shortened,
    )


def _usage(usage: Usage | None) -> schema.Usage | None:
    return schema.Usage(*usage.counts) if usage else None


def _thread(thread: Thread) -> schema.Thread:
    calls, ending = tuple(map(_call, thread.calls)), tuple(map(_change, thread.ending))
    return schema.Thread(_THREAD_KINDS[thread.kind], calls, thread.parent, ending)


def _call(call: Call) -> schema.Call:
    return schema.Call(
        changes=tuple(map(_change, call.changes)),
        prompt=call.usage.prompt,
        output=call.usage.output,
        cache_read=call.usage.cache_read,
        cache_write=call.usage.cache_write,
        cache_write_1h=call.usage.cache_write_1h,
        model=call.model,
        time=call.time,
        turn=call.turn,
        estimated=call.estimated,
        output_missing=call.output_missing,
        resumed=call.resumed,
        reported_miss=_MISSES[call.reported_miss],
        fees=call.fees,
        cache_unknown=call.cache_unknown,
    )


def _change(change: Block | Edit) -> schema.Block | schema.Edit:
    if isinstance(change, Block):
        return _block(change)
    return schema.Edit(
        kind=_EDIT_KINDS[change.kind],
        rewind_to=change.rewind_to,
        keep_only=None if change.keep_only is None else _sorted(change.keep_only),
        removed=change.removed,
        replaced=tuple((_block(old), _block(new)) for old, new in change.replaced),
        inserted=tuple(map(_block, change.inserted)),
        automatic=change.automatic,
        time=change.time,
        summariser=change.summariser,
    )


def _block(block: Block) -> schema.Block:
    return schema.Block(
        id=block.id,
        layer=LAYER_NAMES[block.layer],
        tokens=block.tokens,
        rank=block.rank,
        step=block.step,
        form=_FORMS[block.form],
        tool=block.tool,
        is_result=block.is_result,
        answers=block.answers,
        envelope=block.envelope,
        injected=block.injected,
        name=block.name,
    )


def _model(spec: ModelSpec) -> schema.Model:
    tiers = tuple(schema.Tier(above, **rates._asdict()) for above, rates in spec.tiers)
    return schema.Model(
        spec.name, spec.provider, spec.window, spec.window_guessed, tiers, spec.variant, spec.multiple
    )


def _features(features: BlockFeatures) -> schema.BlockFeatures:
    return schema.BlockFeatures(
        chars=features.chars,
        json_bytes=features.json_bytes,
        lines=features.lines,
        content=features.content,
        request=features.request,
        file=features.file,
        reads=_sorted(features.reads),
        failed=_sorted(features.failed),
        partial=_sorted(features.partial),
        writes=_sorted(features.writes),
        missing=_sorted(features.missing),
        lookups=_sorted(features.lookups),
        alike=features.alike,
    )


def _links(strings: ThreadStrings) -> schema.Links:
    copies, uses = (
        {name: tuple(column.tolist()) for name, column in table._asdict().items()}
        for table in (strings.copies, strings.uses)
    )
    return schema.Links(schema.Copies(**copies), schema.Uses(**uses))


def _sorted(ids: frozenset[int]) -> tuple[int, ...]:
    return tuple(sorted(ids))
