"""Registering the plugin objects that this process needs."""

from __future__ import annotations

from pathlib import Path

import pytest

from pytest_voiceeval.plugin.link import DISPATCHER
from pytest_voiceeval.plugin.run import Run, read_settings


def start(config: pytest.Config, folder: Path) -> Run:
    run = Run(read_settings(config), folder)
    if not config.pluginmanager.hasplugin("dsession"):
        from pytest_voiceeval.plugin.dispatch import Dispatch
        from pytest_voiceeval.plugin.selection import Selection
        from pytest_voiceeval.plugin.trials import TrialRunner

        config.pluginmanager.register(Selection(config, run), "voiceeval-selection")
        config.pluginmanager.register(runner := TrialRunner(config, run), "voiceeval-trials")
        config.pluginmanager.register(Dispatch(config, run, runner), "voiceeval-dispatch")
    if not hasattr(config, "workerinput"):
        from pytest_voiceeval.plugin.controller import Controller
        from pytest_voiceeval.plugin.dispatcher import Dispatcher

        config.pluginmanager.register(controller := Controller(config, run), "voiceeval-controller")
        config.pluginmanager.register(Dispatcher(config, run, controller), DISPATCHER)
    return run
