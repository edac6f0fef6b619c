"""Going through all that a call holds, the surest first, to find what is personal in it."""

from __future__ import annotations

import datetime
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, zip_longest
from typing import Any, Literal

from pytest_voiceeval.drafts.call import LogEntry
from pytest_voiceeval.drafts.privacy import codes, tables
from pytest_voiceeval.drafts.privacy.found import Found
from pytest_voiceeval.drafts.privacy.tagger import Tagger
from pytest_voiceeval.drafts.privacy.text import Text
from pytest_voiceeval.drafts.privacy.words import WordFinder
from pytest_voiceeval.drafts.values import logged_value
from pytest_voiceeval.language.acts import Act
from pytest_voiceeval.language.english import fields, listen, personal, reader
from pytest_voiceeval.language.english.characters import pieces
from pytest_voiceeval.language.english.personal import Field
from pytest_voiceeval.language.english.topics import SMALL_WORDS
from pytest_voiceeval.language.english.words import MONTH_NUMBERS

# The agent's shorter turns, such as "Go on", leave its question standing.
_A_NEW_QUESTION = 4
_MAY_ASK = 0.1
_LABELS = ("name", "key", "label", "field", "type")
_FIELD_NAME = re.compile(r"[_@$]?[a-z]+(?:[_-]?[A-Za-z]+)*(?:_?\d\d?)?")


def find(events: Sequence[LogEntry], more: Any, *, public: str, kept: Sequence[str], year: int) -> Found:
    """The personal values of a call and of `more` data.

    Args:
        public: Text that is no secret, such as a policy. Its words are personal only on strong evidence.
        kept: Numbers that have to stay as they are.
    """
    found, speech = Found(), list(_turns(events))
    amounts = (one for text in speech for one in listen.entities(text.text) if one.kind == "amount" or "," in one.text)
    kept = [*kept, *(one.value for one in amounts if one.kind == "amount" or " " not in one.text)]
    sources = [(event.args, "args") for event in events] + [(event.result, "data") for event in events]
    texts = (text for data, source in (*sources, (more, "data")) for text in _texts(data, source, (), (), found))
    data = list({(one.text, one.key, one.holds, one.source): one for one in texts if one.text not in kept}.values())
    data.sort(key=lambda text: (text.holds in (Field.UNKNOWN, Field.PLAIN), " " in text.text))
    plain = {word for text in data if text.holds is Field.PLAIN for word in _plain_words(text)}
    names = [event.text for event in events if event.is_tool] + [key for event in events for key in event.args]
    plain |= {word for name in (*names, public) for word in personal.words_of(name)}
    plain |= {word for text in data if is_field_name(text.key) for word in personal.words_of(text.key)}
    if events and events[0].who == "agent":  # A greeting names the business, and perhaps its street.
        plain |= {one.chars for one, other in pairwise(pieces(events[0].text)) if other.chars in personal.STREETS}
    (tagger := Tagger()).read(text.text for text in speech)
    words, own, short = WordFinder(found, tagger, plain), list[str](), set[str]()
    fixed = {*kept, *_expiries(data)}
    for text in (*data, *speech):
        codes.find_emails(text, found)
        codes.find_secret(text, found)
        codes.find_births(text, found, year)
    for text in speech:
        codes.find_loose_birth(text, found)
    for text in data:
        codes.find_codes(text, found, own, short, fixed)
        words.by_key(text)
    for text in data:
        words.by_meaning(text)
    for text in speech:
        words.by_meaning(text)
    for text in speech:
        codes.find_codes(text, found, own, short, fixed)
    for text in (*data, *speech):
        words.with_names_inside(text)
    in_data = {match.value for text in data for match in found.matches(text.text)}
    said = {match.value: None for text in speech for match in found.matches(text.text)}
    sent = {match.value: None for text in data if text.is_own for match in found.matches(text.text)}
    words.link_misheard(speech, [*(sent | said), *(in_data if len(in_data) < 200 else ())], in_data)
    return found


