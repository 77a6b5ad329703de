"""The stored form holds every field of every class that a session is made of."""

from enum import Enum

import msgspec
import pytest
from msgspec import Struct
from msgspec.structs import fields, replace

from ctxlab.analysis.pins import Pin
from ctxlab.levers.policy import Policy
from ctxlab.measure.copies import packed
from ctxlab.session.assumptions import Assumptions
from ctxlab.session.blocks import Block, Edit, EditKind, Form, Layer
from ctxlab.session.features import BlockFeatures
from ctxlab.session.items import Item, ItemKind
from ctxlab.session.model import Call, Gap, GapKind, Miss, StatedTotal, Thread, ThreadKind, Usage
from ctxlab.session.model_spec import ModelSpec, Rates
from ctxlab.session.notices import Notice, NoticeKind
from ctxlab.session.reuse import Copies, ReuseIndex, StringKind, ThreadStrings, Uses
from ctxlab.session.text import TextStore, Trace
from ctxlab.storage.annotations import Annotations, Note
from ctxlab.storage.pricing import SharedSession
from ctxlab.storage.serialization import decode, encode, schema
from tests.stand_in.samples import MEASURED

NAME_TABLES = [
    "LAYERS",
    "FORMS",
    "EDIT_KINDS",
    "MISSES",
    "THREAD_KINDS",
    "STRING_KINDS",
    "NOTICE_KINDS",
    "GAP_KINDS",
    "ITEM_KINDS",
]
# Every field has a value of its own that is not its default. A new field needs one here, and in the form.
BLOCK = Block(1, Layer.MEMORY, 2, 3.5, 4, Form.CLEARED, "Read", True, 5, 6, True, "name")
EDIT = Edit(EditKind.TRIM, 1, frozenset({2}), (3,), ((BLOCK, BLOCK),), (BLOCK,), False, 4.25, 5)
CALL = Call((BLOCK, EDIT), Usage(9, 8, 7, 6, 5), 1, 2.5, 3, True, True, Miss.EXPIRED, True, 0.25, True)
SPEC = ModelSpec("model", "provider", 1000, True, ((0, Rates(1, 2, 3, 4, 5)),), (("speed", "fast"),), 2)
STRINGS = ThreadStrings(packed([range(len(Copies._fields))] * 2), packed([range(len(Uses._fields))] * 2))
SESSION = SharedSession(
    format="format",
    threads=(Thread((CALL,), ThreadKind.HELPER, 1, (EDIT, BLOCK)),),
    models=(SPEC,),
    notices=(Notice(NoticeKind.RECORDED_RATES, "warning", 3, "model"),),
    missing_subagents=1,
    agent_version="2.1.358",
    provider_id="provider",
    gaps=(Gap(GapKind.RECAPS, 2, Usage(90, 8, 50, 30, 10)),),
    stated=StatedTotal(Usage(900, 80, 500, 300, 100), 1.5, True),
    items=(Item(ItemKind.SKILL, "deploy", ((0, 0.5),), (1,), 2, "Deploy", True, True),),
    output_reserve=2,
    run=3,
    runs=4,
    outcome=0.5,
    synthetic=True,
    features=BlockFeatures(
        (1,), (2,), (3,), (4,), *(frozenset({each}) for each in range(5, 11)), ((11, 12),), (13,), (14,)
    ),
    reuse=ReuseIndex((StringKind.URL,), (STRINGS,)),
    quotes=(SPEC,),
    redacted=True,
    source_run=2,
)
TEXT = TextStore(
    "title", ("text",), ("label",), ("thread",), ("run",), ("string",), "task", "project", (("tools", "40"),)
)
TRACE = Trace(SESSION, TEXT)
ANNOTATIONS = Annotations(
    Policy({"cap.tokens": 900}), (Pin("pin", 1, STRINGS, True, 7),), 0, (Note("note", 1, 2),), MEASURED
)
ASSUMPTIONS = Assumptions("model", (("Read*", Layer.DOCUMENTS),), ((Layer.SYSTEM_PROMPT, 5),))


def left_at_default(value):
    if isinstance(value, Struct):
        for field in fields(value):
            if getattr(value, field.name) == (
                field.default_factory() if callable(field.default_factory) else field.default
            ):
                yield f"{type(value).__name__}.{field.name}"
            yield from left_at_default(getattr(value, field.name))
    elif isinstance(value, tuple):
        for item in value:
            yield from left_at_default(item)


def through_json(stored):
    return msgspec.json.decode(msgspec.json.encode(stored), type=type(stored))


def test_the_samples_set_every_field():
    assert set(left_at_default((TRACE, ANNOTATIONS, ASSUMPTIONS))) == set()
    assert list(left_at_default(Usage(1, 2, 3, 4))) == ["Usage.cache_write_1h"]


def test_every_field_survives_the_round_trip():
    stored = through_json(encode.encode_document(TRACE, ANNOTATIONS))
    assert decode.decode_trace(stored) == TRACE
    assert decode.decode_annotations(stored.annotations) == ANNOTATIONS
    assert decode.decode_assumptions(through_json(encode.encode_assumptions(ASSUMPTIONS))) == ASSUMPTIONS


@pytest.mark.parametrize("name", NAME_TABLES)
def test_every_member_of_an_enum_has_one_stored_name(name):
    members: list[Enum] = list(getattr(schema, name).values())
    assert sorted(members, key=repr) == sorted(type(members[0]), key=repr)


def test_the_warnings_of_version_1_become_notices():
    stored = encode.encode_document(TRACE, ANNOTATIONS)
    words = ("model is priced at the rates that the trace's own costs imply.", "A line is damaged.")
    old = replace(stored, ctxlab=1, session=replace(stored.session, notices=(), warnings=words))
    assert decode.decode_trace(old).session.notices == (
        Notice(NoticeKind.RECORDED_RATES, words[0], model="model"),
        Notice(NoticeKind.OTHER, words[1]),
    )
