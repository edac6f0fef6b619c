"""`voiceeval list PATH...`"""

from __future__ import annotations

import argparse
import json
import sys
from collections import defaultdict
from pathlib import Path

from pytest_voiceeval.cli._common import scenarios_in
from pytest_voiceeval.config import load_project
from pytest_voiceeval.errors import InputError, counted, display_path, printable
from pytest_voiceeval.scenario.model import Scenario


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, default=[Path()], metavar="PATH", help="default: this folder")
    parser.add_argument("--json", action="store_true", help="print [{id, domain, tags, path}]")


def run(args: argparse.Namespace) -> int:
    load_project(args.paths[0])
    scenarios: list[Scenario] = []
    broken = False
    for found in scenarios_in(args.paths):
        if isinstance(found, InputError):
            print(printable(str(found)), file=sys.stderr)
            broken = True
        else:
            scenarios.append(found)
    if args.json:
        rows = [
            {"id": s.id, "domain": s.domain, "tags": s.tags, "path": display_path(s.path or Path())} for s in scenarios
        ]
        print(json.dumps(rows, indent=1))
    else:
        _print_by_domain(scenarios)
    return 2 if broken else 0


def _print_by_domain(scenarios: list[Scenario]) -> None:
    domains = defaultdict(list)
    for scenario in scenarios:
        domains[scenario.domain_names[0]].append(scenario)
    for name, members in sorted(domains.items()):
        print(printable(f"{name} ({len(members)})"))
        width = max(len(scenario.id) for scenario in members)
        for scenario in members:
            print(printable(f"  {scenario.id:{width}}  {' '.join(scenario.tags)}".rstrip()))
    print(f"{len(scenarios)} scenarios in {counted(len(domains), 'domain')}")
