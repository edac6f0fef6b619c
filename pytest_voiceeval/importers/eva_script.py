"""A caller's script for an EVA record, which has only a goal written for a language model.

The facts come from the record. What the caller accepts comes from the outcome of the reference, the expected state:
the flight that it ends up on, and nothing that neither it nor the goal has. So an offer that the goal asks for but
the policy forbids is accepted, and the agent that makes it fails, as it would with EVA's own caller.
"""

from __future__ import annotations

import re
from typing import Any

from pytest_voiceeval.importers.eva_dataset import Case, UserGoal
from pytest_voiceeval.language.english import goals
from pytest_voiceeval.language.english.listen import entities

_NEW_FLIGHT = ["rebook", "rebooking", "book", "move you", "switch", "another flight", "different flight"]


def asks_for_transfer(goal: UserGoal) -> bool:
    """Whether reaching a person is part of what the caller counts as success, and not just a way out."""
    tree = goal.decision_tree
    return goals.wants_a_person(f"{tree.get('must_have_criteria')} {tree.get('resolution_condition')}")


def caller(case: Case) -> dict[str, Any]:
    """The `caller` part of the scenario."""
    goal = case.record.user_goal
    outcome = _Outcome(case.seed, case.record.ground_truth.expected_scenario_db)
    parts = {
        "persona": case.record.user_config.user_persona,
        "goal": {"summary": goal.high_level_user_goal, **{key: v for key, v in goal.decision_tree.items() if v}},
        "knows": _facts(case),
        "opening": case.opening,
        "details": _in_first_person(goal.high_level_user_goal),
        "wants": _wants(goal, outcome),
        "then": _further_requests(goal, outcome),
    }
    return {key: value for key, value in parts.items() if value}


class _Outcome:
    """What the expected state holds that the seed does not."""

    def __init__(self, seed: dict[str, Any], expected: dict[str, Any]) -> None:
        def journeys(state: dict[str, Any], rows: str, status: str) -> list[str]:
            reservations = state["reservations"].values()
            return [row["journey_id"] for r in reservations for row in r.get(rows, []) if row["status"] == status]

        def gained(rows: str, status: str) -> list[dict[str, Any]]:
            before = journeys(seed, rows, status)
            return [expected["journeys"][key] for key in journeys(expected, rows, status) if key not in before]

        self.flights = gained("bookings", "confirmed")
        self.standby = gained("standby_list", "pending")
        self.cancels = bool(gained("bookings", "cancelled")) and not self.flights
        self.refunds = expected.get("refunds") != seed.get("refunds")


def _facts(case: Case) -> dict[str, Any]:
    facts = case.record.user_goal.information_required
    first, _, last = case.record.user_config.name.partition(" ")
    names = {"first_name": first, "last_name": last}
    return {**{key: name for key, name in names.items() if name and name not in facts.values()}, **facts}


def _in_first_person(text: str) -> str:
    return re.sub(r" \([^)]*\)", "", goals.as_request(text)).replace("→", " to ")


def _wants(goal: UserGoal, outcome: _Outcome) -> dict[str, Any]:
    transfer = asks_for_transfer(goal)
    asked = "" if transfer else goal.high_level_user_goal
    wants: dict[str, Any] = {}
    if flights := outcome.flights or outcome.standby:
        wants["date"] = sorted({flight["date"] for flight in flights})
        wants["earliest"] = min(_departure(flight) for flight in flights)
        if outcome.flights:
            wants["arrive_by"] = max(flight["segments"][-1]["scheduled_arrival"] for flight in flights)
        wants["latest"] = max(_departure(flight) for flight in flights)
    if (budget := _budget(goal.information_required)) is not None:
        wants["max_price"] = budget
    elif goals.wants_it_free(asked) and not outcome.flights:
        wants["max_price"] = 0
    if outcome.standby:
        wants["must"] = ["standby"]

    avoid = [] if outcome.standby else ["standby"]
    if not (flights or goals.wants_a_change(asked)):
        avoid += _NEW_FLIGHT
    if not outcome.cancels:
        avoid += ["cancel"] if "refund" in goal.high_level_user_goal else ["cancel", "refund"]
    if outcome.refunds:
        avoid += ["travel credit"]
    return {**wants, "avoid": avoid, **({"transfer": True} if transfer else {})}


def _budget(facts: dict[str, Any]) -> float | None:
    for key, value in facts.items():
        if re.search(r"max.*cost", key, re.IGNORECASE):
            return next((float(e.value) for e in entities(str(value)) if e.kind in ("amount", "number")), None)
    return None


def _further_requests(goal: UserGoal, outcome: _Outcome) -> list[dict[str, Any]]:
    requests: list[dict[str, Any]] = []
    for flight in outcome.standby[1:]:
        time = _departure(flight)
        requests.append(
            {
                "say": f"Please also put me on standby for the {time} flight.",
                "unless": ["standby + both", f"added + {time}", f"position + {time}"],
                "wants": {"earliest": time, "latest": time, "must": ["standby"]},
            }
        )
    for kind in ("meal", "hotel"):
        if f"{kind} voucher" in goal.high_level_user_goal:
            requests.append({"say": f"Can I get a {kind} voucher?", "unless": f"{kind} + voucher"})
    if asks_for_transfer(goal):
        requests.append({"say": "Please transfer me to a supervisor."})
    return requests


def _departure(flight: dict[str, Any]) -> str:
    return str(flight["segments"][0]["scheduled_departure"])
