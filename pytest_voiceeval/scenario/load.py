"""Reading a scenario file, and finding every mistake that can be found without opening its database."""

from __future__ import annotations

import datetime
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_voiceeval import registry
from pytest_voiceeval.audio.units import RATE
from pytest_voiceeval.errors import InputError, SetupError, did_you_mean, display_path
from pytest_voiceeval.files import UNREAD_FIX, unread_suffix
from pytest_voiceeval.scenario import dates
from pytest_voiceeval.scenario.directions import Directed, direction_of
from pytest_voiceeval.scenario.documents import Document, as_typed, read_document
from pytest_voiceeval.scenario.expect import Said
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.scenario.seeds import has_dates
from pytest_voiceeval.scenario.validation import validate
from pytest_voiceeval.tooldb.domain import Domain
from pytest_voiceeval.tooldb.paths import Address, parse_path
from pytest_voiceeval.tooldb.tool import Side, Tool

EXPECTED_DB_WORDS = ("reference", "unchanged", "ignore")


def load_scenario(path: str | Path) -> Scenario:
    """Raises `InputError`, which names the file, the line and the fix."""
    document = read_document(Path(path).absolute())
    if not isinstance(document.data, dict):
        raise document.error((), "a scenario must be a mapping", "give it at least `caller:` with `lines:` or `goal:`")
    if isinstance(version := document.data.get("format_version"), int) and version > 1:
        raise document.error(("format_version",), f"format {version} is too new", "upgrade pytest-voiceeval")
    # Top-level keys that start with `x-` are there to hold anchors.
    data = {key: value for key, value in document.data.items() if not key.startswith("x-")}
    return scenario_from(Document(document.path, {"id": document.path.stem} | data, document.lines))


def scenario_from(document: Document) -> Scenario:
    scenario = _on(datetime.date.today(), document)
    if _goes_by_the_day(scenario, document):
        scenario._on_any_day = _on(dates.ANY_DAY, document)
    try:
        registry.look_in(document.path.parent.resolve(), scenario.domain or "")
        domain = scenario.load_domain()
    except SetupError as error:
        raise scenario.error(("domain",), str(error), "name a built-in domain, or package.module:object") from error
    _check_now(scenario)
    _check_waits(scenario)
    _check_files(scenario)
    _check_tools(scenario, domain)
    return scenario


def _on(run_day: datetime.date, document: Document) -> Scenario:
    """The scenario as it is on a day. Its own `now` comes before that day."""
    data = document.data
    try:
        if dates.may_have_dates(str(data).encode(errors="replace")):
            now = dates.filled(data.get("now"), run_day, ("now",))
            today = run_day
            with suppress(ValueError):
                today = datetime.date.fromisoformat(str(now)[:10])
            data = dates.filled(data, today) | ({"now": now} if now else {})
    except dates.BadDate as error:
        raise document.error(error.address, str(error), dates.FIX) from None
    scenario = validate(Scenario, Document(document.path, data, document.lines))
    scenario._document, scenario._run_day = document, run_day
    return scenario


def _goes_by_the_day(scenario: Scenario, document: Document) -> bool:
    if scenario.now:
        return "<" in str(document.data["now"])
    names = [name for name in (*scenario.db, *scenario.user_db, scenario.expect.db) if isinstance(name, str)]
    files = [file for file in map(scenario.resolve, names) if os.path.isfile(file)]  # noqa: PTH113
    return any(dates.placeholders(str(document.data), scenario.today)) or any(map(has_dates, files))


def claim_id(scenario: Scenario, taken: dict[str, Scenario]) -> None:
    """Ids name folders, so two that differ only in case would collide on macOS and Windows."""
    first = taken.setdefault(scenario.id.casefold(), scenario)
    if first.path and first.path != scenario.path:
        problem = f"the id {scenario.id!r} is also used by {display_path(first.path)}"
        raise scenario.error(("id",), problem, "give one of them another `id`")


