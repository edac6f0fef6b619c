"""A digest of what the user wrote. It tells whether anything was edited; `record/basis.py`, whether that mattered."""

from __future__ import annotations

import hashlib
from functools import lru_cache
from pathlib import Path

from pytest_voiceeval.record.expectation import digest
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.trial.pins import pin_file


def source_digest(scenario: Scenario) -> str:
    """A digest of what the user wrote that bears on the expected outcome: the scenario, its seeds and its pin."""
    names = [name for name in (*scenario.db, *scenario.user_db, scenario.expect.db) if isinstance(name, str)]
    files = [file for file in (*map(scenario.resolve, names), pin_file(scenario)) if file and file.is_file()]
    content = scenario.on_any_day.model_dump(mode="json", exclude={"description", "tags"}, exclude_defaults=True)
    return digest([content, *(_file_digest(file, (stat := file.stat()).st_mtime_ns, stat.st_size) for file in files)])


@lru_cache(maxsize=256)
def _file_digest(file: Path, _modified: int, _size: int) -> str:
    """The same in a checkout with Windows line ends."""
    return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
