"""Pins: a scenario's expected outcome, written down beside it so that it no longer comes from the code under test.

`cancel-order.yaml` has `cancel-order.pin.json`, which holds how the end state differs from the seed:

    {"format_version": 1, "db": {"orders.7531.status": "cancelled"}, "user_db": {}, "effects": {"refunded": 45}}
"""

from __future__ import annotations

import datetime
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from pytest_voiceeval.backends.structure import Structure
from pytest_voiceeval.errors import InputError
from pytest_voiceeval.files import write_atomically
from pytest_voiceeval.scenario import dates
from pytest_voiceeval.scenario.documents import read_document
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.tooldb.compare import Comparison, PathPattern
from pytest_voiceeval.tooldb.copy_on_write import Draft, State, plain_copy, touched_rows
from pytest_voiceeval.tooldb.paths import Address, assign, format_path, matches, parse_path
from pytest_voiceeval.tooldb.tool import Side

SUFFIX = ".pin.json"
_PIN_AGAIN = "run `voiceeval pin` on the scenario again"
_Rows = dict[str, list[dict[str, Any]]]


class Pin(BaseModel):
    """The paths that a right call changes, with their new values, and its effects. A removed row is null."""

    model_config = ConfigDict(extra="forbid")

    format_version: int = 1
    accepted: bool = False
    """It was taken from a call that the user accepted, and not from the reference."""
    db: dict[PathPattern, Any] = {}
    removed: _Rows = {}
    added: _Rows = {}
    """The rows that leave and enter each SQL table that has no single key. An updated row is in both."""
    user_db: dict[PathPattern, Any] = {}
    effects: dict[str, Any] = {}

    @classmethod
    def between(
        cls, seed: Mapping[Side, State], end: Mapping[Side, State], effects: dict[str, Any], rules: Comparison
    ) -> Pin:
        """What `rules` ignore is left out."""
        sides: tuple[Side, ...] = ("agent", "user")
        db, user_db = (_as_paths(seed.get(side, {}), end.get(side, {}), rules) for side in sides)
        return cls(db=db, user_db=user_db, effects=effects)

    @classmethod
    def of_backend(cls, seed: State, end: State, rules: Comparison, structure: Structure) -> Pin:
        end = _without_ignored((), seed, end, [*map(parse_path, rules.ignore)])
        lists = [name for name in structure.lists if name in end]
        pin = cls(db=_as_paths(seed, end | {name: seed[name] for name in lists}, Comparison()))
        for name in lists:
            key, gone, new = structure.keys[name], _lacking(seed[name], end[name]), _lacking(end[name], seed[name])
            # The seed's rows may get other defaults next time, so only what identifies or changes a row is kept.
            before = {_text([row[column] for column in key]): row for row in gone if key}
            for index, row in enumerate(new):
                old = before.get(_text([row.get(column) for column in key]), {})
                new[index] = {c: value for c, value in row.items() if c in key or c not in old or old[c] != value}
            steady = [{c: row[c] for c in key or row if (name, c) not in structure.volatile or key} for row in gone]
            pin.removed |= {name: sorted(steady, key=_text)} if steady else {}
            pin.added |= {name: sorted(new, key=_text)} if new else {}
        return pin

    @property
    def tables(self) -> set[str]:
        """The agent's tables that it changes."""
        return {*(str(parse_path(path)[0]) for path in self.db), *self.removed, *self.added}

    @property
    def is_empty(self) -> bool:
        return not (self.tables or self.user_db or self.effects)

    def applied(self, seed: Mapping[Side, State], file: Path) -> dict[Side, State]:
        """The end state. Raises `InputError` if the seed has no place for a change."""
        end = _applied(seed["agent"], self.db, file)
        for name in {*self.removed, *self.added}:
            if not isinstance(end.get(name), list):
                raise InputError(file, None, f"the database has no table {name} without a single key", _PIN_AGAIN)
            rows = list(end[name])
            for gone in self.removed.get(name, ()):
                if (row := next((row for row in rows if row | gone == row), None)) is None:
                    raise InputError(file, None, f"the seed's {name} has no row {_text(gone)}", _PIN_AGAIN)
                rows.remove(row)
            end = end | {name: rows + plain_copy(self.added.get(name, []))}
        return {"agent": end, "user": _applied(seed["user"], self.user_db, file)}


def pin_file(scenario: Scenario) -> Path | None:
    """Where the scenario's pin is, or would be. One that is written in Python has none."""
    path = scenario.path
    return path.with_suffix(SUFFIX) if path and path.suffix.lower() in (".yaml", ".yml") else None


