"""An expected state with the values that the bot made up filled in, so that it can be compared as it is."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import Any

from pytest_voiceeval.backends.made_up import PLACEHOLDER, MadeUp, is_label
from pytest_voiceeval.backends.pairing import ID_FIELDS, Ids, best_pairs
from pytest_voiceeval.backends.present import NOW
from pytest_voiceeval.language.english import fields, writing
from pytest_voiceeval.tooldb.compare import Comparison, is_number
from pytest_voiceeval.tooldb.copy_on_write import State
from pytest_voiceeval.tooldb.paths import Address, format_path, matches, parse_path


def align(
    expected: State, seeded: State, found: State, made_up: MadeUp, rules: Comparison, stated: Collection[Address] = ()
) -> State:
    """`stated` are the addresses whose values the scenario writes out, though they may equal the seed's."""
    ids = Ids(made_up)
    for _ in range(2):  # The second time, the ids that rows quote help to tell them apart.
        ids.pair((), expected, found, seeded)
    aligned: State = _Aligner(ids, made_up, rules, stated).walk((), expected, found, seeded)
    return aligned


class _Aligner:
    """Walks the three states together. It takes a found value only where the scenario could not have foreseen it."""

    def __init__(self, ids: Ids, made_up: MadeUp, rules: Comparison, stated: Collection[Address]) -> None:
        self._ids, self._made_up, self._structure, self._stated = ids, made_up, made_up.structure, stated
        self._numbered: dict[str, str] = {}
        """The value that each of `<id1>`, `<id2>` and so on first met."""
        self._unordered = [parse_path(pattern) for pattern in rules.unordered]

    def walk(self, at: Address, expected: Any, found: Any, seed: Any) -> Any:
        if expected == seed == found:
            return expected
        if isinstance(expected, dict) and isinstance(found, dict):
            return self._mapping(at, expected, found, seed if isinstance(seed, dict) else None)
        if isinstance(expected, list) and isinstance(found, list):
            return self._list(at, expected, found, seed if isinstance(seed, list) else [])
        if found == seed and "<id" in str(expected):  # No id was made up here.
            return expected
        return expected if expected == seed or isinstance(expected, dict | list) else self._value(at, expected, found)

    def _mapping(self, at: Address, expected: State, found: State, seed: State | None) -> State:
        renamed, before = self._ids.of_table(at), seed or {}
        aligned = {}
        for key, value in expected.items():
            name = key if key in before else renamed.get(key, key)
            aligned[name] = self.walk((*at, name), value, found.get(name), before.get(key))
        if len(at) < 2 and self._structure.keys:  # A database, or one of its tables, and not a row.
            return aligned
        changes = {
            key: value for key, value in expected.items() if value != before.get(key) and not isinstance(value, dict)
        }
        for key, value in found.items():
            said = key in aligned if seed is None else key in changes or (*at, key) in self._stated
            if not said and value != aligned.get(key) and self._is_unforeseen((*at, key), value, seed, changes):
                aligned[key] = value
        return aligned

    def _is_unforeseen(self, at: Address, value: Any, seed: State | None, changes: State) -> bool:
        """Whether a value of which the scenario says nothing is one that the bot or the database made up.

        In a row that was there, that is so only of a field that notes a write, or of an empty one that is named after
        the expected change, as `cancelled_at` is after `status: cancelled`.
        """
        name, column = fields.snake_case(at[-1]), self._structure.column(at)
        is_volatile = column in self._structure.volatile
        if column in self._structure.computed or (seed is None and is_volatile):
            return True
        if isinstance(value, dict) and not self._made_up.fills("now", value, name):
            parts = (self._is_unforeseen((*at, key), part, None, changes) for key, part in value.items())
            return seed is None and bool(value) and all(parts)
        expected = json.dumps(changes).lower()
        if seed is None:
            if fields.notes_another_event(name, f"{fields.snake_case(format_path(at[:-2]))} {expected}"):
                return False
        elif fields.notes_a_write(name) or is_volatile or (changes and fields.notes_the_latest(name)):
            return self._made_up.fills("now", value, name)
        else:
            if not fields.goes_with(name, expected) or seed.get(str(at[-1])) is not None:
                return False
            if not (fields.names_an_id(name) or column in self._structure.references):
                return self._made_up.fills("now", value, name)
        if parent := self._structure.parent(column):
            return str(value) in self._ids.new.get(parent, ())
        if seed is None and at[-1] in ID_FIELDS and isinstance(value, str | int) and not self._structure.keys:
            return True
        quotes = fields.names_an_id(name) and any(str(value) in ids for ids in self._ids.new.values())
        return (
            self._made_up.fills("now", value, name)
            or self._made_up.is_id(value, name)
            or (quotes and _is_about(name, self._ids))
        )

    def _list(self, at: Address, expected: list[Any], found: list[Any], seed: list[Any]) -> list[Any]:
        if not any(matches(pattern, at) for pattern in self._unordered):
            befores = [*seed, *[None] * len(expected)]
            rows = zip(expected, [*found, *[None] * len(expected)], befores, strict=False)
            return [self.walk((*at, index), *three) for index, three in enumerate(rows)]
        key = self._structure.keys.get(str(at[0]), ()) if len(at) == 1 else ()

        def identify(row: Any) -> str:
            return _text([row.get(name) for name in key] if key else row)

        seeded, unchanged = {identify(row): row for row in seed}, Counter(map(_text, seed)) & Counter(map(_text, found))
        both = unchanged & Counter(map(_text, expected))
        wanted, got = (dict(_without(rows, both)) for rows in (expected, found))
        places = {identify(row): index for index, row in got.items() if key and identify(row) in seeded}
        pairs = {index: places[identify(row)] for index, row in wanted.items() if identify(row) in places}
        taken = set(pairs.values())
        rest = (
            {i: row for i, row in wanted.items() if i not in pairs},
            {i: r for i, r in got.items() if i not in taken},
        )
        pairs |= best_pairs(*rest, lambda _old, _new: True, self._ids.likeness)
        return [
            self.walk((*at, pairs[index]), row, found[pairs[index]], seeded.get(identify(row)))
            if index in pairs
            else row
            for index, row in enumerate(expected)
        ]

    def _value(self, at: Address, expected: Any, found: Any) -> Any:
        """An expected value that may quote a new row's id, or hold placeholders."""
        if parent := self._structure.parent(self._structure.column(at)):
            if expected == "<id>":
                return found if str(found) in self._ids.new.get(parent, ()) else expected
            new = self._ids.of_table(parent).get(str(expected))
            if new is not None:
                return found if str(found) == new else int(new) if new.isdecimal() else new
        if is_number(expected) and isinstance(found, str) and re.fullmatch(r"-?\d+\.\d+", found):
            return found if Decimal(found) == Decimal(str(expected)) else expected  # A decimal, as JSON carries one.
        if not isinstance(expected, str):
            return (
                found if fields.names_an_id(at[-1]) and str(found) in self._ids.could_mean(expected, at) else expected
            )
        if isinstance(found, dict):
            moment = re.fullmatch(f"<({NOW})>", expected)
            return found if moment and self._made_up.fills(moment[1], found, at[-1]) else expected
        if found is None or isinstance(found, list | bool):
            return expected
        return found if self._fits(expected, found, at[-1]) or self._quotes(expected, str(found), at) else expected

    def _fits(self, expected: str, found: Any, field: object) -> bool:
        """Whether a value is the expected text with each placeholder filled in rightly."""
        pieces = PLACEHOLDER.split(expected)
        names = pieces[1::2]
        ids = (self._ids.named(name) for name in names)
        holes = [
            f"({re.escape(new)})" if new else r"([\w-]+)" if n.startswith("id") else None
            for n, new in zip(names, ids, strict=True)
        ]
        parts = [part for text, hole in zip(pieces[::2], [*holes, ""], strict=True) for part in (re.escape(text), hole)]
        if not names or not (match := writing.match_around_times(parts, str(found))):
            return False
        values = [found] if expected == f"<{names[0]}>" else match.groups()
        return all(self._fills(name, value, field) for name, value in zip(names, values, strict=True))

    def _fills(self, placeholder: str, value: Any, field: object) -> bool:
        if "new" in placeholder:
            return self._ids.named(placeholder) is not None
        is_numbered = re.fullmatch(r"id\d+", placeholder)
        is_same = not is_numbered or self._numbered.setdefault(placeholder, str(value)) == str(value)
        return is_same and self._made_up.fills(placeholder, value, field)

    def _quotes(self, expected: str, found: str, at: Address) -> bool:
        """Whether a value is the expected text with a new row's id in place of the key that the scenario gave it."""
        if found in self._ids.could_mean(expected, at) and not fields.holds_a_state(at[-1]):
            return True
        keys = {old for ids in self._ids.got.values() for old in ids if old in expected and not is_label(old)}
        if not keys:
            return False
        pieces = re.split(rf"(?<![^\W_])({'|'.join(map(re.escape, keys))})(?![^\W_])", expected)
        either = ("(?:" + "|".join(map(re.escape, {key, *self._ids.could_mean(key)})) + ")" for key in pieces[1::2])
        pattern = "".join(re.escape(text) + key for text, key in zip(pieces[::2], [*either, ""], strict=True))
        return re.fullmatch(pattern, found) is not None


def _is_about(field: str, ids: Ids) -> bool:
    """Whether a field such as `order_id` is named after a table that has new rows."""
    return any(new and at and fields.singular(at[-1]) in field for at, new in ids.new.items())


def _text(row: Any) -> str:
    return json.dumps(row, sort_keys=True)


def _without(rows: list[Any], dropped: Counter[str]) -> Iterator[tuple[int, Any]]:
    left = dropped.copy()
    for index, row in enumerate(rows):
        if left[text := _text(row)] > 0:
            left[text] -= 1
        else:
            yield index, row
