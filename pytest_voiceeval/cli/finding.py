"""Loading the scenarios under the paths that a command was given."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_voiceeval.errors import InputError
from pytest_voiceeval.scenario.load import claim_id, load_scenario
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.scenario.sniff import find_scenarios


def scenarios_in(paths: Sequence[Path]) -> Iterator[Scenario | InputError]:
    """Each scenario, or what is wrong with it. Raises `InputError` for a path that has none."""
    taken: dict[str, Scenario] = {}
    for path in paths:
        files = list(find_scenarios(path)) if path.exists() else []
        if not files:
            problem = "there are no scenarios here" if path.exists() else "there is no such file or folder"
            raise InputError(path, None, problem, "name a scenario's YAML file, or a folder of them")
        for file in files:
            try:
                scenario = load_scenario(file)
                claim_id(scenario, taken)
            except InputError as error:
                yield error
            else:
                yield scenario
