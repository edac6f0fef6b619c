"""One tau2-bench task as a scenario.

A task's `reward_basis` says which of its criteria decide the benchmark's verdict, and only those become gates. A task
has no dialogue, so the reference gets the least that lets the oracle carry its calls and values across the line.
"""

from __future__ import annotations

import hashlib
import re
from itertools import groupby
from pathlib import Path
from typing import Any

from pytest_voiceeval.importers.tau2_files import Criteria, Task, TaskAction
from pytest_voiceeval.language.english import goals
from pytest_voiceeval.scenario.documents import Document
from pytest_voiceeval.scenario.load import scenario_from
from pytest_voiceeval.tooldb.copy_on_write import State
from pytest_voiceeval.tooldb.db import ToolDB, ToolResult

DB_FILE, USER_DB_FILE, POLICY_FILE = "data/db.json", "data/user_db.json", "data/policy.md"

# The moment at which each domain's data stands. Retail has no clock.
_NOW = {"airline": "2024-05-15 15:00 EST", "telecom": "2025-02-25 12:08 EST"}
# A telecom task can take a dozen steps on the phone, each with a question and an answer.
_TIME_LIMIT = 900
_TRANSFER = "transfer_to_human_agents"


def short_id(task_id: str) -> str:
    """A name that is safe anywhere and the same in every split. Telecom's own ids run to 200 characters."""
    if re.fullmatch(r"[0-9]{1,12}", task_id):
        return task_id
    return f"{_family(task_id) or 'task'}_{hashlib.sha256(task_id.encode(errors='replace')).hexdigest()[:8]}"


def convert(task: Task, kind: str, domain: str, path: Path) -> dict[str, Any]:
    """The scenario that belongs at `path`. Its data files must be there, since the gold calls are tried on them."""
    asked, start, criteria = task.user_scenario.instructions, task.initial_state, task.evaluation_criteria
    goal = {
        "reason_for_call": asked.reason_for_call,
        "what_you_know": asked.known_info,
        "what_you_do_not_know": asked.unknown_info,
        "instructions": asked.task_instructions,
    }
    seeds = {"db": [DB_FILE, start.initialization_data.get("agent_data")]}
    if kind == "telecom":
        seeds["user_db"] = [USER_DB_FILE, start.initialization_data.get("user_data")]
    scenario = _given(
        id=f"{domain}__{short_id(task.id)}",
        description=task.description.purpose,
        now=_NOW.get(kind),
        domain=domain,
        tags=list(filter(None, [_family(task.id)])),
        policy=POLICY_FILE,
        **{key: parts if parts[1] else parts[0] for key, parts in seeds.items()},
        time_limit=_TIME_LIMIT,
        setup=[_call(step.func_name, step.arguments, step.env_type) for step in start.initialization_actions],
        caller=_given(persona=task.user_scenario.persona, goal=_given(**goal)),
    )
    db = scenario_from(Document(path, scenario, {})).open_db()
    seed = db.state()
    # The benchmark skips a gold call that fails. One to a tool that does not exist cannot even be written down.
    actions = [action for action in criteria.actions if action.name in db.domain.tools[action.requestor]]
    results = [db.call(action.name, action.arguments, action.requestor) for action in actions]
    expect = _gates(criteria)
    if kind == "airline" and "DB" in criteria.reward_basis:
        _compare_net_payments(expect, results, seed, db)
    return scenario | {
        "reference": _dialogue(asked.known_info, results, criteria.communicate_info),
        "expect": expect,
        "source": _source(task),
    }


def _family(task_id: str) -> str | None:
    match = re.match(r"\[([a-z_]{1,24})\]", task_id)
    return match and match[1]


def _given(**fields: Any) -> dict[str, Any]:
    tidy = {key: value.strip() if isinstance(value, str) else value for key, value in fields.items()}
    return {key: value for key, value in tidy.items() if value}


def _call(name: str, args: dict[str, Any], side: str) -> dict[str, Any]:
    return _given(call=name, args=args, side=side != "agent" and side)


def _gates(criteria: Criteria) -> dict[str, Any]:
    basis = criteria.reward_basis
    required = criteria.actions if "ACTION" in basis else []
    state = [
        _given(predicate=check.func_name, args=check.arguments, side=check.env_type) | {"equals": check.assert_value}
        for check in criteria.env_assertions
    ]
    return _given(
        db="reference" if "DB" in basis else "ignore",
        transfer=any(action.name == _TRANSFER for action in required) or "either",
        state="ENV_ASSERTION" in basis and state,
        calls=[_required(action) for action in required if action.name != _TRANSFER],
        says="COMMUNICATE" in basis and criteria.communicate_info,
        claims="NL_ASSERTION" in basis and criteria.nl_assertions,
    )


def _required(action: TaskAction) -> dict[str, Any]:
    compared = action.arguments if action.compare_args is None else action.compare_args
    args = {key: value for key, value in action.arguments.items() if key in compared}
    return _call(action.name, args, action.requestor) | {"may_fail": True}


def _compare_net_payments(expect: dict[str, Any], results: list[ToolResult], seed: State, db: ToolDB) -> None:
    """A payment history records the route taken. Where flights or bags change, gate on what it adds up to."""
    changes = [result for result in results if result.ok and result.name.startswith("update_reservation")]
    for reservation in dict.fromkeys(change.value["reservation_id"] for change in changes):
        if reservation in seed["reservations"]:
            args = {"reservation_id": reservation}
            check = {"predicate": "net_payments", "args": args, "equals": db.ask("net_payments", args)}
            expect.setdefault("state", []).append(check)
            expect.setdefault("compare", {"ignore": []})["ignore"].append(f"reservations.{reservation}.payment_history")


def _source(task: Task) -> dict[str, Any]:
    """With what `upstream_pass` needs, beyond the record."""
    criteria = task.evaluation_criteria
    basis = criteria.reward_basis
    actions = [action.model_dump(exclude={"requestor"}) for action in criteria.actions]
    return {"benchmark": "tau2", "id": task.id, "reward_basis": basis} | _given(
        predicates="ENV_ASSERTION" in basis and sorted({check.func_name for check in criteria.env_assertions}),
        actions="ACTION" in basis and actions,
        communicate_info="COMMUNICATE" in basis and criteria.communicate_info,
    )


def _dialogue(known: str, results: list[ToolResult], values: list[str]) -> list[dict[str, Any]]:
    steps: list[dict[str, Any]] = [
        {"agent": "Hello, how can I help you?"},
        {"caller": "Hello, I need some help with my account."},
        {"agent": "Of course. Who am I speaking with?"},
        {"caller": goals.in_first_person(" ".join(known.split())) or "I am one of your customers."},
    ]
    # A transfer ends the call, so it comes last.
    for side, run in groupby((result for result in results if not result.transfer), lambda result: result.side):
        calls = [_step(result) for result in run]
        if side == "user":
            todo = ", then ".join(call["call"].replace("_", " ") for call in calls)
            calls = [{"agent": f"On your phone, please {todo}."}, *calls, {"caller": "I have done that."}]
        steps += calls
    answer = "".join(f"I can confirm {value} for you. " for value in values)
    if transfers := [_step(result) for result in results if result.transfer]:
        return [*steps, {"agent": f"{answer}I am passing you to a colleague now."}, transfers[0]]
    return [
        *steps,
        {"agent": f"{answer}I have done what I can. Is there anything else?"},
        {"caller": "No, thank you. Goodbye."},
        {"agent": "Goodbye."},
    ]


def _step(result: ToolResult) -> dict[str, Any]:
    return _call(result.name, result.args, result.side) | _given(fails=not result.ok)
