"""Scoring a stored trial again."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from pytest_voiceeval.audio.pcm import read_audio
from pytest_voiceeval.config import Settings
from pytest_voiceeval.errors import ProviderError, SetupError
from pytest_voiceeval.judges import choose_judge, open_judge
from pytest_voiceeval.judges.base import Judge
from pytest_voiceeval.metrics.base import Scoring
from pytest_voiceeval.metrics.scoring import all_metrics, score_record
from pytest_voiceeval.providers.speech import Ears, open_ears
from pytest_voiceeval.record.model import Record
from pytest_voiceeval.record.result import Score, TrialResult, Verdict
from pytest_voiceeval.record.store import AUDIO, RESULT, load_record, load_scores, read_model, trial_files
from pytest_voiceeval.record.usage import total_usage
from pytest_voiceeval.secrets import HIDDEN
from pytest_voiceeval.trial.results import summarize_trial
from pytest_voiceeval.verdict.decide import decide

# Made from other scores, so they follow whenever any is computed again.
_DERIVED = ("eva_a", "eva_x", "upstream_pass")


@dataclass
class Rescored:
    """A stored trial's new files."""

    folder: Path
    files: dict[str, bytes]
    changed: bool
    """Whether the outcome did."""
    kept: dict[str, str]
    """The scores that could not be computed this time and keep their earlier value, each with the reason."""


class Rescorer:
    """`only` names the metrics to compute, and `judge` replaces the one that each trial had."""

    def __init__(self, settings: Settings, only: list[str] | None = None, judge: str | None = None) -> None:
        self._settings, self._judge = settings, judge
        self._names = [name for name in all_metrics() if only is None or name in (*only, *_DERIVED)]
        self._uses_judge = any(all_metrics()[name].method == "judged" for name in self._names)
        self._judges: dict[str, Judge] = {}
        self._ears: dict[str, Ears] = {}
        """By language."""

    async def rescore(self, folder: Path) -> Rescored:
        """Changes nothing on disk."""
        record, earlier, before = load_record(folder), load_scores(folder), read_model(folder / RESULT, TrialResult)
        judge = await self._open(choose_judge(self._judge or before.judge, self._settings, record.agent))
        audio = read_audio(folder / AUDIO) if (folder / AUDIO).is_file() else None
        if record.language not in self._ears:
            self._ears[record.language] = open_ears("local", record.reader)
        scoring = Scoring(judge, audio, self._ears[record.language], dict(earlier))
        kept = {}
        for name in self._names:
            now = (await score_record(record, scoring, [name])).get(name)
            if now and now.score is None and name in earlier and earlier[name].score is not None:
                kept[name], scoring.scores[name] = now.details["missing"], earlier[name]
        scores = scoring.scores
        waived = [name for name in record.waived if name not in scores or scores[name].score is None]
        gated = record.model_copy(update={"waived": waived})
        verdict = _verdict(gated, scores, before.verdict, decide(record, earlier))
        if before.verdict.outcome == "failed" and verdict.outcome == "passed" and _was_redacted(record):
            verdict = before.verdict  # Two values that differed may have been hidden alike.
        for failure in verdict.failures:
            failure.path = (
                next((old.path for old in before.verdict.failures if old.path), None)
                if failure.gate not in ("hook", "test")
                else None
            )
        fresh = summarize_trial(gated, scores, verdict, judge=judge.name if self._uses_judge else before.judge)
        update = {name: getattr(fresh, name) for name in ("verdict", "scores", "latencies_ms", "waived", "judge")}
        update["replaced"] = [*before.replaced, before.verdict] if verdict != before.verdict else before.replaced
        result = before.model_copy(update=update | {"usage": total_usage([*before.usage, *scoring.usage])})
        files = trial_files(record, scores, result)
        changed = verdict.outcome != before.verdict.outcome
        return Rescored(folder, {name: files[name] for name in ("metrics.json", RESULT)}, changed, kept)

    async def aclose(self) -> None:
        for judge in self._judges.values():
            await judge.aclose()
        for ears in self._ears.values():
            await ears.aclose()

    async def _open(self, name: str) -> Judge:
        """A judge that no chosen metric needs is not opened: it may be a user's own, or lack its key."""
        name = name if self._uses_judge else "offline"
        if name not in self._judges:
            self._judges[name] = open_judge(name, self._settings)
            try:
                await self._judges[name].preflight()
            except ProviderError as error:
                raise SetupError(str(error)) from error
        return self._judges[name]


def _was_redacted(record: Record) -> bool:
    return HIDDEN in record.model_dump_json(include={"db", "calls", "reference", "observations", "utterances", "heard"})


def _verdict(record: Record, scores: dict[str, Score], stored: Verdict, by_the_gates: Verdict) -> Verdict:
    """Hooks and tests do not run again, so what they added stands: their failures, and an error in a test's code."""
    added = [failure for failure in stored.failures if failure.gate in ("hook", "test")]
    verdict = decide(record, scores, added)
    test_broke = stored.outcome == "error" and by_the_gates.outcome == "passed"
    return stored if (added and verdict.outcome == "error") or (test_broke and verdict.outcome == "passed") else verdict
