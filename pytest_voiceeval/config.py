"""A run's settings, and the part of the pytest configuration that the plugin and the command both read.

Flat settings are ini keys such as `voice_agent`. Tables are in `pyproject.toml`, or in a `voiceeval.toml` beside the
pytest configuration (there without the `tool.voiceeval` prefix):

    [tool.voiceeval.agents.support]     # --agent=support
    use = "gpt-realtime-2.1-mini"
    prompt = "prompts/support.md"

    [tool.voiceeval.judges.faithfulness]
    model = "gpt-5.4"

    [tool.voiceeval.prices."gpt-realtime-2.1-mini"]
    input_audio_tokens = 10             # dollars a million
"""

from __future__ import annotations

import configparser
import os
import re
import shlex
import socket
import sys
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from pytest_voiceeval import registry
from pytest_voiceeval.errors import InputError, SetupError
from pytest_voiceeval.files import UNREAD_FIX, names_text_file, read_text, read_toml, unread_suffix
from pytest_voiceeval.language.lexicon import DEFAULT, checked_tag
from pytest_voiceeval.scenario.conditions import left_out
from pytest_voiceeval.scenario.documents import Document
from pytest_voiceeval.scenario.fields import OneOrMore, Part, Text
from pytest_voiceeval.scenario.model import Connection
from pytest_voiceeval.scenario.validation import validate
from pytest_voiceeval.secret_places import SECRET_FIELDS, is_variable_name, keep_address_secrets, keep_table_secrets
from pytest_voiceeval.secrets import keep_public, keep_secret, names_secret
from pytest_voiceeval.tooldb.compare import PathPattern
from pytest_voiceeval.tooldb.paths import Address, find

# Our own agents, for which `auto` never chooses a judge that costs money.
FREE_AGENTS = ("baseline", "oracle")
_PER_WORKER = re.compile(r"(?<!\$)\{(worker|port)\}")
# In pytest's own order of precedence.
_PYTEST_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_KEY_BY_NAME = (
    "`api_key_env` takes the name of an environment variable, in capitals such as MY_API_KEY, and never the key"
)


class ModelTable(Part):
    """A model behind an OpenAI-compatible API. Making one has its secrets hidden from then on."""

    model_config = ConfigDict(hide_input_in_errors=True)

    model: Text | None = None
    base_url: Text | None = None
    api_key_env: Text = "OPENAI_API_KEY"
    ca_file: Text | None = Field(None, description="A PEM file of certificates to trust, beside the system's.")
    settings: dict[str, Any] = Field({}, description="Passed to the service as they are, such as temperature.")

    @model_validator(mode="before")
    @classmethod
    def _no_key_for_own_url(cls, table: Any) -> Any:
        """A table's own `base_url` is sent no key, unless its `api_key_env` names one."""
        return {"api_key_env": ""} | table if isinstance(table, dict) and table.get("base_url") else table

    @field_validator("api_key_env")
    @classmethod
    def _is_no_key(cls, name: str) -> str:
        if not is_variable_name(name):
            keep_secret(name)
            raise ValueError(_KEY_BY_NAME)
        return name

    @model_validator(mode="after")
    def _keep_secrets(self) -> Self:
        keep_table_secrets(dict(self))
        return self

    def __repr_args__(self) -> Iterable[tuple[str | None, Any]]:
        """A traceback shortens an argument's repr, and half of a secret is not recognised."""
        return [(name, value) for name, value in super().__repr_args__() if name not in SECRET_FIELDS]


