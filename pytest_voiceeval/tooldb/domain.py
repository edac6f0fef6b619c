'''A domain: a policy and the tools that go with it.

    shop = Domain("shop", policy="Cancel an order only when the caller has agreed.")

    @shop.tool
    def cancel_order(db, order_id: str) -> dict:
        """Cancel an order that has not shipped."""
        if order_id not in db["orders"]:
            raise ToolError("No such order.")
        db["orders"][order_id]["status"] = "cancelled"
        return db["orders"][order_id]

Any function of a domain may take `db` (its own side's database) and `ctx` (a `ToolContext`).
'''

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar, overload

from pytest_voiceeval.files import read_text
from pytest_voiceeval.language.vocabulary import Vocabulary
from pytest_voiceeval.tooldb.compare import Comparison
from pytest_voiceeval.tooldb.copy_on_write import State
from pytest_voiceeval.tooldb.methods import as_function, public_methods
from pytest_voiceeval.tooldb.paths import Address
from pytest_voiceeval.tooldb.schemas import SchemaTool, read_declaration, with_injected
from pytest_voiceeval.tooldb.tool import Side, Tool, ToolContext

_F = TypeVar("_F", bound=Callable[..., Any])


class SeedError(Exception):
    """Raised by `prepare` or a backend. The scenario finds the file and the line that hold the address."""

    def __init__(self, address: Address, problem: str, fix: str) -> None:
        super().__init__(address, problem, fix)
        self.address, self.problem, self.fix = address, problem, fix


