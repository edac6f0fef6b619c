"""How much likelier a run's calls are if the pass rate has dropped than if it has not.

This decides only when a run may pass early, so a wrong guess here costs calls or power, and never a false alarm.
The scenarios' true rates are taken to come from a beta distribution whose mean and spread are unknown, and are summed
over on a grid. A drop takes one of two forms: one factor on every rate, or one on every scenario's odds.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
import numpy.typing as npt

from pytest_voiceeval.stats import Stratum

Floats = npt.NDArray[np.float64]
# Both grids are finer near 0 and 1.
_RATES = np.sin((np.arange(40) + 0.5) * np.pi / 80) ** 2
_MEANS = np.sin(np.linspace(0.04, 0.96, 47) * np.pi / 2) ** 2
_CONCENTRATIONS = (0.7, 1.4, 2.8, 6, 14, 40)


def odds_of_a_drop(strata: Sequence[Stratum], drop: float) -> float:
    """The logarithm of the likelihood ratio, for a fall of `drop` in the mean pass rate."""
    logs = sum(alike * _log_likelihoods(stratum, drop) for stratum, alike in Counter(strata).items())
    unchanged, *dropped = np.logaddexp.reduce(logs, axis=1)
    return float(np.logaddexp.reduce(dropped) - np.log(len(dropped)) - unchanged)


@lru_cache(maxsize=8192)
def _log_likelihoods(stratum: Stratum, drop: float) -> Floats:
    """Of one scenario's calls, for each form of change and each distribution of rates."""
    old_trials, old_passes, trials, passes = stratum
    after = _rates_after(drop)
    before = old_passes * np.log(_RATES) + (old_trials - old_passes) * np.log1p(-_RATES)
    now = passes * np.log(after) + (trials - passes) * np.log1p(-after)
    summed: Floats = np.logaddexp.reduce(_log_shares() + before + now, axis=2)
    return summed


@cache
def _log_shares() -> Floats:
    """For each distribution, the share of scenarios at each rate."""
    mean, size = (grid.reshape(-1, 1) for grid in np.meshgrid(_MEANS, _CONCENTRATIONS))
    logs = (mean * size - 0.5) * np.log(_RATES) + ((1 - mean) * size - 0.5) * np.log1p(-_RATES)
    shares: Floats = logs - np.logaddexp.reduce(logs, axis=1, keepdims=True)
    return shares


@lru_cache(maxsize=128)
def _rates_after(drop: float) -> Floats:
    """Each rate as it is, and after each form of drop."""
    shares = np.exp(_log_shares())
    mean = shares @ _RATES[:, None]
    low, high = np.zeros_like(mean), np.ones_like(mean)
    for _ in range(20):  # The factor on the odds is found by halving.
        factor = (low + high) / 2
        by_odds = _RATES * factor / (_RATES * factor + 1 - _RATES)
        is_too_high = (shares * by_odds).sum(axis=1, keepdims=True) > mean - drop
        low, high = np.where(is_too_high, low, factor), np.where(is_too_high, factor, high)
    by_rates = _RATES * np.clip(1 - drop / mean, 1e-6, 1)
    return np.stack(np.broadcast_arrays(_RATES, by_rates, by_odds))
