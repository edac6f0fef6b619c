"""Pairing the new rows that a scenario expects with those that the bot made, whose ids it could not foresee."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from pytest_voiceeval.backends.made_up import MadeUp, is_label, is_uuid, label
from pytest_voiceeval.language.english import fields
from pytest_voiceeval.tooldb.compare import same_value
from pytest_voiceeval.tooldb.paths import Address, format_path

_Key = TypeVar("_Key", str, int)
#: The field that holds the id of a row in a list.
ID_FIELDS = ("id", "_id", "uuid")
# Past this many pairs, rows are paired in their order.
_MAX_PAIRS = 250_000


class Ids:
    """The id that each expected new row got, by its table's address and the key that the scenario gave it."""

    def __init__(self, made_up: MadeUp) -> None:
        self.got: dict[Address, dict[str, str]] = {}
        self.new: dict[Address, set[str]] = {}
        """The ids of all new rows, expected or not."""
        self._made_up, self._structure = made_up, made_up.structure

    def pair(self, at: Address, expected: Any, found: Any, seed: Any) -> None:
        """Pair the new rows of every table at or under an address."""
        if expected is seed and found == seed:
            return
        if isinstance(expected, dict) and isinstance(found, dict):
            seed = seed if isinstance(seed, dict) else {}
            self._pair_table(at, expected, found, seed)
            renamed = self.of_table(at)
            for key, row in expected.items():
                if isinstance(row, dict | list):
                    name = str(renamed.get(key, key))
                    self.pair((*at, name), row, found.get(name), seed.get(key))
        elif isinstance(expected, list) and isinstance(found, list) and str(at[0]) not in self._structure.keys:
            seed = seed if isinstance(seed, list) else []
            # New rows that are given no id are `new`, `new2` and so on, in their order.
            rows = (row for row in expected[len(seed) :] if isinstance(row, dict) and not id_field(row))
            unnamed = {label(number): row for number, row in enumerate(rows, 1)}
            self._pair_table(at, unnamed | by_id(expected), by_id(found), by_id(seed))

    def of_table(self, at: Address) -> dict[str, str]:
        """A table whose key is a foreign key takes its ids from that table."""
        return self.got.get(self._structure.parent(self._structure.key_column(at)) or at, {})

    def named(self, placeholder: str) -> str | None:
        """The id of the row that `visits.new` names."""
        ids = (
            new for at, ids in self.got.items() for old, new in ids.items() if format_path((*at, old)) == placeholder
        )
        return next(ids, None)

    def could_mean(self, value: Any, at: Address = ()) -> set[str]:
        """The ids that a key of the scenario's may stand for, in the field at an address.

        Several tables may have a row `new`. A field such as `visit_id` means the table that it is named after, `id` its
        own row, and any other field another table's.
        """
        tables = [table for table, ids in self.got.items() if str(value) in ids]
        if at and tables[1:]:
            named = [table for table in tables if table and fields.singular(table[-1]) in fields.snake_case(at[-1])]
            tables = named or [table for table in tables if (table == at[:-2]) == (at[-1] in ID_FIELDS)]
        return {self.got[table][str(value)] for table in tables}

    def likeness(self, expected: Any, found: Any) -> int:
        """How many of an expected row's values a found one has."""
        if isinstance(expected, dict) and isinstance(found, dict):
            return sum(self.likeness(value, found.get(name)) for name, value in expected.items())
        if isinstance(expected, str) and expected.startswith("<"):
            expected = self.named(expected[1:-1]) or expected
        if quoted := isinstance(expected, str | int) and self.could_mean(expected):
            if str(found) in quoted:
                return 2
            return 1 if same_value(expected, found) else 0
        return 2 if same_value(expected, found) or expected == str(found) else 0

    def _pair_table(self, at: Address, expected: dict[str, Any], found: dict[str, Any], seed: dict[str, Any]) -> None:
        column = self._structure.key_column(at)
        kept = seed if column in self._structure.volatile else _still_there(seed, expected, found)
        new = [key for key in found if key not in kept]
        self.new[at] = {key for key in new if isinstance(found[key], dict)}
        if self._structure.parent(column) or (not at and self._structure.keys):
            return
        rows = [key for key, row in expected.items() if key not in seed and (isinstance(row, dict) or is_label(key))]
        is_typed = len(at) == 1 and at[0] in self._structure.typed_keys
        labels = {key for key in rows if is_label(key) or (is_typed and not (_is_count(key) or is_uuid(key)))}
        counted, counted_too = next_numbers(rows, seed), next_numbers(new, seed) | next_numbers(new, kept)
        if column in self._structure.volatile:  # A sequence can skip numbers.
            counted_too = set(filter(_is_count, new))
        random = {
            key
            for key in new
            if not _is_count(key) and (column in self._structure.volatile or self._made_up.is_id(key))
        }
        chosen = {key for key in rows if key not in labels and is_uuid(key) and self._made_up.was_given(key)}

        def may_pair(old: str, key: str) -> bool:
            if old in counted and key in counted_too:
                return True
            is_free = key == old or key not in expected or key in counted
            return is_free and (old == key or old in labels or (key in random and old not in chosen))

        pairs = best_pairs(
            {key: expected[key] for key in rows}, {key: found[key] for key in new}, may_pair, self.likeness
        )
        # A row that is missing must not share its key with one that was paired.
        taken = set(pairs.values())
        self.got[at] = pairs | {old: f"new{old}" for old in rows if old not in pairs and old in taken}


