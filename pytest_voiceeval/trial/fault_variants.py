"""`--voice-faults`: a scenario again, with each fault on each write of its reference."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.tooldb.faults import FaultQueue, ToolFault

_FAULTS: dict[str, dict[str, Any]] = {
    "slow": {"delay": 6},
    "fails": {"error": "The service is unavailable."},
    "lost": {"lose_reply": True},
}


def with_each_fault(scenario: Scenario) -> Iterator[Scenario]:
    """Copies with ids such as `cancel.cancel_order-lost`. The reference is replayed to see which steps write."""
    db, calls = scenario.open_db(), Counter[str]()
    db.faults = FaultQueue()
    try:
        results = [db.call(step.call, step.args, step.side) for step in scenario.reference if step.call]
    finally:
        db.close()
    for result in results:
        earlier = calls[result.name]
        calls[result.name] += 1
        writes = db.domain.declared_writes.get(result.name, result.has_effect)
        if result.side == "agent" and result.may_be_write and writes:
            for label, how in _FAULTS.items():
                fault = ToolFault(call=result.name, skip=earlier, may_give_up=True, **how)
                name = f"{scenario.id}.{result.name}{earlier + 1 if earlier else ''}-{label}"
                yield scenario.model_copy(update={"id": name, "faults": [fault]})
