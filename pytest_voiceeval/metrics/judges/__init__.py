"""The judges: `offline`, which applies rules and needs no key, and `llm` or `llm:MODEL`, which asks a model."""

from __future__ import annotations

from pytest_voiceeval.config import Settings
from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.metrics.base import Judge


def open_judge(name: str, settings: Settings) -> Judge:
    """Does no I/O. `MODEL` is for the metrics that `settings.judges` gives no model of their own."""
    kind, _, model = name.partition(":")
    if name == "offline":
        from pytest_voiceeval.metrics.judges.offline import OfflineJudge

        return OfflineJudge()
    if kind == "llm":
        from pytest_voiceeval.metrics.judges.llm import LlmJudge

        return LlmJudge(model, settings.judges)
    raise SetupError(f"there is no judge {name!r}; use auto, offline, llm or llm:MODEL")
