"""What the page shows of one call. Times are in seconds, and free-form values are already text."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import ValidationError

from pytest_voiceeval.audio.units import RATE, to_ms
from pytest_voiceeval.errors import InputError
from pytest_voiceeval.metrics.exchanges import exchanges
from pytest_voiceeval.record.model import Record, ToolCall
from pytest_voiceeval.record.peaks import load_peaks
from pytest_voiceeval.record.result import Score, TrialResult
from pytest_voiceeval.record.store import AUDIO, RESULT, load_record, load_scores, read_model
from pytest_voiceeval.record.turns import Turn, conversation
from pytest_voiceeval.scenario.expect import format_call
from pytest_voiceeval.tooldb.compare import is_number
from pytest_voiceeval.tooldb.paths import format_path
from pytest_voiceeval.verdict.checks import evidence_of

# A tool may return a whole table. The page says where it cut one, and links to the record, which has it all.
_MAX_VALUE = 3_000


def call_data(folder: Path, result: TrialResult, run: Path) -> dict[str, Any]:
    """A trial with no record, or with a damaged one, still has its verdict."""
    data = result.model_dump(mode="json", include={"verdict", "path", "agent", "caller", "judge", "waived"})
    if cause := data["verdict"]["cause"]:
        cause["at"] = _seconds(cause["at"])
    for failure in data["verdict"]["failures"]:
        failure["at"] = _seconds(failure.get("at"))
    data |= {"folder": quote(folder.relative_to(run).as_posix()), "attempts": list(_attempts(folder, run))}
    if not (folder / "record.json").is_file():
        return data | {"no_record": "This trial left no record: it broke before its call, or its worker died."}
    try:
        record, scores = load_record(folder), load_scores(folder)
    except (InputError, ValidationError) as error:
        problem = f"{error.path.name}: {error.problem}" if isinstance(error, InputError) else "metrics.json is damaged"
        return data | {"no_record": f"This trial's files cannot be read. {problem}"}
    has_audio = (folder / AUDIO).is_file()
    return (
        data
        | {
            "description": record.scenario.description,
            "goal": goal if isinstance(goal := record.scenario.caller.goal, str) else _text(goal),
            "seed": str(record.seed),  # Too large for a number in JavaScript.
            "clock": record.clock,
            "not_applied": "; ".join(f"{check}: {reason}" for check, reason in record.not_applied.items()),
            "conditions": _listed(record.conditions.model_dump(mode="json", exclude_defaults=True)),
            "ending": record.ending.model_dump(),
            "text_only": record.text_only,
            "duration": _seconds(record.duration),
            "audio": has_audio,
            "peaks": _peaks(folder) if has_audio else None,
            "spans": [[span.party, _seconds(span.start), _seconds(span.end), span.kind] for span in record.spans],
            "overlaps": list(_overlaps(record)),
            "events": [
                {"at": _seconds(e.at), "end": _seconds(e.end), "kind": e.kind, "detail": _listed(e.detail)}
                for e in record.events
            ],
            "talk": _talk(record, timed=result.scores.get("response_latency") is not None),
            "unknown_task": record.unknown_task,
            "db_gated": record.scenario.expect.db != "ignore",
            "differences": [
                [format_path(d.address), _text(d.expected), _text(d.found)] for d in record.db_differences()
            ],
            "reference": [format_call(call.name, call.args)[:_MAX_VALUE] for call in record.reference],
            "scores": [_score(name, score) for name, score in scores.items()],
        }
    )


def _attempts(folder: Path, run: Path) -> Iterator[dict[str, Any]]:
    for path in sorted(folder.glob(f"attempts/*/{RESULT}"), key=lambda path: path.parent.name.zfill(9)):
        try:
            yield call_data(path.parent, read_model(path, TrialResult), run)
        except InputError:
            continue


def _peaks(folder: Path) -> dict[str, Any] | None:
    peaks = load_peaks(folder)
    return peaks | {"step": peaks["step"] / RATE} if peaks and is_number(peaks.get("step")) else None


def _overlaps(record: Record) -> Iterator[list[float | None]]:
    callers = [span for span in record.spans if span.party == "caller"]
    for agent in (span for span in record.spans if span.party == "agent"):
        for caller in callers:
            if caller.start < agent.end and agent.start < caller.end:
                yield [_seconds(max(caller.start, agent.start)), _seconds(min(caller.end, agent.end))]


def _talk(record: Record, *, timed: bool) -> list[dict[str, Any]]:
    """`timed` is whether the gaps could be measured; each goes to the agent's turn that ended it."""
    items = conversation(record)
    answers = [item for item in items if isinstance(item, Turn) and item.party == "agent"]
    gaps: dict[int, float] = {}
    for exchange in exchanges(record) if timed else ():
        if exchange.latency is not None:
            began = exchange.asked + exchange.latency
            if answer := next((turn for turn in answers if turn.end > began), None):
                gaps.setdefault(answer.number, round(to_ms(exchange.latency)))
    return [_turn(item, gaps.get(item.number)) if isinstance(item, Turn) else _tool(item) for item in items]


def _turn(turn: Turn, gap_ms: float | None) -> dict[str, Any]:
    kept = {name: getattr(turn, name) for name in ("number", "party", "said", "heard", "kind", "cut_off")}
    return kept | {"start": _seconds(turn.start), "end": _seconds(turn.end), "gap_ms": gap_ms}


def _tool(call: ToolCall) -> dict[str, Any]:
    return {
        "tool": call.name,
        "start": _seconds(call.at),
        "side": call.side,
        "ok": call.ok,
        "args": _listed(call.args),
        "value": _text(call.value),
        "changes": [[change.path, _text(change.before), _text(change.after)] for change in call.changes],
    }


def _score(name: str, score: Score) -> dict[str, Any]:
    details = score.details
    rest = {key: value for key, value in details.items() if key not in ("method", "missing", "evidence")}
    evidence = [
        {"text": str(item["text"]), "turn": _whole(item.get("turn")), "at": _seconds(item.get("at"))}
        for item in evidence_of(score)
    ]
    return {
        "name": name,
        "score": score.score,
        "method": str(details.get("method", "")),
        "missing": str(details.get("missing", "no reason was given")) if score.score is None else None,
        "evidence": evidence,
        "details": _text(rest) if rest else None,
    }


def _whole(value: Any) -> int | None:
    """A user's metric may put anything in its evidence."""
    return int(value) if is_number(value) and 0 <= value < 2**53 else None


def _seconds(samples: Any) -> float | None:
    whole = _whole(samples)
    return None if whole is None else round(whole / RATE, 3)


def _listed(values: Any) -> str:
    if isinstance(values, Mapping):
        return ", ".join(f"{name}={_text(value)}" for name, value in values.items())
    return _text(values)


def _text(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _MAX_VALUE else f"{text[:_MAX_VALUE]}... (cut short; see the call's files)"
