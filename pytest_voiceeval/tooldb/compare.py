"""The path-by-path difference between the state that was expected and the one that was found.

Numbers compare by value, and a missing key equals null. All else is exact unless a `Comparison` says otherwise.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from pytest_voiceeval.language import Language
from pytest_voiceeval.language.folding import marks
from pytest_voiceeval.secrets import hide_in_data
from pytest_voiceeval.tooldb.paths import Address, format_path, matches, parse_path

# Far below a cent, and far above what summing floats in another order changes.
_TOLERANCE = 1e-6
# Finding the nearest row only makes a message better, so it is not worth more pairs than this.
_MAX_PAIRS = 2_500
_Key = TypeVar("_Key", bound=Hashable)


def _checked(pattern: str) -> str:
    parse_path(pattern)
    return pattern


PathPattern = Annotated[str, AfterValidator(_checked)]


class Comparison(BaseModel):
    """Where two states may differ and still be the same outcome. Each entry is a path; `*` and `**` are wildcards."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    unordered: list[PathPattern] = Field([], description="Lists whose order means nothing.")
    generated: list[PathPattern] = Field(
        [], description="Ids that a tool makes up: a new row's key (rows then pair by content), or a field."
    )
    spoken: list[PathPattern] = Field([], description="Free text that is the same if it sounds the same.")
    ignore: list[PathPattern] = Field([], description="Not compared at all.")
    at_least: list[PathPattern] = Field([], description="Tables that may hold more than is expected.")

    def __or__(self, other: Comparison) -> Comparison:
        return Comparison(**{name: [*patterns, *getattr(other, name)] for name, patterns in self})


@dataclass(frozen=True)
class Difference:
    """One place at which two states differ."""

    address: Address
    expected: Any
    found: Any

    def __str__(self) -> str:
        return f"{format_path(self.address)}: expected {brief(self.expected)}, found {brief(self.found)}"


def brief(value: Any, limit: int = 200) -> str:
    """A value on one short line. Keys are hidden before the cut, which could leave half of one to be seen."""
    text = hide_in_data(repr(value))
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def differences(expected: Any, found: Any, rules: Comparison, seed: Any, language: Language) -> list[Difference]:
    """Where two states differ, under the rules.

    `seed` is the state that both started from: a key that it already holds is not a generated one. `language` reads the
    text that the rules call `spoken`.
    """
    return list(_Differ(rules, partial(same_when_spoken, language=language)).walk((), expected, found, seed))


def exact_differences(expected: Any, found: Any) -> list[Difference]:
    """Where two states differ, with no rules."""
    return list(_Differ(Comparison(), same_value).walk((), expected, found, None))


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def same_value(expected: Any, found: Any) -> bool:
    if is_number(expected) and is_number(found):
        # Past 2**53 a float cannot tell neighbouring integers apart, and only `==` is exact there.
        is_small = max(abs(expected), abs(found)) < 2**53
        return bool(expected == found or (is_small and abs(expected - found) <= _TOLERANCE))
    return isinstance(expected, bool) == isinstance(found, bool) and bool(expected == found)


def same_when_spoken(expected: Any, found: Any, language: Language) -> bool:
    """Whether two values sound the same. A sign or a symbol that carries meaning must be in both."""

    def sound(value: Any) -> tuple[str, list[str]]:
        written = "" if value is None else str(value)
        text = language.normalize(written)
        if not text:  # Such as an emoji, or a mark alone.
            return "".join(char for char in written if not char.isspace() and char not in ".,"), []
        return "" if text in ("none", "null") else text, marks(written)

    return same_value(expected, found) or sound(expected) == sound(found)


