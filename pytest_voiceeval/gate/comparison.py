"""A run against its baseline: the pass rate, the watched scores, and whatever else differs between them."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import fmean

from pytest_voiceeval import stats
from pytest_voiceeval.errors import counted, listed
from pytest_voiceeval.gate.breaks import is_suspect
from pytest_voiceeval.gate.figures import Conclusion, Figures, Tally
from pytest_voiceeval.gate.rules import Watch

#: The chance of catching a drop, at which the run counts as able to see it.
POWER = 0.8


class RunComparison:
    """Only scenarios with scored trials in both runs are compared, so adding a hard one is no drop."""

    def __init__(self, baseline: Figures, figures: Figures, alpha: float) -> None:
        self._baseline, self._figures, self._alpha = baseline, figures, alpha
        self._pairs: dict[str, tuple[Tally, Tally]] = {
            key: (old, new)
            for key, new in figures.scenarios.items()
            if (old := baseline.scenarios.get(key)) and old.trials and new.trials
        }
        self._strata = [stats.Stratum(a.trials, a.passes, b.trials, b.passes) for a, b in self._pairs.values()]

    def could_fail(self) -> bool:
        """Whether a break or a significant drop would show if every one of the compared trials failed."""
        if any(is_suspect(old, new.model_copy(update={"passes": 0})) for old, new in self._pairs.values()):
            return True
        worst = [stats.Stratum(old.trials, old.passes, new.trials, 0) for old, new in self._pairs.values()]
        return bool(worst) and self._significant(stats.drop_p_value(worst))

    def baseline_record(self) -> tuple[int, int]:
        """The baseline's passes and trials in the scenarios that are compared."""
        return sum(old.passes for old, _ in self._pairs.values()), sum(old.trials for old, _ in self._pairs.values())

    def pass_rate(self) -> Iterator[Conclusion]:
        if self._pairs:
            yield self._tested(self._rate_text(), stats.drop_p_value(self._strata), "drop")

    def score(self, watch: Watch, max_lost: float) -> Conclusion:
        """`max_lost` is the share of the scenarios that may have had the score, and lack it now."""
        name = watch.name
        judges = [figures.names("judge") for figures in (self._baseline, self._figures)]
        if watch.judged and all(judges) and judges[0] != judges[1]:
            old, new = map(", ".join, judges)
            text = f"{name} was not compared: its judge was {old} in the baseline, and is {new} now."
            return Conclusion(
                "inconclusive", f"{text} Use the same --voice-judge, or rescore one run with the other's."
            )
        pairs = {
            key: (a.sample(name), b.sample(name))
            for key, (a, b) in self._pairs.items()
            if name in a.scores and name in b.scores
        }
        if not pairs:
            return Conclusion("inconclusive", f"{name} was not compared: no scenario has that score in both runs.")
        finding = self._score_change(watch, pairs)
        lost = [key for key, (a, b) in self._pairs.items() if name in a.scores and name not in b.scores]
        if finding.verdict == "passed" and len(lost) > max_lost * (len(lost) + len(pairs)):
            return Conclusion("inconclusive", f"{name} was measured in the baseline, and not now, in: {listed(lost)}.")
        return finding

    def sensitivity(self) -> Iterator[str]:
        if not self._strata:
            return
        drop = stats.visible_drop(self._strata, self._alpha, POWER)
        if drop is None:
            yield "This run was too small to be likely to see any drop in the pass rate: raise the count of trials."
        else:
            yield f"This run could see a drop of about {drop * 100:.0f} points or more, {POWER:.0%} of the time."

    def changes(self) -> Iterator[str]:
        """The scenarios that moved, came or went."""
        old, new = self._baseline.scenarios, self._figures.scenarios
        moves = sorted(
            (b.passes / b.trials - a.passes / a.trials, f"{key} ({a.passes}/{a.trials} to {b.passes}/{b.trials})")
            for key, (a, b) in self._pairs.items()
        )
        renamed = {key: tally.former_name for key, tally in old.items() if tally.former_name}
        groups = {
            "Worse": [text for change, text in moves if change < 0],
            "Better": [text for change, text in reversed(moves) if change > 0],
            "Added, and so not compared": [key for key in new if key not in old],
            "Renamed or copied": [f"{key} (from {name})" for key, name in renamed.items()],
            "Removed, or not selected": [key for key in old if key not in new and key not in renamed.values()],
            "Not compared, with no scored trial in one run": [k for k in new if k in old and k not in self._pairs],
            "Edited since the baseline": [
                key
                for key, (a, b) in self._pairs.items()
                if a.digest and b.digest and a.digest != b.digest and key not in renamed
            ],
        }
        yield from (f"{title}: {listed(names)}." for title, names in groups.items() if names)

    def differences(self) -> Iterator[str]:
        """Whatever, besides a change to the agent, may have moved the figures."""
        old, new = _setup(self._baseline), _setup(self._figures)
        for name in new:
            if name in old and old[name] != new[name]:
                yield f"The runs differ in {name}: {old[name]} in the baseline, {new[name]} now."

    def _rate_text(self) -> str:
        before, now = (fmean([t.passes / t.trials for t in side]) for side in zip(*self._pairs.values(), strict=True))
        scenarios = counted(len(self._pairs), "scenario")
        return f"The pass rate went from {before:.1%} to {now:.1%} over {scenarios} in both runs"

    def _score_change(self, watch: Watch, pairs: dict[str, tuple[stats.Sample, stats.Sample]]) -> Conclusion:
        text, worsening, margin = self._score_text(watch, pairs)
        if worsening <= margin:
            return Conclusion(
                "passed", f"{text}: {f'within the margin of {margin:.3g}' if worsening > 0 else 'no worse'}."
            )
        sign = -1 if watch.lower_is_better else 1
        signed = [(a._replace(mean=sign * a.mean), b._replace(mean=sign * b.mean)) for a, b in pairs.values()]
        return self._tested(text, stats.fall_p_value(signed), "rise" if watch.lower_is_better else "drop")

    @staticmethod
    def _score_text(watch: Watch, pairs: dict[str, tuple[stats.Sample, stats.Sample]]) -> tuple[str, float, float]:
        """How a score moved, in words; by how much it got worse; and its margin."""
        before, now = (fmean(sample.mean for sample in side) for side in zip(*pairs.values(), strict=True))
        text = f"{watch.name} went from {before:.4g} to {now:.4g} over {counted(len(pairs), 'scenario')}"
        return text, now - before if watch.lower_is_better else before - now, watch.margin_at(before)

    def _tested(self, text: str, p_value: float, change: str) -> Conclusion:
        evidence = f"p = {p_value:.2g}, limit {self._alpha:.2g}"
        if self._significant(p_value):
            return Conclusion("failed", f"{text}: a significant {change} ({evidence}).")
        return Conclusion("passed", f"{text}: no significant {change} ({evidence}).")

    def _significant(self, p_value: float) -> bool:
        # Small runs often land on the level exactly (3/3 to 0/3 is 1 in 20), and rounding must not decide those.
        return p_value < self._alpha - 1e-12


def _setup(figures: Figures) -> dict[str, str]:
    parties = {role: names for role in ("agent", "caller", "judge") if (names := getattr(figures, role))}
    return {
        name: (", ".join(map(str, value)) or "none") if isinstance(value, list) else str(value)
        for name, value in (parties | figures.settings).items()
    }
