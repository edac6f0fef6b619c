"""Seed data. A file is read once a process, and every trial that names it shares the result."""

from __future__ import annotations

import datetime
import json
from functools import lru_cache, reduce
from pathlib import Path
from typing import Any

from pytest_voiceeval.errors import InputError
from pytest_voiceeval.scenario import dates
from pytest_voiceeval.scenario.documents import read_document
from pytest_voiceeval.tooldb.copy_on_write import State, merge, plain_copy, without_collection
from pytest_voiceeval.tooldb.domain import Domain
from pytest_voiceeval.tooldb.paths import Address, find
from pytest_voiceeval.tooldb.tool import Side

# A file as it is now: its path, and the time and size that change when it is edited.
_Version = tuple[Path, int, int]


def load_seed(parts: list[Path | dict[str, Any]], domain: Domain, side: Side, today: datetime.date) -> State:
    """Merge files and mappings in order. Nobody may change the result."""
    keys = [_version(part) if isinstance(part, Path) else json.dumps(plain_copy(part)) for part in parts]
    return _from_parts(tuple(keys), domain, side, today)


def part_holding(parts: list[Path | dict[str, Any]], address: Address) -> int:
    """The index of the last part that has the most of an address."""
    states = [read_state(part) if isinstance(part, Path) else part for part in parts]
    depths = [sum(bool([*find(state, address[: n + 1])]) for n in range(len(address))) for state in states]
    return max(reversed(range(len(parts))), key=depths.__getitem__)


def read_state(path: Path, today: datetime.date | None = None) -> State:
    """With `today`, its dates are filled in."""
    return _read(_version(path)) if today is None else _read_for(_version(path), today)


def has_dates(path: Path) -> bool:
    """Whether a file may have dates that go by the day of the run."""
    return _has_dates(_version(path))


@lru_cache(maxsize=256)
def _has_dates(version: _Version) -> bool:
    return dates.may_have_dates(version[0].read_bytes().replace(b"\0", b""))


def _read_for(version: _Version, today: datetime.date) -> State:
    try:
        state: State = dates.filled(_read(version), today) if _has_dates(version) else _read(version)
    except dates.BadDate as error:
        raise read_document(version[0]).error(error.address, str(error), dates.FIX) from None
    return state


def _version(path: Path) -> _Version:
    try:
        stat = path.stat()
    except OSError as error:
        raise InputError(path, None, f"cannot read the file: {error.strerror}", "check the path") from error
    return path.resolve(), stat.st_mtime_ns, stat.st_size


@lru_cache(maxsize=64)
def _from_parts(parts: tuple[_Version | str, ...], domain: Domain, side: Side, today: datetime.date) -> State:
    """Each part is a file, or a mapping as JSON. Every trial of a scenario starts from the same seed."""
    states = (json.loads(part) if isinstance(part, str) else _read_for(part, today) for part in parts)
    seed: State = reduce(merge, states, {})
    return domain.prepare(seed, side) if domain.prepare else seed


@lru_cache(maxsize=64)
def _read(version: _Version) -> State:
    path = version[0]
    with without_collection():
        data = read_document(path).data
    if not isinstance(data, dict):
        raise InputError(path, 1, "a database must be a mapping of table names", "start it like `orders: {...}`")
    # Copying YAML gives each alias rows of its own.
    state: State = data if path.suffix.lower() == ".json" else plain_copy(data)
    return state