class Domain:
    """A policy, and the tools that an agent and its caller may call.

    Args:
        policy: What the agent is told, as text or the path of a text file.
        compare: Where end states may differ: a `Comparison`, or its fields as a mapping.
        synonyms: The trade's terms, each with the other words for it: `{"confirmation number": ["PNR"]}`.
        codes: Its kinds of code, each with a regular expression: `{"confirmation number": "[A-Z0-9]{6}"}`.
        extra_args: Whether an argument that a tool does not know is an error.
        prepare: Makes a seed whole, such as by filling in defaults. Runs once a process for each seed and side, and
            must return new data rather than change what it is given.
        on_open: Runs at the start of each trial, before the scenario's `setup`.
        sync: Runs after each set-up function and successful tool call, to keep the two sides in step.
        connect: With `snapshot`, puts the tools on a database of your own. `connect(seed)` makes a new one for each
            trial, and returns what the tools get as `db`.
        snapshot: `snapshot(db)` reads that database out as JSON data.
    """

    def __init__(
        self,
        name: str,
        policy: str | Path = "",
        *,
        compare: Comparison | Mapping[str, list[str]] | None = None,
        synonyms: Mapping[str, list[str]] | None = None,
        codes: Mapping[str, str] | None = None,
        extra_args: Literal["forbid", "ignore"] = "forbid",
        prepare: Callable[[State, Side], State] | None = None,
        on_open: Callable[[ToolContext], None] | None = None,
        sync: Callable[[ToolContext], None] | None = None,
        connect: Callable[[State], Any] | None = None,
        snapshot: Callable[[Any], State] | None = None,
    ) -> None:
        if (connect is None) != (snapshot is None):
            raise TypeError("give both `connect` and `snapshot`, or neither")
        self.name = name
        self.policy_file = policy if isinstance(policy, Path) else None
        self.connect, self.snapshot = connect, snapshot
        self.policy = read_text(policy) if isinstance(policy, Path) else policy
        self.compare = Comparison.model_validate(compare or {})
        self.vocabulary = Vocabulary(synonyms=dict(synonyms or {}), codes=dict(codes or {}))
        self.prepare, self.on_open, self.sync = prepare, on_open, sync
        self._extra_args = extra_args
        self.tools: dict[Side, dict[str, Tool]] = {"agent": {}, "user": {}}
        self.setups: dict[Side, dict[str, Tool]] = {"agent": {}, "user": {}}
        self.predicates: dict[Side, dict[str, Tool]] = {"agent": {}, "user": {}}

    @classmethod
    def from_object(
        cls,
        source: object,
        policy: str | Path = "",
        *,
        snapshot: Callable[[Any], State],
        connect: Callable[[State], Any] | None = None,
        tools: Iterable[str] | Mapping[str, Mapping[str, Any]] | None = None,
        refusals: type[Exception] | Iterable[type[Exception]] = (),
        name: str | None = None,
        **options: Any,
    ) -> Domain:
        """Make a domain of an existing class's methods. Each trial gets an instance of its own.

        Args:
            source: The class, or an instance of it.
            snapshot: Reads an instance's state out as JSON data.
            connect: Makes an instance from the seed. By default the class is called with the seed.
            tools: The methods' names, or a mapping of names to the options of `tool`. By default, the public ones.
            refusals: The exceptions by which the class refuses. Any other is a crash.
        """
        kind = source if isinstance(source, type) else type(source)
        domain = cls(name or kind.__name__.lower(), policy, connect=connect or kind, snapshot=snapshot, **options)
        refused = (refusals,) if isinstance(refusals, type) else tuple(refusals)
        for method in public_methods(kind) if tools is None else tools:
            chosen = tools[method] if isinstance(tools, Mapping) else {}
            domain.tool(**{"name": method, **chosen})(as_function(kind, method, refused))
        return domain

    @classmethod
    def from_schemas(
        cls,
        name: str,
        schemas: Iterable[Any],
        handler: Callable[..., Any] | Mapping[str, Callable[..., Any]],
        policy: str | Path = "",
        *,
        tools: Mapping[str, Mapping[str, Any]] | None = None,
        **options: Any,
    ) -> Domain:
        """Make a domain of the JSON schemas that a bot already gives its model.

        Args:
            schemas: Tools as OpenAI, Anthropic, MCP or Pipecat declare them.
            handler: `handler(name, args)`, or a mapping of names to functions that take the arguments by keyword.
                Either may also take `db` and `ctx`.
            tools: The options of `tool`, by name: `{"escalate": {"transfer": True}}`.
        """
        domain = cls(name, policy, **options)
        for declared in map(read_declaration, schemas):
            tool = declared["name"]
            if not isinstance(handler, Mapping):
                run = with_injected(handler, tool, spread=False)
            elif tool in handler:
                run = with_injected(handler[tool], spread=True)
            else:
                raise ValueError(f"the tool {tool!r} has a schema and no handler")
            domain.tools["agent"][tool] = SchemaTool(run, **declared, **(tools or {}).get(tool, {}))
        if unknown := set(tools or ()) - set(domain.tools["agent"]):
            raise ValueError(f"`tools` names {min(unknown)!r}, which has no schema")
        return domain

    def with_tools(self, tools: Iterable[Tool]) -> Domain:
        """A copy with more tools for the agent. They replace those of the same names."""
        domain = copy.copy(self)
        domain.tools = {**self.tools, "agent": self.tools["agent"] | {tool.name: tool for tool in tools}}
        return domain

    @overload
    def tool(self, function: _F, /) -> _F: ...
    @overload
    def tool(
        self,
        /,
        *,
        name: str | None = None,
        side: Side = "agent",
        transfer: bool = False,
        authenticates: bool = False,
        writes: bool | None = None,
        effects: Mapping[str, str] | None = None,
    ) -> Callable[[_F], _F]: ...
    def tool(self, function: Any = None, /, **options: Any) -> Any:
        """Add a function, sync or async, as a tool.

        Args:
            side: `user` gives the tool to the caller.
            transfer: Success hands the caller to a person, and so ends the call.
            authenticates: Success means that the caller's identity was checked.
            writes: Whether it changes anything. By default, a tool writes if it is seen to.
            effects: What the tool does outside the database, as names and paths into its result, such as
                `{"charged": "receipt.total"}`. Each is totalled over the call and compared with the reference's.
        """
        return self._adder(self.tools, function, options)

    @overload
    def setup(self, function: _F, /) -> _F: ...
    @overload
    def setup(self, /, *, name: str | None = None, side: Side = "agent") -> Callable[[_F], _F]: ...
    def setup(self, function: Any = None, /, *, name: str | None = None, side: Side = "agent") -> Any:
        """Add a function that a scenario's `setup` may call, and that nobody on the call can."""
        return self._adder(self.setups, function, {"name": name, "side": side})

    @overload
    def predicate(self, function: _F, /) -> _F: ...
    @overload
    def predicate(self, /, *, name: str | None = None, side: Side = "agent") -> Callable[[_F], _F]: ...
    def predicate(self, function: Any = None, /, *, name: str | None = None, side: Side = "agent") -> Any:
        """Add a question about the end state that a scenario's `expect.state` may ask."""
        return self._adder(self.predicates, function, {"name": name, "side": side})

    @property
    def declared_writes(self) -> dict[str, bool]:
        """Whether each of the agent's tools writes, for those that say."""
        return {name: tool.writes for name, tool in self.tools["agent"].items() if tool.writes is not None}

    def _adder(self, shelf: dict[Side, dict[str, Tool]], function: Any, options: dict[str, Any]) -> Any:
        def add(function: _F) -> _F:
            given = {key: value for key, value in options.items() if value is not None}
            tool = Tool(function, **{"name": function.__name__, "extra_args": self._extra_args, **given})
            shelf[tool.side][tool.name] = tool
            return function

        return add(function) if function else add
