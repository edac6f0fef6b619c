"""Reading an EVA checkout: its two layouts, and the placeholders of the newer one.

|            | 0.1.3                               | 2.x                                       |
|------------|-------------------------------------|-------------------------------------------|
| dataset    | `data/airline_dataset.jsonl`        | `data/airline_dataset.json`               |
| names      | literal                             | `<LAST_NAME>` and the like, by language   |
| first line | `user_goal.starting_utterance`      | `starting_utterances[language]`           |
| reference  | none                                | `ground_truth.expected_trace`             |
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError

from pytest_voiceeval.errors import InputError, did_you_mean
from pytest_voiceeval.files import parse_json_lines, read_source
from pytest_voiceeval.scenario.documents import read_document
from pytest_voiceeval.scenario.seeds import read_state
from pytest_voiceeval.tooldb.paths import format_path

_DATASETS = ("airline_dataset.json", "airline_dataset.jsonl")
_PLACEHOLDER = re.compile(r"<((?:COMPANION_)?(?:FIRST|LAST)_NAME(?:_ROMANIZED)?|PHONE)>")
_UNCHANGED = "use the file as EVA 0.1.3 or 2.x ships it"


class UserGoal(BaseModel):
    high_level_user_goal: str
    starting_utterance: str = ""
    decision_tree: dict[str, list[str] | str | None] = {}
    information_required: dict[str, Any] = {}


class Person(BaseModel):
    name: str = ""
    user_persona: str = ""


class TraceEvent(BaseModel):
    event_type: str
    utterance: str = ""
    tool_name: str = ""
    params: dict[str, Any] = {}


class Trace(BaseModel):
    trace: list[TraceEvent]


class GroundTruth(BaseModel):
    expected_scenario_db: dict[str, Any]
    expected_trace: Trace | None = None


class AgentOverride(BaseModel):
    instructions: str | None = None


class EvaRecord(BaseModel):
    """The parts of a dataset record that a scenario needs."""

    id: str = Field(pattern=r"^\w[\w.-]{0,60}$")  # It names files.
    current_date_time: str = Field(pattern=r"^\d{4}-\d\d-\d\d( |$)")
    user_goal: UserGoal
    user_config: Person = Person()
    expected_flow: str = ""
    ground_truth: GroundTruth
    starting_utterances: dict[str, str] = {}
    agent_override: AgentOverride | None = None


@dataclass(frozen=True)
class Case:
    """A record and its seed database, in one language."""

    record: EvaRecord
    seed: dict[str, Any]
    opening: str


def resolve_placeholders(value: Any, record: dict[str, Any], language: str = "en") -> Any:
    """A copy of JSON data with a dataset record's names and phone number in every string, but not in keys.

    Raises:
        ValueError: The data holds a placeholder for which the record has no value in that language.
    """
    native = (record.get("culture_overrides") or {}).get(language) or {}
    romanized = (record.get("romanized_culture_overrides") or {}).get(language) or native

    def fill(match: re.Match[str]) -> str:
        name = match[1].lower()
        person = romanized if name.endswith("_romanized") else native
        if name.startswith("companion_"):
            person = person.get("companion") or {}
        found = person.get(name.removeprefix("companion_").removesuffix("_romanized"))
        if not isinstance(found, str):
            raise ValueError(f"no value for {match[0]} in language {language!r}")
        return found.lower() if name.endswith("_romanized") else found

    def walk(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: walk(child) for key, child in item.items()}
        if isinstance(item, list):
            return [walk(child) for child in item]
        return _PLACEHOLDER.sub(fill, item) if isinstance(item, str) else item

    return walk(value)


@dataclass(frozen=True)
class Checkout:
    """A copy of EVA's repository."""

    dataset: Path

    @classmethod
    def find(cls, path: Path) -> Self:
        """The checkout that a path means: its root, its `data` folder or the airline dataset itself."""
        places = [path] if path.name in _DATASETS else [path / sub / name for sub in ("data", "") for name in _DATASETS]
        for place in places:
            if place.is_file():
                return cls(place.resolve())
        problem = "found no data/airline_dataset.json or .jsonl here" if path.exists() else "there is no such folder"
        raise InputError(path, None, problem, "give the folder of a clone of https://github.com/ServiceNow/eva")

    @property
    def root(self) -> Path:
        return self.dataset.parent.parent

    @property
    def other_domains(self) -> list[str]:
        found = {path.name.partition("_dataset")[0] for path in self.dataset.parent.glob("*_dataset.json*")}
        return sorted(found - {"airline"})

    @property
    def licence(self) -> Path | None:
        """EVA's licence: in the checkout, or in a folder that holds several versions of it."""
        shared = self.root.parent / "LICENSE"
        if (self.root / "LICENSE").is_file():
            return self.root / "LICENSE"
        return shared if shared.is_file() and "ServiceNow" in read_source(shared) else None

    def policy(self) -> str:
        path = self.root / "configs" / "agents" / "airline_agent.yaml"
        agent = read_document(path).data
        if not (isinstance(agent, dict) and isinstance(agent.get("instructions"), str)):
            raise InputError(path, None, "the agent has no `instructions`", _UNCHANGED)
        return f"{agent.get('role') or ''}\n\n{agent['instructions']}".strip() + "\n"

    def cases(self, language: str) -> list[Case]:
        rows = self._rows()
        if not rows:
            raise InputError(self.dataset, None, "the dataset has no records", _UNCHANGED)
        return [self._case(row, number, line, language) for number, (line, row) in enumerate(rows, 1)]

    def _rows(self) -> list[tuple[int | None, Any]]:
        """Each record, with its line where it has one of its own."""
        if self.dataset.suffix == ".json":
            data = read_document(self.dataset).data
            if not isinstance(data, list):
                raise InputError(self.dataset, 1, "the dataset is not a list of records", _UNCHANGED)
            return [(None, row) for row in data]
        return list(parse_json_lines(read_source(self.dataset), self.dataset, _UNCHANGED))

    def _case(self, row: Any, number: int, line: int | None, language: str) -> Case:
        try:
            record = EvaRecord.model_validate(row)
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"record {number}: {format_path(first['loc']) or 'the whole of it'}: {first['msg']}"
            raise InputError(self.dataset, line, problem, _UNCHANGED) from None
        languages = record.starting_utterances or ["en"]
        if language not in languages:
            problem = f"record {record.id} has no language {language!r}"
            raise InputError(self.dataset, line, problem, f"for --language, {did_you_mean(language, languages)}")
        seed = read_state(self.dataset.parent / "airline_scenarios" / f"{record.id}.json")
        try:
            record = EvaRecord.model_validate(resolve_placeholders(row, row, language))
            seed = resolve_placeholders(seed, row, language)
        except (ValueError, AttributeError) as error:
            problem = f"record {record.id}: cannot fill in `culture_overrides`: {error}"
            raise InputError(self.dataset, line, problem, _UNCHANGED) from None
        seed["_current_date"] = record.current_date_time.partition(" ")[0]
        return Case(record, seed, record.starting_utterances.get(language, record.user_goal.starting_utterance))
