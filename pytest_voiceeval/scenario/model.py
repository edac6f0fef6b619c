"""A scenario: one caller, one seeded database, and what must be true when the call ends."""

from __future__ import annotations

import copy
import datetime
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, PrivateAttr, field_validator, model_validator

from pytest_voiceeval import registry
from pytest_voiceeval.errors import InputError, SetupError
from pytest_voiceeval.files import names_text_file, read_text
from pytest_voiceeval.language.lexicon import DEFAULT, checked_tag
from pytest_voiceeval.scenario.canned import CannedTool
from pytest_voiceeval.scenario.conditions import Conditions
from pytest_voiceeval.scenario.directions import direction_of
from pytest_voiceeval.scenario.documents import Document, read_document
from pytest_voiceeval.scenario.expect import Conduct, Expect, LineExpect
from pytest_voiceeval.scenario.fields import OneOrMore, Part, Text
from pytest_voiceeval.scenario.script import CallerSpec
from pytest_voiceeval.scenario.seeds import load_seed, part_holding, read_state
from pytest_voiceeval.tooldb.copy_on_write import State, plain_copy
from pytest_voiceeval.tooldb.db import SIDES, ToolDB
from pytest_voiceeval.tooldb.domain import Domain, SeedError
from pytest_voiceeval.tooldb.faults import FaultQueue, ToolFault
from pytest_voiceeval.tooldb.paths import Address, format_path
from pytest_voiceeval.tooldb.stores import MemoryStore, OwnStore, Store
from pytest_voiceeval.tooldb.tool import Side

_NO_DOMAIN = Domain("none")
_SEED_KEYS = {"agent": "db", "user": "user_db"}


class SetupCall(Part):
    """One call that prepares the seed."""

    call: Text
    args: dict[str, Any] = {}
    side: Side = "agent"


class Step(Part):
    """One step of the reference: a tool `call`, or a line that the `caller` or the `agent` says."""

    call: Text | None = None
    args: dict[str, Any] = {}
    side: Side = Field("agent", description="`user` for one of the caller's own tools.")
    fails: bool = Field(False, description="The call is meant to return an error.")
    caller: Text | None = None
    agent: Text | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(kind is not None for kind in (self.call, self.caller, self.agent)) != 1:
            raise ValueError("give each step exactly one of `call`, `caller` and `agent`, and start it with '- '")
        return self


class Connection(Part):
    """What an agent in another process is told as the call is placed. `${NAME}` is read from the environment."""

    headers: dict[str, Text] = {}
    from_number: Text | None = Field(None, description="The caller's phone number.")
    parameters: dict[str, Text] = Field({}, description="Twilio's `customParameters`, or the like.")


class Source(Part):
    """Where an imported scenario came from, and what else its benchmark's own verdict needs."""

    model_config = ConfigDict(extra="allow")

    benchmark: Text
    id: Text


