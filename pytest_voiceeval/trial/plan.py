"""What one attempt at a trial runs: its scenario, settings, seed and conditions."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from pytest_voiceeval.config import Settings
from pytest_voiceeval.errors import SetupError, did_you_mean
from pytest_voiceeval.language import Language, language_of
from pytest_voiceeval.record.identity import TrialId
from pytest_voiceeval.scenario.conditions import GROUPS, PRESETS, Conditions, left_out
from pytest_voiceeval.scenario.model import Scenario


@dataclass(frozen=True)
class Plan:
    """One attempt at one trial, before it is placed."""

    scenario: Scenario
    settings: Settings
    trial: int = 1
    attempt: int = 1
    preset: str | None = None
    show: Callable[[str], None] = print
    """Puts a line on the terminal at once."""

    @property
    def seed(self) -> int:
        """The same in every process and under every preset. An attempt after an error gets a new one."""
        parts = [self.settings.seed, self.scenario.id, self.trial, *([self.attempt] if self.attempt > 1 else [])]
        return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4])

    @property
    def language(self) -> str:
        """The scenario's own, or else the run's."""
        return self.scenario.language if "language" in self.scenario.model_fields_set else self.settings.language

    @property
    def reader(self) -> Language:
        return language_of(self.language)

    @property
    def matrix_preset(self) -> str | None:
        """The preset, if the run has several and so counts each apart."""
        return self.preset if len(self.settings.conditions) > 1 else None

    @property
    def id(self) -> TrialId:
        return TrialId(self.scenario.id, self.matrix_preset, self.trial)

    @property
    def conditions(self) -> Conditions:
        """The preset's, with whatever the scenario sets itself on top."""
        own = self.scenario.conditions
        merged = own if self.preset is None else preset_conditions(self.preset).changed_by(own)
        # A replay's audio already has them in it.
        merged = merged.without(left_out(list(GROUPS)) if self.settings.replay else self.settings.without)
        return merged.without_audio() if self.settings.text else merged


def preset_conditions(name: str) -> Conditions:
    if name not in PRESETS:
        raise SetupError(f"unknown conditions {name!r}: {did_you_mean(name, PRESETS)}")
    return PRESETS[name]
