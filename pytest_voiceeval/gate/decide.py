"""From a run's figures to the gate's verdict.

A run fails if any check does. Otherwise it is inconclusive if it cannot be trusted: too many errors, a scenario with no
scored trial, a baseline that could show no regression, or calls left out that could have changed the answer. Only what
is left passes.

A shard is held only to the checks on single scenarios. Each test on a part of the suite would be one more chance of a
false alarm, so those on the whole wait for `merge`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_voiceeval.errors import InputError, listed
from pytest_voiceeval.gate.breaks import calls_to_confirm, outright_breaks
from pytest_voiceeval.gate.comparison import RunComparison
from pytest_voiceeval.gate.expectations import moved_expectations
from pytest_voiceeval.gate.figures import Conclusion, Figures, Verdict
from pytest_voiceeval.gate.minimums import overall_minimum, scenario_minimums
from pytest_voiceeval.gate.rules import Rules
from pytest_voiceeval.gate.sequential import SequentialComparison
from pytest_voiceeval.record.store import read_model, write_json

# A run keeps its gate in this file, baseline included, for `merge` and `rescore` to apply again.
GATE = "gate.json"
_WORST_FIRST: tuple[Verdict, ...] = ("failed", "inconclusive", "passed")


class _Stored(Rules):
    shard: bool = False


@dataclass(frozen=True)
class Gate:
    """Applies the rules to a run's figures, finished or not."""

    rules: Rules
    shard: bool = False

    @classmethod
    def load(cls, run: Path) -> Gate | None:
        if not (run / GATE).exists():
            return None
        stored = read_model(run / GATE, _Stored)
        return cls(Rules.model_validate(dict(stored)), stored.shard)

    def save(self, run: Path) -> None:
        write_json(run / GATE, self.rules.model_dump(mode="json") | {"shard": self.shard})

    def check_baseline(self, planned: Figures) -> None:
        """Raise `InputError` if the baseline would pass a run whose planned calls all failed."""
        if self.rules.baseline and (problem := self._blind_spot(planned.if_the_rest(passed=False))):
            fix = "select more scenarios, make a new baseline with more trials, or run without one (-o voice_baseline=)"
            problem = f"the baseline could show no regression: {problem}"
            raise InputError(self.rules.baseline_paths[-1], None, problem, fix)

    def decide(self, figures: Figures) -> dict[str, object]:
        """The `gate` entry of `summary.json`: the verdict, and the reasons with the deciding ones first."""
        findings = sorted(self._findings(figures), key=lambda finding: _WORST_FIRST.index(finding.verdict))
        lines = [finding.text for finding in findings]
        if self.shard:
            lines.append("This is one shard: the checks on the whole run are left to `voiceeval merge`.")
        elif self.rules.baseline:
            comparison = self._comparison(figures)
            lines += [*comparison.changes(), *comparison.differences(), *comparison.sensitivity()]
        return {"verdict": findings[0].verdict if findings else "passed", "lines": lines or ["No minimum is above 0."]}

    def further_calls(self, figures: Figures, key: str) -> int:
        """The most calls that it could still take to confirm that a scenario is broken.

        None are worth placing if the gate fails anyway, even should every call that is still to come pass.
        """
        if not self.rules.baseline:
            return 0
        old = self._baseline(figures).scenarios.get(key)
        needed = calls_to_confirm(old, figures.scenarios[key], self.rules.false_alarms)
        if needed and any(f.verdict == "failed" for f in self._pass_checks(figures.if_the_rest(passed=True))):
            return 0
        return needed

    def settled(self, figures: Figures) -> bool:
        """Whether the verdict is known without the calls that are still to come."""
        if not self._is_sequential(figures):
            return any(finding.verdict == "failed" for finding in self._minimums(figures)) or self._won(figures)
        verdicts = {finding.verdict for finding in self._checks(figures)}
        is_uncalled = any(tally.not_run and not tally.trials for tally in figures.scenarios.values())
        return "failed" in verdicts or (verdicts == {"passed"} and not is_uncalled and self._meets_minimums(figures))

    def order(self, figures: Figures) -> list[str]:
        """In a sequential run: the scenario of each call that is owed, the most telling first."""
        return SequentialComparison(self._baseline(figures), figures, self.rules.alpha).order(self.rules)

    def unconfirmed(self, figures: Figures) -> int:
        """The most calls that it could take to settle every suspect."""
        return sum(self.further_calls(figures, key) for key in figures.scenarios)

    def _is_sequential(self, figures: Figures) -> bool:
        return figures.sequential and self.rules.baseline is not None

    def _baseline(self, figures: Figures) -> Figures:
        assert self.rules.baseline
        return self.rules.baseline.following_renames(figures)

    def _comparison(self, figures: Figures) -> RunComparison:
        kind = SequentialComparison if figures.sequential else RunComparison
        return kind(self._baseline(figures), figures, self.rules.alpha)

    def _blind_spot(self, figures: Figures) -> str | None:
        """Why the baseline could show no regression in this run, if it could not."""
        assert self.rules.baseline
        if "oracle" in self.rules.baseline.names("agent") and figures.agent and "oracle" not in figures.names("agent"):
            return "it is a run of the oracle, which is no agent"
        comparison = self._comparison(figures)
        passes, trials = comparison.baseline_record()
        if not trials:
            return "no scenario has scored trials in both runs"
        if comparison.could_fail() or (passes and self.rules.watch):
            return None
        return (
            f"only {passes} of the baseline's {trials} trials of these scenarios passed, too few for any drop to show"
        )

    def _won(self, figures: Figures) -> bool:
        if self.rules.baseline or self.shard or not figures.total("trials") or _unscored(figures):
            return False
        return self._meets_minimums(figures) and not any(self._errors(figures))

    def _meets_minimums(self, figures: Figures) -> bool:
        """Whether they hold even if the calls that are still to come all fail."""
        if not (self.rules.has_minimum or any(tally.min_pass for tally in figures.scenarios.values())):
            return True
        return all(finding.verdict == "passed" for finding in self._minimums(figures.if_the_rest(passed=False)))

    def _findings(self, figures: Figures) -> Iterator[Conclusion]:
        yield from self._checks(figures)
        if not (not_run := figures.total("not_run")):
            return
        if not self.settled(figures) or (self._is_sequential(figures) and not figures.stopped_early):
            yield Conclusion("inconclusive", f"Calls not run: {not_run}. --voice-resume places them.")
        elif self._is_sequential(figures):
            yield Conclusion("passed", f"Calls not run, as the verdict was known without them: {not_run}.")
        else:
            yield Conclusion("passed", f"Calls not run, which could not change the verdict: {not_run}.")

    def _checks(self, figures: Figures) -> Iterator[Conclusion]:
        yield from self._pass_checks(figures)
        if self.rules.baseline and not self.shard:
            if problem := self._blind_spot(figures):
                yield Conclusion("inconclusive", f"Nothing was compared that could show a regression: {problem}.")
            comparison = self._comparison(figures)
            yield from (comparison.score(watch, self.rules.max_errors) for watch in self.rules.watch)
        if not self.shard:
            yield from self._errors(figures)
        # A shard may have been dealt no scenario, or only ones that the user skips.
        if not figures.total("trials") and (figures.scenarios or not self.shard):
            yield Conclusion("inconclusive", "No trial was scored.")
        elif unscored := _unscored(figures):
            fix = "To leave one out, give it a skip marker or deselect it."
            yield Conclusion("inconclusive", f"Scenarios with no scored trial: {listed(unscored)}. {fix}")

    def _pass_checks(self, figures: Figures) -> Iterator[Conclusion]:
        yield from self._minimums(figures)
        if self.rules.baseline:
            baseline = self._baseline(figures)
            if not self.shard:
                yield from self._comparison(figures).pass_rate()
            yield from outright_breaks(baseline, figures, self.rules.false_alarms)
            yield from moved_expectations(baseline, figures)

    def _minimums(self, figures: Figures) -> Iterator[Conclusion]:
        if not self.shard:
            yield from overall_minimum(figures, self.rules)
        yield from scenario_minimums(figures, self.rules)

    def _errors(self, figures: Figures) -> Iterator[Conclusion]:
        errors, most = figures.total("errors"), self.rules.max_errors
        placed = errors + figures.total("trials")
        if errors > most * placed + 1e-9:
            text = f"{errors} of {placed} trials ended in an error, over the limit of {most * 100:g}%."
            yield Conclusion("inconclusive", text)


def _unscored(figures: Figures) -> list[str]:
    """The scenarios that were tried, and whose every trial ended in an error or was skipped for want of something."""
    return [key for key, tally in figures.scenarios.items() if not tally.trials and not tally.not_run]
