"""`voiceeval merge RUN... --out DIR`: one run from its shards, and the gate on the whole."""

from __future__ import annotations

import argparse
import time
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

from pytest_voiceeval.cli._common import add_gate_arguments, how_to_settle, rules_from
from pytest_voiceeval.errors import display_path, listed, printable
from pytest_voiceeval.files import write_atomically
from pytest_voiceeval.gate.baselines import refuse_as_its_own, refuse_to_replace
from pytest_voiceeval.gate.decide import Gate
from pytest_voiceeval.gate.figures import Figures
from pytest_voiceeval.record.roster import load_roster
from pytest_voiceeval.record.store import load_results
from pytest_voiceeval.reports.terminal import gate_lines, summary_lines
from pytest_voiceeval.reports.write import summarize_run, write_reports
from pytest_voiceeval.run.folder import hold
from pytest_voiceeval.run.merge import check_mergeable, join, shard_rules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The gate that the shards were given is applied to the whole; an option here replaces theirs."
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help="each shard's folder")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: a new folder under voiceeval-runs/")
    parser.add_argument("--baseline", type=Path, action="append", metavar="RUN", help="main's run; several are pooled")
    add_gate_arguments(parser)
    parser.add_argument("--junitxml", type=Path, metavar="FILE", help="write the gate's verdict as a testcase")


def run(args: argparse.Namespace) -> int:
    """Exits 1 if the gate does not pass; with no gate, if a test failed in a shard or a call was not placed."""
    out = args.out or Path("voiceeval-runs", f"{time.strftime('%Y%m%d-%H%M%S')}-merged")
    check_mergeable(args.runs, out)
    inherited = shard_rules(args.runs)
    rules = rules_from(args, inherited)
    if rules:
        refuse_to_replace(rules.baseline_paths, out, "--out")
        refuse_as_its_own(rules.baseline_paths, args.runs)
    with hold(out):
        seconds = join(args.runs, out)
        results = load_results(out)
        summary = summarize_run(out, results, seconds)
        if rules:
            gate = Gate(rules)
            gate.save(out)
            summary["gate"] = gate.decide(Figures.model_validate(summary))
        write_reports(out, results, summary)
    gated = list(gate_lines(summary["gate"])) if rules else []
    problems = _shard_failures(out, summary["not_run"]) if rules is None or inherited else []
    cases = {"gate": (gated, summary["gate"]["verdict"] != "passed")} if rules else {}
    if problems or not rules:
        cases["shards"] = problems, bool(problems)
    if args.junitxml:
        write_atomically(args.junitxml, _junit(cases))
    advice = how_to_settle(gate, Figures.model_validate(summary), out, summary["gate"]["verdict"]) if rules else ()
    report = f"report: {printable(display_path(out / 'report.html'))}"
    print("\n".join([*summary_lines(summary), *advice, *problems, report]))
    return int(any(failed for _, failed in cases.values()))


def _shard_failures(run: Path, not_run: int) -> list[str]:
    """What failed the shards, besides their gate."""
    failed = load_roster(run).failed
    lines = [printable(f"failed in a shard: {listed(failed)}")] if failed else []
    return lines + ([f"calls that a shard did not place: {not_run}"] if not_run and not Gate.load(run) else [])


def _junit(cases: Mapping[str, tuple[list[str], bool]]) -> bytes:
    """A testcase for each name, given its lines and whether it failed."""
    suites = ElementTree.Element("testsuites")
    counts = {"tests": str(len(cases)), "failures": str(sum(failed for _, failed in cases.values())), "errors": "0"}
    suite = ElementTree.SubElement(suites, "testsuite", counts, name="voiceeval")
    for name, (lines, failed) in cases.items():
        case = ElementTree.SubElement(suite, "testcase", classname="voiceeval", name=name)
        message = {"message": lines[0]} if failed else {}
        ElementTree.SubElement(case, "failure" if failed else "system-out", message).text = "\n".join(lines)
    document: bytes = ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)
    return document
