"""Collecting scenario files as test modules, and selecting the calls that a run places.

A plain `pytest.Item` gets no fixtures, so each file becomes a made-up module with one async test in it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pytest

from pytest_voiceeval.errors import VoiceEvalError, did_you_mean, printable
from pytest_voiceeval.files import safe_name
from pytest_voiceeval.plugin._internals import REPEAT_PARAMETER, EmptyModule, sort_among
from pytest_voiceeval.plugin.pins import refuse_pin_left_behind
from pytest_voiceeval.plugin.run import RUN, repeat_count
from pytest_voiceeval.record.expectation import digest
from pytest_voiceeval.record.identity import TrialId
from pytest_voiceeval.record.roster import Planned, Roster
from pytest_voiceeval.run.manifest import Digests, shard_keys
from pytest_voiceeval.scenario.load import claim_id, load_scenario
from pytest_voiceeval.scenario.model import Scenario

# Markers that pytest acts on, and that make no sense without arguments.
_RESERVED_TAGS = ("parametrize", "usefixtures", "filterwarnings", "skipif", "scenario", "repeat", "timeout")
_KNOWN_TAGS: pytest.StashKey[set[str]] = pytest.StashKey()


class ScenarioFile(EmptyModule):
    """A scenario's file, collected as a module."""

    scenarios: dict[str, Scenario]
    """By the test's name: the file's own, and with `--voice-faults` one for each fault."""

    def collect(self) -> list[pytest.Item | pytest.Collector]:
        run = self.config.stash[RUN]
        try:
            scenario = load_scenario(self.path)
            claim_id(scenario, run.scenarios)
            refuse_pin_left_behind(self.path, self.config.rootpath)
            if scenario.expect.metrics:
                from pytest_voiceeval.metrics.scoring import check_metric_names

                check_metric_names(scenario)
            marks = [self._marker(scenario, index) for index in range(len(scenario.tags))]
            variants = [scenario]
            if run.settings.faults:
                from pytest_voiceeval.trial.fault_variants import with_each_fault

                variants += with_each_fault(scenario)
        except VoiceEvalError as error:
            raise self.CollectError(printable(str(error))) from None
        self.scenarios = {safe_name(variant.id): variant for variant in variants}
        return [item for name in self.scenarios for item in self._tests(name, marks)]

    def _tests(self, name: str, marks: list[pytest.MarkDecorator]) -> list[Any]:
        async def test(voice_call: Any) -> None:
            await voice_call.as_test()

        test.__dict__.update(__test__=True, pytestmark=[mark.mark for mark in (*marks, pytest.mark.asyncio)])
        setattr(self.obj, name, test)
        items: list[Any] = self.ihook.pytest_pycollect_makeitem(collector=self, name=name, obj=test)
        scenario = self.scenarios[name]
        keywords = {scenario.id, scenario.domain or "", scenario.source.id if scenario.source else ""}
        for item in items:
            item.reportinfo = lambda name=item.name: (self.path, 0, name)
            item.extra_keyword_matches.update(keywords)
        return items

    def _marker(self, scenario: Scenario, index: int) -> pytest.MarkDecorator:
        tag = scenario.tags[index]
        name = re.sub(r"[^\w.+-]+", "_", tag).strip("_")
        if not name or name in _RESERVED_TAGS:
            raise scenario.error(("tags", index), f"{tag!r} cannot be a pytest marker", "choose another tag")
        known = self.config.stash.setdefault(_KNOWN_TAGS, set())
        if name not in known:
            known.add(name)
            self.config.addinivalue_line("markers", f"{name}: a scenario's tag")
        marker: pytest.MarkDecorator = getattr(pytest.mark, name)
        return marker


def repeat(metafunc: pytest.Metafunc) -> None:
    """Make a test for each preset and trial."""
    settings = metafunc.config.stash[RUN].settings
    repeated_for_us = repeat_count(metafunc.config) > 1
    trials: list[int | None] = [None] if repeated_for_us or settings.count == 1 else list(range(1, settings.count + 1))
    if not repeated_for_us and scenario_of(metafunc.definition):
        trials += [number for number in _named_trials(metafunc) if number not in trials]
        trials = [number for number in trials if number] or trials
    presets = settings.conditions if len(settings.conditions) > 1 else [None]
    cases = [(preset, trial) for preset in presets for trial in trials]
    if cases != [(None, None)]:
        ids = ["-".join(str(part) for part in case if part) for case in cases]
        metafunc.parametrize("_voice_trial", cases, ids=ids, indirect=True)


def _named_trials(metafunc: pytest.Metafunc) -> list[int]:
    """The trial numbers in the command line's node ids of this scenario, so that they need no `--count`."""
    test = metafunc.definition
    named = re.compile(rf"{re.escape(test.path.name)}::{re.escape(test.name)}\[(?:\w+-)?([1-9]\d*)\]$")
    return sorted({int(found[1]) for arg in metafunc.config.args if (found := named.search(str(arg)))})


def is_call(item: pytest.Item) -> bool:
    return "_voice_trial" in getattr(item, "fixturenames", ())


def scenario_of(item: pytest.Item) -> Scenario | None:
    """The scenario that an item was collected from; None for a Python test."""
    return item.parent.scenarios[item.name.partition("[")[0]] if isinstance(item.parent, ScenarioFile) else None


