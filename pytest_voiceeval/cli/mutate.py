"""`voiceeval mutate PATH...`"""

from __future__ import annotations

import argparse
import asyncio
import json
import sys
from collections import defaultdict
from pathlib import Path

from pytest_voiceeval.cli._common import scenarios_in
from pytest_voiceeval.config import Settings, load_project
from pytest_voiceeval.errors import CannotRun, InputError, printable
from pytest_voiceeval.experiments.altered_writes import alter_writes
from pytest_voiceeval.experiments.mutants import MutationResult, mutate
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.trial.own_bot import own_bot


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="scenario files or folders")
    parser.add_argument("--json", action="store_true", help="print each scenario's caught and survived faults")
    parser.add_argument("--agent", help="the profile whose own tools the scenarios are for; default: the project's")
    parser.add_argument("--strict", action="store_true", help="exit 1 if a fault survives")


def run(args: argparse.Namespace) -> int:
    project, outcomes, broken = load_project(args.paths[0], args.agent), dict[str, MutationResult](), False
    tools, used = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for scenario in scenarios_in(args.paths):
        try:
            if isinstance(scenario, InputError):
                raise scenario
            try:
                outcomes[scenario.id] = asyncio.run(_mutate(scenario, project))
            except CannotRun as reason:
                print(printable(f"{scenario.id}: left out, since {reason}"), file=sys.stderr)
                continue
        except InputError as error:
            print(printable(f"error: {error}"), file=sys.stderr)
            broken = True
            continue
        domain = scenario.load_domain()
        tools[domain.name] |= set(domain.tools["agent"])
        used[domain.name] |= outcomes[scenario.id].used
    survived = sum(len(outcome.survived) for outcome in outcomes.values())
    if args.json:
        kinds = ("caught", "survived")
        listed = {id_: {kind: [m.fault for m in getattr(o, kind)] for kind in kinds} for id_, o in outcomes.items()}
        print(json.dumps(listed, indent=1))
    else:
        for id_, outcome in outcomes.items():
            for mutant in outcome.survived:
                print(printable(f"{id_}: survived: {mutant.fault}\n  caught by, under `expect`: {mutant.fix}"))
        for name in tools:
            if unused := sorted(tools[name] - used[name]):
                print(printable(f"{name}: no scenario uses {', '.join(unused)}"))
        caught = sum(len(outcome.caught) for outcome in outcomes.values())
        print(f"{caught + survived} faults in {len(outcomes)} scenarios: {caught} caught, {survived} survived")
    if not any(outcome.caught or outcome.survived for outcome in outcomes.values()):
        print("error: no fault was tried, so nothing is known of the gates", file=sys.stderr)
        return 1
    return int(broken or (args.strict and survived > 0))


async def _mutate(scenario: Scenario, project: Settings) -> MutationResult:
    bot = own_bot(scenario, project)
    return await (alter_writes(scenario, project, bot) if bot else mutate(scenario, project))
