"""Choosing the caller and the judge of a run that is compared with a baseline."""

from __future__ import annotations

from pytest_voiceeval.config import Settings
from pytest_voiceeval.errors import SetupError
from pytest_voiceeval.gate.figures import Figures


def follow_baseline(settings: Settings, baseline: Figures) -> Settings:
    """The settings, with `auto` standing for the baseline's caller and judge. Others would measure different things.

    Raises `SetupError` where that cannot be done, as when a pull request from a fork has no key.
    """
    from pytest_voiceeval.agents.hosting import on_default_service
    from pytest_voiceeval.providers.llm import llm_available

    chosen: dict[str, str | None] = {}
    callers = (
        [name for name in baseline.names("caller") if name not in ("oracle", "machine")]
        if settings.agent != "oracle"
        else []
    )
    if settings.caller == "auto" and callers:
        # `auto` itself mixes these two, by whether a scenario has a goal.
        mixed = callers == ["llm", "scripted"] and on_default_service(settings.agent, settings)
        _require("caller", callers, (len(callers) == 1 or mixed) and ("llm" not in callers or llm_available()))
        chosen["auto_caller"] = None if mixed else callers[0]
    judges = baseline.names("judge")
    if settings.judge == "auto" and judges:
        has_model = llm_available() or bool(settings.judges)
        _require("judge", judges, len(judges) == 1 and (has_model or not judges[0].startswith("llm")))
        chosen["auto_judge"] = judges[0]
    return settings.model_copy(update=chosen)


def check_asked_for(role: str, settings: Settings, agent: str) -> None:
    """Refuse to follow a baseline to a hosted caller or judge that nothing in this run asks for.

    A fixture may choose the agent, so this waits until a test has one.
    """
    from pytest_voiceeval.agents.hosting import on_default_service
    from pytest_voiceeval.judges import tables_ask_for

    name = (settings.auto_caller if role == "caller" else settings.auto_judge) or ""
    kind = name.partition(":")[0]
    if kind not in ("llm", "elevenlabs") or (role == "caller" and (name in settings.callers or agent == "oracle")):
        return
    if kind == "llm" and on_default_service(agent, settings):
        return
    if role == "caller" or tables_ask_for(settings) != "llm":
        raise SetupError(
            f"the baseline's {role} was {name}, which sends calls to a service, and this run does not ask for that: "
            f"pass --voice-{role}={name}, or make a new baseline"
        )


def _require(role: str, names: list[str], available: bool) -> None:
    if not available:
        raise SetupError(
            f"the baseline's {role} was {' and '.join(names)}, which this run cannot use: set the key that it needs, "
            f"or choose one with --voice-{role}"
        )
