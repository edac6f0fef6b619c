"""The run's settings, read from pytest's options."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest
from pydantic import ValidationError

from pytest_voiceeval.config import Settings, import_user_modules, read_tables, worker_name
from pytest_voiceeval.errors import InputError, SetupError, VoiceEvalError, display_path, printable
from pytest_voiceeval.plugin.options import OPTIONS, flag, given, given_path
from pytest_voiceeval.run.manifest import parse_shard
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.trial.plan import preset_conditions

if TYPE_CHECKING:
    from pytest_voiceeval.agents.base import Agent

RUN: pytest.StashKey[Run] = pytest.StashKey()

# These are about a whole run, and one trial does not need them.
_OF_THE_RUN = {"out", "resume", "shard", "min_pass", "baseline", "alpha", "watch", "max_errors", "early_stop", "domain"}


@dataclass
class Run:
    """What every process knows about the run."""

    settings: Settings
    folder: Path
    shard: tuple[int, int] | None
    is_worker: bool = False
    capped: bool = False
    """Whether spending is capped."""
    scenarios: dict[str, Scenario] = field(default_factory=dict)
    """Those collected so far, for finding an id that is used twice."""

    @property
    def agent_log(self) -> Path:
        """Where the output of the server that this process calls goes, if the run starts one."""
        profile = self.settings.agents.get(self.settings.agent)
        own = profile and profile.server_per_worker and self.is_worker
        return self.folder / (f"agent-logs/{worker_name()}.log" if own else "agent.log")

    @property
    def report(self) -> str:
        return display_path(self.folder / "report.html")


def read_run(config: pytest.Config, folder: Path) -> Run:
    """Raises `pytest.UsageError`."""
    values: dict[str, Any] = {name: given(config, name) for name in OPTIONS if name in Settings.model_fields}
    if repeat_count(config) > 1:
        values["count"] = repeat_count(config)
    if isinstance(values["conditions"], str):
        values["conditions"] = list(dict.fromkeys(values["conditions"].replace(",", " ").split()))
    values["replay"] = given_path(config, "replay")
    values = {name: value for name, value in values.items() if value is not None}
    with usage_errors():
        try:
            settings = Settings(root=config.rootpath, **dict(read_tables(config.rootpath)), **values)
        except ValidationError as error:
            problem = error.errors()[0]
            option = flag(str(problem["loc"][0]))
            advice = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
            raise pytest.UsageError(f"{option} cannot be {problem['input']!r}: {advice}") from None
        import_user_modules(config.rootpath, config.getini("voice_modules"))
        for preset in settings.conditions:
            preset_conditions(preset)
        run = Run(settings, folder, parse_shard(given(config, "shard")), hasattr(config, "workerinput"))
        run.settings = settings.model_copy(update={"server_log": run.agent_log})
        return run


def unchosen_agent(config: pytest.Config, test: Path) -> Agent | None:
    """An agent that stops the run, where the project has profiles and none is chosen: ours must not answer for them."""
    from pytest_voiceeval.agents.choose import BrokenAgent

    settings = config.stash[RUN].settings
    if "agent" in settings.model_fields_set:
        return None
    if names := list(settings.agents):
        problem = f"this project has the profiles {', '.join(names)}, and no agent is chosen"
        return BrokenAgent(
            "none", SetupError(f"{problem}: pass --agent={names[0]}, or set `voice_agent` in pytest's configuration")
        )
    if folder := next(filter(_has_profiles, _up_to_the_repository(test.parent)), None):
        problem = f"no agent is chosen, and pytest's root is not {display_path(folder)}, which has profiles"
        return BrokenAgent("none", SetupError(f"{problem}: run pytest in that folder, with a pytest.ini there"))
    return None


def _up_to_the_repository(start: Path) -> Iterator[Path]:
    for folder in (start, *start.parents):
        yield folder
        if (folder / ".git").exists():
            return


@cache
def _has_profiles(folder: Path) -> bool:
    try:
        return bool(read_tables(folder).agents)
    except InputError:  # A pyproject.toml may be another project's, and broken.
        return (folder / "voiceeval.toml").exists()


def rerun_options(config: pytest.Config, attempt: int, *, is_scenario: bool) -> list[str]:
    """The command line's options that bear on a trial. Those in the configuration apply by themselves."""
    settings = config.stash[RUN].settings
    typed = {name: config.getoption(f"voice_{name}") for name in OPTIONS if name not in _OF_THE_RUN}
    if is_scenario and settings.count > 1:
        typed["count"] = None  # The node id has the trial's number.
    typed["attempt"] = attempt if attempt > 1 else None
    typed |= {role: auto for role, auto in (("caller", settings.auto_caller), ("judge", settings.auto_judge)) if auto}
    words = [flag(name) + ("" if value is True else f"={value}") for name, value in typed.items() if value is not None]
    if repeat_count(config) > 1:
        words.append(f"--count={repeat_count(config)}")
    if config.option.inifilename:
        words.append(f"--config-file={config.option.inifilename}")
    if config.option.rootdir:
        words.append(f"--rootdir={config.option.rootdir}")
    words += [f"--override-ini={setting}" for setting in config.option.override_ini or ()]
    if config.getoption("voice_baseline") is None and given(config, "baseline"):
        words.append("--override-ini=voice_baseline=")  # It may be refused for one scenario alone.
    return words + [word for plugin in config.option.plugins or () for word in ("-p", plugin)]


def run_arguments(config: pytest.Config, nodes: Iterable[str]) -> list[str]:
    """The arguments, from pytest's root folder, that select this run's calls again under the same settings."""
    if config.getoption("lf", False) or config.getoption("stepwise", False):  # These would choose others next time.
        return [*nodes, *rerun_options(config, 1, is_scenario=False)]
    words = []
    for argument in config.args if config.args_source is pytest.Config.ArgsSource.ARGS else ():
        path, colons, test = str(argument).partition("::")
        words.append(os.path.relpath(config.invocation_params.dir / path, config.rootpath) + colons + test)
    if (
        config.args_source is pytest.Config.ArgsSource.INVOCATION_DIR
        and config.invocation_params.dir != config.rootpath
    ):
        words.append(os.path.relpath(config.invocation_params.dir, config.rootpath))
    option = config.option
    chosen = {"-k": [option.keyword], "-m": [option.markexpr], "--voice-domain": [option.voice_domain]}
    chosen |= {"--deselect": option.deselect, "--ignore": option.ignore, "--ignore-glob": option.ignore_glob}
    words += [word for name, values in chosen.items() for value in values or () if value for word in (name, value)]
    return words + rerun_options(config, 1, is_scenario=False)


def repeat_count(config: pytest.Config) -> int:
    """Where pytest-repeat owns `--count`, its repeats are our trials."""
    installed = config.pluginmanager.hasplugin("repeat") or config.pluginmanager.hasplugin("pytest_repeat")
    return int(config.getoption("count", 1)) if installed else 1


@contextmanager
def usage_errors() -> Iterator[None]:
    """Turn a problem that the user must mend into pytest's one-line usage error."""
    try:
        yield
    except (VoiceEvalError, OSError) as error:
        raise pytest.UsageError(printable(str(error))) from None
