"""Finding and reading tau2-bench's data, as the benchmark lays it out or as NeMo's voice agent does.

    data/tau2/domains/airline/      tasks.json  split_tasks.json  policy.md  db.json
    evaluation/data/tau2_airline/   the same, but with one file a table in db/

Telecom has a second database, which is the caller's phone, and its policy comes in parts.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, TypeAdapter, ValidationError, model_validator

from pytest_voiceeval.errors import InputError, did_you_mean
from pytest_voiceeval.files import read_text, read_toml
from pytest_voiceeval.scenario.documents import read_document
from pytest_voiceeval.tooldb.copy_on_write import State, plain_copy
from pytest_voiceeval.tooldb.paths import format_path
from pytest_voiceeval.tooldb.tool import Side

DOMAINS = ("airline", "retail", "telecom")

# From a checkout of either project down to the folder that holds the domains. PATH may be any stop on the way.
_WAYS_DOWN = (("data", "tau2", "domains"), ("nemo_voice_agent", "evaluation", "data"))
_T = TypeVar("_T")
_Side = Annotated[Side, BeforeValidator(lambda name: "agent" if name == "assistant" else name)]


class _Part(BaseModel):
    """Unknown keys are ignored, and a null is the same as a key left out."""

    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data


class Instructions(_Part):
    domain: str = ""
    reason_for_call: str = ""
    known_info: str = ""
    unknown_info: str = ""
    task_instructions: str = ""


class UserScenario(_Part):
    persona: str = ""
    instructions: Annotated[
        Instructions, BeforeValidator(lambda given: {"task_instructions": given} if isinstance(given, str) else given)
    ]


class FunctionCall(_Part):
    env_type: _Side
    func_name: str
    arguments: dict[str, Any] = {}
    assert_value: bool = True


class TaskAction(_Part):
    requestor: _Side = "agent"
    name: str
    arguments: dict[str, Any] = {}
    compare_args: list[str] | None = None


class Criteria(_Part):
    actions: list[TaskAction] = []
    env_assertions: list[FunctionCall] = []
    communicate_info: list[str] = []
    nl_assertions: list[str] = []
    reward_basis: list[Literal["DB", "ENV_ASSERTION", "ACTION", "COMMUNICATE", "NL_ASSERTION"]] = ["DB", "COMMUNICATE"]


class InitialState(_Part):
    initialization_data: dict[str, State | None] = {}
    initialization_actions: list[FunctionCall] = []
    message_history: list[Any] = []


class Description(_Part):
    purpose: str = ""


class Task(_Part):
    """One task of tau2-bench."""

    id: str
    description: Description = Description()
    user_scenario: UserScenario
    initial_state: InitialState = InitialState()
    evaluation_criteria: Criteria = Criteria()


@dataclass(frozen=True)
class DomainFolder:
    """The files of one of tau2-bench's domains."""

    name: str
    path: Path

    def tasks(self, split: str) -> tuple[list[Task], int]:
        """The split's tasks, and how many more it names that the folder does not have."""
        wanted = set(self.splits[split])
        return [task for task in self._tasks if task.id in wanted], len(wanted - {task.id for task in self._tasks})

    @cached_property
    def splits(self) -> dict[str, list[str]]:
        path = self.path / "split_tasks.json"
        return _read(path, dict[str, list[str]]) if path.exists() else {"base": [task.id for task in self._tasks]}

    @cached_property
    def _tasks(self) -> list[Task]:
        return _read(self.path / "tasks.json", list[Task])

    def database(self, stem: str) -> State:
        if (path := self.path / f"{stem}.json").exists():
            return _read(path, State)
        if (path := self.path / f"{stem}.toml").exists():
            state: State = plain_copy(read_toml(path, "restore the benchmark's file"))
            return state
        if shards := sorted((self.path / stem).glob("*.json")):
            return {shard.stem: read_document(shard).data for shard in shards}
        problem = f"there is no {stem}.json, {stem}.toml or {stem}/*.json"
        raise InputError(self.path, None, problem, "copy the domain's whole folder from the benchmark")

    def policies(self) -> dict[str, str]:
        """The agent's policy, for each of our domains that these tasks run in."""
        if self.name != "telecom":
            return {f"tau2_{self.name}": read_text(self.path / "policy.md")}
        main = f"<main_policy>\n{read_text(self.path / 'main_policy.md')}\n</main_policy>\n"
        support = {"tau2_telecom": "tech_support_manual.md", "tau2_telecom_workflow": "tech_support_workflow.md"}
        return {
            domain: f"{main}<tech_support_policy>\n{read_text(self.path / file)}\n</tech_support_policy>\n"
            for domain, file in support.items()
        }

    def licence(self) -> str | None:
        """The nearest licence that is the benchmark's own. That of a project which passes the data on is not."""
        above = [self.path, *self.path.parents][: len(_WAYS_DOWN[0]) + 2]
        texts = (read_text(path) for folder in above for path in sorted(folder.glob("*LICENSE*")) if path.is_file())
        return next((text for text in texts if "Sierra" in text), None)


def find_domains(path: Path) -> list[DomainFolder]:
    path = path.resolve()
    if (path / "tasks.json").is_file():
        return [DomainFolder(_domain_of(path), path)]
    for parent in _places(path):
        candidates = (DomainFolder(name, parent / f"{prefix}{name}") for name in DOMAINS for prefix in ("tau2_", ""))
        if found := {folder.name: folder for folder in candidates if (folder.path / "tasks.json").is_file()}:
            return list(found.values())
    problem = "found no tau2-bench domain here" if path.is_dir() else "this is not a folder"
    raise InputError(path, None, problem, "give a checkout of tau2-bench, or a domain's folder with its tasks.json")


def _places(path: Path) -> Iterator[Path]:
    for way in _WAYS_DOWN:
        for start in range(len(way) + 1):
            yield path.joinpath(*way[start:])


def _domain_of(folder: Path) -> str:
    """By the folder's name or, if it was renamed, by what its tasks say."""
    name = folder.name.removeprefix("tau2_")
    if name not in DOMAINS:
        tasks = _read(folder / "tasks.json", list[Task])
        name = (tasks and tasks[0].user_scenario.instructions.domain) or name
    if name not in DOMAINS:
        raise InputError(folder, None, f"there are no tools for the domain {name!r}", did_you_mean(name, DOMAINS))
    return name


def _read(path: Path, shape: type[_T]) -> _T:
    try:
        return TypeAdapter(shape).validate_python(read_document(path).data)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{format_path(first['loc']) or 'the file'}: {first['msg']}"
        raise InputError(path, None, problem, "correct it, or restore the benchmark's file") from None
