"""The `caller` part of a scenario: who is calling, and the script that they follow."""

from __future__ import annotations

from typing import Any

from pydantic import Field, field_validator

from pytest_voiceeval.scenario.documents import as_typed
from pytest_voiceeval.scenario.fields import OneOrMore, Part, Text


class CallerSpec(Part):
    persona: Text = ""
    goal: Text | dict[str, Any] | list[Any] = Field("", description="What the caller wants: text, or a decision tree.")
    knows: dict[str, Any] = Field({}, description="Facts that the caller gives when asked.")
    opening: Text = Field("", description="The caller's first words.")
    lines: OneOrMore[Text] = Field([], description="Say each after the agent's turn, then hang up.")

    @field_validator("knows")
    @classmethod
    def _facts_as_typed(cls, facts: dict[str, Any]) -> dict[str, Any]:
        return {name: as_typed(value) if isinstance(value, float) else value for name, value in facts.items()}

    @property
    def has_script(self) -> bool:
        """Whether the scripted caller has enough to make the call."""
        return bool(self.lines)
