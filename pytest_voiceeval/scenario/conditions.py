"""The `conditions` part of a scenario: the line, the noise and the caller's manner."""

from __future__ import annotations

from pydantic import Field

from pytest_voiceeval.scenario.fields import Part, Text


class Conditions(Part):
    voice: Text | None = Field(None, description="The caller's voice, such as local:en_GB-cori-high.")


PRESETS: dict[str, Conditions] = {"clean": Conditions()}
