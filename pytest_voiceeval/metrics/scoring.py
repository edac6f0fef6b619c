"""Running every metric on a record."""

from __future__ import annotations

import inspect
import math
from collections.abc import Collection
from functools import cache
from typing import Any

from pytest_voiceeval import registry
from pytest_voiceeval.errors import did_you_mean
from pytest_voiceeval.metrics.base import METRICS, Metric, Missing, Scoring
from pytest_voiceeval.record.model import Record
from pytest_voiceeval.record.result import Score
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.tooldb.draft import plain_copy

# In order: a metric can read the scores of those before it, and a user's come after all of these.
_BUILT_IN = ("gates", "validators", "judged", "timing", "diagnostics", "composites", "upstream")


@cache
def _load_built_in() -> None:
    registry.import_modules(
        f"{__package__}.{module}"
        for module in _BUILT_IN
        if __import__("importlib.util").util.find_spec(f"{__package__}.{module}")
    )  # TEMPORARY


def all_metrics() -> dict[str, Metric]:
    _load_built_in()

    def place(metric: Metric) -> int:
        package, _, module = metric.function.__module__.rpartition(".")
        return _BUILT_IN.index(module) if package == __package__ and module in _BUILT_IN else len(_BUILT_IN)

    return {metric.name: metric for metric in sorted(METRICS.values(), key=place)}


def check_metric_names(scenario: Scenario) -> None:
    for name in scenario.expect.metrics:
        if name not in all_metrics():
            raise scenario.error(("expect", "metrics", name), f"unknown metric {name!r}", did_you_mean(name, METRICS))


async def score_record(record: Record, scoring: Scoring, only: Collection[str] | None = None) -> dict[str, Score]:
    """Fills `scoring.scores` and returns it. A metric that fails leaves a missing score; it never stops the others."""
    for name, metric in all_metrics().items():
        if only is not None and name not in only:
            continue
        try:
            score = await _compute(metric, record, scoring)
        except Missing as missing:
            score = Score(score=None, details={"missing": str(missing)} | ({"fault": True} if missing.fault else {}))
        except Exception as error:
            score = Score(score=None, details={"missing": f"the metric raised {type(error).__name__}: {error}"})
        if score is None:
            scoring.scores.pop(name, None)
        else:
            details = {"method": metric.method} | plain_copy(score.details)
            version = score.version if "version" in score.model_fields_set else metric.version
            scoring.scores[name] = Score(score=score.score, version=version, details=details)
    return scoring.scores


async def _compute(metric: Metric, record: Record, scoring: Scoring) -> Score | None:
    if metric.needs_audio and record.text_only:
        raise Missing("the call had no audio")
    if record.ending.fault not in (None, "agent") and metric.name not in ("task_completion", "clean_end"):
        raise Missing("the call was cut short by an error")
    takes_scoring = len(inspect.signature(metric.function).parameters) > 1
    value: Any = metric.function(record, scoring) if takes_scoring else metric.function(record)
    if inspect.isawaitable(value):
        value = await value
    if value is None:
        return None
    score = value if isinstance(value, Score) else Score(score=float(value))
    if score.score is None or not math.isfinite(score.score):
        return Score(score=None, details={"missing": f"the metric gave {score.score}"} | score.details)
    return score
