"""How well a judge's ratings agree with labels."""

from __future__ import annotations

import asyncio
from collections import Counter
from dataclasses import dataclass, field
from statistics import fmean

from pytest_voiceeval.judges.base import Judge
from pytest_voiceeval.judges.labelled import Labelled
from pytest_voiceeval.metrics.base import Missing, Scoring
from pytest_voiceeval.record.result import Score

#: Calls that are with a judge at once.
_AT_ONCE = 4


@dataclass
class Agreement:
    """`pairs` counts (label, rating). A call that could not be rated is in `unrated`, by reason, and in no figure."""

    pairs: Counter[tuple[int, int]] = field(default_factory=Counter)
    unrated: Counter[str] = field(default_factory=Counter)
    method: str = ""

    @property
    def n(self) -> int:
        return self.pairs.total()

    @property
    def accuracy(self) -> float | None:
        return sum(self.pairs[label, label] for label in self._ratings) / self.n if self.n else None

    @property
    def macro_f1(self) -> float | None:
        """The mean F1 of the ratings that occur, as a label or from the judge."""
        scores = [2 * self.pairs[r, r] / (self._count(0, r) + self._count(1, r)) for r in self._ratings]
        return fmean(scores) if scores else None

    @property
    def majority(self) -> float | None:
        """The accuracy of always giving the commonest label."""
        return max(self._count(0, label) for label in self._ratings) / self.n if self.n else None

    @property
    def _ratings(self) -> set[int]:
        return {rating for pair in self.pairs for rating in pair}

    def _count(self, side: int, rating: int) -> int:
        return sum(count for pair, count in self.pairs.items() if pair[side] == rating)


async def measure(judge: Judge, metric: str, calls: list[Labelled]) -> Agreement:
    """Rate each call exactly as a trial's record is rated."""
    agreement = Agreement()
    slots = asyncio.Semaphore(_AT_ONCE)

    async def rate(call: Labelled) -> None:
        async with slots:
            try:
                score = await judge.rate(metric, call.record, Scoring(judge))
            except Missing as missing:
                agreement.unrated[str(missing)] += 1
                return
        agreement.method = score.details["method"]
        agreement.pairs.update(_pairs(call, score))

    await asyncio.gather(*map(rate, calls))
    return agreement


def _pairs(call: Labelled, score: Score) -> list[tuple[int, int]]:
    """Lines of the agent's that follow each other are one turn, and share its rating."""
    rated = score.details.get("turns")
    if rated is None:
        return [(call.rating, score.details["rating"])] if call.rating else []
    begun = ((label, [turn for turn in rated if turn["at"] <= at]) for at, label in call.turn_ratings.items())
    return [(label, turns[-1]["rating"]) for label, turns in begun if turns]