class _Differ:
    def __init__(self, rules: Comparison, sound_same: Callable[[Any, Any], bool]) -> None:
        self._sound_same = sound_same
        self._patterns = {name: [parse_path(pattern) for pattern in patterns] for name, patterns in rules}

    def _is(self, rule: str, address: Address) -> bool:
        patterns = self._patterns[rule]
        return bool(patterns) and any(matches(pattern, address) for pattern in patterns)

    def walk(self, at: Address, expected: Any, found: Any, seed: Any) -> Iterator[Difference]:
        if expected is found or self._is("ignore", at):
            return
        if expected is None and self._is("at_least", at):
            return
        if isinstance(expected, dict) and isinstance(found, dict):
            yield from self._tables(at, expected, found, seed if isinstance(seed, dict) else {})
        elif isinstance(expected, list) and isinstance(found, list):
            yield from self._lists(at, expected, found, seed if isinstance(seed, list) else [])
        elif not self._same_leaf(at, expected, found, seed):
            yield Difference(at, expected, found)

    def _same_leaf(self, at: Address, expected: Any, found: Any, seed: Any) -> bool:
        if isinstance(expected, dict | list) or isinstance(found, dict | list):
            return False
        if same_value(expected, found):
            return True
        if self._is("generated", at):
            return None not in (expected, found) and seed not in (expected, found)
        # A rule on a table or list covers the text inside it.
        return any(self._is("spoken", at[:n]) for n in range(1, len(at) + 1)) and self._sound_same(expected, found)

    def _tables(
        self, at: Address, expected: dict[str, Any], found: dict[str, Any], seed: dict[str, Any]
    ) -> Iterator[Difference]:
        def new_rows(table: dict[str, Any]) -> dict[str, Any]:
            rows = ((key, row) for key, row in table.items() if key not in seed and isinstance(row, dict))
            return {key: row for key, row in rows if self._is("generated", (*at, key))}

        wanted, got = new_rows(expected), new_rows(found)
        for key in expected if self._is("at_least", at) else {**expected, **found}:
            left = None if key in wanted else expected.get(key)
            right = None if key in got else found.get(key)
            if left is not right:
                yield from self.walk((*at, key), left, right, seed.get(key))
        if wanted or got:
            yield from self._by_content(at, wanted, got)

    def _lists(self, at: Address, expected: list[Any], found: list[Any], seed: list[Any]) -> Iterator[Difference]:
        if self._is("unordered", at):
            yield from self._by_content(at, dict(enumerate(expected)), dict(enumerate(found)))
            return
        for index in range(max(len(expected), len(found))):
            left, right, before = (items[index] if index < len(items) else None for items in (expected, found, seed))
            if left is None and right is None and index >= min(len(expected), len(found)):
                yield Difference(at, expected, found)
                return
            yield from self.walk((*at, index), left, right, before)

    def _by_content(self, at: Address, expected: Mapping[Any, Any], found: Mapping[Any, Any]) -> Iterator[Difference]:
        """Pair rows that are the same, then each of the rest with its nearest; paths use the found row's key."""
        wanted, got = _drop_identical(expected, found)
        fields = self._exact_fields(at, wanted, got)
        alike: defaultdict[Hashable, dict[Any, Any]] = defaultdict(dict)
        for other, row in got.items():
            alike[tuple(_field(row, name) for name in fields)][other] = row
        for key, row in list(wanted.items()):
            candidates = alike[tuple(_field(row, name) for name in fields)]
            for other in candidates:
                if next(self.walk((*at, other), row, got[other], None), None) is None:
                    del wanted[key], got[other], candidates[other]
                    break
        if len(wanted) * len(got) <= _MAX_PAIRS:
            gaps = [(list(self.walk((*at, o), wanted[k], got[o], None)), k, o) for k in wanted for o in got]
            for gap, key, other in sorted(gaps, key=lambda entry: len(entry[0])):
                if key in wanted and other in got:
                    del wanted[key], got[other]
                    yield from gap
        yield from (Difference((*at, key), row, None) for key, row in wanted.items())
        if not self._is("at_least", at):
            yield from (Difference((*at, key), None, row) for key, row in got.items())

    def _exact_fields(self, at: Address, wanted: Mapping[Any, Any], got: Mapping[Any, Any]) -> list[Address]:
        """The fields in which rows that are the same have equal values, so that no others need be compared."""
        rows = [*wanted.values(), *got.values()] if len(wanted) * len(got) > _MAX_PAIRS else []
        fields = {name for row in rows for name in ([(key,) for key in row] if isinstance(row, dict) else [()])}

        def has_a_rule(address: Address) -> bool:
            own = any(
                self._is(rule, address[:n]) for rule in self._patterns for n in range(len(at) + 1, len(address) + 1)
            )
            return own or any(self._is("spoken", at[:n]) for n in range(1, len(at) + 1))

        return [
            name
            for name in fields
            if all(isinstance(_field(row, name), str | int | None) for row in rows)
            and not any(has_a_rule((*at, other, *name)) for other in got)
        ]


def _field(row: Any, name: Address) -> Any:
    return row if not name else row.get(name[0]) if isinstance(row, dict) else None


def _drop_identical(expected: Mapping[_Key, Any], found: Mapping[_Key, Any]) -> tuple[dict[_Key, Any], dict[_Key, Any]]:
    """The rows of each that have no identical partner in the other, found in linear time."""
    got = dict(found)
    by_text: defaultdict[str, list[_Key]] = defaultdict(list)
    for key in reversed(got):
        by_text[json.dumps(got[key], sort_keys=True)].append(key)
    wanted = {}
    for key, row in expected.items():
        partners = by_text[json.dumps(row, sort_keys=True)]
        if partners:
            del got[partners.pop()]
        else:
            wanted[key] = row
    return wanted, got
