"""What a call should leave behind, and what it did leave, read from the database into the record."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from pytest_voiceeval.backends.made_up import is_label
from pytest_voiceeval.language import Language
from pytest_voiceeval.language.folding import fold
from pytest_voiceeval.record.expectation import REFERENCE_FAILED
from pytest_voiceeval.record.model import Observation, States
from pytest_voiceeval.scenario.expect import StateCheck
from pytest_voiceeval.scenario.load import EXPECTED_DB_WORDS
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.scenario.seeds import read_state
from pytest_voiceeval.tooldb.compare import Comparison, Difference, differences
from pytest_voiceeval.tooldb.copy_on_write import Draft, State, merge, plain_copy, touched_rows
from pytest_voiceeval.tooldb.db import SIDES, ToolDB, ToolResult
from pytest_voiceeval.tooldb.paths import Address, assign, find, format_path, hides, parse_path
from pytest_voiceeval.tooldb.tool import Side
from pytest_voiceeval.trial.pins import Pin, pin_file, read_pin


@dataclass
class Expected:
    """The seed, the state that a call should leave, and the reference's calls."""

    seed: dict[Side, State]
    end: dict[Side, State]
    reference: list[ToolResult]
    pin: Pin | None = None

    def beside(self, db: ToolDB) -> dict[Side, States]:
        """The seed, the expected state and the database's own, for the sides on which any of them differ."""
        cut = {side: touched_rows(self.seed[side], self.end[side], db.state(side)) for side in SIDES}
        return {side: States(seed=s, expected=e, final=f) for side, (s, e, f) in cut.items() if s or e or f}


async def work_out(scenario: Scenario, db: ToolDB, language: Language, *, pinned: bool = True) -> Expected:
    """Replay the reference on a twin of `db`, which must not have been used yet. Raises `InputError`.

    The scenario's pin, if it has one and that is not turned off, replaces what the reference left.
    """
    seed = {side: db.state(side) for side in SIDES}
    _refuse_misspelt_tables(scenario, seed)
    twin = db.twin()
    try:
        reference = []
        for index, step in enumerate(scenario.reference):
            if step.call is not None:
                reference.append(result := await twin.acall(step.call, step.args, step.side))
                if result.ok == step.fails:
                    problem = "succeeds" if result.ok else f"fails: {result.value['message']}"
                    fix = "remove `fails`" if result.ok else "mend its arguments or the seed, or add `fails: true`"
                    raise scenario.error(("reference", index), f"{REFERENCE_FAILED} {step.call} {problem}", fix)
        end = {side: twin.state(side) for side in SIDES}
    finally:
        twin.close()
    pin, file = read_pin(scenario) if pinned else None, pin_file(scenario)
    if pin and file:
        end = pin.applied(seed, file)
    pinned_end, wanted = end["agent"], scenario.expect.db
    if wanted == "unchanged":
        end = seed | {"agent": _with_sign_in(seed["agent"], end["agent"], db)}
    elif isinstance(wanted, dict):
        end["agent"] = _changed(scenario, _with_sign_in(seed["agent"], end["agent"], db), wanted)
    elif wanted not in EXPECTED_DB_WORDS:
        end["agent"] = read_state(scenario.resolve(wanted), scenario.today)
    if pin and file:
        rules = db.domain.compare | scenario.expect.compare
        overridden = differences(pinned_end, end["agent"], rules, seed["agent"], language)
        _refuse_override(scenario, pin, file, rules, overridden)
    return Expected(seed, end, reference, pin)


def tables_in_gates(scenario: Scenario) -> frozenset[str]:
    """The agent's tables that `expect` or the pin names. Raises `InputError`."""
    wanted, pin = scenario.expect.db, read_pin(scenario)
    paths = [check.path for check in scenario.expect.state if check.path and check.side == "agent"]
    paths += wanted if isinstance(wanted, dict) else ()
    names = {str(parse_path(path)[0]) for path in paths} | (pin.tables if pin else set())
    is_file = isinstance(wanted, str) and wanted not in EXPECTED_DB_WORDS
    return frozenset(names.union(read_state(scenario.resolve(str(wanted))) if is_file else ()))


def _refuse_misspelt_tables(scenario: Scenario, seed: dict[Side, State]) -> None:
    """A check that something is absent always holds of a table that is never there."""
    for index, check in enumerate(scenario.expect.state):
        table, known = str(parse_path(check.path or "*")[0]), list(seed[check.side])
        if check.equals in (None, {}, []) and table not in known and (near := get_close_matches(table, known, 1, 0.85)):
            fix = f"did you mean {near[0]!r}? If not, add `{table}: {{}}` to the seed"
            raise scenario.error(("expect", "state", index), f"the seed has no table {table!r}", fix)


