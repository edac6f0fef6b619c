"""The gate's options, which `compare` and `merge` share."""

from __future__ import annotations

import argparse
from pathlib import Path

from pytest_voiceeval.config import load_project
from pytest_voiceeval.gate.rules import Rules, read_rules


def add_gate_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--min-pass", metavar="SHARE", help="that must pass: 0.8 or 80%% overall, or each:0.66")
    parser.add_argument("--watch", metavar="SCORES", help="that must not get worse, such as faithfulness,latency:100")
    parser.add_argument("--max-errors", metavar="SHARE", help="beyond which the run is inconclusive (default 10%%)")


def rules_from(args: argparse.Namespace, inherited: Rules | None = None) -> Rules | None:
    if args.watch:
        load_project(Path.cwd())  # The project's own metrics say which way is worse.
    return read_rules(vars(args), "--", inherited)