class Scenario(Part):
    """Read one with `load_scenario`. Paths in it are relative to its file."""

    format_version: Literal[1] = 1
    id: Annotated[Text, Field(min_length=1, max_length=300)] = Field("call", description="Default: the file's stem.")
    description: Text = ""
    language: Annotated[Text, AfterValidator(checked_tag)] = Field(DEFAULT, description="A tag such as es-ES.")
    direction: Literal["inbound", "outbound"] = Field("inbound", description="`outbound`: the agent rings `caller`.")
    now: Text | None = Field(None, description="Told to the agent and the caller, and the tools' only clock.")
    domain: Text | None = Field(None, description="A built-in domain, or package.module:object.")
    policy: Text | None = Field(None, description="Replaces the domain's policy: text, or a .md or .txt file.")
    tags: OneOrMore[Text] = Field([], description="They become pytest markers.")
    db: OneOrMore[Text | dict[str, Any]] = Field([], description="The seed: files and mappings, merged in order.")
    user_db: OneOrMore[Text | dict[str, Any]] = Field([], description="The caller's seed, in a two-sided domain.")
    setup: list[SetupCall] = Field([], description="The domain's set-up functions or tools, run on the seed.")
    tools: dict[str, CannedTool] = Field({}, description="Tools with a fixed result, added to the domain's.")
    faults: OneOrMore[ToolFault] = Field([], description="Tools that are slow, fail or lose their reply.")
    caller: CallerSpec
    reference: list[Step] = Field([], description="One right way through the call.")
    expect: Expect = Field(default_factory=Expect)
    conditions: Conditions = Field(default_factory=Conditions)
    connection: Connection = Field(default_factory=Connection, exclude=True)
    time_limit: float = Field(600, gt=0, le=7200, description="Seconds after which the call is cut off and fails.")
    min_pass: float | None = Field(
        None, ge=0, le=1, description="Under a gate: the share of its trials that must pass."
    )
    source: Source | None = None

    _document: Document | None = PrivateAttr(None)
    """As it was written, with its placeholders."""
    _run_day: datetime.date = PrivateAttr(default_factory=datetime.date.today)
    _on_any_day: Scenario | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _suits_its_direction(self) -> Self:
        caller, expect = self.caller, self.expect
        if self.direction == "inbound" and (caller.kind != "person" or caller.menu or expect.private):
            raise ValueError("add `direction: outbound`, which `caller.kind`, `caller.menu` and `expect.private` need")
        if "message" in expect.model_fields_set and expect.message != "after_beep" and caller.kind != "voicemail":
            raise ValueError("remove `expect.message`, or set `caller.kind` to voicemail")
        for address, _, _ in self.line_gates():
            if not caller.lines or address[1] not in ("opening", "lines"):
                raise ValueError("only a script of `lines` can have `expect` on a line: move it to the scenario's own")
        return self

    @field_validator("min_pass", mode="before")
    @classmethod
    def _all_is_one(cls, value: Any) -> Any:
        return 1 if value == "all" else value

    @field_validator("tags")
    @classmethod
    def _one_tag_each(cls, tags: list[str]) -> list[str]:
        return [part.strip() for tag in tags for part in re.split("[,;]", tag) if part.strip()]

    @field_validator("now")
    @classmethod
    def _starts_with_a_date(cls, now: str | None) -> str | None:
        if now is not None and not re.match(r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])($|[ T])", now):
            raise ValueError("start with the date as year-month-day, such as 2026-03-17 10:45 CST")
        return now

    @property
    def path(self) -> Path | None:
        return self._document.path if self._document else None

    @property
    def today(self) -> datetime.date:
        """The day from which its dates are counted."""
        return datetime.date.fromisoformat(self.now[:10]) if self.now else self._run_day

    @property
    def floats(self) -> bool:
        """Whether it has dates that go by the day of the run."""
        return self._on_any_day is not None

    @property
    def on_any_day(self) -> Scenario:
        """The same scenario as it would be on one fixed day, to take digests of."""
        return self._on_any_day or self

    def as_written(self) -> list[str]:
        """Its text and then that of its seeds, with their placeholders."""
        data = self._document.data if self._document else {}
        parts = [part for side in SIDES for part in self._seed_parts(side) if isinstance(part, Path)]
        seeds = [data.get("db"), data.get("user_db"), *map(read_state, parts)]
        return [str({key: data[key] for key in data.keys() - _SEED_KEYS.values()}), str(seeds)]

    def line(self, *address: str | int) -> int:
        """The line of the file on which a key stands, such as `line("expect", "says", 0)`."""
        return self._document.line(*address) if self._document else 1

    @property
    def gate_lines(self) -> dict[str, int]:
        lines = self._document.lines if self._document else {}
        starts = [address for address, _ in self.conduct()]
        gates = (at for at in lines if any(at[: len(one)] == one and len(at) < len(one) + 3 for one in starts))
        return {format_path(at): lines[at] for at in (("reference",), *gates) if at in lines}

    def line_gates(self) -> list[tuple[Address, str, LineExpect]]:
        """Each line that has gates of its own: their place in the file, the line, and the gates."""
        found = ((address, line, direction_of(line).expect) for address, line in self.caller.every_line())
        return [(("caller", *address, "expect"), line, gates) for address, line, gates in found if gates]

    def conduct(self) -> list[tuple[Address, Conduct]]:
        """The gates on calls and words, of the whole call and of each line, with their places in the file."""
        return [(("expect",), self.expect), *((address, gates) for address, _, gates in self.line_gates())]

    def error(self, address: tuple[str | int, ...], problem: str, fix: str) -> InputError:
        return InputError(self.path or self.id, self.line(*address), problem, fix)

    def resolve(self, name: str) -> Path:
        """The file that the scenario means by a path, with either kind of slash."""
        return (self.path.parent if self.path else Path()) / Path(name.replace("\\", "/")).expanduser()

    @property
    def policy_file(self) -> str | None:
        return self.policy.strip() if self.policy and names_text_file(self.policy) else None

    @property
    def domain_names(self) -> list[str]:
        """What `--voice-domain` selects it by: an import's folder, its domain's name, and `domain` itself."""
        folder = [self.id.partition("__")[0]] if self.source and "__" in self.id else []
        return list(dict.fromkeys([*folder, self.load_domain().name, self.domain or _NO_DOMAIN.name]))

    def editable_copy(self) -> Scenario:
        """A deep copy that shares the file's parsed text, which nobody edits."""
        return self.model_copy(update=copy.deepcopy(dict(self)))

    def without_directions(self) -> Scenario:
        """A copy whose caller waits for its turn, and makes no remarks in passing."""
        lines = [(line, direction_of(line)) for line in self.caller.lines]
        kept = [str(line) if how.needs_an_order else line for line, how in lines if how.kind == "turn"]
        return self.model_copy(update={"caller": self.caller.model_copy(update={"lines": kept})})

    def load_domain(self) -> Domain:
        """The domain, with the scenario's own `tools`."""
        domain = self._named_domain()
        return (
            domain.with_tools(tool.as_tool(name, self.language) for name, tool in self.tools.items())
            if self.tools
            else domain
        )

    def _named_domain(self) -> Domain:
        if self.domain is None:
            return _NO_DOMAIN
        domain = registry.load("domain", self.domain)
        if not isinstance(domain, Domain):
            raise SetupError(f"{self.domain} is a {type(domain).__name__}, not a Domain")
        return domain

    def open_db(
        self, *, connect: Callable[[State], Any] | None = None, snapshot: Callable[[Any], State] | None = None
    ) -> ToolDB:
        """A fresh, seeded database.

        To put tools on a database of your own, give both: `connect(seed)` makes a new one and returns what the tools
        get as `db`, and `snapshot(db)` reads it out as JSON data. They replace the domain's own.
        """
        if (connect is None) != (snapshot is None):
            raise TypeError("give both `connect` and `snapshot`, or neither")
        domain = self.load_domain()
        connect, snapshot = connect or domain.connect, snapshot or domain.snapshot
        seed, user_seed = self.load_seed(), self.load_seed("user")

        def open_stores() -> dict[Side, Store]:
            own = OwnStore(connect(plain_copy(seed)), snapshot) if connect and snapshot else None
            return {"agent": own or MemoryStore(seed), "user": MemoryStore(user_seed)}

        policy = read_text(self.resolve(self.policy_file)) if self.policy_file else self.policy or domain.policy
        db = ToolDB(domain, open_stores, policy=policy, now=self.now)
        db.faults = FaultQueue(self.faults)
        for index, step in enumerate(self.setup):
            try:
                db.set_up(step.call, step.args, step.side)
            except Exception as error:
                problem = f"set-up call {step.call} failed: {error}"
                raise self.error(("setup", index), problem, "check its arguments against the seed") from error
        return db

    def load_seed(self, side: Side = "agent") -> State:
        """`db` or `user_db`, merged. Nobody may change the result."""
        try:
            return load_seed(self._seed_parts(side), self._named_domain(), side, self.today)
        except SeedError as error:
            raise self.seed_error(error, side) from None

    def seed_error(self, error: SeedError, side: Side = "agent") -> InputError:
        """The same error, with the file and the line that hold its address."""
        key, parts = _SEED_KEYS[side], self._seed_parts(side) or [{}]
        index = part_holding(parts, error.address)
        if isinstance(part := parts[index], Path):
            return read_document(part).error(error.address, error.problem, error.fix)
        in_a_list = self._document is not None and (key, index) in self._document.lines
        start = (key, index) if in_a_list else (key,)
        return self.error((*start, *error.address), error.problem, error.fix)

    def _seed_parts(self, side: Side) -> list[Path | dict[str, Any]]:
        return [self.resolve(part) if isinstance(part, str) else part for part in getattr(self, _SEED_KEYS[side])]