def stated_addresses(scenario: Scenario) -> set[Address]:
    """The address of each value that `expect.db` or the pin writes out."""
    pin = read_pin(scenario)
    lists = [(name,) for name in (*pin.added, *pin.removed)] if pin else []
    return {*_addresses(scenario.expect.db), *_addresses(pin.db if pin else None), *lists}


def _addresses(changes: object, at: Address = ()) -> Iterator[Address]:
    for key, value in changes.items() if isinstance(changes, dict) else ():
        yield (address := (*at, key) if at else parse_path(key))
        yield from _addresses(value, address)


def _refuse_override(
    scenario: Scenario, pin: Pin, file: Path, rules: Comparison, disagreements: list[Difference]
) -> None:
    """`expect.db` and a pin both set the end state, so they must agree. A part that is turned off gets a warning."""
    expect = scenario.expect
    if pin.tables and disagreements:
        problem = f"`expect.db` and {file.name} disagree on {format_path(disagreements[0].address)}"
        raise scenario.error(("expect", "db"), problem, "remove `expect.db` to use the pin, or delete the pin")
    pinned = [*map(parse_path, pin.db), *((name,) for name in {*pin.added, *pin.removed})]
    for key, setting, part, is_off in (
        ("db", "db: ignore", "the end state", pin.tables and expect.db == "ignore"),
        ("effects", "effects: false", "the effects", pin.effects and not expect.effects),
        (
            "compare",
            "compare.ignore",
            "a change",
            any(hides(pattern, at) for pattern in rules.ignore for at in pinned),
        ),
    ):
        if is_off:
            problem, fix = (
                f"`{setting}` leaves {part} in {file.name} unchecked",
                "remove it, or take that out of the pin",
            )
            warnings.warn(str(scenario.error(("expect", key), problem, fix)), stacklevel=1)


def observe(check: StateCheck, db: ToolDB) -> Observation:
    if check.path is not None:
        state, address = db.state(check.side), parse_path(check.path)
        values = list(find(state, address))
        if not values and (near := _misspelt(state, address)):
            return Observation(error=f"KeyError: there is no {address[-1]!r}, but there is {near!r}")
        return Observation(values=values)
    try:
        return Observation(values=[db.ask(str(check.predicate), check.args, check.side)])
    except Exception as error:
        return Observation(error=f"{type(error).__name__}: {error}")


def _misspelt(state: State, address: Address) -> str | None:
    """The field that a path's last key is but for its case or its underscores. A check for nothing would miss it."""
    fields = (str(key) for row in find(state, address[:-1]) if isinstance(row, dict) for key in row)
    return next((key for key in fields if fold(key) == fold(str(address[-1])) != ""), None)


def _with_sign_in(seed: State, end: State, db: ToolDB) -> State:
    """The seed, with the reference's rows in the tables that only ever gain some, such as who was authenticated."""
    return seed | {table: end[table] for table in db.domain.compare.at_least if table in end}


def _is_missing_row(seed: State, address: Address) -> bool:
    table = seed.get(str(address[0]))
    is_row = len(address) == 2 and isinstance(table, dict) and all(isinstance(row, dict) for row in table.values())
    return is_row and table is not None and str(address[1]) not in table


def _changed(scenario: Scenario, seed: State, changes: State) -> State:
    draft = Draft(seed)
    for path, value in changes.items():
        if pattern := next((p for p in scenario.expect.compare.ignore if hides(p, parse_path(path))), None):
            problem = f"`compare` ignores {pattern}, so {path} would never be checked"
            raise scenario.error(("expect", "db", path), problem, "remove one of them")
        try:
            address = parse_path(path)
            if is_label(address[-1]) and isinstance(next(find(draft, address[:-1]), None), list):
                address, value = address[:-1], {address[-1]: value}
            before = next(find(draft, address), None)
            if value is None and _is_missing_row(seed, address):
                problem = f"the seed has no row {path}, so a call that removes nothing would pass"
                raise scenario.error(("expect", "db", path), problem, "check the key against the seed")
            if isinstance(before, list) and isinstance(value, dict) and value and all(map(is_label, value)):
                value = [*before, *value.values()]  # New rows of a list.
            # As between seeds, tables merge. An empty one could only be meant to empty its place.
            after = merge(before, value) if value and isinstance(value, dict) and isinstance(before, dict) else value
            assign(draft, address, plain_copy(after))
        except (IndexError, TypeError):
            problem = f"the seed has nothing for {path} to go in"
            raise scenario.error(("expect", "db", path), problem, "check the path against the seed") from None
    return draft.commit()
