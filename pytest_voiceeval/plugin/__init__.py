"""The pytest plugin.

This module is loaded in every pytest run on the machine, so it imports nothing heavy and does nothing until a scenario
or a `voice_call` test turns up. From then on two plugin objects do the work: `trials.TrialRunner` where tests run, and
`controller.Controller` where reports arrive. Without xdist that is the same process.
"""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Generator
from pathlib import Path

import pytest

from pytest_voiceeval.plugin import hookspecs, options
from pytest_voiceeval.plugin.activation import Watcher, activate_in_collection
from pytest_voiceeval.plugin.fixtures import (  # noqa: F401
    _voice_trial,
    scenario,
    tool_db,
    voice_agent,
    voice_call,
    voice_caller,
    voice_judge,
)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add_options(parser)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(parser: pytest.Parser, args: list[str]) -> Generator[None]:
    yield
    options.add_short_options(parser, args)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    # We bring pytest-asyncio along, and its advice would stop all of pytest under `filterwarnings = error`.
    warnings.filterwarnings("ignore", 'The configuration option "asyncio_default_fixture_loop_scope" is unset')
    config.addinivalue_line("markers", "voiceeval: a test that places a call to a voice agent")
    config.addinivalue_line("markers", "scenario(path): the scenario file that a `voice_call` test uses")
    config.pluginmanager.register(Watcher(config), "voiceeval-watcher")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix.lower() not in (".yaml", ".yml"):
        return None
    from pytest_voiceeval.scenario.sniff import looks_like_scenario

    if not looks_like_scenario(file_path) or not activate_in_collection(parent.config):
        return None
    from pytest_voiceeval.plugin.collect import ScenarioFile

    return ScenarioFile.from_parent(parent, path=file_path)


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: pytest.Collector, obj: object) -> None:
    """A test that takes `voice_call` needs no marker, even in pytest-asyncio's strict mode."""
    if inspect.isfunction(obj) and inspect.iscoroutinefunction(obj) and "voice_call" in obj.__code__.co_varnames:
        marks = {mark.name for mark in (*getattr(obj, "pytestmark", ()), *collector.iter_markers())}
        if not marks & {"asyncio", "anyio"}:
            pytest.mark.asyncio(obj)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "_voice_trial" in metafunc.fixturenames and (run := activate_in_collection(metafunc.config)):
        from pytest_voiceeval.plugin.collect import repeat

        repeat(metafunc, run.settings)
