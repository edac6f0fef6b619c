"""The judges.

`offline` applies rules and needs no key. `llm` or `llm:MODEL` asks a model. `configured` asks one only for the metrics
that have a table in the configuration, and applies the rules for the rest.
"""

from __future__ import annotations

import os

from pytest_voiceeval import registry
from pytest_voiceeval.agents.hosting import on_default_service
from pytest_voiceeval.config import FREE_AGENTS, Settings
from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.judges.base import Judge
from pytest_voiceeval.providers.llm import llm_available


def choose_judge(name: str, settings: Settings, agent: str) -> str:
    """The name that `auto` stands for when testing `agent`; any other as it is."""
    if name != "auto":
        return name
    if settings.auto_judge:
        return settings.auto_judge
    if llm_available() and on_default_service(agent, settings):
        return "llm"
    return "offline" if agent in FREE_AGENTS else tables_ask_for(settings)


def tables_ask_for(settings: Settings) -> str:
    """The judge that the `judges` tables ask for. One metric's table is no request to send the others anywhere."""
    tables = {metric: table for metric, table in settings.judges.items() if table.model != "offline"}
    if not any(table.base_url or os.environ.get(table.api_key_env) or llm_available() for table in tables.values()):
        return "offline"
    return "llm" if "default" in settings.judges else "configured"


def open_judge(name: str, settings: Settings) -> Judge:
    """Does no I/O. `MODEL` is for the metrics that `settings.judges` gives no model of their own."""
    kind, _, model = name.partition(":")
    if name == "offline":
        from pytest_voiceeval.judges.offline import OfflineJudge

        return OfflineJudge()
    if kind == "llm" or name == "configured":
        from pytest_voiceeval.judges.llm import LlmJudge

        return LlmJudge(model, settings, only_configured=name == "configured")
    if kind in registry.names("judge") or registry.is_import_path(name):
        found = registry.load("judge", kind if kind in registry.names("judge") else name)
        judge = found if isinstance(found, Judge) else found()
        if not isinstance(judge, Judge):
            raise SetupError(f"the judge {name} is a {type(judge).__name__}, not a Judge")
        judge.name = name
        return judge
    raise SetupError(f"there is no judge {name!r}; use auto, offline, llm, llm:MODEL or configured")
