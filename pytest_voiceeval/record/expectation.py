"""A scenario's expected outcome in brief, so that two runs can tell whether it moved with the code under test."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ConfigDict

from pytest_voiceeval.record.basis import Basis
from pytest_voiceeval.record.model import Record, States
from pytest_voiceeval.tooldb.compare import Comparison, brief, is_number
from pytest_voiceeval.tooldb.db import ToolResult
from pytest_voiceeval.tooldb.paths import Address, find, format_path, matches, parse_path
from pytest_voiceeval.tooldb.reads import SEED_KEYS, value_digest

#: How the error of a trial starts its problem when the reference could not be replayed.
REFERENCE_FAILED = "the reference's call of"
# A summary stays small enough to commit.
_MAX_VALUES = 12
_MAX_VALUE_LENGTH = 48


class Expectation(BaseModel):
    """What a scenario expected of its calls in one run."""

    model_config = ConfigDict(frozen=True)

    source: str
    """A digest of what the user wrote: the scenario, its seeds and its pin."""
    digest: str
    """Of the whole outcome. With the same `source`, it differs only if the tools do."""
    values: dict[str, str] = {}
    """The first of the outcome's changes and effects, shortened."""
    basis: Basis | None = None
    """With another `source`, it tells whether the edit could have moved the outcome."""


def digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=str).encode()).hexdigest()[:12]


def expectation_of(record: Record) -> Expectation | None:
    """None for a record that does not say what it was made from, or that ran no tool of ours."""
    if not record.source_digest or (record.has_backend and not record.reference):
        return None
    if record.today:
        return expectation_of(record.on_any_day) if record.on_any_day else None
    parts: dict[str, dict[str, Any]] = {}
    if record.scenario.expect.effects:
        totals = sorted(record.expected_effects.items())
        parts["effects"] = {f"effect {name}": _rounded(total) for name, total in totals}
    if record.scenario.expect.transfer == "reference":
        parts["transfer"] = {"transfer": True} if any(step.transfer for step in record.reference) else {}
    rules, rows = _Rules(record.compare), {}
    # A bot on a backend runs its own tools, so a bug in ours cannot move its call and the expectation alike.
    for side, key in SEED_KEYS.items() if record.compares_db and not record.has_backend else ():
        states, prefix = record.db.get(side, States()), "" if side == "agent" else f"{side}."
        changes = dict(rules.changes((), states.seed, states.expected))
        parts[key] = {prefix + format_path(at): value for at, value in changes.items()}
        for row in dict.fromkeys(at[:2] for at in changes):
            rows[format_path((key, *row))] = value_digest(_Rules(record.compare).value_at(row, states.seed))
    outcome = {path: value for part in parts.values() for path, value in part.items()}
    values = {path: brief(value, _MAX_VALUE_LENGTH) for path, value in list(outcome.items())[:_MAX_VALUES]}
    basis = _basis(record, parts, rows, rules.applied)
    return Expectation(source=record.source_digest, digest=digest(outcome), values=values, basis=basis)


def _basis(record: Record, parts: dict[str, Any], rows: dict[str, str], applied: set[tuple[str, str]]) -> Basis:
    scenario, calls = record.scenario, record.reference
    stated = {"db"} if scenario.expect.db != "reference" else set()
    stated |= {"user_db"} if scenario.expect.db == "unchanged" else set()
    steps = []
    for step in scenario.reference:
        if step.call:
            canned = scenario.tools.get(step.call)
            steps.append(f"{step.call} {value_digest([step.args, step.side, step.fails, canned and canned.transfer])}")
    writers = {c.name for c in calls if c.has_effect or c.transfer or "memory" in (c.reads or ())}
    return Basis(
        parts={name: value_digest(part or None) for name, part in parts.items() if calls and name not in stated},
        pinned=record.pinned_effects is not None,
        setting=value_digest([step.model_dump() for step in scenario.setup]),
        now=scenario.now,
        steps=steps,
        writers=sorted(writers),
        rules={f"{rule} {path}": (rule, path) in applied for rule, paths in scenario.expect.compare for path in paths},
        rows=rows,
        reads=_reads(calls),
    )


def _reads(calls: list[ToolResult]) -> dict[str, dict[str, str]] | None:
    """By tool. A sign-in's search for the caller is left out, or an edit to any customer would excuse any change."""
    reads: dict[str, dict[str, str]] = {}
    for call in calls:
        if call.reads is None:
            return None
        kept = {path: was for path, was in call.reads.items() if not call.authenticates or len(parse_path(path)) != 2}
        reads[call.name] = reads.get(call.name, {}) | kept
    return reads


class _Rules:
    """Reads a state as a `Comparison` does: without what is ignored, made up anew each time, or in no order.

    Keeps the rules that have met something.
    """

    def __init__(self, rules: Comparison) -> None:
        self.applied: set[tuple[str, str]] = set()
        self._patterns: dict[str, list[str]] = dict(rules)

    def value_at(self, at: Address, state: Any) -> Any:
        return self._whole(at, next(find(state, at), None))

    def changes(self, at: Address, seed: Any, end: Any) -> Iterator[tuple[Address, Any]]:
        """Each place where `end` differs from `seed`. New rows with generated keys are numbered by content."""
        if seed == end or self._is("ignore", at):
            return
        if isinstance(end, dict):
            seed = seed if isinstance(seed, dict) else {}
            made = [key for key in end if key not in seed and self._is_generated_row((*at, key), end[key])]
            for key in sorted({*seed, *end} - set(made)):
                yield from self.changes((*at, key), seed.get(key), end.get(key))
            for number, row in enumerate(_sorted([self._whole((*at, key), end[key]) for key in made]), 1):
                yield from _Rules(Comparison()).changes((*at, f"new {number}"), None, row)
        elif isinstance(end, list) and isinstance(seed, list) and not self._is("unordered", at):
            for index in range(max(len(seed), len(end))):
                before, after = (items[index] if index < len(items) else None for items in (seed, end))
                yield from self.changes((*at, index), before, after)
        elif self._is("generated", at) or self._whole(at, seed) != self._whole(at, end):
            yield at, self._whole(at, end)

    def _whole(self, at: Address, value: Any) -> Any:
        if value is None or self._is("ignore", at):
            return None
        if isinstance(value, dict):
            made = [key for key in value if self._is_generated_row((*at, key), value[key])]
            rows = _sorted([self._whole((*at, key), value[key]) for key in made])
            parts = {key: self._whole((*at, key), part) for key, part in value.items() if key not in made}
            parts |= {f"new {number}": row for number, row in enumerate(rows, 1)}
            return {key: part for key, part in parts.items() if part is not None}
        if isinstance(value, list):
            items = [self._whole((*at, index), item) for index, item in enumerate(value)]
            return _sorted(items) if self._is("unordered", at) else items
        return "(generated)" if self._is("generated", at) else _rounded(value)

    def _is_generated_row(self, at: Address, row: Any) -> bool:
        return isinstance(row, dict) and self._is("generated", at)

    def _is(self, rule: str, at: Address) -> bool:
        met = {(rule, pattern) for pattern in self._patterns[rule] if matches(parse_path(pattern), at)}
        self.applied |= met
        return bool(met)


def _sorted(items: list[Any]) -> list[Any]:
    return sorted(items, key=lambda item: json.dumps(item, sort_keys=True))


def _rounded(value: Any) -> Any:
    """45 and 45.0 are one number, as are sums that were made in another order."""
    if isinstance(value, list):
        return _sorted([_rounded(item) for item in value])
    if is_number(value) and isinstance(value, float):
        value = round(value, 6)
        return int(value) if value.is_integer() else value
    return value