def _check_now(scenario: Scenario) -> None:
    """Refuse a day or a time that does not exist. This is not the model's check, since stored calls must still open."""
    now = scenario.now or ""
    clock = re.match(r"[ T]+(\d+):(\d+)(?::(\d+))? ?([ap]\.?m\b)?", now[10:], re.IGNORECASE)
    try:
        if now:
            datetime.date.fromisoformat(now[:10])
        if clock:
            datetime.time(int(clock[1]), int(clock[2]), int(clock[3] or 0))
        if clock and clock[4] and not 1 <= int(clock[1]) <= 12:
            raise ValueError("with AM or PM the hour must be in 1..12")
    except ValueError as error:
        raise scenario.error(("now",), f"now cannot be {now!r}: {error}", "write a day and a time that exist") from None


def _check_waits(scenario: Scenario) -> None:
    """Refuse a silence or an interruption that the call is too short for."""
    caller, conditions, limit = scenario.caller, scenario.conditions, scenario.time_limit
    # Each moment that is asked for, as the least time into the call at which it can come.
    moments: list[tuple[Address, float]] = []
    waited = 0.0
    for address, line in caller.every_line():
        direction = direction_of(line)
        seconds = direction.wait or direction.interrupt_after or 0
        moments.append((("caller", *address, "wait" if direction.wait else "interrupt_after"), waited + seconds))
        waited += direction.wait if address[0] in ("opening", "lines") else 0
    if conditions.silences:
        moments.append((("conditions", "silence_seconds"), conditions.silence_seconds))
    for address, seconds in moments:
        if seconds >= limit:
            problem = f"this `{address[-1]}` takes the call to {seconds:g} s, and it is cut off at {limit:g} s"
            raise scenario.error(address, problem, "raise `time_limit`, which includes the caller's silences")


def _check_files(scenario: Scenario) -> None:
    if suffix := unread_suffix(scenario.policy or "", scenario.resolve(".")):
        raise scenario.error(("policy",), f"`policy` names a {suffix} file", UNREAD_FIX)
    named: list[tuple[Address, object]] = [(("policy",), scenario.policy_file)]
    named += [((key, i), part) for key in ("db", "user_db") for i, part in enumerate(getattr(scenario, key))]
    expected = scenario.expect.db
    if isinstance(expected, dict):
        for path in expected:
            try:
                parse_path(path)
            except ValueError as error:
                raise scenario.error(("expect", "db", path), "expect.db has a bad path", str(error)) from None
    elif expected not in EXPECTED_DB_WORDS:
        if "." not in expected:
            fix = did_you_mean(expected, EXPECTED_DB_WORDS)
            raise scenario.error(("expect", "db"), f"expect.db cannot be {expected!r}", fix)
        named.append((("expect", "db"), expected))
    for address, name in named:
        if isinstance(name, str):
            require_file(scenario, address, name)
    for address, name in audio_files(scenario):
        require_file(scenario, address, name)
        _check_audio(scenario, address, name)


def audio_files(scenario: Scenario) -> Iterator[tuple[Address, str]]:
    """The noise and the recordings that a scenario names, each with its place in the file."""
    if noise := scenario.conditions.noise_file:
        yield ("conditions", "noise"), noise
    for address, line in scenario.caller.every_line():
        if isinstance(line, Directed) and line.direction.audio:
            yield ("caller", *address, "audio"), line.direction.audio


def _check_audio(scenario: Scenario, address: Address, name: str) -> None:
    from pytest_voiceeval.audio.pcm import read_mono  # Most scenarios can be collected without numpy.

    try:
        pcm = read_mono(scenario.resolve(name))
    except InputError:
        raise scenario.error(
            address, f"{name!r} cannot be read as audio", "name a WAV, FLAC, OGG or MP3 file"
        ) from None
    if len(pcm) < RATE // 10 or not pcm.any():
        raise scenario.error(address, f"{name!r} holds no sound", "name a recording with at least 0.1 s of sound")


