"""`voiceeval compare BASE... NEW`: the gate, on stored runs."""

from __future__ import annotations

import argparse
from pathlib import Path

from pytest_voiceeval.cli._common import add_gate_arguments, how_to_settle, rules_from
from pytest_voiceeval.gate.baselines import refuse_as_its_own
from pytest_voiceeval.gate.decide import Gate
from pytest_voiceeval.gate.figures import load_figures, summary_file
from pytest_voiceeval.reports.terminal import gate_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "baseline",
        type=Path,
        nargs="+",
        metavar="BASE",
        help="main's run: its folder or its summary.json; several are pooled",
    )
    parser.add_argument("new", type=Path, metavar="NEW", help="the run to test")
    add_gate_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Exits 1 on a regression, and when the runs cannot show that there is none."""
    rules = rules_from(args)
    assert rules, "a baseline makes a gate"
    refuse_as_its_own(rules.baseline_paths, [args.new])
    gate, figures = Gate(rules), load_figures(args.new)
    decision = gate.decide(figures)
    advice = how_to_settle(gate, figures, summary_file(args.new).parent, decision["verdict"])
    print("\n".join([*gate_lines(decision), *advice]))
    return int(decision["verdict"] != "passed")
