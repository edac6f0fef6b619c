"""YAML and JSON files read so that what was typed stays what it was.

Only `true`, `false`, `null` and plain decimal numbers are not text, so `NO`, `012345`, `1E5432`, `12:30` and dates
survive; keys are always text. A duplicate key is an error. PyYAML parses; the data is built here from its events,
without recursion, so that the limits below hold before any harm is done.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from pytest_voiceeval.errors import InputError
from pytest_voiceeval.files import read_text, syntax_fix
from pytest_voiceeval.tooldb.paths import Address

DEEPEST = 100
MOST_ALIASED_VALUES = 1_000_000

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,40})(\.[0-9]+(?:[eE][-+][0-9]{1,2})?)?")
_NESTING = (dict, list)
_MERGE = object()
_NO_KEY = object()


class TypedFloat(float):
    """A number such as `1.10`, which remembers its digits in case it is wanted as text."""

    text: str


def as_typed(value: Any) -> Any:
    """A number or truth value as the text that was typed; anything else as it is."""
    if isinstance(value, TypedFloat):
        return value.text
    return json.dumps(value) if isinstance(value, int | float) else value


@dataclass
class Document:
    path: Path
    data: Any
    lines: dict[Address, int] = field(default_factory=dict)

    def line(self, *address: str | int) -> int:
        """The line of a value, or of the nearest thing around it that the file holds."""
        return next((self.lines[address[:n]] for n in range(len(address), 0, -1) if address[:n] in self.lines), 1)

    def error(self, address: Address, problem: str, fix: str) -> InputError:
        return InputError(self.path, self.line(*address), problem, fix)


def read_document(path: Path) -> Document:
    text = read_text(path)
    return Document(path, _read_json(path, text)) if path.suffix.lower() == ".json" else _Builder(path, text).build()


def dump_yaml(data: Any) -> str:
    """YAML that reads back as the same data, here and in any other reader."""
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _read_json(path: Path, text: str) -> Any:
    def table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        data = dict(pairs)
        if len(data) < len(pairs):
            _Builder(path, text).build()  # JSON is YAML, and that reader knows the line.
            raise InputError(path, None, "a key appears twice in one object", "remove or rename one of them")
        return data

    try:
        data = json.loads(text, object_pairs_hook=table)
    except json.JSONDecodeError as error:
        fix = syntax_fix(text, error.lineno, "look for a stray or missing comma, quote or bracket, or a comment")
        raise InputError(path, error.lineno, f"not valid JSON: {error.msg}", fix) from None
    except RecursionError:
        raise _too_deep(path, None) from None
    level = [data] if type(data) in _NESTING else []
    for _ in range(DEEPEST):
        children = (node.values() if type(node) is dict else node for node in level)
        level = [child for child in chain.from_iterable(children) if type(child) in _NESTING]
    if level:
        raise _too_deep(path, None)
    return data


def _too_deep(path: Path, line: int | None) -> InputError:
    return InputError(path, line, f"the data is nested more than {DEEPEST} deep", "flatten it")


@dataclass
class _Open:
    """A mapping or list that is being read. `size` and `height` count what its aliases stand for too."""

    value: Any
    address: Address
    anchor: str | None
    key: Any = _NO_KEY
    merged: list[dict[str, Any]] = field(default_factory=list)
    size: int = 1
    height: int = 1


class _Builder:
    def __init__(self, path: Path, text: str) -> None:
        self._path, self._text = path, text
        self._root = _Open([], (), None)
        self._stack = [self._root]
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._aliased = 0
        self._lines: dict[Address, int] = {}
        self._line = 1

    def build(self) -> Document:
        try:
            for event in yaml.parse(self._text, _Loader):
                self._line = event.start_mark.line + 1 if event.start_mark else self._line
                self._take(event)
        except yaml.YAMLError as error:
            raise self._syntax_error(error) from None
        return Document(self._path, self._root.value[0] if self._root.value else None, self._lines)

    def _error(self, problem: str, fix: str) -> InputError:
        return InputError(self._path, self._line, problem, fix)

    def _take(self, event: Any) -> None:
        kind, top = type(event), self._stack[-1]
        if (tag := getattr(event, "tag", None)) and tag.rpartition(":")[2] not in ("!", "str", "map", "seq"):
            raise self._error(f"the tag {tag} is not supported", "remove it, or quote the value")
        if kind is yaml.ScalarEvent:
            is_key = isinstance(top.value, dict) and top.key is _NO_KEY
            plain = not event.style and not tag
            value = _scalar(event.value) if plain and not is_key else event.value
            if top is self._root and value is None:
                return
            if event.anchor:
                self._anchors[event.anchor] = (value, 1, 0)
            self._locate_next()
            self._add(_MERGE if is_key and plain and value == "<<" else value, 1, 0)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(self._stack) > DEEPEST:
                raise _too_deep(self._path, self._line)
            self._stack.append(_Open({} if kind is yaml.MappingStartEvent else [], self._locate_next(), event.anchor))
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            self._close(self._stack.pop())
        elif kind is yaml.AliasEvent:
            self._expand(event.anchor)

    def _locate_next(self) -> Address:
        top = self._stack[-1]
        if top is self._root:
            if top.value:
                raise self._error("the file holds a second YAML document", "give each one a file of its own")
            return ()
        if isinstance(top.value, dict):
            return (*top.address, top.key)
        address = (*top.address, len(top.value))
        self._lines[address] = self._line
        return address

    def _close(self, done: _Open) -> None:
        for table in done.merged:
            for key, value in table.items():
                done.value.setdefault(key, value)
        if done.anchor:
            self._anchors[done.anchor] = (done.value, done.size, done.height)
        self._add(done.value, done.size, done.height)

    def _expand(self, anchor: str) -> None:
        if anchor not in self._anchors:
            raise self._error(f"*{anchor} names no finished anchor above it", f"define &{anchor} first, or quote it")
        value, size, height = self._anchors[anchor]
        self._aliased += size
        if self._aliased > MOST_ALIASED_VALUES:
            raise self._error(f"aliases expand to over {MOST_ALIASED_VALUES:,} values", "repeat less")
        if len(self._stack) + height > DEEPEST:
            raise _too_deep(self._path, self._line)
        self._locate_next()
        self._add(value, size, height)

    def _add(self, value: Any, size: int, height: int) -> None:
        top = self._stack[-1]
        top.size, top.height = top.size + size, max(top.height, height + 1)
        if isinstance(top.value, list):
            top.value.append(value)
        elif top.key is _NO_KEY:
            self._set_key(top, value)
        elif top.key is _MERGE:
            tables = value if isinstance(value, list) else [value]
            if not all(isinstance(table, dict) for table in tables):
                raise self._error("<< merges only mappings", "give it the alias of a mapping")
            top.merged += tables
            top.key = _NO_KEY
        else:
            top.value[top.key], top.key = value, _NO_KEY

    def _set_key(self, top: _Open, key: Any) -> None:
        if isinstance(key, dict | list):
            raise self._error("a key must be plain text", "put quotes around a value that starts with { or [")
        if key is not _MERGE:
            key = str(as_typed(key))
            if key in top.value:
                first = self._lines[*top.address, key]
                raise self._error(f"duplicate key {key!r}, first on line {first}", "remove or rename one of them")
            self._lines[*top.address, key] = self._line
        top.key = key

    def _syntax_error(self, error: yaml.YAMLError) -> InputError:
        if isinstance(error, yaml.reader.ReaderError):
            self._line = self._text.count("\n", 0, self._text.find(chr(int(error.character)))) + 1
            return self._error("the file holds a control character", "delete it")
        problem, context = getattr(error, "problem_mark", None), getattr(error, "context_mark", None)
        found = getattr(error, "problem", None) or str(error)
        if "nesting depth" in found:  # The parser looks ahead, and some versions have a limit of their own.
            return _too_deep(self._path, problem.line + 1 if problem else self._line)
        # For something left open, the place to look is where it began.
        unclosed = context and re.search(r"quoted scalar|flow|simple key", getattr(error, "context", None) or "")
        self._line = mark.line + 1 if (mark := context if unclosed else problem) else self._line
        if re.match(r" *[\t\xa0]", "".join(self._text.split("\n")[self._line - 1 : self._line])):
            return self._error("the line is indented with a tab or a no-break space", "indent with spaces")
        fix = "check the indentation, close quotes and brackets, and quote text that holds ': ' or starts with a symbol"
        return self._error(f"not valid YAML: {found}", syntax_fix(self._text, self._line, fix))


def _scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    match = _NUMBER.fullmatch(text)
    if not match:
        return text
    if not match[1]:
        return int(text)
    number = TypedFloat(text)
    number.text = text
    return number
