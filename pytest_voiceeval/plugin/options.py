"""The command-line options. Each is also an ini key: `--voice-min-pass` is `voice_min_pass`."""

from __future__ import annotations

from typing import Any

import pytest

# name: (what its value is called, or None for a switch; help)
OPTIONS: dict[str, tuple[str | None, str]] = {
    "agent": (
        "AGENT",
        "baseline (default), oracle, a Realtime model, cascade:..., audio-llm:..., elevenlabs:ID, twilio+ws://..., "
        "pipecat+ws://..., rtvi+ws://..., package.module:factory, or a profile's name",
    ),
    "count": ("K", "trials of each scenario (default 1)"),
    "caller": ("CALLER", "auto (default), scripted, llm[:MODEL], elevenlabs:ID, or a profile's name"),
    "judge": ("JUDGE", "auto (default), offline or llm[:MODEL]"),
    "out": ("DIR", "the run's folder (default: a new one under voiceeval-runs/)"),
    "seed": ("N", "the run's seed (default 0)"),
    "clock": ("CLOCK", "real or fast (default: fast where the agent allows it)"),
    "text": (None, "run without audio"),
    "conditions": ("PRESETS", "clean, phone, noisy or hard; several, with commas between, run as a matrix"),
    "domain": ("NAME", "run only this domain's scenarios"),
    "attempts": ("N", "calls placed for one trial before its error stands (default 3)"),
    "silence": ("SECONDS", "how long the caller waits before the agent counts as silent (default 20)"),
    "unjudged": ("WHAT", "when a gate needs a judge or audio that the run lacks: skip (default), or run the others"),
}
# Other plugins and conftests often own these, and a duplicate option stops all of pytest.
_SHORT = ("agent", "count")


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("voiceeval", "voice agent scenarios")
    for name, (metavar, text) in OPTIONS.items():
        kind: dict[str, Any] = {"metavar": metavar} if metavar else {"action": "store_true"}
        group.addoption(flag(name), dest=f"voice_{name}", default=None, help=text, **kind)
        parser.addini(f"voice_{name}", f"default for {flag(name)}", type="string" if metavar else "bool", default=None)
    parser.addini("voice_modules", "modules that register your own metrics, agents or domains", type="args")


def add_short_options(parser: pytest.Parser, args: list[str]) -> None:
    """Add `--agent` and `--count` if they are free, and only if they are used: a conftest may yet define them."""
    groups = (*parser._groups, parser._anonymous)
    taken = {name for group in groups for option in group.options for name in option.names()}
    used = {str(arg).partition("=")[0] for arg in args}
    for name in _SHORT:
        if f"--{name}" not in taken and used & {f"--{name}", "-h", "--help"}:
            parser.getgroup("voiceeval").addoption(
                f"--{name}", dest=f"voice_{name}", metavar=OPTIONS[name][0], default=None, help=f"as {flag(name)}"
            )


def flag(name: str) -> str:
    return f"--voice-{name.replace('_', '-')}"


def given(config: pytest.Config, name: str) -> Any:
    """An option's value from the command line or else the configuration, or None."""
    value = config.getoption(f"voice_{name}")
    if value is not None:
        return value
    try:
        value = config.getini(f"voice_{name}")
    except TypeError:  # Native TOML has `voice_count = 3`, where pytest wants a string.
        value = config.inicfg[f"voice_{name}"]
    return None if value == "" else value
