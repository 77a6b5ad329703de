"""Checked access to the values of a parsed trace.

Readers take every value through these, so that bad data raises ShapeError, and any other error is a bug.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import TypeVar, overload

import msgspec

from ctxlab.session.errors import InputError

T = TypeVar("T")
Json = dict[str, object]


class ShapeError(ValueError):
    """A field of a record is missing or has the wrong type. The message quotes nothing from the trace."""


# All that a bad file may raise. An InputError has a message for the user; the rest mean a malformed record.
SHAPE_ERRORS = (InputError, ShapeError, msgspec.ValidationError, RecursionError)
MOST_TOKENS = 10**10
_MOST_DOLLARS = 1e6
_VERSION = re.compile(r"[0-9]{1,6}(\.[0-9]{1,6}){1,2}")
LAST_SECOND = 4_102_444_800  # the year 2100


def checked(value: object, kind: type[T]) -> T:
    """The value, which must be of this type."""
    if not isinstance(value, kind):
        raise ShapeError(f"expected {kind.__name__}, found {type(value).__name__}")
    return value


@overload
def required(record: Json, key: str) -> object: ...
@overload
def required(record: Json, key: str, kind: type[T]) -> T: ...
def required(record: Json, key: str, kind: type[object] = object) -> object:
    """The value of a field that must be there, and of this type if one is given."""
    if key not in record:
        raise ShapeError(f"`{key}` is missing")
    if not isinstance(value := record[key], kind):
        raise ShapeError(f"`{key}` is {type(value).__name__}, not {kind.__name__}")
    return value


def optional_list(value: object) -> list[object]:
    """A list that may be left out or null, but must otherwise be a list."""
    return checked(value or [], list)


def identifier(value: object) -> str | int:
    """An id or an index, which must be a string or a whole number."""
    return value if isinstance(value, int) else checked(value, str)


def mapping(value: object) -> Json:
    """The object, or an empty one in place of anything else."""
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[Json]:
    """The objects in a list, or none in place of anything else."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: object) -> str:
    """The string, or an empty one in place of anything else."""
    return value if isinstance(value, str) else ""


def first(record: Json, *keys: str) -> object:
    """The value under the first of several spellings of a key that is neither null nor empty text."""
    for key in keys:
        if (value := record.get(key)) is not None and value != "":
            return value
    return None


def as_text(value: object) -> str:
    """A string as it is, and any other value as the JSON that a model would be shown."""
    if value is None or isinstance(value, str):
        return value or ""
    # Sorted, so that the order of keys in a file changes no figure.
    return msgspec.json.format(msgspec.json.encode(value, order="sorted"), indent=0).decode()


def count(value: object) -> int:
    """A token count; a missing one is 0. OpenTelemetry writes counts as strings."""
    if value is None:
        return 0
    if type(value) is int and 0 <= value <= MOST_TOKENS:
        return value
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise ShapeError("a token count is not a number")
    try:
        number = int(value)
    except (ValueError, OverflowError) as error:
        raise ShapeError("a token count is not a whole number") from error
    if not 0 <= number <= MOST_TOKENS:
        raise ShapeError("a token count is out of range")
    return number


def positive(value: object) -> int:
    """A whole number above zero, however it is spelt. Zero for anything else, such as -1 for no limit."""
    with suppress(ValueError, OverflowError):
        if isinstance(value, int | float | str) and not isinstance(value, bool):
            return max(int(value), 0)
    return 0


def amount(value: object) -> float | None:
    """A cost in dollars. None for anything else, and for the zero that stands for an unknown price."""
    with suppress(ValueError, OverflowError):
        if isinstance(value, int | float | str) and 0 < float(value) < _MOST_DOLLARS:
            return float(value)
    return None


def version(value: object) -> str:
    """The numbers that a program's version starts with, such as "2.1.358". Empty if it has none."""
    match = _VERSION.match(string(value))
    return match[0] if match else ""


def is_null(value: object, *keys: str) -> bool:
    """Whether one of these fields is there, but null. A null prompt count is unknown, not zero."""
    return any(mapping(value).get(key, 0) is None for key in keys)


def timestamp(value: object) -> float | None:
    """Seconds since 1970, from ISO 8601 (UTC when it names no zone) or from s, ms, µs or ns."""
    try:
        if isinstance(value, str) and not value.isdigit():
            moment = datetime.fromisoformat(value)
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        elif isinstance(value, int | float | str):
            seconds = float(value)
            while LAST_SECOND < seconds < 1e20:
                seconds /= 1000
        else:
            return None
    except (ValueError, OverflowError):
        return None
    return seconds if 0 < seconds <= LAST_SECOND else None
