"""The likely cause of a failure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pytest_voiceeval.record.model import Record
from pytest_voiceeval.record.result import Cause, Failure, Score


def find_cause(record: Record, scores: Mapping[str, Score], failures: Sequence[Failure]) -> Cause:
    return Cause(kind="unknown", explanation="The record does not show why.")