def trial_id(item: pytest.Item) -> TrialId:
    """The trial that an item runs. A Python test goes by its own name, since several tests may use one scenario."""
    scenario = scenario_of(item)
    params = item.callspec.params if hasattr(item, "callspec") else {}
    preset, trial = params.get("_voice_trial", (None, None))
    return TrialId(scenario.id if scenario else _test_name(item), preset, trial or params.get(REPEAT_PARAMETER, 0) + 1)


def scenario_path(item: pytest.Item, name: str | Path) -> Path:
    """A path in a Python test is from the test's own folder, or failing that from the current one."""
    beside = item.path.parent / name
    return beside if beside.exists() else Path(name)


def planned_calls(items: Iterable[pytest.Item]) -> dict[str, Planned]:
    calls, known, contents, digests = {}, {}, {}, Digests()
    for item in filter(is_call, items):
        scenario, trial = scenario_of(item), trial_id(item)
        if trial.scenario not in known:
            known[trial.scenario] = digests.of_scenario(scenario) if scenario else digests.of_test(_test_files(item))
            contents[trial.scenario] = digests.of_content(scenario) if scenario else None
        calls[item.nodeid] = Planned(
            key=trial.key,
            preset=trial.preset,
            trial=trial.trial,
            digest=known[trial.scenario],
            content=digest([contents[trial.scenario], trial.preset]) if scenario else None,
            min_pass=scenario.min_pass if scenario else None,
            python=scenario is None,
        )
    return calls


def keep_domain(config: pytest.Config, items: list[pytest.Item], domain: str) -> None:
    """Deselect the calls of other domains. Tests that place no call stay."""
    known = {name for scenario in config.stash[RUN].scenarios.values() for name in scenario.domain_names}
    if domain not in known:
        raise pytest.UsageError(f"no scenario has the domain {domain!r}: {did_you_mean(domain, known)}")

    def wanted(item: pytest.Item) -> bool:
        scenario = scenario_of(item)
        return domain in scenario.domain_names if scenario else not is_call(item)

    _keep(config, items, wanted)


def keep_replayed(config: pytest.Config, items: list[pytest.Item], folder: Path) -> None:
    """Deselect all but the scenario that a stored trial is of."""
    from pytest_voiceeval.record.store import load_record

    if not (folder / "record.json").is_file():
        raise pytest.UsageError(f"--voice-replay needs a trial's folder, such as RUN/records/SCENARIO/1, not {folder}")
    stored = load_record(folder).scenario.id
    _keep(config, items, lambda item: is_call(item) and trial_id(item).scenario == stored)
    if not items:
        raise pytest.UsageError(f"--voice-replay has a call of {stored}, which is not among these tests")


def keep_shard(config: pytest.Config, items: list[pytest.Item], shard: tuple[int, int], roster: Roster) -> None:
    """Deselect other shards' tests, and note them in the roster. Tests that place no call go to the first."""
    calls = planned_calls(items)
    keys = shard_keys(calls.values(), shard)
    _keep(config, items, lambda item: calls[item.nodeid].key in keys if is_call(item) else shard[0] == 1)
    roster.suite = digest(sorted({(call.key, call.digest) for call in calls.values()}))
    roster.other_shards = {node: call for node, call in calls.items() if call.key not in keys}


def put_longest_first(items: list[pytest.Item]) -> None:
    """Reorder the scenarios: a long call that starts last keeps one worker busy while the others idle."""
    sort_among(items, lambda item: scenario_of(item) is not None, lambda item: -_length(scenario_of(item)))


def put_in_rounds(items: list[pytest.Item]) -> None:
    """Reorder the calls: every scenario's first trial, then every second one, and so on."""
    sort_among(items, is_call, lambda item: trial_id(item).trial)


def _keep(config: pytest.Config, items: list[pytest.Item], wanted: Callable[[pytest.Item], bool]) -> None:
    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)


def _length(scenario: Scenario | None) -> int:
    """A guess at a call's length, in characters spoken; a tool call takes about as long as a sentence."""
    if scenario is None:
        return 0
    lines = sum(len(str(line)) * 2 for line in scenario.caller.lines)
    return max(lines, sum(len(step.caller or step.agent or "") or 80 for step in scenario.reference))


def _test_name(item: pytest.Item) -> str:
    """The node id without the trial and the preset, which are counted apart."""
    path, _, rest = item.nodeid.partition("[")[0].partition("::")
    parts = [f"{path.removesuffix('.py')}.{rest}".replace("/", ".").replace("::", ".")]
    if spec := getattr(item, "callspec", None):
        for key, value in spec.params.items():
            if key not in ("_voice_trial", REPEAT_PARAMETER):
                parts.append(str(value) if isinstance(value, str | int | float) else f"{key}{spec.indices[key]}")
    return "-".join(parts)


def _test_files(item: pytest.Item) -> list[Path]:
    """A Python test's own file, and the scenario that its marker names."""
    marker = item.get_closest_marker("scenario")
    names = [name for name in (marker.args if marker else ()) if isinstance(name, str | Path)]
    return [item.path, *(scenario_path(item, name) for name in names)]