def _still_there(seed: dict[str, Any], expected: dict[str, Any], found: dict[str, Any]) -> Collection[str]:
    """The seed's keys, less those of rows that were to go and whose numbers are free again.

    Without a sequence, as in SQLite, a new row gets the number after the highest that is left.
    """
    gone = {key for key in seed.keys() - expected.keys() if _is_count(key) and found.get(key) != seed[key]}
    if not gone:
        return seed
    highest = max((int(key) for key in seed.keys() - gone if _is_count(key)), default=0)
    return seed.keys() - {key for key in gone if int(key) > highest}


def best_pairs(
    expected: Mapping[_Key, Any],
    found: Mapping[_Key, Any],
    may_pair: Callable[[_Key, _Key], bool],
    likeness: Callable[[Any, Any], int],
) -> dict[_Key, _Key]:
    """Pair rows, the most alike first."""
    if len(expected) * len(found) > _MAX_PAIRS:
        return {old: new for old, new in zip(expected, found, strict=False) if may_pair(old, new)}
    options = [(old, new) for old in expected for new in found if may_pair(old, new)]
    pairs: dict[_Key, _Key] = {}
    taken = set()
    for old, new in sorted(
        options, key=lambda pair: (-likeness(expected[pair[0]], found[pair[1]]), pair[0] != pair[1])
    ):
        if old not in pairs and new not in taken:
            pairs[old] = new
            taken.add(new)
    return pairs


def next_numbers(keys: Iterable[str], seed: Iterable[str]) -> set[str]:
    """Those of the keys that count on from the seed's highest without a gap."""
    keys, counted = set(keys), set()
    number = max((int(key) for key in seed if _is_count(key)), default=0) + 1 if keys else 0
    while str(number) in keys:
        counted.add(str(number))
        number += 1
    return counted


def id_field(row: Any) -> str | None:
    fields = ID_FIELDS if isinstance(row, dict) else ()
    return next((name for name in fields if isinstance(row.get(name), str | int)), None)


def by_id(rows: list[Any]) -> dict[str, Any]:
    """The rows of a list that have an id, as a table."""
    return dict(_with_ids(rows))


def _with_ids(rows: list[Any]) -> Iterator[tuple[str, Any]]:
    for row in rows:
        if name := id_field(row):
            yield str(row[name]), {field: value for field, value in row.items() if field != name}


def _is_count(key: str) -> bool:
    return key.isascii() and key.removeprefix("-").isdecimal() and len(key) < 40
