"""Which calls a run places, and in what order."""

from __future__ import annotations

from collections.abc import Callable, Generator

import pytest

from pytest_voiceeval.errors import did_you_mean
from pytest_voiceeval.plugin.collect import is_call, scenario_of
from pytest_voiceeval.plugin.run import Run
from pytest_voiceeval.scenario.model import Scenario


class Selection:
    def __init__(self, config: pytest.Config, run: Run) -> None:
        self._config, self._run = config, run

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if is_call(item):
            item.add_marker("voiceeval")

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        """Runs after `-k` and `-m`, and before `--lf` and `--ff` have their say."""
        yield
        if self._run.settings.domain:
            self._keep_domain(items, self._run.settings.domain)
        if hasattr(self._config, "workerinput"):
            # A long call that starts last keeps one worker busy while the others idle.
            places = [index for index, item in enumerate(items) if scenario_of(item)]
            ordered = sorted((items[index] for index in places), key=lambda item: -_length(scenario_of(item)))
            for index, item in zip(places, ordered, strict=True):
                items[index] = item

    def _keep_domain(self, items: list[pytest.Item], wanted: str) -> None:
        known = {name for scenario in self._run.scenarios.values() for name in scenario.domain_names}
        if wanted not in known:
            raise pytest.UsageError(f"no scenario has the domain {wanted!r}: {did_you_mean(wanted, known)}")
        self._keep(items, lambda item: (scenario := scenario_of(item)) is not None and wanted in scenario.domain_names)

    def _keep(self, items: list[pytest.Item], wanted: Callable[[pytest.Item], bool]) -> None:
        """Deselect the calls that are not wanted. Other tests stay."""
        dropped = {item for item in items if is_call(item) and not wanted(item)}
        self._config.hook.pytest_deselected(items=[item for item in items if item in dropped])
        items[:] = [item for item in items if item not in dropped]


def _length(scenario: Scenario | None) -> int:
    """A guess at a call's length, in characters spoken; a tool call takes about as long as a sentence."""
    if scenario is None:
        return 0
    lines = sum(len(str(line)) * 2 for line in scenario.caller.lines)
    return max(lines, sum(len(step.caller or step.agent or "") or 80 for step in scenario.reference))