class Profile(ModelTable, Connection):
    """A named agent or caller. Each kind reads the fields that mean something to it."""

    use: Text = Field(description="What it is, written as for --agent or --voice-caller.")
    prompt: Text | None = Field(None, description="Text or a file. {policy} and {now} are filled in.")
    greeting: Text | None = None
    voice: Text | None = None
    ears: Text | None = None
    start: Text | list[Text] | None = Field(None, description="A command that starts the agent's server for the run.")
    start_timeout: float = 60
    auth_token: Text | None = Field(
        None, repr=False, description="Twilio's, for signing the webhook and the handshake."
    )
    username: Text | None = Field(None, description="For SIP's digest authentication.")
    password: Text | None = Field(None, repr=False, description="For SIP's digest authentication.")
    place_call: Text | list[Text] | None = Field(None, description="A URL or a command that makes the agent ring.")
    allow_webhooks: bool = Field(False, description="Let a hosted agent's own tools call outside services.")
    tools_host: Text = Field("127.0.0.1", description="The address that each trial's tools URL listens on.")
    tools_url: Text | None = Field(None, description="How the agent reaches that address; {port} is filled in.")
    backend: Text | None = Field(None, description="Its own state: a SQL or http:// URL, or package.module:object.")
    backend_may_clear: bool = Field(False, description="Let a seed replace SQL rows that no run of ours left there.")
    backend_ignore: OneOrMore[PathPattern] = Field([], description="Tables or paths whose changes are not compared.")
    backend_wait: float = Field(
        1, ge=0, le=60, description="Seconds without a write after which a call's state is read."
    )
    backend_headers: dict[str, Text] = Field({}, description="Sent to an http:// backend.")
    reports_tools: bool = Field(False, description="The agent reports the calls of its own tools.")
    reports_handoffs: bool = Field(False, description="The agent reports who takes a call over.")
    own_tools: OneOrMore[Text] = Field([], description="The names of the agent's own tools.")

    @model_validator(mode="after")
    def _port_needs_start(self) -> Self:
        if not self.start and "{port}" in f"{self.use} {self.backend}":
            raise ValueError("{port} stands for a free port that `start` is given: add `start`, or write the number")
        return self

    @property
    def server_per_worker(self) -> bool:
        """Whether each worker runs `start` for itself."""
        return bool(self.start) and _PER_WORKER.search(f"{self.use} {self.start}") is not None

    @property
    def shares_backend(self) -> bool:
        """Whether all workers have the same backend, so that their calls take turns."""
        return self.backend is not None and _PER_WORKER.search(self.backend) is None

    def for_worker(self) -> Self:
        """A copy with this process's `{worker}` and `{port}` filled in."""

        def fill(value: Any) -> Any:
            if isinstance(value, list):
                return [fill(item) for item in value]
            if isinstance(value, dict):
                return {name: fill(item) for name, item in value.items()}
            return value and _PER_WORKER.sub(lambda match: worker_name() if match[1] == "worker" else _port(), value)

        fields = ("use", "start", "place_call", "backend", "headers", "parameters")
        filled = self.model_copy(update={name: fill(getattr(self, name)) for name in fields})
        keep_table_secrets(dict(filled))  # A `conftest.py` may also have set variables since the profile was read.
        return filled


def worker_name() -> str:
    """xdist's name for this process. A run without workers uses the first one's server and database."""
    return os.environ.get("PYTEST_XDIST_WORKER", "gw0")


@cache
def _port() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


class Price(Part):
    """Dollars for a million tokens or characters, or for a minute of audio."""

    input_tokens: float = 0
    output_tokens: float = 0
    input_audio_tokens: float = 0
    output_audio_tokens: float = 0
    cached_tokens: float | None = Field(None, description="Default: the price of other input.")
    cached_audio_tokens: float | None = None
    characters: float = 0
    heard_minutes: float = 0
    spoken_minutes: float = 0


class Tables(Part):
    """The tables of a project's configuration."""

    model_config = ConfigDict(hide_input_in_errors=True)

    agents: dict[str, Profile] = {}
    callers: dict[str, Profile] = {}
    judges: dict[str, ModelTable] = Field({}, description="By metric, or `default`.")
    prices: dict[str, Price] = Field({}, description="By the service's name, as the usage figures show it.")


class Settings(Tables):
    """A run's options, with the project's tables."""

    model_config = ConfigDict(frozen=True)

    root: Path = Field(default_factory=Path.cwd, description="Paths in the configuration start here.")
    agent: str = "baseline"
    caller: str = "auto"
    judge: str = "auto"
    count: int = Field(1, ge=1, le=10_000)
    seed: int = 0
    clock: Literal["auto", "real", "fast"] = "auto"
    text: bool = False
    faults: bool = False
    conditions: list[str] = []
    domain: str | None = None
    language: Annotated[str, AfterValidator(checked_tag)] = DEFAULT
    live: bool = False
    replay: Path | None = None
    without: Annotated[list[str], BeforeValidator(left_out)] = []
    attempt: int = Field(1, ge=1, description="The number of a trial's first attempt. Each has a seed of its own.")
    server_log: Path | None = Field(None, exclude=True, description="The log of the agent's server.")
    attempts: int = Field(3, ge=1, description="Calls placed for one trial before its error stands.")
    silence: float = Field(
        20, gt=0, description="Seconds that a caller waits for a word before the agent counts as silent."
    )
    unjudged: Literal["skip", "run"] = Field(
        "skip", description="What to do when a gate needs a judge and none is set."
    )

    auto_caller: str | None = Field(None, exclude=True, description="What `auto` stands for: the baseline's.")
    auto_judge: str | None = Field(None, exclude=True)

    @model_validator(mode="after")
    def _keep_secrets(self) -> Self:
        keep_public([*self.agents, *self.callers])
        for party in (self.agent, self.caller):
            keep_address_secrets(party or "")
        return self

    def ca_file(self, endpoint: ModelTable) -> Path | None:
        """The path of a profile's or a judge's `ca_file`."""
        return self.root / expand_variables(endpoint.ca_file) if endpoint.ca_file else None

    def text_or_file(self, value: str) -> str:
        """A prompt as the configuration gives it: one line that ends in .md or .txt names a file."""
        return read_text(self.root / value.strip().replace("\\", "/")) if names_text_file(value) else value


