"""An end state with labels and placeholders for the values that the bot made up, so that a later call can match it."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from pytest_voiceeval.backends.made_up import MadeUp, label
from pytest_voiceeval.backends.pairing import ID_FIELDS, by_id, id_field, next_numbers
from pytest_voiceeval.language.english import fields, writing
from pytest_voiceeval.tooldb.copy_on_write import State
from pytest_voiceeval.tooldb.paths import Address, format_path

# An id this long is not in a value by chance.
_TELLING_LENGTH = 5
#: An id that seems made up, with its value. `#` marks a number, and `?` a code in a field that does not name an id.
MARKED_ID = re.compile(r"<id=([\w-]+[#?]?)>")
# A Unix time, or what could be an id, inside other text.
_MAYBE_ID = r"\d{10}\.\d+|[\w-]{5,}"


def portable(seeded: State, found: State, made_up: MadeUp) -> State:
    writer = _Writer(made_up, seeded)
    writer.label((), seeded, found)
    writer.rewrite((), seeded, found)  # This finds the ids that other values may quote.
    state: State = writer.rewrite((), seeded, found)
    return state


def loose_ids(calls: Sequence[Any]) -> set[str]:
    """The marked ids in the data of some calls that were made up, as far as the calls show.

    One that they all share was not. A doubtful one was only if there are several calls, and no other has it.
    """
    counts = Counter(mark for data in calls for mark in set(MARKED_ID.findall(json.dumps(data))))
    if len(calls) == 1:
        return {mark for mark in counts if not mark.endswith("?")}
    return {mark for mark, count in counts.items() if count == 1 or (count < len(calls) and not mark.endswith("?"))}


def settle_ids(data: Any, loose: Collection[str]) -> Any:
    """Write each `loose` id as `<id1>` if it stands in several places, or else as `<id>`; and others as they are."""
    text = json.dumps(data)
    marked = [mark.rstrip("#?") for mark in MARKED_ID.findall(text) if mark in loose]
    repeated = [value for value, count in Counter(marked).items() if count > 1]

    def settle(match: re.Match[str]) -> str:
        before, mark, after, value = *match.groups(), match[2].rstrip("#?")
        if mark not in loose:
            return value if mark.endswith("#") else before + value + after
        return f"{before}<id{repeated.index(value) + 1 if value in repeated else ''}>{after}"

    return json.loads(re.sub(f'("?){MARKED_ID.pattern}("?)', settle, text))


class _Writer:
    """Keeps the label of each new row whose id was made up, by its table's address and that id; and other ids."""

    def __init__(self, made_up: MadeUp, seeded: State) -> None:
        self._made_up, self._structure = made_up, made_up.structure
        self._labels: dict[Address, dict[str, str]] = {}
        self._ids: dict[str, str] = {}
        self._keys: dict[Address, Collection[str]] = {
            (name,): by_id(rows) if isinstance(rows, list) else rows
            for name, rows in seeded.items()
            if isinstance(rows, dict | list)
        }

    def label(self, at: Address, seed: Any, found: Any) -> None:
        if seed == found:
            return
        if isinstance(found, list) and not self._structure.keys:
            self._label_rows(at, by_id(seed if isinstance(seed, list) else []), by_id(found))
        elif isinstance(found, dict):
            seed = seed if isinstance(seed, dict) else {}
            if len(at) == 1 or not self._structure.keys:
                self._label_rows(at, seed, found)
            for key, value in found.items():
                if key not in self._labels.get(at, ()):
                    self.label((*at, key), seed.get(key), value)

    def rewrite(self, at: Address, seed: Any, found: Any, labels: dict[str, str] | None = None) -> Any:
        """`labels` are those of the list in which `found` is a row."""
        if seed == found:
            return found
        if isinstance(found, list):
            before = {json.dumps(row, sort_keys=True) for row in seed} if isinstance(seed, list) else set()
            seeded = {self._key_of(at, row): row for row in reversed(seed)} if isinstance(seed, list) else {}
            seeded.pop(None, None)
            return [
                row
                if json.dumps(row, sort_keys=True) in before
                else self.rewrite((*at, index), seeded.get(self._key_of(at, row)), row, self._labels.get(at))
                for index, row in enumerate(found)
            ]
        if not isinstance(found, dict):
            return self._value(at, found)
        if at and (moment := self._made_up.time_placeholder(found, at[-1])):
            return moment
        seed, names = seed if isinstance(seed, dict) else {}, self._of_table(at)
        rows = {names.get(key, key): self.rewrite((*at, key), seed.get(key), value) for key, value in found.items()}
        if labels and (field := id_field(found)) and str(found[field]) in labels:
            rows[field] = labels[str(found[field])]
        return rows

    def _key_of(self, at: Address, row: Any) -> str | None:
        """What tells a row of a list from the others, if anything does."""
        key = self._structure.keys.get(str(at[0])) or list(filter(None, [id_field(row)]))
        return json.dumps({name: row.get(name) for name in key}) if key and isinstance(row, dict) else None

    def _of_table(self, at: Address) -> dict[str, str]:
        return self._labels.get(self._structure.parent(self._structure.key_column(at)) or at, {})

    def _label_rows(self, at: Address, seed: State, found: State) -> None:
        column = self._structure.key_column(at)
        if self._structure.parent(column):
            return
        new = [key for key, row in found.items() if key not in seed and isinstance(row, dict)]
        counted = next_numbers(new, seed)

        def is_made_up(key: str) -> bool:
            # In a SQL table that we seed, numbers that count on are the same in every call, and may be chosen ones.
            counts = key.isdecimal() and column[0] in self._structure.unseeded if column else key in counted
            return counts or column in self._structure.volatile or self._made_up.is_id(key, "id")

        # In the order of their content, so that calls that end alike give the same labels.
        made = sorted(filter(is_made_up, new), key=lambda key: _without_ids(self.rewrite((*at, key), None, found[key])))
        if made:
            self._labels[at] = {key: label(number) for number, key in enumerate(made, 1)}

    def _value(self, at: Address, value: Any) -> Any:
        column = self._structure.column(at)
        if parent := self._structure.parent(column):
            return self._placeholder(parent, str(value)) or value
        if value is None or isinstance(value, bool):
            return value
        name = fields.snake_case(at[-1]) if fields.names_an_id(at[-1]) else ""
        if quoted := self._quoted(at, str(value), name, fields.refers_to_any_row(at[-1])):
            return quoted
        if moment := self._made_up.time_placeholder(value, at[-1]):
            return moment
        text = self._with_quotes(at, value) if isinstance(value, str) else value
        if type(value) is int and column in self._structure.volatile:
            return "<id>"
        if text == value and self._made_up.is_id(value, at[-1]):
            self._ids[str(value)] = ""
            return f"<id={value}>" if isinstance(value, str) else f"<id={value}#>"
        if text == value and isinstance(value, str) and self._made_up.is_id(value, "code"):
            return f"<id={value}{self._ids.setdefault(value, '?')}>"
        return writing.replace_times(text, self._masked, also=_MAYBE_ID) if isinstance(text, str) else text

    def _masked(self, part: str) -> str:
        if moment := self._made_up.time_placeholder(part):
            return moment
        if part in self._ids or self._made_up.is_id(part):
            return f"<id={part}{self._ids.get(part, '')}>"
        return "-".join(f"<id={piece}{self._ids[piece]}>" if piece in self._ids else piece for piece in part.split("-"))

    def _placeholder(self, table: Address, key: str) -> str | None:
        table = self._structure.parent(self._structure.key_column(table)) or table
        name = self._labels.get(table, {}).get(key)
        return name and f"<{format_path((*table, name))}>"

    def _quoted(self, at: Address, key: str, word: str, is_an_id: bool) -> str | None:
        """The placeholder for a value, or a part of one, that is a new row's id. A small number may be any other count.

        `word` may name its table. If the number is the id of several rows and nothing tells which, any id will do.
        """
        tables = [table for table, labels in self._labels.items() if key in labels]
        named = [table for table in (*tables, *self._keys) if _singular(table) and _singular(table) in word]
        if not tables or len(key) >= _TELLING_LENGTH or named:
            return next((self._placeholder(table, key) for table in (*named, *tables)), None)
        is_seeded = any(key in keys for keys in self._keys.values())
        # A row is written before its own id is known, so it is the last that it would quote.
        others = [table for table in tables if at[: len(table)] != table]
        tables = tables if at[-1] in ID_FIELDS else others or ([] if is_seeded else tables)
        if not (tables and is_an_id):
            return None
        own = [table for table in tables if at[-1] in ID_FIELDS and at[:-2] == table]
        return self._placeholder((own or tables)[0], key) if own or not (tables[1:] or is_seeded) else "<id>"

    def _with_quotes(self, at: Address, text: str) -> str:
        for key in {key: None for labels in self._labels.values() for key in labels if key in text}:
            text = fields.replace_id(text, key, partial(self._quoted, at, key))
        return text


def _singular(table: Address) -> str:
    return fields.singular(table[-1]) if table else ""


def _without_ids(row: State) -> str:
    kept = {name: value for name, value in row.items() if name not in ("id", "_id")}
    return MARKED_ID.sub("", json.dumps(kept, sort_keys=True))
