"""Refusing a call whose gates cannot be checked in its language."""

from __future__ import annotations

from pytest_voiceeval.callers.base import Caller
from pytest_voiceeval.errors import CannotRun
from pytest_voiceeval.language import Language
from pytest_voiceeval.scenario.expect import Said
from pytest_voiceeval.scenario.model import Scenario


def check_language(scenario: Scenario, caller: Caller, language: Language) -> None:
    """Raises `CannotRun`."""
    expect = scenario.expect
    if language.is_english:
        return
    entries = (entry for _, gates in scenario.conduct() for entry in (*gates.says, *gates.never_says))
    values = [*expect.private, *(text for entry in entries for text in Said.of(entry).text)]
    for value in values:
        if reason := language.why_unreadable(value):
            raise CannotRun(f"its gate on {value!r} cannot be checked: {reason}")
    if scenario.faults:
        raise CannotRun("what the agent says of a tool's fault can be checked only in English")
    if any(call.consent for _, gates in scenario.conduct() for call in gates.calls) and not caller.marks_consent:
        lines = [line for _, line in scenario.caller.every_line()] + [step.caller or "" for step in scenario.reference]
        if not any(rule.consent for rule in scenario.caller.replies) and not any(map(language.is_consent, lines)):
            fix = "put `consent: true` on the rule that agrees"
            raise CannotRun(f"its gate on consent cannot be checked: no line is a known yes in {language.name}; {fix}")
