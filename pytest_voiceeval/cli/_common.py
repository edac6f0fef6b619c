"""What the commands share: finding scenarios, and the gate's options."""

from __future__ import annotations

import argparse
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_voiceeval.config import load_project
from pytest_voiceeval.errors import InputError, counted, printable
from pytest_voiceeval.gate.decide import Gate
from pytest_voiceeval.gate.figures import Figures
from pytest_voiceeval.gate.rules import DEFAULT_ALPHA, Rules, read_rules
from pytest_voiceeval.record.roster import load_roster
from pytest_voiceeval.scenario.load import claim_id, load_scenario
from pytest_voiceeval.scenario.model import Scenario
from pytest_voiceeval.scenario.sniff import find_scenarios


def scenarios_in(paths: Sequence[Path]) -> Iterator[Scenario | InputError]:
    """Each scenario, or what is wrong with it. Raises `InputError` for a path that has none."""
    taken: dict[str, Scenario] = {}
    for path in paths:
        files = list(find_scenarios(path)) if path.exists() else []
        if not files:
            problem = "there are no scenarios here" if path.exists() else "there is no such file or folder"
            raise InputError(path, None, problem, "name a scenario's YAML file, or a folder of them")
        for file in files:
            try:
                scenario = load_scenario(file)
                claim_id(scenario, taken)
            except InputError as error:
                yield error
            else:
                yield scenario


def how_to_settle(gate: Gate, figures: Figures, run: Path, verdict: object) -> Iterator[str]:
    """The command that places the calls for which a stored run's verdict waits, such as those on its suspects."""
    if verdict != "inconclusive" or not (calls := gate.unconfirmed(figures) + figures.total("not_run")):
        return
    roster, most = load_roster(run), f"up to about {counted(calls, 'further call')}"
    words = [*roster.arguments, f"--voice-resume={run.resolve()}"]
    words += [f"--voice-baseline={path}" for path in gate.rules.baseline_paths]
    words += [f"--voice-alpha={gate.rules.false_alarms:g}"] if gate.rules.false_alarms != DEFAULT_ALPHA else []
    watched = ",".join(one.name + ("" if one.margin is None else f":{one.margin:g}") for one in gate.rules.watch)
    words += [f"--voice-watch={watched}"] if watched else []
    words += ["--voice-early-stop"] if figures.sequential else []
    if roster.calls:
        yield f"To settle that with {most}, run this in pytest's root folder, and then compare again:"
        yield printable(f"  pytest {shlex.join(words)}")
    else:
        yield f"To settle that with {most}, repeat the run's command with --voice-resume=FOLDER and --voice-baseline."


def add_gate_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--min-pass", metavar="SHARE", help="that must pass: 0.8 or 80%% overall, or each:0.66")
    parser.add_argument("--watch", metavar="SCORES", help="that must not get worse, such as faithfulness,latency:100")
    parser.add_argument("--alpha", metavar="SHARE", help="of unchanged runs that may be blocked (default 0.05)")
    parser.add_argument("--max-errors", metavar="SHARE", help="beyond which the run is inconclusive (default 10%%)")


def rules_from(args: argparse.Namespace, inherited: Rules | None = None) -> Rules | None:
    if args.watch:
        load_project(Path.cwd())  # The project's own metrics say which way is worse.
    return read_rules(vars(args), "--", inherited)
