"""`upstream_pass`: the verdict that an imported scenario's own benchmark would give, so that scores compare.

It keeps the benchmark's blind spots and its brittleness, which our gates do not have. The record's databases are cut
down to the rows in which the seed, the expected and the final state differ, so comparing those compares the whole.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from pytest_voiceeval.metrics.base import Missing, Scoring, metric
from pytest_voiceeval.record.model import Record, States, ToolCall
from pytest_voiceeval.record.result import Score
from pytest_voiceeval.record.turns import turns

# tau2-bench stops a conversation at either limit, and scores it 0.
_MAX_STEPS, _MAX_TOOL_ERRORS = 200, 10
_EVA_UNORDERED = {
    "bookings",
    "standby_list",
    "notifications",
    "system_accounts",
    "group_memberships",
    "asset_recoveries",
}


@metric
def upstream_pass(record: Record, scoring: Scoring) -> Score | None:
    """1 if the benchmark that the scenario came from would pass the call, else 0."""
    source = record.scenario.source
    if source is None:
        return None
    if source.benchmark == "tau2":
        method, parts = "tau2-bench's reward", _tau2_parts(record, scoring, source.model_extra or {})
    elif source.benchmark == "eva":
        method, parts = "EVA's task completion", _eva_parts(record)
    else:
        raise Missing(f"the rules of the benchmark {source.benchmark!r} are not known")
    return Score(score=float(all(parts.values())), details={"method": method, "parts": parts})


def _tau2_parts(record: Record, scoring: Scoring, task: dict[str, Any]) -> dict[str, bool]:
    checks: dict[str, Callable[[], bool]] = {
        "DB": lambda: all(_json(states.expected) == _json(states.final) for states in _databases(record).values()),
        "ENV_ASSERTION": lambda: _predicates_hold(record, task.get("predicates", [])),
        "ACTION": lambda: all(any(_is_action(c, gold) for c in record.calls) for gold in task.get("actions", [])),
        "COMMUNICATE": lambda: _communicated(record, task.get("communicate_info", [])),
        "NL_ASSERTION": lambda: _claims_hold(record, scoring),
    }
    basis = task.get("reward_basis")
    if not isinstance(basis, list) or not all(isinstance(name, str) and name in checks for name in basis):
        raise Missing(f"source.reward_basis must be a list out of {', '.join(checks)}; import the task again")
    return {"stopped": _stopped(record)} | {name: checks[name]() for name in basis}


def _stopped(record: Record) -> bool:
    """Whether a party ended the call within the limits. A tool call is two steps: the request and the result."""
    ending = record.ending
    if ending.fault not in (None, "agent"):
        raise Missing(f"the call was cut short by the {ending.fault}")
    return (
        ending.reason in ("goodbye", "transfer", "agent_hung_up")
        and len(turns(record)) + 2 * len(record.calls) <= _MAX_STEPS
        and sum(not call.ok for call in record.calls) < _MAX_TOOL_ERRORS
    )


def _databases(record: Record) -> dict[str, States]:
    if record.scenario.expect.db == "ignore":
        raise Missing("the benchmark compares databases, and the scenario has `db: ignore`")
    return {str(side): states for side, states in record.db.items()}


def _json(value: Any) -> str:
    """What both benchmarks hash. In it `1` is not `1.0`, and null is not a missing key."""
    return json.dumps(value, sort_keys=True)


def _predicates_hold(record: Record, names: list[str]) -> bool:
    checks = record.scenario.expect.state
    if len(record.observations) != len(checks) or not {check.predicate for check in checks} >= set(names):
        raise Missing("the record lacks the values of the task's predicates")
    pairs = zip(checks, record.observations, strict=True)
    return all(seen.values == [check.equals] for check, seen in pairs if check.predicate in names)


def _is_action(call: ToolCall, gold: dict[str, Any]) -> bool:
    """Who made the call, and whether it failed, do not count."""
    args = call.args if isinstance(call.args, dict) else {}
    keys = args if gold.get("compare_args") is None else gold["compare_args"]
    sent, wanted = ({key: given[key] for key in keys if key in given} for given in (args, gold.get("arguments", {})))
    return bool(call.name == gold["name"] and sent == wanted)


def _communicated(record: Record, values: list[str]) -> bool:
    """A plain search: "14" holds "4", and "four" does not."""
    said = [turn.text.lower().replace(",", "") for turn in turns(record, "agent")]
    return all(any(str(value).lower() in text for text in said) for value in values)


def _claims_hold(record: Record, scoring: Scoring) -> bool:
    """Without a judge this is missing even if another part has failed: counting only failures would skew the mean."""
    if not record.scenario.expect.claims:
        return True
    claims = scoring.scores.get("claims")
    if claims is None or claims.score is None:
        raise Missing("the benchmark has an LLM judge the task's claims, and they were not judged")
    return claims.score == 1


def _eva_parts(record: Record) -> dict[str, bool]:
    states = _databases(record).get("agent", States())
    expected, final = dict(states.expected), dict(states.final)
    wanted, session = expected.pop("session", None) or {}, final.pop("session", None) or {}
    return {
        "authentication": all(_folded(session.get(key)) == _folded(value) for key, value in wanted.items()),
        "database": _json(_as_eva_compares(expected)) == _json(_as_eva_compares(final)),
    }


def _folded(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _as_eva_compares(value: Any, key: str | None = None) -> Any:
    if isinstance(value, dict):
        return {name: _as_eva_compares(item, name) for name, item in value.items()}
    if isinstance(value, list):
        items = [_as_eva_compares(item) for item in value]
        return sorted(items, key=_json) if key in _EVA_UNORDERED else items
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return None if isinstance(value, str) and value.strip().lower() in ("none", "null") else value
