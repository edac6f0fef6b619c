"""A run's folder.

    records/<scenario>/<trial>/   record.json  metrics.json  transcript.jsonl  audio.flac  result.json
    records/<scenario>/<trial>/attempts/<n>/   the same, for each attempt that ended in an error

Each file is written whole or not at all, and `result.json` last: a trial is finished when it has one. A trial that
broke before its call, or whose worker died, has nothing else.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.errors import InputError
from pytest_voiceeval.files import parse_json, read_source, safe_name, write_atomically
from pytest_voiceeval.record.model import FORMAT_VERSION, Record
from pytest_voiceeval.record.result import Score, TrialResult
from pytest_voiceeval.record.turns import Turn, conversation
from pytest_voiceeval.secrets import hide_in_data, hide_in_each, hide_in_result

AUDIO = "audio.flac"
RESULT = "result.json"
# A trial's folder as names and contents, in the order in which to write them.
Files = dict[str, bytes]
# A record holds the scenario and the agent's data inside levels of its own. Pydantic writes out no more than 255.
_MAX_STORED_DEPTH = 220
_Model = TypeVar("_Model", bound=BaseModel)


def trial_folder(run: Path, key: str, trial: int) -> Path:
    return run / "records" / safe_name(key) / str(trial)


def trial_files(record: Record, scores: dict[str, Score], result: TrialResult, flac: bytes | None = None) -> Files:
    data = record.model_dump(mode="json")
    own = json.dumps([data["scenario"], *(states["seed"] for states in data["db"].values())], ensure_ascii=False)
    hide = partial(hide_in_data, own=own)
    texts = {
        "record.json": to_json(data, hide=hide),
        "transcript.jsonl": "\n".join(to_json(line, hide=hide) for line in _transcript(record)),
        "metrics.json": to_json({name: score.model_dump(mode="json") for name, score in scores.items()}, indent=1),
    }
    files = {name: f"{text}\n".encode(errors="replace") if text else b"" for name, text in texts.items()}
    return ({AUDIO: flac} if flac else {}) | files | result_file(result)


def result_file(result: TrialResult) -> Files:
    return {RESULT: f"{to_json(result.model_dump(mode='json'), indent=1)}\n".encode(errors="replace")}


def save_files(folder: Path, files: Files) -> None:
    for name, content in files.items():
        write_atomically(folder / name, content)


def load_record(folder: Path) -> Record:
    return read_model(folder / "record.json", Record)


def load_scores(folder: Path) -> dict[str, Score]:
    return {name: Score.model_validate(entry) for name, entry in read_json(folder / "metrics.json").items()}


def load_results(run: Path) -> list[TrialResult]:
    """Every finished trial of a run."""
    results = (read_model(path, TrialResult) for path in run.glob(f"records/*/*/{RESULT}"))
    return sorted(results, key=lambda result: (result.key, result.trial))


def to_json(data: Any, indent: int | None = None, hide: Callable[[str], str] = hide_in_result) -> str:
    """JSON text with keys hidden."""
    text = json.dumps(data, ensure_ascii=False, indent=indent)
    return text if hide(text) == text else json.dumps(hide_in_each(data, hide), ensure_ascii=False, indent=indent)


def write_json(path: Path, data: Any) -> None:
    write_atomically(path, f"{to_json(data, indent=1)}\n")


def read_json(path: Path) -> dict[str, Any]:
    """One of a run's JSON files, refused if a later release wrote it."""
    data = parse_json(read_source(path), path, fix="restore it from the run", max_depth=_MAX_STORED_DEPTH)
    if not isinstance(data, dict):
        raise InputError(path, 1, "not a JSON object", "name a file that a run wrote")
    version = data.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(path, 1, f"format {version} is too new", "upgrade pytest-voiceeval")
    return data


def read_model(path: Path, model: type[_Model]) -> _Model:
    try:
        return model.model_validate(read_json(path))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise InputError(path, None, f"{where}: {problem['msg']}", "name a file that a run wrote") from None


def _transcript(record: Record) -> Iterator[dict[str, Any]]:
    for item in conversation(record):
        if isinstance(item, Turn):
            times = {"start": item.start / RATE, "end": item.end / RATE}
            yield {"role": item.party, **times, "text": item.text, "heard": item.heard, "kind": item.kind}
        else:
            call = item.model_dump(mode="json", include={"name", "args", "side", "ok", "value"})
            yield {"role": "tool", "start": item.at / RATE, **call}
