"""Adding up what the services were asked to do."""

from __future__ import annotations

from collections.abc import Iterable

from pytest_voiceeval.record.model import Usage


def total_usage(entries: Iterable[Usage]) -> list[Usage]:
    """One entry for each role and service."""
    totals: dict[tuple[str, str], Usage] = {}
    for entry in entries:
        total = totals.setdefault((entry.role, entry.service), Usage(role=entry.role, service=entry.service))
        for name, amount in entry:
            if not isinstance(amount, str):
                setattr(total, name, getattr(total, name) + amount)
    return [totals[key] for key in sorted(totals)]