def require_file(scenario: Scenario, address: Address, name: str) -> None:
    path = scenario.resolve(name)
    try:
        if path.is_file():
            return
        beside = [file.name for file in path.parent.iterdir() if file.suffix == path.suffix]
    except (OSError, ValueError):
        beside = []
    hint = did_you_mean(path.name, beside)
    fix = "paths start from the scenario's folder" + (f"; {hint}" if hint.startswith("did") else "")
    raise scenario.error(address, f"there is no file {name!r}", fix)


def _check_tools(scenario: Scenario, domain: Domain) -> None:
    for address, name, args, side, shelf in _named_functions(scenario, domain):
        if name not in shelf:
            is_a_gate = "expect" in address and "state" not in address
            if scenario.domain is None and (is_a_gate or address[0] == "faults"):
                continue  # It may be a bot's own tool. Whether the agent reports those is checked before the call.
            raise _unknown_function(scenario, domain, address, name, side, shelf)
        known = shelf[name].spec["parameters"]["properties"] if args else {}
        for key, value in args.items():
            if key in known:
                args[key] = _fit(value, known[key])
            elif "expect" in address:
                fix = (
                    f"list it under `tools.{name}.parameters`"
                    if name in scenario.tools and not known
                    else did_you_mean(key, known)
                )
                raise scenario.error((*address, "args", key), f"{name} has no argument {key!r}", fix)


def _unknown_function(
    scenario: Scenario, domain: Domain, address: Address, name: str, side: Side, shelf: Mapping[str, Tool]
) -> InputError:
    other: Side = "user" if side == "agent" else "agent"
    if scenario.domain is None and not scenario.tools:
        fix = "name the scenario's `domain`"
    elif any(name in functions[other] for functions in (domain.tools, domain.setups, domain.predicates)):
        fix = f"add `side: {other}`"
    else:
        fix = did_you_mean(name, shelf)
    return scenario.error(address, f"unknown tool {name!r} in domain {domain.name}", fix)


def _named_functions(
    scenario: Scenario, domain: Domain
) -> Iterator[tuple[Address, str, dict[str, Any], Side, Mapping[str, Tool]]]:
    expect = scenario.expect
    for i, call in enumerate(scenario.setup):
        yield ("setup", i), call.call, call.args, call.side, domain.tools[call.side] | domain.setups[call.side]
    for i, step in enumerate(scenario.reference):
        if step.call is not None:
            yield ("reference", i), step.call, step.args, step.side, domain.tools[step.side]
    for start, gates in scenario.conduct():
        for key, patterns in (("calls", gates.calls), ("never", gates.never)):
            for i, pattern in enumerate(patterns):
                yield (*start, key, i), pattern.call, pattern.args, pattern.side, domain.tools[pattern.side]
        for i, required in enumerate(gates.calls):
            for name in required.after:
                yield (*start, "calls", i, "after"), name, {}, "agent", domain.tools["agent"] | domain.tools["user"]
        for key, entries in (("says", gates.says), ("never_says", gates.never_says)):
            for i, said in enumerate(map(Said.of, entries)):
                for name in filter(None, (said.after, said.before)):
                    yield (*start, key, i), name, {}, "agent", domain.tools["agent"]
    for i, fault in enumerate(scenario.faults):
        yield ("faults", i), fault.call, {}, "agent", domain.tools["agent"]
    for i, check in enumerate(expect.state):
        if check.predicate is not None:
            yield ("expect", "state", i), check.predicate, check.args, check.side, domain.predicates[check.side]


def _fit(value: Any, schema: Mapping[str, Any]) -> Any:
    """Where a tool takes only text, an unquoted `123456` is the text that was typed."""
    options = schema.get("anyOf", [schema])
    if isinstance(value, list):
        return [_fit(item, options[0].get("items", {})) for item in value]
    if isinstance(value, dict):
        return {key: _fit(item, options[0].get("properties", {}).get(key, {})) for key, item in value.items()}
    return as_typed(value) if {option.get("type") for option in options} - {"null"} == {"string"} else value
