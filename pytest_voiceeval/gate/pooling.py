"""Several runs of main as one baseline, which then knows each scenario's pass rate better."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import takewhile

from pytest_voiceeval.gate.figures import Figures, Tally

_IN_A_ROW = 3


def pool(runs: Sequence[Figures]) -> Figures:
    """Add up the trials of each scenario's newest version. The newest settings and expected outcomes stand.

    Runs that do not say when they started count as the oldest, in the order given.
    """
    if len(runs) == 1:
        return runs[0]
    runs = sorted(runs, key=lambda run: run.started.timestamp() if run.started else -math.inf)
    keys = dict.fromkeys(key for run in runs for key in run.scenarios)
    return runs[-1].model_copy(
        update={
            "scenarios": {key: _tally([run.scenarios[key] for run in runs if key in run.scenarios]) for key in keys},
            **{role: sorted({n for run in runs for n in run.names(role)}) for role in ("agent", "caller", "judge")},
        }
    )


def _since_mended(oldest_first: Sequence[Tally]) -> Sequence[Tally]:
    """Leave out the runs from before a scenario was mended: they would make it look flaky, and hide its next break."""
    for cut in range(len(oldest_first) - 1, 0, -1):
        last, since = oldest_first[cut - 1], oldest_first[cut:]
        failed = sum(_failed_in_a_row(oldest_first[:cut])) >= _IN_A_ROW
        passed = sum(tally.passes for tally in since) == sum(tally.trials for tally in since) >= _IN_A_ROW
        if (failed and passed) or (last.xfail and not since[-1].xfail):
            return since
    return oldest_first


def _failed_in_a_row(oldest_first: Sequence[Tally]) -> Iterator[int]:
    return (tally.trials for tally in takewhile(lambda tally: not tally.passes, reversed(oldest_first)))


def _tally(oldest_first: Sequence[Tally]) -> Tally:
    newest = oldest_first[-1]
    tallies = [tally for tally in oldest_first if tally.digest == newest.digest]
    expected = next((tally.expected for tally in reversed(tallies) if tally.expected), [])
    # A Python test's digest lacks the scenarios that its code names. What its calls were made from has them.
    sources = {found.source for found in expected}
    tallies = [tally for tally in tallies if not tally.expected or sources & {found.source for found in tally.expected}]
    tallies = list(_since_mended(tallies))
    scores, spreads, sizes = {}, {}, {}
    for name in dict.fromkeys(name for tally in tallies if tally.trials for name in tally.scores):
        samples = [tally.sample(name) for tally in tallies if tally.trials and name in tally.scores]
        sizes[name] = size = sum(sample.size for sample in samples)
        scores[name] = mean = sum(sample.size * sample.mean for sample in samples) / size
        spreads[name] = math.sqrt(sum(s.size * (s.spread**2 + (s.mean - mean) ** 2) for s in samples) / size)
    return Tally(
        trials=sum(tally.trials for tally in tallies),
        passes=sum(tally.passes for tally in tallies),
        errors=sum(tally.errors for tally in tallies),
        digest=newest.digest,
        content=newest.content,
        xfail=newest.xfail,
        expected=expected,
        scores=scores,
        spreads=spreads,
        sizes=sizes,
    )
