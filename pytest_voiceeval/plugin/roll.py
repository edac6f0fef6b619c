"""The collected calls as a roster, and a shard's part of them."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import pytest

from pytest_voiceeval.config import Settings
from pytest_voiceeval.errors import InputError
from pytest_voiceeval.files import read_text
from pytest_voiceeval.plugin.collect import is_call, name_of_test, scenario_of, trial_of
from pytest_voiceeval.plugin.options import given
from pytest_voiceeval.record.roster import Planned
from pytest_voiceeval.scenario.load import audio_files
from pytest_voiceeval.scenario.model import Scenario


def read_shard(config: pytest.Config) -> tuple[int, int] | None:
    text = given(config, "shard")
    if text is None:
        return None
    match = re.fullmatch(r"(\d+)/(\d+)", str(text).strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise pytest.UsageError(f"--voice-shard cannot be {text!r}: give I/N, with I from 1 to N, such as 2/4")
    return int(match[1]), int(match[2])


def planned_calls(items: Iterable[pytest.Item], settings: Settings) -> dict[str, Planned]:
    calls, digests, file_digest, sound_digest = {}, {}, cache(_file_digest), cache(_sound_digest)
    for item in filter(is_call, items):
        scenario, (preset, trial) = scenario_of(item), trial_of(item, settings)
        name = scenario.id if scenario else name_of_test(item)
        if name not in digests:
            content = scenario.model_dump(mode="json", exclude={"description", "tags"}) if scenario else None
            sounds = [sound_digest(scenario.resolve(file)) for _, file in audio_files(scenario)] if scenario else []
            digests[name] = digest(
                [content, *map(file_digest, _files(scenario) if scenario else _test_files(item)), *sounds]
            )
        calls[item.nodeid] = Planned(
            key=f"{name}@{preset}" if len(settings.conditions) > 1 else name,
            trial=trial,
            digest=digests[name],
            min_pass=scenario.min_pass if scenario else None,
            python=scenario is None,
        )
    return calls


def shard_keys(calls: Iterable[Planned], shard: tuple[int, int]) -> set[str]:
    """Scenarios are dealt out in turn. A scenario's trials stay together, so that its shard can confirm a break."""
    return set(sorted({call.key for call in calls})[shard[0] - 1 :: shard[1]])


def digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:12]


def _files(scenario: Scenario) -> list[Path]:
    end_state = [] if scenario.expect.db in ("reference", "unchanged", "ignore") else [scenario.expect.db]
    names = (*scenario.db, *scenario.user_db, scenario.policy_file, *end_state)
    return [scenario.resolve(name) for name in names if isinstance(name, str)]


def _sound_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _test_files(item: pytest.Item) -> list[Path]:
    """A Python test's own file, and the scenario that its marker names."""
    marker = item.get_closest_marker("scenario")
    names = [name for name in (marker.args if marker else ()) if isinstance(name, str | Path)]
    return [item.path, *(beside if (beside := item.path.parent / name).exists() else Path(name) for name in names)]


def _file_digest(path: Path) -> str | None:
    try:
        return digest(read_text(path))
    except InputError:  # The trial that needs the file reports it.
        return None
