"""Refusing a gate on tool calls that could not fail: we would not see the calls, or the bot has no such tool."""

from __future__ import annotations

import difflib
import re
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path

from pytest_voiceeval.backends.base import Backend
from pytest_voiceeval.backends.own_code import defines, is_in_code
from pytest_voiceeval.errors import SetupError, did_you_mean
from pytest_voiceeval.language.english.fields import snake_case
from pytest_voiceeval.record.model import Record
from pytest_voiceeval.scenario.expect import Said
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.tooldb.compare import differences
from pytest_voiceeval.tooldb.db import ToolDB
from pytest_voiceeval.tooldb.paths import Address, format_path

_LIST_THEM = "correct the name, or list the bot's tools as `own_tools` in its profile"
# A place in the scenario, the problem and the fix.
_Refusal = tuple[Address, str, str]


def refuse_unseen_tools(scenario: Scenario, db: ToolDB, backend: Backend | None) -> None:
    """Before the call. Raises `InputError`."""
    for address, name in _named_tools(scenario):
        if backend is None:
            if not any(name in tools for tools in db.domain.tools.values()):
                fix = "name the scenario's `domain`, or use an agent whose profile has `backend` and `reports_tools`"
                raise scenario.error(address, f"unknown tool {name!r} in domain {db.domain.name}", fix)
        elif name in scenario.tools or name in db.domain.tools["user"]:
            continue
        elif not backend.reports_tools:
            problem = f"`{address[1]}` needs the bot's calls of {name}, and the bot runs its own tools"
            fix = "have it report them and set `reports_tools = true` in its profile, or remove the gate"
            raise scenario.error(address, problem, fix)
        elif backend.own_tools and name not in backend.own_tools:
            problem = f"the bot has no tool {name!r}, by its profile's `own_tools`"
            raise scenario.error(address, problem, did_you_mean(name, backend.own_tools))
    for index, fault in enumerate(scenario.faults if backend else ()):
        if fault.call not in scenario.tools:
            problem = f"{fault.call} cannot be made to fail, since the bot runs its own tools"
            raise scenario.error(("faults", index), problem, "remove the fault, or the profile's `backend`")


def refuse_blind_gates(record: Record, backend: Backend | None, root: Path) -> dict[str, str]:
    """After the call, which shows whether the bot reports its calls, and under which names. Raises `SetupError`.

    Returns a line for the record's `not_applied` on each forbidden tool that the bot is not known to have.
    """
    scenario = record.scenario
    gates = [(address, name) for address, name in _named_tools(scenario) if name not in scenario.tools]
    if backend is None or not gates:
        return {}
    for address, problem, fix in (
        *_unreported(record, gates),
        *_misnamed(record, gates, backend, root),
        *_unknown_arguments(record, root),
    ):
        raise SetupError(str(scenario.error(address, problem, fix)))
    known = {*backend.own_tools, *scenario.tools, *(call.name for call in record.calls)}
    unknown = [p.call for p in scenario.expect.never if p.call not in known and not defines(p.call, root)]
    if unknown:
        problem = f"nothing shows that the bot has a tool {' or '.join(unknown)}"
        message = str(scenario.error(("expect", "never"), problem, _LIST_THEM))
        if not all(is_in_code(name, root) for name in unknown):
            raise SetupError(message)
        warnings.warn(message, stacklevel=1)
    return {f"never {name}": "the bot is not known to have this tool: list its `own_tools`" for name in unknown}


def _unreported(record: Record, gates: list[tuple[Address, str]]) -> Iterator[_Refusal]:
    states = record.db.get("agent")
    if states and not any(call.reported for call in record.calls):
        for changed in differences(states.seed, states.final, record.compare, states.seed, record.reader)[:1]:
            problem = f"{format_path(changed.address)} changed and the bot reported no tool call, so this gate is blind"
            fix = "have the bot report every call; or, if no tool makes that change, add its table to `backend_ignore`"
            yield gates[0][0], problem, fix


def _misnamed(record: Record, gates: list[tuple[Address, str]], backend: Backend, root: Path) -> Iterator[_Refusal]:
    """A name that the bot lacks matters only if it called a tool that the scenario does not account for."""
    reported = {call.name for call in record.calls if call.reported}
    others = reported - {name for _, name in gates}
    if backend.own_tools:
        # A model may ask for a tool that does not exist, and that call fails.
        for name in sorted({call.name for call in record.calls if call.ok} & others - {*backend.own_tools}):
            problem = f"the bot called {name!r}, which its profile's `own_tools` lacks, so the list cannot be trusted"
            yield gates[0][0], problem, "list every tool there, under the name that the bot reports"
        return
    for address, name in (gate for gate in gates if others and gate[1] not in reported):
        forbids = address[1] in ("never", "never_says")
        if alike := _alike(name, others, loosely=forbids):
            yield (
                address,
                f"the bot called {alike!r}, and we cannot tell whether it also has a tool {name!r}",
                _LIST_THEM,
            )
        elif forbids and not defines(name, root):
            problem = f"this project's code defines no {name!r}, which may be the bot's {' or '.join(sorted(others))}"
            yield address, problem, _LIST_THEM


def _unknown_arguments(record: Record, root: Path) -> Iterator[_Refusal]:
    """An argument that no call of a forbidden tool had may be an optional one, or misspelt."""
    for index, pattern in enumerate(record.scenario.expect.never):
        calls = [call for call in record.calls if call.reported and call.name == pattern.call]
        given = {name for call in calls if isinstance(call.args, dict) for name in call.args}
        for name in sorted(pattern.args.keys() - given) if calls else ():
            is_unreadable = any(not isinstance(call.args, dict) for call in calls)
            if is_unreadable or _alike(name, given, loosely=True) or not is_in_code(name, root):
                problem = f"the bot called {pattern.call} with no argument {name!r}, and it may not have one"
                yield (
                    ("expect", "never", index),
                    problem,
                    did_you_mean(name, given) if given else "have the bot report its `args`",
                )


def _named_tools(scenario: Scenario) -> Iterator[tuple[Address, str]]:
    expect = scenario.expect
    for index, required in enumerate(expect.calls):
        yield from ((("expect", "calls", index), name) for name in (required.call, *required.after))
    yield from ((("expect", "never", index), pattern.call) for index, pattern in enumerate(expect.never))
    for gate, entries in (("says", expect.says), ("never_says", expect.never_says)):
        for index, said in enumerate(map(Said.of, entries)):
            yield from ((("expect", gate, index), name) for name in (said.after, said.before) if name)


def _alike(name: str, others: Collection[str], *, loosely: bool) -> str | None:
    """A name that differs only in case or punctuation; or `loosely`, by a slip of the pen or in having fewer words."""

    def words(text: str) -> list[str]:
        return re.findall(r"[^\W_]+", snake_case(text))

    own = words(name)
    for other in sorted(others):
        theirs = words(other)
        ratio = difflib.SequenceMatcher(None, "".join(own), "".join(theirs)).ratio()
        if ratio == 1 or (loosely and (ratio >= 0.85 or {*own} <= {*theirs} or {*theirs} <= {*own})):
            return other
    return None