def is_billed(service: str) -> bool:
    """Whether a service, as the usage figures name it, may cost money."""
    return service.partition(":")[0] not in ("local", "espeak")


def unpriced_message(services: Iterable[str]) -> str:
    tables = ", ".join(f'[tool.voiceeval.prices."{name}"]' for name in sorted(services))
    return f"the spending cap cannot count a service with no price: add {tables} (empty if it is free)"


def expand_variables(text: str) -> str:
    """Fill in each `${NAME}` from the environment. The values count as secrets."""

    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise SetupError(f"the environment variable {match[1]} is not set, and the configuration uses it")
        return keep_secret(os.environ[match[1]])

    return re.sub(r"\$\{(\w+)\}", value, text)


def read_tables(root: Path) -> Tables:
    """Read the tables of `pyproject.toml` and `voiceeval.toml` together. An entry may stand in only one of them."""
    merged = Tables()
    for name, prefix in (("pyproject.toml", ("tool", "voiceeval")), ("voiceeval.toml", ())):
        if not (root / name).is_file():
            continue
        document = _TomlDocument(root / name, next(find(read_toml(root / name), prefix), {}), prefix=prefix)
        for table, entries in validate(Tables, document):
            for entry, value in entries.items():
                if entry in getattr(merged, table):
                    raise document.error(
                        (table, entry), f"{table}.{entry} is in pyproject.toml too", "keep one of them"
                    )
                if isinstance(value, Profile) and (suffix := unread_suffix(value.prompt or "", root)):
                    raise document.error((table, entry, "prompt"), f"`prompt` names a {suffix} file", UNREAD_FIX)
                getattr(merged, table)[entry] = value
    return merged


def load_project(start: Path, agent: str | None = None) -> Settings:
    """For the command: find the pytest configuration from `start` upwards, and import the user's modules."""
    start = start.resolve()
    for folder in (start, *start.parents, Path.cwd(), *Path.cwd().parents):
        options = pytest_options(folder)
        if options is not None or (folder / "voiceeval.toml").is_file():
            break
    else:
        folder, options = Path.cwd(), None
    options = options or {}
    sys.path[:0] = [str(folder / entry) for entry in _words(options.get("pythonpath", []))]
    import_user_modules(folder, _words(options.get("voice_modules", [])))
    chosen = {"judge": options.get("voice_judge", "auto"), "language": options.get("voice_language", DEFAULT)}
    chosen |= {"agent": agent} if (agent := agent or options.get("voice_agent")) else {}
    try:
        return Settings(root=folder, **chosen, **dict(read_tables(folder)))
    except ValidationError as error:
        raise SetupError(
            f"voice_{error.errors()[0]['loc'][0]} in pytest's configuration: {error.errors()[0]['msg']}"
        ) from None


def import_user_modules(root: Path, modules: list[str]) -> None:
    """Make the project's own code importable, as `package.module:object` needs, and import what it lists."""
    if str(root) not in sys.path:
        sys.path.append(str(root))
    registry.import_modules(modules)


def _words(value: str | list[str]) -> list[str]:
    return shlex.split(value) if isinstance(value, str) else value


def pytest_options(folder: Path) -> dict[str, Any] | None:
    for path in (folder / name for name in _PYTEST_FILES):
        if not path.is_file():
            continue
        if path.suffix == ".toml":
            data = read_toml(path)
            table = data.get("tool", {}).get("pytest") if path.name == "pyproject.toml" else data.get("pytest", {})
            if table is not None:
                return dict(table.get("ini_options", table))
            if "voiceeval" in data.get("tool", {}):
                return {}
            continue
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            parser.read_string(read_text(path))
        except configparser.Error as error:
            raise InputError(path, getattr(error, "lineno", None), "not a valid ini file", str(error)) from None
        for section in ("pytest", "tool:pytest"):
            if parser.has_section(section):
                return dict(parser[section])
    return None


@dataclass
class _TomlDocument(Document):
    """Our table of a TOML file. tomllib keeps no lines, so a key's is the first up to which the file has that key."""

    prefix: Address = ()

    def error(self, address: Address, problem: str, fix: str) -> InputError:
        """Quotes no value that may hold a secret: not a whole table, nor one of the keys where secrets stand."""
        if len(address) < 3 or address[2] in (*SECRET_FIELDS, "api_key_env"):
            problem = re.sub(r" cannot be .*", " is not valid", problem, flags=re.DOTALL)
        if (
            problem.startswith("unknown key")
            and "api_key_env" in fix
            and (names_secret(str(address[-1])) or "?" in fix)
        ):
            fix += f"\n  {_KEY_BY_NAME}"
        return super().error(address, problem, fix)

    def line(self, *address: str | int) -> int:
        lines = read_text(self.path).split("\n")
        for number in range(1, len(lines) + 1):
            with suppress(tomllib.TOMLDecodeError):
                if list(find(tomllib.loads("\n".join(lines[:number])), (*self.prefix, *address))):
                    return number
        return 1
