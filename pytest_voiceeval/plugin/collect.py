"""A scenario file as a test module.

A plain `pytest.Item` gets no fixtures, so each file becomes a made-up module with one async test in it.
"""

from __future__ import annotations

import re
import types
from typing import Any

import pytest

from pytest_voiceeval.config import Settings
from pytest_voiceeval.errors import VoiceEvalError, printable
from pytest_voiceeval.files import safe_name
from pytest_voiceeval.plugin.keys import RUN
from pytest_voiceeval.plugin.run import repeat_count
from pytest_voiceeval.scenario.load import claim_id, load_scenario
from pytest_voiceeval.scenario.model import Scenario

# Markers that pytest acts on, and that make no sense without arguments.
_RESERVED_TAGS = ("parametrize", "usefixtures", "filterwarnings", "skipif", "scenario", "repeat", "timeout")
_KNOWN_TAGS: pytest.StashKey[set[str]] = pytest.StashKey()


class ScenarioFile(pytest.Module):
    scenario: Scenario

    def _getobj(self) -> types.ModuleType:
        return types.ModuleType(self.path.stem)

    def collect(self) -> list[pytest.Item | pytest.Collector]:
        run = self.config.stash[RUN]
        try:
            self.scenario = load_scenario(self.path)
            claim_id(self.scenario, run.scenarios)
            if self.scenario.expect.metrics:
                from pytest_voiceeval.metrics.scoring import check_metric_names

                check_metric_names(self.scenario)
            marks = [self._marker(index, tag) for index, tag in enumerate(self.scenario.tags)]
        except VoiceEvalError as error:
            raise self.CollectError(printable(str(error))) from None

        async def test(voice_call: Any) -> None:
            await voice_call.as_test()

        test.__dict__.update(__test__=True, pytestmark=[mark.mark for mark in (*marks, pytest.mark.asyncio)])
        name = safe_name(self.scenario.id)
        setattr(self.obj, name, test)
        items: list[Any] = self.ihook.pytest_pycollect_makeitem(collector=self, name=name, obj=test)
        source = self.scenario.source
        keywords = {self.scenario.id, self.scenario.domain or "", source.id if source else ""}
        for item in items:
            item.reportinfo = lambda name=item.name: (self.path, 0, name)
            item.extra_keyword_matches.update(keywords)
        return items

    def _marker(self, index: int, tag: str) -> pytest.MarkDecorator:
        name = re.sub(r"[^\w.+-]+", "_", tag).strip("_")
        if not name or name in _RESERVED_TAGS:
            raise self.scenario.error(("tags", index), f"{tag!r} cannot be a pytest marker", "choose another tag")
        known = self.config.stash.setdefault(_KNOWN_TAGS, set())
        if name not in known:
            known.add(name)
            self.config.addinivalue_line("markers", f"{name}: a scenario's tag")
        marker: pytest.MarkDecorator = getattr(pytest.mark, name)
        return marker


def repeat(metafunc: pytest.Metafunc, settings: Settings) -> None:
    """Make a test for each preset and trial."""
    repeated_for_us = repeat_count(metafunc.config) > 1
    trials = [None] if repeated_for_us or settings.count == 1 else list(range(1, settings.count + 1))
    presets = settings.conditions if len(settings.conditions) > 1 else [None]
    cases = [(preset, trial) for preset in presets for trial in trials]
    if len(cases) > 1:
        ids = ["-".join(str(part) for part in case if part) for case in cases]
        metafunc.parametrize("_voice_trial", cases, ids=ids, indirect=True)


def is_call(item: pytest.Item) -> bool:
    return "_voice_trial" in getattr(item, "fixturenames", ())


def scenario_of(item: pytest.Item) -> Scenario | None:
    """The scenario that an item was collected from; None for a Python test."""
    return item.parent.scenario if isinstance(item.parent, ScenarioFile) else None


def trial_of(item: pytest.Item, settings: Settings) -> tuple[str | None, int]:
    """An item's preset and the number of its trial."""
    params = item.callspec.params if hasattr(item, "callspec") else {}
    preset, trial = params.get("_voice_trial", (None, None))
    return preset or next(iter(settings.conditions), None), trial or params.get("__pytest_repeat_step_number", 0) + 1


def name_of_test(item: pytest.Item) -> str:
    """The node id without the trial and the preset, which are counted apart."""
    path, _, rest = item.nodeid.partition("[")[0].partition("::")
    name = f"{re.sub(r'[.]py$', '', path)}.{rest}".replace("/", ".").replace("::", ".")
    spec = getattr(item, "callspec", None)
    ours = ("_voice_trial", "__pytest_repeat_step_number")
    own = (
        [
            str(value) if isinstance(value, str | int | float) else f"{key}{spec.indices[key]}"
            for key, value in spec.params.items()
            if key not in ours
        ]
        if spec
        else []
    )
    return "-".join([name, *own])
