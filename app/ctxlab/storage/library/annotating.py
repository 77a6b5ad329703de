"""A library session's settings, pins, notes and measured attention."""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlite_utils import Database

from ctxlab.analysis.pins import Pin
from ctxlab.levers.policy import Policy
from ctxlab.session.attention import MeasuredAttention
from ctxlab.storage.annotations import Annotations, Note
from ctxlab.storage.library.database import opened, selected, writing
from ctxlab.storage.library.recordings import DamagedSession, reading_rows
from ctxlab.storage.serialization import schema
from ctxlab.storage.serialization.decode import decode_attention, decode_pin
from ctxlab.storage.serialization.encode import encode_annotations, encode_attention


def read_annotations(db: Database, session_id: int) -> Annotations:
    """What the user has added to a stored session."""
    rows = _rows(db, "pins", session_id)
    shown = next((index for index, row in enumerate(rows) if row["shown"]), None)
    pins, notes = tuple(map(_pin, rows)), _notes(db, session_id)
    return Annotations(_policy(db, session_id), pins, shown, notes, _attention(db, session_id))


def readable_annotations(db: Database, session_id: int) -> Annotations:
    """The same for a session that may be damaged, without the parts that cannot be read."""
    found = Annotations(notes=_notes(db, session_id))
    with suppress(DamagedSession), reading_rows(session_id):
        found = replace(found, policy=_policy(db, session_id))
    with suppress(DamagedSession), reading_rows(session_id):
        found = replace(found, attention=_attention(db, session_id))
    for row in _rows(db, "pins", session_id):
        with suppress(DamagedSession), reading_rows(session_id):
            found = found.showing(_pin(row)).showing(_pin(row) if row["shown"] else found.pin)
    return found


def save_annotations(session_id: int, before: Annotations, after: Annotations) -> bool:
    """Store the change from `before` to `after`. Returns False if the session has been deleted."""
    with opened() as db, writing(db):
        if exists := db.table("sessions").count_where("id = ?", [session_id]) > 0:
            write_changes(db, session_id, before, after)
    return exists


def write_changes(db: Database, session_id: int, before: Annotations, after: Annotations) -> None:
    """Write only what differs, so that two windows on one session keep each other's notes."""
    old, new = encode_annotations(before), encode_annotations(after)
    notes, pins = db.table("notes"), db.table("pins")
    if new.policy != old.policy:
        db.table("sessions").update(session_id, {"policy": _json(new.policy)})
    if after.attention and after.attention != before.attention:
        joined = (_attention(db, session_id) or after.attention).joined(after.attention)
        measured = _json(encode_attention(joined))
        db.table("attention").insert({"session_id": session_id, "measured": measured}, replace=True)
    for note in set(old.notes) - set(new.notes):
        same = "session_id = :session_id AND thread = :thread AND call = :call AND text = :text"
        notes.delete_where(same, _note_row(session_id, note))
    notes.insert_all((_note_row(session_id, note) for note in set(new.notes) - set(old.notes)), replace=True)
    # The stored pin may be of another reading than `before`, so it is known by what it pins.
    dropped = set(old.pins) - set(new.pins)
    for row in list(pins.rows_where("session_id = ?", [session_id])):
        if any(_same_target(msgspec.json.decode(row["pin"], type=schema.Pin), pin) for pin in dropped):
            pins.delete_where("session_id = ? AND pin = ?", [session_id, row["pin"]])
    added = (pin for pin in new.pins if pin not in old.pins)
    pins.insert_all(({"session_id": session_id, "pin": _json(pin), "shown": 0} for pin in added), ignore=True)
    if before.pin != after.pin:
        for row in list(pins.rows_where("session_id = ?", [session_id])):
            stored = msgspec.json.decode(row["pin"], type=schema.Pin)
            shown = new.shown_pin is not None and _same_target(stored, new.pins[new.shown_pin])
            pins.update((session_id, row["pin"]), {"shown": shown})


def replace_annotations(db: Database, session_id: int, annotations: Annotations) -> None:
    """Write these in place of all that a session has."""
    for table in ("notes", "pins", "attention"):
        db.table(table).delete_where("session_id = ?", [session_id])
    db.table("sessions").update(session_id, {"policy": "{}"})
    write_changes(db, session_id, Annotations(), annotations)


def _same_target(one: schema.Pin, other: schema.Pin) -> bool:
    numbers = {one.block_number, other.block_number} - {None}
    return len(numbers) < 2 and (one.name, one.thread, one.whole_block) == (
        other.name,
        other.thread,
        other.whole_block,
    )


def _rows(db: Database, table: str, session_id: int, order: str = "rowid") -> list[dict[str, Any]]:
    return selected(db, f"SELECT * FROM {table} WHERE session_id = ? ORDER BY {order}", session_id)


def _policy(db: Database, session_id: int) -> Policy:
    (stored,) = db.execute("SELECT policy FROM sessions WHERE id = ?", [session_id]).fetchone()
    return Policy(msgspec.json.decode(stored, type=dict[str, Any]))


def _attention(db: Database, session_id: int) -> MeasuredAttention | None:
    for row in _rows(db, "attention", session_id):
        return decode_attention(msgspec.json.decode(row["measured"], type=schema.MeasuredAttention))
    return None


def _pin(row: dict[str, Any]) -> Pin:
    return decode_pin(msgspec.json.decode(row["pin"], type=schema.Pin))


def _notes(db: Database, session_id: int) -> tuple[Note, ...]:
    rows = _rows(db, "notes", session_id, "thread, call")
    return tuple(
        Note(row["text"], row["thread"] - 1, row["call"] - 1 if row["call"] else None) for row in rows
    )


def _note_row(session_id: int, note: schema.Note) -> dict[str, Any]:
    call = 0 if note.call is None else note.call + 1
    return {"session_id": session_id, "thread": note.thread + 1, "call": call, "text": note.text}


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
