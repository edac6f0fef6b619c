"""Estimates from repeated trials."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, variance

_Z95 = NormalDist().inv_cdf(0.975)


def pass_at_k(trials: int, passes: int, k: int) -> float:
    """The chance that at least one of k trials passes, without bias (Chen et al. 2021, arXiv:2107.03374)."""
    return 1 - math.comb(trials - passes, k) / math.comb(trials, k)


def pass_hat_k(trials: int, passes: int, k: int) -> float:
    """The chance that all of k trials pass, without bias (Yao et al. 2024, arXiv:2406.12045)."""
    return math.comb(passes, k) / math.comb(trials, k)


def interval(values: Sequence[float], observations: int | None = None) -> tuple[float, float]:
    """A 95% interval for the mean of per-scenario rates.

    It is Wilson's score interval, which unlike a bootstrap does not collapse when all trials pass. Trials of one
    scenario are not independent, so its sample size is the effective one (Kish 1965): at least the number of
    scenarios, and at most `observations`, the number of trials.
    """
    rate, size = fmean(values), float(len(values))
    if observations and len(values) > 1 and 0 < rate < 1:
        spread = variance(values) / len(values)
        size = max(size, min(observations, rate * (1 - rate) / spread if spread else observations))
    shrink = 1 + _Z95**2 / size
    centre = (rate + _Z95**2 / (2 * size)) / shrink
    half = _Z95 * math.sqrt(rate * (1 - rate) / size + _Z95**2 / (4 * size**2)) / shrink
    return max(0.0, min(rate, centre - half)), min(1.0, max(rate, centre + half))


def percentile(values: Sequence[float], share: float) -> float:
    """The value that `share` of the others lie below: always one that was observed."""
    return sorted(values)[min(len(values) - 1, math.floor(share * len(values)))]
