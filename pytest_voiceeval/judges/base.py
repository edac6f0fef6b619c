"""What a judge is."""

from __future__ import annotations

from abc import ABC, abstractmethod

from pytest_voiceeval.metrics.base import Scoring
from pytest_voiceeval.record.model import Record
from pytest_voiceeval.record.result import Score


class Judge(ABC):
    """What the `voice_judge` fixture returns."""

    name: str
    reads_claims: bool = False
    """Whether it can judge statements in plain language, as `expect.claims` needs."""

    @abstractmethod
    async def rate(self, metric: str, record: Record, scoring: Scoring) -> Score:
        """One of the judged scores, with `method` in its details. Raises `Missing`."""

    def billed_services(self, text_only: bool) -> list[str]:
        """The services that it will use, as the usage figures name them."""
        return []

    async def preflight(self) -> None:  # noqa: B027
        """Raise `SetupError` if no call could be judged."""

    async def aclose(self) -> None:  # noqa: B027
        """Release connections."""
