"""`voiceeval pin PATH...`: write each scenario's expected outcome down beside it."""

from __future__ import annotations

import argparse
import asyncio
import json
import re
from collections import defaultdict
from collections.abc import Callable
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

from pytest_voiceeval.backends.portable import MARKED_ID, loose_ids, settle_ids
from pytest_voiceeval.cli._common import scenarios_in
from pytest_voiceeval.config import load_project
from pytest_voiceeval.errors import InputError, display_path, printable
from pytest_voiceeval.language import language_of
from pytest_voiceeval.record.model import Record, States
from pytest_voiceeval.record.store import load_record, load_results, trial_folder
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.tooldb.compare import differences
from pytest_voiceeval.tooldb.db import effect_totals
from pytest_voiceeval.trial.expected import work_out
from pytest_voiceeval.trial.pins import Pin, pin_file, read_pin, undated, write_pin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Commit the NAME.pin.json files. Pin again to accept an intended change."
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="scenario files or folders")
    parser.add_argument(
        "--from",
        dest="source",
        type=Path,
        metavar="FOLDER",
        help="take the state from a call that you accept, in place of the reference: a trial's folder, or a run's",
    )


def run(args: argparse.Namespace) -> int:
    """Exits 1 if some scenario could not be pinned."""
    load_project(args.paths[0])
    trials = cache(_trials_in)
    written = same = failed = 0
    for scenario in scenarios_in(args.paths):
        try:
            if isinstance(scenario, InputError):
                raise scenario
            file, old = pin_file(scenario), read_pin(scenario, dated=False)
            if old and old.accepted and not args.source:
                print(printable(f"{scenario.id}: kept the pin of a call that you accepted; --from replaces it"))
                same += 1
                continue
            pin = _from_call(scenario, args.source, trials) if args.source else asyncio.run(_from_reference(scenario))
            if file is None or pin is None:
                print(printable(f"{scenario.id}: no reference to pin; name a call that you accept with --from"))
            elif pin == old:
                same += 1
            elif old and _empties(scenario, old, pin):
                problem = "the new pin would expect no change at all to the database, in place of this one's"
                raise InputError(file, None, problem, "if that is meant, delete this file and pin again")
            else:
                write_pin(file, pin)
                print(printable(f"wrote {display_path(file)}{_dropped(old, pin)}"))
                written += 1
        except InputError as error:
            print(printable(f"error: {error}"))
            failed += 1
    print(f"{written} pinned, {same} unchanged, {failed} with errors")
    return int(failed > 0)


def _empties(scenario: Scenario, old: Pin, new: Pin) -> bool:
    loses_the_state = bool(old.tables) and not new.tables and scenario.expect.db == "reference"
    return loses_the_state or (new.is_empty and not old.is_empty)


def _dropped(old: Pin | None, new: Pin) -> str:
    gone = sorted({*old.db, *old.added, *old.removed} - {*new.db, *new.added, *new.removed}) if old else []
    return f", which no longer expects a change to {', '.join(gone)}" if gone else ""


async def _from_reference(scenario: Scenario) -> Pin | None:
    if not any(step.call for step in scenario.reference):
        return None
    db = scenario.open_db()
    try:
        expected = await work_out(scenario, db, language_of(scenario.language), pinned=False)
    finally:
        db.close()
    rules = db.domain.compare | scenario.expect.compare
    pin = Pin.between(expected.seed, expected.end, effect_totals(expected.reference), rules)
    pin.effects = pin.effects if scenario.expect.effects else {}
    pin = undated(pin, scenario, scenario.today)
    # `expect.db` is written down already.
    return pin if scenario.expect.db == "reference" else pin.model_copy(update={"db": {}})


def _trials_in(run: Path) -> dict[str, list[Path]]:
    """The folders of each scenario's scored trials."""
    found = defaultdict(list)
    for result in load_results(run):
        if result.verdict.outcome != "error":
            found[result.scenario].append(trial_folder(run, result.key, result.trial))
    return found


def _from_call(scenario: Scenario, folder: Path, trials: Callable[[Path], dict[str, list[Path]]]) -> Pin:
    """From one trial, or from all of a run's trials of the scenario if they agree."""
    if scenario.expect.db != "reference":
        problem = "`expect.db` sets the end state, so the pin of a call would not be used"
        raise scenario.error(("expect", "db"), problem, "remove `expect.db`, and pin again")
    folders = [folder] if (folder / "record.json").is_file() else trials(folder).get(scenario.id, [])
    records = [record for record in map(load_record, folders) if record.scenario.id == scenario.id]
    if not records:
        raise InputError(folder, None, f"no call of {scenario.id} is here", "name one of its trials' folders")
    loose = loose_ids([record.as_pin for record in records])
    first, pin = records[0], _of_record(records[0], loose)
    ours = first.db.get("agent", States())
    for record in records[1:]:
        final = record.db.get("agent", States()).final
        found = differences(ours.final, final, first.compare, ours.seed, first.reader)
        if found and _of_record(record, loose) != pin:
            problem = f"the calls of {scenario.id} left different states"
            raise InputError(folder, None, problem, f"name the one that you accept, such as {display_path(folders[0])}")
    marks = sorted(set(MARKED_ID.findall(json.dumps(first.as_pin))))
    if replaced := [mark.rstrip("#?") for mark in marks if mark in loose]:
        advice = "" if records[1:] else ". If one of them is always the same, write it in the pin, or pin several calls"
        print(printable(f"{scenario.id}: any id will pass in place of {', '.join(replaced)}{advice}"))
    if not records[1:] and (kept := [mark.rstrip("?") for mark in marks if mark not in loose]):
        advice = "If the bot makes one up, write <id> in the pin, or pin several calls"
        print(printable(f"{scenario.id}: these codes are pinned as they are: {', '.join(kept)}. {advice}"))
    pin = undated(pin, scenario, first.today or scenario.today)
    given = json.dumps([scenario.model_dump(mode="json"), scenario.load_seed()])
    days = re.findall(r"\d{4}-\d\d-\d\d", pin.model_dump_json()) if first.has_backend else []
    if days := sorted({day for day in days if day > date.today().isoformat() and day not in given}):
        advice = "If the bot counts one from today, write it in the pin like <now+30d>"
        print(printable(f"{scenario.id}: these dates are pinned as they are: {', '.join(days)}. {advice}"))
    times = re.findall(r"(?<![\d:+-])\d\d?:\d\d", pin.model_dump_json()) if first.has_backend else []
    if times := sorted(
        {
            time
            for time in times
            if not (time in given or first.reader.mentions(scenario.caller.model_dump_json(), time))
        }
    ):
        advice = "If the bot counts one from the present, write it in the pin like <now+20m>"
        print(printable(f"{scenario.id}: these times are pinned as they are: {', '.join(times)}. {advice}"))
    return pin


def _of_record(record: Record, loose: set[str]) -> Pin:
    seeds, ends = ({side: getattr(found, name) for side, found in record.db.items()} for name in ("seed", "final"))
    pin = Pin.between(seeds, ends, effect_totals(record.calls), record.compare)
    on_the_backend: dict[str, Any] = {} if record.as_pin is None else {"db": {}} | settle_ids(record.as_pin, loose)
    return pin.model_copy(update={"accepted": True} | on_the_backend)