def _plain_words(text: Text) -> Iterator[str]:
    """Those of an enum or a product. In a longer one, a word with a capital may still be somebody's name."""
    return (one.chars for i, one in enumerate(text.pieces) if len(text.pieces) < 3 or not (i and text.raw(i).istitle()))


def _expiries(data: list[Text]) -> Iterator[str]:
    """The ways to say an expiry that a tool took as a month and a year. Those stay, so what was said has to."""
    months, years = (
        [text.text for text in data if text.is_own and personal.is_an_expiry(text.key) and part in text.key.lower()]
        for part in ("month", "year")
    )
    for month, year in zip(months, years, strict=False):
        yield from (start + end for start in (month, month.zfill(2)) for end in (year, year[-2:]))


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


def _turns(events: Sequence[LogEntry]) -> Iterator[Text]:
    asked: set[Field] = set()
    for event in events:
        if event.who == "agent":
            words = Text(event.text, "agent").common_nouns
            asked = personal.cues(words) | (asked if len(words) < _A_NEW_QUESTION else set())
            asked -= _only_spoken_of(event.text)
            asked |= {Field.NAME} if "who" in words else set()
            yield Text(event.text, "agent")
        elif event.who == "caller":
            yield Text(event.text, "caller", asked=asked)


def _only_spoken_of(turn: str) -> set[Field]:
    """Any short answer passes for a password, so that has to have been asked for."""
    asks = (clause.chance(Act.ASK, Act.SPELL, Act.REPEAT, Act.ANY) for clause in reader.read(turn, "agent").clauses)
    return set() if max(asks, default=0) > _MAY_ASK else {Field.SECRET}


def _texts(data: Any, source: Any, keys: tuple[str, ...], row: Any, found: Found) -> Iterator[Text]:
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
            yield from _texts(value, source, (*keys, str(key)) if is_a_field else keys, data, found)
    elif isinstance(data, str | list) and (cells := list(_in_table(data, source, keys, row, found))):
        yield from cells
    elif isinstance(data, list):
        for item in data:
            yield from _texts(item, source, keys, row, found)
    elif isinstance(data, str) or type(data) is int or (isinstance(data, float) and data.is_integer() and data > 1e6):
        holds = personal.field_of(keys, row if len(row) < 100 else ())
        holds = Field.UNKNOWN if holds is Field.PLAIN and _is_a_sentence(str(data)) else holds
        is_unix_time = not isinstance(data, str) and 1.4e9 < (data / 1000 if data > 1e12 else data) < 2e9
        if not (is_unix_time and holds is Field.UNKNOWN and not fields.names_an_id("".join(keys[-1:]))):
            yield Text(data if isinstance(data, str) else str(int(data)), source, "".join(keys[-1:]), holds)


def _in_table(data: str | list[Any], source: Any, keys: tuple[str, ...], row: Any, found: Found) -> Iterator[Text]:
    """Each cell under its column's name. Nothing if the data is no table, nor the header of one beside it."""
    if isinstance(data, str):
        columns = {cell.column for cell in tables.cells(data) if cell.column}
        for text, name in tables.cells(data):
            if name or not all(column in text for column in columns):
                yield from _texts(text, source, (*keys, name) if name else keys, columns, found)
    elif header := tables.header_of(data, row):
        for name, value in (cell for one in data if one != header for cell in zip_longest(header[: len(one)], one)):
            yield from _texts(value, source, (*keys, name) if name else keys, header, found)
    elif tables.is_header(data) and any(tables.header_of(one, row) == data for one in _lists(row)):
        yield from (Text(name, "key") for name in data)


def _lists(row: Any) -> list[list[Any]]:
    return [value for value in row.values() if isinstance(value, list)] if isinstance(row, dict) else []


def _is_a_sentence(text: str) -> bool:
    """Whether a value says more than an enum or a product does, whatever its key."""
    words = text.lower().split()
    return len(words) > 2 and (not SMALL_WORDS.isdisjoint(words) or any(sign in text for sign in ",:;"))
