"""The hooks that a `conftest.py` or a plugin can implement."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pytest_voiceeval.record.model import Record
    from pytest_voiceeval.record.result import Score


@pytest.hookspec
def pytest_voiceeval_trial(item: pytest.Item, record: Record, scores: dict[str, Score]) -> str | None:
    """See a scored call before its verdict stands. To fail the trial, `assert`, or return the reason.

    It runs where the call was placed, so under xdist on a worker, and not for a call that ended in an error.
    """