def refuse_orphan(file: Path) -> None:
    """Raise `InputError` for a pin with no scenario: the one that was renamed or moved now runs without it."""
    stem = file.name.removesuffix(SUFFIX)
    if not any(file.with_name(stem + suffix).exists() for suffix in (".yaml", ".yml", ".YAML", ".YML")):
        fix = "if the scenario was renamed or moved, do the same with its pin; if it is gone, delete the pin"
        raise InputError(file, None, f"this pin has no scenario {stem}.yaml beside it, so nothing is held to it", fix)


def read_pin(scenario: Scenario, *, dated: bool = True) -> Pin | None:
    """Raises `InputError` for a bad pin, and for a scenario with none that lies beside an orphan."""
    file = pin_file(scenario)
    if file is None:
        return None
    if not file.is_file():
        for other in sorted(file.parent.glob(f"*{SUFFIX}")):
            refuse_orphan(other)
        return None
    return read_pin_file(file, scenario.today if dated else None)


def read_pin_file(file: Path, today: datetime.date | None = None) -> Pin:
    """With `today`, its dates are filled in."""
    document = read_document(file)
    try:
        data = dates.filled(document.data, today) if today else document.data
    except dates.BadDate as error:
        raise document.error(error.address, str(error), dates.FIX) from None
    if isinstance(data, dict) and isinstance(version := data.get("format_version"), int) and version > 1:
        raise InputError(file, 1, f"format {version} is too new", "upgrade pytest-voiceeval")
    try:
        return Pin.model_validate(data)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the file"
        raise InputError(file, None, f"{where}: {problem['msg']}", f"mend it, or delete it and {_PIN_AGAIN}") from None


def undated(pin: Pin, scenario: Scenario, today: datetime.date) -> Pin:
    """The pin of a call on `today`, for any day. Raises `InputError`."""
    try:
        text = dates.floated(pin.model_dump_json(), scenario.as_written(), today) if scenario.floats else None
    except ValueError as error:
        raise scenario.error((), f"the pin cannot tell which day is meant: {error}", "write both alike") from None
    return Pin.model_validate_json(text) if text else pin


def write_pin(file: Path, pin: Pin) -> None:
    data = {"format_version": pin.format_version, **pin.model_dump(mode="json", exclude_defaults=True)}
    write_atomically(file, json.dumps(data, ensure_ascii=False, indent=2) + "\n")


def _as_paths(seed: State, end: State, rules: Comparison) -> dict[str, Any]:
    before, after = touched_rows(seed, end)
    after = _without_ignored((), before, after, [*map(parse_path, rules.ignore)])
    return {format_path(at): plain_copy(value) for at, value in _changes((), before, after)}


def _without_ignored(at: Address, seed: Any, end: Any, ignored: list[Address]) -> Any:
    """The end state with the seed's values wherever nothing is compared."""
    if any(matches(pattern, at) for pattern in ignored):
        return seed
    if not ignored or seed == end:
        return end
    if isinstance(end, list):
        rows = [*(seed if isinstance(seed, list) else ()), *[None] * len(end)]
        kept = [_without_ignored((*at, index), rows[index], item, ignored) for index, item in enumerate(end)]
        return [row for row, item in zip(kept, end, strict=True) if row is not None or item is None]
    if not isinstance(end, dict):
        return end
    seed = seed if isinstance(seed, dict) else {}
    parts = {key: _without_ignored((*at, key), seed.get(key), end.get(key), ignored) for key in {**seed, **end}}
    return {key: part for key, part in parts.items() if part is not None or (key in end and end[key] is None)}


def _lacking(rows: list[Any], others: list[Any]) -> list[Any]:
    return list(map(json.loads, (Counter(map(json.dumps, rows)) - Counter(map(json.dumps, others))).elements()))


def _text(data: Any) -> str:
    return json.dumps(data, sort_keys=True, ensure_ascii=False)


def _changes(at: Address, before: Any, after: Any) -> Iterator[tuple[Address, Any]]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted({*before, *after}):
            yield from _changes((*at, key), before.get(key), after.get(key))
    elif isinstance(before, list) and isinstance(after, list) and len(before) <= len(after):
        for index, item in enumerate(after):
            yield from _changes((*at, index), before[index], item) if index < len(before) else [((*at, index), item)]
    elif before != after or isinstance(before, bool) != isinstance(after, bool):
        yield at, after


def _applied(seed: State, changes: dict[str, Any], file: Path) -> State:
    draft = Draft(seed)
    for path, value in changes.items():
        try:
            assign(draft, parse_path(path), plain_copy(value))
        except (IndexError, TypeError):
            raise InputError(file, None, f"the seed has nothing for {path} to go in", _PIN_AGAIN) from None
    return draft.commit()
