"""A tool's data as texts, each with what its keys say that it holds."""

from __future__ import annotations

import datetime
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any, Literal

from pytest_voiceeval.drafts.privacy import labelled, tables
from pytest_voiceeval.drafts.privacy.found import Found
from pytest_voiceeval.drafts.privacy.text import Text
from pytest_voiceeval.drafts.values import logged_value
from pytest_voiceeval.language.english import fields, personal
from pytest_voiceeval.language.english.personal import Field
from pytest_voiceeval.language.english.topics import SMALL_WORDS
from pytest_voiceeval.language.english.words import MONTH_NUMBERS

_LABELS = ("name", "key", "label", "field", "type")
_FIELD_NAME = re.compile(r"[_@$]?[a-z]+(?:[_-]?[A-Za-z]+)*(?:_?\d\d?)?")


def is_field_name(key: str) -> bool:
    """Whether a key is written as programmers name a field. Any other may be a value."""
    return _FIELD_NAME.fullmatch(key) is not None


def births_in(keys: Sequence[str], row: dict[str, Any]) -> Iterator[tuple[datetime.date, str, str]]:
    """Each birth date that a row holds in parts, with the keys of its month and its day."""
    people: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for key in (key for key in row if Field.BIRTH in _cues((*keys[-1:], key))):
        *whose, part = personal.words_of(key) or ("",)
        people[tuple(whose)][part] = key
    for parts in people.values():
        with suppress(KeyError, TypeError, ValueError):
            month, day = parts["month"], parts["day"]
            number = MONTH_NUMBERS.get(str(row[month]).lower()) or int(row[month])
            yield datetime.date(int(row.get(parts.get("year", ""), 1904)), number, int(row[day])), month, day


def _cues(keys: Sequence[str]) -> set[Field]:
    return personal.cues([word for key in keys for word in personal.words_of(key)])


def texts_in(data: Any, source: Any, keys: tuple[str, ...], row: Any, found: Found) -> Iterator[Text]:
    """Each value, and each key that may be one."""
    if isinstance(data, str) and isinstance(inside := logged_value(data), dict | list):
        data = inside
    if isinstance(data, dict):
        for birth in births_in(keys, data):
            found.add_birth(birth[0], birth[1], is_own=source == "args")
        label = next((key for key in _LABELS if "value" in data and isinstance(data.get(key), str)), None)
        if label:  # As a CRM's custom fields come.
            data = {key: value for key, value in data.items() if key not in (label, "value")} | {
                data[label]: data["value"]
            }
        for key, value in data.items():
            if keys or source != "args":
                kind: Literal["key", "data"] = "key" if re.fullmatch(r"[A-Za-z_]+\d?", str(key)) else "data"
                yield Text(str(key), kind)
            # A row's own key says nothing of its fields, and its table's may.
            is_a_field = is_field_name(str(key)) or str(key).isalpha() or personal.cues(personal.words_of(str(key)))
            own = (*keys, str(key)) if is_a_field else keys
            # What only its neighbours show to be medical, such as `medications`, holds for all below it.
            is_medical = (
                isinstance(value, dict | list) and len(data) < 100 and personal.field_of(own, data) is Field.HEALTH
            )
            yield from texts_in(value, source, (*own[:-1], "medical", *own[-1:]) if is_medical else own, data, found)
    elif isinstance(data, str | list) and (cells := list(_in_table(data, source, keys, row, found))):
        yield from cells
    elif isinstance(data, list):
        for item in data:
            yield from texts_in(item, source, keys, row, found)
    elif isinstance(data, str) or type(data) is int or (isinstance(data, float) and data.is_integer() and data > 1e6):
        holds = personal.field_of(keys, row if len(row) < 100 else ())
        holds = Field.UNKNOWN if holds is Field.PLAIN and _is_a_sentence(str(data)) else holds
        holds = Field.ADDRESS if personal.is_a_unit("".join(keys[-1:]), str(data)) else holds
        is_unix_time = not isinstance(data, str) and 1.4e9 < (data / 1000 if data > 1e12 else data) < 2e9
        if not (is_unix_time and holds is Field.UNKNOWN and not fields.names_an_id("".join(keys[-1:]))):
            yield Text(data if isinstance(data, str) else str(int(data)), source, "".join(keys[-1:]), holds)


def _in_table(data: str | list[Any], source: Any, keys: tuple[str, ...], row: Any, found: Found) -> Iterator[Text]:
    """Each value under its label. Nothing if the data labels none, and is not the header of a table beside it."""
    if isinstance(data, str):
        for part in (part for part in labelled.parts(data) if not part.is_markup):
            yield from texts_in(part.text, source, (*keys, *part.keys), part.beside, found)
    elif header := tables.header_of(data, row):
        for name, value in (cell for one in data if one != header for cell in zip_longest(header[: len(one)], one)):
            yield from texts_in(value, source, (*keys, name) if name else keys, header, found)
    elif tables.is_header(data) and any(tables.header_of(one, row) == data for one in _lists(row)):
        yield from (Text(name, "key") for name in data)


def _lists(row: Any) -> list[list[Any]]:
    return [value for value in row.values() if isinstance(value, list)] if isinstance(row, dict) else []


def _is_a_sentence(text: str) -> bool:
    """Whether a value says more than an enum or a product does, whatever its key."""
    words = text.lower().split()
    return len(words) > 2 and (not SMALL_WORDS.isdisjoint(words) or any(sign in text for sign in ",:;"))
